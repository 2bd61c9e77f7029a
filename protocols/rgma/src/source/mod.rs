//! Views from consumers: `[[source]] kind = "rgma"`.

mod remote;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
pub use remote::Remote;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xsieve_broker::{Checkpoint, Fetched, Poll, Source, Span, Time};
use xsieve_formats::{Markup, is_name};

use crate::mediator::QueryOptions;
use crate::schema::text_of;
use crate::sql::{SelectQuery, parse_select};
use crate::{Answer, QueryType, Rgma};

/// How long one poll of a continuous query waits for rows.
const WAIT: Span = Span::seconds(5);

/// This server's service, which can only be opened after the broker that its sources are given to.
pub type Local = Arc<OnceLock<Rgma>>;

pub struct ConsumerSource {
    select: SelectQuery,
    /// As it was written, for another server.
    text: String,
    query: QueryType,
    since: Option<Span>,
    group_by: Vec<String>,
    server: Result<Remote, Local>,
}

/// How far a continuous query has been published.
#[derive(Clone, Serialize, Deserialize)]
struct StreamCheckpoint {
    /// With the server, it says whether the cursor still belongs to this source.
    select: String,
    cursor: Option<String>,
    /// For a server that gives no cursor: when it last answered.
    at: Option<Time>,
}

impl ConsumerSource {
    /// With a remote server, or else the local one.
    pub fn new(
        text: &str,
        query: QueryType,
        since: Option<Span>,
        group_by: Vec<String>,
        server: Result<Remote, Local>,
    ) -> Result<Self, String> {
        let select = parse_select(text).map_err(|error| format!("select: {error}"))?;
        Ok(Self {
            select,
            text: text.into(),
            query,
            since,
            group_by,
            server,
        })
    }

    fn identity(&self) -> String {
        format!(
            "{} {}",
            self.server.as_ref().map_or("", Remote::url),
            self.text
        )
    }

    async fn ask(
        &self,
        poll: &Poll,
        position: Option<&StreamCheckpoint>,
    ) -> Result<Answer, String> {
        let rgma = match &self.server {
            Ok(remote) => return remote.ask(self, position, poll).await,
            Err(local) => local.get().ok_or("R-GMA has not started yet")?,
        };
        let manner = QueryOptions {
            query: self.query,
            since: self.since.map(|span| poll.broker.now() - span),
            ..QueryOptions::default()
        };
        let cursor = position.and_then(|position| position.cursor.clone());
        // The first cursor is stored at once, so that a restart cannot skip what comes meanwhile.
        let wait = if cursor.is_some() {
            WAIT
        } else {
            Span::default()
        };
        let answer = async {
            rgma.await_answer(
                &rgma.asker(None).await?,
                &self.select,
                &manner,
                cursor,
                wait,
            )
            .await
        };
        answer.await.map_err(|error| error.to_string())
    }

    fn document(&self, answer: &Answer) -> Result<String, String> {
        let place = |name: &String| {
            let place = answer
                .columns
                .iter()
                .position(|column| column.eq_ignore_ascii_case(name));
            place.ok_or_else(|| format!("group_by names {name}, which the query does not select"))
        };
        let (groups, mut xml) = (
            self.group_by
                .iter()
                .map(place)
                .collect::<Result<Vec<_>, _>>()?,
            Markup::default(),
        );
        write_rows(
            xml.open("table"),
            &answer.columns,
            &groups,
            answer.rows.iter().collect(),
        );
        Ok(xml.finish())
    }
}

fn write_rows(xml: &mut Markup, columns: &[String], groups: &[usize], rows: Vec<&Vec<Value>>) {
    let Some((&column, inner)) = groups.split_first() else {
        for row in rows {
            xml.open("row");
            for (name, cell) in columns.iter().zip(row) {
                xml.field(name, text_of(cell).as_deref());
            }
            xml.close();
        }
        return;
    };
    let mut grouped: BTreeMap<_, Vec<_>> = BTreeMap::new();
    rows.into_iter().for_each(|row| {
        grouped
            .entry(row.get(column).and_then(text_of))
            .or_default()
            .push(row)
    });
    for (value, rows) in grouped {
        let name = &columns[column];
        xml.open(if is_name(name) { name } else { "group" });
        match value {
            Some(value) => xml.attribute("name", &value),
            None => xml.attribute("null", "true"),
        };
        write_rows(xml, columns, inner, rows);
        xml.close();
    }
}

#[async_trait]
impl Source for ConsumerSource {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        if self.query != QueryType::Continuous {
            let answer = self.ask(poll, None).await?;
            // Rows that are merely out of reach must not count as gone.
            return match answer.partial {
                true => Err(answer.warnings.join("; ")),
                false => Ok(vec![poll.data(self.document(&answer)?, None)]),
            };
        }
        let before = poll
            .checkpoint::<StreamCheckpoint>()
            .filter(|position| position.select == self.identity());
        let asked_at = poll.broker.now();
        let answer = self.ask(poll, before.as_ref()).await?;
        let at = answer.cursor.is_none().then_some(asked_at);
        let checkpoint = Checkpoint::of(&StreamCheckpoint {
            select: self.identity(),
            cursor: answer.cursor.clone(),
            at,
        });
        let news = match answer.rows.is_empty() {
            true => Fetched::Passed(checkpoint),
            false => poll.data(self.document(&answer)?, Some(checkpoint)),
        };
        let trouble = (answer.partial || answer.missed > 0)
            .then(|| Fetched::Failed(answer.warnings.join("; ")));
        Ok([news].into_iter().chain(trouble).collect())
    }

    async fn follow(&self, _: &Poll) -> Result<bool, String> {
        Ok(self.query == QueryType::Continuous)
    }
}
