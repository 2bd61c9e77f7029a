//! Finding registrations, and showing each caller what they may see of them.

use serde::Serialize;
use url::Url;
use utoipa::ToSchema;
use xsieve_broker::{Caller, Directory, Page, Paging, Result, Time};

use crate::Wsn;
use crate::keys::RegistrationId;
use crate::registration::Registration;
use crate::soap::without_login;
use crate::store::publishers;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PublisherInfo {
    pub id: String,
    pub name: Option<String>,
    pub owner: Option<String>,
    /// Others see only its host.
    pub address: Option<String>,
    pub topics: Vec<String>,
    pub demand: bool,
    /// `registered`; on demand `subscribed`, `paused` or `failing`.
    pub state: &'static str,
    pub failure: Option<String>,
    /// Where it can send Notify with no other credential; shown only to those who can delete it.
    pub inbox: Option<String>,
    pub ends_at: Option<Time>,
    pub created_at: Time,
}

impl PublisherInfo {
    fn is_found_by(&self, paging: &Paging) -> bool {
        // Only an empty search finds the empty text, and it also finds a publisher with no texts.
        if paging.finds("") {
            return true;
        }
        let mut texts = self.name.iter().chain(&self.address).chain(&self.topics);
        texts.any(|text| paging.finds(text))
    }

    fn sort_key(&self) -> String {
        let name = self.name.as_deref().unwrap_or_default();
        format!("{} {}", name.to_lowercase(), self.id)
    }
}

impl Wsn {
    pub(super) async fn active_registration(&self, id: &str) -> Result<Registration> {
        let id = RegistrationId::parse(id)?;
        let found =
            publishers::active_by_id(self.broker.node.store(), &id, self.broker.node.now()).await?;
        found.ok_or_else(RegistrationId::not_found)
    }

    pub async fn publisher(&self, caller: &Caller, id: &str) -> Result<PublisherInfo> {
        let registration = self.active_registration(id).await?;
        let directory = self.broker.users.directory().await?;
        if !is_visible(&registration, caller, &directory) {
            return Err(RegistrationId::not_found());
        }
        Ok(self.describe(&registration, caller, &directory))
    }

    /// Lists the caller's own publishers, and those of the topics that the caller can read.
    pub async fn publishers(
        &self,
        caller: &Caller,
        paging: &Paging,
    ) -> Result<Page<PublisherInfo>> {
        let registrations =
            publishers::all_active(self.broker.node.store(), self.broker.node.now()).await?;
        let directory = self.broker.users.directory().await?;

        let mut found: Vec<PublisherInfo> = registrations
            .iter()
            .filter(|registration| is_visible(registration, caller, &directory))
            .map(|registration| self.describe(registration, caller, &directory))
            .filter(|publisher| publisher.is_found_by(paging))
            .collect();
        found.sort_by_cached_key(PublisherInfo::sort_key);
        paging.of(found, PublisherInfo::sort_key)
    }

    fn describe(
        &self,
        registration: &Registration,
        caller: &Caller,
        directory: &Directory,
    ) -> PublisherInfo {
        let owner = directory.name_of(registration.owner.into());
        let publisher = registration.publisher.as_ref();
        let address = publisher.map(|publisher| publisher.address.as_str());
        let topics = registration.topics.iter();

        let mut info = PublisherInfo {
            id: registration.id.to_string(),
            name: registration.name.clone(),
            owner: owner.map(String::from),
            address: address.map(host_of),
            topics: topics.map(|expression| expression.text.clone()).collect(),
            demand: registration.is_on_demand,
            state: registration.state(),
            failure: None,
            inbox: None,
            ends_at: registration.ends_at,
            created_at: registration.created_at,
        };
        if registration.is_controlled_by(caller) {
            info.address = address.map(without_login);
            info.failure.clone_from(&registration.upstream.failure);
            info.inbox = Some(self.inbox_address(registration));
        }
        info
    }
}

fn is_visible(registration: &Registration, caller: &Caller, directory: &Directory) -> bool {
    if registration.is_controlled_by(caller) || registration.topics.is_empty() {
        return true;
    }
    let registered = registration.topic_set();
    directory.can_read_any(caller, |topic| registered.contains(topic))
}

fn host_of(address: &str) -> String {
    match Url::parse(address) {
        Ok(url) => url.host_str().unwrap_or_default().into(),
        Err(_) => String::new(),
    }
}
