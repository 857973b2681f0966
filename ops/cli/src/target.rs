//! What a command acts on: a local folder, the deployment that the settings name, or a server.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use seine::ConfigFile;
use seine_archive::Archive;
use seine_control::Control;
use seine_control::catalog::find_archived;
use seine_model::job::JobStatus;
use seine_runtime::Settings;

use crate::backend::Backend;
use crate::client::Client;
use crate::exit::Usage;
use crate::local::Folder;
use crate::stage_sections::StageSections;
use crate::words::quoted;

pub struct CommandTarget {
    pub settings: Settings,
    pub stages: StageSections,
    pub config: ConfigFile,
    /// Only a folder whose pipeline is this command's to start.
    pub folder: Option<Folder>,
    pub server: Option<Client>,
    /// The flags that bring another command here, each after a space.
    pub flags: String,
}

/// An empty variable counts as one that is not set.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

impl CommandTarget {
    pub fn new(dir: Option<PathBuf>, server: Option<&str>, config: ConfigFile) -> Result<Self> {
        let mut settings = config.load().map_err(|error| Usage(format!("{error:#}")))?;
        let mut stages = StageSections::read(&settings).map_err(|error| Usage(format!("{error:#}")))?;
        let client = server.map(|url| Client::new(url, variable("SEINE_TOKEN"))).transpose()?;
        let is_folder = server.is_none() && settings.nats.url.is_none() && settings.redis.url.is_none();
        if dir.is_some() && server.is_none() && !is_folder {
            bail!(Usage("--dir names a folder, and nats.url or redis.url a deployment: leave one out".to_owned()));
        }
        // Whoever crawls from a folder is the operator, and knows whose sites those are.
        stages.politeness.allow_overrides.get_or_insert(is_folder);
        let dir = dir.unwrap_or_else(|| "seine-data".into());
        let mut flags = String::new();
        let mut folder = None;
        if let Some(server) = server {
            flags += &format!(" --server {}", quoted(server));
        }
        if is_folder {
            flags += &format!(" --dir {}", quoted(&dir.display().to_string()));
            folder = Some(Folder::new(dir));
        }
        if let Some(path) = config.named() {
            flags += &format!(" --config {}", quoted(&path.display().to_string()));
        }
        if let Some(folder) = &folder
            && settings.archive.url.is_none()
        {
            let archive = folder.archive().into_os_string().into_string();
            settings.archive.url = Some(archive.map_err(|_| Usage("--dir must be valid UTF-8".to_owned()))?);
        }
        Ok(Self { settings, stages, config, folder, server: client, flags })
    }

    /// Makes the command work in this folder alone, whatever deployment or archive the settings name.
    pub fn move_to(&mut self, dir: &Path) -> Result<()> {
        let folder = Folder::new(dir.to_owned());
        let archive = folder.archive().into_os_string().into_string();
        self.settings.archive.url = Some(archive.map_err(|_| Usage("TMPDIR must be valid UTF-8".to_owned()))?);
        self.folder = Some(folder);
        Ok(())
    }

    /// A folder in which `seine serve` runs is a deployment like any other.
    pub fn join_serve(&mut self) {
        if let Some(folder) = &self.folder
            && let Some(addresses) = folder.addresses_if_in_use()
            && addresses.is_served
        {
            addresses.apply(folder, &mut self.settings);
            self.folder = None;
        }
    }

    /// Whether jobs that start here may reach private addresses by the user's own flag.
    pub fn allows_private(&self) -> bool {
        self.folder.is_some() && self.stages.fetcher.allow_private
    }

    /// For a folder, only once its servers are in the settings.
    pub async fn connect(&self) -> Result<Backend> {
        if let Some(client) = &self.server {
            return Ok(Backend::Remote(client.clone()));
        }
        let mut control = Control::connect(&self.settings, self.stages.limits()).await?;
        control.begins_private = self.allows_private();
        Ok(Backend::Direct(control.into()))
    }

    /// `None` for a folder in which nothing runs.
    pub async fn running(&self) -> Result<Option<Backend>> {
        match self.connect_if_in_use().await {
            // The crawl may be starting or ending at this moment.
            Err(_) if self.folder.is_some() => Ok(None),
            result => result,
        }
    }

    /// The same, but a folder's servers that do not answer are an error.
    pub async fn connect_if_in_use(&self) -> Result<Option<Backend>> {
        let Some(folder) = &self.folder else { return self.connect().await.map(Some) };
        let Some(addresses) = folder.addresses_if_in_use() else { return Ok(None) };
        let mut settings = self.settings.clone();
        addresses.apply(folder, &mut settings);
        Ok(Some(Backend::Direct(Control::connect(&settings, self.stages.limits()).await?.into())))
    }

    /// With its password. `None` for a folder in which nothing runs.
    pub fn nats_url(&self) -> Option<String> {
        match &self.folder {
            Some(folder) => Some(folder.addresses_if_in_use()?.nats_url()),
            None => self.settings.nats.url.clone(),
        }
    }

    /// A mistyped folder should not be made by looking for `things` in it.
    pub fn require_state(&self, things: &str) -> Result<(), Usage> {
        match self.folder.as_ref().filter(|folder| !folder.state().exists()) {
            Some(folder) => Err(Usage(format!("{} has no {things}: pass the right --dir", folder.root().display()))),
            None => Ok(()),
        }
    }

    pub fn lack_of_room(&self) -> Option<String> {
        self.folder.as_ref()?.lack_of_room()
    }

    /// It does nothing with `--server`, since a server has made its own archive.
    pub async fn create_archive(&self) -> Result<()> {
        if self.server.is_none() {
            Archive::create(&self.settings.archive, Default::default()).await?;
        }
        Ok(())
    }

    pub async fn open_archive(&self) -> Result<Archive> {
        Archive::open(&self.settings.archive, Default::default()).await
    }

    pub async fn archived_job(&self, id_or_name: Option<&str>) -> Result<(Archive, JobStatus)> {
        let archive = self.open_archive().await?;
        let job = find_archived(&archive, id_or_name).await?;
        Ok((archive, job))
    }
}
