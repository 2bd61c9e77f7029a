//! One attempt at the head of a channel's queue, and what follows from it.

use std::sync::Arc;

use xsieve_notifiers::{AccountEmail, Message, Outcome, Purpose, Role};

use super::debts::{next_catch_up, note_debt, plan_catch_up};
use super::log::{Log, Next, Patience};
use super::pieces::Piece;
use super::standing::note_outcome;
use crate::broker::Kind;
use crate::catalog::{Catalog, Channel, User};
use crate::links::LinkAction;
use crate::reports::{Content, Debt};
use crate::store::codec::{to_json, unpack};
use crate::store::{Batch, Statement, sql};
use crate::{Broker, ChannelId, DeliveryId, Error, ErrorKind, Result, Time};

/// The right to send on a channel, until another node raises the fence.
#[derive(Clone, Copy)]
pub(super) struct Lease {
    pub channel: ChannelId,
    pub fence: i64,
}

pub(super) struct Delivery {
    pub id: DeliveryId,
    pub kind: String,
    pub created_at: Time,
    pub log: Log,
    /// `None` if it is damaged.
    pub content: Option<Content>,
    /// Its channel has missed earlier reports.
    pub has_debts: bool,
}

pub(super) struct Recipient<'a> {
    pub catalog: &'a Catalog,
    pub channel: &'a Channel,
    pub user: &'a User,
    pub kind: &'a Kind,
}

enum Attempted {
    /// A report's piece is given if it was sent.
    OnChannel(Outcome, Option<Piece>),
    /// Nothing was sent, through no fault of the receiver.
    Skipped(&'static str),
    /// The user may no longer read anything in this piece.
    Withheld(Piece),
}

impl Lease {
    /// `WHERE …` for the channel's row of `outlets`.
    pub fn held(self) -> Statement {
        sql!("WHERE channel = ? AND fence = ?", self.channel, self.fence)
    }
}

impl Broker {
    pub(super) async fn deliver_next(&self, lease: Lease) -> Result {
        let mut batch = Batch::guarded(sql!("UPDATE outlets SET leased = 0").then(lease.held()));
        let mut due_at = Time::default();
        let catalog = self.catalog().await?;
        if let Some(mut delivery) = self.head_of_queue(&catalog, lease.channel).await? {
            let renewal =
                |until: Time| sql!("UPDATE outlets SET due_at = ?", until).then(lease.held());
            let attempted = self
                .keeping_lease(
                    renewal,
                    self.attempt_delivery(&catalog, lease, &mut delivery),
                )
                .await?;
            let channel = catalog
                .channels
                .get(&lease.channel)
                .cloned()
                .unwrap_or_default();
            if let Next::AttemptAt(time) = self
                .conclude(&channel, delivery, attempted, &mut batch)
                .await?
            {
                due_at = time;
            }
        }
        let pending =
            "SELECT 1 FROM deliveries WHERE channel = outlets.channel AND state = 'pending'";
        let next = format!("UPDATE outlets SET due_at = CASE WHEN EXISTS ({pending}) THEN ? END");
        batch.push(sql!(next, due_at).then(lease.held()));
        self.store.try_write(batch).await.map(drop)
    }

    async fn head_of_queue(
        &self,
        catalog: &Catalog,
        channel: ChannelId,
    ) -> Result<Option<Delivery>> {
        let kind = catalog
            .channels
            .get(&channel)
            .and_then(|channel| self.kind(&channel.spec.kind).ok());
        let gets_letters =
            kind.is_some_and(|kind| kind.channel.capabilities().role == Role::Personal);
        // A program's queue can be very long, and the plain order is that of an index.
        let order = if gets_letters {
            "kind = 'report', sequence"
        } else {
            "sequence"
        };
        let first_debt = "SELECT min(id) FROM deliveries WHERE channel = ? AND debt IS NOT NULL";
        let head = format!(
            "SELECT id, kind, created_at, log, body, ({first_debt}) FROM deliveries \
             WHERE channel = ? AND state = 'pending' ORDER BY {order} LIMIT 1"
        );
        let Some(row) = self.store.row(sql!(head, channel, channel)).await? else {
            return Ok(None);
        };
        Ok(Some(Delivery {
            id: DeliveryId(row.number(0)?),
            kind: row.text(1)?,
            created_at: row.time(2)?,
            log: Log::read(&row.text(3)?),
            content: row.bytes(4).and_then(|body| unpack(&body)).ok(),
            has_debts: row.get::<Option<i64>>(5)?.is_some(),
        }))
    }

    async fn attempt_delivery(
        &self,
        catalog: &Catalog,
        lease: Lease,
        delivery: &mut Delivery,
    ) -> Result<Attempted> {
        let channel = catalog.channels.get(&lease.channel);
        let Some((channel, user)) =
            channel.zip(channel.and_then(|channel| catalog.users.get(&channel.user)))
        else {
            return Ok(Attempted::Skipped("the channel was deleted"));
        };
        let kind = match self.kind(&channel.spec.kind) {
            Ok(kind) => kind,
            Err(missing) => {
                let outcome = Outcome::Postponed(missing.to_string(), Default::default());
                return Ok(Attempted::OnChannel(outcome, None));
            }
        };
        let to = Recipient {
            catalog,
            channel,
            user,
            kind,
        };
        if delivery.kind == "confirmation" {
            let link = self.link(&LinkAction::Confirm(
                channel.id,
                channel.address_fingerprint(),
            ));
            return self
                .attempt_letter(&to, delivery, Purpose::Confirm, link)
                .await;
        }
        if delivery.kind == "reset" {
            if !channel.confirmed {
                return Ok(Attempted::Skipped("the address was changed meanwhile"));
            }
            let link = self.link_for_reset_letter(user.id).await?;
            return self
                .attempt_letter(&to, delivery, Purpose::Reset, link)
                .await;
        }
        if !channel.is_usable() {
            return Ok(Attempted::Skipped(
                "the channel is disabled, or its address is not confirmed",
            ));
        }
        // Once it has been tried, its id stands for what it says.
        let is_untried = delivery.log.attempts.is_empty() && delivery.log.replay.is_none();
        if delivery.has_debts && is_untried && channel.consumer.is_none() {
            match self.amend(&to, lease, delivery).await {
                Err(cause) if cause.is(ErrorKind::Internal) => {
                    tracing::error!(channel = %channel.id, "cannot catch up: {cause}")
                }
                other => other?,
            }
        }
        match self.attempt_report(&to, delivery).await {
            // Trying again cannot help, and would block the channel with nothing to show for it.
            Err(cause) if cause.is(ErrorKind::Internal) => {
                tracing::error!(delivery = %delivery.id, "cannot write a report: {cause}");
                Ok(Attempted::OnChannel(self.count_damage(channel), None))
            }
            other => other,
        }
    }

    async fn attempt_letter(
        &self,
        to: &Recipient<'_>,
        delivery: &Delivery,
        purpose: Purpose,
        link: String,
    ) -> Result<Attempted> {
        let letter = AccountEmail {
            id: delivery.id.to_string(),
            purpose,
            user: to.user.name.clone(),
            link,
        };
        Ok(Attempted::OnChannel(
            self.send(to.channel, &Message::AccountEmail(letter))
                .await?,
            None,
        ))
    }

    async fn attempt_report(&self, to: &Recipient<'_>, delivery: &Delivery) -> Result<Attempted> {
        let content = delivery
            .content
            .as_ref()
            .ok_or_else(|| Error::internal("its row is damaged"))?;
        let role = to.kind.channel.capabilities().role;
        let progress = &delivery.log.progress;
        let piece = progress.next_piece(
            content,
            to.kind.layout(to.channel),
            crate::reports::carries_events(to.channel, role),
        );
        let mut content = progress.cut_out(&piece, content);
        if !content.retain_readable(to.catalog, to.user) {
            return Ok(Attempted::Withheld(piece));
        }
        let personal = (role == Role::Personal).then_some(to.channel);
        let made = (delivery.id, delivery.created_at);
        let mut report = self
            .render_report(made, content, to.user, personal, piece.with_events)
            .await?;
        progress.name(&piece, &mut report);
        report.is_replay = delivery.log.replay.is_some();
        let outcome = self.send(to.channel, &Message::Report(report)).await?;
        Ok(Attempted::OnChannel(outcome, Some(piece)))
    }

    /// Adds to the batch all that follows from an attempt.
    async fn conclude(
        &self,
        channel: &Arc<Channel>,
        mut delivery: Delivery,
        attempted: Attempted,
        batch: &mut Batch,
    ) -> Result<Next> {
        let now = self.now();
        // A warning has told the channel of lost access, so nothing has to make up for what is
        // withheld.
        let is_withheld = matches!(attempted, Attempted::Withheld(_));
        let next = match attempted {
            Attempted::Skipped(cause) => {
                delivery.log.record(&Outcome::Rejected(cause.into()), now);
                Next::Failed
            }
            Attempted::Withheld(piece) if !piece.is_last() => {
                delivery.log.progress.note_delivered(&piece);
                Next::AttemptAt(now)
            }
            Attempted::Withheld(_) => {
                delivery.log.record(
                    &Outcome::Rejected("its user can no longer read the view".into()),
                    now,
                );
                Next::Failed
            }
            Attempted::OnChannel(outcome, Some(piece))
                if goes_on(&mut delivery.log, &outcome, &piece, channel) =>
            {
                delivery.log.record(&outcome, now);
                Next::AttemptAt(now)
            }
            Attempted::OnChannel(outcome, _) => {
                self.conclude_on_channel(channel, &mut delivery, &outcome, batch)
                    .await?
            }
        };
        let update = "UPDATE deliveries SET state = ?, log = ? WHERE id = ?";
        batch.push(sql!(
            update,
            next.state().name(),
            to_json(&delivery.log),
            delivery.id
        ));
        if next == Next::Failed && !is_withheld && delivery.log.is_owed_on_failure() {
            note_debt(channel, delivery.id, Debt::Missed, batch);
        } else if next == Next::Delivered && delivery.log.replay.is_some() {
            note_debt(channel, delivery.id, Debt::Repeated, batch);
            batch.push(plan_catch_up(channel.id, Some(now)));
        } else if next == Next::Delivered && delivery.log.passes_debts {
            note_debt(channel, delivery.id, Debt::Repeated, batch);
            batch.push(plan_catch_up(channel.id, next_catch_up(now, now)));
        }
        Ok(next)
    }

    async fn conclude_on_channel(
        &self,
        channel: &Channel,
        delivery: &mut Delivery,
        outcome: &Outcome,
        batch: &mut Batch,
    ) -> Result<Next> {
        let now = self.now();
        let role = self
            .kind(&channel.spec.kind)
            .map(|kind| kind.channel.capabilities().role);
        let patience = Patience {
            pauses: &self.settings.delivery.retry,
            repeats_refusals: matches!(role, Ok(Role::Callback)),
        };
        let mut next = delivery.log.note(outcome, patience, now);
        note_outcome(channel.id, outcome, now, batch);
        match outcome {
            Outcome::Delivered(_) => return Ok(next),
            Outcome::Refused(_) | Outcome::TooLarge(_) => {
                if next == Next::Failed && self.retreat_to_news(channel, delivery, batch) {
                    next = Next::AttemptAt(now);
                }
            }
            Outcome::Retry(..) | Outcome::Postponed(..) => {
                let queued_at = delivery
                    .log
                    .replay
                    .map_or(delivery.created_at, |replay| replay.at);
                if now - queued_at >= self.settings.delivery.longest_wait() {
                    next = Next::Failed;
                }
            }
            Outcome::Gone(reply) => {
                self.disable_channel(
                    channel.id,
                    format!("the receiver answered {}", reply.replace('\0', "")),
                )
                .await?;
                return Ok(next);
            }
            Outcome::Rejected(_) => {}
        }
        if next == Next::Failed {
            self.expire_queue(channel, delivery.id, batch).await?;
        }
        self.note_failure(channel, outcome.reply(), next, batch)
            .await?;
        Ok(next)
    }

    /// The outcome of a report that cannot be written, as a row of the store is damaged.
    pub(crate) fn count_damage(&self, channel: &Channel) -> Outcome {
        if let Ok(kind) = self.kind(&channel.spec.kind) {
            self.metrics
                .attempts
                .get_or_create(&[
                    ("kind", kind.channel.capabilities().kind),
                    ("outcome", "rejected"),
                ])
                .inc();
        }
        Outcome::Rejected(
            "the report cannot be written, as a row of the store is damaged; the log has more"
                .into(),
        )
    }
}

/// Moves on to a report's next piece, or to a smaller one, if the outcome calls for that.
fn goes_on(log: &mut Log, outcome: &Outcome, piece: &Piece, channel: &Channel) -> bool {
    match outcome {
        Outcome::Delivered(_) if !piece.is_last() => {
            log.progress.note_delivered(piece);
            log.renew();
            true
        }
        // A SOAP consumer's message is nothing but the event.
        Outcome::TooLarge(_) => log.progress.shrink(piece, channel.consumer.is_none()),
        _ => false,
    }
}
