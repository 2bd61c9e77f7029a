//! Running a program, without a shell.

use std::io;
use std::process::{ExitStatus, Stdio};

use tokio::process::{Child, ChildStderr};
use xsieve_broker::{Error, Result};
use xsieve_formats::text;

use crate::read_bounded;

const KEPT_ERROR_BYTES: usize = 1000;

#[derive(Clone)]
pub struct Program {
    pub path: String,
    pub arguments: Vec<String>,
}

pub(crate) struct FinishedProgram {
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
        let failed = |error: io::Error| Error::failed(format!("cannot run {}", self.path), error);
        let no_output = || Error::internal("the program has no output");

        let mut child = self.spawn().map_err(failed)?;
        let stdout = child.stdout.take().ok_or_else(no_output)?;
        let stderr = child.stderr.take().ok_or_else(no_output)?;
        let outputs = tokio::try_join!(read_bounded(stdout, limit), read_complaints(stderr));
        let (output, complaints) = outputs.map_err(failed)?;
        Ok(FinishedProgram {
            status: child.wait().await.map_err(failed)?,
            output,
            complaints: text::lossy(&complaints).trim().into(),
        })
    }

    fn spawn(&self) -> io::Result<Child> {
        tokio::process::Command::new(&self.path)
            .args(&self.arguments)
            .env_remove("XSIEVE_ADMIN_TOKEN")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // A time-out drops the fetch, and with it the child.
            .kill_on_drop(true)
            .spawn()
    }
}

/// Keeps only the start, but reads to the end so that the program never waits on a full pipe.
async fn read_complaints(mut stderr: ChildStderr) -> io::Result<Vec<u8>> {
    let start = read_bounded(&mut stderr, KEPT_ERROR_BYTES).await?;
    tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await?;
    Ok(start)
}
