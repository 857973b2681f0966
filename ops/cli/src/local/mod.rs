//! The private pipeline of a folder: two servers and the stages, as children of this process.

mod child;
mod folder;
pub mod parent_death;
#[cfg(target_os = "linux")]
mod preemption;
mod programs;
mod servers;

use anyhow::{Result, anyhow};
use futures_util::future::join_all;
use seine_model::topology::{self, Stage};
use seine_runtime::Settings;
use tokio::sync::watch;

use self::child::{Child, Launcher, ProcessSpec};

pub use self::folder::Folder;
use self::servers::Addresses;
use crate::progress::Terminal;
use crate::target::CommandTarget;

/// Whether the scheduler starts the jobs of the folder's schedules.
#[derive(Clone, Copy, PartialEq)]
pub enum Schedules {
    /// As the settings say.
    AsConfigured,
    /// A command on a folder runs only what it was asked to.
    Off,
}

pub struct Pipeline {
    launcher: Launcher,
    addresses: Addresses,
    failure: watch::Receiver<Option<String>>,
    servers: Vec<Child>,
    /// In groups, in the order of stopping.
    stages: Vec<Vec<Child>>,
    /// It runs only once a job has needed it.
    renderer: Option<Child>,
}

impl Pipeline {
    /// Takes the folder, starts its NATS and Redis, and points `settings` at them.
    pub async fn start_servers(folder: &Folder, settings: &mut Settings, terminal: Terminal) -> Result<Self> {
        let nats = programs::nats_server()?;
        let redis = programs::redis_server()?;
        let (sender, failure) = watch::channel(None);
        let launcher = Launcher::new(folder.lock().await?, folder.logs(), terminal, sender)?;
        seine_bus::reopen_spool(&folder.spool());
        let (addresses, specs) = servers::prepare(folder, nats, redis, settings)?;
        let servers = specs.into_iter().map(|spec| launcher.start(spec)).collect();
        let pipeline = Self { launcher, addresses, failure, servers, stages: Vec::new(), renderer: None };
        tokio::select! {
            () = pipeline.addresses.ready() => {}
            error = pipeline.failure() => return Err(error),
        }
        folder.publish(&pipeline.addresses)?;
        pipeline.addresses.apply(folder, settings);
        Ok(pipeline)
    }

    /// Tells other commands on the folder that they may hand their work to this pipeline.
    pub fn share(&mut self, folder: &Folder) -> Result<()> {
        self.addresses.is_served = true;
        folder.publish(&self.addresses)
    }

    /// Starts every stage that all jobs need, but for one that is `left_out`.
    pub fn start_stages(
        &mut self,
        target: &CommandTarget,
        left_out: Option<Stage>,
        schedules: Schedules,
    ) -> Result<()> {
        let variables = stage_variables(target, schedules);
        for group in topology::stop_order() {
            let mut children = Vec::new();
            for stage in group {
                if Some(stage) != left_out && !stage.row().is_optional {
                    let spec = ProcessSpec::new(stage.name(), programs::stage(stage)?);
                    children.push(self.launcher.start(ProcessSpec { variables: variables.clone(), ..spec }));
                }
            }
            self.stages.push(children);
        }
        Ok(())
    }

    /// Does nothing while it runs. Without it the other jobs go on, and the scheduler ends those that need it.
    pub fn start_renderer(&mut self, target: &CommandTarget) -> Result<()> {
        if self.renderer.as_ref().is_none_or(Child::has_given_up) {
            let spec = ProcessSpec::new(Stage::Renderer.name(), programs::stage(Stage::Renderer)?);
            let variables = stage_variables(target, Schedules::Off);
            self.renderer = Some(self.launcher.start(ProcessSpec { variables, is_dispensable: true, ..spec }));
        }
        Ok(())
    }

    /// Resolves if a child cannot be kept running.
    pub fn failure(&self) -> impl Future<Output = anyhow::Error> + use<> {
        let mut failure = self.failure.clone();
        async move {
            let cause = failure.wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone());
            anyhow!(cause.unwrap_or_else(|| "the pipeline has stopped".to_owned()))
        }
    }

    /// `in_order` matters only while there is work in the pipeline.
    pub async fn stop_stages(&mut self, in_order: bool) {
        let mut groups = std::mem::take(&mut self.stages);
        groups.insert(0, Vec::from_iter(self.renderer.take()));
        if !in_order {
            groups = vec![groups.into_iter().flatten().collect()];
        }
        for group in groups {
            join_all(group.into_iter().map(Child::stop)).await;
        }
    }

    pub async fn stop_servers(self) {
        join_all(self.servers.into_iter().map(Child::stop)).await;
    }
}

/// The stages read the same file and variables as this process did. These variables are what it has changed since.
fn stage_variables(target: &CommandTarget, schedules: Schedules) -> Vec<(&'static str, String)> {
    let settings = &target.settings;
    let mut variables = vec![
        ("SEINE_LOG__FORMAT", "json".to_owned()),
        ("SEINE_FETCHER__ALLOW_PRIVATE", target.stages.fetcher.allow_private.to_string()),
        ("SEINE_POLITENESS__ALLOW_OVERRIDES", target.stages.limits().allows_overrides.to_string()),
    ];
    if let Some(path) = &target.config.path {
        variables.push(("SEINE_CONFIG", path.display().to_string()));
    }
    if let Some(path) = &settings.nats.spool {
        variables.push(("SEINE_NATS__SPOOL", path.display().to_string()));
    }
    if let Some(bundles) = settings.nats.bundles {
        variables.push(("SEINE_NATS__BUNDLES", bundles.to_string()));
    }
    let urls = [
        ("SEINE_NATS__URL", &settings.nats.url),
        ("SEINE_REDIS__URL", &settings.redis.url),
        ("SEINE_ARCHIVE__URL", &settings.archive.url),
    ];
    for (name, url) in urls {
        if let Some(url) = url {
            variables.push((name, url.clone()));
        }
    }
    // The stages cannot share one port.
    if settings.telemetry.listen.is_some() {
        variables.push(("SEINE_TELEMETRY__LISTEN", "127.0.0.1:0".to_owned()));
    }
    if schedules == Schedules::Off {
        variables.push(("SEINE_SCHEDULER__SCHEDULES", "false".to_owned()));
    }
    variables
}
