//! What a page says of itself: in JSON-LD, in meta tags, and else in the markup of its headline and byline.

mod author;
mod date;
mod headline;
mod json_ld;
mod tags;

use seine_model::row::Extracted;
use url::Url;

use self::json_ld::JsonLd;
use self::tags::Tags;
use crate::content::PageKind;
use seine_html::dom::Tree;

const MAX_VALUE_BYTES: usize = 2000;
const MANUAL_GENERATORS: [&str; 9] =
    ["docutils", "sphinx", "mkdocs", "docusaurus", "docbook", "rustdoc", "doxygen", "javadoc", "mediawiki"];

pub struct Metadata {
    pub extracted: Extracted,
    pub declared_kind: Option<PageKind>,
}

pub fn read(tree: &Tree, elements: &[usize], base: Option<&Url>) -> Metadata {
    let tags = Tags::find(tree, elements);
    let json_ld = JsonLd::parse(tags.json_ld.iter().map(|&id| tree.raw_text(id)));
    let description = tags.meta(&["description", "og:description", "twitter:description", "dc.description"]);
    let extracted = Extracted {
        headline: headline::find(tree, &tags, &json_ld),
        description: description.or_else(|| json_ld.text("description")),
        author: author::find(tree, &tags, &json_ld),
        published: date::find(tree, &tags, &json_ld, base),
        license: license(tree, &tags, &json_ld, base),
        json_ld: json_ld.written(),
        ..Extracted::default()
    };
    Metadata { extracted, declared_kind: declared_kind(&tags, &json_ld) }
}

fn license(tree: &Tree, tags: &Tags, json_ld: &JsonLd, base: Option<&Url>) -> Option<String> {
    let address = |id: usize| {
        let href = tree.nodes[id].attribute("href")?;
        one_line(base.and_then(|base| base.join(href).ok()).as_ref().map_or(href, Url::as_str))
    };
    let declared = tags.license_link.and_then(address).or_else(|| json_ld.text("license"));
    declared.or_else(|| tags.meta(&["license", "dcterms.license", "dc.rights"])).or_else(|| address(tags.commons_link?))
}

fn declared_kind(tags: &Tags, json_ld: &JsonLd) -> Option<PageKind> {
    let types: Vec<&str> = json_ld.types().chain(tags.item_types.iter().copied()).collect();
    let has_type = |endings: &[&str]| types.iter().any(|name| endings.iter().any(|ending| name.ends_with(ending)));
    let open_graph = tags.meta(&["og:type"]).unwrap_or_default().to_ascii_lowercase();
    let generator = tags.meta(&["generator"]).unwrap_or_default().to_ascii_lowercase();
    if has_type(&["DiscussionForumPosting", "QAPage", "SocialMediaPosting"]) {
        Some(PageKind::Thread)
    } else if has_type(&["TechArticle", "APIReference"])
        || MANUAL_GENERATORS.iter().any(|name| generator.contains(name))
    {
        Some(PageKind::Manual)
    } else if has_type(&["CollectionPage"]) && !has_type(&["Article", "BlogPosting"]) {
        Some(PageKind::Other)
    } else if has_type(&["Article", "BlogPosting"]) {
        Some(PageKind::Article)
    } else if open_graph == "product" || has_type(&["Product", "ProductGroup"]) {
        Some(PageKind::Product)
    } else {
        (open_graph == "article").then_some(PageKind::Article)
    }
}

/// `None` for a blank text.
fn one_line(text: &str) -> Option<String> {
    let start = &text[..text.floor_char_boundary(MAX_VALUE_BYTES)];
    let words = start.split(|letter: char| letter.is_whitespace() || letter.is_control());
    Some(words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")).filter(|line| !line.is_empty())
}
