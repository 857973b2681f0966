//! The stages' sections of the settings, as far as the command needs them.
//!
//! Reading one here refuses a mistake in it before anything is started. A stage whose section is not read here refuses
//! the mistake itself when it starts, and the command passes its words on.

use anyhow::Result;
use seine_archiver::ArchiverSettings;
use seine_control::StageLimits;
use seine_dedup::DedupSettings;
use seine_fetcher::FetcherSettings;
use seine_parser::ParserSettings;
use seine_politeness::PolitenessSettings;
use seine_renderer::RendererSettings;
use seine_runtime::Settings;
use seine_scheduler::SchedulerSettings;

pub struct StageSections {
    pub scheduler: SchedulerSettings,
    pub politeness: PolitenessSettings,
    pub fetcher: FetcherSettings,
    pub parser: ParserSettings,
    pub renderer: RendererSettings,
    pub archiver: ArchiverSettings,
}

impl StageSections {
    pub fn read(settings: &Settings) -> Result<Self> {
        settings.of_stage::<DedupSettings>()?;
        Ok(Self {
            scheduler: settings.of_stage()?,
            politeness: settings.of_stage()?,
            fetcher: settings.of_stage()?,
            parser: settings.of_stage()?,
            renderer: settings.of_stage()?,
            archiver: settings.of_stage()?,
        })
    }

    pub fn limits(&self) -> StageLimits {
        StageLimits {
            backpressure: self.scheduler.backpressure(),
            max_decoded: self.parser.max_decoded.as_u64() as usize,
            segment_age: self.archiver.segment_age.duration(),
            allows_overrides: self.politeness.allow_overrides == Some(true),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value, json};

    use super::*;

    fn load(file: &str, variables: &[(&str, &str)]) -> Result<(StageSections, Settings)> {
        let settings = Settings::parse(file, variables)?;
        Ok((StageSections::read(&settings)?, settings))
    }

    #[test]
    fn variables_override_the_file() {
        let variables = [
            ("SEINE_FETCHER__MAX_VISITS", "7"),
            ("SEINE_FETCHER__ALLOW_PRIVATE", "true"),
            ("SEINE_JOB__DELAY", "0"),
            ("SEINE_JOB__MAX_PAGES", "9"),
            ("SEINE_JOB__EXCLUDE", r#"["/a/*", "/b/*"]"#),
            ("SEINE_ARCHIVE__SECRET_ACCESS_KEY", "007"),
            ("SEINE_TOKEN", "not a setting"),
        ];
        let settings = load("[Fetcher]\nmax_visits\u{a0}= 5\nTIMEOUT = '2s'\nmax_body = '1MiB'", &variables).unwrap();
        let (StageSections { fetcher, .. }, Settings { job, archive, .. }) = settings;
        assert_eq!((fetcher.max_visits, fetcher.timeout.millis(), fetcher.max_body.as_u64()), (7, 2000, 1 << 20));
        assert!(fetcher.allow_private);
        assert_eq!((job.delay.millis(), job.max_pages, job.exclude.len()), (0, Some(9), 2));
        assert_eq!(archive.secret_access_key.as_deref(), Some("007"));
    }

    #[test]
    fn an_error_names_the_key_and_its_source() {
        for (file, variables, words) in [
            ("[fetcher]\ntimeot = '1s'", &[][..], ["pipeline.toml", "`fetcher.timeot`"]),
            ("[fetchers]\na = 1", &[], ["pipeline.toml", "`fetchers`"]),
            ("[job]\ndelay = 5", &[], ["job.delay", "500ms"]),
            ("[fetcher]\nproxy = 'host:3128'", &[], ["fetcher.proxy", "socks5://"]),
            ("[job]\nDelay = '1s'\ndelay = '2s'", &[], ["pipeline.toml", "`job.Delay`"]),
            ("[job\n", &[], ["pipeline.toml", "line 1"]),
            ("[redis]\npartitions = 0", &[], ["redis.partitions", "1 to 1024"]),
            ("", &[("SEINE_NATS__ULR", "x")], ["SEINE_NATS__ULR", "`nats.ulr`"]),
            ("", &[("SEINE_FETCHER__THREADS", "many")], ["SEINE_FETCHER__THREADS", "many"]),
        ] {
            let message = load(file, variables).err().unwrap().to_string();
            assert!(words.iter().all(|word| message.contains(word)), "{message}");
        }
    }

    fn keys(loaded: (StageSections, Settings)) -> Map<String, Value> {
        let (stages, settings) = loaded;
        let sections = json!({
            "nats": settings.nats,
            "redis": settings.redis,
            "archive": settings.archive,
            "quota": settings.quota,
            "webhooks": settings.webhooks,
            "server": settings.server,
            "telemetry": settings.telemetry,
            "log": settings.log,
            "job": settings.job,
            "scheduler": stages.scheduler,
            "politeness": stages.politeness,
            "fetcher": stages.fetcher,
            "parser": stages.parser,
            "renderer": stages.renderer,
            "dedup": settings.of_stage::<DedupSettings>().unwrap(),
            "archiver": stages.archiver,
        });
        sections.as_object().unwrap().clone()
    }

    /// In `pipeline.toml`, `#key = …` shows a default and `## key = …` an example.
    #[test]
    fn the_sample_file_shows_every_setting_and_its_default() {
        let sample = include_str!("../../../pipeline.toml");
        let uncomment = |mark: &str| {
            let is_key = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_lowercase());
            sample
                .lines()
                .map(|line| line.strip_prefix(mark).filter(is_key).unwrap_or(line))
                .collect::<Vec<_>>()
                .join("\n")
        };
        let defaults = keys(load("", &[]).unwrap());
        assert_eq!(keys(load(&uncomment("#"), &[]).unwrap()), defaults);
        assert!(load(&uncomment("## "), &[]).is_ok());

        for (section, values) in &defaults {
            let text = sample.split(&format!("\n[{section}]\n")).nth(1).unwrap().split("\n[").next().unwrap();
            for key in values.as_object().unwrap().keys() {
                assert!(
                    text.contains(&format!("#{key} = ")) || text.contains(&format!("## {key} = ")),
                    "{section}.{key}"
                );
            }
        }
    }
}
