//! What an alert has had since format 9.
//!
//! The binary form stores no names, so an alert's own fields cannot grow. These are written after
//! them, and only if they say anything, so most alerts are no larger than before.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Alert;
use crate::{ChannelId, Severity, SilenceId};

/// [`Alert`], its `heard` and its `flaps` explain the fields.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AlertAddendum {
    severity: Severity,
    host: Option<Arc<str>>,
    selected_by: Vec<SilenceId>,
    heard_severity: Severity,
    heard_acknowledged_by: Option<String>,
    told_of_flapping: Option<Vec<ChannelId>>,
}

impl Alert {
    /// Gives `None` if it would hold only defaults.
    pub(crate) fn addendum(&self) -> Option<AlertAddendum> {
        let mut addendum = AlertAddendum {
            severity: self.severity,
            host: self.host.clone(),
            selected_by: self.selected_by.clone(),
            told_of_flapping: self.flaps.as_ref().and_then(|flaps| flaps.told_to.clone()),
            ..AlertAddendum::default()
        };
        if let Some(heard) = &self.heard {
            addendum.heard_severity = heard.severity;
            addendum
                .heard_acknowledged_by
                .clone_from(&heard.acknowledged_by);
        }
        (addendum != AlertAddendum::default()).then_some(addendum)
    }

    pub(crate) fn take_in(&mut self, addendum: AlertAddendum) {
        self.severity = addendum.severity;
        self.host = addendum.host;
        self.selected_by = addendum.selected_by;
        if let Some(flaps) = &mut self.flaps {
            flaps.told_to = addendum.told_of_flapping;
        }
        if let Some(heard) = &mut self.heard {
            heard.severity = addendum.heard_severity;
            heard.acknowledged_by = addendum.heard_acknowledged_by;
        }
    }
}
