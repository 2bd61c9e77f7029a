//! Checking what an update guessed about the inhibitors of other scopes.

use std::collections::{BTreeMap, HashMap, HashSet};

use xsieve_engine::catalog::Catalog;
use xsieve_engine::rules::{Alert, AlertSelector, Elsewhere, Key};
use xsieve_engine::{Result, SubscriptionId};
use xsieve_store::Store;
use xsieve_store::tables::alerts::OpenElsewhere;

/// For more keys than this, it is cheaper to read all of a subscription's open alerts.
const MOST_KEYS_ASKED_FOR: usize = 500;

/// Gives the truth about each of the guesses, which were made for this view and scope.
pub(super) async fn check(
    store: &Store,
    catalog: &Catalog,
    (view, scope): (&str, &str),
    guesses: &Elsewhere,
) -> Result<Elsewhere> {
    let mut groups: BTreeMap<(SubscriptionId, bool), Vec<&AlertSelector>> = BTreeMap::new();
    for selector in guesses.keys() {
        let group = (selector.subscription, selector.is_of_same_scope);
        groups.entry(group).or_default().push(selector);
    }

    let mut truth = Elsewhere::default();
    for ((subscription, is_of_same_scope), selectors) in groups {
        let open = OpenElsewhere {
            subscription,
            view,
            scope,
            is_of_same_scope,
        };
        let (by_host, by_key): (Vec<_>, Vec<_>) = selectors
            .into_iter()
            .partition(|selector| selector.host.is_some());
        check_hosts(store, &open, by_host, &mut truth).await?;

        let keys = by_key.iter().filter_map(|selector| selector.key.as_ref());
        let open_keys = open_among(store, catalog, &open, keys.collect()).await?;
        for selector in by_key {
            let is_open = match &selector.key {
                Some(key) => open_keys.contains(key),
                None => open.exists(store).await?,
            };
            truth.insert(selector.clone(), is_open);
        }
    }
    Ok(truth)
}

async fn check_hosts(
    store: &Store,
    open: &OpenElsewhere<'_>,
    selectors: Vec<&AlertSelector>,
    truth: &mut Elsewhere,
) -> Result {
    if selectors.is_empty() {
        return Ok(());
    }
    let hosts: HashSet<&str> = selectors
        .iter()
        .filter_map(|selector| selector.host.as_deref())
        .collect();
    let asked_for = (hosts.len() <= MOST_KEYS_ASKED_FOR).then(|| Vec::from_iter(hosts));
    let alerts = open.on_hosts(store, asked_for).await?;

    let mut open_keys: HashMap<&str, HashSet<Key>> = HashMap::new();
    for stored in &alerts {
        let host = stored.alert.host_in(&stored.scope);
        open_keys
            .entry(host)
            .or_default()
            .insert(stored.alert.record_key());
    }
    for selector in selectors {
        let on_host = selector
            .host
            .as_deref()
            .and_then(|host| open_keys.get(host));
        let has_key =
            |keys: &HashSet<Key>| selector.key.as_ref().is_none_or(|key| keys.contains(key));
        truth.insert(selector.clone(), on_host.is_some_and(has_key));
    }
    Ok(())
}

/// Gives at least those of the records' keys that have an open alert.
async fn open_among(
    store: &Store,
    catalog: &Catalog,
    open: &OpenElsewhere<'_>,
    keys: Vec<&Key>,
) -> Result<HashSet<Key>> {
    if keys.is_empty() {
        return Ok(HashSet::new());
    }
    // With a `key` of its own, a subscription's alerts are not stored under their records' keys.
    let inhibitor = catalog.subscriptions.get(&open.subscription);
    let has_own_key = inhibitor.is_some_and(|inhibitor| inhibitor.policy().has_own_key());
    let mut asked_for = None;
    if !has_own_key && keys.len() <= MOST_KEYS_ASKED_FOR {
        asked_for = keys.into_iter().map(Option::as_deref).collect();
    }

    let alerts = open.list(store, asked_for).await?;
    Ok(alerts.iter().map(Alert::record_key).collect())
}
