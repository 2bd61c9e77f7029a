//! What signals do to a running broker: SIGTERM and Ctrl-C stop it, and SIGHUP reloads its file.

use anyhow::Result;
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub fn stop_on_signal(stop: CancellationToken) -> Result<()> {
    #[cfg(unix)]
    {
        let mut terminate = signal(SignalKind::terminate())?;
        let stop = stop.clone();
        tokio::spawn(async move {
            if terminate.recv().await.is_some() {
                stop.cancel();
            }
        });
    }
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            stop.cancel();
        }
    });
    Ok(())
}

#[cfg(unix)]
pub mod hangup {
    use std::path::Path;

    use anyhow::Result;
    use tokio::signal::unix::{Signal, SignalKind, signal};
    use xsieve_broker::Broker;

    use crate::config::Config;
    use crate::console::describe;

    /// From now on SIGHUP waits to be handled, and does not end the process.
    pub fn catch() -> Result<Signal> {
        Ok(signal(SignalKind::hangup())?)
    }

    pub fn reload_on(mut hangup: Signal, config: &Config, broker: Broker) {
        let Some(file) = config.file().map(Path::to_owned) else {
            return;
        };
        let local_rgma = config.local_rgma.clone();
        tokio::spawn(async move {
            while hangup.recv().await.is_some() {
                match reload(&file, local_rgma.clone(), &broker).await {
                    Ok(()) => tracing::info!(
                        "the views, sources and links are reloaded; other settings need a restart"
                    ),
                    Err(error) => {
                        tracing::error!("the configuration is not reloaded: {}", describe(&error));
                    }
                }
            }
        });
    }

    /// Only views, sources and links are reloaded. A faulty file changes nothing.
    async fn reload(file: &Path, local_rgma: xsieve_rgma::Local, broker: &Broker) -> Result<()> {
        let mut config = Config::load(Some(file))?;
        config.local_rgma = local_rgma;
        let assembly = config.assemble()?;
        broker.configure(assembly.views, assembly.sources).await?;

        let node_name = &broker.node.settings().node_name;
        let entry = broker
            .node
            .audit_entry(None, "config.reload", node_name, "");
        broker.node.store().write(entry).await?;
        Ok(())
    }
}
