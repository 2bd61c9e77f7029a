//! The output of a program, run without a shell.

use std::process::Stdio;

use async_trait::async_trait;
use xsieve_broker::{Fetched, Poll, Source};

const KEPT_ERROR_BYTES: usize = 1000;

pub struct Command {
    pub program: String,
    pub arguments: Vec<String>,
    pub input: crate::Input,
}

#[async_trait]
impl Source for Command {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let failed = |error| format!("cannot run {}: {error}", self.program);
        let mut command = tokio::process::Command::new(&self.program);
        command
            .args(&self.arguments)
            .env_remove("XSIEVE_ADMIN_TOKEN")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // A time-out drops this future, and with it the child.
        let mut child = command.kill_on_drop(true).spawn().map_err(failed)?;
        let (output, mut errors) = child
            .stdout
            .take()
            .zip(child.stderr.take())
            .ok_or("the program has no output")?;
        let complaints = async {
            let start = crate::read_bounded(&mut errors, KEPT_ERROR_BYTES).await?;
            tokio::io::copy(&mut errors, &mut tokio::io::sink())
                .await
                .map(|_| start)
        };
        let (body, complaints) =
            tokio::try_join!(crate::read_bounded(output, poll.limit()), complaints)
                .map_err(failed)?;
        let status = child.wait().await.map_err(failed)?;
        if !status.success() && body.len() <= poll.limit() {
            return Err(format!(
                "{} ended with {status}: {}",
                self.program,
                xsieve_formats::text::lossy(&complaints).trim()
            ));
        }
        self.input.fetched(body, poll).await
    }
}
