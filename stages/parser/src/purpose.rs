//! What a page is parsed for, which decides how much of the result is kept.

use seine_model::message::{LinkGroup, Page, RenderStep};
use seine_model::row::ParseResult;

use crate::render_choice::RenderChoice;

#[derive(PartialEq)]
pub enum Purpose {
    /// The page was just fetched. Its row gets the parse result, and its links are followed.
    Crawl,
    /// A stored page is replayed to give its row a newer parse result, under the name of this run.
    Reparse { run: String },
    /// A stored page is replayed to give a job its links.
    Links,
    /// The renderer is done with the page. As `Crawl`, but nothing is left to decide.
    AfterRendering,
    /// As `Links`, but without what the page adds to the warnings, since its DOM decides that.
    PlainLinks,
}

/// What is to be published of one page.
pub struct PageOutput {
    pub result: Option<ParseResult>,
    pub links: Vec<LinkGroup>,
    /// For a page of a job that renders, until that is settled.
    pub render_choice: Option<Box<(Page, RenderChoice)>>,
}

impl Purpose {
    pub fn of_replay(run: Option<String>, step: Option<RenderStep>) -> Self {
        match (run, step) {
            (Some(run), _) => Self::Reparse { run },
            (None, None) => Self::Links,
            (None, Some(RenderStep::Awaited)) => Self::Crawl,
            (None, Some(RenderStep::Done)) => Self::AfterRendering,
            (None, Some(RenderStep::Superseded)) => Self::PlainLinks,
        }
    }

    pub fn output(self, result: ParseResult, mut links: Vec<LinkGroup>) -> PageOutput {
        let result = match self {
            Self::Crawl | Self::AfterRendering => Some(result),
            Self::Reparse { run } => {
                links.clear();
                Some(ParseResult { run: Some(run), ..result })
            }
            Self::Links | Self::PlainLinks => {
                // A redirect revisit would replace a row of the job that the page came from.
                links.retain(|group| !group.lineage.is_redirect_revisit());
                links.retain(|group| group.finding.is_none() || self == Self::Links);
                None
            }
        };
        PageOutput { result, links, render_choice: None }
    }
}
