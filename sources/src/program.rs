//! Running a program, without a shell.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};

use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::process::Child;
use xsieve_broker::{Error, Result};
use xsieve_formats::text;

use crate::read_bounded;

const KEPT_BYTES: usize = 1000;

#[derive(Clone)]
pub struct Program {
    pub path: String,
    pub arguments: Vec<String>,
}

pub struct FinishedProgram {
    pub status: ExitStatus,
    /// It is cut off just past the limit.
    pub output: Vec<u8>,
    /// This is the start of its standard error.
    pub complaints: String,
}

impl FinishedProgram {
    pub fn has_output(&self) -> bool {
        !self.output.trim_ascii().is_empty()
    }
}

impl Program {
    pub(crate) async fn run(&self, limit: usize) -> Result<FinishedProgram> {
        let failed = |error| self.cannot_run(error);

        let mut running = self.spawn(&[], Stdio::null()).map_err(failed)?;
        let stdout = running.0.stdout.take().ok_or_else(no_pipe)?;
        running
            .finish(read_bounded(stdout, limit))
            .await
            .map_err(failed)
    }

    /// Runs it for its effect, and keeps only the start of its output.
    pub async fn run_on(
        &self,
        input: &[u8],
        variables: &[(&str, &str)],
    ) -> Result<FinishedProgram> {
        let failed = |error| self.cannot_run(error);

        let mut running = self.spawn(variables, Stdio::piped()).map_err(failed)?;
        let mut stdin = running.0.stdin.take().ok_or_else(no_pipe)?;
        let stdout = running.0.stdout.take().ok_or_else(no_pipe)?;
        let write = async move {
            match stdin.write_all(input).await {
                // A program need not read its input.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                written => written,
            }
        };
        let exchange = async {
            let ((), output) = tokio::try_join!(write, read_start(stdout))?;
            Ok(output)
        };
        running.finish(exchange).await.map_err(failed)
    }

    fn spawn(&self, variables: &[(&str, &str)], stdin: Stdio) -> io::Result<RunningProgram> {
        let mut command = tokio::process::Command::new(&self.path);
        command
            .args(&self.arguments)
            .env_remove("XSIEVE_ADMIN_TOKEN")
            .envs(variables.iter().copied())
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        command.spawn().map(RunningProgram)
    }

    fn cannot_run(&self, error: io::Error) -> Error {
        let mut message = format!("cannot run {}", self.path);
        if error.kind() == io::ErrorKind::NotFound
            && self.path.contains('/')
            && Path::new(&self.path).is_file()
        {
            message += ", which exists; check its #! line, and that its lines do not end in CRLF";
        }
        Error::failed(message, error)
    }
}

fn no_pipe() -> Error {
    Error::internal("the program has no pipe")
}

/// A time-out drops this, which ends the program.
struct RunningProgram(Child);

impl RunningProgram {
    /// Reads its standard error while `output` reads the rest.
    async fn finish(
        mut self,
        output: impl Future<Output = io::Result<Vec<u8>>>,
    ) -> io::Result<FinishedProgram> {
        let stderr = self.0.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let (output, complaints) = tokio::try_join!(output, read_start(stderr))?;
        Ok(FinishedProgram {
            status: self.0.wait().await?,
            output,
            complaints: text::lossy(&complaints).trim().into(),
        })
    }
}

/// What a script has started must end too, or it would still be at work beside the next attempt.
#[cfg(unix)]
impl Drop for RunningProgram {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};

        // A program that has been waited for has no id.
        let id = self.0.id().and_then(|id| i32::try_from(id).ok());
        if let Some(group) = id.and_then(Pid::from_raw) {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// Keeps only the start, but reads to the end so that the program never waits on a full pipe.
async fn read_start(mut pipe: impl AsyncRead + Unpin) -> io::Result<Vec<u8>> {
    let start = read_bounded(&mut pipe, KEPT_BYTES).await?;
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await?;
    Ok(start)
}
