//! One attempt at the head of a channel's queue.

use std::sync::Arc;
use std::time::Duration;

use xsieve_engine::catalog::{Catalog, Channel};
use xsieve_engine::deliveries::{DeliveryKind, Outcome, ReportPiece};
use xsieve_engine::reports::Content;
use xsieve_engine::{Error, ErrorKind, Layout, Result};
use xsieve_notifiers::{AccountEmail, Message, Purpose, Reach};
use xsieve_store::Batch;
use xsieve_store::tables::channel_queues::QueueLease;
use xsieve_store::tables::deliveries::{self, Delivery, QueueHead};
use xsieve_store::tables::mentions;

use crate::base::channel_kinds::ChannelKinds;
use crate::base::link_signer::{LinkAction, LinkSigner};
use crate::base::minting::{RESET_LIFETIME, mint_reset_link, mint_sign_in_link};
use crate::base::node::Node;
use crate::base::queueing::settle_debts;
use crate::reporting::{Composer, Renderer, Rendering, ReportReader};

pub(crate) struct Sender {
    pub node: Arc<Node>,
    pub kinds: Arc<ChannelKinds>,
    pub signer: Arc<LinkSigner>,
    pub composer: Arc<Composer>,
    pub renderer: Arc<Renderer>,
}

pub(super) enum Attempted {
    /// A report's piece is given if it was sent.
    OnChannel(Outcome, Option<ReportPiece>),
    /// Nothing was sent, through no fault of the receiver.
    Skipped(&'static str),
    /// The user may no longer read anything in this piece.
    Withheld(ReportPiece),
}

#[derive(Clone, Copy)]
struct Recipient<'a> {
    catalog: &'a Catalog,
    channel: &'a Channel,

    layout: Layout,
}

impl Sender {
    pub(super) async fn attempt(
        &self,
        catalog: &Catalog,
        lease: QueueLease,
        head: &mut QueueHead,
    ) -> Result<Attempted> {
        let Some(channel) = catalog.channels.get(&lease.channel) else {
            return Ok(Attempted::Skipped("the channel was deleted"));
        };
        if catalog.acting_user(channel.owner).is_none() {
            return Ok(Attempted::Skipped("its user is disabled"));
        }
        let layout = match self.kinds.require(&channel.spec.kind) {
            Ok(carrier) => carrier.layout(channel.format()),
            Err(not_set_up) => {
                let outcome = Outcome::Postponed(not_set_up.to_string(), Duration::ZERO);
                return Ok(Attempted::OnChannel(outcome, None));
            }
        };

        let to = Recipient {
            catalog,
            channel,
            layout,
        };
        match head.delivery.kind {
            DeliveryKind::Confirmation => self.send_confirmation(to, &head.delivery).await,
            DeliveryKind::Reset => self.send_reset(to, &head.delivery).await,
            DeliveryKind::SignIn => self.send_sign_in_link(to, &head.delivery).await,
            DeliveryKind::Report | DeliveryKind::Test => self.attempt_report(to, lease, head).await,
        }
    }

    async fn send_confirmation(&self, to: Recipient<'_>, delivery: &Delivery) -> Result<Attempted> {
        let confirm = LinkAction::Confirm(to.channel.id, to.channel.address_fingerprint());
        self.send_link(to, delivery, Purpose::Confirm, self.signer.url(confirm))
            .await
    }

    /// The link is made for each attempt, so that the outbox stores no secret and the link has its
    /// full lifetime.
    async fn send_reset(&self, to: Recipient<'_>, delivery: &Delivery) -> Result<Attempted> {
        let Some(user) = to.channel.user().filter(|_| to.channel.confirmed) else {
            return Ok(Attempted::Skipped("the address was changed meanwhile"));
        };
        let link = mint_reset_link(&self.node, user, None, RESET_LIFETIME);
        self.node.store.write(link.insert).await?;
        self.send_link(to, delivery, Purpose::Reset, link.url).await
    }

    async fn send_sign_in_link(&self, to: Recipient<'_>, delivery: &Delivery) -> Result<Attempted> {
        let Some(user) = to.channel.user().filter(|_| to.channel.is_site_address) else {
            return Ok(Attempted::Skipped("the site no longer gives this address"));
        };
        let link = mint_sign_in_link(&self.node, user);
        self.node.store.write(link.insert).await?;
        self.send_link(to, delivery, Purpose::SignIn, link.url)
            .await
    }

    async fn send_link(
        &self,
        to: Recipient<'_>,
        delivery: &Delivery,
        purpose: Purpose,
        link: String,
    ) -> Result<Attempted> {
        let email = AccountEmail {
            id: delivery.id.to_string(),
            purpose,
            user: to.catalog.name_of(to.channel.owner).into(),
            link,
        };
        let outcome = self
            .kinds
            .send(to.channel, &Message::AccountEmail(email))
            .await?;
        Ok(Attempted::OnChannel(outcome, None))
    }

    async fn attempt_report(
        &self,
        to: Recipient<'_>,
        lease: QueueLease,
        head: &mut QueueHead,
    ) -> Result<Attempted> {
        if !to.channel.is_usable() {
            return Ok(Attempted::Skipped(
                "the channel is disabled, or its address is not confirmed",
            ));
        }
        let delivery = &mut head.delivery;
        if head.has_debts && delivery.log.is_untried() && !to.channel.is_for_consumer() {
            match self.add_catch_up(to, lease, delivery).await {
                Err(cause) if cause.is(ErrorKind::Internal) => {
                    tracing::error!(channel = %lease.channel, "cannot catch up: {cause}")
                }
                result => result?,
            }
        }
        match self.send_next_piece(to, delivery).await {
            // Trying again cannot help, and would block the channel with nothing to show for it.
            Err(cause) if cause.is(ErrorKind::Internal) => {
                tracing::error!(delivery = %delivery.id, "cannot write a report: {cause}");
                let outcome = self.kinds.count_damaged_report(to.channel);
                Ok(Attempted::OnChannel(outcome, None))
            }
            result => result,
        }
    }

    /// Adds what its channel has missed to a report that is about to be sent for the first time.
    async fn add_catch_up(
        &self,
        to: Recipient<'_>,
        lease: QueueLease,
        delivery: &mut Delivery,
    ) -> Result {
        let report = match &delivery.content {
            Some(content) if content.catch_up.is_none() => content.clone(),
            _ => return Ok(()),
        };
        let amended = self
            .composer
            .catch_up(to.catalog, to.channel, Some(delivery.id), report)
            .await?;

        let mut batch = Batch::guarded(lease.cancel_catch_up());
        settle_debts(&mut batch, &amended);
        batch.push(deliveries::set_content(delivery.id, &amended));
        mentions::note(&mut batch, &[(delivery.id, &amended)]);
        self.node.store.write(batch).await?;
        delivery.content = Some(amended);
        Ok(())
    }

    /// The configuration, or a team, may have changed since the channel was chosen.
    fn check_still_allowed(&self, to: Recipient<'_>, content: &Content) -> Result {
        let subscriptions = content.subscriptions.keys().copied();
        let owner = to.channel.owner;
        self.kinds
            .check_allowed_for(to.catalog, to.channel, owner, subscriptions)
    }

    async fn send_next_piece(&self, to: Recipient<'_>, delivery: &Delivery) -> Result<Attempted> {
        let Some(whole) = &delivery.content else {
            return Err(Error::internal("its row is damaged"));
        };
        let progress = &delivery.log.progress;
        let piece = progress.next_piece(whole, to.layout, self.kinds.carries_events(to.channel));
        let mut content = progress.cut_out(&piece, whole);
        if !content.retain_readable(to.catalog, to.channel.owner) {
            return Ok(Attempted::Withheld(piece));
        }

        if let Err(cause) = self.check_still_allowed(to, &content) {
            return Ok(Attempted::OnChannel(
                Outcome::Rejected(cause.to_string()),
                None,
            ));
        }

        let is_personal = self.kinds.reach(to.channel) == Some(Reach::Personal);
        let rendering = Rendering {
            id: delivery.id,
            created_at: delivery.created_at,
            content: &content,
            reader: ReportReader::of(to.catalog, to.channel.owner),
            personal_channel: is_personal.then_some(to.channel),
            with_acknowledge_links: self.kinds.reaches_people(to.channel),
            with_events: piece.with_events,
        };
        let mut report = self.renderer.render(rendering).await?;
        report.id = progress.id_of(&piece, &report.id);
        report.is_replay = delivery.log.replay.is_some();

        let outcome = self
            .kinds
            .send(to.channel, &Message::Report(report))
            .await?;
        Ok(Attempted::OnChannel(outcome, Some(piece)))
    }
}
