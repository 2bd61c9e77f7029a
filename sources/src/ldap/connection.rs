//! A connection to an LDAP server, and searches that go a page at a time.

use ldap3::adapters::{Adapter, EntriesOnly, PagedResults};
use ldap3::asn1::StructureTag;
use ldap3::{LdapConnAsync, LdapConnSettings, LdapError, Scope, SearchOptions, SearchResult};
use reqwest::Url;
use tokio_util::task::AbortOnDropHandle;
use xsieve_broker::{Error, Result};
use xsieve_formats::text;

const NO_ATTRIBUTES: &str = "1.1";

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Connection {
    pub ldap: ldap3::Ldap,
    /// The connection works only while this task drives it.
    _driver: AbortOnDropHandle<Result<(), LdapError>>,
}

pub(super) struct Search<'a> {
    pub base: &'a str,
    pub filter: &'a str,
    pub attributes: Vec<String>,
    pub page_size: i32,
}

pub(super) struct Entry {
    pub dn: String,
    /// These are names with their values, in the server's order.
    pub attributes: Vec<(String, Vec<Vec<u8>>)>,
}

pub(super) fn check_url(url: &str) -> Result {
    let is_ldap_url = |url: Url| matches!(url.scheme(), "ldap" | "ldaps") && url.has_host();
    if !Url::parse(url).is_ok_and(is_ldap_url) {
        let message = "url must be ldap://HOST:PORT or ldaps://HOST:PORT";
        return Err(Error::invalid_setting("url", message));
    }
    Ok(())
}

pub(super) fn check_filter(setting: &str, filter: &str) -> Result {
    if ldap3::parse_filter(filter).is_err() {
        let message = format!("{setting} is no LDAP filter, such as (objectClass=*)");
        return Err(Error::invalid_setting(setting, message));
    }
    Ok(())
}

impl Connection {
    pub async fn open(url: &str, starttls: bool) -> Result<Self> {
        let settings = LdapConnSettings::new().set_starttls(starttls);
        let attempt = if starttls {
            format!("cannot connect to {url} with starttls")
        } else {
            format!("cannot connect to {url}")
        };
        let (connection, ldap) = LdapConnAsync::with_settings(settings, url)
            .await
            .map_err(|error| Error::failed(attempt, error))?;
        let _driver = AbortOnDropHandle::new(tokio::spawn(connection.drive()));
        Ok(Self { ldap, _driver })
    }

    /// `login` is a DN and its password. Without it, the connection stays anonymous.
    pub async fn bind(&mut self, login: Option<&(String, String)>) -> Result<(), Failure> {
        if let Some((dn, password)) = login {
            self.ldap.simple_bind(dn, password).await?.success()?;
        }
        Ok(())
    }

    /// Gives each entry to `take`, for as long as that says that it wants more.
    pub async fn search(
        &mut self,
        search: Search<'_>,
        mut take: impl FnMut(Entry) -> bool + Send,
    ) -> Result<(), Failure> {
        let adapters: Vec<Box<dyn Adapter<_, _>>> = vec![
            Box::new(EntriesOnly::new()),
            Box::new(PagedResults::new(search.page_size)),
        ];
        let Search {
            base,
            filter,
            attributes,
            ..
        } = search;
        let mut entries = self
            .ldap
            .streaming_search_with(adapters, base, Scope::Subtree, filter, attributes)
            .await?;
        while let Some(entry) = entries.next().await? {
            let entry = Entry::read(entry.0).ok_or("the server sent a malformed entry")?;
            if !take(entry) {
                return Ok(());
            }
        }
        // A search that the server cut short would make entries seem gone.
        let outcome = entries.finish().await.success();
        outcome.map_err(|cause| format!("cannot search under {base}: {cause}"))?;
        Ok(())
    }

    pub async fn finds_any(&mut self, base: &str, filter: &str) -> Result<bool, Failure> {
        let only_one = self
            .ldap
            .with_search_options(SearchOptions::new().sizelimit(1));
        let SearchResult(found, outcome) = only_one
            .search(base, Scope::Subtree, filter, [NO_ATTRIBUTES])
            .await?;
        if found.iter().any(|entry| !entry.is_ref()) {
            return Ok(true);
        }
        outcome
            .success()
            .map_err(|cause| format!("cannot search under {base}: {cause}"))?;
        Ok(false)
    }

    pub async fn close(mut self) {
        let _ = self.ldap.unbind().await;
    }
}

impl Entry {
    /// ldap3's own reading of an entry panics on a malformed one, and loses the order.
    fn read(entry: StructureTag) -> Option<Self> {
        let (dn, tags) = name_and_list(entry)?;
        let mut attributes = Vec::new();
        for attribute in tags {
            let (name, values) = name_and_list(attribute)?;
            let values: Option<_> = values
                .into_iter()
                .map(StructureTag::expect_primitive)
                .collect();
            attributes.push((name, values?));
        }
        Some(Self { dn, attributes })
    }

    pub fn first_value(&self, attribute: &str) -> Option<&[u8]> {
        let mut all = self.attributes.iter();
        let (_, values) = all.find(|(name, _)| name.eq_ignore_ascii_case(attribute))?;
        values.first().map(Vec::as_slice)
    }

    pub fn first_text(&self, attribute: &str) -> Option<String> {
        Some(text::exact(self.first_value(attribute)?)?.into_owned())
    }
}

/// An entry is a DN with a list of attributes, and an attribute is a name with a list of values.
fn name_and_list(tag: StructureTag) -> Option<(String, Vec<StructureTag>)> {
    let parts = tag.expect_constructed()?;
    let [name, list] = <[StructureTag; 2]>::try_from(parts).ok()?;
    let name = text::exact(&name.expect_primitive()?)?.into_owned();
    Some((name, list.expect_constructed()?))
}
