//! A source that polls a query, on this server or on another.

use async_trait::async_trait;
use xsieve_broker::{Checkpoint, Error, Fetched, Poll, Result, Source, Span};

use super::document::document_of;
use super::query::{SourceQuery, StreamCheckpoint, WAIT};
use super::remote::Remote;
use crate::model::{Answer, QueryOptions, QueryType};
use crate::service::{Local, Rgma, started};
use crate::sql::parse_select;

enum QueriedServer {
    Here(Local),
    Elsewhere(Remote),
}

pub struct ConsumerSource {
    query: SourceQuery,
    group_by: Vec<String>,
    server: QueriedServer,
}

impl ConsumerSource {
    /// The source asks a remote server, or else the local one.
    pub fn new(
        text: &str,
        query: QueryType,
        since: Option<Span>,
        group_by: Vec<String>,
        server: Result<Remote, Local>,
    ) -> Result<Self> {
        let query = SourceQuery {
            select: parse_select(text)
                .map_err(|error| Error::invalid_field("select", &error).with_source(error))?,
            text: text.into(),
            kind: query,
            since,
        };
        let server = match server {
            Ok(remote) => QueriedServer::Elsewhere(remote),
            Err(local) => QueriedServer::Here(local),
        };
        Ok(Self {
            query,
            group_by,
            server,
        })
    }

    fn identity(&self) -> String {
        let url = match &self.server {
            QueriedServer::Here(_) => "",
            QueriedServer::Elsewhere(remote) => remote.url(),
        };
        format!("{url} {}", self.query.text)
    }

    async fn ask(&self, poll: &Poll, checkpoint: Option<&StreamCheckpoint>) -> Result<Answer> {
        match &self.server {
            QueriedServer::Elsewhere(remote) => remote.ask(&self.query, checkpoint, poll).await,
            QueriedServer::Here(local) => {
                let rgma = started(local)?;
                let cursor = checkpoint.and_then(|checkpoint| checkpoint.cursor.clone());
                self.ask_here(rgma, cursor, poll).await
            }
        }
    }

    async fn ask_here(&self, rgma: &Rgma, cursor: Option<String>, poll: &Poll) -> Result<Answer> {
        let options = QueryOptions {
            query: self.query.kind,
            since: self.query.since.map(|span| poll.now() - span),
            ..QueryOptions::default()
        };
        // The first cursor is stored at once, so that a restart cannot skip what comes meanwhile.
        let wait = if cursor.is_some() {
            WAIT
        } else {
            Span::default()
        };
        let asker = rgma.asker(None).await?;
        rgma.await_answer(&asker, &self.query.select, &options, cursor, wait)
            .await
    }

    async fn fetch_snapshot(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let answer = self.ask(poll, None).await?;
        // Rows that are merely out of reach must not count as gone.
        if answer.partial {
            return Err(incomplete(&answer));
        }
        let document = document_of(&answer, &self.group_by)?;
        Ok(vec![poll.data(document, None)])
    }

    async fn fetch_new_rows(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let identity = self.identity();
        let stored = poll.checkpoint::<StreamCheckpoint>();
        let before = stored.filter(|checkpoint| checkpoint.identity == identity);

        let asked_at = poll.now();
        let answer = self.ask(poll, before.as_ref()).await?;
        let checkpoint = Checkpoint::of(&StreamCheckpoint {
            identity,
            cursor: answer.cursor.clone(),
            asked_at: answer.cursor.is_none().then_some(asked_at),
        });

        let mut fetched = Vec::new();
        if answer.rows.is_empty() {
            fetched.push(Fetched::Passed(checkpoint));
        } else {
            let document = document_of(&answer, &self.group_by)?;
            fetched.push(poll.data(document, Some(checkpoint)));
        }
        if answer.partial || answer.missed > 0 {
            fetched.push(Fetched::Failed(incomplete(&answer)));
        }
        Ok(fetched)
    }
}

/// The warnings say what is missing from an answer.
fn incomplete(answer: &Answer) -> Error {
    Error::unavailable(answer.warnings.join("; "))
}

#[async_trait]
impl Source for ConsumerSource {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        if self.query.is_continuous() {
            self.fetch_new_rows(poll).await
        } else {
            self.fetch_snapshot(poll).await
        }
    }

    async fn follow(&self, _: &Poll) -> Result<bool> {
        Ok(self.query.is_continuous())
    }
}
