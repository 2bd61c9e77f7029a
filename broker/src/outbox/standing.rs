//! Whether a channel works, which follows its last attempt.

use xsieve_notifiers::Outcome;

use super::debts::{next_catch_up, plan_catch_up};
use super::end_pause;
use super::log::Next;
use crate::catalog::{Channel, Entity, Owner};
use crate::store::{Batch, sql};
use crate::warnings::warn_of_channel;
use crate::{Broker, ChannelId, Result, Span, Time};

/// A channel's user is told once a report has failed for good, or once its attempts have failed for
/// this long.
const FAILING_TO_TELL: Span = Span::minutes(5);
/// Enabling a channel makes news for it, and one report that has both is better than two.
const NEWS_FIRST: Span = Span::seconds(5);

/// Records the outcome of any attempt, also of a test.
pub(crate) fn note_outcome(channel: ChannelId, outcome: &Outcome, now: Time, batch: &mut Batch) {
    if matches!(outcome, Outcome::Delivered(_)) {
        let recovered = "UPDATE outlets SET failure = NULL, failing_since = NULL, warned = 0 \
            WHERE channel = ? AND failure IS NOT NULL";
        batch.push(sql!(recovered, channel));
        return;
    }
    let failed = "INSERT INTO outlets (channel, fence, leased, failure, failing_since) VALUES (?, 0, 0, ?, ?) \
        ON CONFLICT (channel) DO UPDATE SET failure = excluded.failure, \
        failing_since = coalesce(outlets.failing_since, excluded.failing_since)";
    batch.push(sql!(
        failed,
        channel,
        outcome.reply().replace('\0', ""),
        now
    ));
}

/// Has a channel that may work again tried at once, and brought up to date.
pub(crate) fn try_afresh(channel: ChannelId, now: Time, batch: &mut Batch) {
    batch.push(end_pause(channel).then(sql!("AND due_at IS NOT NULL")));
    batch.push(plan_catch_up(channel, Some(now + NEWS_FIRST)));
}

impl Broker {
    /// What follows for the channel from an attempt that failed.
    pub(super) async fn note_failure(
        &self,
        channel: &Channel,
        cause: &str,
        next: Next,
        batch: &mut Batch,
    ) -> Result {
        tracing::warn!(channel = %channel.id, "a delivery failed: {cause}");
        let now = self.now();
        let row = self
            .store
            .row(sql!(
                "SELECT failing_since, warned FROM outlets WHERE channel = ?",
                channel.id
            ))
            .await?;
        let Some(row) = row else { return Ok(()) };
        let failing_since = row.optional_time(0)?.unwrap_or(now);
        if next == Next::Failed {
            batch.push(plan_catch_up(channel.id, next_catch_up(failing_since, now)));
        }
        let keeps_failing = next == Next::Failed || now - failing_since >= FAILING_TO_TELL;
        let is_told = row.number(1)? == 1;
        if keeps_failing && !is_told && channel.is_usable() && channel.consumer.is_none() {
            let catalog = self.catalog().await?;
            let what_happened = format!(
                "has been failing since {} ({cause})",
                catalog.local_time(channel.user, failing_since)
            );
            warn_of_channel(
                self,
                &catalog,
                channel,
                &what_happened,
                &self.channel_failures().await?,
                batch,
            );
            batch.push(sql!(
                "UPDATE outlets SET warned = 1 WHERE channel = ?",
                channel.id
            ));
        }
        Ok(())
    }

    /// For a receiver that wants no more. Its user may know nothing of that, so it is logged and
    /// told.
    pub(crate) async fn disable_channel(&self, id: ChannelId, because: String) -> Result {
        let broker = self.clone();
        let failures = self.channel_failures().await?;
        self.change(move |edit| {
            let mut channel = Channel::clone(edit.channels.get(&id).ok_or_else(|| id.not_found())?);
            if channel.spec.disabled {
                return Ok(());
            }
            channel.spec.disabled = true;
            channel.disabled_because = Some(because.clone());
            let user = edit.name_of(Owner::User(channel.user)).to_owned();
            edit.audit(
                None,
                "channel.disable",
                &channel.label(),
                &format!("of {user}, because {because}"),
            );
            if channel.consumer.is_none() {
                let mut warnings = Batch::default();
                warn_of_channel(
                    &broker,
                    edit,
                    &channel,
                    &format!("was disabled, because {because}"),
                    &failures,
                    &mut warnings,
                );
                edit.batch.append(warnings);
            }
            edit.put(Entity::Channel(channel))
        })
        .await
    }
}
