//! Running a draft through a view's history.

use std::collections::HashMap;

use serde::Serialize;
use utoipa::ToSchema;
use xsieve_engine::rules::{Scope, ScopeUpdate, read_stored};
use xsieve_engine::{Result, Status, Time};
use xsieve_store::tables::history::StoredPublication;

use super::sandbox::Sandbox;
use super::turns::Interest;
use crate::base::node::Node;

const BUCKETS: usize = 28;

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Backtest {
    /// The period that was really covered; null if the view has no history.
    pub from: Option<Time>,
    pub to: Option<Time>,
    pub publications: u64,
    /// How many matches would have been told.
    pub alerts: u64,
    /// The same, for each of 28 equal parts of the period.
    pub buckets: Vec<u64>,
    /// Says so if the history goes back further than was tried, or was thinned.
    pub warnings: Vec<String>,
}

/// The publications must come oldest first.
pub(super) fn run(
    node: &Node,
    sandbox: &Sandbox,
    publications: &[StoredPublication],
    interest: &Interest,
) -> Result<Backtest> {
    let Some(oldest) = publications.first() else {
        return Ok(Backtest::default());
    };
    let from = oldest.at;
    let to = node.now();

    let mut buckets = vec![0; BUCKETS];
    let mut count_matches = |update: ScopeUpdate<'_>| {
        for notice in update.changes.notices.iter() {
            if notice.status == Status::Matched {
                buckets[bucket_of(notice.at, from, to)] += 1;
            }
        }
    };

    let mut scopes: HashMap<&str, Scope> = HashMap::new();
    for publication in publications {
        interest.check()?;
        let xml = publication.xml()?;
        node.counters.preview_bytes.inc_by(xml.len() as u64);
        let mut documents = read_stored(&xml)?;
        drop(xml);

        interest.check()?;
        let scope = scopes.entry(&publication.scope).or_default();
        let mut update = sandbox.update(&publication.scope, publication.at);
        update.run_timers(scope, false);
        update.publish(scope, &mut documents)?;
        count_matches(update);
    }
    // A match with `for` may have come due since its scope's last publication.
    for (name, scope) in &mut scopes {
        let mut update = sandbox.update(name, to);
        update.run_timers(scope, false);
        count_matches(update);
    }

    let mut coverage = sandbox.coverage();
    for scope in scopes.values() {
        coverage.add(scope.tracks(), None);
    }
    let lack = coverage
        .lack()
        .map(|lack| format!("at the end of the period, {lack}"));

    Ok(Backtest {
        from: Some(from),
        to: Some(to),
        publications: publications.len() as u64,
        alerts: buckets.iter().sum(),
        buckets,
        warnings: Vec::from_iter(lack),
    })
}

/// After the clock has gone back, `at` can lie outside the period.
fn bucket_of(at: Time, from: Time, to: Time) -> usize {
    let offset = (at - from).millis().max(0) as usize;
    let period = (to - from).millis().max(0) as usize + 1;
    (offset * BUCKETS / period).min(BUCKETS - 1)
}
