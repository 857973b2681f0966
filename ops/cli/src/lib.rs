//! What the `seine` command and the stages' binaries share: the flag that names the settings file, and a stage's
//! `main`.
//!
//! Internal to Seine: this crate's API may change in any release.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, FromArgMatches};
use seine_model::topology::Stage;
use seine_runtime::{Context, Settings, StageFuture, StageSettings};

#[derive(Clone, Debug, Default, Args)]
pub struct ConfigFile {
    /// Read the settings from this file [default: ./pipeline.toml, if there is one] [env: SEINE_CONFIG]
    #[arg(long = "config", value_name = "FILE", global = true)]
    pub path: Option<PathBuf>,
}

impl ConfigFile {
    pub fn named(&self) -> Option<PathBuf> {
        // The variable is not left to clap, which refuses an empty one.
        let in_variable = std::env::var_os("SEINE_CONFIG").filter(|path| !path.is_empty());
        self.path.clone().or(in_variable.map(PathBuf::from))
    }

    pub fn load(&self) -> Result<Settings> {
        Settings::load(self.named().as_deref())
    }
}

/// The whole `main` of a stage. It exits with 2 if the settings are wrong, and with 1 if the stage fails.
pub fn run_stage<S: StageSettings + 'static>(work: fn(&Context, S) -> StageFuture<'_>) -> ExitCode {
    let (own_settings, settings) = match load_settings::<S>() {
        Ok(loaded) => loaded,
        Err(error) => return fail(S::STAGE, &error, 2),
    };
    if let Err(error) = own_settings.check_machine() {
        return fail(S::STAGE, &error, 1);
    }
    let threads = own_settings.runtime_threads();
    match seine_runtime::run_stage(S::STAGE, settings, threads, Box::new(move |context| work(context, own_settings))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(S::STAGE, &error, 1),
    }
}

fn load_settings<S: StageSettings>() -> Result<(S, Settings)> {
    let settings = parse_arguments(S::STAGE).load()?;
    Ok((settings.of_stage()?, settings))
}

fn parse_arguments(stage: Stage) -> ConfigFile {
    let about = format!("Seine's {stage} stage. Settings come from the file and from SEINE_SECTION__KEY variables.");
    let command = clap::Command::new(stage.name()).version(seine_model::VERSION);
    ConfigFile::from_arg_matches(&ConfigFile::augment_args(command).about(about).get_matches()).unwrap_or_default()
}

fn fail(stage: Stage, error: &anyhow::Error, status: u8) -> ExitCode {
    eprintln!("seine-{stage}: {error:#}");
    ExitCode::from(status)
}
