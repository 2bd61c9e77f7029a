//! A search of an LDAP server, such as a BDII or MDS, a page at a time. Its entries become XML as
//! LDIF's do.

mod connection;
mod directory;

use async_trait::async_trait;
use xsieve_broker::{Error, Fetched, Poll, Result, Source};
use xsieve_formats::{Markup, ldif};

use connection::{Connection, Entry, Failure, Search, check_filter, check_url};
pub use directory::LdapDirectory;

pub struct Ldap {
    pub url: String,
    pub starttls: bool,
    /// A DN and its password.
    pub login: Option<(String, String)>,
    pub base: String,
    pub filter: String,
    pub attributes: Vec<String>,
    pub page_size: i32,
}

fn write_entry(entry: &Entry, xml: &mut Markup) {
    xml.open("entry").attribute("dn", &entry.dn);
    for (name, values) in &entry.attributes {
        for value in values {
            ldif::write_value(xml, name, value);
        }
    }
    xml.close();
}

impl Ldap {
    pub fn check(&self) -> Result {
        check_url(&self.url)?;
        check_filter("filter", &self.filter)
    }

    async fn search(&self, mut connection: Connection, limit: usize) -> Result<String, Failure> {
        connection.bind(self.login.as_ref()).await?;
        let search = Search {
            base: &self.base,
            filter: &self.filter,
            attributes: self.attributes.clone(),
            page_size: self.page_size,
        };
        let mut xml = Markup::default();
        xml.open("ldif");
        let write = |entry| {
            write_entry(&entry, &mut xml);
            xml.size() <= limit
        };
        connection.search(search, write).await?;
        connection.close().await;
        Ok(xml.finish())
    }
}

#[async_trait]
impl Source for Ldap {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let connection = Connection::open(&self.url, self.starttls).await?;
        let xml = self
            .search(connection, poll.limit())
            .await
            .map_err(|error| Error::failed("the search failed", error))?;
        Ok(vec![poll.data(xml, None)])
    }
}
