//! Whose trouble a failed SMTP exchange is: the relay's, the recipient's or the message's.

use std::error::Error as _;
use std::time::Duration;

use lettre::transport::smtp::Error;
use xsieve_engine::explain;

/// The relay replies with this code before it closes the connection.
const CLOSING: u16 = 421;
const MAILBOX_UNAVAILABLE: u16 = 450;
const FIRST_PERMANENT_CODE: u16 = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    /// This covers connecting, the greeting, TLS and the login.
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
    Temporary,
    /// The relay refuses this recipient for good.
    Recipient,
    /// The relay refuses this message for good.
    Content,
}

#[derive(Debug)]
pub(super) struct SmtpFailure {
    pub stage: Stage,
    pub blame: Blame,
    pub cause: String,
    /// The relay answered, and did not say that it closes the connection.
    pub is_still_connected: bool,
}

impl SmtpFailure {
    pub fn of(stage: Stage, error: &Error) -> Self {
        let Some(code) = error.status().map(u16::from) else {
            let cause = format!("cannot talk to the mail server: {}", explain(error));
            return Self::unanswered(stage, cause);
        };

        // lettre gives the text of the relay's reply as the error's source.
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
            is_still_connected: code != CLOSING,
        }
    }

    /// Gives the cause as the owners of other messages may see it, since a reply to a recipient
    /// often names that recipient.
    pub fn shared_cause(&self) -> &str {
        match (self.stage, self.blame) {
            (Stage::Connection | Stage::Sender, _) => &self.cause,
            (_, Blame::Pace) => "the mail server has been asking for less mail",
            _ => "the mail server asks for a login or for TLS",
        }
    }

    pub fn silence(stage: Stage, waited: Duration) -> Self {
        let seconds = waited.as_secs();
        let cause = format!("the mail server did not answer within {seconds} s");
        Self::unanswered(stage, cause)
    }

    fn unanswered(stage: Stage, cause: String) -> Self {
        let blame = match stage {
            Stage::Connection | Stage::Sender => Blame::Relay,
            Stage::Recipient => Blame::Policy,
            // The message may have arrived, so its repeats must be counted.
            Stage::Content => Blame::Temporary,
        };
        Self {
            stage,
            blame,
            cause,
            is_still_connected: false,
        }
    }

    pub fn without_token(cause: &xsieve_engine::Error) -> Self {
        let cause = format!("cannot get an access token for the mail server: {cause}");
        Self::unanswered(Stage::Connection, cause)
    }

    pub fn without_starttls() -> Self {
        let cause = "the mail server offers no STARTTLS; \
            if it is safe to send in the clear, set smtp.tls = \"none\"";
        Self::unanswered(Stage::Connection, cause.into())
    }

    pub fn without_xoauth2() -> Self {
        let cause = "the mail server offers no login by XOAUTH2".into();
        Self::unanswered(Stage::Connection, cause)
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

/// The part of an enhanced status code (RFC 3463) that follows its class, as `1.8` in `5.1.8`.
#[derive(Clone, Copy)]
struct EnhancedCode {
    subject: u16,
    detail: u16,
}

impl EnhancedCode {
    const ADDRESS: u16 = 1;
    const MAILBOX: u16 = 2;
    const MAIL_SYSTEM: u16 = 3;
    const PROTOCOL: u16 = 5;
    const SECURITY: u16 = 7;

    /// Reads the code with which a reply's text starts.
    fn of(text: &str) -> Option<Self> {
        let mut parts = text.split_whitespace().next()?.split('.');
        let _class: u16 = parts.next()?.parse().ok()?;
        let subject = parts.next()?.parse().ok()?;
        let detail = parts.next()?.parse().ok()?;
        Some(Self { subject, detail })
    }

    fn is_about_the_sender(self) -> bool {
        self.subject == Self::ADDRESS && matches!(self.detail, 7 | 8)
    }

    fn is_about_a_mailbox(self) -> bool {
        matches!(self.subject, Self::ADDRESS | Self::MAILBOX)
    }

    fn is_about_the_relay(self) -> bool {
        matches!(
            self.subject,
            Self::MAIL_SYSTEM | Self::PROTOCOL | Self::SECURITY
        )
    }
}

fn blame(stage: Stage, code: u16, text: &str) -> Blame {
    let is_permanent = code >= FIRST_PERMANENT_CODE;
    let asks_for_login_or_tls = matches!(code, 530 | 534 | 535 | 538);
    let enhanced = EnhancedCode::of(text);

    if stage == Stage::Connection || asks_for_login_or_tls {
        return Blame::Relay;
    }
    if code == CLOSING {
        return Blame::Pace;
    }
    match stage {
        Stage::Sender if is_permanent => Blame::Relay,
        Stage::Sender => Blame::Pace,
        // Postfix keeps its refusals of the client and the sender until it has heard a recipient.
        _ if enhanced.is_some_and(EnhancedCode::is_about_the_sender) => Blame::Policy,
        _ if !is_permanent => blame_for_deferral(code, enhanced, text),
        Stage::Content => Blame::Content,
        _ if enhanced.is_some_and(EnhancedCode::is_about_the_relay) => Blame::Policy,
        _ => Blame::Recipient,
    }
}

/// A recipient or a message that is put off is taken as a wish for less mail, unless the reply
/// points at that one recipient.
fn blame_for_deferral(code: u16, enhanced: Option<EnhancedCode>, text: &str) -> Blame {
    let is_about_a_mailbox =
        code == MAILBOX_UNAVAILABLE || enhanced.is_some_and(EnhancedCode::is_about_a_mailbox);

    // Greylisting has no code of its own, and is often 451 4.7.1, as a limit on the rate is.
    let text = text.to_lowercase();
    let is_greylisting = text.contains("greylist") || text.contains("graylist");

    if is_about_a_mailbox || is_greylisting {
        Blame::Temporary
    } else {
        Blame::Pace
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blame_at(stage: Stage, reply: &str) -> Blame {
        let (code, text) = reply.split_once(' ').unwrap();
        blame(stage, code.parse().unwrap(), text)
    }

    #[test]
    fn trouble_before_the_recipient_concerns_all_mail() {
        let connection = |reply| blame_at(Stage::Connection, reply);
        assert_eq!(connection("554 no service"), Blame::Relay);
        assert_eq!(connection("535 5.7.8 bad login"), Blame::Relay);

        let sender = |reply| blame_at(Stage::Sender, reply);
        assert_eq!(sender("530 5.7.0 log in first"), Blame::Relay);
        assert_eq!(sender("550 not your address"), Blame::Relay);
        assert_eq!(sender("450 4.7.1 too much mail"), Blame::Pace);
    }

    #[test]
    fn only_a_refusal_of_the_recipient_or_the_content_is_final() {
        let recipient = |reply| blame_at(Stage::Recipient, reply);
        assert_eq!(recipient("530 log in first"), Blame::Relay);
        assert_eq!(recipient("554 5.7.1 relay access denied"), Blame::Policy);
        assert_eq!(recipient("550 5.1.8 unknown sender"), Blame::Policy);
        assert_eq!(recipient("451 4.7.0 slow down"), Blame::Pace);
        assert_eq!(recipient("450 4.2.0 greylisted"), Blame::Temporary);
        assert_eq!(recipient("450 4.7.1 try again later"), Blame::Temporary);
        assert_eq!(recipient("451 4.7.1 Greylisting"), Blame::Temporary);
        assert_eq!(recipient("452 4.2.2 mailbox full"), Blame::Temporary);
        assert_eq!(recipient("550 5.1.1 no such user"), Blame::Recipient);
        assert_eq!(recipient("550 no such user"), Blame::Recipient);

        let content = |reply| blame_at(Stage::Content, reply);
        assert_eq!(content("451 slow down"), Blame::Pace);
        assert_eq!(content("554 5.7.1 it looks like spam"), Blame::Content);
    }
}
