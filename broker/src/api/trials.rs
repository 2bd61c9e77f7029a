//! Trying a subscription out: on the current data (a preview), and on a view's history (a
//! back-test).
//!
//! Both run the rules that publications do, on a catalog that holds nothing but the draft, and
//! store nothing.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_filter::{Document, Node};
use xsieve_notifiers::{Reading, Status};

use super::Caller;
use crate::catalog::{Catalog, Channel, Entity, Mode, Owner, SubscriptionRecord, User, View};
use crate::ids::Ids;
use crate::reports::readings;
use crate::rules::{Input, Scope, ScopeUpdate, StoredRecord, read_stored};
use crate::store::codec::decompress;
use crate::store::sql;
use crate::{
    Broker, ChannelId, Error, Result, Role, Span, SubscriptionId, SubscriptionSpec, Time, UserId,
    from_json,
};

const PREVIEW_ITEMS: usize = 100;
const PREVIEW_SCOPES: usize = 1000;
/// A stream has no current data, so its last publications stand in.
const STREAM_PUBLICATIONS: usize = 20;
/// A back-test goes back as far as these allow, so that it answers while someone waits.
const BACKTEST_BYTES: i64 = 24 << 20;
const BACKTEST_PUBLICATIONS: usize = 25_000;
const BUCKETS: usize = 28;

/// The parts of a subscription that decide what it matches.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub xpath: String,
    #[serde(default)]
    pub namespaces: BTreeMap<String, String>,
    #[serde(default)]
    pub strict: bool,
    pub scopes: Option<String>,
    pub key: Option<String>,
    pub clear: Option<String>,
    pub message: Option<String>,
    #[serde(rename = "for")]
    pub lasting: Option<Span>,
}

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Preview {
    /// How many records were looked at.
    pub records: u64,
    /// How many alerts would be open; `items` has the first 100.
    pub matches: u64,
    pub items: Vec<PreviewItem>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PreviewItem {
    pub scope: String,
    /// Null for the document as a whole.
    pub key: Option<String>,
    pub values: Vec<Reading>,
    pub message: Option<String>,
}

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
}

/// A record of a view's current data, within its event.
pub struct Sample {
    pub scope: String,
    pub key: Option<String>,
    pub doc: Document,
    pub node: Node,
}

/// A catalog with one user, view, channel and subscription.
struct Trial {
    catalog: Catalog,
    view: Arc<View>,
    ids: Ids,
}

impl Trial {
    fn turn<'a>(&'a self, scope: &'a str, now: Time) -> ScopeUpdate<'a> {
        ScopeUpdate::new(&self.catalog, &self.view, scope, &self.ids, now)
    }

    /// Likely mistakes, unless some document shows that they are none.
    fn warnings(&self, input: &Input) -> Result<Vec<String>> {
        let docs = match input {
            Input::Snapshot(body) => read_stored(body)?,
            Input::Records(records) => records
                .iter()
                .take(200)
                .map(|record| Ok(record.parse()?.0))
                .collect::<Result<_>>()?,
        };
        let xpath = self
            .catalog
            .subscriptions
            .values()
            .find_map(|draft| draft.plain(&self.catalog.options));
        let each = xpath.into_iter().flat_map(|xpath| {
            docs.iter()
                .take(200)
                .map(|doc| xpath.on(doc).warnings(Node::ROOT))
        });
        Ok(each.min_by_key(Vec::len).unwrap_or_default())
    }
}

impl Broker {
    async fn trial(&self, caller: &Caller, view: &str, draft: Draft) -> Result<Trial> {
        let view = self
            .catalog()
            .await?
            .readable_view(&caller.0, view)?
            .clone();
        let (user, channel, id) = (UserId(1), ChannelId(2), SubscriptionId(3));
        let mut fields = serde_json::to_value(draft).map_err(Error::internal)?;
        (fields["name"], fields["view"], fields["remind_after"]) =
            ("draft".into(), view.name().into(), serde_json::Value::Null);
        let spec = SubscriptionSpec {
            channels: vec![channel],
            ..from_json(fields)?
        };
        crate::catalog::check_options(&spec, &self.settings.limits)?;
        let (mut catalog, created_at) = (Catalog::default(), Time::default());
        (catalog.version, catalog.options) = (1, self.settings.limits.options());
        catalog.set(
            1,
            Some(Entity::User(User {
                id: user,
                role: Role::Admin,
                ..User::default()
            })),
        )?;
        let channel = Channel {
            id: channel,
            user,
            verified: true,
            ..Channel::default()
        };
        catalog.set(2, Some(Entity::Channel(channel)))?;
        catalog.set(
            3,
            Some(Entity::Subscription(Box::new(SubscriptionRecord {
                id,
                owner: Owner::User(user),
                spec,
                since: 1,
                created_at,
            }))),
        )?;
        Ok(Trial {
            catalog,
            view,
            ids: Ids::new(0),
        })
    }

    /// Each scope's name, the time of its data, and that data.
    async fn current_inputs(
        &self,
        view: &Arc<View>,
        most_scopes: usize,
        most_records: i64,
    ) -> Result<Vec<(String, Time, Input)>> {
        let mut inputs = Vec::new();
        if view.spec().mode == Mode::Stream {
            let last = sql!(
                "SELECT scope, at, body FROM history WHERE view = ? ORDER BY at DESC LIMIT ?",
                view.name(),
                STREAM_PUBLICATIONS
            );
            let (rows, view) = (self.store.rows(last).await?, view.clone());
            let read = move |row: &crate::store::Row| {
                let records = StoredRecord::all_in(
                    &view,
                    &decompress(&row.bytes(2)?)?,
                    row.time(1)?,
                    most_records as usize,
                )?;
                Ok((row.text(0)?, row.time(1)?, Input::Records(records)))
            };
            return crate::off_thread(move || rows.iter().map(read).collect()).await?;
        }
        let scopes = sql!(
            "SELECT name, latest, data FROM scopes WHERE view = ? ORDER BY name LIMIT ?",
            view.name(),
            most_scopes
        );
        for row in self.store.rows(scopes).await? {
            let (name, facts) = (row.text(0)?, row.json::<crate::rules::ScopeFacts>(2)?);
            inputs.extend(
                self.current_data(view, &name, row.get(1)?, most_records)
                    .await?
                    .map(|input| (name, facts.published_at, input)),
            );
        }
        Ok(inputs)
    }

    /// What would match now, and what looks like a mistake.
    pub async fn preview(&self, caller: &Caller, view: &str, draft: Draft) -> Result<Preview> {
        let trial = self.trial(caller, view, draft).await?;
        let inputs = self
            .current_inputs(&trial.view, PREVIEW_SCOPES, i64::MAX)
            .await?;
        crate::off_thread(move || {
            let (mut preview, mut notes) = (Preview::default(), std::collections::BTreeSet::new());
            notes.extend(inputs.is_empty().then(|| "the view has no data yet".to_owned()));
            notes.extend((inputs.len() == PREVIEW_SCOPES).then(|| format!("only the first {PREVIEW_SCOPES} scopes were tried")));
            let mistakes = inputs.iter().take(20).map(|input| trial.warnings(&input.2)).collect::<Result<Vec<_>>>()?;
            for (name, at, input) in inputs {
                let (mut turn, mut scope) = (trial.turn(&name, at), Scope::default());
                scope.facts.published_at = at;
                let listed = if let Input::Records(records) = &input { records.len() as u64 } else { 0 };
                turn.review(&mut scope, Some(input))?;
                preview.records += listed + turn.changes.receipt.records;
                preview.matches += turn.changes.receipt.opened;
                notes.extend(turn.changes.receipt.warnings);
                notes.extend(scope.facts.over_budget.first().map(|_| "the expression exceeds its step budget on this data".to_owned()));
                turn.changes.alerts.sort_by_key(|alert| alert.id);
                for alert in turn.changes.alerts.into_iter().take(PREVIEW_ITEMS - preview.items.len()) {
                    if alert.key.is_none() && trial.view.key.is_some() {
                        notes.insert("it selects something outside every record, or is a plain condition, so it counts for the document as a whole, whose key is null".into());
                    }
                    let (key, details) = (alert.key.as_deref().map(Into::into), &alert.details);
                    preview.items.push(PreviewItem { scope: name.clone(), key, values: readings(&details.values), message: details.message.clone() });
                }
            }
            preview.warnings = mistakes.into_iter().min_by_key(Vec::len).into_iter().flatten().chain(notes).collect();
            Ok(preview)
        })
        .await?
    }

    /// How often a subscription would have told of a match, over as much of the view's history as
    /// is quick to go through.
    pub async fn backtest(&self, caller: &Caller, view: &str, draft: Draft) -> Result<Backtest> {
        let (trial, now) = (self.trial(caller, view, draft).await?, self.now());
        let newest = sql!(
            "SELECT at, size FROM history WHERE view = ? ORDER BY at DESC LIMIT ?",
            view,
            BACKTEST_PUBLICATIONS
        );
        let (mut from, mut bytes) = (None, 0);
        for row in self.store.rows(newest).await? {
            bytes += row.number(1)?;
            from = if bytes <= BACKTEST_BYTES || from.is_none() {
                Some(row.time(0)?)
            } else {
                break;
            };
        }
        let Some(from) = from else {
            return Ok(Backtest::default());
        };
        let rows = self
            .store
            .rows(sql!(
                "SELECT scope, at, body FROM history WHERE view = ? AND at >= ? ORDER BY at, id",
                view,
                from
            ))
            .await?;
        crate::off_thread(move || {
            let (mut scopes, mut buckets) = (HashMap::<String, Scope>::new(), vec![0; BUCKETS]);
            let mut count = |turn: ScopeUpdate<'_>| {
                for notice in turn
                    .changes
                    .notices
                    .values()
                    .flatten()
                    .filter(|notice| notice.status == Status::Matched)
                {
                    buckets[((notice.at - from).0 as usize * BUCKETS
                        / ((now - from).0 as usize + 1))
                        .min(BUCKETS - 1)] += 1;
                }
            };
            for row in &rows {
                let (name, at) = (row.text(0)?, row.time(1)?);
                let (mut turn, scope) = (
                    trial.turn(&name, at),
                    scopes.entry(name.clone()).or_default(),
                );
                turn.sweep(scope, false);
                turn.publish(scope, &mut read_stored(&decompress(&row.bytes(2)?)?)?)?;
                count(turn);
            }
            for (name, scope) in &mut scopes {
                let mut turn = trial.turn(name, now);
                turn.sweep(scope, false);
                count(turn);
            }
            Ok(Backtest {
                from: Some(from),
                to: Some(now),
                publications: rows.len() as u64,
                alerts: buckets.iter().sum(),
                buckets,
            })
        })
        .await?
    }

    /// Up to `most` records of a view's current data.
    pub async fn samples(&self, caller: &Caller, view: &str, most: usize) -> Result<Vec<Sample>> {
        let view = self
            .catalog()
            .await?
            .readable_view(&caller.0, view)?
            .clone();
        let inputs = self.current_inputs(&view, most, most as i64).await?;
        crate::off_thread(move || {
            let mut samples = Vec::new();
            for (scope, at, input) in inputs {
                let records = match input {
                    _ if samples.len() >= most => break,
                    Input::Snapshot(body) => StoredRecord::all_in(&view, &body, at, most)?,
                    Input::Records(records) => records,
                };
                for record in records.iter().take(most - samples.len()) {
                    let (doc, node) = record.parse()?;
                    samples.push(Sample {
                        scope: scope.clone(),
                        key: record.key.as_deref().map(Into::into),
                        doc,
                        node,
                    });
                }
            }
            Ok(samples)
        })
        .await?
    }
}
