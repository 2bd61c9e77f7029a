//! When each service of a `heartbeat` source last called in.

use std::sync::Arc;

use xsieve_engine::{Error, JobRun, Result, check_line};
use xsieve_store::Batch;
use xsieve_store::tables::heartbeats::{self, LastCall};

use crate::base::caller::Credential;
use crate::base::node::Node;
use crate::base::source_directory::SourceDirectory;
use crate::cluster::Cluster;
use crate::publishing::{LONGEST_SCOPE, Publishing};

pub struct Heartbeats {
    pub(crate) node: Arc<Node>,
    pub(crate) sources: Arc<SourceDirectory>,
    pub(crate) publishing: Arc<Publishing>,
    pub(crate) cluster: Arc<Cluster>,
}

impl Heartbeats {
    pub async fn note(
        &self,
        credential: &Credential,
        view: &str,
        service: &str,
        run: Option<JobRun>,
    ) -> Result {
        self.check_allowed(credential, view, service).await?;
        let run = run.map(JobRun::with_end_of_output);
        let call = heartbeats::note_call(view, service, run.as_ref(), self.node.now());
        self.node.store.write(call).await
    }

    pub async fn forget(&self, credential: &Credential, view: &str, service: &str) -> Result {
        self.check_allowed(credential, view, service).await?;
        if !self
            .node
            .store
            .try_guard(heartbeats::delete(view, service))
            .await?
        {
            return Err(Error::not_found(format!("service {service:?}")));
        }
        Ok(())
    }

    /// A writer of the view may call. A token for one scope may, for the service of that name.
    async fn check_allowed(&self, credential: &Credential, view: &str, service: &str) -> Result {
        check_line("a service's name", Some(service), LONGEST_SCOPE)?;
        self.publishing
            .check_allowed(credential, view, Some(service))
            .await?;
        let sources = self.sources.all();
        if !sources
            .iter()
            .any(|source| source.kind == "heartbeat" && source.view == view)
        {
            return Err(Error::conflict(format!(
                "no heartbeat source feeds the view {view:?}"
            )));
        }
        Ok(())
    }

    /// The silence of an `expected` service that has never called counts from when it was first
    /// asked for.
    pub async fn last_calls(&self, view: &str, expected: &[String]) -> Result<Vec<LastCall>> {
        self.cluster.watch_clock().await?;
        let mut calls = heartbeats::of_view(&self.node.store, view).await?;
        let now = self.node.now();

        let mut unknown: Vec<&String> = expected.iter().collect();
        unknown.retain(|&name| calls.iter().all(|call| call.name != *name));
        if !unknown.is_empty() {
            let mut batch = Batch::default();
            heartbeats::expect(&mut batch, view, &unknown, now);
            self.node.store.write(batch).await?;
        }

        calls.retain(|call| call.called_at.is_some() || expected.contains(&call.name));
        for name in unknown {
            calls.push(LastCall {
                name: name.clone(),
                called_at: None,
                silent_since: now,
                last_run: None,
            });
        }
        calls.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(calls)
    }
}
