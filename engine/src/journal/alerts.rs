//! An alert as the journal and the table `alerts` have it.

use serde::{Deserialize, Serialize};

use super::{Decision, JournalWriter};
use crate::catalog::Grounds;
use crate::codec::{append_binary, as_bytes, read_either_form, restart_binary};
use crate::rules::Alert;
use crate::{AlertId, AlertState, EventId, Result, SubscriptionId, Time};

/// The columns of an alert. Its view and scope are those of the entry.
#[derive(Debug, Serialize, Deserialize)]
pub struct AlertRow<'a> {
    pub id: AlertId,
    /// It has no row yet.
    pub is_new: bool,
    pub subscription: SubscriptionId,
    pub owner: i64,
    pub key: Option<&'a str>,
    pub opened_at: Time,
    pub state: AlertState,
    pub ended_at: Option<Time>,
    pub is_live: bool,
    pub is_acknowledged: bool,
    pub event: Option<EventId>,
    /// This has all the rest, for [`read_alert_body`].
    #[serde(serialize_with = "as_bytes")]
    pub body: &'a [u8],
}

impl AlertRow<'_> {
    pub fn to_alert(&self) -> Result<Alert> {
        Ok(Alert {
            id: self.id,
            subscription: self.subscription,
            owner: self.owner,
            key: self.key.map(Into::into),
            opened_at: self.opened_at,
            state: self.state,
            ended_at: self.ended_at,
            ..read_alert_body(self.body)?
        })
    }
}

/// Gives an alert without the fields that have columns of their own.
pub fn read_alert_body(body: &[u8]) -> Result<Alert> {
    read_either_form(body)
}

impl JournalWriter {
    pub fn add_alert(&mut self, alert: &Alert) {
        let mut body = std::mem::take(&mut self.scratch);
        restart_binary(&mut body);
        append_binary(alert, &mut body);

        let row = AlertRow {
            id: alert.id,
            is_new: alert.is_new,
            subscription: alert.subscription,
            owner: alert.owner,
            key: alert.key.as_deref(),
            opened_at: alert.opened_at,
            state: alert.state,
            ended_at: alert.ended_at,
            is_live: alert.is_live(),
            is_acknowledged: alert.acknowledgement.is_some(),
            event: alert.details.event.map(|event| event.address().block),
            body: &body,
        };
        match alert.grounds {
            Grounds::Reader => self.add(&Decision::Alert(row)),
            grounds => self.add(&Decision::AlertOnGrounds(grounds, row)),
        }
        self.scratch = body;
    }
}
