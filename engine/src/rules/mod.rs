//! The rules of alerts, as plain functions of a scope's state, an input and the time. Nothing here
//! touches the store.
//!
//! A [`ScopeUpdate`] applies one input to a [`Scope`], and gathers the [`Changes`] for the store.
//! A publication goes through these modules, in this order:
//!
//! 1. `refusal` judges whether it is the view's data at all.
//! 2. `publish` hands it to `snapshot` or to `records`, which divide it by key.
//! 3. `following` computes the functions of time, and `matching` finds what the subscriptions
//!    select in each record. `owners` does both for those who see only their own records.
//! 4. `transitions` opens and ends alerts accordingly.
//! 5. `settle` decides whether the news of each alert is held back.
//! 6. `telling` decides what each channel must hear of it.
//!
//! After a change of the catalog, `reevaluate` takes the stored data through steps 2 to 6 again.
//! When only time has passed, `timers` starts at step 5.

mod acknowledgement;
mod addendum;
mod alert;
mod audience;
mod budget_news;
mod budgets;
mod changes;
mod context;
mod detections;
mod flapping;
mod following;
mod hosts;
mod inhibitors;
mod lifetimes;
mod live_alerts;
mod matching;
mod notice;
mod owned;
mod owners;
mod prepared;
mod present;
mod publish;
mod records;
mod reevaluate;
mod refusal;
mod scope;
mod scratches;
mod settle;
mod severities;
mod silencing;
mod snapshot;
mod staleness;
mod stored;
mod strangers;
mod telling;
mod timers;
mod tracking;
mod transitions;
mod unknown;
mod update;
mod upgrade;

pub use acknowledgement::Acknowledgement;
pub use alert::{Alert, AlertState, Details, Hold};
pub use changes::{Changes, Receipt};
pub use inhibitors::{AlertSelector, Elsewhere};
pub use live_alerts::LiveAlerts;
pub use notice::{Notice, NoticeAddendum, ReportSchedule};
pub use owned::VisiblePart;
pub use present::{CurrentData, OwnedData};
pub use records::{WITHDRAWN, is_withdrawal};
pub use refusal::admit_without_scope;
pub use scope::{Scope, ScopeFacts};
pub use scratches::forget_scratches;
pub use stored::{Input, StoredDocument, StoredRecord, read_stored};
pub use strangers::AwaitedRecord;
pub use update::ScopeUpdate;

pub use crate::keys::{Key, bounded};
