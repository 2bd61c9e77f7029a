//! What follows from an attempt: the next piece, a retry, or a debt.

use std::sync::Arc;

use xsieve_engine::catalog::Channel;
use xsieve_engine::deliveries::{
    DeliveryLog, DeliveryState, NextStep, Outcome, Patience, ReportPiece,
};
use xsieve_engine::reports::{Debt, news_alone, next_catch_up};
use xsieve_engine::{DeliveryId, Result};
use xsieve_notifiers::Reach;
use xsieve_store::Batch;
use xsieve_store::tables::channel_queues;
use xsieve_store::tables::deliveries::{self, Delivery};

use super::sender::Attempted;
use super::standing::ChannelStanding;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::base::queueing::{note_debt, note_outcome};

pub(crate) struct Concluder {
    pub node: Arc<Node>,
    pub kinds: Arc<ChannelKinds>,
    pub standing: Arc<ChannelStanding>,
}

impl Concluder {
    /// Adds to the batch all that follows from an attempt.
    pub(super) async fn conclude(
        &self,
        batch: &mut Batch,
        channel: &Channel,
        mut delivery: Delivery,
        attempted: Attempted,
    ) -> Result<NextStep> {
        let now = self.node.now();
        // A warning has told the channel of lost access, so nothing has to make up for what is
        // withheld.
        let is_withheld = matches!(attempted, Attempted::Withheld(_));
        let log = &mut delivery.log;
        let next = match attempted {
            Attempted::Skipped(cause) => self.give_up(log, cause),
            Attempted::Withheld(piece) if piece.is_last() => {
                self.give_up(log, "its user can no longer read the view")
            }
            Attempted::Withheld(piece) => {
                log.progress.note_delivered(&piece);
                NextStep::AttemptAt(now)
            }
            Attempted::OnChannel(outcome, piece) => {
                if piece.is_some_and(|piece| move_to_another_piece(log, &outcome, &piece, channel))
                {
                    log.record(&outcome, now);
                    NextStep::AttemptAt(now)
                } else {
                    self.follow_outcome(batch, channel, &mut delivery, &outcome)
                        .await?
                }
            }
        };

        let log = &delivery.log;
        let state = match next {
            NextStep::AttemptAt(_) => DeliveryState::Pending,
            NextStep::Delivered => DeliveryState::Delivered,
            NextStep::Failed => DeliveryState::Failed,
        };
        batch.push(deliveries::set_state(delivery.id, state, log));
        match next {
            NextStep::Failed if !is_withheld && log.is_owed_on_failure() => {
                note_debt(batch, channel, delivery.id, Debt::Missed);
            }
            NextStep::Delivered if log.replay.is_some() => {
                note_debt(batch, channel, delivery.id, Debt::Repeated);
                batch.push(channel_queues::plan_catch_up(channel.id, Some(now)));
            }
            NextStep::Delivered if log.passes_debts => {
                note_debt(batch, channel, delivery.id, Debt::Repeated);
                batch.push(channel_queues::plan_catch_up(
                    channel.id,
                    next_catch_up(now, now),
                ));
            }
            _ => {}
        }
        Ok(next)
    }

    fn give_up(&self, log: &mut DeliveryLog, cause: &str) -> NextStep {
        log.record(&Outcome::Rejected(cause.into()), self.node.now());
        NextStep::Failed
    }

    async fn follow_outcome(
        &self,
        batch: &mut Batch,
        channel: &Channel,
        delivery: &mut Delivery,
        outcome: &Outcome,
    ) -> Result<NextStep> {
        let now = self.node.now();
        let settings = &self.node.settings.delivery;
        let patience = Patience {
            pauses: &settings.retry,
            repeats_refusals: self.kinds.reach(channel).is_some_and(Reach::is_program),
            is_urgent: self.calls_for_extra_attempts(channel, outcome).await?,
        };
        let mut next = delivery.log.note(outcome, patience, now);
        note_outcome(batch, channel.id, outcome, now);

        match outcome {
            Outcome::Delivered(_) => return Ok(next),
            Outcome::Gone(reply) => {
                let because = format!("the receiver answered {}", reply.replace('\0', ""));
                self.standing.disable(channel.id, because).await?;
                return Ok(next);
            }
            Outcome::Refused(_) | Outcome::TooLarge(_) => {
                if next == NextStep::Failed && self.retreat_to_news(batch, channel, delivery) {
                    next = NextStep::AttemptAt(now);
                }
            }
            Outcome::Retry(..) | Outcome::Postponed(..) => {
                let replayed_at = delivery.log.replay.map(|replay| replay.at);
                let queued_at = replayed_at.unwrap_or(delivery.created_at);
                if now - queued_at >= settings.longest_wait() {
                    next = NextStep::Failed;
                }
            }
            Outcome::Rejected(_) => {}
        }

        let is_for_good = next == NextStep::Failed;
        if is_for_good {
            self.expire_queue(batch, channel, delivery.id).await?;
        }
        self.standing
            .note_failure(batch, channel, outcome.reply(), is_for_good)
            .await?;
        Ok(next)
    }

    async fn calls_for_extra_attempts(&self, channel: &Channel, outcome: &Outcome) -> Result<bool> {
        if !matches!(outcome, Outcome::Retry(..)) || !self.kinds.takes_extra_attempts(channel) {
            return Ok(false);
        }
        deliveries::has_urgent_pending(&self.node.store, channel.id).await
    }

    /// What was refused may be something that the report only repeats, and that would be refused in
    /// every later one too. So its own news goes alone, and the debts stand. Returns false if it
    /// repeats nothing or has no news.
    fn retreat_to_news(
        &self,
        batch: &mut Batch,
        channel: &Channel,
        delivery: &mut Delivery,
    ) -> bool {
        let amended = match &delivery.content {
            Some(content) if delivery.log.replay.is_none() => content,
            _ => return false,
        };
        let Some(news) = news_alone(amended, &self.node.settings.public_url, self.node.now())
        else {
            return false;
        };
        for (earlier, debt) in amended.debts() {
            note_debt(batch, channel, earlier, debt);
        }
        batch.push(deliveries::set_content(delivery.id, &news));
        delivery.log.renew();
        delivery.log.passes_debts = true;
        delivery.log.progress.sent = 0;
        true
    }

    /// Fails the reports behind `head` that have waited for too long.
    async fn expire_queue(&self, batch: &mut Batch, channel: &Channel, head: DeliveryId) -> Result {
        let now = self.node.now();
        let longest_wait = self.node.settings.delivery.longest_wait();
        let cause = format!("it waited for {longest_wait} while its channel failed");

        let old = deliveries::waiting_since(&self.node.store, channel.id, head, now - longest_wait);
        for mut waiting in old.await? {
            let log = &mut waiting.log;
            let was_replayed_since = log
                .replay
                .is_some_and(|replay| now - replay.at < longest_wait);
            if was_replayed_since {
                continue;
            }
            self.give_up(log, &cause);
            batch.push(deliveries::set_state(
                waiting.id,
                DeliveryState::Failed,
                log,
            ));
            if log.is_owed_on_failure() {
                note_debt(batch, channel, waiting.id, Debt::Missed);
            }
        }
        Ok(())
    }
}

/// Moves on to a report's next piece, or to a smaller one. Returns false if the outcome calls for
/// neither.
fn move_to_another_piece(
    log: &mut DeliveryLog,
    outcome: &Outcome,
    piece: &ReportPiece,
    channel: &Channel,
) -> bool {
    match outcome {
        Outcome::Delivered(_) if !piece.is_last() => {
            log.progress.note_delivered(piece);
            log.renew();
            true
        }
        Outcome::TooLarge(_) => {
            // A consumer's message is nothing but the event.
            let may_drop_event = !channel.is_for_consumer();
            log.progress.shrink(piece, may_drop_event)
        }
        _ => false,
    }
}
