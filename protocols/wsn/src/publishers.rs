//! Publishers' registrations, and finding them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_broker::{
    Caller, Credential, Error, Page, Paging, Result, Role, Time, UserId, check_line, require,
};
use xsieve_filter::{Document, Node, XPath};
use xsieve_formats::Markup;
use xsieve_store::codec::to_json;
use xsieve_store::{Batch, Statement, sql};

use crate::envelope::{BROKERED, Element, Reference, Version, without_login, write_reference};
use crate::faults::Fault;
use crate::operations::Notification;
use crate::subscribe::read_time;
use crate::topics::Expression;
use crate::upstream::Upstream;
use crate::{Wsn, clean_key, new_key};

const MOST_TOPICS: usize = 100;
const MOST_OF_A_USER: i64 = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Registration {
    pub id: String,
    /// In the address that the publisher sends to.
    pub inbox: String,
    pub owner: UserId,
    pub name: Option<String>,
    pub publisher: Option<Reference>,
    /// With none, any.
    pub topics: Vec<Expression>,
    pub demand: bool,
    pub version: Version,
    pub ends_at: Option<Time>,
    pub created_at: Time,
    pub upstream: Upstream,
}

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PublisherSpec {
    /// What people search for.
    pub name: Option<String>,
    /// Its endpoint. A name and a password in it are sent as HTTP Basic.
    pub address: Option<String>,
    /// Expressions in the Full dialect; with none, any topic.
    pub topics: Vec<String>,
    pub namespaces: BTreeMap<String, String>,
    /// Subscribe to it, and pause that while nobody listens.
    pub demand: bool,
    pub ends_at: Option<Time>,
}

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

fn unknown() -> Error {
    Error::not_found("such registration")
}

impl Registration {
    /// Whether a topic, given as its document, is among those registered.
    pub fn covers(&self) -> impl Fn(&Document) -> bool + use<> {
        let tests: Vec<XPath> = self
            .topics
            .iter()
            .filter_map(|own| XPath::new(&own.xpath).ok())
            .collect();
        move |topic| {
            tests.is_empty()
                || tests
                    .iter()
                    .any(|test| test.on(topic).boolean(Node::ROOT) == Ok(true))
        }
    }

    fn is_controlled_by(&self, caller: &Caller) -> bool {
        caller.id() == self.owner || caller.role() == Role::Admin
    }

    pub fn save(&self) -> Statement {
        sql!(
            "UPDATE wsn_publishers SET data = ? WHERE id = ?",
            to_json(self),
            &self.id
        )
    }
}

impl Wsn {
    async fn registrations(&self, condition: Statement) -> Result<Vec<Registration>> {
        let select = sql!(
            "SELECT data FROM wsn_publishers WHERE (ends_at IS NULL OR ends_at > ?)",
            self.broker.now()
        );
        self.broker
            .store()
            .all(select.then(condition), |row| row.json(0))
            .await
    }

    pub(crate) fn inbox_of(&self, registration: &Registration) -> String {
        self.address(&format!("inboxes/{}", registration.inbox))
    }

    fn new_registration(
        &self,
        caller: &Caller,
        topics: Vec<Expression>,
        publisher: Option<Reference>,
    ) -> Registration {
        let (name, demand, version, ends_at, upstream) = Default::default();
        let (owner, created_at) = (caller.id(), self.broker.now());
        Registration {
            id: new_key(),
            inbox: new_key(),
            owner,
            name,
            publisher,
            topics,
            demand,
            version,
            ends_at,
            created_at,
            upstream,
        }
    }

    async fn check_registration(&self, caller: &Caller, own: &Registration) -> Result {
        check_line("name", own.name.as_deref(), 200)?;
        require(
            own.topics.len() <= MOST_TOPICS,
            format!("a registration can have {MOST_TOPICS} topics"),
        )?;
        require(
            own.ends_at.is_none_or(|end| end > own.created_at),
            "ends_at must be in the future",
        )?;
        let owned = self
            .broker
            .store()
            .number(sql!(
                "SELECT count(*) FROM wsn_publishers WHERE owner = ?",
                caller.id()
            ))
            .await?;
        require(
            owned < MOST_OF_A_USER,
            format!("a user can register {MOST_OF_A_USER} publishers"),
        )?;
        if own.demand {
            let address = &own
                .publisher
                .as_ref()
                .ok_or(Error::invalid(
                    "publishing on demand needs the publisher's address",
                ))?
                .address;
            self.callbacks.check(address).map_err(Error::invalid)?;
            require(
                !without_login(address).starts_with(&self.address("")),
                "the broker cannot subscribe to itself",
            )?;
        }
        if own.topics.is_empty()
            || own
                .topics
                .iter()
                .any(|expression| expression.topic.is_none())
        {
            caller.require(Role::Publisher)?;
        }
        for topic in own
            .topics
            .iter()
            .filter_map(|expression| expression.topic.as_ref())
        {
            self.broker
                .open_view_at(&caller.clone().into(), topic)
                .await?;
        }
        Ok(())
    }

    /// It is stored first, as the publisher may send before it has answered.
    async fn open_registration(&self, mut own: Registration) -> Result<Registration> {
        let (store, held_until) = (
            self.broker.store(),
            self.broker.now() + crate::upstream::LEASE,
        );
        let insert = "INSERT INTO wsn_publishers (id, inbox, owner, ends_at, held_until, data) VALUES (?, ?, ?, ?, ?, ?)";
        store
            .write(sql!(
                insert,
                &own.id,
                &own.inbox,
                own.owner,
                own.ends_at,
                held_until,
                to_json(&own)
            ))
            .await?;
        if own.demand
            && let Err(cause) = self.attend(&mut own).await
        {
            self.withdraw(&own).await?;
            return Err(Error::invalid(format!(
                "the broker cannot subscribe to the publisher: {cause}"
            )));
        }
        self.release(&own).await.map(|()| own)
    }

    pub(crate) async fn register(
        &self,
        caller: &Caller,
        request: Element<'_>,
        version: Version,
    ) -> Result<String, Fault> {
        let topics = request
            .children()
            .filter(|child| child.name().1 == "Topic")
            .map(Expression::read)
            .collect::<Result<_, _>>();
        // This operation has no fault for an unknown dialect.
        let topics = topics.map_err(|fault| {
            fault.renamed("TopicExpressionDialectUnknown", "InvalidTopicExpression")
        })?;
        let mut own = self.new_registration(
            caller,
            topics,
            request
                .child("PublisherReference")
                .map(Reference::read)
                .transpose()?,
        );
        let asked = request
            .child("InitialTerminationTime")
            .map(|time| read_time(time, own.created_at, "UnacceptableInitialTerminationTime"));
        (own.ends_at, own.version, own.name) = (
            asked.transpose()?.flatten(),
            version,
            request.child("Name").map(Element::text),
        );
        own.demand = request
            .child("Demand")
            .is_some_and(|demand| matches!(demand.text().as_str(), "true" | "1"));
        self.check_registration(caller, &own)
            .await
            .map_err(|error| Fault::from(error).or_named("PublisherRegistrationRejected"))?;
        let (own, mut xml) = (self.open_registration(own).await?, Markup::default());
        xml.open("br:RegisterPublisherResponse")
            .attribute("xmlns:br", BROKERED);
        write_reference(
            &mut xml,
            "br:PublisherRegistrationReference",
            &self.address(&format!("registrations/{}", own.id)),
        );
        write_reference(&mut xml, "br:ConsumerReference", &self.inbox_of(&own));
        Ok(xml.finish())
    }

    pub async fn create_publisher(
        &self,
        caller: &Caller,
        spec: PublisherSpec,
    ) -> Result<PublisherInfo> {
        let PublisherSpec {
            name,
            address,
            topics,
            namespaces,
            demand,
            ends_at,
        } = spec;
        let topics = topics.iter().map(|text| {
            Expression::full(text, &namespaces).map_err(|fault| Error::invalid(fault.reason))
        });
        check_line("address", address.as_deref(), 2000)?;
        let publisher = address.map(|address| Reference {
            address,
            parameters: String::new(),
        });
        let own = Registration {
            name,
            demand,
            ends_at,
            ..self.new_registration(caller, topics.collect::<Result<_>>()?, publisher)
        };
        self.check_registration(caller, &own).await?;
        let id = self.open_registration(own).await?.id;
        self.publisher(caller, &id).await
    }

    /// It acts for whoever registered it, within the topics that they registered.
    pub(crate) async fn admit_from_publisher(
        &self,
        inbox: &str,
        mut messages: Vec<Notification>,
    ) -> Result<(Credential, Vec<Notification>), Fault> {
        let own = self
            .registrations(sql!("AND inbox = ?", clean_key(inbox)))
            .await?
            .pop()
            .ok_or_else(|| Fault::of_resource(unknown()))?;
        let (owner, covers) = (self.broker.directory().await?.user(own.owner), own.covers());
        for message in &mut messages {
            if let (None, [only]) = (&message.topic, &own.topics[..]) {
                message.topic.clone_from(&only.topic);
            }
            if !message
                .topic
                .as_ref()
                .map_or(own.topics.is_empty(), |topic| covers(&topic.document()))
            {
                return Err(Fault::new(
                    "TopicNotSupported",
                    "this topic is not among those of the registration",
                ));
            }
        }
        Ok((
            owner.ok_or_else(|| Fault::of_resource(unknown()))?.into(),
            messages,
        ))
    }

    async fn describe(
        &self,
        caller: &Caller,
        all: Vec<Registration>,
    ) -> Result<Vec<PublisherInfo>> {
        let (directory, mut described) = (self.broker.directory().await?, Vec::new());
        for own in all {
            let is_theirs = own.is_controlled_by(caller);
            if !is_theirs
                && !own.topics.is_empty()
                && !directory.reads_a_topic(caller, own.covers())
            {
                continue;
            }
            let shown = |address: &str| match is_theirs {
                true => without_login(address),
                false => url::Url::parse(address)
                    .ok()
                    .and_then(|url| url.host_str().map(String::from))
                    .unwrap_or_default(),
            };
            described.push(PublisherInfo {
                owner: directory.name_of(own.owner.into()).map(String::from),
                address: own
                    .publisher
                    .as_ref()
                    .map(|publisher| shown(&publisher.address)),
                topics: own
                    .topics
                    .iter()
                    .map(|expression| expression.text.clone())
                    .collect(),
                state: if own.demand {
                    own.upstream.state()
                } else {
                    "registered"
                },
                failure: own.upstream.failure.clone().filter(|_| is_theirs),
                inbox: is_theirs.then(|| self.inbox_of(&own)),
                id: own.id,
                name: own.name,
                demand: own.demand,
                ends_at: own.ends_at,
                created_at: own.created_at,
            });
        }
        Ok(described)
    }

    pub async fn publisher(&self, caller: &Caller, id: &str) -> Result<PublisherInfo> {
        self.describe(
            caller,
            self.registrations(sql!("AND id = ?", clean_key(id)))
                .await?,
        )
        .await?
        .pop()
        .ok_or_else(unknown)
    }

    /// The caller's own, and those of the topics that they can read.
    pub async fn publishers(
        &self,
        caller: &Caller,
        paging: &Paging,
    ) -> Result<Page<PublisherInfo>> {
        let mut all = self
            .describe(caller, self.registrations(sql!("")).await?)
            .await?;
        all.retain(|own| {
            paging.finds("")
                || own
                    .name
                    .iter()
                    .chain(&own.address)
                    .chain(&own.topics)
                    .any(|text| paging.finds(text))
        });
        let key = |own: &PublisherInfo| {
            format!(
                "{} {}",
                own.name.as_deref().unwrap_or_default().to_lowercase(),
                own.id
            )
        };
        all.sort_by_cached_key(key);
        paging.of(all, key)
    }

    /// It ends at once; the broker's subscription at the publisher is ended soon after.
    pub async fn delete_publisher(&self, caller: &Caller, id: &str) -> Result {
        let own = self
            .registrations(sql!("AND id = ?", clean_key(id)))
            .await?
            .pop();
        let own = own
            .filter(|own| own.is_controlled_by(caller))
            .ok_or_else(unknown)?;
        self.broker
            .store()
            .write(Batch::from(sql!(
                "UPDATE wsn_publishers SET ends_at = 0 WHERE id = ?",
                own.id
            )))
            .await?;
        self.wake_publishers.notify_one();
        Ok(())
    }
}
