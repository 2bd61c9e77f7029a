//! What callers can ask of the broker, a file for each resource. Every method checks who is asking.

mod accounts;
mod alerts;
mod audit;
mod channels;
mod chat;
mod deliveries;
mod directory;
mod explanations;
mod heartbeats;
mod history;
mod invitations;
mod page;

mod consumers;
mod publications;
mod silences;
mod site_links;
mod subscription_edits;
mod subscriptions;
mod teams;
mod tokens;
mod transfer;
mod trials;
mod users;
mod views;

use std::sync::Arc;

pub use accounts::{Admission, NewAccount};
pub use alerts::{AckRequest, AlertFilter, AlertInfo, Named};
pub use audit::AuditEntry;
pub(crate) use audit::audit_entry;
pub use channels::ChannelInfo;
pub use deliveries::{DeliveryFilter, DeliveryInfo, ReplayFilter};
pub use directory::{Directory, Principal};
pub use explanations::{ChannelExplanation, Explanation};
pub use heartbeats::LastCall;
pub use history::HistoryItem;
pub use invitations::{Invitation, InvitationInfo};
pub use page::{Page, Paging};
pub use publications::Publication;
pub(crate) use publications::PublishOptions;
pub use silences::{SilenceInfo, SilenceSpec};
pub use site_links::{LinkInfo, LinkProgress};
pub use subscription_edits::name_from_expression;
pub use subscriptions::SubscriptionInfo;
use xsieve_engine::fits_a_name;
pub use xsieve_engine::{Patch, check_line, check_name, patched};

pub use consumers::{ConsumerSubscription, ViewPathInfo};
pub use teams::{NewTeam, TeamInfo, TeamSpec};
pub use tokens::{Credential, TokenInfo, TokenSpec};
pub use trials::{Backtest, Draft, Preview, PreviewItem, Sample};
pub use users::{NewUser, UserChange, UserInfo};
pub use views::{Loss, ScopeInfo, ViewInfo};

use crate::catalog::User;

use crate::store::{Batch, sql};
use crate::{Broker, Error, Result, Role, Span, UserId};

/// A user who has shown who they are.
#[derive(Clone)]
pub struct Caller(pub(crate) Arc<User>);

impl Caller {
    pub fn id(&self) -> UserId {
        self.0.id
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn role(&self) -> Role {
        self.0.role
    }

    pub fn info(&self) -> UserInfo {
        UserInfo::of(&self.0)
    }

    pub fn require(&self, role: Role) -> Result {
        let needed = if role == Role::Admin {
            "an administrator"
        } else {
            "a publisher or an administrator"
        };
        if self.0.role >= role {
            Ok(())
        } else {
            Err(Error::forbidden(format!("only {needed} can do this")))
        }
    }
}

impl Broker {
    /// Counts one use of `key`, unless it has had `limit` within `window`.
    async fn throttle(&self, key: &str, limit: i64, window: Span, refusal: &'static str) -> Result {
        let (key, now) = (crate::ids::digest(key), self.now());
        let count = "INSERT INTO throttles (key, until) SELECT ?, ? WHERE (SELECT count(*) FROM throttles WHERE key = ? AND until > ?) < ?";
        if self
            .store
            .try_write(Batch::guarded(sql!(
                count,
                &key,
                now + window,
                &key,
                now,
                limit
            )))
            .await?
        {
            return Ok(());
        }
        let first = sql!(
            "SELECT until FROM throttles WHERE key = ? AND until > ? ORDER BY until LIMIT 1",
            key,
            now
        );
        Err(Error::throttled(
            refusal,
            crate::Time(self.store.number(first).await?) - now,
        ))
    }
}
