//! Pages that are only a shell for a script to fill.

use encoding_rs::UTF_8;

use seine_html::markup::{HtmlToken, Markup, StartTag};

/// A page with more links has more than a menu, and is not looked at.
pub const MAX_LINKS: usize = 20;
/// A shell has a line or two at most outside its links, such as "Loading…" and a copyright.
const MAX_TEXT_BYTES: usize = 200;
/// The ids of the elements that frameworks put their pages in.
const MOUNT_IDS: [&str; 14] = [
    "root",
    "app",
    "application",
    "app-root",
    "react-root",
    "react-app",
    "main-app",
    "mount",
    "__next",
    "__nuxt",
    "___gatsby",
    "q-app",
    "svelte",
    "swagger-ui",
];
/// Sites without a framework use these too, so they count only on a page that has no text at all.
const PLAIN_MOUNT_IDS: [&str; 4] = ["main", "content", "container", "page"];
const SPINNER_WORDS: [&str; 2] = ["load", "spin"];
const NAVIGATIONS: [&str; 4] = ["location=", "location.href=", "location.replace(", "location.assign("];
const PLACEHOLDER_WORDS: [&str; 3] = ["loading", "javascript", "please wait"];

#[derive(Clone, Copy, PartialEq)]
enum Mount {
    Framework,
    Plain,
}

#[derive(Default)]
struct Signs {
    has_script: bool,
    /// A link, an image, a frame or a form, which a reader gets without any script.
    has_other_content: bool,
    has_form: bool,
    /// A script sends the reader elsewhere.
    navigates: bool,
    has_empty_mount: bool,
    has_empty_plain_mount: bool,
    has_mount: bool,
    /// Outside links, in lower case.
    text: Vec<u8>,
}

/// The encoding must be compatible with ASCII. With any other, no tag is found and the answer is no.
pub fn is_shell(html: &[u8]) -> bool {
    let Some(signs) = read_signs(html) else { return false };
    let text = String::from_utf8_lossy(&signs.text);
    let is_placeholder = PLACEHOLDER_WORDS.iter().any(|word| text.contains(word));
    let shows_nothing = !signs.has_other_content && (text.is_empty() || is_placeholder || signs.navigates);
    // Beside a form, an empty element waits for its results.
    let awaits_content = !signs.has_form && (signs.has_empty_mount || (signs.has_empty_plain_mount && text.is_empty()));
    signs.has_script && (shows_nothing || awaits_content || (signs.has_mount && is_placeholder))
}

/// `None` as soon as the page has shown too much text.
fn read_signs(html: &[u8]) -> Option<Signs> {
    let mut signs = Signs::default();
    let mut is_in_anchor = false;
    // The last mount, while nothing has been shown in it.
    let mut open_mount = None;
    // How many elements are open within that mount.
    let mut depth = 0_usize;
    for token in Markup::new(html) {
        match token {
            HtmlToken::Start(tag) => {
                is_in_anchor |= *tag.name == *b"a";
                let mount = mount_of(&tag);
                signs.has_mount |= mount == Some(Mount::Framework);
                signs.has_script |= is_script(&tag);
                signs.has_form |= *tag.name == *b"form";
                signs.has_other_content |= is_content(&tag);
                depth = if mount.is_some() { 0 } else { depth + usize::from(is_box(&tag.name)) };
                open_mount = if is_content(&tag) { None } else { mount.or(open_mount) };
            }
            HtmlToken::End(name) => {
                is_in_anchor &= *name != *b"a";
                if is_box(&name) && depth > 0 {
                    depth -= 1;
                } else if is_box(&name) {
                    signs.has_empty_mount |= open_mount == Some(Mount::Framework);
                    signs.has_empty_plain_mount |= open_mount == Some(Mount::Plain);
                }
            }
            HtmlToken::RawText(code) if code.len() <= MAX_TEXT_BYTES => {
                let code = String::from_utf8_lossy(code).replace(' ', "");
                signs.navigates |= NAVIGATIONS.iter().any(|navigation| code.contains(navigation));
            }
            HtmlToken::Text(text) if !text.trim_ascii().is_empty() => {
                open_mount = None;
                if !is_in_anchor {
                    if signs.text.len() + text.trim_ascii().len() > MAX_TEXT_BYTES {
                        return None;
                    }
                    signs.text.extend(text.trim_ascii().to_ascii_lowercase());
                }
            }
            HtmlToken::Text(_) | HtmlToken::RawText(_) => {}
        }
    }
    Some(signs)
}

fn is_box(name: &[u8]) -> bool {
    matches!(name, b"div" | b"main" | b"section" | b"app-root")
}

fn mount_of(tag: &StartTag) -> Option<Mount> {
    let id = tag.get("id", UTF_8).unwrap_or_default();
    if *tag.name == *b"app-root" || MOUNT_IDS.contains(&id.as_str()) {
        return Some(Mount::Framework);
    }
    PLAIN_MOUNT_IDS.contains(&id.as_str()).then_some(Mount::Plain)
}

/// Other types, such as JSON-LD, are data.
pub fn is_script(tag: &StartTag) -> bool {
    let is_code =
        |kind: String| kind.is_empty() || kind == "module" || kind.to_ascii_lowercase().contains("javascript");
    *tag.name == *b"script" && tag.get("type", UTF_8).is_none_or(is_code)
}

fn is_content(tag: &StartTag) -> bool {
    match &*tag.name {
        b"img" => {
            !tag.get("src", UTF_8).is_some_and(|src| SPINNER_WORDS.iter().any(|word| file_name(&src).contains(word)))
        }
        b"a" | b"area" | b"video" | b"audio" | b"iframe" | b"frame" | b"embed" | b"object" | b"form" => true,
        b"meta" => tag.get("http-equiv", UTF_8).is_some_and(|name| name.eq_ignore_ascii_case("refresh")),
        _ => false,
    }
}

fn file_name(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_has_a_script_and_nothing_to_read() {
        let article = format!("<div id=app></div><p>{}</p><script src=a.js></script>", "Words. ".repeat(40));
        for (html, expected) in [
            ("<title>App</title><div id=root> </div><script src=a.js></script>", true),
            ("<a href=/>Home</a><div id=app>Loading…</div><script type=module>1</script>© Us", true),
            ("<app-root></app-root><noscript>Enable JavaScript</noscript><script src=a.js></script>", true),
            ("<script>location = '/en/'</script>", true),
            ("<div id=root><img src=/spinner.gif></div><script src=a.js></script>", true),
            ("<div id=root><div class=dots></div></div><a href=/terms>Terms</a><script src=a.js></script>", true),
            ("<a href=#main>Skip</a><div id=main></div><script src=a.js></script>", true),
            ("<h1>Welcome</h1><script>location.href = '/home'</script>", true),
            ("<h1>Search</h1><form><input></form><div id=app></div><script src=a.js></script>", false),
            ("<div id=app><div><img src=/uploads/a.jpg></div></div><script src=a.js></script>", false),
            ("<h1>Page 3</h1><script src=a.js></script>", false),
            ("<div id=app><h1>About</h1></div><script src=a.js></script>", false),
            ("<img src=a.png><script src=a.js></script>", false),
            ("<div id=root></div><script type=application/ld+json>{}</script>", false),
            (&article, false),
        ] {
            assert_eq!(is_shell(html.as_bytes()), expected, "{html}");
        }
    }
}
