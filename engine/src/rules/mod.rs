//! The rules of alerts, as plain functions of a scope's state, an input and the time. Nothing here
//! touches the store.
//!
//! A [`ScopeUpdate`] applies one input. [`evaluate`] finds what subscriptions select, [`transitions`]
//! opens and ends alerts accordingly, [`telling`] decides what each channel must hear of them, and
//! [`timers`] handles the passing of time.

mod alert;
mod audience;
mod composites;
mod evaluate;
mod evidence;
mod inhibitors;
mod lifetimes;
mod present;
mod refusal;
mod telling;
mod timers;
mod transitions;
mod unknown;
mod update;
mod upgrade;

pub use crate::keys::{Key, bounded};
pub use alert::{Acknowledgement, AlertState, Hold};
pub use alert::{Alert, Details, EventRef, Notice};
pub use evaluate::record_alone;
pub use evaluate::{Input, StoredRecord, read_stored};
pub use inhibitors::Inhibitors;
pub use present::CurrentData;
pub use update::Receipt;
pub use update::{Changes, ReportSchedule, Scope, ScopeFacts, ScopeUpdate};
