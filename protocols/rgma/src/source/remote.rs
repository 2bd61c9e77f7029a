//! A consumer on another R-GMA server, through gLite's interface.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use reqwest::Client;
use xsieve_broker::Poll;
use xsieve_sources::{ClientTls, read_response, request_failed, web_address};

use super::{ConsumerSource, StreamCheckpoint, WAIT};
use crate::servlets::Tuples;
use crate::sql::DATABASE;
use crate::{Answer, QueryType};

/// Between empty pops, on a server that cannot wait.
const PAUSE: Duration = Duration::from_millis(250);
/// As many as there are, as far as a 32-bit server can be told so.
const POP_ROWS: &str = "1000000";

pub struct Remote {
    /// Ends in `/R-GMA`.
    url: String,
    token: Option<String>,
    client: Client,
    /// The id of the continuous consumer there.
    consumer: Mutex<Option<String>>,
}

impl Remote {
    pub fn new(url: &str, token: Option<String>, tls: &ClientTls) -> Result<Self, String> {
        let url = format!(
            "{}/R-GMA",
            web_address(url)?
                .as_str()
                .trim_end_matches('/')
                .trim_end_matches("/R-GMA")
        );
        let client = tls.client(Client::builder().redirect(reqwest::redirect::Policy::none()))?;
        Ok(Self {
            url,
            token,
            client,
            consumer: Mutex::default(),
        })
    }

    pub(super) fn url(&self) -> &str {
        &self.url
    }

    /// `None` if the server does not know the resource.
    async fn call(
        &self,
        path: &str,
        parameters: &[(&str, Option<&str>)],
        poll: &Poll,
    ) -> Result<Option<Tuples>, String> {
        let request = self
            .client
            .post(format!("{}/{path}", self.url))
            .form(parameters);
        let request = self
            .token
            .iter()
            .fold(request, |request, token| request.bearer_auth(token));
        let response = request.send().await.map_err(request_failed)?;
        if !response.status().is_success() {
            return Err(format!("the server answered {}", response.status()));
        }
        let body = read_response(response, poll.limit()).await?;
        let tuples = xsieve_broker::off_thread(move || Tuples::read(&body))
            .await
            .map_err(|error| error.to_string())?;
        tuples.map_err(|cause| match cause.contains("Authorization: Bearer") {
            true => "the server wants to know who asks; give the source a token, or a certificate and key".into(),
            false => cause,
        })
    }

    async fn create(
        &self,
        source: &ConsumerSource,
        since: Option<i64>,
        poll: &Poll,
    ) -> Result<String, String> {
        let (query, since) = (
            serde_json::json!(source.query),
            since.map(|seconds| seconds.to_string()),
        );
        let parameters = [
            ("select", Some(&*source.text)),
            ("queryType", query.as_str()),
            ("timeIntervalSec", since.as_deref()),
        ];
        let reply = self
            .call("ConsumerServlet/createConsumer", &parameters, poll)
            .await?;
        reply
            .and_then(|own| Some(own.rows.first()?.first()?.as_str()?.to_owned()))
            .ok_or("the server gave no consumer's id".into())
    }

    async fn pop(
        &self,
        id: &str,
        cursor: Option<&str>,
        wait: Option<&str>,
        poll: &Poll,
    ) -> Result<Option<Tuples>, String> {
        let parameters = [
            ("connectionId", Some(id)),
            ("maxCount", Some(POP_ROWS)),
            ("cursor", cursor),
            ("waitSec", wait),
        ];
        self.call("ConsumerServlet/pop", &parameters, poll).await
    }

    pub(super) async fn ask(
        &self,
        source: &ConsumerSource,
        position: Option<&StreamCheckpoint>,
        poll: &Poll,
    ) -> Result<Answer, String> {
        // A server that has forgotten a consumer gets one more chance to keep the next.
        for _ in 0..2 {
            let tuples = match source.query {
                QueryType::Continuous => self.read_on(source, position, poll).await?,
                _ => self.read_all(source, poll).await?,
            };
            let Some(Tuples {
                names,
                rows,
                warning,
                is_partial,
                cursor,
                ..
            }) = tuples
            else {
                continue;
            };
            // gLite has only a warning to say that something is missing; so have our lost rows.
            let partial = is_partial
                || warning.is_some() && (names.is_none() || source.query == QueryType::Continuous);
            let columns = match names.or(source.select.result_names.clone()) {
                Some(names) => names,
                None => self.columns_of(source, poll).await?,
            };
            if rows.iter().any(|row| row.len() != columns.len()) {
                return Err("the server's rows do not fit the query's columns; list the columns in the SELECT".into());
            }
            return Ok(Answer {
                columns,
                rows,
                partial,
                warnings: Vec::from_iter(warning),
                cursor,
                ..Answer::default()
            });
        }
        Err("the server forgets each consumer as soon as it has made it".into())
    }

    async fn read_all(
        &self,
        source: &ConsumerSource,
        poll: &Poll,
    ) -> Result<Option<Tuples>, String> {
        let id = self
            .create(source, source.since.map(|span| span.as_seconds()), poll)
            .await?;
        let mut all = Tuples::default();
        while !all.is_end {
            let Some(more) = self.pop(&id, None, None, poll).await? else {
                return Ok(None);
            };
            if more.rows.is_empty() && !more.is_end {
                tokio::time::sleep(PAUSE).await;
            }
            all.rows.extend(more.rows);
            all = Tuples {
                rows: all.rows,
                warning: all.warning.or(more.warning),
                ..more
            };
        }
        // It lapses by itself if this fails.
        let _ = self
            .call(
                "ConsumerServlet/close",
                &[("connectionId", Some(&id))],
                poll,
            )
            .await;
        Ok(Some(all))
    }

    /// A new consumer goes on from the cursor; where the server gives none, it replays the time
    /// since the last answer.
    async fn read_on(
        &self,
        source: &ConsumerSource,
        position: Option<&StreamCheckpoint>,
        poll: &Poll,
    ) -> Result<Option<Tuples>, String> {
        let consumer = || self.consumer.lock().unwrap_or_else(PoisonError::into_inner);
        // It is put back only after an answer, so a reply that is lost on the way is replayed too.
        let known = consumer().take();
        let id = match (known, position) {
            (Some(id), Some(_)) => id,
            (_, None) => {
                self.create(source, source.since.map(|span| span.as_seconds()), poll)
                    .await?
            }
            (_, Some(position)) => {
                self.create(
                    source,
                    position
                        .at
                        .map(|at| (poll.broker.now() - at).as_seconds() + 1),
                    poll,
                )
                .await?
            }
        };
        let (cursor, wait) = (
            position.and_then(|own| own.cursor.as_deref()),
            WAIT.as_seconds().to_string(),
        );
        let tuples = self
            .pop(&id, cursor, cursor.map(|_| wait.as_str()), poll)
            .await?;
        if let Some(tuples) = &tuples {
            *consumer() = Some(id).filter(|_| !tuples.is_end);
            if tuples.cursor.is_none() && tuples.rows.is_empty() {
                tokio::time::sleep(4 * PAUSE).await;
            }
        }
        Ok(tuples)
    }

    /// What `*` stands for.
    async fn columns_of(
        &self,
        source: &ConsumerSource,
        poll: &Poll,
    ) -> Result<Vec<String>, String> {
        let [crate::sql::TableUse { name: table, .. }] = &source.select.tables[..] else {
            return Err("list the columns in the SELECT".into());
        };
        let parameters = [
            ("tableName", Some(table.as_str())),
            ("vdbName", Some(DATABASE)),
            ("canForward", Some("true")),
        ];
        let definition = self
            .call("SchemaServlet/getTableDefinition", &parameters, poll)
            .await?
            .unwrap_or_default();
        Ok(definition
            .rows
            .iter()
            .filter_map(|row| Some(row.get(1)?.as_str()?.into()))
            .collect())
    }
}
