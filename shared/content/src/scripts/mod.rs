//! The files that a script loads, as far as that shows without running it.

mod strings;

use std::ops::Range;

use seine_model::url::MAX_URL_LENGTH;

use self::strings::{StringLiteral, StringLiterals};
use crate::scan::{MAX_LINKS, Tag};

const LOADED_EXTENSIONS: [&str; 3] = [".js", ".mjs", ".css"];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ScriptKind {
    #[default]
    File,
    Inline,
    ImportMap,
}

pub struct ScriptUrl {
    /// Between its quotes.
    pub span: Range<usize>,
    pub href: String,
    /// If not, it is only a string that looks like the URL of a script or a style sheet.
    pub is_import: bool,
}

impl ScriptKind {
    pub fn of_element(script: &dyn Tag) -> Self {
        let is_map = script.get("type").is_some_and(|name| name.trim().eq_ignore_ascii_case("importmap"));
        if is_map { Self::ImportMap } else { Self::Inline }
    }
}

/// It stops soon after `MAX_LINKS`.
pub fn urls_in(script: &str, kind: ScriptKind) -> Vec<ScriptUrl> {
    let mut urls = Vec::new();
    for literal in StringLiterals::new(script).filter(|literal| literal.span.len() <= MAX_URL_LENGTH) {
        if urls.len() > MAX_LINKS {
            break;
        }
        if let Some(href) =
            unescaped(&script[literal.span.clone()]).filter(|href| is_import(script, &literal, href, kind))
        {
            urls.push(ScriptUrl { span: literal.span, href, is_import: true });
        } else if kind == ScriptKind::Inline {
            add_loaded_files(script, literal.span, &mut urls);
        }
    }
    urls
}

/// PHP escapes every slash when it writes JSON. A string with any other escape is taken for no URL.
fn unescaped(written: &str) -> Option<String> {
    Some(written.replace("\\/", "/")).filter(|text| !text.contains('\\'))
}

/// The string may be such a URL, or may be markup that has some in quotes, for `document.write`.
fn add_loaded_files(script: &str, string: Range<usize>, urls: &mut Vec<ScriptUrl>) {
    let mut start = string.start;
    for piece in script[string].split(['"', '\'']) {
        let written = piece.trim_end_matches('\\');
        if let Some(href) = unescaped(written).filter(|href| names_a_loaded_file(href)) {
            urls.push(ScriptUrl { span: start..start + written.len(), href, is_import: false });
        }
        start += piece.len() + 1;
    }
}

fn is_import(script: &str, literal: &StringLiteral, href: &str, kind: ScriptKind) -> bool {
    let after = script[literal.span.end + 1..].trim_ascii_start();
    match literal.before {
        [.., ":"] if kind == ScriptKind::ImportMap => is_a_url(href) && !href.ends_with('/'),
        [_, ".", _] | [".", _, "("] => false,
        [.., "import" | "from"] => is_a_url(href),
        [_, "import", "("] => is_a_url(href) && after.starts_with([')', ',']),
        // Bundlers name a module's workers and images so.
        ["new", "URL", "("] => {
            let is_beside_module =
                after.strip_prefix(',').is_some_and(|rest| rest.trim_ascii_start().starts_with("import.meta.url"));
            is_beside_module && !href.is_empty() && !href.ends_with(['/', '.'])
        }
        _ => false,
    }
}

/// Any other specifier, such as `react`, means nothing without an import map.
fn is_a_url(specifier: &str) -> bool {
    ["/", "./", "../", "http://", "https://"].iter().any(|start| specifier.starts_with(start))
}

fn names_a_loaded_file(text: &str) -> bool {
    let path = text.split(['?', '#']).next().unwrap_or_default();
    (path.starts_with("http://") || path.starts_with("https://"))
        && !text.contains(' ')
        && LOADED_EXTENSIONS.iter().any(|extension| path.ends_with(extension))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hrefs(script: &str, kind: ScriptKind) -> String {
        urls_in(script, kind).into_iter().map(|url| url.href).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn imports_are_found_and_nothing_that_only_looks_like_one() {
        for (script, expected) in [
            ("import './a.js'; import b, {c} from \"/b.js\"; export * from '../c.js'", "./a.js /b.js ../c.js"),
            ("import{a as é}from\"./a.js\";import(`./b.js`).then(()=>import('./c.js',{}))", "./a.js ./b.js ./c.js"),
            (
                "new Worker(new URL('w.js', import.meta.url)); new URL('/x', location); new URL('.',import.meta.url)",
                "w.js",
            ),
            ("import React from 'react'; import('./' + name); import(`./${name}.js`)", ""),
            ("// import './a.js'\n/* import './b.js' */ x = \"import './c.js'\"; y = `import './d.js'`", ""),
            ("Array.from('/a'); loader.import('./b.js'); x = 'https://example.com/c.js'", ""),
            ("x = /['\"[/]/.test(y); import './a.js'; z = a / b; import './b.js'; w = c / d", "./a.js ./b.js"),
            ("x = `${ {a: '}'}.a + `${import('./a.js')}` } '`; import './b.js'", "./a.js ./b.js"),
            ("x = 'never closed\nimport './a.js'; `", "./a.js"),
        ] {
            assert_eq!(hrefs(script, ScriptKind::File), expected, "{script}");
        }
    }

    #[test]
    fn a_page_also_names_files_in_its_import_map_and_in_its_settings() {
        let map = r#"{"imports": {"vue": "/vue.js", "lib/": "/lib/", "/old.js": "https://cdn.example/new.js"}}"#;
        assert_eq!(hrefs(map, ScriptKind::ImportMap), "/vue.js https://cdn.example/new.js");
        let settings = r#"settings = {"emoji":"http:\/\/a.example\/e.js?ver=6","home":"http:\/\/a.example\/"}"#;
        assert_eq!(hrefs(settings, ScriptKind::Inline), "http://a.example/e.js?ver=6");
        let written = r#"old || document.write('<script src="http://a.example/p.js"></scr' + "ipt><link href=\"http://a.example/p.css\">")"#;
        assert_eq!(hrefs(written, ScriptKind::Inline), "http://a.example/p.js http://a.example/p.css");
    }
}
