//! What the parser has to add to a job's warnings. It goes to dedup, which counts it once however often it is sent.

use seine_model::job::{Example, Finding};
use seine_model::message::{LinkGroup, Page};
use seine_model::row::{ParseResult, ReasonCode};
use seine_model::url::{self, Kind};
use seine_rules::gates;

/// A group without links that carries the page's finding, if it has one.
pub fn group_for(page: &Page, result: &ParseResult) -> Option<LinkGroup> {
    let (finding, detail) = by_reason(page, result).or_else(|| by_redirect(page, result))?;
    let example = Example { url: page.url.clone(), source_url: page.lineage.source_url.clone(), detail: Some(detail) };
    Some(LinkGroup::of_finding(finding, example, page.lineage.link_from(&page.url)))
}

fn by_reason(page: &Page, result: &ParseResult) -> Option<(Finding, String)> {
    let reason = result.reason.as_ref()?;
    // Politeness counts error statuses and cut bodies.
    if page.facts.status >= 400 || page.facts.truncated.is_some() {
        return None;
    }
    let finding = match reason.code {
        ReasonCode::RedirectLoop | ReasonCode::RedirectHops | ReasonCode::BadRedirect => {
            if page.lineage.is_seed() {
                Finding::SeedError
            } else if page.lineage.kind == Kind::Page {
                Finding::HttpError
            } else {
                return None;
            }
        }
        ReasonCode::NeedsJavascript => Finding::NeedsJavascript,
        ReasonCode::NoText | ReasonCode::PdfLocked | ReasonCode::PdfDamaged => Finding::NoText,
        ReasonCode::RenderFailed => Finding::RenderFailed,
        ReasonCode::RenderIncomplete => Finding::RenderIncomplete,
        ReasonCode::ContentCoding
        | ReasonCode::DecodedLimit
        | ReasonCode::LinkLimit
        | ReasonCode::NestingLimit
        | ReasonCode::PdfLimit
        | ReasonCode::SitemapLimit
        | ReasonCode::SitemapDamaged
        | ReasonCode::TextLimit => Finding::Truncated,
        _ => return None,
    };
    Some((finding, reason.to_string()))
}

/// A seed is judged by where its redirects end, which politeness does.
fn by_redirect(page: &Page, result: &ParseResult) -> Option<(Finding, String)> {
    if page.lineage.kind != Kind::Page || page.lineage.is_seed() {
        return None;
    }
    let target = url::parse(result.redirect_to.as_deref()?)?;
    if !gates::is_login(&target) || gates::is_login(&url::parse(&page.url)?) {
        return None;
    }
    Some((Finding::SentToLogin, format!("it redirects to {}", &target[..::url::Position::AfterPath])))
}
