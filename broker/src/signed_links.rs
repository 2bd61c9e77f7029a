//! Following the signed links in messages, which act without a login.
//!
//! Looking at one changes nothing, as mail scanners follow them.

use std::sync::Arc;

use xsieve_engine::catalog::{Catalog, Channel, Entity, Owner};
use xsieve_engine::{
    AlertId, ChannelId, DeliveryId, Error, Result, SubscriptionId, TeamId, UserId,
};
use xsieve_store::tables::deliveries;

use crate::acknowledging::{AckRequest, Acknowledgements};
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::link_signer::{LinkAction, LinkSigner};
use crate::base::node::Node;
use crate::editing::{Edit, Editor};
use crate::outbox::ChannelStanding;
use crate::queries::{AlertInfo, Alerts};

pub struct SignedLinks {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) signer: Arc<LinkSigner>,
    pub(crate) editor: Arc<Editor>,
    pub(crate) standing: Arc<ChannelStanding>,
    pub(crate) alerts: Arc<Alerts>,
    pub(crate) acknowledgements: Arc<Acknowledgements>,
}

impl SignedLinks {
    /// Gives what a link would do, and in words to what.
    pub async fn read(&self, token: &str) -> Result<(LinkAction, String)> {
        let action = self.signer.verify(token).ok_or_else(dead_link)?;
        let subject = match action {
            LinkAction::Confirm(id, address) | LinkAction::Unsubscribe(id, address) => {
                let catalog = self.catalog.current().await?;
                let channel = channel_at(&catalog, id, address)?;
                let kind = if channel.user().is_some() {
                    "user"
                } else {
                    "team"
                };
                let owner = catalog.name_of(channel.owner);
                format!("{}, for the {kind} {owner}", channel.spec.address)
            }
            LinkAction::Acknowledge(owner, alert) => {
                let caller = self.caller_for(owner).await?;
                self.alerts.get(&caller, alert).await?.subject()
            }
            LinkAction::AcknowledgeReport(_, report) => {
                let count = self.alerts_in(report).await?.len();
                format!("the {count} alerts of that report")
            }
            LinkAction::OptOut(user, subscription) => {
                let catalog = self.catalog.current().await?;
                let user = catalog.users.get(&user).ok_or_else(dead_link)?;
                let subscription = catalog
                    .subscriptions
                    .get(&subscription)
                    .ok_or_else(dead_link)?;
                format!("“{}”, for the user {}", subscription.name(), user.name)
            }
            LinkAction::Calendar(..) => return Err(dead_link()),
        };
        Ok((action, subject))
    }

    /// Does what a link is for, and returns how many things it changed. An alert that has ended or
    /// is acknowledged does not count. A team's link to acknowledge needs `member`, who is using it.
    pub async fn follow(
        &self,
        token: &str,
        comment: Option<String>,
        member: Option<&str>,
    ) -> Result<u64> {
        let (action, _) = self.read(token).await?;
        match action {
            LinkAction::Confirm(id, address) => {
                self.editor
                    .change(move |edit| confirm(edit, id, address))
                    .await?;
                Ok(1)
            }
            LinkAction::Unsubscribe(id, _) => {
                self.standing
                    .disable(id, Channel::UNSUBSCRIBED.into())
                    .await?;
                Ok(1)
            }
            LinkAction::Acknowledge(owner, alert) => {
                self.acknowledge(owner, member, &[alert], comment).await
            }
            LinkAction::AcknowledgeReport(owner, report) => {
                let alerts = self.alerts_in(report).await?;
                self.acknowledge(owner, member, &alerts, comment).await
            }
            LinkAction::OptOut(user, subscription) => {
                self.editor
                    .change(move |edit| opt_out(edit, user, subscription))
                    .await?;
                Ok(1)
            }
            LinkAction::Calendar(..) => Err(dead_link()),
        }
    }

    /// Gives the alerts that a link is about and that are still open, with their acknowledgements.
    pub async fn open_alerts(&self, token: &str) -> Result<Vec<AlertInfo>> {
        let (action, _) = self.read(token).await?;
        let (owner, ids) = match action {
            LinkAction::Acknowledge(owner, alert) => (owner, vec![alert]),
            LinkAction::AcknowledgeReport(owner, report) => (owner, self.alerts_in(report).await?),
            LinkAction::Confirm(..)
            | LinkAction::Unsubscribe(..)
            | LinkAction::OptOut(..)
            | LinkAction::Calendar(..) => {
                return Ok(Vec::new());
            }
        };
        let caller = self.caller_for(owner).await?;
        self.alerts.open_among(&caller, &ids).await
    }

    /// Gives the names among which the user of a team's link must choose. Other links have none.
    pub async fn members_for(&self, action: LinkAction) -> Result<Vec<String>> {
        let (LinkAction::Acknowledge(owner, _) | LinkAction::AcknowledgeReport(owner, _)) = action
        else {
            return Ok(Vec::new());
        };
        let catalog = self.catalog.current().await?;
        let members = catalog.users_of(Owner::Team(TeamId(owner))).into_iter();
        let active = members.filter_map(|member| catalog.active_user(member));
        Ok(active.map(|user| user.name.clone()).collect())
    }

    async fn caller_for(&self, owner: i64) -> Result<Caller> {
        let catalog = self.catalog.current().await?;
        match catalog.owner_numbered(owner) {
            Owner::User(user) => self.catalog.caller(user).await,
            team => Caller::of_owner(&catalog, team),
        }
    }

    async fn acknowledge(
        &self,
        owner: i64,
        member: Option<&str>,
        alerts: &[AlertId],
        mut comment: Option<String>,
    ) -> Result<u64> {
        let catalog = self.catalog.current().await?;
        let caller = match catalog.owner_numbered(owner) {
            Owner::User(user) => self.catalog.caller(user).await?,
            team => {
                let user = member
                    .and_then(|name| catalog.user_named(name))
                    .filter(|user| catalog.acts_for(user.id, team));
                let user = user.ok_or_else(|| {
                    Error::invalid_field("member", "say which member of the team you are")
                })?;
                // Nothing proves the name, so the acknowledgement says how it was given.
                let origin = format!("(by the link in a channel of {})", catalog.name_of(team));
                comment = Some(match comment {
                    Some(comment) => format!("{comment} {origin}"),
                    None => origin,
                });
                Caller::unless_disabled(user)?
            }
        };
        let request = AckRequest {
            comment,
            expire_after: None,
        };
        self.acknowledgements
            .add_to_these(&caller, alerts, &request)
            .await
    }

    /// Gives those that the report said were open.
    async fn alerts_in(&self, report: DeliveryId) -> Result<Vec<AlertId>> {
        let delivery = deliveries::with_id(&self.node.store, report).await?;
        let Some(content) = delivery.ok_or_else(dead_link)?.content else {
            return Err(Error::internal(format!("the report {report} is damaged")));
        };
        let open = content.alerts().filter(|(_, _, status)| status.is_open());
        Ok(open.map(|(_, alert, _)| alert).collect())
    }
}

fn dead_link() -> Error {
    Error::not_found("such link; it may be cut short, or what it was for is gone")
}

/// Gives the channel while it still has the address that a link was sent to.
fn channel_at(catalog: &Catalog, id: ChannelId, address: i64) -> Result<&Channel> {
    match catalog.channels.get(&id) {
        Some(channel) if channel.address_fingerprint() == address => Ok(channel),
        _ => Err(dead_link()),
    }
}

fn confirm(edit: &mut Edit<'_>, id: ChannelId, address: i64) -> Result {
    let mut channel = channel_at(edit, id, address)?.clone();
    channel.verified = true;
    channel.confirmed = true;
    edit.put(Entity::Channel(channel))
}

fn opt_out(edit: &mut Edit<'_>, user: UserId, subscription: SubscriptionId) -> Result {
    let mut choice = edit.user(user)?.choice_of(subscription);
    choice.opted_out = true;
    edit.put_choice(user, subscription, choice)
}
