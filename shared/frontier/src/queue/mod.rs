//! The queues of URLs, one for each job and domain.

pub(crate) mod admit;
pub(crate) mod drops;
pub(crate) mod entry;
pub(crate) mod fullness;
pub(crate) mod inspect;
pub(crate) mod marks;
pub(crate) mod url_id;
pub(crate) mod url_status;
