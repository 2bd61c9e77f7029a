//! Reading reports back: one by one, as a stream, or as a feed.

use std::sync::Arc;

use tokio::sync::watch;
use xsieve_engine::catalog::{Catalog, Channel, Owner};
use xsieve_engine::ids::digest;
use xsieve_engine::{ChannelId, DeliveryId, Error, Result};
use xsieve_notifiers::{FeedHead, Reach, Report};
use xsieve_store::tables::deliveries::{self, Delivery, Sequence};

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::reporting::{Renderer, Rendering, ReportReader};

const FEED_ENTRIES: usize = 100;

pub struct Reports {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) kinds: Arc<ChannelKinds>,
    pub(crate) renderer: Arc<Renderer>,
}

impl Reports {
    /// Gives what a delivery says. Only its own user, or its team's members, may read it.
    pub async fn get(&self, caller: &Caller, id: DeliveryId) -> Result<Report> {
        let catalog = self.catalog.current().await?;
        let owners = catalog.owners_for(caller.id());
        let delivery = deliveries::report(&self.node.store, &owners, id).await?;
        let delivery = delivery.ok_or_else(|| id.not_found())?;
        self.render(&catalog, Owner::User(caller.id()), delivery, true)
            .await
    }

    /// Gives the place in the caller's reports after `last`, or without one the end. A report that
    /// is no longer kept is older than all that are.
    pub async fn position_after(
        &self,
        caller: &Caller,
        last: Option<DeliveryId>,
    ) -> Result<Sequence> {
        deliveries::sequence_of(&self.node.store, caller.id(), last).await
    }

    /// Changes when this node has made a report for the caller, or has revoked one of their tokens.
    pub fn news_for(&self, caller: &Caller) -> watch::Receiver<()> {
        self.node.wakeups.users.listen(caller.id())
    }

    /// Gives the caller's next report, and moves the position past all that was read.
    pub async fn next(
        &self,
        caller: &Caller,
        channel: Option<ChannelId>,
        position: &mut Sequence,
    ) -> Result<Option<Report>> {
        let store = &self.node.store;
        while let Some(delivery) =
            deliveries::report_after(store, caller.id(), channel, *position).await?
        {
            *position = delivery.sequence;
            let catalog = self.catalog.current().await?;
            let report = self
                .render(&catalog, Owner::User(caller.id()), delivery, true)
                .await?;
            if !report.items.is_empty() {
                return Ok(Some(report));
            }
        }
        Ok(None)
    }

    /// Gives a feed's newest reports to whoever has its secret.
    pub async fn feed(
        &self,
        id: ChannelId,
        secret: &str,
        format: &str,
    ) -> Result<(FeedHead, Vec<Report>)> {
        let catalog = self.catalog.current().await?;
        let Some(channel) = self.find_feed(&catalog, id, secret) else {
            return Err(Error::not_found(
                "such feed; its link may have been replaced",
            ));
        };

        let mut reports = Vec::new();
        for delivery in
            deliveries::newest_delivered_reports(&self.node.store, channel.owner, id, FEED_ENTRIES)
                .await?
        {
            reports.push(
                self.render(&catalog, channel.owner, delivery, false)
                    .await?,
            );
        }
        reports.retain(|report| !report.items.is_empty());

        let public_url = &self.node.settings.public_url;
        let head = FeedHead {
            id: id.to_string(),
            user: catalog.name_of(channel.owner).into(),
            link: format!("{public_url}/"),
            own_url: format!("{public_url}/feeds/{id}/{secret}/{format}"),
            updated: match reports.first() {
                Some(newest) => newest.created_at,
                None => channel.created_at.into(),
            },
        };
        Ok((head, reports))
    }

    fn find_feed<'c>(
        &self,
        catalog: &'c Catalog,
        id: ChannelId,
        secret: &str,
    ) -> Option<&'c Channel> {
        let channel = catalog.channels.get(&id)?;
        catalog.acting_user(channel.owner)?;
        let is_feed = self.kinds.reach(channel) == Some(Reach::Fetched);
        // Comparing digests takes no longer for a better guess.
        let is_its_secret = digest(channel.secret.as_ref()?) == digest(secret);
        (is_feed && is_its_secret).then_some(channel)
    }

    /// Leaves out what the user may no longer read, which may be every item.
    async fn render(
        &self,
        catalog: &Catalog,
        reader: Owner,
        delivery: Delivery,
        with_events: bool,
    ) -> Result<Report> {
        // A damaged report must not end a feed or a stream. Its delivery shows the damage.
        let mut content = delivery.content.unwrap_or_default();
        content.retain_readable(catalog, reader);
        let rendering = Rendering {
            id: delivery.id,
            created_at: delivery.created_at,
            content: &content,
            reader: ReportReader::of(catalog, reader),
            personal_channel: None,
            with_acknowledge_links: false,
            with_events,
        };
        self.renderer.render(rendering).await
    }
}
