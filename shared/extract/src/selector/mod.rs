//! CSS selectors, by Servo's `selectors` crate.

mod element;
mod syntax;

use cssparser::{BasicParseErrorKind, ParseError, ParseErrorKind, ParserInput, ToCss};
use selectors::SelectorList;
use selectors::context::{
    MatchingContext, MatchingForInvalidation, MatchingMode, NeedsSelectorFlags, QuirksMode, SelectorCaches,
};
use selectors::matching::matches_selector_list;
use selectors::parser::{ParseRelative, SelectorParseErrorKind};

use self::element::ElementRef;
pub use self::element::Searchable;
use self::syntax::Syntax;

/// The crate parses and matches by recursion.
const MAX_BYTES: usize = 1000;
const MAX_PARENTHESES: usize = 16;

pub struct Selector(SelectorList<Syntax>);

impl Selector {
    /// The error quotes the selector, and says what is wrong with it.
    pub fn parse(written: &str) -> Result<Self, String> {
        if written.len() > MAX_BYTES || written.matches('(').count() > MAX_PARENTHESES {
            let start = &written[..written.floor_char_boundary(40)];
            return Err(format!(
                "`{start}…` is over a selector's limit of {MAX_BYTES} bytes and {MAX_PARENTHESES} `(`"
            ));
        }
        let refuse = |cause: String| format!("`{written}` is no CSS selector: {cause}");
        if written.trim_start().starts_with('/') {
            return Err(refuse("it looks like XPath".to_owned()));
        }
        if let Some(open) = unclosed(written) {
            return Err(refuse(format!("a `{open}` is never closed")));
        }
        let mut input = ParserInput::new(written);
        let list = SelectorList::parse(&Syntax, &mut cssparser::Parser::new(&mut input), ParseRelative::No);
        list.map(Self).map_err(|error| refuse(cause_of(error)))
    }

    /// The numbers of the elements that match, in the order of the page.
    pub fn find<'a>(&'a self, page: &'a Searchable) -> impl Iterator<Item = usize> + 'a {
        let mut caches = SelectorCaches::default();
        page.elements.iter().copied().take_while(|_| !page.is_spent()).filter(move |&id| {
            let mut context = MatchingContext::new(
                MatchingMode::Normal,
                None,
                &mut caches,
                QuirksMode::NoQuirks,
                NeedsSelectorFlags::No,
                MatchingForInvalidation::No,
            );
            matches_selector_list(&self.0, &ElementRef { page, id }, &mut context) && !page.is_spent()
        })
    }
}

/// CSS closes whatever is open at the end, which would hide a selector that a shell has cut in two.
fn unclosed(written: &str) -> Option<char> {
    let mut open = Vec::new();
    let mut letters = written.chars();
    while let Some(letter) = letters.next() {
        match (open.last(), letter) {
            (_, '\\') => _ = letters.next(),
            (Some('['), ']') | (Some('('), ')') | (Some('"'), '"') | (Some('\''), '\'') => _ = open.pop(),
            (Some('"' | '\''), _) => {}
            (_, '[' | '(' | '"' | '\'') => open.push(letter),
            _ => {}
        }
    }
    open.pop()
}

fn cause_of(error: ParseError<SelectorParseErrorKind>) -> String {
    use SelectorParseErrorKind as Kind;
    match error.kind {
        ParseErrorKind::Custom(Kind::UnsupportedPseudoClassOrElement(name)) => {
            format!("Seine has no `:{name}`")
        }
        ParseErrorKind::Custom(Kind::DanglingCombinator) | ParseErrorKind::Basic(BasicParseErrorKind::EndOfInput) => {
            "it ends too soon".to_owned()
        }
        ParseErrorKind::Custom(Kind::EmptySelector) => {
            format!("a name, `.class`, `#id` or `[attribute]` is missing at character {}", error.location.column)
        }
        ParseErrorKind::Basic(BasicParseErrorKind::UnexpectedToken(token)) => {
            format!("`{}` cannot stand there", token.to_css_string())
        }
        _ => format!("it cannot be read from character {}", error.location.column),
    }
}
