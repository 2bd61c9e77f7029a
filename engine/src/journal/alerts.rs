//! An alert as the journal and the table `alerts` have it.

use serde::{Deserialize, Serialize};

use super::{Decision, JournalWriter};
use crate::catalog::Grounds;
use crate::codec::{
    Form, append_binary, as_bytes, form_of, read_binary, read_json, restart_binary, take_binary,
};
use crate::rules::Alert;
use crate::{AlertId, AlertState, EventId, Result, Severity, SubscriptionId, Time};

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

/// The columns that most alerts leave at their defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FurtherColumns<'a> {
    pub grounds: Grounds,
    pub severity: Severity,
    pub host: Option<&'a str>,
}

impl<'a> Decision<'a> {
    /// Gives `None` unless it is one of the decisions that write an alert.
    pub fn into_alert(self) -> Option<(AlertRow<'a>, FurtherColumns<'a>)> {
        let usual = FurtherColumns::default();
        match self {
            Self::Alert(row) => Some((row, usual)),
            Self::AlertOnGrounds(grounds, row) => Some((row, FurtherColumns { grounds, ..usual })),
            Self::AlertWithColumns(columns, row) => Some((row, columns)),
            _ => None,
        }
    }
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
    let mut rest = match form_of(body)? {
        Form::Json(json) => return read_json(json),
        Form::Binary(binary) => binary,
    };
    let mut alert: Alert = take_binary(&mut rest)?;
    if !rest.is_empty() {
        alert.take_in(read_binary(rest)?);
    }
    Ok(alert)
}

impl JournalWriter {
    pub fn add_alert(&mut self, alert: &Alert) {
        let mut body = std::mem::take(&mut self.scratch);
        restart_binary(&mut body);
        append_binary(alert, &mut body);
        if let Some(addendum) = alert.addendum() {
            append_binary(&addendum, &mut body);
        }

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
        let columns = FurtherColumns {
            grounds: alert.grounds,
            severity: alert.severity,
            host: alert.host.as_deref(),
        };
        if columns == FurtherColumns::default() {
            self.add(&Decision::Alert(row));
        } else {
            self.add(&Decision::AlertWithColumns(columns, row));
        }
        self.scratch = body;
    }
}
