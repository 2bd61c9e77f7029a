//! A query's answer as a snapshot, in the XML of a table.

use std::borrow::Cow;
use std::time::Duration;

use async_trait::async_trait;
use xsieve_broker::{Error, Fetched, Poll, Result, Source};
use xsieve_formats::{Markup, text};

use super::connection::SqlConnection;
use super::database::{DatabaseAccess, WatchedDatabase};
use super::dialect::{Dialect, hex};

pub struct Select {
    database: WatchedDatabase,
    select: String,
    timezone: Option<String>,
    /// After this the poll is given up, so the server need not go on.
    timeout: Duration,
}

fn text_or_hex(value: &[u8], dialect: Dialect) -> Cow<'_, str> {
    // PostgreSQL prints bytes in hexadecimal by itself.
    if dialect == Dialect::Postgres {
        return text::lossy(value);
    }
    let is_control = |c: char| c < ' ' && !c.is_ascii_whitespace();
    match text::exact(value) {
        Some(text) if !text.contains(is_control) => text,
        _ => hex(value).into(),
    }
}

impl Select {
    pub fn new(
        database: WatchedDatabase,
        select: String,
        timezone: Option<String>,
        timeout: Duration,
    ) -> Result<Self> {
        if timezone.is_some() && database.dialect() == Dialect::Sqlite {
            let message = "timezone does not apply to SQLite; give its date functions the modifier \
                'localtime'";
            return Err(Error::invalid_setting("timezone", message));
        }
        Ok(Self {
            database,
            select,
            timezone,
            timeout,
        })
    }

    /// Opens a connection on which the query can do no harm.
    async fn connect(&self) -> Result<SqlConnection> {
        let mut connection = self.database.connect(DatabaseAccess::ReadOnly).await?;
        connection.begin_reading().await?;
        connection.limit_time(self.timeout).await?;
        if let Some(timezone) = &self.timezone {
            connection
                .set_timezone(timezone)
                .await
                .map_err(|cause| cause.with_context("timezone").with_field("timezone"))?;
        }
        // A second statement could make the session writable again.
        connection.check(&self.select).await?;
        Ok(connection)
    }
}

#[async_trait]
impl Source for Select {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let mut connection = self.connect().await?;
        let dialect = connection.dialect();

        let mut xml = Markup::default();
        xml.open("table");
        let mut write_row = |names: &[&str], values: &[Option<&[u8]>]| {
            xml.open("row");
            for (name, value) in names.iter().zip(values) {
                let text = value.map(|bytes| text_or_hex(bytes, dialect));
                xml.field(name, text.as_deref());
            }
            xml.close();
            if xml.size() > poll.limit() {
                return Err(Error::too_large(format!(
                    "the answer is larger than {} bytes",
                    poll.limit()
                )));
            }
            Ok(())
        };
        connection.each_row(&self.select, &mut write_row).await?;

        connection.end_reading().await?;
        Ok(vec![poll.data(xml.finish(), None)])
    }
}
