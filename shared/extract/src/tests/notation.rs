//! What only the markup makes readable, and what a page shows only later.

use super::{text, to_markdown};

#[test]
fn the_meaning_is_kept_in_both_forms() {
    for (html, expected) in [
        ("2<sup>32</sup> and 10<sup>−3</sup>", "2^32 and 10^−3"),
        ("2<sup>n + 1</sup> and x<sup>2</sup>y", "2^(n + 1) and x^(2)y"),
        ("the 1<sup>st</sup> Seine<sup>®</sup>", "the 1st Seine®"),
        ("H<sub>2</sub>O and x<sub>i</sub>", "H₂O and x_i"),
        ("<del>$20</del> <ins>$10</ins>", "~~$20~~ $10"),
        ("1<sup>1</sup>/<sub>2</sub> cups for $19<sup>99</sup>", "1 1/2 cups for $19.99"),
        (
            "10<span style='vertical-align: super'>6</span> <span style=text-decoration:line-through>7</span>",
            "10^6 ~~7~~",
        ),
        (r"\(x\), $a_{i} * b$ and $$a \\ \{c\}$$ for $5 or $6", r"$x$, $a_{i} * b$ and $$a \\ \{c\}$$ for $5 or $6"),
        ("<p><script type=math/tex>5\\% % a note\n+ b</script>", r"$5\% + b$"),
        ("<math><mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts></math>", "${}_6^{14}C$"),
        ("<math><mfrac linethickness=0><mi>n</mi><mi>k</mi></mfrac></math>", r"${n \atop k}$"),
        ("a<s> b c </s>d", "a ~~b c~~ d"),
        ("<ruby>漢<rp>(</rp><rt>かん</rt><rp>)</rp>字<rt>じ</rt></ruby>", "漢(かん)字(じ)"),
        ("<math><mfrac><mi>a</mi><mi>b</mi></mfrac></math>", "$\\frac{a}{b}$"),
        (
            "<math display=block><msup><mi>x</mi><mn>10</mn></msup><mo>=</mo><msqrt><mn>2</mn></msqrt></math>",
            "$$x^{10}=\\sqrt{2}$$",
        ),
        (
            "<span style='display: none'><math><semantics><mi>a</mi><annotation encoding=application/x-tex>a_1 * b</annotation>\
             </semantics></math></span><span aria-hidden=true>a1b</span>",
            "$a_1 * b$",
        ),
        ("<p><script type=math/tex>e^x</script> <span class=math>\\(a_b\\)</span>", "$e^x$ $a_b$"),
    ] {
        assert_eq!((text(html).as_str(), to_markdown(html).as_str()), (expected, expected), "{html}");
    }
}

#[test]
fn notes_signatures_and_cells_in_markdown() {
    for (html, expected) in [
        ("a<sup><a href=#n>1</a></sup>", "a[[1](https://a.test/dir/page#n)]"),
        ("<p><script type=math/tex><b>[a](c)</script>", "$< b>[a] (c)$"),
        (
            "<dl><dt class='sig py'>json.<b>dump</b>(<em>obj</em>, <em>*</em>)<a class=headerlink href=#d>¶</a><dd>a</dl>",
            "`json.dump(obj, *)`\n\na",
        ),
        ("<h1>Struct <span>Vec</span><button>Copy item path</button></h1>", "# Struct Vec"),
        ("<pre><code><span class=boring>fn main() {\n</span>a();</code></pre>", "```\na();\n```"),
        (
            "<table><tr><th>a<th>b<tr><td><ul><li><p>c<li>d</ul><td><pre>e | f\ng</pre></table>",
            "| a | b |\n| --- | --- |\n| - c<br>- d | `e \\| f`<br>`g` |",
        ),
        ("<table><thead><tr><th>a<tbody><tr><td><h2>b</h2>c</table>", "| a |\n| --- |\n| b<br>c |"),
    ] {
        assert_eq!(to_markdown(html), expected, "{html}");
    }
}

#[test]
fn what_a_reader_can_bring_into_view_is_kept() {
    for (html, expected) in [
        (
            "<p>a</p><!--$?--><template id=B:0></template><p>Loading</p><!--/$--><p>c</p><div hidden id=S:0><p>b</div>",
            "a b c",
        ),
        ("<div hidden id=S:1><p>a</div>", "a"),
        (
            "<div role=tabpanel>a</div><div role=tabpanel hidden>b</div><div class=tab-pane style=display:none>c</div>",
            "a b c",
        ),
        ("<button aria-controls=b>Why?</button><div id=b hidden>So</div><div hidden>x</div>", "Why? So"),
        ("<details><summary>a</summary>b</details>", "a b"),
        ("<my-card><template shadowrootmode=open><p>a</p></template></my-card>", "a"),
        ("<div id=app></div><noscript><h1>a</h1><div class=post>b</div></noscript>", "a b"),
        ("<main><section id=cookies><h2>a</h2>b</section><section id=comments><h2>c</h2>d</section></main>", "a b c d"),
    ] {
        assert_eq!(text(html).replace("\n\n", " "), expected, "{html}");
    }
}
