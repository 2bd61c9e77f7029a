//! A query's answer as a snapshot, in the XML of a table.

use std::time::Duration;

use async_trait::async_trait;
use xsieve_broker::{Fetched, Poll, Source};

use super::connection::{Values, lossy_text};
use super::database::Database;
use super::dialect::{Dialect, hex};
use xsieve_formats::Markup;

pub struct Select {
    database: Database,
    select: String,
    timezone: Option<String>,
    /// After this the poll is given up, so the server need not go on.
    timeout: Duration,
}

fn text_or_hex(bytes: &[u8]) -> String {
    let is_control = |c: char| c < ' ' && !c.is_ascii_whitespace();
    match xsieve_formats::text::exact(bytes) {
        Some(text) if !text.contains(is_control) => text.into_owned(),
        _ => hex(bytes),
    }
}

impl Select {
    pub fn new(
        database: Database,
        select: String,
        timezone: Option<String>,
        timeout: Duration,
    ) -> Result<Self, String> {
        if timezone.is_some() && database.dialect() == Dialect::Sqlite {
            return Err("timezone does not apply to SQLite; give its date functions the modifier 'localtime'".into());
        }
        Ok(Self {
            database,
            select,
            timezone,
            timeout,
        })
    }
}

#[async_trait]
impl Source for Select {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let mut connection = self.database.connect(true).await?;
        connection.begin_reading().await?;
        connection.limit_time(self.timeout).await?;
        if let Some(timezone) = &self.timezone {
            connection
                .set_timezone(timezone)
                .await
                .map_err(|cause| format!("timezone: {cause}"))?;
        }
        // A second statement could make the session writable again.
        connection.check(&self.select).await?;

        let mut xml = Markup::default();
        xml.open("table");
        let write = |names: &[&str], values: Values| {
            xml.open("row");
            for (name, value) in names.iter().zip(&values) {
                xml.field(name, value.as_deref());
            }
            xml.close();
            if xml.size() > poll.limit() {
                return Err(format!("the answer is larger than {} bytes", poll.limit()));
            }
            Ok(())
        };
        // PostgreSQL prints bytes in hexadecimal by itself.
        let text = if self.database.dialect() == Dialect::Postgres {
            lossy_text
        } else {
            text_or_hex
        };
        connection.each_row(&self.select, text, write).await?;
        connection.end_reading().await?;
        Ok(vec![poll.data(xml.finish(), None)])
    }
}
