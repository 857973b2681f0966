//! The types with which the `selectors` crate parses a selector for us.

use std::borrow::Borrow;
use std::fmt;

use cssparser::ToCss;
use html5ever::LocalName;
use precomputed_hash::PrecomputedHash;
use selectors::SelectorImpl;
use selectors::parser::{NonTSPseudoClass, Parser, PseudoElement, SelectorParseErrorKind};

#[derive(Clone, Debug)]
pub struct Syntax;

/// Any name or value in a selector.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Name(pub LocalName);

/// A stored page has no state such as `:hover`, and no pseudo-elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unsupported {}

impl SelectorImpl for Syntax {
    type ExtraMatchingData<'a> = ();
    type AttrValue = Name;
    type Identifier = Name;
    type LocalName = Name;
    type NamespaceUrl = Name;
    type NamespacePrefix = Name;
    type BorrowedNamespaceUrl = str;
    type BorrowedLocalName = Name;
    type NonTSPseudoClass = Unsupported;
    type PseudoElement = Unsupported;
}

impl<'i> Parser<'i> for Syntax {
    type Impl = Self;
    type Error = SelectorParseErrorKind<'i>;

    fn parse_nth_child_of(&self) -> bool {
        true
    }

    fn parse_is_and_where(&self) -> bool {
        true
    }

    fn parse_has(&self) -> bool {
        true
    }

    /// A mistake within `:is()` would otherwise pass in silence.
    fn allow_forgiving_selectors(&self) -> bool {
        false
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl AsRef<str> for Name {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl PrecomputedHash for Name {
    fn precomputed_hash(&self) -> u32 {
        self.0.precomputed_hash()
    }
}

impl ToCss for Name {
    fn to_css<W: fmt::Write>(&self, out: &mut W) -> fmt::Result {
        cssparser::serialize_identifier(&self.0, out)
    }
}

impl ToCss for Unsupported {
    fn to_css<W: fmt::Write>(&self, _: &mut W) -> fmt::Result {
        match *self {}
    }
}

impl NonTSPseudoClass for Unsupported {
    type Impl = Syntax;

    fn is_active_or_hover(&self) -> bool {
        match *self {}
    }

    fn is_user_action_state(&self) -> bool {
        match *self {}
    }
}

impl PseudoElement for Unsupported {
    type Impl = Syntax;
}
