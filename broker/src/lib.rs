//! Internal to xsieve: the components that join the engine's rules to the store and the channels.
//!
//! A publication passes through `publishing` and `scopes` to notices, through `reporting` to
//! deliveries, and through `outbox` to a channel. `accounts`, `managing` and `queries` are what the
//! web calls; each of their methods checks who is asking.
//!
//! A component is a struct whose fields are its state and the components that it uses. `wiring`
//! builds them in order, so no two can use each other.

mod accounts;
mod acknowledging;
mod background;
mod base;
mod boards;
mod broker;
mod cluster;
mod editing;
mod housekeeping;
mod managing;
mod outbox;
mod packing;
mod patterns;
mod polling;
mod present_values;
mod publishing;
mod queries;
mod reporting;
mod scopes;
mod signed_links;
mod simulation;
mod site_files;
mod troubles;
mod warnings;
mod wiring;

pub use accounts::{
    Admission, Directory, Invitation, InvitationInfo, NewAccount, NewTeam, NewUser, OverrideSpec,
    Principal, ProvidedPerson, RotationInfo, RotationSpec, SentForms, ShiftCalendar, ShiftInfo,
    TeamInfo, TeamSpec, TokenInfo, TokenSpec, UserChange,
};
pub use acknowledging::AckRequest;
pub use background::repeat;
pub use base::caller::{Caller, Credential, UserInfo};
pub use base::link_signer::LinkAction;
pub use base::node::Node;
pub use base::page::{Page, Paging};
pub use base::settings::{DeliverySettings, Retention, Settings};
pub use base::site_directory::{Person, SiteDirectory};
pub use boards::{Board, BoardInfo, BoardSpec};
pub use broker::{Broker, Parts};
pub use cluster::NodeInfo;
pub use editing::{ChangeAction, ThingKind};
pub use managing::{
    ChannelInfo, ConsumerSubscription, Imported, Loss, ScopeInfo, SilenceGroup, SilenceInfo,
    SilenceSpec, SubscriptionInfo, ViewInfo, ViewPathInfo,
};
pub use polling::{
    Checkpoint, Exports, Fetched, LinkInfo, LinkProgress, Poll, PollSchedule, PolledSource,
    Publishable, Sink, SinkInput, Source, TargetState, view_of_targets,
};
pub use publishing::Publication;
pub use queries::{
    AlertFilter, AlertInfo, AuditEntry, Backtest, ChannelExplanation, Coverage, CoveredPeriod,
    DeliveryFilter, DeliveryInfo, Draft, Explanation, Health, HistoryItem, Named, NextReport,
    OwnerUsage, Preview, PreviewItem, RecordField, RecordInfo, RecordList, RecordQuery,
    RecordValue, ReplayFilter, Sample, SampleSize, Samples, Series, SeriesQuery, SilencePreview,
    Summary, SummaryQuery, SummaryRow,
};
pub use simulation::{RecordedReport, Simulation, SimulationParts, stand_in_for_secret};
pub use site_files::{
    Applied, ApplyRequest, FieldChange, SecretReference, SiteFile, ThingChange, TomlFile,
};
pub use warnings::SharedWarning;
pub use xsieve_engine::catalog::{
    Access, Choice, GroupRules, Membership, SignUp, SubscriptionAudience,
};
pub use xsieve_engine::deliveries::{Attempt, DeliveryState};
pub use xsieve_engine::history::Point as SeriesPoint;
pub use xsieve_engine::host_ranges::{check_host_count, expand_ranges};
pub use xsieve_engine::ids::digest;
pub use xsieve_engine::rules::{Key, WITHDRAWN, bounded, is_withdrawal, read_stored};
pub use xsieve_engine::summary::Grouping;
pub use xsieve_engine::units;
pub use xsieve_engine::{
    Acknowledgement, AlertId, AlertState, ChannelId, ChannelSpec, Clock, ConsumerTerms, Conversion,
    DeliveryId, Disabled, Error, ErrorKind, Escalation, Flapping, Happening, Hold, JobRun, Limits,
    Mode, Notify, Patch, Pattern, PatternContext, PatternEvent, Position, Profile, Receipt, Recipe,
    Result, Role, Same, Schedule, Severity, SilenceId, Span, SubscriptionId, SubscriptionSpec,
    SystemClock, TeamId, Time, TimesOfDay, TokenId, Unless, UserId, ViewPath, ViewSpec, check_line,
    check_name, explain, from_json, name_from_expression, parse_json, patched, require,
    with_namespaces,
};
pub use xsieve_store::tables::crossed_records::{EventFrame, FramedRecords, LinkScope};
pub use xsieve_store::tables::deliveries::Sequence as ReportPosition;
pub use xsieve_store::tables::exports::QueuedExport;
pub use xsieve_store::tables::heartbeats::LastCall;
pub use xsieve_store::{Database, off_thread, retrying, to_completion};
