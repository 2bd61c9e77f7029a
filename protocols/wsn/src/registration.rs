//! A publisher's registration. It is stored as JSON, so its fields must keep their names there.

use serde::{Deserialize, Serialize};
use xsieve_broker::{Caller, Role, Time, UserId};
use xsieve_filter::{Document, Node, XPath};

use crate::keys::{InboxKey, RegistrationId};
use crate::soap::{Reference, Version};
use crate::topics::TopicExpression;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Registration {
    pub id: RegistrationId,
    pub inbox: InboxKey,
    pub owner: UserId,
    pub name: Option<String>,
    pub publisher: Option<Reference>,
    /// An empty list allows any topic.
    pub topics: Vec<TopicExpression>,
    /// The broker subscribes to the publisher, instead of waiting for it to send.
    #[serde(rename = "demand")]
    pub is_on_demand: bool,
    pub version: Version,
    pub ends_at: Option<Time>,
    pub created_at: Time,
    pub upstream: Upstream,
}

/// The state of the broker's own subscriptions at a publisher that publishes on demand.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Upstream {
    /// These are in the order of the registration's topics. `None` has yet to be made.
    pub subscriptions: Vec<Option<UpstreamSubscription>>,
    /// Nobody listens, so every subscription should be paused.
    pub is_paused: bool,
    /// The subscriptions are renewed then, or tried again after a failure.
    pub due_at: Time,
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UpstreamSubscription {
    pub manager: Reference,
    pub is_paused: bool,
}

/// The topics of a registration, compiled.
pub(crate) struct TopicSet {
    tests: Vec<XPath>,
}

impl Registration {
    /// The new registration allows any topic, and never ends.
    pub fn new(owner: UserId, now: Time) -> Self {
        Self {
            id: RegistrationId::random(),
            inbox: InboxKey::random(),
            owner,
            name: None,
            publisher: None,
            topics: Vec::new(),
            is_on_demand: false,
            version: Version::default(),
            ends_at: None,
            created_at: now,
            upstream: Upstream::default(),
        }
    }

    pub fn topic_set(&self) -> TopicSet {
        let tests = self
            .topics
            .iter()
            .filter_map(|expression| XPath::new(&expression.xpath).ok())
            .collect();
        TopicSet { tests }
    }

    /// Says whether it allows topics that it does not name, which may not exist yet.
    pub fn is_open_ended(&self) -> bool {
        let has_wildcard = |expression: &TopicExpression| expression.topic.is_none();
        self.topics.is_empty() || self.topics.iter().any(has_wildcard)
    }

    pub fn is_controlled_by(&self, caller: &Caller) -> bool {
        caller.id() == self.owner || caller.role() == Role::Admin
    }

    pub fn state(&self) -> &'static str {
        if !self.is_on_demand {
            "registered"
        } else if self.upstream.failure.is_some() {
            "failing"
        } else if self.upstream.is_paused {
            "paused"
        } else {
            "subscribed"
        }
    }
}

impl TopicSet {
    /// The topic is given as its document.
    pub fn contains(&self, topic: &Document) -> bool {
        let selects = |test: &XPath| test.on(topic).boolean(Node::ROOT) == Ok(true);
        self.tests.is_empty() || self.tests.iter().any(selects)
    }
}
