//! Internal to xsieve: users, views, subscriptions, alerts, reports, the outbox, and the store
//! beneath them.
//!
//! A publication passes through `scopes` to notices, through `reports` to deliveries, and through
//! `outbox` to a channel.
//!
//! `catalog` holds what people define, `rules` decide, `scopes` loads and commits their state, and
//! `api` is what the web and the command line call.

mod api;
mod background;
mod broker;
mod change;

mod health;

mod links;
mod metrics;
mod nodes;
mod outbound;
mod outbox;
mod patterns;
mod polling;
mod quotas;

mod reports;
mod retention;

mod scopes;
mod settings;

mod warnings;

pub use api::*;
pub use background::repeat;
pub use broker::{Broker, Parts};
pub use health::Health;
pub use links::LinkAction;
pub use nodes::NodeInfo;
pub use outbound::Outbound;
pub use outbox::{Attempt, DeliveryState};
pub use polling::{Checkpoint, Fetched, Poll, PolledSource, Publishable, Source};
pub use settings::{DeliverySettings, Retention, Settings};
pub use xsieve_engine::{
    Acknowledgement, AlertId, AlertState, ChannelId, ChannelSpec, Clock, ConsumerTerms, Context,
    Conversion, DeliveryId, Error, ErrorKind, Escalation, Flapping, Happening, Hold, Limits, Mode,
    Notify, Pattern, PatternEvent, Position, Profile, Receipt, Recipe, Result, Role, Same,
    SilenceId, Span, SubscriptionId, SubscriptionSpec, SystemClock, TeamId, Time, TokenId, Unless,
    UserId, ViewPath, ViewSpec, from_json, record_alone, require, with_namespaces,
};
use xsieve_engine::{catalog, ids, rules};
use xsieve_store as store;
pub use xsieve_store::{Database, off_thread, retrying, to_completion};
