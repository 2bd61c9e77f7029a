//! What a scope update changed, for the store to commit.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Alert, AwaitedRecord};
use crate::catalog::Owner;
use crate::events::EventWriter;
use crate::journal::{Decisions, JournalWriter, NoticeLists};
use crate::patterns::Signal;
use crate::{Result, SubscriptionId};

const MOST_WARNINGS: usize = 10;

/// What a publication did.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Receipt {
    pub records: u64,
    /// Alerts, over all subscriptions. In a stream, those that occurred.
    pub opened: u64,
    pub restored: u64,
    pub gone: u64,
    pub warnings: Vec<String>,
}

impl Receipt {
    pub fn warn(&mut self, warning: String) {
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

#[derive(Debug, Default)]
pub struct Changes {
    pub receipt: Receipt,
    /// This has the changes of alerts and records, in order.
    pub journal: JournalWriter,
    pub notices: NoticeLists,
    /// The signals, by the pattern that waits for them.
    pub signals: BTreeMap<SubscriptionId, Vec<Signal>>,
    pub events: EventWriter,
    /// What the events of new records start with, by its digest.
    pub headers: BTreeMap<String, String>,
    pub deleted: bool,
    /// These owners are to get an account.
    pub newcomers: BTreeSet<String>,
    pub awaited_records: Vec<AwaitedRecord>,
    /// The steps that owners' subscriptions took. An owner may be here several times.
    pub steps: Vec<(Owner, u64)>,
}

impl Changes {
    /// The first alerts that changed, for a caller that stores nothing.
    pub fn into_first_alerts(self, most: usize) -> Result<Vec<Alert>> {
        let mut alerts = Vec::new();
        for entry in self.journal.finish() {
            for decision in Decisions::unpack(&entry.body, "", "")?.iter() {
                if alerts.len() == most {
                    return Ok(alerts);
                }
                if let Some((row, _)) = decision?.into_alert() {
                    alerts.push(row.to_alert()?);
                }
            }
        }
        Ok(alerts)
    }
}
