//! What an element's tag, role and names say that it is.

use html5ever::Attribute;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Navigation,
    Header,
    Footer,
    Sidebar,
    Consent,
    Dialog,
    /// Teasers for other pages.
    Related,
    Share,
    /// Advertisements, and calls to subscribe or to buy.
    Promotion,
    Tags,
    /// A call to act on something.
    Offer,
    /// Who has written it and when, or a note on the author.
    Byline,
    Caption,
    Contents,
    Comments,
    Reviews,
    /// What narrows or sorts a list.
    Filter,
    /// Buttons, votes and counters.
    Controls,
    /// What a forum shows of a member beside each post.
    Member,
    /// A tab's content, or an answer that unfolds.
    Panel,
    /// The paragraph below a headline that sums the article up.
    Lead,
    /// One message in a thread.
    Post,
    /// The text of an article or a post, without what stands around it.
    Body,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct MarkSet(u32);

#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// By its tag or role, or by a class that says nothing else.
    pub certain: MarkSet,
    /// By a word in a class, which may be that of a wrapper such as `sidebar-layout`.
    pub by_class: MarkSet,
    /// By a word in its id, which may be made from its heading.
    pub by_id: MarkSet,
}

impl MarkSet {
    pub const MAX_MARKS: usize = u32::BITS as usize;

    pub fn has(self, mark: Mark) -> bool {
        self.0 & (1 << mark as u32) != 0
    }

    pub fn has_any(self, marks: &[Mark]) -> bool {
        marks.iter().any(|&mark| self.has(mark))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Each mark as a set of its own, with its number.
    pub fn each(self) -> impl Iterator<Item = (usize, Self)> {
        (0..Self::MAX_MARKS).map(|number| (number, Self(1 << number))).filter(move |(_, one)| self.0 & one.0 != 0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    fn add(&mut self, mark: Option<Mark>) {
        self.0 |= mark.map_or(0, |mark| 1 << mark as u32);
    }
}

impl Marks {
    pub fn of(tag: &str, attributes: &[Attribute]) -> Self {
        let mut marks = Self::default();
        marks.certain.add(mark_of_tag(tag));
        if tag.contains('-') {
            add_words(&mut marks.by_class, tag);
        }
        for attribute in attributes {
            let value = &*attribute.value;
            match &*attribute.name.local {
                "role" => marks.certain.add(mark_of_role(value)),
                "id" => add_words(&mut marks.by_id, value),
                "itemprop" if matches!(value, "articleBody" | "text") => marks.certain.add(Some(Mark::Body)),
                "class" | "data-testid" | "data-component" => {
                    for class in value.split_ascii_whitespace() {
                        if matches!(class, "sidebar" | "footer" | "nav" | "navbar" | "menu") {
                            add_words(&mut marks.certain, class);
                        }
                        add_words(&mut marks.by_class, class);
                    }
                }
                _ => {}
            }
        }
        marks
    }

    pub fn all(self) -> MarkSet {
        self.certain.and(self.by_class).and(self.by_id)
    }
}

fn mark_of_tag(tag: &str) -> Option<Mark> {
    Some(match tag {
        "nav" => Mark::Navigation,
        "header" => Mark::Header,
        "footer" => Mark::Footer,
        "aside" => Mark::Sidebar,
        "dialog" => Mark::Dialog,
        "figcaption" => Mark::Caption,
        _ => return None,
    })
}

fn mark_of_role(role: &str) -> Option<Mark> {
    Some(match role {
        "navigation" | "search" | "menu" | "menubar" | "toolbar" | "banner" => Mark::Navigation,
        "contentinfo" => Mark::Footer,
        "complementary" => Mark::Sidebar,
        "dialog" | "alertdialog" | "tooltip" => Mark::Dialog,
        _ => return None,
    })
}

/// `siteNav_2` has the words `site`, `nav` and `2`.
fn add_words(marks: &mut MarkSet, name: &str) {
    const MAX_WORD_BYTES: usize = 16;
    let name = name.as_bytes();
    // A class with such a sign sets a style, as `md:mt-[var(--header)]` does.
    if name.iter().any(|byte| b":[".contains(byte)) {
        return;
    }
    let is_one_word = |a: &u8, b: &u8| {
        a.is_ascii_alphabetic() && (b.is_ascii_lowercase() || a.is_ascii_uppercase() && b.is_ascii_uppercase())
    };
    let mut is_of_post = false;
    for written in name.chunk_by(is_one_word).filter(|word| (2..=MAX_WORD_BYTES).contains(&word.len())) {
        let mut buffer = [0; MAX_WORD_BYTES];
        let word = &mut buffer[..written.len()];
        word.copy_from_slice(written);
        word.make_ascii_lowercase();
        match str::from_utf8(word).unwrap_or_default() {
            // What follows describes the state or the subject of the element.
            "has" | "with" | "no" | "not" | "without" | "tag" | "category" | "is" => return,
            "body" | "content" | "text" if is_of_post => marks.add(Some(Mark::Body)),
            word => {
                is_of_post = matches!(word, "article" | "entry" | "story" | "post" | "message" | "comment" | "blog");
                marks.add(mark_of_word(word));
            }
        }
    }
}

fn mark_of_word(word: &str) -> Option<Mark> {
    Some(match word {
        "nav" | "navbar" | "navigation" | "navbox" | "navheader" | "navfooter" | "subnav" | "topnav" | "sidenav"
        | "menu" | "megamenu" | "submenu" | "breadcrumb" | "breadcrumbs" | "crumbs" | "pagination" | "pager"
        | "paging" | "toolbar" | "topbar" | "skip" | "noprint" => Mark::Navigation,
        "header" | "masthead" | "banner" => Mark::Header,
        "footer" | "printfooter" | "copyright" => Mark::Footer,
        "sidebar" | "rail" => Mark::Sidebar,
        "cookie" | "cookies" | "consent" | "gdpr" => Mark::Consent,
        "modal" | "popup" | "popover" | "drawer" | "offcanvas" | "lightbox" | "tooltip" | "flyout" | "minicart" => {
            Mark::Dialog
        }
        "related" | "relatedposts" | "recommended" | "recommendations" | "recommendation" | "trending" | "popular"
        | "similar" | "recirc" | "recirculation" | "upsell" | "upsells" | "suggested" | "recently" => Mark::Related,
        "share" | "sharing" | "social" | "socials" | "sharedaddy" => Mark::Share,
        "newsletter" | "subscribe" | "signup" | "login" | "promo" | "ad" | "ads" | "advert" | "advertisement"
        | "sponsored" | "optin" => Mark::Promotion,
        "cta" | "disclaimer" | "disclosure" => Mark::Offer,
        "tags" | "catlinks" | "tagcloud" => Mark::Tags,
        "byline" | "author" | "authors" | "bio" | "meta" | "dateline" | "timestamp" | "date" | "published" => {
            Mark::Byline
        }
        "caption" | "credit" | "credits" | "slideshow" => Mark::Caption,
        "toc" => Mark::Contents,
        "comments" | "comment" | "commentlist" | "disqus" | "respond" => Mark::Comments,
        "reviews" | "review" => Mark::Reviews,
        "filter" | "filters" | "facet" | "facets" | "sort" | "sorting" | "refinement" | "refinements" => Mark::Filter,
        "btn" | "button" | "buttons" | "actions" | "controls" | "vote" | "votes" | "voting" | "reactions" | "likes" => {
            Mark::Controls
        }
        "signature" | "postprofile" | "userinfo" | "avatar" | "reputation" | "userdetails" | "userextras" => {
            Mark::Member
        }
        "accordion" | "collapse" | "collapsible" | "faq" | "tab" | "tabs" | "tabpanel" | "tabcontent" | "answer" => {
            Mark::Panel
        }
        "standfirst" | "lead" | "lede" | "dek" | "perex" | "chapo" | "subheadline" => Mark::Lead,
        "post" | "message" | "reply" => Mark::Post,
        "postbody" | "postcontent" | "articlebody" | "entrycontent" => Mark::Body,
        _ => return None,
    })
}
