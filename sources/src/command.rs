//! The output of a program, run without a shell.

use std::io;
use std::process::Stdio;

use async_trait::async_trait;
use tokio::process::{Child, ChildStderr};
use xsieve_broker::{Error, Fetched, Poll, Result, Source};
use xsieve_formats::text;

use crate::{Input, read_bounded};

const KEPT_ERROR_BYTES: usize = 1000;

pub struct Command {
    pub program: String,
    pub arguments: Vec<String>,
    pub input: Input,
}

impl Command {
    fn spawn(&self) -> io::Result<Child> {
        tokio::process::Command::new(&self.program)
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

#[async_trait]
impl Source for Command {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let program = &self.program;
        let failed = |error: io::Error| Error::failed(format!("cannot run {program}"), error);
        let no_output = || Error::internal("the program has no output");

        let mut child = self.spawn().map_err(failed)?;
        let stdout = child.stdout.take().ok_or_else(no_output)?;
        let stderr = child.stderr.take().ok_or_else(no_output)?;
        let outputs = tokio::try_join!(read_bounded(stdout, poll.limit()), read_complaints(stderr));
        let (body, complaints) = outputs.map_err(failed)?;
        let status = child.wait().await.map_err(failed)?;

        // A program whose output was cut off fails for that reason, and the size is the fault.
        let was_cut_off = body.len() > poll.limit();
        if !status.success() && !was_cut_off {
            let complaints = text::lossy(&complaints);
            let complaints = complaints.trim();
            return Err(Error::unavailable(format!(
                "{program} ended with {status}: {complaints}"
            )));
        }
        self.input.fetched(body, poll).await
    }
}
