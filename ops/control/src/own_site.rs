//! The checks of a job's options that need its seeds, the operator's settings, or the text of a file.

use jiff::Timestamp;
use seine_model::job::{FieldError, JobOptions};
use seine_model::url::{self, Seed};
use seine_rules::cookie_file;
use seine_rules::page_views::PageViews;

use crate::{Control, Result};

impl Control {
    /// Also takes the cookies of other sites out of `cookie_file`.
    pub(crate) fn prepare_options(&self, options: &mut JobOptions, seeds: &[Seed]) -> Result<()> {
        self.check_overrides(options)?;
        check_resolve(options, seeds)?;
        check_login(options, seeds)?;
        if let Some(text) = &mut options.cookie_file {
            *text =
                cookie_file::for_seeds(text, seeds, Timestamp::now()).map_err(|cause| in_file("cookie_file", cause))?;
        }
        Ok(check_page_views(options.page_views.as_deref())?)
    }

    pub(crate) fn check_overrides(&self, options: &JobOptions) -> Result<(), FieldError> {
        let Some(name) = options.first_override().filter(|_| !self.limits.allows_overrides) else { return Ok(()) };
        Err(FieldError::breaks_rule(name, "is not allowed here: the operator can turn politeness.allow_overrides on"))
    }
}

pub fn check_page_views(text: Option<&str>) -> Result<(), FieldError> {
    let Some(text) = text else { return Ok(()) };
    PageViews::parse(text, &[]).map(drop).map_err(|cause| in_file("page_views", cause))
}

fn in_file(field: &str, cause: String) -> FieldError {
    FieldError::new(field, cause).with_prefix(format!("`{field}` takes the text of a file, but "))
}

fn check_resolve(options: &JobOptions, seeds: &[Seed]) -> Result<(), FieldError> {
    for resolved in options.resolved_hosts() {
        if !seeds.iter().any(|seed| url::site(&seed.url) == url::site_of_name(&resolved.host)) {
            let rule = format!("is only for the seeds' hosts, and no seed is on {}", resolved.host);
            return Err(FieldError::breaks_rule("resolve", rule));
        }
    }
    Ok(())
}

fn check_login(options: &JobOptions, seeds: &[Seed]) -> Result<(), FieldError> {
    let Some(login_url) = options.login_url.as_deref().and_then(url::parse) else {
        let lacks_url = || FieldError::breaks_rule("login_fields", "needs login_url, the page that has the form");
        return if options.login_fields.is_empty() { Ok(()) } else { Err(lacks_url()) };
    };
    if options.login_fields.is_empty() {
        let rule = "needs login_fields, such as --login-field username=NAME --login-field password=PASSWORD";
        return Err(FieldError::breaks_rule("login_url", rule).with_cause_in_form("needs the fields to fill in"));
    }
    if !seeds.iter().any(|seed| url::domain(&seed.url) == url::domain(&login_url)) {
        let rule = "must be on a seed's domain: for a login elsewhere, use a browser and give its cookie_file";
        return Err(FieldError::breaks_rule("login_url", rule));
    }
    Ok(())
}
