//! Who is asking, and so which jobs they see and what they may do.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::job::{JobId, JobOptions};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// The holder of `SEINE_TOKEN`, or whoever can reach Redis and the archive.
    Operator,
    /// `account` is as [`account_of`] gives it.
    Owner { account: String, role: Role },
    /// The holder of a link to this job.
    Shared(JobId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Read,
    Write,
}

/// An owner's name in the form in which it is compared.
pub fn account_of(owner: &str) -> String {
    owner.trim().to_lowercase()
}

impl Access {
    /// `id` is that of a job or of a schedule.
    pub fn sees(&self, id: &JobId, options: &JobOptions) -> bool {
        match self {
            Self::Operator => true,
            Self::Owner { account, .. } => options.account() == *account,
            Self::Shared(job) => job == id,
        }
    }

    pub fn is_operator(&self) -> bool {
        *self == Self::Operator
    }

    pub fn is_shared(&self) -> bool {
        matches!(self, Self::Shared(_))
    }

    pub fn may_write(&self) -> bool {
        matches!(self, Self::Operator | Self::Owner { role: Role::Write, .. })
    }

    pub fn account(&self) -> Option<&str> {
        match self {
            Self::Owner { account, .. } => Some(account),
            Self::Operator | Self::Shared(_) => None,
        }
    }

    /// Public options, without what this caller must not learn. Whoever knows a chat's webhook can post to it.
    pub fn shown(&self, options: JobOptions) -> JobOptions {
        match self {
            _ if self.may_write() => options,
            Self::Shared(_) => JobOptions { webhook: None, owner: None, contact: None, since_job: None, ..options },
            _ => JobOptions { webhook: None, ..options },
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "read" => Ok(Self::Read),
            "write" => Ok(Self::Write),
            _ => Err(format!("`{text}` is no role: choose read or write")),
        }
    }
}
