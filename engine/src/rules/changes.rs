//! What a scope update changed, for the store to commit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Alert, Key, Notice, ReportSchedule, StoredRecord};
use crate::catalog::Owner;
use crate::events::EventWriter;
use crate::patterns::Signal;
use crate::{ChannelId, SubscriptionId};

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
    /// The alerts are in the order of their changes, and one may be here more than once.
    pub alerts: Vec<Alert>,
    pub notices: BTreeMap<(ChannelId, ReportSchedule, SubscriptionId), Vec<Notice>>,
    /// The signals, by the pattern that waits for them.
    pub signals: BTreeMap<SubscriptionId, Vec<Signal>>,
    /// In update mode, this has each key's new record, or `None` if it was removed.
    pub records: BTreeMap<Key, Option<StoredRecord>>,
    /// The stored records no longer fit the view.
    pub forget_records: bool,
    pub events: EventWriter,
    pub deleted: bool,
    /// The steps that owners' subscriptions took. An owner may be here several times.
    pub steps: Vec<(Owner, u64)>,
}
