//! Making and deleting a trace's producer.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_broker::{Caller, Error, Paging, Result, Span, check_name};

use super::listing::no_trace;
use super::tables::{BLOCKS, EVENTS, MESSAGES, PROCESSES, TraceTable, rows_of_trace};
use crate::{ProducerFilter, ProducerInfo, ProducerKind, ProducerSpec, Rgma};

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TraceSpec {
    /// No other trace may have it.
    pub name: String,
    /// How long its rows are kept: 7d.
    pub keep: Option<Span>,
    /// Who may see it, besides you and administrators; null for all who can read the tables.
    pub visible_to: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct StartedTrace {
    pub name: String,
    /// The id of the producer that takes its rows, for all four tables.
    pub producer: String,
    pub keep: Span,
}

fn name_in_use(name: &str) -> Error {
    Error::conflict(format!(
        "there already is a trace {name}; choose another name, or delete that one first"
    ))
}

impl Rgma {
    /// Makes the standard tables if they are missing, and a producer for a new trace's rows.
    pub async fn start_trace(&self, caller: &Caller, spec: TraceSpec) -> Result<StartedTrace> {
        check_name("a trace's name", &spec.name)?;

        // The suffix keeps this call from reopening the producer of an earlier trace.
        let producer_name = format!("trace {} {:08x}", spec.name, rand::random::<u32>());
        let registration = |table: &TraceTable| ProducerSpec {
            name: Some(producer_name.clone()),
            table: table.create_statement(),
            predicate: Some(rows_of_trace(&spec.name)),
            keep_history: spec.keep,
            visible_to: spec.visible_to.clone(),
            ..ProducerSpec::default()
        };
        let producer = self
            .create_producer(caller, registration(&PROCESSES))
            .await?;

        let finish = async {
            // Looking after registering means that two calls at once cannot both get the name.
            self.check_only_trace(caller, &spec.name, &producer).await?;
            for table in [BLOCKS, MESSAGES, EVENTS] {
                self.create_producer(caller, registration(&table)).await?;
            }
            Ok(())
        };
        if let Err(error) = finish.await {
            self.delete_producer(caller, &producer.id).await?;
            return Err(error);
        }

        Ok(StartedTrace {
            name: spec.name,
            producer: producer.id,
            keep: producer.keep_history,
        })
    }

    async fn check_only_trace(&self, caller: &Caller, name: &str, own: &ProducerInfo) -> Result {
        let producers = self.producers_of_trace(caller, name, &PROCESSES).await?;
        let has_other_producer = producers.iter().any(|producer| producer.id != own.id);
        if has_other_producer || self.find_trace(caller, name).await?.is_some() {
            return Err(name_in_use(name));
        }
        Ok(())
    }

    /// Deletes the producers that publish only this trace, and so their rows. Archivers keep their
    /// copies.
    pub async fn delete_trace(&self, caller: &Caller, name: &str) -> Result {
        let mut producers = Vec::new();
        for table in [PROCESSES, BLOCKS, MESSAGES, EVENTS] {
            producers.extend(self.producers_of_trace(caller, name, &table).await?);
        }
        producers.sort_by(|first, second| first.id.cmp(&second.id));
        producers.dedup_by(|first, second| first.id == second.id);

        if producers.is_empty() {
            self.find_trace(caller, name)
                .await?
                .ok_or_else(|| no_trace(name))?;
            return Err(Error::conflict(format!(
                "the trace {name} has no producer of its own here; its rows go with the archiver, \
                 the peer or the shared producer that holds them"
            )));
        }
        let (own, others): (Vec<_>, Vec<_>) = producers
            .into_iter()
            .partition(|producer| producer.can_change);
        if own.is_empty() {
            return Err(Error::forbidden(format!(
                "only its owner or an administrator can delete the trace {name}"
            )));
        }

        // Anyone can register a producer for the name, and must not keep its owner from deleting.
        for producer in own {
            self.delete_producer(caller, &producer.id).await?;
        }
        match others.first() {
            Some(other) => Err(Error::conflict(format!(
                "your rows of the trace {name} are deleted, but {} has a producer of it too",
                other.owner.as_deref().unwrap_or("a source")
            ))),
            None => Ok(()),
        }
    }

    async fn producers_of_trace(
        &self,
        caller: &Caller,
        name: &str,
        table: &TraceTable,
    ) -> Result<Vec<ProducerInfo>> {
        let predicate = Some(rows_of_trace(name));
        let filter = ProducerFilter {
            table: Some(table.name.into()),
            local: true,
        };
        let mut paging = Paging {
            search: predicate.clone(),
            ..Paging::first(usize::MAX)
        };

        let mut found = Vec::new();
        loop {
            let page = self.producers(caller, &filter, &paging).await?;
            for producer in page.items {
                if producer.predicate == predicate && producer.kind != ProducerKind::Archiver {
                    found.push(producer);
                }
            }
            if page.next.is_none() {
                return Ok(found);
            }
            paging.cursor = page.next;
        }
    }
}
