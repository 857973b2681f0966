//! Crawling one's own site: behind a login, and with the rules for other people's sites set aside.

mod logins;
mod overrides;
