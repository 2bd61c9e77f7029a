//! Storing a profiler's file as a trace: all of it, or none.

use std::path::Path;

use serde::Serialize;
use serde_json::json;
use tokio::sync::Semaphore;
use utoipa::ToSchema;
use xsieve_broker::{Caller, Error, Result, Span, off_thread, to_completion};

use super::chrome;
use super::producing::TraceSpec;
use super::tables::{BLOCKS, EVENTS, MESSAGES, PROCESSES, TraceRows, TraceTable};
use crate::{Rgma, Rows};

const ROWS_A_BATCH: usize = 2000;

/// A file takes several times its size in memory until it is stored, so few are imported at once.
static IMPORTS: Semaphore = Semaphore::const_new(2);

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ImportedTrace {
    pub name: String,
    pub processes: usize,
    pub blocks: usize,
    pub messages: usize,
    pub events: usize,
    pub keep: Span,
    /// What the file has and the trace does not.
    pub skipped: Vec<SkippedEvents>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SkippedEvents {
    pub what: String,
    pub count: usize,
}

/// Proposes a trace's name: `out/My run.json.gz` gives `My-run`.
pub fn name_from_file(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.trim_end_matches(".gz").trim_end_matches(".json");
    let is_separator = |c: char| !c.is_alphanumeric() && !"._".contains(c);
    let words: Vec<&str> = stem
        .split(is_separator)
        .filter(|word| !word.is_empty())
        .collect();
    words.join("-").trim_start_matches(['.', '_']).to_owned()
}

impl Rgma {
    /// Makes a new trace from the text of a file in Chrome's trace-event format.
    pub async fn import_trace(
        &self,
        caller: &Caller,
        spec: TraceSpec,
        json: String,
    ) -> Result<ImportedTrace> {
        let permit = IMPORTS.acquire().await.map_err(Error::internal_from)?;
        let rgma = self.clone();
        let caller = caller.clone();
        // A client that goes away must not leave half a trace.
        to_completion(async move {
            let _permit = permit;
            rgma.read_and_store(&caller, spec, json).await
        })
        .await?
    }

    async fn read_and_store(
        &self,
        caller: &Caller,
        spec: TraceSpec,
        json: String,
    ) -> Result<ImportedTrace> {
        let (rows, remarks) = off_thread(move || chrome::read(&json)).await??;
        let started = self.start_trace(caller, spec).await?;
        let imported = ImportedTrace {
            name: started.name,
            processes: rows.processes.len(),
            blocks: rows.blocks.len(),
            messages: rows.messages.len() / 2,
            events: rows.events.len(),
            keep: started.keep,
            skipped: remarks.skipped(),
            warnings: remarks.warnings(),
        };

        if let Err(error) = self.store_trace(caller, &started.producer, rows).await {
            self.delete_producer(caller, &started.producer).await?;
            return Err(error);
        }
        Ok(imported)
    }

    async fn store_trace(&self, caller: &Caller, producer: &str, rows: TraceRows) -> Result {
        self.store_in_batches(caller, producer, BLOCKS, rows.blocks)
            .await?;
        self.store_in_batches(caller, producer, MESSAGES, rows.messages)
            .await?;
        self.store_in_batches(caller, producer, EVENTS, rows.events)
            .await?;
        // A trace is listed by its processes, so they come last.
        self.store_in_batches(caller, producer, PROCESSES, rows.processes)
            .await?;
        self.close_producer(caller, producer).await
    }

    async fn store_in_batches<R: Serialize + Send + 'static>(
        &self,
        caller: &Caller,
        producer: &str,
        table: TraceTable,
        rows: Vec<R>,
    ) -> Result {
        let mut rest = rows.into_iter();
        while rest.len() > 0 {
            let batch: Vec<R> = rest.by_ref().take(ROWS_A_BATCH).collect();
            let as_rows = move || Rows::from_json(json!({"table": table.name, "rows": batch}));
            let rows = off_thread(as_rows).await??;
            self.insert(caller, producer, rows).await?;
        }
        Ok(())
    }
}
