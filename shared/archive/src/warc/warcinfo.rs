//! What a segment says of how it was made: the fields of WARC 1.1, 10.1.

use seine_model::job::{JobId, JobOptions};
use seine_model::{AGENT, VERSION};

const SPECIFICATION: &str = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/";
/// Every segment repeats the options. Longer ones are only in the job's manifest.
const MAX_OPTIONS_BYTES: usize = 256 << 10;

/// The same for all segments of a job.
pub struct Provenance {
    pub(super) job: JobId,
    /// As `application/warc-fields`.
    pub(super) fields: String,
    pub(super) has_block_digests: bool,
}

impl Provenance {
    /// For responses that Seine has not fetched, or whose job's options are lost.
    pub fn unknown(job: &JobId) -> Self {
        let mut provenance = Self { job: job.clone(), fields: String::new(), has_block_digests: false };
        provenance.add("software", &format!("{AGENT}/{VERSION}"));
        provenance.add("format", "WARC File Format 1.1");
        provenance.add("conformsTo", SPECIFICATION);
        provenance.add("isPartOf", job.as_str());
        provenance
    }

    pub fn of(job: &JobId, options: &JobOptions) -> Self {
        let mut provenance = Self { has_block_digests: options.archival, ..Self::unknown(job) };
        provenance.add("robots", if options.ignore_robots { "ignore" } else { "obey" });
        provenance.add("http-header-user-agent", &options.user_agent());
        if let Some(operator) = &options.operator {
            provenance.add("operator", operator);
        }
        if let Some(description) = &options.description {
            provenance.add("description", description);
        }
        // WARC files are given to others, and whoever knows a webhook's URL can post to it.
        let shown = JobOptions { webhook: None, ..options.public() };
        if let Some(json) = serde_json::to_string(&shown).ok().filter(|json| json.len() <= MAX_OPTIONS_BYTES) {
            provenance.fields.extend(["seine-options: ", &json, "\r\n"]);
        }
        provenance
    }

    /// A line break in the value would start another field.
    fn add(&mut self, name: &str, value: &str) {
        let one_line = value.split_whitespace().collect::<Vec<_>>().join(" ");
        self.fields.extend([name, ": ", &one_line, "\r\n"]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_stays_one_field_and_secrets_stay_out() {
        let options = JobOptions {
            description: Some("Town hall\r\noperator: someone else".to_owned()),
            user: Some("ada:hunter2".to_owned()),
            webhook: Some("https://hooks.example/hunter2".to_owned()),
            ignore_robots: true,
            ..JobOptions::default()
        };
        let fields = Provenance::of(&"job".to_owned().try_into().unwrap(), &options).fields;
        assert!(fields.contains("\r\ndescription: Town hall operator: someone else\r\n"), "{fields}");
        assert!(
            fields.contains("\r\nrobots: ignore\r\n") && !fields.contains("\noperator") && !fields.contains("hunter2")
        );
    }
}
