//! Whose trouble a failed SMTP exchange is: the relay's, the recipient's or the message's.

use std::error::Error as _;
use std::time::Duration;

use lettre::transport::smtp::Error;

use crate::explain;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    /// Connecting, the greeting, TLS and the login.
    Connection,
    Sender,
    Recipient,
    Content,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Blame {
    /// The relay takes no mail from us: it is down, or one of us is wrongly set up.
    Relay,
    /// The relay wants less mail.
    Pace,
    /// The relay's rules refuse this message, and may or may not refuse others.
    Policy,
    /// The recipient or the message may fare better later.
    Passing,
    Recipient,
    Content,
}

#[derive(Debug)]
pub(super) struct Failure {
    pub stage: Stage,
    pub blame: Blame,
    pub cause: String,
    /// The relay answered, and did not say that it closes the connection.
    pub is_still_connected: bool,
}

impl Failure {
    pub fn of(stage: Stage, error: &Error) -> Self {
        let Some(code) = error.status().map(u16::from) else {
            return Self::unanswered(
                stage,
                format!("cannot talk to the mail server: {}", explain(error)),
            );
        };
        let text = error.source().map(ToString::to_string).unwrap_or_default();
        let verb = if error.is_permanent() {
            "refused"
        } else {
            "did not take"
        };
        let object = match stage {
            Stage::Connection => "the connection or the login",
            Stage::Sender => "the sender",
            Stage::Recipient => "the recipient",
            Stage::Content => "the message",
        };
        Self {
            stage,
            blame: blame(stage, code, &text),
            cause: format!("the mail server {verb} {object}: {code} {text}"),
            is_still_connected: code != 421,
        }
    }

    /// The cause as other messages may be told it. A reply to a recipient often names that
    /// recipient.
    pub fn shared_cause(&self) -> &str {
        match (self.stage, self.blame) {
            (Stage::Connection | Stage::Sender, _) => &self.cause,
            (_, Blame::Pace) => "the mail server has been asking for less mail",
            _ => "the mail server asks for a login or for TLS",
        }
    }

    pub fn silence(stage: Stage, waited: Duration) -> Self {
        Self::unanswered(
            stage,
            format!(
                "the mail server did not answer within {} s",
                waited.as_secs()
            ),
        )
    }

    fn unanswered(stage: Stage, cause: String) -> Self {
        let blame = match stage {
            Stage::Connection | Stage::Sender => Blame::Relay,
            Stage::Recipient => Blame::Policy,
            // The message may have arrived, so its repeats must be counted.
            Stage::Content => Blame::Passing,
        };
        Self {
            stage,
            blame,
            cause,
            is_still_connected: false,
        }
    }

    pub fn without_smtputf8() -> Self {
        let cause = "the mail server takes no address with letters beyond ASCII (SMTPUTF8)".into();
        Self {
            stage: Stage::Recipient,
            blame: Blame::Recipient,
            cause,
            is_still_connected: true,
        }
    }
}

/// The subject and the detail of the enhanced status code (RFC 3463) with which a reply starts.
fn enhanced_code(text: &str) -> Option<(u16, u16)> {
    let mut numbers = text
        .split_whitespace()
        .next()?
        .split('.')
        .map(|number| number.parse::<u16>().ok());
    let _class = numbers.next()??;
    Some((numbers.next()??, numbers.next()??))
}

/// The subjects of enhanced status codes.
const ADDRESS: u16 = 1;
const MAILBOX: u16 = 2;
const MAIL_SYSTEM: u16 = 3;
const PROTOCOL: u16 = 5;
const SECURITY: u16 = 7;

fn blame(stage: Stage, code: u16, text: &str) -> Blame {
    let is_permanent = code >= 500;
    match (stage, code, enhanced_code(text)) {
        (Stage::Connection, ..) => Blame::Relay,
        (_, 421, _) => Blame::Pace,
        // These ask for a login or for TLS, at whichever stage they come.
        (_, 530 | 534 | 535 | 538, _) => Blame::Relay,
        (Stage::Sender, ..) if is_permanent => Blame::Relay,
        (Stage::Sender, ..) => Blame::Pace,
        // Postfix keeps its refusals of the client and of the sender until it has heard a
        // recipient.
        (_, _, Some((ADDRESS, 7 | 8))) => Blame::Policy,
        (Stage::Recipient, 500.., Some((MAIL_SYSTEM | PROTOCOL | SECURITY, _))) => Blame::Policy,
        (Stage::Recipient, 500.., _) => Blame::Recipient,
        (Stage::Content, 500.., _) => Blame::Content,
        (_, _, Some((ADDRESS | MAILBOX, _))) | (_, 450, _) => Blame::Passing,
        // Greylisting has no code of its own, and is often 451 4.7.1, as a limit on the rate is.
        _ if ["greylist", "graylist"]
            .iter()
            .any(|word| text.to_lowercase().contains(word)) =>
        {
            Blame::Passing
        }
        _ => Blame::Pace,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_of_the_recipient_or_the_content_is_final() {
        for (stage, code, text, expected) in [
            (Stage::Connection, 554, "no service", Blame::Relay),
            (Stage::Connection, 535, "5.7.8 bad login", Blame::Relay),
            (Stage::Sender, 530, "5.7.0 log in first", Blame::Relay),
            (Stage::Sender, 550, "not your address", Blame::Relay),
            (Stage::Sender, 450, "4.7.1 too much mail", Blame::Pace),
            (Stage::Recipient, 530, "log in first", Blame::Relay),
            (
                Stage::Recipient,
                554,
                "5.7.1 relay access denied",
                Blame::Policy,
            ),
            (
                Stage::Recipient,
                550,
                "5.1.8 the sender's domain is unknown",
                Blame::Policy,
            ),
            (Stage::Recipient, 451, "4.7.0 slow down", Blame::Pace),
            (Stage::Recipient, 450, "4.2.0 greylisted", Blame::Passing),
            (
                Stage::Recipient,
                450,
                "4.7.1 try again later",
                Blame::Passing,
            ),
            (
                Stage::Recipient,
                451,
                "4.7.1 Greylisting in action",
                Blame::Passing,
            ),
            (
                Stage::Recipient,
                452,
                "4.2.2 the mailbox is full",
                Blame::Passing,
            ),
            (
                Stage::Recipient,
                550,
                "5.1.1 no such user",
                Blame::Recipient,
            ),
            (Stage::Recipient, 550, "no such user", Blame::Recipient),
            (Stage::Content, 451, "slow down", Blame::Pace),
            (
                Stage::Content,
                554,
                "5.7.1 it looks like spam",
                Blame::Content,
            ),
        ] {
            assert_eq!(
                blame(stage, code, text),
                expected,
                "{stage:?} {code} {text}"
            );
        }
    }
}
