//! `xsieve run`: runs a job as if xsieve were not there, and reports how it went.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::{ExitCode, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use xsieve_broker::JobRun;
use xsieve_formats::text;

use super::ApiCall;
use super::connection::Connection;
use crate::console::describe;
use crate::signals::relay::Relay;

/// These are the shell's exit statuses.
const CANNOT_RUN: i32 = 126;
const NOT_FOUND: i32 = 127;
const KILLED_BY_SIGNAL: i32 = 128;

/// A daemon that the job has started may keep the output open, and must not hold up the report.
const WAIT_FOR_LAST_OUTPUT: Duration = Duration::from_secs(1);
const WAIT_FOR_BROKER: Duration = Duration::from_secs(30);
const BLOCK_BYTES: usize = 32 << 10;

#[derive(clap::Args)]
pub struct RunArgs {
    /// A view that a heartbeat source feeds
    view: String,
    /// The job's name in it
    name: String,
    /// The program and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// The end of what the job has printed, on both of its streams.
#[derive(Clone, Default)]
struct LastOutput(Arc<Mutex<Vec<u8>>>);

impl LastOutput {
    fn add(&self, bytes: &[u8]) {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend_from_slice(bytes);
        let excess = kept.len().saturating_sub(JobRun::KEPT_BYTES);
        kept.drain(..excess);
    }

    fn text(&self) -> String {
        let kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        text::lossy(&kept).into_owned()
    }
}

/// Passes the job's streams on.
#[derive(Clone, Default)]
struct Copier {
    last_output: LastOutput,
    tasks: TaskTracker,
    /// It is cancelled once only something that the job has left behind can still write.
    job_over: CancellationToken,
}

impl Copier {
    /// If nobody reads on, the pipe is closed, so that the job learns of it as it would have.
    /// `own_stream` is `to` again, for another process.
    async fn pass_on(
        self,
        mut from: impl AsyncRead + Unpin + TryInto<Stdio, Error = io::Error>,
        mut to: impl AsyncWrite + Unpin,
        own_stream: Stdio,
    ) -> io::Result<()> {
        let mut block = vec![0; BLOCK_BYTES];
        loop {
            let length = tokio::select! {
                biased;
                length = from.read(&mut block) => length?,
                () = self.job_over.cancelled() => break,
            };
            if length == 0 {
                return Ok(());
            }
            self.last_output.add(&block[..length]);
            to.write_all(&block[..length]).await?;
            to.flush().await?;
        }

        // Waiting for a daemon would never end, and closing its pipe could kill it.
        let rest: Stdio = from.try_into()?;
        Command::new("cat")
            .stdin(rest)
            .stdout(own_stream)
            .stderr(Stdio::null())
            .spawn()?;
        Ok(())
    }
}

/// The job runs, and its status is the command's, even if the broker cannot be told.
pub async fn run(ApiCall { args, connection }: ApiCall<RunArgs>) -> Result<ExitCode> {
    let copier = Copier::default();
    let mut signals = Relay::new()?;
    let started_at = Instant::now();

    let exit = match start(&args.command, &copier) {
        Ok(mut job) => exit_status(signals.wait_for(&mut job).await?),
        Err(error) => {
            let message = format!("cannot run {}: {error}", args.command[0].display());
            remark!("xsieve: {message}");
            copier.last_output.add(message.as_bytes());
            if error.kind() == ErrorKind::NotFound {
                NOT_FOUND
            } else {
                CANNOT_RUN
            }
        }
    };
    let seconds = started_at.elapsed().as_millis() as f64 / 1000.0;

    copier.tasks.close();
    let _ = tokio::time::timeout(WAIT_FOR_LAST_OUTPUT, copier.tasks.wait()).await;
    copier.job_over.cancel();
    let run = JobRun {
        exit,
        seconds,
        output: copier.last_output.text(),
    };
    if let Err(error) = report(&connection, &args, &run).await {
        remark!(
            "xsieve: warning: the run is not reported: {}",
            describe(&error)
        );
    }

    signals.wait_or_give_up(copier.tasks.wait()).await;
    Ok(ExitCode::from(u8::try_from(exit).unwrap_or(u8::MAX)))
}

fn start(command: &[OsString], copier: &Copier) -> io::Result<Child> {
    let mut job = Command::new(&command[0])
        .args(&command[1..])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    if let Some(stdout) = job.stdout.take() {
        copier.tasks.spawn(copier.clone().pass_on(
            stdout,
            tokio::io::stdout(),
            io::stdout().into(),
        ));
    }
    if let Some(stderr) = job.stderr.take() {
        copier.tasks.spawn(copier.clone().pass_on(
            stderr,
            tokio::io::stderr(),
            io::stderr().into(),
        ));
    }
    Ok(job)
}

fn exit_status(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return KILLED_BY_SIGNAL + signal;
    }
    status.code().unwrap_or(KILLED_BY_SIGNAL)
}

async fn report(connection: &Connection, args: &RunArgs, run: &JobRun) -> Result<()> {
    let path = ["views", &args.view, "heartbeats", &args.name, "runs"];
    let body = json!(run);
    let reply = tokio::time::timeout(WAIT_FOR_BROKER, connection.post(&path, Some(&body))).await;
    reply.context("the broker does not answer")??;
    Ok(())
}
