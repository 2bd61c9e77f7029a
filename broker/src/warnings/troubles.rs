//! Data that fails to arrive: a source whose polls fail, or a scope whose last publication was
//! refused.
//!
//! Each is a row of `troubles`. Readers see it at once, and subscribers are told of it once it has
//! lasted.

use std::collections::BTreeSet;

use xsieve_notifiers::WarningKind;

use super::Announcements;
use crate::catalog::{Catalog, Subscription, View, is_glob};
use crate::reports::Entry;
use crate::rules::Notice;
use crate::store::codec::{pack, unpack};
use crate::store::{Batch, Row, Statement, sql};
use crate::{Broker, ChannelId, Result, Span, SubscriptionId, Time};

/// One failed poll is seldom worth a message. Subscribers are told after this many in a row, or
/// after this long.
const FAILURES_TO_TELL: i64 = 3;
const LASTING_TO_TELL: Span = Span::minutes(5);
/// The trouble of a source that is no longer configured, or of a scope that does not exist, is kept
/// for this long.
const ORPHANED_FOR: Span = Span::days(1);
const LONGEST_CAUSE: usize = 1000;
const END: &str = "UPDATE troubles SET is_over = 1, due_at = 0, version = version + 1";
const COLUMNS: &str = "view, scope, source, since, cause";

/// Where a view's data comes from.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub view: &'a str,
    pub scope: &'a str,
    /// Empty for publications.
    pub source: &'a str,
}

#[derive(Clone, Debug)]
pub(crate) struct Trouble {
    pub view: String,
    pub scope: String,
    pub source: String,
    pub since: Time,
    pub cause: String,
}

/// Who has been told of a trouble, and not yet of its end.
type Told = BTreeSet<(SubscriptionId, ChannelId)>;

impl Origin<'_> {
    fn row(self) -> Statement {
        sql!(
            "WHERE view = ? AND scope = ? AND source = ?",
            self.view,
            self.scope,
            self.source
        )
    }
}

/// For the commit of a publication.
pub(crate) fn end_refusals(view: &str, scope: &str) -> Statement {
    sql!(END)
        .then(
            Origin {
                view,
                scope,
                source: "",
            }
            .row(),
        )
        .then(sql!("AND is_over = 0"))
}

/// For a scope that is deleted, or with `None` for a whole view.
pub(crate) fn forget_troubles(view: &str, scope: Option<&str>) -> Statement {
    sql!("DELETE FROM troubles WHERE view = ?", view)
        .then_if(scope.map(|scope| sql!("AND scope = ? AND source = ''", scope)))
}

/// Has a view's troubles told to those who have begun to listen.
pub(crate) fn review_troubles(view: &str) -> Statement {
    sql!(
        "UPDATE troubles SET due_at = 0, version = version + 1 WHERE view = ?",
        view
    )
}

impl Trouble {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            view: row.text(0)?,
            scope: row.text(1)?,
            source: row.text(2)?,
            since: row.time(3)?,
            cause: row.text(4)?,
        })
    }

    fn origin(&self) -> Origin<'_> {
        Origin {
            view: &self.view,
            scope: &self.scope,
            source: &self.source,
        }
    }

    /// `None` for a source that names no scope, as it may feed any.
    pub fn only_scope(&self) -> Option<&str> {
        let may_feed_any =
            !self.source.is_empty() && (self.scope.is_empty() || is_glob(&self.scope));
        (!may_feed_any).then_some(&self.scope)
    }

    pub(super) fn concerns(&self, subscription: &Subscription) -> bool {
        self.only_scope()
            .is_none_or(|scope| subscription.spec().covers_scope(scope))
    }

    /// As in "its source has been failing since …".
    pub(super) fn described(&self, local_time: &str) -> String {
        match self.source.is_empty() {
            true => format!("its publications have been refused since {local_time}"),
            false => format!("its source has been failing since {local_time}"),
        }
    }
}

impl Broker {
    pub(crate) fn note_trouble(&self, origin: Origin<'_>, cause: &str) -> Statement {
        let now = self.now();
        let cause: String = cause
            .chars()
            .filter(|&c| c != '\0')
            .take(LONGEST_CAUSE)
            .collect();
        let upsert = "INSERT INTO troubles (view, scope, source, since, last_at, cause, due_at, told, failures, is_over, version) \
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1, 0, 0) ON CONFLICT (view, scope, source) DO UPDATE SET \
            since = CASE WHEN troubles.is_over = 1 THEN excluded.since ELSE troubles.since END, \
            due_at = CASE WHEN troubles.failures + 1 = ? THEN 0 ELSE troubles.due_at END, \
            failures = CASE WHEN troubles.is_over = 1 THEN 1 ELSE troubles.failures + 1 END, \
            version = troubles.version + troubles.is_over, is_over = 0, last_at = excluded.last_at, cause = excluded.cause";
        let Origin {
            view,
            scope,
            source,
        } = origin;
        sql!(
            upsert,
            view,
            scope,
            source,
            now,
            now,
            cause,
            now + LASTING_TO_TELL,
            pack(&Told::new()),
            FAILURES_TO_TELL
        )
    }

    /// For a poll that succeeds. It also stands in for the view's sources that are no longer
    /// configured.
    pub(crate) fn end_troubles_of_source(&self, view: &str, source: &str) -> Statement {
        let sources = self.sources();
        let others = sources
            .iter()
            .filter(|other| other.view == view && other.name != source);
        let unaffected = others.map(|other| other.name.as_str()).chain([""]);
        sql!(END)
            .then(sql!(
                "WHERE is_over = 0 AND view = ? AND source NOT IN",
                view
            ))
            .list(unaffected)
    }

    /// Those that go on in these views, oldest first.
    pub(crate) async fn troubles_of(&self, views: &[&str]) -> Result<Vec<Trouble>> {
        let mut troubles = Vec::new();
        let lasting = sql!(format!(
            "SELECT {COLUMNS} FROM troubles WHERE is_over = 0 AND view IN"
        ));
        for row in self.store.rows_among(lasting, views).await? {
            troubles.push(Trouble::read(&row)?);
        }
        troubles.retain(|trouble| !self.has_lost_its_source(trouble));
        troubles.sort_by_key(|trouble| trouble.since);
        Ok(troubles)
    }

    fn has_lost_its_source(&self, trouble: &Trouble) -> bool {
        let is_its_source = |source: &crate::PolledSource| {
            (&source.name, &source.view, &source.scope)
                == (&trouble.source, &trouble.view, &trouble.scope)
        };
        !trouble.source.is_empty() && !self.sources().iter().any(is_its_source)
    }

    pub(crate) async fn forget_orphaned_troubles(&self) -> Result {
        let old = sql!(
            format!("SELECT {COLUMNS} FROM troubles WHERE last_at < ?"),
            self.now() - ORPHANED_FOR
        );
        for trouble in self.store.all(old, Trouble::read).await? {
            let has_no_scope = trouble.source.is_empty() && !self.has_had_data(&trouble).await?;
            if has_no_scope || self.has_lost_its_source(&trouble) {
                self.store
                    .write(sql!("DELETE FROM troubles").then(trouble.origin().row()))
                    .await?;
            }
        }
        Ok(())
    }

    async fn has_had_data(&self, trouble: &Trouble) -> Result<bool> {
        let scopes = sql!("SELECT 1 FROM scopes WHERE view = ?", &trouble.view)
            .then_if(
                trouble
                    .only_scope()
                    .map(|scope| sql!("AND name = ?", scope)),
            )
            .then(sql!("LIMIT 1"));
        Ok(self.store.row(scopes).await?.is_some())
    }

    pub(crate) async fn tell_due_troubles(&self) -> Result {
        let due = format!(
            "SELECT {COLUMNS}, version, failures, is_over, told FROM troubles WHERE due_at <= ?"
        );
        for row in self.store.rows(sql!(due, self.now())).await? {
            // Read after the row, so that it has the change that made the row due.
            let catalog = self.catalog().await?;
            let batch = self.bring_trouble_up_to_date(&catalog, &row).await?;
            if self.store.try_write(batch).await? {
                self.wake_reporter.notify_one();
            }
        }
        Ok(())
    }

    async fn bring_trouble_up_to_date(&self, catalog: &Catalog, row: &Row) -> Result<Batch> {
        let now = self.now();
        let trouble = Trouble::read(row)?;
        let unchanged = trouble
            .origin()
            .row()
            .then(sql!("AND version = ?", row.number(5)?));
        let mut told: Told = unpack(&row.bytes(8)?).unwrap_or_default();
        let mut announcements = Announcements::default();
        let view = catalog
            .views
            .get(&trouble.view)
            .filter(|_| row.number(7).is_ok_and(|is_over| is_over == 0));
        let Some(view) = view else {
            let notice =
                Notice::end_of_warning(WarningKind::Data, "its data is arriving again", now);
            for (id, channel) in told {
                if let Some(subscription) = catalog.subscriptions.get(&id) {
                    announcements.add(
                        subscription,
                        channel,
                        entry_about(&trouble, id, notice.clone()),
                    );
                }
            }
            let mut batch = Batch::guarded(sql!("DELETE FROM troubles").then(unchanged));
            announcements.write(now, &mut batch);
            return Ok(batch);
        };

        let failures = row.number(6)?;
        let ripe_at = trouble.since + LASTING_TO_TELL;
        let is_ripe = failures >= FAILURES_TO_TELL || ripe_at <= now;
        // With `stale_after`, the view itself says how long it may go without data before anyone is
        // told.
        let will_go_stale =
            view.spec().stale_after.is_some() && self.has_had_data(&trouble).await?;
        if is_ripe && !will_go_stale && !self.has_lost_its_source(&trouble) {
            for (subscription, channel) in listeners(catalog, view, &trouble) {
                if told.insert((subscription.id(), channel)) {
                    let warning = self.warning_of(catalog, view, &trouble, channel);
                    announcements.add(
                        subscription,
                        channel,
                        entry_about(&trouble, subscription.id(), warning),
                    );
                }
            }
        }
        let update = sql!(
            "UPDATE troubles SET version = version + 1, told = ?, due_at = ?",
            pack(&told),
            (!is_ripe).then_some(ripe_at)
        );
        let still_unripe = (!is_ripe).then(|| sql!("AND failures < ?", FAILURES_TO_TELL));
        let mut batch = Batch::guarded(update.then(unchanged).then_if(still_unripe));
        announcements.write(now, &mut batch);
        Ok(batch)
    }

    /// The cause may name hosts and files, so it goes only to those who could mend it.
    fn warning_of(
        &self,
        catalog: &Catalog,
        view: &View,
        trouble: &Trouble,
        channel: ChannelId,
    ) -> Notice {
        let user = catalog
            .channels
            .get(&channel)
            .and_then(|channel| catalog.users.get(&channel.user));
        let since = catalog.local_time(user.map(|user| user.id).unwrap_or_default(), trouble.since);
        let mut message = format!(
            "{}, so its alerts stay as they were and no new ones open",
            trouble.described(&since)
        );
        if user.is_some_and(|user| catalog.can_change(user, view)) {
            message = format!("{message}: {}", trouble.cause);
        }
        Notice::warning(WarningKind::Data, message, self.now())
    }
}

fn entry_about(trouble: &Trouble, subscription: SubscriptionId, notice: Notice) -> Entry {
    Entry::new(
        subscription,
        &trouble.view,
        trouble.only_scope().unwrap_or_default(),
        notice,
    )
}

fn listeners<'c>(
    catalog: &'c Catalog,
    view: &'c View,
    trouble: &Trouble,
) -> Vec<(&'c Subscription, ChannelId)> {
    let is_blinded = |subscription: &Subscription| {
        crate::catalog::glob_matches(&subscription.spec().view, view.name())
            && trouble.concerns(subscription)
    };
    let of_view = catalog
        .matchers(view.name())
        .into_iter()
        .flat_map(|matcher| matcher.subscriptions());
    let blinded = of_view
        .filter(|subscription| is_blinded(subscription))
        .collect();
    let mut listeners = Vec::new();
    for subscription in catalog.with_their_patterns(blinded) {
        for &channel in &subscription.spec().channels {
            let is_usable = catalog
                .channels
                .get(&channel)
                .is_some_and(|channel| channel.is_usable());
            if is_usable && catalog.may_hear(channel, subscription.record.owner, view) {
                listeners.push((subscription, channel));
            }
        }
    }
    listeners
}
