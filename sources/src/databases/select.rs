//! A query's answer as a snapshot, in the XML of a table.

use async_trait::async_trait;
use xsieve_broker::{Fetched, Poll, Source};

use super::connection::{Database, hex};
use crate::formats::Markup;

pub struct Select {
    pub database: Database,
    pub select: String,
}

fn text_or_hex(bytes: &[u8]) -> String {
    let is_text = |text: &&str| !text.contains(|c: char| c < ' ' && !c.is_ascii_whitespace());
    str::from_utf8(bytes).ok().filter(is_text).map_or_else(|| hex(bytes), Into::into)
}

#[async_trait]
impl Source for Select {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let (mut connection, mut xml) = (self.database.connect(true).await?, Markup::default());
        // A second statement could make the session writable again.
        connection.check(&self.select).await?;
        xml.open("table");
        let write = |names: &[&str], values: Vec<Option<String>>| {
            let row = xml.open("row");
            names.iter().zip(&values).fold(row, |xml, (name, value)| xml.field(name, value.as_deref())).close();
            (xml.size() <= poll.limit())
                .then_some(())
                .ok_or(format!("the answer is larger than {} bytes", poll.limit()))
        };
        connection.each_row(&self.select, text_or_hex, write).await?;
        Ok(vec![poll.data(xml.finish(), None)])
    }
}
