//! Which traces there are, and where each spent its time.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use xsieve_broker::{Caller, Error, ErrorKind, Paging, Patch, Result, Time, from_json};

use super::tables::rows_of_trace;
use crate::{Listing, Rgma, SqlRequest};

/// A trace is silent if no process has published its row for this long. `trace.js` has the same.
const SILENT_AFTER_SECONDS: u32 = 15 * 60;
const MOST_REGIONS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TraceState {
    Running,
    /// Some process has not ended, but none has published its row for 15 minutes.
    Silent,
    Ended,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TraceInfo {
    pub name: String,
    pub state: TraceState,
    pub processes: u64,
    /// From the start of its first process to the end of its last, or until now.
    pub seconds: f64,
    /// When a process last published its row.
    pub heard_at: Time,
}

/// The blocks that have one name.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RegionTime {
    pub region: String,
    pub blocks: u64,
    /// How many of them have no end.
    pub unfinished: u64,
    /// This includes the blocks inside them.
    pub seconds: f64,
    pub longest_seconds: f64,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TraceSummary {
    #[serde(flatten)]
    pub trace: TraceInfo,
    /// The 1,000 that took longest, the longest first.
    pub regions: Vec<RegionTime>,
    pub warnings: Vec<String>,
}

pub(super) fn no_trace(name: &str) -> Error {
    Error::not_found(format!("trace {name:?}"))
}

fn traces_query(condition: &str) -> String {
    format!(
        "SELECT name, state, processes,
            strftime('%Y-%m-%dT%H:%M:%SZ', heard, 'unixepoch') AS heard_at,
            round(max(0, CASE state WHEN 'ended' THEN ended WHEN 'silent' THEN heard
                ELSE unixepoch('subsec') END - started), 6) AS seconds
        FROM (
            SELECT Trace AS name, count(*) AS processes, min(Started) AS started,
                max(Ended) AS ended, unixepoch(max(RgmaTimestamp)) AS heard,
                CASE WHEN count(Ended) = count(*) THEN 'ended'
                    WHEN unixepoch(max(RgmaTimestamp)) < unixepoch() - {SILENT_AFTER_SECONDS}
                    THEN 'silent' ELSE 'running' END AS state
            FROM TraceProcess WHERE {condition} GROUP BY Trace
        ) AS traces"
    )
}

/// A block that has no end counts until its process ended, or else as far as the trace is known.
fn regions_query(trace: &TraceInfo) -> String {
    let of_trace = rows_of_trace(&trace.name);
    let known_until = match trace.state {
        TraceState::Running => "unixepoch('subsec')".to_owned(),
        TraceState::Silent | TraceState::Ended => trace.heard_at.seconds().to_string(),
    };
    format!(
        "SELECT Region AS region, count(*) AS blocks, count(*) - count(Ended) AS unfinished,
            round(sum(took), 9) AS seconds, round(max(took), 9) AS longest_seconds
        FROM (
            SELECT Region, Ended, max(0, coalesce(
                Ended,
                (SELECT p.Ended FROM TraceProcess p WHERE p.{of_trace} AND p.Process = b.Process),
                {known_until}
            ) - Started) AS took
            FROM TraceBlock b WHERE b.{of_trace}
        ) AS timed
        GROUP BY Region ORDER BY seconds DESC, Region LIMIT {MOST_REGIONS}"
    )
}

impl Rgma {
    /// Lists the traces that have a process, here and on peers.
    pub async fn traces(&self, caller: &Caller, paging: &Paging) -> Result<Listing<TraceInfo>> {
        let all: Listing<TraceInfo> = self.select_items(caller, traces_query("1 = 1")).await?;

        let mut traces = all.items;
        traces.retain(|trace| paging.finds(&trace.name));
        traces.sort_by(|first, second| first.name.cmp(&second.name));
        let page = paging.of(traces, |trace| trace.name.clone())?;
        Ok(Listing::of_page(page, all.warnings))
    }

    pub async fn trace(&self, caller: &Caller, name: &str) -> Result<TraceSummary> {
        let Some(trace) = self.find_trace(caller, name).await? else {
            return Err(no_trace(name));
        };
        let regions = self.select_items(caller, regions_query(&trace)).await?;
        Ok(TraceSummary {
            trace,
            regions: regions.items,
            warnings: regions.warnings,
        })
    }

    pub(super) async fn find_trace(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<Option<TraceInfo>> {
        let sql = traces_query(&rows_of_trace(name));
        let mut found = self.select_items(caller, sql).await?;
        Ok(found.items.pop())
    }

    /// Reads each row of a latest query by its columns' names. The tables are made on first use, so
    /// one that is missing counts as empty.
    async fn select_items<T: DeserializeOwned>(
        &self,
        caller: &Caller,
        sql: String,
    ) -> Result<Listing<T>> {
        let request = SqlRequest {
            sql,
            ..SqlRequest::default()
        };
        let unreadable = |error: Error| error.with_context("the tables of traces cannot be read");
        let answer = match self.run_sql(caller, request).await {
            Ok(answer) => answer,
            Err(error) if error.is(ErrorKind::NotFound) => Default::default(),
            Err(error) => return Err(unreadable(error)),
        };

        let mut items = Vec::new();
        for row in answer.rows {
            // A grant can hide single cells, and then the row says too little to be listed.
            if row.iter().any(Value::is_null) {
                continue;
            }
            let fields: Patch = answer.columns.iter().cloned().zip(row).collect();
            items.push(from_json(fields.into()).map_err(unreadable)?);
        }
        Ok(Listing {
            items,
            next: None,
            warnings: answer.warnings,
        })
    }
}
