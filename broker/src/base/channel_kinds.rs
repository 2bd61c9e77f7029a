//! The kinds of channel that are set up. The broker learns all that it knows of one from here.

use std::collections::BTreeMap;
use std::sync::Arc;

use xsieve_engine::catalog::{Catalog, Channel, Owner};
use xsieve_engine::{ChannelSpec, Error, Layout, Result, Role, SubscriptionId, UserId};
use xsieve_notifiers::{
    Capabilities, ConfiguredAddress, Destination, Message, OPTIONAL_KINDS, Outcome, Reach,
};

use super::node::Node;

/// What carries the messages of one kind of channel.
pub(crate) type Carrier = Arc<dyn xsieve_notifiers::Channel>;

pub struct ChannelKinds {
    node: Arc<Node>,
    carriers: BTreeMap<&'static str, Carrier>,
}

impl ChannelKinds {
    pub(crate) fn new(node: Arc<Node>, carriers: Vec<Carrier>) -> Self {
        let by_kind = carriers
            .into_iter()
            .map(|carrier| (carrier.capabilities().kind, carrier));
        Self {
            node,
            carriers: by_kind.collect(),
        }
    }

    pub fn list(&self) -> Vec<Capabilities> {
        self.carriers()
            .map(|carrier| carrier.capabilities())
            .collect()
    }

    /// Says of each kind that xsieve has, and that is not set up, why it is not.
    pub fn why_some_are_missing(&self) -> Vec<&'static str> {
        let missing = OPTIONAL_KINDS
            .iter()
            .filter(|(kind, _)| !self.carriers.contains_key(kind));
        missing.map(|&(_, cause)| cause).collect()
    }

    pub(crate) fn carriers(&self) -> impl Iterator<Item = &Carrier> {
        self.carriers.values()
    }

    /// The kinds whose addresses the configuration gives to certain users.
    pub(crate) fn by_permission(&self) -> Vec<&'static str> {
        let limited = self
            .carriers()
            .filter(|carrier| carrier.configured_addresses().is_some());
        limited.map(|carrier| carrier.capabilities().kind).collect()
    }

    /// A stored channel's kind may have been taken out of the configuration since.
    pub(crate) fn find(&self, channel: &Channel) -> Option<&Carrier> {
        self.carriers.get(channel.spec.kind.as_str())
    }

    pub(crate) fn require(&self, kind: &str) -> Result<&Carrier> {
        if let Some(carrier) = self.carriers.get(kind) {
            return Ok(carrier);
        }
        if let Some((_, cause)) = OPTIONAL_KINDS
            .iter()
            .find(|(optional, _)| *optional == kind)
        {
            return Err(Error::invalid(*cause));
        }
        let known: Vec<&str> = self.carriers.keys().copied().collect();
        let known = known.join(", ");
        Err(Error::invalid(format!(
            "{kind:?} is no kind of channel; there are: {known}"
        )))
    }

    /// Fails unless the user may use the address. Gives `None` for a kind that takes any.
    pub(crate) fn configured_address(
        &self,
        catalog: &Catalog,
        user: UserId,
        spec: &ChannelSpec,
    ) -> Result<Option<&ConfiguredAddress>> {
        let Some(carrier) = self.carriers.get(spec.kind.as_str()) else {
            return Ok(None);
        };
        let Some(all) = carrier.configured_addresses() else {
            return Ok(None);
        };
        let address = spec.address.trim();
        let found = all.iter().find(|configured| configured.address == address);
        if found.is_some_and(|configured| may_use(configured, catalog, user)) {
            return Ok(found);
        }

        let kind = &spec.kind;
        let name = catalog.name_of(Owner::User(user));
        let others = match &addresses_for(carrier, catalog, user)[..] {
            [] => "none".into(),
            others => others.join(", "),
        };
        Err(Error::forbidden(format!(
            "{address:?} is no {kind} that {name} may use; the configuration gives them {others}"
        )))
    }

    /// Any member can change a team's subscription, and so decide what its channels are told. That
    /// goes for the subscriptions that are a pattern's `events` too.
    pub(crate) fn check_allowed_for(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        owner: Owner,
        events: impl Iterator<Item = SubscriptionId>,
    ) -> Result {
        let has_users = self
            .find(channel)
            .is_some_and(|carrier| carrier.configured_addresses().is_some());
        if !has_users {
            return Ok(());
        }
        let used = catalog
            .with_their_events(events)
            .into_iter()
            .map(|used| used.owner);
        for user in used
            .chain([owner])
            .flat_map(|owner| catalog.users_of(owner))
        {
            self.configured_address(catalog, user, &channel.spec)?;
        }
        Ok(())
    }

    pub(crate) fn reach(&self, channel: &Channel) -> Option<Reach> {
        Some(self.find(channel)?.capabilities().reach)
    }

    pub(crate) fn reaches_people(&self, channel: &Channel) -> bool {
        self.find(channel)
            .is_some_and(|carrier| carrier.reaches_people(channel.format()))
    }

    /// An action must not run for it, and a message for each subscription has no place for it.
    pub(crate) fn hears_acknowledgements(&self, channel: &Channel) -> bool {
        let Some(carrier) = self.find(channel) else {
            return false;
        };
        let can_be_told = carrier.layout(channel.format()) != Layout::Groups
            && carrier.capabilities().reach != Reach::Action;
        carrier.hears_acknowledgements(channel.format())
            || (channel.user().is_none() && can_be_told)
    }

    /// An action that has failed may have done part of its work, so no news has it run more often.
    pub(crate) fn takes_extra_attempts(&self, channel: &Channel) -> bool {
        self.reach(channel) != Some(Reach::Action)
    }

    pub(crate) fn keeps_incidents(&self, channel: &Channel) -> bool {
        self.find(channel)
            .is_some_and(|carrier| carrier.keeps_incidents(channel.format()))
    }

    pub(crate) fn layout(&self, channel: &Channel) -> Option<Layout> {
        Some(self.find(channel)?.layout(channel.format()))
    }

    pub(crate) fn max_items(&self, channel: &Channel) -> Option<usize> {
        let usual = self.find(channel)?.usual_items(channel.format());
        Some(channel.spec.max_items.unwrap_or(usual) as usize)
    }

    pub(crate) fn carries_events(&self, channel: &Channel) -> bool {
        let can_carry = self
            .find(channel)
            .is_some_and(|carrier| carrier.carries_events(channel.format()));
        let wants_events = channel.spec.events.unwrap_or(true);
        channel.is_for_consumer() || (can_carry && wants_events)
    }

    /// Its name, or else something to know it by.
    pub(crate) fn label(&self, channel: &Channel) -> String {
        let spec = &channel.spec;
        if let Some(name) = &spec.name {
            return name.clone();
        }
        match self
            .find(channel)
            .and_then(|carrier| carrier.label(&spec.address))
        {
            Some(label) => label,
            None if spec.address.is_empty() => spec.kind.clone(),
            None => spec.address.clone(),
        }
    }

    /// Says whose the channel is, as members of a team often give their channels the same names.
    pub(crate) fn label_for(&self, catalog: &Catalog, viewer: UserId, channel: &Channel) -> String {
        let label = self.label(channel);
        if channel.user() == Some(viewer) {
            return label;
        }
        let owner = catalog.name_of(channel.owner);
        format!("{label} ({owner}'s)")
    }

    /// Makes one attempt, now.
    pub(crate) async fn send(&self, channel: &Channel, message: &Message) -> Result<Outcome> {
        let carrier = self.require(&channel.spec.kind)?;
        let now = self.node.now();

        let mut secrets = Vec::from_iter(channel.secret.clone());
        if let Some((former_secret, until)) = &channel.retiring
            && *until > now
        {
            secrets.push(former_secret.clone());
        }
        let destination = Destination {
            secrets,
            now: now.into(),
            consumer: channel.consumer.clone(),
            ..destination_of(&channel.spec)
        };

        let outcome = carrier.send(&destination, message).await;
        self.count(channel, &outcome);
        Ok(outcome)
    }

    /// Counts a report that cannot be written as an attempt, and gives its outcome.
    pub(crate) fn count_damaged_report(&self, channel: &Channel) -> Outcome {
        let cause =
            "the report cannot be written, as a row of the store is damaged; the log has more";
        let outcome = Outcome::Rejected(cause.into());
        self.count(channel, &outcome);
        outcome
    }

    fn count(&self, channel: &Channel, outcome: &Outcome) {
        if let Some(carrier) = self.find(channel) {
            self.node
                .counters
                .count_attempt(carrier.capabilities().kind, outcome);
        }
    }
}

/// It has only what a user gives.
pub(crate) fn destination_of(spec: &ChannelSpec) -> Destination {
    Destination {
        address: spec.address.clone(),
        format: spec.format.clone().unwrap_or_default(),
        token: spec.token.clone(),
        headers: spec.headers.clone(),
        body: spec.body.clone(),
        content_type: spec.content_type.clone(),
        ..Destination::default()
    }
}

fn may_use(configured: &ConfiguredAddress, catalog: &Catalog, user: UserId) -> bool {
    let Some(user) = catalog.users.get(&user) else {
        return false;
    };
    user.role == Role::Admin || catalog.is_listed(user, &configured.users)
}

/// Gives those of a kind's configured addresses that the user may use.
pub(crate) fn addresses_for(carrier: &Carrier, catalog: &Catalog, user: UserId) -> Vec<String> {
    let all = carrier.configured_addresses().unwrap_or_default();
    let allowed = all
        .iter()
        .filter(|configured| may_use(configured, catalog, user));
    allowed
        .map(|configured| configured.address.clone())
        .collect()
}
