//! Making a registration, and ending it.

use std::collections::BTreeMap;

use serde::Deserialize;
use utoipa::ToSchema;
use xsieve_broker::{Caller, Credential, Error, Result, Role, Time, check_line, require};
use xsieve_formats::Markup;

use super::{LEASE, PublisherInfo};
use crate::Wsn;
use crate::keys::RegistrationId;
use crate::namespaces::BROKERED;
use crate::registration::Registration;
use crate::soap::{Element, Fault, FaultName, Reference, Version, without_login, write_reference};
use crate::store::publishers;
use crate::termination::read_initial_end;
use crate::topics::TopicExpression;

const MAX_TOPICS: usize = 100;
const MAX_PUBLISHERS_PER_USER: i64 = 1000;
const MAX_NAME_LENGTH: usize = 200;
const MAX_ADDRESS_LENGTH: usize = 2000;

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

impl Wsn {
    /// Registers a publisher for a SOAP request.
    pub(crate) async fn register_publisher(
        &self,
        caller: &Caller,
        request: Element<'_>,
        version: Version,
    ) -> Result<String, Fault> {
        let now = self.broker.node.now();
        let mut registration = Registration::new(caller.id(), now);
        registration.topics = read_topics(request)?;
        if let Some(reference) = request.child("PublisherReference") {
            registration.publisher = Some(Reference::read(reference)?);
        }
        registration.ends_at = read_initial_end(request, now)?;
        registration.version = version;
        registration.name = request.child("Name").map(Element::text);
        registration.is_on_demand = request.child("Demand").is_some_and(Element::has_true_text);

        if let Err(error) = self.check_registration(caller, &registration).await {
            return Err(Fault::from(error).or_named(FaultName::PublisherRegistrationRejected));
        }
        self.open_registration(&mut registration).await?;

        let manager = self.address(&format!("registrations/{}", registration.id));
        let inbox = self.inbox_address(&registration);
        let mut xml = Markup::default();
        xml.open("br:RegisterPublisherResponse")
            .attribute("xmlns:br", BROKERED);
        write_reference(&mut xml, "br:PublisherRegistrationReference", &manager);
        write_reference(&mut xml, "br:ConsumerReference", &inbox);
        Ok(xml.finish())
    }

    /// Registers a publisher for the API or a page.
    pub async fn create_publisher(
        &self,
        caller: &Caller,
        spec: PublisherSpec,
    ) -> Result<PublisherInfo> {
        check_line("address", spec.address.as_deref(), MAX_ADDRESS_LENGTH)?;

        let mut registration = Registration::new(caller.id(), self.broker.node.now());
        for text in &spec.topics {
            let expression = TopicExpression::full(text, &spec.namespaces)
                .map_err(|fault| Error::invalid_setting("topics", fault.reason))?;
            registration.topics.push(expression);
        }
        registration.publisher = spec.address.map(|address| Reference {
            address,
            parameters: String::new(),
        });
        registration.ends_at = spec.ends_at;
        registration.name = spec.name;
        registration.is_on_demand = spec.demand;

        self.check_registration(caller, &registration).await?;
        self.open_registration(&mut registration).await?;
        self.publisher(caller, &registration.id.to_string()).await
    }

    async fn check_registration(&self, caller: &Caller, registration: &Registration) -> Result {
        check_line("name", registration.name.as_deref(), MAX_NAME_LENGTH)?;
        require(
            registration.topics.len() <= MAX_TOPICS,
            format!("a registration can have {MAX_TOPICS} topics"),
        )?;
        if let Some(ends_at) = registration.ends_at {
            require(
                ends_at > registration.created_at,
                "ends_at must be in the future",
            )?;
        }

        let owned = publishers::count_owned_by(self.broker.node.store(), caller.id()).await?;
        require(
            owned < MAX_PUBLISHERS_PER_USER,
            format!("a user can register {MAX_PUBLISHERS_PER_USER} publishers"),
        )?;

        if registration.is_on_demand {
            self.check_can_subscribe_to(registration.publisher.as_ref())?;
        }
        self.check_may_publish(caller, registration).await
    }

    fn check_can_subscribe_to(&self, publisher: Option<&Reference>) -> Result {
        let Some(publisher) = publisher else {
            let message = "publishing on demand needs the publisher's address";
            return Err(Error::invalid(message));
        };
        self.callbacks.check(&publisher.address)?;

        let is_this_broker = without_login(&publisher.address).starts_with(&self.address(""));
        require(!is_this_broker, "the broker cannot subscribe to itself")
    }

    /// Also opens the view of each topic that the registration names.
    async fn check_may_publish(&self, caller: &Caller, registration: &Registration) -> Result {
        if registration.is_open_ended() {
            caller.require(Role::Publisher)?;
        }

        let credential = Credential::from(caller.clone());
        for expression in &registration.topics {
            if let Some(topic) = &expression.topic {
                self.broker
                    .consumers
                    .open_view_at(&credential, topic)
                    .await?;
            }
        }
        Ok(())
    }

    /// The registration is stored first, as the publisher may send before it has answered.
    async fn open_registration(&self, registration: &mut Registration) -> Result {
        let store = self.broker.node.store();
        let held_until = self.broker.node.now() + LEASE;
        publishers::insert_leased(store, registration, held_until).await?;

        if registration.is_on_demand
            && let Err(cause) = self.update_upstream(registration).await
        {
            self.remove_registration(registration).await?;
            let message = format!("the broker cannot subscribe to the publisher: {cause}");
            return Err(Error::invalid(message));
        }
        publishers::save_and_release(store, registration).await
    }

    /// The registration ends at once, and the broker's subscription at the publisher soon after.
    pub async fn delete_publisher(&self, caller: &Caller, id: &str) -> Result {
        let registration = self.active_registration(id).await?;
        if !registration.is_controlled_by(caller) {
            return Err(RegistrationId::not_found());
        }

        publishers::mark_ended(self.broker.node.store(), &registration.id).await?;
        self.wake_publishers.notify_one();
        Ok(())
    }
}

fn read_topics(request: Element<'_>) -> Result<Vec<TopicExpression>, Fault> {
    let topics: Result<Vec<_>, Fault> = request
        .children_named("Topic")
        .map(TopicExpression::read)
        .collect();

    // RegisterPublisher has no fault for an unknown dialect.
    topics.map_err(|fault| {
        fault.renamed(
            FaultName::TopicExpressionDialectUnknown,
            FaultName::InvalidTopicExpression,
        )
    })
}
