//! An action that runs a program, with the report on its standard input.

use xsieve_engine::codec::to_json;
use xsieve_formats::text;
use xsieve_notifiers::{Outcome, Report, chat_text, short_reply};
use xsieve_sources::{FinishedProgram, Program};
use xsieve_templates::Templates;

const MOST_TEXT_BYTES: usize = 4000;
/// sysexits.h gives this status to a program whose input is wrong.
const BAD_INPUT: i32 = 65;

#[derive(Clone, Copy, PartialEq)]
pub enum CommandInput {
    /// The report is a webhook's JSON.
    Json,
    /// The report is a chat message.
    Text,
}

pub struct CommandAction {
    pub program: Program,
    pub input: CommandInput,
}

impl CommandAction {
    pub(crate) async fn run(&self, report: &Report, templates: &Templates) -> Outcome {
        let mut input = match self.input {
            CommandInput::Json => to_json(report),
            CommandInput::Text => match chat_text(report, templates, MOST_TEXT_BYTES) {
                Ok(text) => text,
                Err(error) => return Outcome::Rejected(error.to_string()),
            },
        };
        // A shell's `read` fails on a line that has no end.
        if !input.ends_with('\n') {
            input.push('\n');
        }

        let variables = [
            ("XSIEVE_REPORT_ID", report.id.as_str()),
            ("XSIEVE_REPORT_USER", report.user.as_str()),
        ];
        match self.program.run_on(input.as_bytes(), &variables).await {
            Ok(finished) => outcome_of(&finished),
            Err(error) => Outcome::Retry(error.to_string(), None),
        }
    }
}

fn outcome_of(finished: &FinishedProgram) -> Outcome {
    let status = finished.status;
    let output = text::lossy(&finished.output);
    // Some programs, such as Apprise, complain on their standard output.
    let said = if status.success() || finished.complaints.is_empty() {
        output.trim()
    } else {
        &finished.complaints
    };
    let reply = match said {
        "" => status.to_string(),
        said => short_reply(&format!("{status}: {said}")),
    };

    match status.code() {
        Some(0) => Outcome::Delivered(reply),
        Some(BAD_INPUT) => Outcome::Refused(reply),
        _ => Outcome::Retry(reply, None),
    }
}
