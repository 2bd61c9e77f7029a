//! `alerts`: one row for each episode of a key under a subscription.
//!
//! Only the journal's worker writes here, so the table is a little behind what has been committed.
//! The column `state` has the state's place in [`AlertState::ALL`], which makes 0 open.

use std::collections::BTreeMap;

use xsieve_engine::catalog::Grounds;
use xsieve_engine::journal::{AlertRow, FurtherColumns, read_alert_body};
use xsieve_engine::reports::StoredAlert;
use xsieve_engine::rules::Alert;
use xsieve_engine::summary::Grouping;
use xsieve_engine::{AlertId, AlertState, Error, Result, SubscriptionId, Time, UserId};

use super::Listing;
use super::listing::containing;
use super::purge::delete_gradually;
use super::scopes::ScopeVersion;
use crate::{Batch, Row, Statement, Store, Value, off_thread, row, sql};

pub use super::alert_selection::{HiddenAlerts, Selection, Subscribed};

const SELECT: &str = "SELECT id, subscription, owner, grounds, key, opened_at, state, \
    ended_at, body, view, scope FROM alerts WHERE";
const INSERT: &str = "INSERT INTO alerts (id, subscription, owner, view, scope, key, \
    opened_at, state, ended_at, live, acknowledged, event, version, body, grounds, severity, host)";
const SEARCHED: &str = "coalesce(key, view) || ' ' || scope || ' ' || coalesce(host, '')";

const ALERTS_AT_ONCE: usize = 10_000;

pub(super) fn number_of(state: AlertState) -> usize {
    let place = AlertState::ALL.iter().position(|&known| known == state);
    place.unwrap_or_default()
}

/// An alert as it is about to be written.
pub(crate) struct AlertWrite<'a> {
    pub row: &'a AlertRow<'a>,
    pub columns: FurtherColumns<'a>,
    pub view: &'a str,
    pub scope: &'a str,
    pub version: ScopeVersion,
}

impl AlertWrite<'_> {
    fn values(&self) -> [Value; 17] {
        let row = self.row;
        row![
            row.id,
            row.subscription,
            row.owner,
            self.view,
            self.scope,
            row.key.map(String::from),
            row.opened_at,
            number_of(row.state),
            row.ended_at,
            row.is_live,
            row.is_acknowledged,
            row.event,
            self.version.0,
            row.body.to_vec(),
            self.columns.grounds as i64,
            self.columns.severity as i64,
            self.columns.host.map(String::from)
        ]
    }
}

fn select_from(selection: &Selection<'_>) -> Statement {
    sql!(SELECT).then(selection.condition())
}

fn read_alert(row: &Row) -> Result<Alert> {
    let state: u64 = row.read("state")?;
    let state = AlertState::ALL.get(state as usize).copied();
    let grounds: u64 = row.read("grounds")?;
    let grounds = Grounds::ALL.get(grounds as usize).copied();
    let body: Vec<u8> = row.read("body")?;
    let key: Option<String> = row.read("key")?;
    Ok(Alert {
        id: row.read("id")?,
        subscription: row.read("subscription")?,
        owner: row.read("owner")?,
        grounds: grounds.unwrap_or_default(),
        key: key.map(Into::into),
        opened_at: row.read("opened_at")?,
        state: state.ok_or_else(|| Error::internal("an alert's state is unknown"))?,
        ended_at: row.read("ended_at")?,
        ..read_alert_body(&body)?
    })
}

fn read_stored(row: &Row) -> Result<StoredAlert> {
    Ok(StoredAlert {
        alert: read_alert(row)?,
        view: row.read("view")?,
        scope: row.read("scope")?,
    })
}

/// A damaged row is left out, so that it cannot keep the others from being told.
fn read_undamaged_in_order(rows: &[Row]) -> Result<Vec<StoredAlert>> {
    let mut alerts = Vec::new();
    for row in rows {
        match read_stored(row) {
            Ok(alert) => alerts.push(alert),
            Err(error) => {
                let alert: AlertId = row.read("id")?;
                tracing::error!(%alert, "cannot read an alert: {error}");
            }
        }
    }
    alerts.sort_by_key(|stored| stored.alert.id);
    // An alert that was asked for twice may be in two queries' rows.
    alerts.dedup_by_key(|stored| stored.alert.id);
    Ok(alerts)
}

/// Reads some of a scope's alerts, a page at a time, in the order in which they last changed.
pub struct ScopePages<'a> {
    view: &'a str,
    scope: &'a str,
    is_live: bool,
    /// All up to this version and id have been read.
    version: i64,
    id: AlertId,
}

impl<'a> ScopePages<'a> {
    /// Gives those that changed after a version, or without one all.
    pub fn new(view: &'a str, scope: &'a str, is_live: bool, after: Option<ScopeVersion>) -> Self {
        Self {
            view,
            scope,
            is_live,
            version: after.map_or(-1, |version| version.0),
            id: AlertId(i64::MAX),
        }
    }

    pub async fn next(&mut self, store: &Store) -> Result<Option<Vec<Alert>>> {
        // As two queries, each is one range of the index.
        let mut rows = Vec::new();
        if self.id < AlertId(i64::MAX) {
            let same_version = sql!("version = ? AND id > ?", self.version, self.id);
            rows = store.rows(self.select(same_version)).await?;
        }
        if rows.is_empty() {
            rows = store
                .rows(self.select(sql!("version > ?", self.version)))
                .await?;
        }
        let Some(last) = rows.last() else {
            return Ok(None);
        };

        self.version = last.read("version")?;
        self.id = last.read("id")?;
        let read = move || rows.into_iter().map(|row| read_alert(&row)).collect();
        off_thread::<Result<_>>(read).await?.map(Some)
    }

    fn select(&self, range: Statement) -> Statement {
        let select = "SELECT id, subscription, owner, grounds, key, opened_at, state, \
                      ended_at, body, version FROM alerts \
                      WHERE view = ? AND scope = ? AND live = ? AND";
        sql!(select, self.view, self.scope, self.is_live)
            .then(range)
            .then(sql!("ORDER BY version, id LIMIT ?", ALERTS_AT_ONCE))
    }
}

/// A subscription's open alerts in every scope but one.
pub struct OpenElsewhere<'a> {
    pub subscription: SubscriptionId,
    pub view: &'a str,
    pub scope: &'a str,
    /// Only other views' scopes of the same name count.
    pub is_of_same_scope: bool,
}

impl OpenElsewhere<'_> {
    fn select(&self) -> Statement {
        let condition = "state = 0 AND subscription = ? AND NOT (view = ? AND scope = ?)";
        sql!(SELECT)
            .then(sql!(condition, self.subscription, self.view, self.scope))
            .then_if(
                self.is_of_same_scope
                    .then(|| sql!("AND scope = ?", self.scope)),
            )
    }

    pub async fn exists(&self, store: &Store) -> Result<bool> {
        let rows = store.rows(self.select().then(sql!("LIMIT 1"))).await?;
        Ok(!rows.is_empty())
    }

    /// Gives those that have one of the keys, or without keys all.
    pub async fn list(&self, store: &Store, keys: Option<Vec<&str>>) -> Result<Vec<Alert>> {
        let select = self
            .select()
            .then_if(keys.map(|keys| sql!("AND key IN").list(keys)));
        store.all(select, read_alert).await
    }

    /// Gives those that are about one of the hosts, or without hosts all.
    pub async fn on_hosts(
        &self,
        store: &Store,
        hosts: Option<Vec<&str>>,
    ) -> Result<Vec<StoredAlert>> {
        let has_host = hosts.map(|hosts| sql!("AND coalesce(host, scope) IN").list(hosts));
        store
            .all(self.select().then_if(has_host), read_stored)
            .await
    }
}

/// They come oldest first, without the damaged ones.
pub async fn with_ids(store: &Store, ids: &[AlertId]) -> Result<Vec<StoredAlert>> {
    let rows = store
        .rows_among(sql!(SELECT).then(sql!("id IN")), ids)
        .await?;
    read_undamaged_in_order(&rows)
}

/// They come oldest first.
pub async fn live_ids(store: &Store, subscriptions: &Subscribed) -> Result<Vec<AlertId>> {
    // Each condition has an index, so the alerts that are over cost nothing.
    ids_where(
        store,
        subscriptions,
        &["state = 0", "live = 1 AND state <> 0"],
    )
    .await
}

/// They come oldest first.
pub async fn open_ids(store: &Store, subscriptions: &Subscribed) -> Result<Vec<AlertId>> {
    ids_where(store, subscriptions, &["state = 0"]).await
}

/// The subscriptions' alerts that meet any of the conditions.
async fn ids_where(
    store: &Store,
    subscriptions: &Subscribed,
    conditions: &[&'static str],
) -> Result<Vec<AlertId>> {
    let mut ids: Vec<AlertId> = Vec::new();
    for &condition in conditions {
        let select = sql!("SELECT id FROM alerts WHERE").then(sql!(condition));
        for chunk in subscriptions.narrow(select) {
            ids.extend(store.all(chunk, |row| row.read::<AlertId>("id")).await?);
        }
    }
    ids.sort_unstable();
    // An alert that ends between two queries may be in both.
    ids.dedup();
    Ok(ids)
}

/// Those of the alerts that are open, and that nobody has acknowledged.
pub async fn unanswered_among(store: &Store, ids: &[AlertId]) -> Result<Vec<AlertId>> {
    let select = sql!("SELECT id FROM alerts WHERE state = 0 AND acknowledged = 0 AND id IN");
    let rows = store.rows_among(select, ids).await?;
    rows.iter().map(|row| row.read("id")).collect()
}

/// A subscription with no open alert is left out.
pub async fn count_open_by_subscription(
    store: &Store,
    subscriptions: &Subscribed,
    hidden: &HiddenAlerts<'_>,
) -> Result<BTreeMap<SubscriptionId, u64>> {
    let mut select = sql!("SELECT subscription, count(*) AS total FROM alerts WHERE state = 0");
    hidden.exclude_from(&mut select);
    let mut counts = BTreeMap::new();
    for chunk in subscriptions.narrow(select) {
        for row in store
            .rows(chunk.then(sql!("GROUP BY subscription")))
            .await?
        {
            counts.insert(row.read("subscription")?, row.read("total")?);
        }
    }
    Ok(counts)
}

/// The alerts of a subscription that are still kept, whoever they belong to.
#[derive(Default)]
pub struct AlertTotals {
    pub all: u64,
    pub open: u64,
    pub acknowledged: u64,
}

pub async fn totals(store: &Store, subscription: SubscriptionId) -> Result<AlertTotals> {
    let select = "SELECT count(*) AS total, count(*) FILTER (WHERE state = 0) AS still_open, \
                  count(*) FILTER (WHERE state = 0 AND acknowledged = 1) AS answered \
                  FROM alerts WHERE subscription = ?";
    let read = |row: &Row| {
        Ok(AlertTotals {
            all: row.read("total")?,
            open: row.read("still_open")?,
            acknowledged: row.read("answered")?,
        })
    };
    let totals = store.first(sql!(select, subscription), read).await?;
    Ok(totals.unwrap_or_default())
}

/// Everybody for whom a subscription for owners has an alert that is still kept.
pub async fn recipients(store: &Store, subscription: SubscriptionId) -> Result<Vec<UserId>> {
    let select = "SELECT DISTINCT owner FROM alerts WHERE subscription = ?";
    store
        .all(sql!(select, subscription), |row| row.read("owner"))
        .await
}

/// The open alerts of a view, over all subscribers.
pub struct OpenInView {
    pub all: i64,
    pub acknowledged: i64,
}

pub async fn count_open_in_view(store: &Store, view: &str) -> Result<OpenInView> {
    let count = sql!(
        "SELECT count(*) FROM alerts WHERE view = ? AND live = 1 AND state = 0",
        view
    );
    let count_acknowledged = count.clone().then(sql!("AND acknowledged = 1"));
    Ok(OpenInView {
        all: store.number(count).await?,
        acknowledged: store.number(count_acknowledged).await?,
    })
}

pub async fn count(store: &Store, selection: &Selection<'_>, search: Option<&str>) -> Result<u64> {
    let count = sql!("SELECT count(*) FROM alerts WHERE")
        .then(selection.condition())
        .then_if(containing(SEARCHED, search));
    Ok(store.number(count).await? as u64)
}

pub struct SubscriptionCount {
    pub subscription: SubscriptionId,
    pub all: u64,
    pub unacknowledged: u64,
}

/// A subscription with no alert in the selection is left out.
pub async fn count_by_subscription(
    store: &Store,
    selection: &Selection<'_>,
) -> Result<Vec<SubscriptionCount>> {
    let select = "SELECT subscription, count(*) AS total, \
        count(*) FILTER (WHERE acknowledged = 0) AS unacknowledged FROM alerts WHERE";
    let select = sql!(select)
        .then(selection.condition())
        .then(sql!("GROUP BY subscription"));
    let read = |row: &Row| {
        Ok(SubscriptionCount {
            subscription: row.read("subscription")?,
            all: row.read("total")?,
            unacknowledged: row.read("unacknowledged")?,
        })
    };
    store.all(select, read).await
}

/// They come newest first. Without a state in the selection, the query has to sort.
pub async fn list(
    store: &Store,
    selection: &Selection<'_>,
    before: AlertId,
    listing: Listing<'_>,
) -> Result<Vec<StoredAlert>> {
    let select = select_from(selection).then(sql!("AND id < ?", before));
    store
        .all(listing.finish(select, SEARCHED, "id DESC"), read_stored)
        .await
}

pub async fn search(
    store: &Store,
    selection: &Selection<'_>,
    search: Option<&str>,
) -> Result<Vec<StoredAlert>> {
    let select = select_from(selection).then_if(containing(SEARCHED, search));
    let rows = store.rows(select).await?;
    // There may be a million, so each row is freed once it is read.
    off_thread(move || rows.into_iter().map(|row| read_stored(&row)).collect()).await?
}

/// Adds the alerts to `state` a group at a time, and each group's in the order in which they opened.
///
/// The database sorts them, on disk if they are many.
pub async fn fold_by_group<S: Send + 'static>(
    store: &Store,
    selection: &Selection<'_>,
    search: Option<&str>,
    grouping: Grouping,
    state: S,
    add: impl Fn(&mut S, &StoredAlert) + Send + 'static,
) -> Result<S> {
    let order = match grouping {
        Grouping::Key => "ORDER BY view, scope, key, opened_at",
        Grouping::Scope => "ORDER BY view, scope, opened_at",
        Grouping::Subscription => "ORDER BY subscription, opened_at",
    };
    let select = select_from(selection)
        .then_if(containing(SEARCHED, search))
        .then(sql!(order));
    let add_row = move |state: &mut S, row: &Row| {
        add(state, &read_stored(row)?);
        Ok(())
    };
    store.fold(select, state, add_row).await
}

pub async fn among(
    store: &Store,
    selection: &Selection<'_>,
    ids: &[AlertId],
) -> Result<Vec<StoredAlert>> {
    let select = select_from(selection).then(sql!("AND id IN"));
    let rows = store.rows_among(select, ids).await?;
    rows.iter().map(read_stored).collect()
}

/// `code` is what [`AlertId::read_code`] gives.
pub async fn with_code(
    store: &Store,
    selection: &Selection<'_>,
    code: i64,
) -> Result<Vec<StoredAlert>> {
    let has_code = sql!("AND id % ? = ?", AlertId::CODES, code);
    store
        .all(select_from(selection).then(has_code), read_stored)
        .await
}

pub(crate) fn insert(batch: &mut Batch, alerts: &[AlertWrite<'_>]) {
    batch.insert(INSERT, alerts.iter().map(AlertWrite::values), "");
}

pub(crate) fn update(batch: &mut Batch, alerts: &[AlertWrite<'_>]) {
    let replace = "ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, key = excluded.key, \
        state = excluded.state, ended_at = excluded.ended_at, live = excluded.live, \
        acknowledged = excluded.acknowledged, event = excluded.event, \
        version = excluded.version, body = excluded.body, grounds = excluded.grounds, \
        severity = excluded.severity, host = excluded.host";
    batch.insert(INSERT, alerts.iter().map(AlertWrite::values), replace);
}

/// Selects the view and scope of some of an owner's live alerts.
pub(crate) fn scopes_with_live(
    owner: i64,
    subscription: Option<SubscriptionId>,
    view: Option<&str>,
    scope: Option<&str>,
) -> Statement {
    let whose = match subscription {
        Some(subscription) => sql!("subscription = ?", subscription),
        None => sql!("owner = ?", owner),
    };
    let place = sql!("")
        .then_if(view.map(|view| sql!("AND view = ?", view)))
        .then_if(scope.map(|scope| sql!("AND scope = ?", scope)));

    sql!("SELECT view, scope FROM (SELECT view, scope FROM alerts WHERE state = 0 AND")
        .then(whose.clone())
        .then(sql!(
            "UNION SELECT view, scope FROM alerts WHERE live = 1 AND state <> 0 AND"
        ))
        .then(whose)
        .then(sql!(") AS live WHERE 1 = 1"))
        .then(place)
}

/// What was seen as a record's owner stays with that owner.
pub(crate) fn hand_over(subscription: SubscriptionId, owner: i64) -> Statement {
    let update = "UPDATE alerts SET owner = ? WHERE grounds = 0 AND subscription = ?";
    sql!(update, owner, subscription)
}

pub(crate) fn cancel_in_view(view: &str, now: Time) -> Statement {
    let update = "UPDATE alerts SET live = 0, ended_at = coalesce(ended_at, ?), \
        state = CASE WHEN state = 0 THEN ? ELSE state END \
        WHERE view = ? AND live = 1";
    sql!(update, now, number_of(AlertState::Cancelled), view)
}

pub async fn purge_ended(store: &Store, before: Time) -> Result {
    let ended = sql!(
        "SELECT id FROM alerts WHERE live = 0 AND ended_at < ?",
        before
    );
    delete_gradually(store, "alerts", ended).await
}
