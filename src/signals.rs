//! What signals do to a running broker: SIGTERM and Ctrl-C stop it, and SIGHUP reloads its file.
//! While `xsieve run` has a job, they are the job's.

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
pub mod relay {
    use std::io;
    use std::process::ExitStatus;

    use rustix::process::{Pid, Signal as Number, kill_process};
    use tokio::process::Child;
    use tokio::signal::unix::{Signal, SignalKind, signal};

    /// From its making on, the signals that end a process no longer end this one.
    pub struct Relay {
        terminate: Signal,
        interrupt: Signal,
    }

    impl Relay {
        /// SIGHUP is left alone, as catching it would undo `nohup` for the job.
        pub fn new() -> io::Result<Self> {
            Ok(Self {
                terminate: signal(SignalKind::terminate())?,
                interrupt: signal(SignalKind::interrupt())?,
            })
        }

        /// Passes SIGTERM on. A terminal sends Ctrl-C to the job by itself.
        pub async fn wait_for(&mut self, job: &mut Child) -> io::Result<ExitStatus> {
            let pid = job.id().and_then(|id| Pid::from_raw(id.cast_signed()));
            loop {
                tokio::select! {
                    status = job.wait() => return status,
                    _ = self.interrupt.recv() => {}
                    _ = self.terminate.recv() => {
                        if let Some(pid) = pid {
                            let _ = kill_process(pid, Number::TERM);
                        }
                    }
                }
            }
        }

        pub async fn wait_or_give_up(&mut self, work: impl Future<Output = ()>) {
            tokio::select! {
                () = work => {}
                _ = self.interrupt.recv() => {}
                _ = self.terminate.recv() => {}
            }
        }
    }
}

#[cfg(not(unix))]
pub mod relay {
    use std::io;
    use std::process::ExitStatus;

    use tokio::process::Child;

    /// Other systems have no signals to pass on.
    pub struct Relay;

    impl Relay {
        pub fn new() -> io::Result<Self> {
            Ok(Self)
        }

        pub async fn wait_for(&mut self, job: &mut Child) -> io::Result<ExitStatus> {
            job.wait().await
        }

        pub async fn wait_or_give_up(&mut self, work: impl Future<Output = ()>) {
            work.await;
        }
    }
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
