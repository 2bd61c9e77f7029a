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
mod catalog;
mod error;
mod health;
mod ids;
mod links;
mod metrics;
mod nodes;
mod outbound;
mod outbox;
mod patterns;
mod polling;
mod quotas;
mod recipes;
mod reports;
mod retention;
mod rules;
mod scopes;
mod settings;
pub mod store;
mod time;
mod warnings;

pub use api::*;
pub use background::repeat;
pub use broker::{Broker, Parts};
pub use catalog::{
    ChannelSpec, Escalation, Flapping, Mode, Notify, Profile, Role, Same, Soap, SubscriptionSpec,
    Topic, Unless, ViewSpec, with_namespaces,
};
pub use error::{Error, ErrorKind, Position, Result, from_json, require};
pub use health::Health;
pub use ids::{AlertId, ChannelId, DeliveryId, SilenceId, SubscriptionId, TeamId, TokenId, UserId};
pub use links::LinkAction;
pub use nodes::NodeInfo;
pub use outbound::Outbound;
pub use outbox::{Attempt, DeliveryState};
pub use patterns::{Context, Happening, Pattern, PatternEvent};
pub use polling::{Checkpoint, Fetched, Poll, PolledSource, Publishable, Source};
pub use recipes::Recipe;
pub use rules::{Acknowledgement, AlertState, Hold, Receipt, record_alone};
pub use settings::{DeliverySettings, Limits, Retention, Settings};
pub use store::Database;
pub use time::{Clock, Span, SystemClock, Time};
pub use xsieve_formats::Conversion;

/// Tries again while another writer gets in first.
pub async fn retrying<T, F: Future<Output = Result<T>>>(
    mut attempt: impl FnMut() -> F,
) -> Result<T> {
    for round in 0..20 {
        match attempt().await {
            Err(error) if error.is(ErrorKind::Outdated) => {
                tokio::time::sleep(std::time::Duration::from_millis(rand::random_range(
                    0..=round * round,
                )))
                .await
            }
            other => return other,
        }
    }
    Err(Error::outdated())
}
