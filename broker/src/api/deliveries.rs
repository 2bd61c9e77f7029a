//! The log of deliveries, replaying them, and reading reports back as a feed or a stream.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use xsieve_notifiers::{FeedHead, Report};

use super::{Caller, Page, Paging};
use crate::catalog::{Catalog, Owner, User};
use crate::ids::digest;
use crate::outbox::Log;
use crate::store::{Row, Statement, sql};
use crate::{
    Attempt, Broker, ChannelId, DeliveryId, DeliveryState, Error, Result, Role, Span, Time, UserId,
};

const FEED_ENTRIES: usize = 100;
/// The other kinds of delivery are letters about the account.
const IS_REPORT: &str = "kind IN ('report', 'test')";
const SELECT: &str = "SELECT id, deliveries.channel, owner, kind, state, created_at, items, log, due_at, leased, sequence \
    FROM deliveries LEFT JOIN outlets ON outlets.channel = deliveries.channel";

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    #[param(inline)]
    pub state: Option<DeliveryState>,
    #[param(value_type = Option<String>)]
    pub channel: Option<ChannelId>,
    /// Every user's, for an administrator. It shows no report's content.
    #[serde(default)]
    pub all: bool,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReplayFilter {
    #[param(value_type = Option<String>)]
    pub channel: Option<ChannelId>,
    /// Only the reports that were made within this time, such as `2h`.
    #[param(value_type = Option<String>)]
    pub since: Option<Span>,
    /// Every user's, for an administrator.
    #[serde(default)]
    pub all: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DeliveryInfo {
    /// The report's id, in every attempt.
    pub id: DeliveryId,
    pub channel: ChannelId,
    pub channel_label: String,
    pub user: String,
    /// `report`, `test`, `confirmation` or `reset`.
    pub kind: String,
    pub state: DeliveryState,
    pub created_at: Time,
    pub items: u64,
    pub attempts: Vec<Attempt>,
    /// When its channel is tried next, while it is pending.
    pub next_attempt_at: Option<Time>,
    #[serde(skip)]
    sequence: i64,
}

fn describe(catalog: &Catalog, row: &Row, now: Time) -> Result<DeliveryInfo> {
    let (channel, state) = (ChannelId(row.number(1)?), row.text(4)?);
    let state = DeliveryState::ALL
        .into_iter()
        .find(|known| known.name() == state)
        .unwrap_or(DeliveryState::Failed);
    let is_under_way = row.get::<Option<i64>>(9)? == Some(1);
    let next_attempt_at = row
        .optional_time(8)?
        .filter(|_| state == DeliveryState::Pending)
        .map(|due| if is_under_way { now } else { due.max(now) });
    Ok(DeliveryInfo {
        id: DeliveryId(row.number(0)?),
        channel,
        channel_label: catalog
            .channels
            .get(&channel)
            .map_or("(deleted)".into(), |channel| channel.label()),
        user: catalog.name_of(Owner::User(UserId(row.number(2)?))).into(),
        kind: row.text(3)?,
        state,
        created_at: row.time(5)?,
        items: row.number(6)? as u64,
        attempts: Log::read(&row.text(7)?).attempts,
        next_attempt_at,
        sequence: row.number(10)?,
    })
}

impl Broker {
    pub(super) async fn deliveries_where(&self, condition: Statement) -> Result<Vec<DeliveryInfo>> {
        let (catalog, now) = (self.catalog().await?, self.now());
        self.store
            .all(sql!(SELECT).then(condition), |row| {
                describe(&catalog, row, now)
            })
            .await
    }

    /// Newest first.
    pub async fn deliveries(
        &self,
        caller: &Caller,
        filter: &DeliveryFilter,
        paging: &Paging,
    ) -> Result<Page<DeliveryInfo>> {
        caller.require(if filter.all {
            Role::Admin
        } else {
            Role::Subscriber
        })?;
        let condition = sql!("WHERE sequence < ?", paging.cursor()?.unwrap_or(i64::MAX))
            .then_if((!filter.all).then(|| sql!("AND owner = ?", caller.id())))
            .then_if(
                filter
                    .state
                    .map(|state| sql!("AND state = ?", state.name())),
            )
            .then_if(
                filter
                    .channel
                    .map(|channel| sql!("AND deliveries.channel = ?", channel)),
            )
            .then_if(paging.like("log"))
            .then(sql!("ORDER BY sequence DESC LIMIT ?", paging.limit() + 1));
        Ok(
            paging.take(self.deliveries_where(condition).await?, |delivery| {
                delivery.sequence
            }),
        )
    }

    pub async fn delivery(&self, caller: &Caller, id: DeliveryId) -> Result<DeliveryInfo> {
        let condition = sql!("WHERE id = ?", id)
            .then_if((caller.0.role != Role::Admin).then(|| sql!("AND owner = ?", caller.id())));
        self.deliveries_where(condition)
            .await?
            .pop()
            .ok_or_else(|| id.not_found())
    }

    /// Sends it again under the same id, with all its retries; one that is still pending is tried
    /// at once.
    pub async fn retry_delivery(&self, caller: &Caller, id: DeliveryId) -> Result<DeliveryInfo> {
        let DeliveryInfo {
            channel,
            kind,
            state,
            ..
        } = self.delivery(caller, id).await?;
        if !self.catalog().await?.channels.contains_key(&channel) {
            return Err(Error::conflict("its channel was deleted"));
        }
        if matches!(kind.as_str(), "confirmation" | "reset") && state != DeliveryState::Pending {
            return Err(Error::conflict(
                "a link is not sent again; ask for a new one",
            ));
        }
        self.replay(channel, &[id.0]).await?;
        self.delivery(caller, id).await
    }

    /// Sends the failed reports that fit again, other than those of channels that take none.
    /// Returns how many.
    pub async fn retry_failed(&self, caller: &Caller, filter: &ReplayFilter) -> Result<u64> {
        caller.require(if filter.all {
            Role::Admin
        } else {
            Role::Subscriber
        })?;
        let failed =
            sql!("SELECT channel, id FROM deliveries WHERE state = 'failed' AND kind = 'report'")
                .then_if((!filter.all).then(|| sql!("AND owner = ?", caller.id())))
                .then_if(
                    filter
                        .channel
                        .map(|channel| sql!("AND channel = ?", channel)),
                )
                .then_if(
                    filter
                        .since
                        .map(|span| sql!("AND created_at >= ?", self.now() - span)),
                );
        let mut by_channel: BTreeMap<ChannelId, Vec<i64>> = BTreeMap::new();
        for row in self.store.rows(failed).await? {
            by_channel
                .entry(ChannelId(row.number(0)?))
                .or_default()
                .push(row.number(1)?);
        }
        let catalog = self.catalog().await?;
        let mut count = 0;
        for (channel, ids) in by_channel {
            if catalog
                .channels
                .get(&channel)
                .is_some_and(|channel| channel.is_usable())
            {
                count += self.replay(channel, &ids).await?;
            }
        }
        Ok(count)
    }

    /// Each without what the user may no longer read, which may leave it with no items.
    async fn reports_where(
        &self,
        user: &User,
        condition: Statement,
        with_events: bool,
    ) -> Result<Vec<Report>> {
        let own = sql!(
            format!("SELECT id, created_at, body FROM deliveries WHERE owner = ? AND {IS_REPORT}"),
            user.id
        );
        let rows = self.store.rows(own.then(condition)).await?;
        let catalog = self.catalog().await?;
        let mut reports = Vec::new();
        for row in rows {
            let made = (DeliveryId(row.number(0)?), row.time(1)?);
            // A damaged report must not end a feed or a stream. Its delivery shows the damage.
            let mut content = crate::reports::read_or_empty(&row, 2);
            content.retain_readable(&catalog, user);
            reports.push(
                self.render_report(made, content, user, None, with_events)
                    .await?,
            );
        }
        Ok(reports)
    }

    /// What a delivery says. Only its own user may read it.
    pub async fn report(&self, caller: &Caller, id: DeliveryId) -> Result<Report> {
        self.reports_where(&caller.0, sql!("AND id = ?", id), true)
            .await?
            .pop()
            .ok_or_else(|| id.not_found())
    }

    /// The place in the caller's reports after `last`; without one, the end. A report that is no
    /// longer kept is older than all that are.
    pub async fn report_position(&self, caller: &Caller, last: Option<DeliveryId>) -> Result<i64> {
        let own = sql!(
            "SELECT sequence FROM deliveries WHERE owner = ?",
            caller.id()
        )
        .then_if(last.map(|id| sql!("AND id = ?", id)));
        self.store
            .number(own.then(sql!("ORDER BY sequence DESC LIMIT 1")))
            .await
    }

    /// The caller's next report after a position, and its own position.
    pub async fn next_report(
        &self,
        caller: &Caller,
        channel: Option<ChannelId>,
        mut position: i64,
    ) -> Result<Option<(i64, Report)>> {
        loop {
            let own = format!(
                "SELECT sequence, id FROM deliveries WHERE owner = ? AND {IS_REPORT} AND sequence > ?"
            );
            let later = sql!(own, caller.id(), position)
                .then_if(channel.map(|channel| sql!("AND channel = ?", channel)))
                .then(sql!("ORDER BY sequence LIMIT 1"));
            let Some(row) = self.store.row(later).await? else {
                return Ok(None);
            };
            position = row.number(0)?;
            let report = self.report(caller, DeliveryId(row.number(1)?)).await?;
            if !report.items.is_empty() {
                return Ok(Some((position, report)));
            }
        }
    }

    /// A feed's newest reports, for whoever has its secret.
    pub async fn feed(
        &self,
        id: ChannelId,
        secret: &str,
        format: &str,
    ) -> Result<(FeedHead, Vec<Report>)> {
        let (catalog, base) = (self.catalog().await?, &self.settings.public_url);
        let is_its_link = |own: &&std::sync::Arc<crate::catalog::Channel>| {
            own.spec.kind == "feed" && own.secret.as_ref().map(digest) == Some(digest(secret))
        };
        let found = catalog
            .channels
            .get(&id)
            .filter(is_its_link)
            .and_then(|own| Some((own, catalog.users.get(&own.user)?)));
        let (channel, user) =
            found.ok_or_else(|| Error::not_found("such feed; its link may have been replaced"))?;
        let newest = sql!(
            "AND channel = ? AND state = 'delivered' ORDER BY sequence DESC LIMIT ?",
            id,
            FEED_ENTRIES
        );
        let mut reports = self.reports_where(user, newest, false).await?;
        reports.retain(|report| !report.items.is_empty());
        let updated = reports
            .first()
            .map_or(channel.created_at.into(), |newest| newest.created_at);
        let own_url = format!("{base}/feeds/{id}/{secret}/{format}");
        Ok((
            FeedHead {
                id: id.to_string(),
                user: user.name.clone(),
                link: format!("{base}/"),
                own_url,
                updated,
            },
            reports,
        ))
    }
}
