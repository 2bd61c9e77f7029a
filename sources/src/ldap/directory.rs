//! An LDAP server as the site's directory of people.
//!
//! It is never asked for everybody, as servers limit how many entries one search gives.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use ldap3::ldap_escape;
use xsieve_broker::{Error, GroupRules, Membership, Person, Result, SiteDirectory, Span, explain};

use super::connection::{Connection, Entry, Failure, Search, check_filter, check_url};

const PEOPLE_AT_ONCE: usize = 100;
const PAGE_SIZE: i32 = 500;
const PATIENCE: Duration = Duration::from_secs(10);
const PATIENCE_FOR_MANY: Duration = Duration::from_secs(60);
/// A server answers a bind with these if the password is wrong, or the account is locked.
const REFUSALS: [u32; 4] = [19, 48, 49, 53];

pub struct LdapDirectory {
    pub url: String,
    pub starttls: bool,
    /// It searches as this DN, with this password.
    pub login: Option<(String, String)>,
    pub base: String,
    /// Only the entries that pass this are people of the site.
    pub filter: String,
    pub name_attribute: String,
    pub id_attribute: String,
    pub group_base: String,
    /// It finds the groups of the person whose `{dn}` and `{name}` are filled in.
    pub group_filter: String,
    pub group_rules: GroupRules,
    pub interval: Span,
}

/// This leaves out the password.
impl fmt::Debug for LdapDirectory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.url)
    }
}

#[async_trait]
impl SiteDirectory for LdapDirectory {
    async fn check_password(&self, name: &str, password: &str) -> Result<Option<Person>> {
        // A bind with no password is an anonymous one, which succeeds for any DN.
        if password.is_empty() || name.is_empty() {
            return Ok(None);
        }
        self.within(PATIENCE, self.bind_as(name, password)).await
    }

    async fn check_works(&self) -> Result {
        let check = async {
            let mut connection = self.connect().await?;
            self.check_shows_people(&mut connection).await?;
            self.check_shows_groups(&mut connection).await?;
            connection.close().await;
            Ok(())
        };
        self.within(PATIENCE, check).await
    }

    async fn people_named(&self, names: &[String]) -> Result<Vec<Person>> {
        let values: Vec<String> = names
            .iter()
            .map(|name| ldap_escape(name).into_owned())
            .collect();
        let mut by_name: BTreeMap<String, Vec<Person>> = BTreeMap::new();
        for person in self.people_with(&self.name_attribute, &values).await? {
            by_name
                .entry(person.name.to_lowercase())
                .or_default()
                .push(person);
        }
        // The server also finds people by their further names.
        let asked_for = names
            .iter()
            .filter_map(|name| by_name.remove(&name.to_lowercase()));
        Ok(asked_for
            .filter(|namesakes| namesakes.len() == 1)
            .flatten()
            .collect())
    }

    async fn people_with_ids(&self, ids: &[String]) -> Result<Vec<Person>> {
        self.people_with(&self.id_attribute, ids).await
    }

    fn group_rules(&self) -> &GroupRules {
        &self.group_rules
    }

    fn interval(&self) -> Span {
        self.interval
    }
}

impl LdapDirectory {
    pub fn check(&self) -> Result {
        check_url(&self.url)?;
        check_filter("filter", &self.filter_for(&[]))?;
        check_filter("name_attribute", &format!("({}=*)", self.name_attribute))?;
        check_filter("id_attribute", &format!("({}=*)", self.id_attribute))?;
        check_filter("group_filter", &self.group_filter_for("uid=a", "a"))?;
        // Otherwise everybody would be in every group, the administrators' too.
        if self.group_filter_for("", "") == self.group_filter {
            return Err(Error::invalid_setting(
                "group_filter",
                "group_filter must have {dn} or {name}",
            ));
        }
        Ok(())
    }

    async fn within<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T> {
        let cause = match tokio::time::timeout(patience, work).await {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(failure)) => explain(failure.as_ref()),
            Err(_) => format!("it gave no answer within {} s", patience.as_secs()),
        };
        Err(Error::unavailable(format!(
            "the directory at {}: {cause}",
            self.url
        )))
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let mut connection = Connection::open(&self.url, self.starttls).await?;
        let bound = connection.bind(self.login.as_ref()).await;
        bound.map_err(|cause| format!("it refuses ldap.username and its password: {cause}"))?;
        Ok(connection)
    }

    async fn bind_as(&self, name: &str, password: &str) -> Result<Option<Person>, Failure> {
        let mut connection = self.connect().await?;
        let value = ldap_escape(name).into_owned();
        let entries = self
            .entries_with(&mut connection, &self.name_attribute, &[value])
            .await?;
        let entry = match entries.as_slice() {
            [] => return Ok(None),
            [entry] => entry,
            [first, second, ..] => {
                return Err(format!("{} and {} have the same name", first.dn, second.dn).into());
            }
        };
        // People themselves may have no right to read their groups.
        let person = self.person(&mut connection, entry).await?;
        // The server takes many spellings for one name, and each would get guesses of its own.
        if person.name.to_lowercase() != name.to_lowercase() {
            return Ok(None);
        }
        let verdict = connection.ldap.simple_bind(&entry.dn, password).await?;
        connection.close().await;
        if REFUSALS.contains(&verdict.rc) {
            return Ok(None);
        }
        verdict.success()?;
        Ok(Some(person))
    }

    /// The values must be escaped for a filter.
    async fn people_with(&self, attribute: &str, values: &[String]) -> Result<Vec<Person>> {
        let mut people = Vec::new();
        for some in values.chunks(PEOPLE_AT_ONCE) {
            let look_up = async {
                let mut connection = self.connect().await?;
                for entry in self.entries_with(&mut connection, attribute, some).await? {
                    people.push(self.person(&mut connection, &entry).await?);
                }
                connection.close().await;
                Ok(())
            };
            self.within(PATIENCE_FOR_MANY, look_up).await?;
        }
        Ok(people)
    }

    async fn entries_with(
        &self,
        connection: &mut Connection,
        attribute: &str,
        values: &[String],
    ) -> Result<Vec<Entry>, Failure> {
        let tests: String = values
            .iter()
            .map(|value| format!("({attribute}={value})"))
            .collect();
        let filter = self.filter_for(&[format!("(|{tests})")]);
        let mut entries = Vec::new();
        let keep = |entry| {
            entries.push(entry);
            true
        };
        connection
            .search(self.search_of_people(&filter), keep)
            .await?;
        if entries.is_empty() {
            self.check_shows_people(connection).await?;
        }
        Ok(entries)
    }

    /// A wrong setting, or a lost right to read, must not look as if everybody had left.
    async fn check_shows_people(&self, connection: &mut Connection) -> Result<(), Failure> {
        let attributes = [&self.name_attribute, &self.id_attribute];
        let filter = self.filter_for(&attributes.map(|attribute| format!("({attribute}=*)")));
        if !connection.finds_any(&self.base, &filter).await? {
            return Err(format!("it shows nobody under {} who passes {filter}", self.base).into());
        }
        Ok(())
    }

    /// Nor must that look as if everybody had left their groups.
    async fn check_shows_groups(&self, connection: &mut Connection) -> Result<(), Failure> {
        let GroupRules {
            teams,
            admins,
            publishers,
        } = &self.group_rules;
        let mut tests = String::new();
        for glob in teams.iter().chain(admins).chain(publishers) {
            // A filter knows only the one wildcard.
            let known_start = glob.split(['*', '?']).next().unwrap_or_default();
            tests += &format!("(cn={}*)", ldap_escape(known_start));
        }
        if !tests.is_empty()
            && !connection
                .finds_any(&self.group_base, &format!("(|{tests})"))
                .await?
        {
            let base = &self.group_base;
            return Err(format!(
                "it shows none of the groups in teams, admins and publishers under {base}"
            )
            .into());
        }
        Ok(())
    }

    fn filter_for(&self, tests: &[String]) -> String {
        format!("(&{}{})", self.filter, tests.concat())
    }

    fn search_of_people<'a>(&'a self, filter: &'a str) -> Search<'a> {
        Search {
            base: &self.base,
            filter,
            attributes: vec![self.name_attribute.clone(), self.id_attribute.clone()],
            page_size: PAGE_SIZE,
        }
    }

    async fn person(&self, connection: &mut Connection, entry: &Entry) -> Result<Person, Failure> {
        let lacks = |attribute: &str| format!("it shows no {attribute} for {}", entry.dn);
        let name = entry
            .first_text(&self.name_attribute)
            .ok_or_else(|| lacks(&self.name_attribute))?;
        let id = entry
            .first_value(&self.id_attribute)
            .ok_or_else(|| lacks(&self.id_attribute))?;
        Ok(Person {
            // An id may be binary. In this form it is text, and fit for a filter.
            id: id.iter().map(|byte| format!("\\{byte:02x}")).collect(),
            membership: self.membership_of(connection, &entry.dn, &name).await?,
            name,
        })
    }

    async fn membership_of(
        &self,
        connection: &mut Connection,
        dn: &str,
        name: &str,
    ) -> Result<Membership, Failure> {
        let groups = self.groups_of(connection, dn, name).await?;
        if groups.is_empty() {
            self.check_shows_groups(connection).await?;
        }
        let mut membership = self.group_rules.membership(&groups);
        for team in std::mem::take(&mut membership.teams) {
            let namesake = format!("({}={})", self.name_attribute, ldap_escape(&team));
            if !connection
                .finds_any(&self.base, &self.filter_for(&[namesake]))
                .await?
            {
                membership.teams.push(team);
            }
        }
        Ok(membership)
    }

    async fn groups_of(
        &self,
        connection: &mut Connection,
        dn: &str,
        name: &str,
    ) -> Result<Vec<String>, Failure> {
        let mut groups = Vec::new();
        if self.group_rules.is_empty() {
            return Ok(groups);
        }
        let search = Search {
            base: &self.group_base,
            filter: &self.group_filter_for(dn, name),
            attributes: vec!["cn".into()],
            page_size: PAGE_SIZE,
        };
        let keep = |group: Entry| {
            groups.extend(group.first_text("cn"));
            true
        };
        connection.search(search, keep).await?;
        Ok(groups)
    }

    fn group_filter_for(&self, dn: &str, name: &str) -> String {
        let name = ldap_escape(name);
        let parts: Vec<String> = self
            .group_filter
            .split("{dn}")
            .map(|part| part.replace("{name}", &name))
            .collect();
        parts.join(&ldap_escape(dn))
    }
}
