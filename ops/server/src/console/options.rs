//! Job options as the fields of a form.

use seine_control::changes::Changes;
use seine_control::seeds;
use seine_model::job::{Credentials, JobOptions};
use seine_model::url::Seed;
use serde_json::{Map, Value, json};

use super::form::FieldKind::{Choice, Lines, Number, Password, Switch, Text};
use super::form::{Field, Form};
use super::words::text;

pub const SEEDS: Field =
    Field::new("seeds", "Start from", Lines).placeholder("https://example.com/").hint("URLs or domains, one a line.");
pub const SCOPE: Field = Field::new(
    "scope",
    "Stay within",
    Choice(&[
        ("prefix", "The same path"),
        ("host", "The same host"),
        ("domain", "The same domain"),
        ("any", "Any site"),
    ]),
);
pub const EXTRACT: Field = Field::new(
    "extract",
    "Keep each page's text",
    Choice(&[("", "No"), ("text", "As plain text"), ("markdown", "As Markdown")]),
);
pub const EXTRACT_MODE: Field = Field::new(
    "extract_mode",
    "How much text",
    Choice(&[
        ("precision", "Only what is certain"),
        ("balanced", "The main content"),
        ("recall", "Also what is in doubt"),
        ("all", "The whole page"),
    ]),
);
pub const SELECT: Field =
    Field::new("select", "Take text only from", Lines).placeholder("article .body").hint("CSS selectors, one a line.");
pub const DROP: Field =
    Field::new("drop", "Leave out of the text", Lines).placeholder(".byline").hint("CSS selectors.");
pub const FIELDS: Field = Field::new("fields", "Fields to pick", Lines)
    .placeholder("price=.price")
    .hint("name=selector or name=selector@attribute. name[] takes every match.");
pub const MARKDOWN_LINKS: Field = Field::new("markdown_links", "Keep links in Markdown", Switch);
pub const MAX_PAGES: Field = Field::new("max_pages", "Page limit", Number).placeholder("None");
pub const MAX_DEPTH: Field = Field::new("max_depth", "Depth limit", Number)
    .placeholder("100, not counting paging")
    .hint("Links away from the start.");
pub const CONTACT: Field = Field::new("contact", "Contact", Text)
    .placeholder("you@example.com")
    .hint("Sites see it. Needed to crawl any site.");
pub const INCLUDE: Field =
    Field::new("include", "Only paths like", Lines).placeholder("/docs/*").hint("One glob or re: pattern a line.");
pub const EXCLUDE: Field = Field::new("exclude", "Never paths like", Lines).placeholder("/cart/*").hint("These win.");
pub const TRAP_LIMIT: Field =
    Field::new("trap_limit", "Trap limit", Number).hint("URLs that may look like one trap. 0 allows any number.");
pub const IGNORE_NOFOLLOW: Field = Field::new("ignore_nofollow", "Ignore nofollow on my own site", Switch);
pub const SINCE_JOB: Field =
    Field::new("since_job", "Recrawl of", Text).hint("An ended job's name or id. Unchanged pages are not sent again.");

pub const COMMON: &[Field] = &[
    MAX_PAGES,
    Field::new("delay", "Delay per request", Text),
    SCOPE,
    Field::new("name", "Name", Text).placeholder("Optional"),
];

pub const MORE: &[Field] = &[
    MAX_DEPTH,
    Field::new("max_pages_per_domain", "Page limit per domain", Number).placeholder("None"),
    Field::new("max_duration", "Time limit", Text).placeholder("None").hint("Such as 30m or 2h."),
    Field::new("concurrency", "Requests at once", Number).hint("Per domain. Above 1 needs a delay of 0."),
    INCLUDE,
    EXCLUDE,
    Field::new("keep_extensions", "Also fetch file types", Lines).placeholder("pdf").hint("Extensions, one a line."),
    Field::new("max_body", "Size limit of a file", Text).placeholder("10MiB").hint("For an archive it is 2GiB."),
    Field::new("operator", "Archived by", Text).hint("It is written into each WARC file."),
    Field::new("description", "Description", Text).hint("It is written into each WARC file, and into a WACZ."),
    Field::new("allow_broken", "Allow to be broken", Lines)
        .placeholder("https://example.org/*")
        .hint("URLs or patterns."),
    Field::new("ignore_params", "Ignore parameters", Lines).hint("URLs that differ only in these are one page."),
    TRAP_LIMIT,
    Field::new("robots_tokens", "Also obey robots.txt for", Lines).placeholder("GPTBot").hint("Crawlers, one a line."),
    EXTRACT,
    EXTRACT_MODE,
    SELECT,
    DROP,
    FIELDS,
    Field::new(
        "render",
        "Run pages' scripts",
        Choice(&[("never", "Never"), ("auto", "Where that adds something"), ("always", "Always")]),
    ),
    Field::new("render_include", "Run them only on paths like", Lines).placeholder("/app/*"),
    Field::new("cookies", "Keep cookies", Choice(&[("", "By default"), ("true", "Yes"), ("false", "No")]))
        .hint("The default is yes, except for any site or to warm a cache."),
    Field::new("min_priority", "Least priority", Number).placeholder("None").hint("From 0 to 1."),
    CONTACT,
    Field::new("owner", "Owner", Text).hint("Whose quota it uses."),
    Field::new("webhook", "Webhook", Text).hint("A URL that gets the job's events."),
    Field::new(
        "webhook_format",
        "The webhook takes",
        Choice(&[("", "By its address"), ("events", "Every event"), ("slack", "A Slack or Mattermost message")]),
    ),
];

pub const OWN_SITE: &[Field] = &[
    Field::new("user", "HTTP Basic login", Password).placeholder("name:password"),
    Field::new("login_url", "Login page", Text).hint("Its form is submitted first."),
    Field::new("login_fields", "Fields of that form", Lines)
        .placeholder("username=ada")
        .hint("name=value, one a line."),
    Field::new("cookie_file", "Cookies", Lines).hint("Paste a cookies.txt in the Netscape format."),
    Field::new("headers", "Request headers", Lines).placeholder("Name: value").hint("Sent only to the sites above."),
    Field::new("user_agent", "User-Agent", Text).hint("Seine's own name is appended."),
    Field::new("resolve", "Reach hosts at", Lines).placeholder("example.com:203.0.113.7").hint("In place of DNS."),
    Field::new("page_views", "Page views", Lines)
        .placeholder("/pricing,1200")
        .hint("Paste a CSV. Much viewed pages go first."),
];

pub const OWN_SITE_SWITCHES: &[Field] = &[
    Field::new("ignore_robots", "Ignore robots.txt", Switch),
    IGNORE_NOFOLLOW,
    Field::new("insecure", "Accept any certificate", Switch),
    Field::new("follow_unsafe_links", "Follow links that log out or delete", Switch),
];

pub const SWITCHES: &[Field] = &[
    Field::new("follow_links", "Follow links", Switch),
    Field::new("sitemaps", "Read sitemaps", Switch),
    Field::new("assets", "Fetch styles, scripts and images", Switch),
    Field::new("archival", "Archive every file, frame and request", Switch),
    Field::new("check_links", "Check every link", Switch),
    Field::new("skip_hidden", "Skip hidden links", Switch),
    MARKDOWN_LINKS,
    Field::new("warm_cache", "Warm the CDN's cache", Switch),
    Field::new("screenshots", "Take screenshots", Switch),
    Field::new("audit", "Audit a sample with Lighthouse", Switch),
];

/// Those that a job and a schedule share, and then `own`.
pub fn shared_fields_and(own: &'static [Field]) -> Vec<&'static Field> {
    [COMMON, MORE, SWITCHES, OWN_SITE, OWN_SITE_SWITCHES, own].into_iter().flatten().collect()
}

/// Each option that has a value, as it is written in a field. Never the credentials.
pub fn written(options: &JobOptions) -> Vec<(String, String)> {
    let Value::Object(mut values) = json!(options.public()) else { return Vec::new() };
    // Once it is in its field, it comes back as a limit that the user has given.
    if options.has_default_depth() {
        values.remove(MAX_DEPTH.name);
    }
    let mut written = Vec::new();
    for (name, value) in values {
        let value = match value {
            Value::Null => continue,
            Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join("\n"),
            Value::Object(pairs) => {
                pairs.iter().map(|(name, value)| format!("{name}={}", text(value))).collect::<Vec<_>>().join("\n")
            }
            value => text(&value),
        };
        if !value.is_empty() {
            written.push((name, value));
        }
    }
    written
}

impl Form {
    pub fn showing(options: &JobOptions) -> Self {
        let mut form = Self::default();
        form.values.extend(written(options));
        form
    }

    /// Gives none if the field has an error.
    pub fn seeds(&mut self) -> Vec<Seed> {
        match seeds::read_lines(SEEDS.name, self.value(&SEEDS)) {
            Ok(seeds) => seeds,
            Err(error) => {
                self.set_error(&SEEDS, error.beside_field());
                Vec::new()
            }
        }
    }

    /// What the fields change in `base`. Each one that is wrong gets its error, and is left out.
    pub fn changes(&mut self, fields: &[&Field], base: &JobOptions) -> Changes {
        let mut changes = Changes::default();
        for field in fields {
            // What a form does not show stays as it is, unless something is entered.
            let is_unshown = Credentials::NAMES.contains(&field.name) || field.name == "page_views";
            let text =
                self.values.get(field.name).map(|text| text.trim()).filter(|text| !(is_unshown && text.is_empty()));
            match text.map(|text| read(field, text)) {
                Some(Ok(value)) => {
                    changes.0.insert(field.name.to_owned(), value);
                }
                Some(Err(cause)) => self.set_error(field, cause),
                None => {}
            }
        }
        while let Err(error) = changes.apply(base)
            && let Some(field) = self.place_error(fields, &error)
        {
            changes.0.remove(field.name);
            // Without a contact the scope would be refused next, and hide the mistakes after it.
            if field.name == CONTACT.name {
                changes.0.remove(SCOPE.name);
            }
        }
        changes
    }
}

fn read(field: &Field, text: &str) -> Result<Value, &'static str> {
    match field.name {
        "headers" => return read_pairs(text, ':').ok_or("write each as `Name: value`"),
        "login_fields" => return read_pairs(text, '=').ok_or("write each as `name=value`"),
        "fields" => return read_pairs(text, '=').ok_or("write each as `name=selector`"),
        "cookie_file" | "page_views" => return Ok(text.into()),
        _ => {}
    }
    // An empty list of parameters ignores none, where no value would restore the default.
    if text.is_empty() && field.name != "ignore_params" {
        return Ok(Value::Null);
    }
    Ok(match field.kind {
        Choice(_) if field.name == "cookies" => (text == "true").into(),
        Text | Password | Choice(_) => text.into(),
        Number if field.name == "min_priority" => {
            text.parse().ok().and_then(serde_json::Number::from_f64).ok_or("write a number from 0 to 1")?.into()
        }
        Number => text.parse::<u64>().map_err(|_| "write a whole number, such as 100")?.into(),
        Lines => filled_lines(text).collect(),
        Switch => (text != "false").into(),
    })
}

fn read_pairs(text: &str, separator: char) -> Option<Value> {
    let mut pairs = Map::new();
    for line in filled_lines(text) {
        let (name, value) = line.split_once(separator)?;
        pairs.insert(name.trim_end().to_owned(), value.trim().into());
    }
    Some(pairs.into())
}

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: &[Field] = &[SINCE_JOB];

    #[test]
    fn every_option_has_a_field_and_an_untouched_form_changes_nothing() {
        let fields = shared_fields_and(OWN);
        let mut options = Changes::schema_of(|_| true).properties;
        options.retain(|name, _| fields.iter().all(|field| field.name != name));
        // The field for the depth sets it.
        assert_eq!(Vec::from_iter(options.keys()), ["paging_uses_depth"]);

        let base = json!({ "max_pages": 7, "exclude": ["/a", "/b"], "assets": true, "headers": { "A": "secret" } });
        let base: JobOptions = serde_json::from_value(base).unwrap();
        let mut form = Form::showing(&base);
        assert!(form.values.values().all(|value| !value.contains("secret")));
        form.values.insert("headers".into(), String::new());
        assert_eq!(form.changes(&fields, &base).apply(&base).unwrap(), base);
    }

    #[test]
    fn each_mistake_is_put_beside_its_field() {
        let body = "max_pages=0&max_depth=-1&delay=soon&concurrency=4&scope=any&exclude=re:(&headers=Host:+a&name=fine";
        let mut form = Form::posted(body.as_bytes());
        let fields = shared_fields_and(OWN);
        form.changes(&fields, &JobOptions::default());
        let with_errors: Vec<_> =
            fields.iter().filter(|field| form.error(field).is_some()).map(|field| field.name).collect();
        assert_eq!(with_errors, ["max_pages", "delay", "max_depth", "concurrency", "exclude", "contact", "headers"]);
        assert_eq!(form.error(&MAX_PAGES), Some("must be at least 1: leave it out for no limit"));
        assert_eq!(form.general_error, None);
    }

    #[test]
    fn a_form_does_not_speak_of_flags() {
        let mut form = Form::posted(b"concurrency=4&scope=any");
        let fields = shared_fields_and(OWN);
        form.changes(&fields, &JobOptions::default());
        let errors: Vec<_> = fields.iter().filter_map(|field| form.error(field)).collect();
        let expected = [
            "above 1 needs a delay of 0, since a delay means one request at a time",
            "scope `any` reaches other people's sites: give a contact: an e-mail address or URL",
        ];
        assert_eq!(errors, expected);
    }
}
