//! Making the reports that are due. It needs no lease, as each is one guarded write.

use std::sync::Arc;

use tokio::sync::{OnceCell, Semaphore};
use tokio_util::task::TaskTracker;
use xsieve_engine::catalog::{Catalog, Channel};
use xsieve_engine::deliveries::{DeliveryKind, LONGEST_URGENT_PAUSE};
use xsieve_engine::reports::{
    Content, Debt, NoticeSorter, alerts_only_reminded_of, drop_disowned, keep_reminders_of,
    next_catch_up, sum_up_released,
};
use xsieve_engine::rules::ReportSchedule;
use xsieve_engine::{ChannelId, DeliveryId, Result, Span};
use xsieve_store::Batch;
use xsieve_store::tables::channel_queues::{self, DueCatchUp};
use xsieve_store::tables::deliveries::{self, NewDelivery};
use xsieve_store::tables::notices::Pages;
use xsieve_store::tables::report_schedules::{self, DueSchedule};
use xsieve_store::tables::{alerts, catalog, notices};

use super::composer::Composer;
use super::live_alerts::ALERTS_READ_AT_ONCE;
use super::recall;
use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::base::queueing::{enqueue_reports, log_finished, note_debt, settle_debts};
use crate::base::under_way::{self, UnderWay};

// Large reports take turns among themselves, so that a small one never waits for them.
const SMALL_REPORTS_AT_ONCE: usize = 16;
const LARGE_REPORTS_AT_ONCE: usize = 4;
/// A report is large if its notices are stored in more than this.
const LARGE_REPORT_BYTES: u64 = 32 << 10;
/// A catch-up that cannot be made now is tried again after this long.
const CATCH_UP_PAUSE: Span = Span::minutes(1);

pub(crate) struct Reporter {
    node: Arc<Node>,
    catalog: Arc<CatalogCache>,
    kinds: Arc<ChannelKinds>,
    composer: Arc<Composer>,
    reports: Arc<UnderWay<(ChannelId, ReportSchedule)>>,
    catch_ups: Arc<UnderWay<ChannelId>>,
    small_turns: Semaphore,
    large_turns: Semaphore,
}

impl Reporter {
    pub fn new(
        node: Arc<Node>,
        catalog: Arc<CatalogCache>,
        kinds: Arc<ChannelKinds>,
        composer: Arc<Composer>,
    ) -> Self {
        Self {
            node,
            catalog,
            kinds,
            composer,
            reports: Arc::default(),
            catch_ups: Arc::default(),
            small_turns: Semaphore::new(SMALL_REPORTS_AT_ONCE),
            large_turns: Semaphore::new(LARGE_REPORTS_AT_ONCE),
        }
    }

    /// Has the news looked at again that silences no longer hold back.
    pub async fn release_holds(&self) -> Result {
        if notices::release_due_holds(&self.node.store, self.node.now()).await? {
            self.node.wakeups.reporter.notify_one();
        }
        Ok(())
    }

    /// Starts a task for each schedule that is due, and waits for none of them.
    pub async fn start_due_reports(self: &Arc<Self>, tasks: &TaskTracker) -> Result {
        let find = report_schedules::due(&self.node.store, self.node.now());
        let (due, has_left_some) = self
            .reports
            .claim(find, |due| (due.channel, due.schedule))
            .await?;
        if has_left_some {
            self.node.wakeups.reporter.notify_one();
        }

        let journal_applied = Arc::new(OnceCell::new());
        for (due, claim) in due {
            let reporter = self.clone();
            let journal_applied = journal_applied.clone();
            let work = async move {
                match reporter.look_at(&due, &journal_applied).await {
                    Ok(()) => {
                        if claim.finish() {
                            reporter.node.wakeups.reporter.notify_one();
                        }
                    }
                    Err(error) => {
                        tracing::error!(channel = %due.channel, "cannot make a report: {error}")
                    }
                }
            };
            under_way::start(tasks, Box::pin(work));
        }
        Ok(())
    }

    /// Makes the schedule's report, or works out when its frequency will allow one.
    ///
    /// The reports that are found due together share `journal_applied`, so that is done once.
    async fn look_at(&self, due: &DueSchedule, journal_applied: &OnceCell<()>) -> Result {
        let mut turn = self.small_turns.acquire().await;
        let store = &self.node.store;
        let catalog = self.catalog.current().await?;
        let now = self.node.now();
        let mut batch = Batch::guarded(due.claim());

        let Some(channel) = catalog.channels.get(&due.channel) else {
            due.delete_with_notices(&mut batch);
            return self.commit(batch).await;
        };
        let frequency = catalog.frequency(channel, due.schedule);
        let allowed_at = frequency.due(due.times.waiting_since, due.times.reported_at, now);
        let critical_at = frequency.due_if_critical(allowed_at, due.times.hurried_at, now);
        let is_early = allowed_at > now;
        if is_early && !(due.has_urgent_news && critical_at <= now) {
            batch.push(due.postpone(allowed_at, critical_at));
            return self.commit(batch).await;
        }

        // Acknowledged news that is still in the journal must not wait for a whole interval more.
        if frequency.gathers_news() {
            drop(turn);
            let apply = async || self.node.store_up_to_date().await.map(drop);
            journal_applied.get_or_try_init(apply).await?;
            turn = self.small_turns.acquire().await;
        }
        let mut waiting = Pages::new(due.channel, Some(due.schedule));
        if waiting.stored_bytes(store).await? > LARGE_REPORT_BYTES || frequency.lists_open {
            drop(turn);
            turn = self.large_turns.acquire().await;
        }
        // The catalog is read again, so that it knows every subscription and channel that the
        // notices come from.
        let catalog = self.catalog.current().await?;
        let Some(channel) = catalog.channels.get(&due.channel) else {
            return Ok(());
        };
        let mut sorter = NoticeSorter::new(&catalog, channel, self.node.now());
        if is_early {
            self.find_critical_news(due, &mut sorter).await?;
        }
        let mut content = self.take_news(&mut batch, sorter, channel, waiting).await?;

        if is_early {
            // The other news keeps its time, however often critical news goes ahead of it.
            batch.push(due.postpone(allowed_at, now));
        } else {
            if frequency.lists_open && channel.is_usable() {
                self.add_open_alerts(&catalog, channel, due.schedule, &mut content)
                    .await?;
            }
            let next_digest = frequency
                .lists_open
                .then(|| frequency.due(now, Some(now), now));
            batch.push(due.wait_anew(now, next_digest));
        }

        // A disabled channel gets its report too. The outbox fails it, and so keeps it for when the
        // channel is enabled.
        if !content.entries.is_empty() || !content.omitted.is_empty() {
            content.escalated = due.schedule == ReportSchedule::ESCALATION;
            let parts = self.composer.compose(&catalog, channel, content).await?;
            if !is_early {
                batch.push(due.note_report(now));
            }
            if due.has_urgent_news {
                batch.push(due.note_critical_report(now));
            }
            enqueue_reports(&self.node, &mut batch, channel, &parts, now);
            if parts.iter().any(Content::has_urgent_news)
                && self.kinds.takes_extra_attempts(channel)
            {
                let latest = now + LONGEST_URGENT_PAUSE;
                batch.push(channel_queues::shorten_pause(channel.id, latest));
            }
        }
        let committed = self.commit_and_wake(batch, channel).await;
        drop(turn);
        committed
    }

    async fn find_critical_news(&self, due: &DueSchedule, sorter: &mut NoticeSorter<'_>) -> Result {
        let store = &self.node.store;
        sorter.start_hurrying();
        let mut urgent = Pages::urgent(due.channel, due.schedule);
        while let Some(page) = urgent.next(store).await? {
            let marks = recall::silence_marks(store, &page, sorter).await?;
            sorter.hurry(page, &marks);
        }
        Ok(())
    }

    /// Gives what can be told now. The batch takes that out of the store, and leaves the rest there.
    async fn take_news(
        &self,
        batch: &mut Batch,
        mut sorter: NoticeSorter<'_>,
        channel: &Channel,
        mut waiting: Pages,
    ) -> Result<Content> {
        let store = &self.node.store;
        let mut overflow = self.composer.overflow_of(channel);
        let mut content = Content::default();
        let mut is_damaged = false;

        while let Some(page) = waiting.next(store).await? {
            is_damaged |= page.iter().any(|row| row.entries.is_none());
            let marks = recall::silence_marks(store, &page, &sorter).await?;
            let sorted = sorter.sort_out(page, &marks);
            for held in sorted.held {
                batch.push(notices::hold(held));
            }
            notices::delete(batch, &sorted.emptied);
            content.entries.extend(sorted.due);

            if let Some(overflow) = &mut overflow
                && overflow.is_needed_by(&content)
            {
                self.drop_needless(&mut content).await?;
                overflow.make_room(&mut content);
            }
        }

        self.drop_needless(&mut content).await?;
        if let Some(overflow) = overflow {
            overflow.finish(&mut content);
        }
        if is_damaged {
            self.log_damaged_report(batch, channel);
        }
        Ok(content)
    }

    async fn add_open_alerts(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        schedule: ReportSchedule,
        content: &mut Content,
    ) -> Result {
        let store = &self.node.store;
        let now = self.node.now();
        let open = recall::open_besides(store, catalog, channel, schedule, content).await?;
        let mut overflow = self.composer.overflow_of(channel);
        for ids in open.chunks(ALERTS_READ_AT_ONCE) {
            let ongoing = recall::ongoing(store, catalog, channel, ids, now).await?;
            content.entries.extend(ongoing);
            if let Some(overflow) = &mut overflow {
                overflow.make_room_if_needed(content);
            }
        }
        if let Some(overflow) = overflow {
            overflow.finish(content);
        }
        Ok(())
    }

    async fn drop_needless(&self, content: &mut Content) -> Result {
        let entries = &mut content.entries;
        sum_up_released(entries);
        drop_disowned(entries);
        let reminded_of = alerts_only_reminded_of(entries);
        if !reminded_of.is_empty() {
            // An acknowledgement may still be in the journal.
            self.node.store_up_to_date().await?;
        }
        let unanswered = alerts::unanswered_among(&self.node.store, &reminded_of).await?;
        keep_reminders_of(entries, unanswered);
        Ok(())
    }

    /// Logs a report that could not even be made, so that it shows and is made up for.
    fn log_damaged_report(&self, batch: &mut Batch, channel: &Channel) {
        let now = self.node.now();
        let id = DeliveryId(self.node.next_id());
        let outcome = self.kinds.count_damaged_report(channel);
        let nothing = Content::default();
        let report = NewDelivery::pending(id, DeliveryKind::Report, &nothing);
        log_finished(batch, channel, report, &outcome, now);
        note_debt(batch, channel, id, Debt::Missed);
        batch.push(channel_queues::plan_catch_up(
            channel.id,
            next_catch_up(now, now),
        ));
    }

    /// Brings up to date the channels that are owed something, and that no news has come for.
    pub async fn start_due_catch_ups(self: &Arc<Self>, tasks: &TaskTracker) -> Result {
        let find = channel_queues::due_catch_ups(&self.node.store, self.node.now());
        let (due, _) = self.catch_ups.claim(find, |due| due.channel).await?;
        for (due, claim) in due {
            let reporter = self.clone();
            let work = async move {
                let _turn = reporter.large_turns.acquire().await;
                if let Err(error) = reporter.make_catch_up(due).await {
                    tracing::error!(channel = %due.channel, "cannot bring a channel up to date: {error}");
                    reporter.postpone_catch_up(due.channel).await;
                }
                drop(claim);
            };
            under_way::start(tasks, Box::pin(work));
        }
        Ok(())
    }

    async fn postpone_catch_up(&self, channel: ChannelId) {
        let later = self.node.now() + CATCH_UP_PAUSE;
        let plan = channel_queues::plan_catch_up(channel, Some(later));
        // If the store is away, the catch-up stays due.
        let _ = self.node.store.write(plan).await;
    }

    async fn make_catch_up(&self, due: DueCatchUp) -> Result {
        let catalog = self.catalog.current().await?;
        let now = self.node.now();
        let mut batch = Batch::guarded(due.take());
        let channel = match catalog.channels.get(&due.channel) {
            Some(channel)
                if channel.is_usable() && catalog.acting_user(channel.owner).is_some() =>
            {
                channel
            }
            _ => return self.commit(batch).await,
        };

        let is_busy = deliveries::has_pending(&self.node.store, channel.id).await?;
        let mut allowed_at = catalog.end_of_quiet_hours(channel, now);
        if allowed_at > now && recall::has_missed_urgent_news(&self.node.store, channel.id).await? {
            allowed_at = now;
        }
        if is_busy || allowed_at > now {
            let later = allowed_at.max(now + CATCH_UP_PAUSE);
            batch.push(channel_queues::plan_catch_up(channel.id, Some(later)));
            return self.commit(batch).await;
        }

        let no_news = Content::default().in_one_part();
        let report = self
            .composer
            .catch_up(&catalog, channel, None, no_news)
            .await?;
        settle_debts(&mut batch, &report);
        if !report.entries.is_empty() {
            // A report that was made meanwhile has later news, and so must not go first.
            batch.push(catalog::lock_owner(channel.owner));
            batch.guard(deliveries::none_pending(channel.id));
            enqueue_reports(&self.node, &mut batch, channel, &[report], now);
        }
        self.commit_and_wake(batch, channel).await
    }

    /// A guard that fails means that another node has done the work.
    async fn commit(&self, batch: Batch) -> Result {
        self.node.store.try_write(batch).await?;
        Ok(())
    }

    async fn commit_and_wake(&self, batch: Batch, channel: &Channel) -> Result {
        if self.node.store.try_write(batch).await? {
            self.node.wakeups.reports_queued(channel);
        }
        Ok(())
    }
}
