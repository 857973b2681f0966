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

pub struct Pipeline {
    launcher: Launcher,
    addresses: Addresses,
    failure: watch::Receiver<Option<String>>,
    servers: Vec<Child>,
    stages: Vec<Vec<Child>>,
}

impl Pipeline {
    /// Takes the folder, starts its NATS and Redis, and points `settings` at them.
    pub async fn start_servers(folder: &Folder, settings: &mut Settings, terminal: Terminal) -> Result<Self> {
        let programs = (programs::nats_server()?, programs::redis_server()?);
        let (sender, failure) = watch::channel(None);
        let launcher = Launcher::new(folder.lock().await?, folder.logs(), terminal, sender)?;
        let (addresses, specs) = servers::prepare(folder, programs, settings)?;
        let servers = specs.into_iter().map(|spec| launcher.start(spec)).collect();
        let pipeline = Self { launcher, addresses, failure, servers, stages: Vec::new() };
        tokio::select! {
            () = pipeline.addresses.ready() => {}
            error = pipeline.failure() => return Err(error),
        }
        folder.publish(&pipeline.addresses)?;
        pipeline.addresses.apply(settings);
        Ok(pipeline)
    }

    /// Tells other commands on the folder that they may hand their work to this pipeline.
    pub fn share(&mut self, folder: &Folder) -> Result<()> {
        self.addresses.is_served = true;
        folder.publish(&self.addresses)
    }

    pub fn start_stages(
        &mut self,
        CommandTarget { settings, stages, config, .. }: &CommandTarget,
        but: Option<Stage>,
        schedules: bool,
    ) -> Result<()> {
        // The stages read the same file and variables as we did. These are what we have changed since.
        let variables = [
            ("SEINE_CONFIG", config.path.as_ref().map(|path| path.display().to_string())),
            ("SEINE_NATS__URL", settings.nats.url.clone()),
            ("SEINE_NATS__REPLAY_WINDOW", Some(settings.nats.replay_window.as_u64().to_string())),
            ("SEINE_REDIS__URL", settings.redis.url.clone()),
            ("SEINE_ARCHIVE__URL", settings.archive.url.clone()),
            // The stages cannot share one port.
            ("SEINE_TELEMETRY__LISTEN", settings.telemetry.listen.map(|_| "127.0.0.1:0".to_owned())),
            // A command on a folder runs only what it was asked to.
            ("SEINE_SCHEDULER__SCHEDULES", (!schedules).then(|| "false".to_owned())),
            ("SEINE_LOG__FORMAT", Some("json".to_owned())),
            ("SEINE_FETCHER__ALLOW_PRIVATE", Some(stages.fetcher.allow_private.to_string())),
        ];
        let variables: Vec<_> = variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        for group in topology::stop_order() {
            let start = |&stage: &Stage| {
                let spec = ProcessSpec {
                    variables: variables.clone(),
                    ..ProcessSpec::new(stage.name(), programs::stage(stage)?)
                };
                Ok(self.launcher.start(spec))
            };
            let children = group.iter().filter(|&&stage| Some(stage) != but).map(start).collect::<Result<_>>()?;
            self.stages.push(children);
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
        let groups = std::mem::take(&mut self.stages);
        for group in if in_order { groups } else { vec![groups.into_iter().flatten().collect()] } {
            join_all(group.into_iter().map(Child::stop)).await;
        }
    }

    pub async fn stop_servers(self) {
        join_all(self.servers.into_iter().map(Child::stop)).await;
    }
}
