//! Internal to xsieve: the model, and the rules of alerts, patterns and reports.
//!
//! Everything here is a plain function of a state, an input and the time. This crate has no SQL and
//! no async code, so a rule can be read and tested without a store or a clock.

mod calendar;
pub mod catalog;
pub mod codec;
pub mod deliveries;
mod documents;
mod error;
pub mod events;
pub mod history;
pub mod host_ranges;
pub mod ids;
mod job_run;
pub mod journal;
mod keys;
mod limits;
pub mod patterns;
mod period;
pub mod reports;
mod requests;
pub mod rules;
mod severity;
mod status;
pub mod summary;
mod time;
mod times_of_day;
pub mod trends;
pub mod units;
pub mod warnings;
mod xpaths;

pub use calendar::{Schedule, WallTime, Zone};
pub use catalog::{
    Access, ChannelSpec, Choice, Consumer, ConsumerTerms, Disabled, Escalation, Flapping, Mode,
    Notify, Profile, Recipe, Role, SignUp, SubscriptionAudience, SubscriptionSpec, Unless,
    ViewPath, ViewSpec, name_from_expression,
};
pub use error::{Error, ErrorKind, Position, Result, explain, from_json, require, require_setting};
pub use ids::{
    AlertId, ChannelId, DeliveryId, EventId, SilenceId, SubscriptionId, TeamId, TokenId, UserId,
    ViewId,
};
pub use job_run::JobRun;
pub use keys::Same;
pub use limits::Limits;
pub use patterns::{Happening, Pattern, PatternContext, PatternEvent};
pub use period::Period;
pub use requests::{Patch, check_line, check_name, fits_a_name, parse_json, patched};
pub use rules::{Acknowledgement, AlertState, Hold, Receipt};
pub use severity::Severity;
pub use status::{Layout, Status, SubscriptionState, WarningKind};
pub use time::{Clock, Span, SystemClock, Time};
pub use times_of_day::TimesOfDay;
pub use xpaths::with_namespaces;
pub use xsieve_formats::Conversion;
