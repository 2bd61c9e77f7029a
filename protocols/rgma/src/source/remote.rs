//! A consumer on another R-GMA server, through gLite's interface.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use serde_json::json;
use xsieve_broker::{Error, Poll, Result, Span, off_thread};
use xsieve_sources::{ClientTls, read_response, request_failed, web_address};

use super::query::{SourceQuery, StreamCheckpoint, WAIT};
use super::reply::{RemoteReply, RemoteRows, read_reply};
use crate::model::Answer;
use crate::sql::DATABASE;

/// A server that cannot wait for rows is left alone for this long after an empty pop.
const PAUSE_IN_AN_ANSWER: Duration = Duration::from_millis(250);
const PAUSE_IN_A_STREAM: Duration = Duration::from_secs(1);
/// A pop asks for all the rows that there are, with a number that a 32-bit server can read.
const ROWS_IN_A_POP: &str = "1000000";

const CONSUMERS: &str = "ConsumerServlet";

/// A parameter that has no value is left out of the form.
type ServletForm<'f> = [(&'f str, Option<&'f str>)];

pub struct Remote {
    /// The URL ends in `/R-GMA`.
    url: Url,
    token: Option<String>,
    has_certificate: bool,
    client: Client,
    /// This is the id of the continuous consumer there.
    consumer: Mutex<Option<String>>,
}

impl Remote {
    pub fn new(url: &str, token: Option<String>, tls: &ClientTls) -> Result<Self> {
        let mut url = web_address(url)?;
        let base = url.path().trim_end_matches('/').trim_end_matches("/R-GMA");
        url.set_path(&format!("{base}/R-GMA"));
        Ok(Self {
            url,
            token,
            has_certificate: tls.identity.is_some(),
            client: tls.client(Client::builder().redirect(Policy::none()))?,
            consumer: Mutex::default(),
        })
    }

    pub(super) fn url(&self) -> &str {
        self.url.as_str()
    }

    pub(super) async fn ask(
        &self,
        query: &SourceQuery,
        checkpoint: Option<&StreamCheckpoint>,
        poll: &Poll,
    ) -> Result<Answer> {
        // A server that has forgotten a consumer gets one more chance to keep the next.
        for _ in 0..2 {
            let rows = if query.is_continuous() {
                self.read_on(query, checkpoint, poll).await?
            } else {
                self.read_all(query, poll).await?
            };
            if let Some(rows) = rows {
                return self.answer_of(rows, query, poll).await;
            }
        }
        Err(Error::unavailable(
            "the server forgets each consumer as soon as it has made it",
        ))
    }

    async fn answer_of(
        &self,
        reply: RemoteRows,
        query: &SourceQuery,
        poll: &Poll,
    ) -> Result<Answer> {
        // gLite has only a warning to say that something is missing. An xsieve, which names its
        // columns, uses one for the rows that a stream has lost.
        let is_glite = reply.names.is_none();
        let warns_of_loss = reply.warning.is_some() && (is_glite || query.is_continuous());

        let columns = match reply.names.or_else(|| query.select.result_names.clone()) {
            Some(names) => names,
            None => self.columns_of_table(query, poll).await?,
        };
        if reply.rows.iter().any(|row| row.len() != columns.len()) {
            let cause = "the server's rows do not fit the query's columns; \
                list the columns in the SELECT";
            return Err(Error::unavailable(cause));
        }
        Ok(Answer {
            columns,
            rows: reply.rows,
            partial: reply.is_partial || warns_of_loss,
            warnings: Vec::from_iter(reply.warning),
            cursor: reply.cursor,
            ..Answer::default()
        })
    }

    /// Gives `None` if the server forgot the consumer.
    async fn read_all(&self, query: &SourceQuery, poll: &Poll) -> Result<Option<RemoteRows>> {
        let since = query.since.map(Span::as_seconds);
        let id = self.create_consumer(query, since, poll).await?;

        let mut all = RemoteRows::default();
        while !all.is_end {
            let Some(more) = self.pop(&id, None, poll).await? else {
                return Ok(None);
            };
            if more.rows.is_empty() && !more.is_end {
                tokio::time::sleep(PAUSE_IN_AN_ANSWER).await;
            }
            all = all.followed_by(more);
        }

        // The consumer lapses by itself if this fails.
        let form = [("connectionId", Some(id.as_str()))];
        let _ = self.call(CONSUMERS, "close", &form, poll).await;
        Ok(Some(all))
    }

    /// A new consumer goes on from the cursor. Where the server gives no cursor, a new consumer
    /// replays the time since the last answer.
    async fn read_on(
        &self,
        query: &SourceQuery,
        checkpoint: Option<&StreamCheckpoint>,
        poll: &Poll,
    ) -> Result<Option<RemoteRows>> {
        // The id is put back only after an answer, so a reply that is lost on the way is replayed.
        let known_id = self.consumer().take();
        let id = match known_id {
            Some(id) if checkpoint.is_some() => id,
            _ => {
                let since = seconds_to_replay(query, checkpoint, poll);
                self.create_consumer(query, since, poll).await?
            }
        };

        let cursor = checkpoint.and_then(|checkpoint| checkpoint.cursor.as_deref());
        let Some(reply) = self.pop(&id, cursor, poll).await? else {
            return Ok(None);
        };
        if !reply.is_end {
            *self.consumer() = Some(id);
        }
        if reply.cursor.is_none() && reply.rows.is_empty() {
            tokio::time::sleep(PAUSE_IN_A_STREAM).await;
        }
        Ok(Some(reply))
    }

    fn consumer(&self) -> MutexGuard<'_, Option<String>> {
        self.consumer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn create_consumer(
        &self,
        query: &SourceQuery,
        seconds_back: Option<i64>,
        poll: &Poll,
    ) -> Result<String> {
        let kind = json!(query.kind);
        let seconds_back = seconds_back.map(|seconds| seconds.to_string());
        let form = [
            ("select", Some(query.text.as_str())),
            ("queryType", kind.as_str()),
            ("timeIntervalSec", seconds_back.as_deref()),
        ];
        let reply = self.send(CONSUMERS, "createConsumer", &form, poll).await?;

        // An xsieve refuses every call that has no credentials, before it looks at anything else.
        let is_anonymous = self.token.is_none() && !self.has_certificate;
        if is_anonymous && matches!(reply, RemoteReply::Refused(_)) {
            let cause = "the server wants to know who asks; \
                give the source a token, or a certificate and key";
            return Err(Error::unavailable(cause));
        }

        let rows = rows_of(reply)?.unwrap_or_default().rows;
        let first_cell = rows.first().and_then(|row| row.first());
        match first_cell.and_then(|cell| cell.as_str()) {
            Some(id) => Ok(id.into()),
            None => Err(Error::unavailable("the server gave no consumer's id")),
        }
    }

    async fn pop(&self, id: &str, cursor: Option<&str>, poll: &Poll) -> Result<Option<RemoteRows>> {
        // A server that gave a cursor is an xsieve, which can wait for rows.
        let wait = cursor.is_some().then(|| WAIT.as_seconds().to_string());
        let form = [
            ("connectionId", Some(id)),
            ("maxCount", Some(ROWS_IN_A_POP)),
            ("cursor", cursor),
            ("waitSec", wait.as_deref()),
        ];
        self.call(CONSUMERS, "pop", &form, poll).await
    }

    /// Asks what `*` stands for.
    async fn columns_of_table(&self, query: &SourceQuery, poll: &Poll) -> Result<Vec<String>> {
        let [table] = &query.select.tables[..] else {
            return Err(Error::invalid_setting(
                "select",
                "list the columns in the SELECT",
            ));
        };
        let form = [
            ("tableName", Some(table.name.as_str())),
            ("vdbName", Some(DATABASE)),
            ("canForward", Some("true")),
        ];
        let reply = self
            .call("SchemaServlet", "getTableDefinition", &form, poll)
            .await?;

        let mut columns = Vec::new();
        for row in reply.unwrap_or_default().rows {
            if let [_table, column, ..] = &row[..]
                && let Some(name) = column.as_str()
            {
                columns.push(name.into());
            }
        }
        Ok(columns)
    }

    /// Gives `None` if the server does not know the consumer.
    async fn call(
        &self,
        servlet: &str,
        operation: &str,
        form: &ServletForm<'_>,
        poll: &Poll,
    ) -> Result<Option<RemoteRows>> {
        rows_of(self.send(servlet, operation, form, poll).await?)
    }

    async fn send(
        &self,
        servlet: &str,
        operation: &str,
        form: &ServletForm<'_>,
        poll: &Poll,
    ) -> Result<RemoteReply> {
        let mut url = self.url.clone();
        // Every http or https URL has a path.
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend([servlet, operation]);
        }
        let mut request = self.client.post(url).form(form);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }

        let response = request.send().await.map_err(request_failed)?;
        if !response.status().is_success() {
            return Err(Error::unavailable(format!(
                "the server answered {}",
                response.status()
            )));
        }
        let body = read_response(response, poll.limit()).await?;
        off_thread(move || read_reply(&body)).await?
    }
}

fn rows_of(reply: RemoteReply) -> Result<Option<RemoteRows>> {
    match reply {
        RemoteReply::Rows(rows) => Ok(Some(rows)),
        RemoteReply::UnknownResource => Ok(None),
        RemoteReply::Refused(message) | RemoteReply::Failed(message) => {
            Err(Error::unavailable(message))
        }
    }
}

fn seconds_to_replay(
    query: &SourceQuery,
    checkpoint: Option<&StreamCheckpoint>,
    poll: &Poll,
) -> Option<i64> {
    match checkpoint {
        None => query.since.map(Span::as_seconds),
        Some(checkpoint) => {
            let since_asked = poll.now() - checkpoint.asked_at?;
            // The extra second makes up for rounding down.
            Some(since_asked.as_seconds() + 1)
        }
    }
}
