//! The tree that text is extracted from. Our tokenizer feeds html5ever's tree builder, since html5ever's own tokenizer
//! takes longer than all the rest of an extraction.

use std::borrow::Cow;
use std::cmp::Reverse;

use html5ever::tendril::StrTendril;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{Doctype, Tag, TagKind, Token, TokenSink, TokenSinkResult};
use html5ever::{Attribute, LocalName, QualName, local_name, ns};

use super::limits::LimitedBuilder;
use super::{MAX_ATTRIBUTES, MAX_BYTES, Tree, streamed};
use crate::markup::{HtmlToken, StartTag, Tokenizer};

/// Only the largest can hold a page's content. The others have a picture each, or a counter of visits.
const MAX_NOSCRIPTS: usize = 3;

/// `noscript` holds elements in it, and streamed parts are in their places.
pub fn parse_for_reading(html: &str) -> Tree {
    let mut tree = build(html);
    streamed::put_in_place(&mut tree.nodes);
    open_noscripts(&mut tree);
    tree
}

/// Each is parsed by itself, since what it leaves unclosed must not take in the rest of the page.
fn open_noscripts(tree: &mut Tree) {
    let is_noscript = |id: &usize| tree.nodes[*id].name.local == local_name!("noscript");
    let mut noscripts: Vec<_> = (0..tree.nodes.len()).filter(is_noscript).map(|id| (id, tree.raw_text(id))).collect();
    noscripts.sort_by_key(|(_, html)| Reverse(html.len()));
    for (number, (id, html)) in noscripts.into_iter().enumerate() {
        tree.nodes[id].children.clear();
        if number >= MAX_NOSCRIPTS || tree.is_cut {
            continue;
        }
        let inner = build(&html);
        tree.is_cut = inner.is_cut;
        let Some(body) = inner.nodes.iter().position(|node| node.tag() == "body") else { continue };
        let offset = tree.nodes.len();
        tree.nodes[id].children = inner.nodes[body].children.iter().map(|child| child + offset).collect();
        for mut node in inner.nodes {
            node.parent = node.parent.map(|parent| if parent == body { id } else { parent + offset });
            node.children.iter_mut().for_each(|child| *child += offset);
            if node.tag() == "noscript" {
                node.children.clear();
            }
            tree.nodes.push(node);
        }
    }
}

struct Feeder<'a> {
    html: &'a str,
    /// A copy of the page, which the nodes' texts and values share.
    shared: StrTendril,
    tokenizer: Tokenizer<'a>,
    builder: LimitedBuilder,
}

fn build(whole_html: &str) -> Tree {
    let html = normalised(&whole_html[..whole_html.floor_char_boundary(MAX_BYTES)]);
    let builder = LimitedBuilder::new(html.len(), |_| false);
    let mut feeder =
        Feeder { html: &html, shared: (*html).into(), tokenizer: Tokenizer { unread: html.as_bytes() }, builder };
    // The tokenizer passes over the page's own. Without one, a table would not end a paragraph.
    feeder.send(Token::DoctypeToken(Doctype { name: Some("html".into()), ..Doctype::default() }));
    while !feeder.builder.budget().is_spent() && feeder.feed_next().is_some() {}
    feeder.send(Token::EOFToken);
    feeder.builder.end();
    feeder.builder.into_tree(whole_html.len() > MAX_BYTES)
}

/// HTML, 13.2.3.5. A NUL is left out, as it is in a page's text.
fn normalised(html: &str) -> Cow<'_, str> {
    if memchr::memchr2(b'\r', 0, html.as_bytes()).is_none() {
        return html.into();
    }
    let mut normal = String::with_capacity(html.len());
    let mut start = 0;
    for at in memchr::memchr2_iter(b'\r', 0, html.as_bytes()) {
        normal.push_str(&html[start..at]);
        start = at + 1;
        if html[at..].starts_with('\r') && !html[start..].starts_with('\n') {
            normal.push('\n');
        }
    }
    normal.push_str(&html[start..]);
    normal.into()
}

impl<'a> Feeder<'a> {
    /// `None` at the page's end.
    fn feed_next(&mut self) -> Option<()> {
        if let Some(comment) = self.tokenizer.comment() {
            if comment == b"/$-->" {
                self.send(Token::CommentToken("/$".into()));
            }
            return Some(());
        }
        let mut is_cdata = false;
        let token = self.tokenizer.next(|| {
            is_cdata = self.builder.adjusted_current_node_present_but_not_in_html_namespace();
            is_cdata
        });
        match token? {
            HtmlToken::Start(tag) => self.start(&tag),
            HtmlToken::End(name) => self.send(tag_token(TagKind::EndTag, &name, false, Vec::new())),
            HtmlToken::Text(text) | HtmlToken::RawText(text) => self.send_text(text, !is_cdata),
        }
        Some(())
    }

    /// Only the tree builder knows whether markup or raw text follows.
    fn start(&mut self, tag: &StartTag<'a>) {
        let token = tag_token(TagKind::StartTag, &tag.name, tag.is_self_closing, self.attributes_of(tag));
        let has_references = match self.builder.process_token(token, 1) {
            TokenSinkResult::RawData(kind) => kind == RawKind::Rcdata,
            TokenSinkResult::Plaintext => false,
            _ => return,
        };
        let text = self.tokenizer.raw_text(&tag.name);
        self.send_text(text, has_references);
    }

    fn attributes_of(&self, tag: &StartTag<'a>) -> Vec<Attribute> {
        let mut attributes: Vec<Attribute> = Vec::new();
        for (name, value) in tag.attributes().take(MAX_ATTRIBUTES.into()) {
            let name = self.as_text(name);
            let has_capitals = name.bytes().any(|byte| byte.is_ascii_uppercase());
            let name: LocalName = if has_capitals { name.to_ascii_lowercase().into() } else { name.into() };
            if attributes.iter().all(|earlier| earlier.name.local != name) {
                let value = match memchr::memchr(b'&', value) {
                    Some(_) => (*htmlize::unescape_attribute(self.as_text(value))).into(),
                    None => self.share(value),
                };
                attributes.push(Attribute { name: QualName::new(None, ns!(), name), value });
            }
        }
        attributes
    }

    fn send_text(&self, text: &'a [u8], has_references: bool) {
        if has_references && memchr::memchr(b'&', text).is_some() {
            self.send(Token::CharacterTokens((*htmlize::unescape(self.as_text(text))).into()));
        } else if !text.is_empty() {
            self.send(Token::CharacterTokens(self.share(text)));
        }
    }

    /// Only after a start tag does the tree builder have something to say.
    fn send(&self, token: Token) {
        _ = self.builder.process_token(token, 1);
    }

    /// Where a piece of the page begins. The tokenizer cuts only at ASCII, and an empty piece may lie anywhere.
    fn offset_of(&self, piece: &[u8]) -> usize {
        if piece.is_empty() { 0 } else { piece.as_ptr().addr() - self.html.as_ptr().addr() }
    }

    fn as_text(&self, piece: &[u8]) -> &'a str {
        &self.html[self.offset_of(piece)..][..piece.len()]
    }

    fn share(&self, piece: &[u8]) -> StrTendril {
        self.shared.subtendril(self.offset_of(piece) as u32, piece.len() as u32)
    }
}

fn tag_token(kind: TagKind, name: &[u8], self_closing: bool, attrs: Vec<Attribute>) -> Token {
    let name = String::from_utf8_lossy(name).into();
    Token::TagToken(Tag { kind, name, self_closing, attrs, had_duplicate_attributes: false })
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;

    /// Elements with their attributes, and the text between them.
    fn outline(tree: &Tree, id: usize, out: &mut String) {
        let node = &tree.nodes[id];
        if !node.is_element() {
            return out.push_str(&node.text);
        }
        let attributes: Vec<_> =
            node.attributes.iter().map(|attribute| (&*attribute.name.local, &*attribute.value)).collect();
        write!(out, "<{} {attributes:?}>", node.tag()).unwrap();
        node.children.iter().for_each(|&child| outline(tree, child, out));
        out.push_str("</>");
    }

    fn assert_as_by_html5ever(html: &str) {
        let html = format!("<!doctype html>{html}");
        let [ours, reference] = [build(&html), crate::dom::parse(&html, |_| false)].map(|tree| {
            let mut out = String::new();
            outline(&tree, crate::dom::DOCUMENT, &mut out);
            out
        });
        let same = ours.chars().zip(reference.chars()).take_while(|(ours, theirs)| ours == theirs).count();
        let [ours, reference] =
            [ours, reference].map(|out| out.chars().skip(same.saturating_sub(60)).take(160).collect::<String>());
        assert_eq!(ours, reference, "{html:.400}");
    }

    #[test]
    fn random_markup_gives_html5evers_own_tree() {
        // Text directly in a table is left out, since a comment within it decides where its white space goes.
        let pieces = "<p>|</p>|<B Class=é>|</b>|<a href='?a&amp;b&copy=1' href=2>|</a>|<table><td>|</table>|<svg>|</svg>|<![CDATA[&lt;]]>|\
            <title>|</title>|<script>|</script>|<!--|-->|<textarea>|</textarea>|<math>|<mi>|<select>|<br/>|&eacute;|&#x41;|& |é|\r\n|\r|<é|>| x=|\"";
        let pieces: Vec<&str> = pieces.split('|').collect();
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..5000 {
            assert_as_by_html5ever(&(0..14).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>());
        }
    }

    #[test]
    #[ignore = "needs the public test sets in SEINE_TEST_DATA"]
    fn the_public_set_of_pages_gives_html5evers_own_trees() {
        let data = std::env::var_os("SEINE_TEST_DATA").expect("SEINE_TEST_DATA is not set");
        let files: Vec<_> = std::fs::read_dir(std::path::Path::new(&data).join("pages")).unwrap().collect();
        assert!(files.len() >= 42);
        for file in files {
            let mut html = Vec::new();
            let mut gzip = flate2::read::GzDecoder::new(std::fs::File::open(file.unwrap().path()).unwrap());
            std::io::copy(&mut gzip, &mut html).unwrap();
            assert_as_by_html5ever(&String::from_utf8_lossy(&html).replace('\0', ""));
        }
    }
}
