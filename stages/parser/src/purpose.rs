//! What a page is parsed for, which decides how much of the result is kept.

use seine_model::message::LinkGroup;
use seine_model::row::ParseResult;

pub enum Purpose {
    /// The page was just fetched. Its row gets the parse result, and its links are followed.
    Crawl,
    /// A stored page is replayed to give its row a newer parse result, under the name of this run.
    Reparse { run: String },
    /// A stored page is replayed to give a job its links.
    Links,
}

/// What is to be published of one page.
pub struct PageOutput {
    pub result: Option<ParseResult>,
    pub links: Vec<LinkGroup>,
}

impl Purpose {
    pub fn of_replay(run: Option<String>) -> Self {
        match run {
            Some(run) => Self::Reparse { run },
            None => Self::Links,
        }
    }

    pub fn output(self, result: ParseResult, mut links: Vec<LinkGroup>) -> PageOutput {
        match self {
            Self::Crawl => PageOutput { result: Some(result), links },
            Self::Reparse { run } => {
                PageOutput { result: Some(ParseResult { run: Some(run), ..result }), links: Vec::new() }
            }
            Self::Links => {
                // A redirect revisit would replace a row of the job that the page came from.
                links.retain(|group| !group.lineage.is_redirect_revisit());
                PageOutput { result: None, links }
            }
        }
    }
}
