//! The output of a program.

use async_trait::async_trait;
use xsieve_broker::{Error, Fetched, Poll, Result, Source};

use crate::program::FinishedProgram;
use crate::{Input, Program};

pub struct Command {
    pub program: Program,
    /// With these its output is data. `None` stands for all; a signal is a failure in any case.
    pub exit_codes: Option<Vec<i32>>,
    pub input: Input,
}

impl Command {
    fn has_succeeded(&self, finished: &FinishedProgram) -> bool {
        let Some(code) = finished.status.code() else {
            return false;
        };
        match &self.exit_codes {
            Some(codes) => codes.contains(&code),
            // With no output, all that a failing program has said is in its complaints.
            None => code == 0 || finished.has_output(),
        }
    }

    fn failure(&self, finished: &FinishedProgram) -> Error {
        let FinishedProgram {
            status, complaints, ..
        } = finished;
        let mut message = format!("{} ended with {status}", self.program.path);
        if !complaints.is_empty() {
            message = format!("{message}: {complaints}");
        }
        if status.code().is_some() && finished.has_output() {
            message.push_str("; if its output is data all the same, add that to exit_codes");
        }
        Error::unavailable(message)
    }
}

#[async_trait]
impl Source for Command {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let finished = self.program.run(poll.limit()).await?;

        // A program whose output was cut off fails for that reason, and the size is the fault.
        let was_cut_off = finished.output.len() > poll.limit();
        if !self.has_succeeded(&finished) && !was_cut_off {
            return Err(self.failure(&finished));
        }
        self.input.fetched(finished.output, poll).await
    }
}
