//! Keeping the connection up: one session after another, with a growing pause after each failure.

use std::collections::HashSet;
use std::time::Duration;

use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_xmpp::jid::BareJid;

use super::XmppSettings;
use super::connection::{StanzaStream, connect};
use super::session::{OutgoingMessage, XmppSession};
use crate::{Outcome, Replies};

pub(super) const CONNECTION_LOST: &str = "the connection to the Jabber server was lost";
pub(super) const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const LOGIN_TIMEOUT: Duration = Duration::from_secs(20);
/// After a connection that lasted this long, the pauses start again from the shortest.
const STABLE_CONNECTION: Duration = Duration::from_secs(40);

/// This never returns.
pub(super) async fn stay_connected(
    settings: &XmppSettings,
    jid: &BareJid,
    queue: &mut Receiver<OutgoingMessage>,
    replies: &dyn Replies,
) {
    let nickname = jid.node().map_or("xsieve", |node| node.as_str());
    let mut rooms = HashSet::new();
    let mut pause = SHORTEST_PAUSE;

    loop {
        let started = Instant::now();
        let cause = match connect_in_time(settings, jid).await {
            Ok(stream) => {
                tracing::info!("connected to Jabber as {jid}");
                let session = XmppSession::new(stream, nickname, &mut rooms, replies);
                match session.run(queue).await {
                    Ok(()) => CONNECTION_LOST.into(),
                    Err(error) => format!("{CONNECTION_LOST}: {error}"),
                }
            }
            Err(cause) => cause,
        };
        tracing::warn!("{cause}");

        pause = if started.elapsed() > STABLE_CONNECTION {
            SHORTEST_PAUSE
        } else {
            (2 * pause).min(LONGEST_PAUSE)
        };
        postpone_messages_for(pause, queue, &cause).await;
    }
}

async fn connect_in_time(settings: &XmppSettings, jid: &BareJid) -> Result<StanzaStream, String> {
    match timeout(LOGIN_TIMEOUT, connect(settings, jid)).await {
        Ok(connected) => connected,
        Err(_) => Err("the Jabber server did not complete the login in time".into()),
    }
}

/// Waits out the pause, and sends each message that comes meanwhile back to the outbox.
async fn postpone_messages_for(
    pause: Duration,
    queue: &mut Receiver<OutgoingMessage>,
    cause: &str,
) {
    let resume_at = Instant::now() + pause;
    while let Ok(Some(message)) = timeout_at(resume_at, queue.recv()).await {
        let remaining = resume_at.saturating_duration_since(Instant::now());
        let outcome = Outcome::Postponed(cause.into(), remaining);
        // The sender may have stopped waiting.
        let _ = message.outcome_sender.send(outcome);
    }
}
