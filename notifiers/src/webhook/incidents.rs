//! What a report means to a pager, which keeps one incident for each thing that can go wrong.
//!
//! **Invariant:** each incident is given once, in its state at the end of the report. Sending any
//! part of them again therefore changes nothing, and an alert that came and went wakes nobody.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use sha2::{Digest, Sha256};
use xsieve_engine::codec::to_json;

use super::alertmanager::problem_label;
use crate::text::{one_line, shortened};
use crate::wording::{Shift, detail, severity_mark, title};
use crate::{Item, Report, Severity, Status, SubscriptionState, WarningKind};

const KEY_BYTES: usize = 16;
const MAX_NAME_CHARS: usize = 200;

/// The states sort in the order in which a pager should hear of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    Firing,
    /// It happened, and no news of its end will come.
    Occurred,
    /// The report says only whether somebody has taken it on, which must not start an incident.
    TakenOn,
    /// It is no longer watched, so whether it has recovered is not known.
    Unwatched,
    Recovered,
}

pub(super) struct Incident {
    pub key: String,
    /// This is the latest news of it, or the most severe of its occurrences.
    pub item: Item,
    pub state: State,
    pub acknowledged_by: Option<String>,
    /// It recovered within the report, and fires anew.
    pub has_restarted: bool,
    occurrences: u64,
}

/// Gives the most urgent first, as a rate limit may hold the others up.
pub(super) fn incidents(report: &Report) -> Vec<Incident> {
    let mut by_key: BTreeMap<String, Incident> = BTreeMap::new();
    for item in report.items.iter().cloned().chain(omission(report)) {
        let Some(later) = Incident::of(item, report) else {
            continue;
        };
        let incident = match by_key.remove(&later.key) {
            Some(earlier) => earlier.followed_by(later),
            None => later,
        };
        by_key.insert(incident.key.clone(), incident);
    }

    let mut incidents = Vec::from_iter(by_key.into_values());
    incidents.sort_by_key(|incident| (incident.state, Reverse(incident.item.severity)));
    incidents
}

/// A pager has no place for a count of what was left out, so that becomes a warning.
fn omission(report: &Report) -> Option<Item> {
    let count: u64 = report.omitted.values().sum();
    let message = format!("{count} items were left out, beyond this channel's max_items");
    (count > 0).then(|| Item {
        status: Status::Warning,
        problem: Some(WarningKind::Missed),
        subscription: SubscriptionState {
            name: "xsieve".into(),
            ..SubscriptionState::default()
        },
        at: report.created_at,
        message: Some(message),
        ..Item::default()
    })
}

fn state_of(item: &Item) -> Option<State> {
    let state = match item.status {
        Status::OnCall => return None,
        Status::Test => State::Occurred,
        Status::Matched if item.is_over => State::Occurred,
        Status::Steady if item.is_over => State::Recovered,
        Status::Warning => match item.problem {
            Some(WarningKind::Data) => State::Firing,
            Some(WarningKind::View) => State::Unwatched,
            _ => State::Occurred,
        },
        Status::Matched
        | Status::Changed
        | Status::Reminder
        | Status::Ongoing
        | Status::Flapping
        | Status::Steady
        | Status::Stale
        | Status::OverBudget => State::Firing,
        Status::Acknowledged | Status::Unacknowledged => State::TakenOn,
        Status::Cancelled => State::Unwatched,
        Status::Restored | Status::Gone | Status::Fresh | Status::WithinBudget => State::Recovered,
    };
    Some(state)
}

/// Names xsieve's own trouble, if the item is about one and not about what is watched.
pub(super) fn trouble_of(item: &Item) -> Option<&'static str> {
    match item.status {
        Status::Cancelled => None,
        _ => problem_label(item),
    }
}

/// The key must stay the same from one version to the next, or open incidents would never end.
fn key_of(item: &Item, report: &Report) -> String {
    // Each test is an incident of its own, so that each one pages.
    let test = (item.status == Status::Test).then_some(report.id.as_str());
    let parts = [
        Some(item.subscription.id.as_str()),
        item.view.as_deref(),
        item.scope.as_deref(),
        item.key.as_deref(),
        trouble_of(item).or(test),
    ];
    let digest = Sha256::digest(to_json(&parts.map(Option::unwrap_or_default)));
    let bytes = digest.iter().take(KEY_BYTES);
    let hex: String = bytes.map(|byte| format!("{byte:02x}")).collect();
    format!("xsieve-{hex}")
}

impl Incident {
    fn of(mut item: Item, report: &Report) -> Option<Self> {
        if item.status == Status::Test {
            item.severity = Severity::Info;
        }
        let acknowledged_by = match item.status {
            Status::Unacknowledged => None,
            _ => item.acknowledged_by.clone(),
        };
        Some(Self {
            state: state_of(&item)?,
            key: key_of(&item, report),
            acknowledged_by,
            item,
            has_restarted: false,
            occurrences: 1,
        })
    }

    fn followed_by(mut self, mut later: Self) -> Self {
        match (self.state, later.state) {
            (_, State::TakenOn) => {
                self.acknowledged_by = later.acknowledged_by;
                self
            }
            // That a cancelled alert no longer flaps is no recovery.
            (State::Unwatched, _) if later.item.status == Status::Steady => self,
            (State::Occurred, State::Occurred) => {
                later.occurrences += self.occurrences;
                if self.item.severity > later.item.severity {
                    later.item = self.item;
                }
                later
            }
            _ => {
                let fires_anew =
                    self.state == State::Recovered && later.item.status == Status::Matched;
                later.has_restarted = self.has_restarted || fires_anew;
                if later.keeps_acknowledgement() {
                    later.acknowledged_by = later.acknowledged_by.or(self.acknowledged_by);
                }
                later
            }
        }
    }

    fn keeps_acknowledgement(&self) -> bool {
        let continues = matches!(
            self.item.status,
            Status::Changed | Status::Reminder | Status::Ongoing
        );
        continues && Shift::of(&self.item) != Shift::Rise
    }

    pub fn name(&self) -> String {
        shortened(one_line(&self.item.subscription.name), MAX_NAME_CHARS)
    }

    /// Says what is wrong and where, such as `CRITICAL: High load: wn03`.
    pub fn summary(&self) -> String {
        let mark = match self.item.status {
            Status::Cancelled => "No longer watched: ",
            Status::Flapping => "Flapping: ",
            Status::Stale => "No data: ",
            Status::OverBudget => "Not evaluated: ",
            _ if self.state == State::Recovered => "",
            _ => severity_mark(self.item.severity),
        };
        format!("{mark}{}: {}", self.name(), title(&self.item))
    }

    pub fn description(&self) -> String {
        let detail = detail(&self.item);
        match self.occurrences {
            1 => detail,
            count => format!("{count} times; for example {detail}"),
        }
    }
}
