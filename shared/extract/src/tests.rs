//! Tests of extraction, from HTML to text and to Markdown.

mod kinds;
mod metadata;
mod notation;
mod rules;

use seine_model::job::{Extract, ExtractRules};
use url::Url;

use crate::{PageContent, Rules};

fn extract(html: &str, form: Extract, rules: &ExtractRules) -> PageContent {
    let base = Url::parse("https://a.test/dir/page").unwrap();
    crate::from_html(html, Some(&base), Some(form), &Rules::parse(rules).unwrap())
}

fn text(html: &str) -> String {
    extract(html, Extract::Text, &ExtractRules::default()).text.unwrap()
}

fn to_markdown(html: &str) -> String {
    extract(html, Extract::Markdown, &ExtractRules::default()).text.unwrap()
}

#[test]
fn plain_text() {
    for (html, expected) in [
        ("", ""),
        ("<title>Title</title><script>run()</script>", ""),
        ("One sentence.", "One sentence."),
        ("<h1>A</h1><p> b \n <b>c</b>d&nbsp;&amp; e</p>f", "A\n\nb cd & e\n\nf"),
        ("a<br>b<br> <br>c<br>", "a\nb\n\nc"),
        ("<pre>\n  a\n\n\tb <i>c</i>\n</pre>", "  a\n\n\tb c"),
        ("<ul><li><a href=a>a</a><li>b<ol><li>c</ol></ul>", "a\nb\nc"),
        ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "a\tb\n1\t2"),
        ("<table>a<tr><td>b</table>", "a\n\nb"),
        ("<b>a<p>b</b>c</p>", "a\n\nbc"),
        ("a<img src=i alt=b><hr>c&shy;d", "a\n\ncd"),
    ] {
        assert_eq!(text(html), expected, "{html}");
    }
}

#[test]
fn what_is_left_out() {
    for clutter in [
        "<nav>x</nav>",
        "<header>x</header>",
        "<footer>x</footer>",
        "<aside>x</aside>",
        "<div role=navigation>x</div>",
        "<div class=sidebar>longer than the content</div>",
        "<div id=cookieBanner>longer than the content</div>",
        "<section class=comments><h2>Comments</h2>x</section>",
        "<noscript><iframe src=a /></noscript><noscript><div>Turn on JavaScript</noscript>",
        "<ul class=share-links><li>x</ul>",
        "<style>x</style><noscript>x</noscript><template>x</template><svg><text>x</text></svg><!-- x -->",
        "<p hidden>x<p aria-hidden=true>x<p style='top: 0; DISPLAY : none !important'>x<p class=sr-only>x",
        "<button>x</button><select><option>x</select><dialog>x</dialog>",
    ] {
        assert_eq!(text(&format!("{clutter}<p>Content</p>{clutter}")), "Content", "{clutter}");
    }
}

#[test]
fn what_is_chosen() {
    let long = "word ".repeat(120);
    for (html, expected) in [
        ("<div>x</div><main>a</main>", "a"),
        ("<header><h1>A</h1>x</header><p>b", "A\n\nb"),
        ("<header><h1>x</h1></header><article><header><h1>A</h1>b</header>c</article>", "A\n\nb\n\nc"),
        ("<header><h1><a href=/>x</a></h1><h1>A</h1></header>b", "A\n\nb"),
        ("<div class=sidebar-layout>a</div>", "a"),
        ("<form>a</form>", "a"),
        ("<body hidden><p class='hidden md:block'>a", "a"),
        ("<section id=cookies><h2>A<a href=#cookies>¶</a></h2>b</section>", "A\n\nb"),
        ("a<aside class=footnote>b</aside>", "a\n\nb"),
        ("<pre><div class=comment>a</div></pre>", "a"),
        ("<div>x<h1>A</h1></div><div>LONG</div>", "A\n\nLONG"),
        ("<div><h1>A</h1></div><div><p>LONG<h1>B</h1></div>", "A\n\nLONG\n\nB"),
        ("<div><h1>x</h1></div><div><h1>A</h1>LONG</div>", "A\n\nLONG"),
        ("<p>a</p><div>LONG</div>", "a\n\nLONG"),
        ("<div class=part>LONG</div><div class=part>a</div>", "LONG\n\na"),
        ("<p>LONG</p><div><a href=1>x</a><a href=2>x</a><a href=3>x</a></div>", "LONG"),
        ("<h1>A</h1><div><a href=1>b</a><a href=2>c</a><a href=3>d</a></div>", "A\n\nbcd"),
        ("<article><h1>A</h1>b</article><div class=comments>LONG</div>", "A\n\nb"),
        ("<table><tr><td><a href=1>x</a><td>LONG LONG<tr><td>x</table>", "LONG LONG"),
    ] {
        let html = html.replace("LONG", long.trim());
        assert_eq!(text(&html).replace(long.trim(), "LONG"), expected, "{html}");
    }
}

#[test]
fn markdown_blocks() {
    for (html, expected) in [
        ("<h1>A</h1><h3>b<br><div>c</div></h3><h2> </h2>", "# A\n\n### b c"),
        ("<hr>a<hr><hr>b<br>c<hr>", "a\n\n---\n\nb\\\nc"),
        ("<ol start=9><li>a<li>b<ul><li>c</ul></ol>", "9. a\n10. b\n    - c"),
        ("<ul><li>a</li><ul><li>b</ul></ul>", "- a\n  - b"),
        ("<ul><li>a<ol start=2><li>b</ol></ul>", "- a\n\n  2. b"),
        ("<ul><li>a</ul><ul><li>b</ul>", "- a\n\n+ b"),
        ("<ul><li>a<pre>b\n\nc</pre></ul>", "- a\n\n  ```\n  b\n\n  c\n  ```"),
        ("<blockquote>a<blockquote>b</blockquote></blockquote>", "> a\n>\n> > b"),
        ("<pre><code class=language-c++>a ``` b</code></pre>", "````c++\na ``` b\n````"),
        ("<div class=highlight-sh><div class=highlight><pre>a</pre></div></div>", "```sh\na\n```"),
        ("<pre class='language-`'>a</pre>", "```\na\n```"),
        ("<table><caption>T<tr><th>a<th>b<tr><td>c|d<td><p>e<p>f", "T\n\n| a | b |\n| --- | --- |\n| c\\|d | e<br>f |"),
        ("<table><tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>d", "| a | b |  |\n| --- | --- | --- |\n|  | c | d |"),
        ("<table><tr><td>a<td>b</table>", "a\n\nb"),
        ("<table role=presentation><tr><td>a<td>b<tr><td>c<td>d", "a\n\nb\n\nc\n\nd"),
    ] {
        assert_eq!(to_markdown(html), expected, "{html}");
    }
}

#[test]
fn markdown_spans() {
    for (html, expected) in [
        ("a<b> b <i>c</i> </b>d<i></i>", "a **b *c*** d"),
        ("<i>a</i><em><i>b</i></em>", "*ab*"),
        ("<b>a <a href=/>b</a></b>", "**a** [**b**](https://a.test/)"),
        ("<i>a <b>b</b> c</i>", "*a* ***b*** *c*"),
        ("<i>a<b>b</b></i>", "*a*b"),
        ("<b>a:</b>b", "a:b"),
        ("<code>a <b>*b*</b></code> <code>`c</code>", "`a *b*` `` `c ``"),
        ("<a href=../b>a <code>b</code></a>", "[a `b`](https://a.test/b)"),
        ("a!<a href='b)'>[c]</a>", "a\\![\\[c\\]](https://a.test/dir/b\\))"),
        ("<a href=javascript:run()>a</a><a href=b></a>", "a"),
        ("<a href=/><img src=i alt='a\nb'></a>", "[![a b](https://a.test/dir/i)](https://a.test/)"),
        ("<img src=data:, data-src=/i><img src=p width=1>", "![](https://a.test/i)"),
        ("<a href=/><h2>a</h2><p>b</p></a>", "## [a](https://a.test/)\n\nb"),
    ] {
        assert_eq!(to_markdown(html), expected, "{html}");
    }
}

#[test]
fn escapes() {
    for (html, expected) in [
        ("a_b 2 * 3 [1] a < b R&amp;D C:\\d ~5 #1 | ok!", "a_b 2 * 3 [1] a < b R&D C:\\d ~5 #1 | ok!"),
        ("*a* _b_ `c` ~d~", "\\*a\\* \\_b\\_ \\`c\\` ~d\\~"),
        ("[a](b) &lt;i> &amp;lt; \\.", "[a]\\(b) \\<i> \\&lt; \\\\."),
        ("<p># a<p>- b<p>1. c<p>> d<p>[e]: f", "\\# a\n\n\\- b\n\n1\\. c\n\n\\> d\n\n\\[e]: f"),
        ("<p>#a<p>-b<p>1.5", "#a\n\n-b\n\n1.5"),
        ("a<br>===", "a\\\n\\==="),
        ("<h1>C#</h1><h1>a #</h1>", "# C#\n\n# a \\#"),
    ] {
        assert_eq!(to_markdown(html), expected, "{html}");
    }
}

#[test]
fn deep_nesting_on_a_small_stack() {
    for (open, expected) in [
        ("<div>", "a".to_owned()),
        ("<span>", "a".to_owned()),
        ("<b>", "**a**".to_owned()),
        ("<table><tr><td>", "a".to_owned()),
        ("<blockquote>", "> ".repeat(16) + "a"),
        ("<ul><li>", "- ".repeat(16) + "a"),
        ("<svg><style>", String::new()),
    ] {
        let html = open.repeat(100_000) + "a<script>x</script>";
        let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(move || to_markdown(&html));
        assert_eq!(thread.unwrap().join().unwrap(), expected, "{open}");
    }
}
