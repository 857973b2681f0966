//! One URL of a visit, with all that the policy needs to know of it.

use seine_model::message::{Attempt, FetchResult, Permission, Response, Target, Visit};
use seine_model::row::{CacheStatus, FetchError, Outcome};

use crate::PolitenessSettings;

pub struct UrlContext<'a> {
    pub visit: &'a Visit,
    /// The place of `target` in the visit.
    pub index: usize,
    pub target: &'a Target,
    /// `None` if the URL was not requested in this visit.
    pub attempt: Option<&'a Attempt>,
    /// Whether the job's counts include the URL, so that it must get a row. A robots.txt that is fetched again, a
    /// cache probe and a redirect revisit are not counted.
    pub is_counted: bool,
    pub settings: &'a PolitenessSettings,
}

/// What a URL ends with: a response of any status, or the reason why it has none.
pub type FinalResult<'a> = Result<&'a Response, &'a FetchError>;

impl<'a> UrlContext<'a> {
    pub fn capture(&self) -> String {
        self.visit.lease.capture(self.index)
    }

    /// What the URL ends with, unless it is retried. `None` if the visit has found out nothing about it.
    pub fn result(&self) -> Option<FinalResult<'a>> {
        match self.attempt {
            Some(attempt) => match &attempt.result {
                FetchResult::Response(response) => Some(Ok(response)),
                FetchResult::Error(error) => Some(Err(error)),
                FetchResult::Interrupted => None,
            },
            None => match &self.target.permission {
                Permission::Denied(error) => Some(Err(error)),
                Permission::Granted | Permission::Deferred => None,
            },
        }
    }
}

/// Any response counts as fetched, a 404 or a 500 too.
pub fn outcome(result: FinalResult) -> Outcome {
    match result {
        Ok(_) => Outcome::Fetched,
        Err(error) => error.cause.outcome(),
    }
}

/// The headers of a bot wall say nothing of whether the page behind it is cached.
pub fn cache_status(result: FinalResult) -> Option<CacheStatus> {
    match result {
        Ok(response) if response.wall.is_none() => response.cache_status,
        _ => None,
    }
}
