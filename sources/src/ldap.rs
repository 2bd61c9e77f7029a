//! A search of an LDAP server, such as a BDII or MDS, a page at a time. Its entries become XML as
//! LDIF's do.

use async_trait::async_trait;
use ldap3::adapters::{Adapter, EntriesOnly, PagedResults};
use ldap3::asn1::StructureTag;
use ldap3::{LdapConnAsync, LdapConnSettings, Scope};
use reqwest::Url;
use tokio_util::task::AbortOnDropHandle;
use xsieve_broker::{Error, Fetched, Poll, Result, Source};
use xsieve_formats::{Markup, ldif, text};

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

/// An entry is a DN with a list of attributes, and an attribute is a name with a list of values.
fn name_and_list(tag: StructureTag) -> Option<(String, Vec<StructureTag>)> {
    let parts = tag.expect_constructed()?;
    let [name, list] = <[StructureTag; 2]>::try_from(parts).ok()?;
    let name = text::exact(&name.expect_primitive()?)?.into_owned();
    Some((name, list.expect_constructed()?))
}

/// ldap3's own reading of an entry panics on a malformed one, and loses the order.
fn write_entry(entry: StructureTag, xml: &mut Markup) -> Option<()> {
    let (dn, attributes) = name_and_list(entry)?;
    xml.open("entry").attribute("dn", &dn);
    for attribute in attributes {
        let (name, values) = name_and_list(attribute)?;
        for value in values {
            ldif::write_value(xml, &name, &value.expect_primitive()?);
        }
    }
    xml.close();
    Some(())
}

impl Ldap {
    pub fn check(&self) -> Result {
        let is_ldap_url = |url: Url| matches!(url.scheme(), "ldap" | "ldaps") && url.has_host();
        if !Url::parse(&self.url).is_ok_and(is_ldap_url) {
            let message = "url must be ldap://HOST:PORT or ldaps://HOST:PORT";
            return Err(Error::invalid_setting("url", message));
        }
        if ldap3::parse_filter(&self.filter).is_err() {
            let message = "filter is no LDAP filter, such as (objectClass=*)";
            return Err(Error::invalid_setting("filter", message));
        }
        Ok(())
    }

    async fn search(
        &self,
        mut ldap: ldap3::Ldap,
        limit: usize,
    ) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
        if let Some((dn, password)) = &self.login {
            ldap.simple_bind(dn, password).await?.success()?;
        }

        let adapters: Vec<Box<dyn Adapter<_, _>>> = vec![
            Box::new(EntriesOnly::new()),
            Box::new(PagedResults::new(self.page_size)),
        ];
        let mut search = ldap
            .streaming_search_with(
                adapters,
                &self.base,
                Scope::Subtree,
                &self.filter,
                self.attributes.clone(),
            )
            .await?;

        let mut xml = Markup::default();
        xml.open("ldif");
        while let Some(entry) = search.next().await? {
            write_entry(entry.0, &mut xml).ok_or("the server sent a malformed entry")?;
            if xml.size() > limit {
                return Ok(xml.finish());
            }
        }

        // A search that the server cut short would make entries seem gone.
        search.finish().await.success()?;
        let _ = ldap.unbind().await;
        Ok(xml.finish())
    }
}

#[async_trait]
impl Source for Ldap {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let settings = LdapConnSettings::new().set_starttls(self.starttls);
        let (connection, ldap) = LdapConnAsync::with_settings(settings, &self.url)
            .await
            .map_err(|error| Error::failed(format!("cannot connect to {}", self.url), error))?;
        // The connection works only while a task drives it, and that task ends with the fetch.
        let _driver = AbortOnDropHandle::new(tokio::spawn(connection.drive()));

        let xml = self
            .search(ldap, poll.limit())
            .await
            .map_err(|error| Error::failed("the search failed", error))?;
        Ok(vec![poll.data(xml, None)])
    }
}
