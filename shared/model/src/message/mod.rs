//! The messages that stages send each other. `docs/subjects.md` gives their fields by their stored names.

mod bot_wall;
mod browser_task;
mod links;
mod page;
mod records;
mod url_list;
mod visit;
pub mod wire;

pub use self::bot_wall::BotWall;
pub use self::browser_task::{BrowserTask, BrowserWork};
pub use self::links::{Fingerprint, LinkGroup, Links, PageFinding, URLS_A_GROUP};
pub use self::page::{BODY_START_BYTES, Body, Page, RenderStep, Replay};
pub use self::records::Records;
pub use self::url_list::UrlList;
pub use self::visit::{
    Attempt, FetchResult, LeaseId, MAX_ROBOTS_BYTES, Permission, Response, RobotsResponse, TDMREP_PATH, Target, Visit,
    VisitReport,
};
