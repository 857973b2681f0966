//! Job options as the fields of a form.

use seine_control::changes::Changes;
use seine_model::job::JobOptions;
use seine_model::url::Seed;
use serde_json::{Map, Value, json};

use super::form::Kind::{Choice, Lines, Number, Switch, Text};
use super::form::{Field, Form};
use super::words::text;

pub const SEEDS: Field =
    Field::new("seeds", "Start from", Lines).like("https://example.com/").hint("URLs or domains, one a line.");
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
pub const MAX_PAGES: Field = Field::new("max_pages", "Page limit", Number).like("None");
pub const MAX_DEPTH: Field = Field::new("max_depth", "Depth limit", Number).hint("Links away from the start.");
pub const CONTACT: Field =
    Field::new("contact", "Contact", Text).like("you@example.com").hint("Sites see it. Needed to crawl any site.");
pub const INCLUDE: Field =
    Field::new("include", "Only paths like", Lines).like("/docs/*").hint("One glob or re: pattern a line.");
pub const EXCLUDE: Field = Field::new("exclude", "Never paths like", Lines).like("/cart/*").hint("These win.");
pub const TRAP_LIMIT: Field =
    Field::new("trap_limit", "Trap limit", Number).hint("URLs that may look like one trap. 0 allows any number.");
pub const SINCE_JOB: Field =
    Field::new("since_job", "Recrawl of", Text).hint("An ended job's name or id. Unchanged pages are not sent again.");

pub const COMMON: &[Field] = &[
    MAX_PAGES,
    Field::new("delay", "Delay per request", Text),
    SCOPE,
    Field::new("name", "Name", Text).like("Optional"),
];

pub const MORE: &[Field] = &[
    MAX_DEPTH,
    Field::new("max_pages_per_domain", "Page limit per domain", Number).like("None"),
    Field::new("max_duration", "Time limit", Text).like("None").hint("Such as 30m or 2h."),
    Field::new("concurrency", "Requests at once", Number).hint("Per domain. Above 1 needs a delay of 0."),
    INCLUDE,
    EXCLUDE,
    Field::new("keep_extensions", "Also fetch file types", Lines).like("pdf").hint("Extensions, one a line."),
    Field::new("headers", "Request headers", Lines).like("Name: value").hint("Sent only to the hosts above."),
    Field::new("ignore_params", "Ignore parameters", Lines).hint("URLs that differ only in these are one page."),
    TRAP_LIMIT,
    EXTRACT,
    Field::new("min_priority", "Least priority", Number).like("None").hint("From 0 to 1."),
    CONTACT,
    Field::new("owner", "Owner", Text).hint("Whose quota it uses."),
    Field::new("webhook", "Webhook", Text).hint("A URL that gets the job's events."),
];

pub const SWITCHES: &[Field] = &[
    Field::new("follow_links", "Follow links", Switch),
    Field::new("sitemaps", "Read sitemaps", Switch),
    Field::new("assets", "Fetch styles, scripts and images", Switch),
    Field::new("skip_hidden", "Skip hidden links", Switch),
    Field::new("warm_cache", "Warm the CDN's cache", Switch),
];

/// Those that a job and a schedule share, and then `own`.
pub fn all_and(own: &'static [Field]) -> Vec<&'static Field> {
    [COMMON, MORE, SWITCHES, own].into_iter().flatten().collect()
}

/// Each option that has a value, as it is written in a field. Never the headers.
pub fn written(options: &JobOptions) -> Vec<(String, String)> {
    let Value::Object(options) = json!(options.public()) else { return Vec::new() };
    let write = |(name, value)| match value {
        Value::Null => None,
        Value::Array(items) => Some((name, items.iter().map(text).collect::<Vec<_>>().join("\n"))),
        value => Some((name, text(&value))),
    };
    options.into_iter().filter_map(write).filter(|(_, value)| !value.is_empty()).collect()
}

impl Form {
    pub fn showing(options: &JobOptions) -> Self {
        let mut form = Self::default();
        form.values.extend(written(options));
        form
    }

    /// An error gives the line's number, since its text may hold a password.
    pub fn seeds(&mut self) -> Vec<Seed> {
        let lines = self.value(&SEEDS).lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
        let seeds = lines.map(|(n, line)| Seed::parse(line.trim()).map_err(|cause| format!("line {}: {cause}", n + 1)));
        match seeds.collect::<Result<Vec<_>, _>>() {
            Ok(seeds) if !seeds.is_empty() => return seeds,
            Ok(_) => self.refuse(&SEEDS, "give a URL or a domain to start from"),
            Err(cause) => self.refuse(&SEEDS, cause),
        }
        Vec::new()
    }

    /// What the fields change in `base`. Each one that is wrong gets its error, and is left out.
    pub fn changes(&mut self, fields: &[&Field], base: &JobOptions) -> Changes {
        let mut changes = Changes::default();
        for field in fields {
            match self.values.get(field.name).map(|text| read(field, text.trim())) {
                Some(Ok(value)) => drop(changes.0.insert(field.name.to_owned(), value)),
                Some(Err(cause)) => self.refuse(field, cause),
                None => {}
            }
        }
        while let Err(error) = changes.apply(base)
            && let Some(field) = self.blame(fields, &error.to_string())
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
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    Ok(match field.kind {
        // Even when empty, since the server's own headers are not shown and must stay.
        Lines if field.name == "headers" => {
            let header = |line: &str| line.split_once(':').map(|(name, value)| (name.into(), value.trim().into()));
            lines.map(header).collect::<Option<Map<_, _>>>().ok_or("write each as `Name: value`")?.into()
        }
        // An empty list ignores none, where no value would restore the default.
        _ if text.is_empty() && field.name != "ignore_params" => Value::Null,
        Text | Choice(_) => text.into(),
        Number if field.name == "min_priority" => {
            text.parse().ok().and_then(serde_json::Number::from_f64).ok_or("write a number from 0 to 1")?.into()
        }
        Number => text.parse::<u64>().map_err(|_| "write a whole number, such as 100")?.into(),
        Lines => lines.collect(),
        Switch => (text != "false").into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: &[Field] = &[SINCE_JOB];

    #[test]
    fn every_option_has_a_field_and_an_untouched_form_changes_nothing() {
        let (fields, mut options) = (all_and(OWN), Changes::schema_of(|_| true).properties);
        options.retain(|name, _| fields.iter().all(|field| field.name != name));
        assert!(options.is_empty(), "{:?}", options.keys());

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
        let (mut form, fields) = (Form::posted(body.as_bytes()), all_and(OWN));
        form.changes(&fields, &JobOptions::default());
        let blamed: Vec<_> = fields.iter().filter(|field| form.error(field).is_some()).map(|it| it.name).collect();
        assert_eq!(blamed, ["max_pages", "delay", "max_depth", "concurrency", "exclude", "headers", "contact"]);
        assert_eq!(form.error(&MAX_PAGES), Some("must be at least 1: leave it out for no limit"));
        assert_eq!(form.problem, None);
    }
}
