//! The messages that were sent, and whose outcome is not known yet.

use std::collections::HashMap;

use tokio::sync::oneshot;
use tokio_xmpp::jid::{BareJid, Jid};

use crate::Outcome;

#[derive(Default)]
pub(super) struct PendingMessages {
    by_id: HashMap<String, PendingMessage>,
}

struct PendingMessage {
    to: BareJid,
    outcome_sender: oneshot::Sender<Outcome>,
}

impl PendingMessages {
    pub fn add(&mut self, id: String, to: BareJid, outcome_sender: oneshot::Sender<Outcome>) {
        self.by_id.insert(id, PendingMessage { to, outcome_sender });
    }

    /// Forgets the messages whose outcome nobody waits for any more.
    pub fn forget_abandoned(&mut self) {
        self.by_id
            .retain(|_, message| !message.outcome_sender.is_closed());
    }

    pub fn recipient_of(&self, id: &str) -> Option<&BareJid> {
        self.by_id.get(id).map(|message| &message.to)
    }

    pub fn ids_sent_to(&self, address: &BareJid) -> Vec<String> {
        self.by_id
            .iter()
            .filter(|(_, message)| message.to == *address)
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// Only the address that was written to can say what became of a message. So can xsieve's own
    /// server, whose stanzas have no sender.
    pub fn conclude(&mut self, id: &str, from: Option<&Jid>, outcome: Outcome) {
        if let Some(from) = from
            && self.recipient_of(id) != Some(&from.to_bare())
        {
            return;
        }
        if let Some(message) = self.by_id.remove(id) {
            // The sender may have stopped waiting.
            let _ = message.outcome_sender.send(outcome);
        }
    }
}
