//! What a board shows to whoever has its link.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Serialize;
use xsieve_engine::catalog::{Catalog, Owner, Subscription};
use xsieve_engine::reports::StoredAlert;
use xsieve_engine::{AlertId, AlertState, Error, Result, Severity, Time};
use xsieve_store::tables::Listing;
use xsieve_store::tables::alerts::{self, HiddenAlerts, Selection};
use xsieve_store::tables::tokens::{self, BoardData, TokenPurpose};

use crate::accounts::RequestRates;
use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::node::Node;
use crate::queries::{AlertInfo, Alerts, Named};
use crate::warnings::{MOST_GATHERED, SharedWarning, Warnings};

const MOST_ALERTS: usize = 500;
const MOST_COUNTS: usize = 6;
const MOST_WARNINGS: usize = 3;
const MAY_NOT_TELL: &str = "It may not tell of every alert. Sign in to see why.";

#[derive(Clone, Debug, Serialize)]
pub struct Board {
    pub name: String,
    pub at: Time,
    /// This is its maker's.
    pub timezone: String,
    pub has_subscriptions: bool,
    pub open: u64,
    pub unacknowledged: u64,
    /// The subscriptions with the most open alerts come first.
    pub counts: Vec<OpenCount>,
    /// Those that want attention come first, and among them the newest. There may be more.
    pub alerts: Vec<AlertInfo>,
    pub warnings: Vec<SharedWarning>,
    pub has_more_warnings: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct OpenCount {
    pub subscription: String,
    pub open: u64,
}

pub struct BoardReader {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
    pub(crate) rates: Arc<RequestRates>,
    pub(crate) alerts: Arc<Alerts>,
    pub(crate) warnings: Arc<Warnings>,
}

impl BoardReader {
    /// A link that does not work, for whatever reason, is not found.
    pub async fn read(&self, secret: &str) -> Result<Board> {
        let catalog = self.catalog.current().await?;
        let (maker, data) = self.check_link(&catalog, secret).await?;
        self.rates.count(&maker)?;

        let owners = match data.team {
            Some(team) => vec![Owner::Team(team)],
            None => catalog.owners_for(maker.id()),
        };
        let subscriptions: Vec<&Subscription> = catalog
            .subscriptions_telling(maker.id())
            .map(Arc::as_ref)
            .filter(|subscription| owners.contains(&subscription.owner_of_alerts_for(maker.id())))
            .collect();
        let mut warnings = self.warnings_of(&catalog, &maker, &subscriptions).await?;
        let has_more_warnings = warnings.len() > MOST_WARNINGS;
        warnings.truncate(MOST_WARNINGS);

        let selection = Selection {
            owners,
            hidden: HiddenAlerts::from_user(&catalog, maker.id()),
            state: Some(AlertState::Open),
            ..Selection::default()
        };
        let store = self.node.store_up_to_date().await?;
        let mut counts = alerts::count_by_subscription(store, &selection).await?;
        counts.sort_by_key(|count| (Reverse(count.all), count.subscription));
        let shown = self.most_urgent(selection).await?;

        let named = counts.iter().take(MOST_COUNTS).map(|count| OpenCount {
            subscription: Named::of(&catalog, count.subscription).name,
            open: count.all,
        });
        Ok(Board {
            name: data.name,
            at: self.node.now(),
            timezone: maker.user.profile.timezone.0.clone(),
            has_subscriptions: !subscriptions.is_empty(),
            open: counts.iter().map(|count| count.all).sum(),
            unacknowledged: counts.iter().map(|count| count.unacknowledged).sum(),
            counts: named.collect(),
            alerts: self.alerts.with_present_values(&catalog, &shown).await?,
            warnings,
            has_more_warnings,
        })
    }

    /// Gives the link's maker, and what they made it for.
    async fn check_link(&self, catalog: &Catalog, secret: &str) -> Result<(Caller, BoardData)> {
        let refused = || Error::not_found("board at this link");
        let now = self.node.now();
        let token = tokens::find(&self.node.store, TokenPurpose::Board, secret, now).await?;
        let token = token.ok_or_else(refused)?;
        let maker = catalog.active_user(token.owner).ok_or_else(refused)?;

        // Leaving a team deletes these links, but one may have been made at that very moment.
        let data: BoardData = token.data()?;
        if let Some(team) = data.team
            && !catalog.acts_for(maker.id, Owner::Team(team))
        {
            return Err(refused());
        }
        Ok((Caller::new(maker), data))
    }

    async fn most_urgent(&self, mut selection: Selection<'_>) -> Result<Vec<StoredAlert>> {
        let store = &self.node.store;
        let mut found: Vec<StoredAlert> = Vec::new();
        let most_urgent_first = [
            (false, Some(Severity::Critical)),
            (false, None),
            (true, None),
        ];
        for (is_acknowledged, severity) in most_urgent_first {
            selection.acknowledged = Some(is_acknowledged);
            selection.severity = severity;
            let listing = Listing {
                search: None,
                most_rows: MOST_ALERTS,
            };
            found.extend(alerts::list(store, &selection, AlertId(i64::MAX), listing).await?);
        }

        // An alert that is acknowledged between the two queries is in both.
        found.sort_by_key(|stored| Reverse(stored.alert.id));
        found.dedup_by_key(|stored| stored.alert.id);
        found.sort_by_key(|StoredAlert { alert, .. }| {
            (
                alert.acknowledgement.is_some(),
                alert.hold.is_some(),
                Reverse(alert.severity),
            )
        });
        found.truncate(MOST_ALERTS);
        Ok(found)
    }

    async fn warnings_of(
        &self,
        catalog: &Catalog,
        maker: &Caller,
        subscriptions: &[&Subscription],
    ) -> Result<Vec<SharedWarning>> {
        let all = self
            .warnings
            .of_all(catalog, maker.id(), subscriptions, MOST_GATHERED)
            .await?;
        let warned: Vec<&Subscription> = all
            .keys()
            .filter_map(|id| catalog.subscriptions.get(id))
            .map(Arc::as_ref)
            .collect();

        // Only what it cannot see is spelt out, since other warnings can name a channel's address.
        let sight = self.warnings.sight(catalog, maker.id(), &warned).await?;
        let describe = |subscription: &Subscription| {
            let text = sight.warning(subscription);
            (
                subscription.id(),
                text.unwrap_or_else(|| MAY_NOT_TELL.into()),
            )
        };
        Ok(SharedWarning::gather(
            catalog,
            warned.into_iter().map(describe),
        ))
    }
}
