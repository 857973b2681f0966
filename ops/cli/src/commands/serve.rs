//! `seine serve`: the HTTP API and the console. On a folder, it also runs that folder's pipeline.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Result, bail};
use seine_control::{Control, new_secret};
use seine_runtime::{health, logs, retry_transient};
use seine_server::Hosting;
use seine_telemetry::Metrics;

use crate::backend::Backend;
use crate::exit::{Exit, Usage};
use crate::flags::AllowPrivate;
use crate::option_files;
use crate::session::Session;
use crate::target::{CommandTarget, variable};

#[derive(clap::Args)]
pub struct Arguments {
    /// The address and port to listen on
    #[arg(long, default_value = "127.0.0.1:7700")]
    listen: SocketAddr,
    #[command(flatten)]
    allow_private: AllowPrivate,
}

pub async fn run(mut target: CommandTarget, arguments: Arguments) -> Result<Exit> {
    if target.server.is_some() {
        bail!(Usage("`seine serve` is the server: give --listen, not --server".to_owned()));
    }
    arguments.allow_private.apply(&mut target);
    option_files::read_defaults(&mut target.settings.job)?;
    let _logs = logs::start(&target.settings.log)?;
    let listener = health::listen(arguments.listen).await?;
    if target.folder.is_some() {
        target.create_archive().await?;
    }

    let serve = async |session: &mut Session, backend: &Backend| {
        let control = backend.direct()?;
        let Control { bus, frontier, .. } = control;
        // In a deployment it starts beside the store, which may answer before it can take a write.
        let archive = control.archive().await?;
        retry_transient(|| archive.mark()).await?;
        session.start_stages_for_all(control).await?;
        let address = listener.local_addr()?;
        let token = match variable("SEINE_TOKEN") {
            Some(token) => {
                tracing::info!("serving on http://{address}, with the token in SEINE_TOKEN");
                // A token that the operator has chosen stays out of the log.
                tracing::info!("the console is at {}", console_link(address, "$SEINE_TOKEN"));
                token
            }
            None => {
                let token = frontier.api_token(&new_secret()?).await?;
                tracing::warn!("serving on http://{address}, with the generated token {token}");
                tracing::warn!("the console is at {}", console_link(address, &token));
                token
            }
        };
        let open = health::routes(bus.clone(), frontier.clone(), Arc::new(Metrics::new("serve")), Arc::default());
        let hosting = if session.is_local() { Hosting::Folder } else { Hosting::Deployment };
        tokio::select! {
            served = axum::serve(listener, seine_server::routes(control.clone(), &token, hosting, open)) => served?,
            never = session.start_renderer_on_demand(control) => match never {},
            never = bus.follow_shards() => match never {},
        }
        Ok(Exit::Done)
    };
    Session::new(target).run(serve, async |_, _| Ok(())).await?;
    // A signal is how a server is meant to end, so it does not count as an interruption.
    Ok(Exit::Done)
}

/// No browser can go to the address that stands for every interface.
fn console_link(mut address: SocketAddr, token: &str) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}/?token={token}")
}
