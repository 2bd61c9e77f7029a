//! What a subscription may be, and what it may ask of the subscriptions that it names.

use std::collections::BTreeSet;

use super::{Catalog, Owner, Subscription, SubscriptionKind, compile};
use crate::{
    Error, Happening, Limits, Mode, Result, Span, SubscriptionId, SubscriptionSpec, check_line,
    require,
};

/// What can be checked without knowing whose it is.
pub fn check_options(spec: &SubscriptionSpec, limits: &Limits) -> Result {
    require(!spec.name.trim().is_empty(), "a subscription needs a name")?;
    check_shape(spec)?;
    let lines = [
        ("name", Some(&spec.name), 200),
        ("view", Some(&spec.view), 128),
        ("scopes", spec.scopes.as_ref(), 255),
        ("message", spec.message.as_ref(), 1000),
    ];
    lines
        .into_iter()
        .try_for_each(|(field, text, most)| check_line(field, text.map(String::as_str), most))?;
    let options = spec.options(&limits.options());
    for (field, text) in [
        (
            "xpath",
            Some(&spec.xpath).filter(|_| spec.pattern.is_none()),
        ),
        ("key", spec.key.as_ref()),
        ("watch", spec.watch.as_ref()),
        ("clear", spec.clear.as_ref()),
    ] {
        text.map(|text| compile(field, text, &options))
            .transpose()?;
    }
    require(
        spec.remind_after
            .is_none_or(|span| span >= Span::seconds(1)),
        "remind_after must be at least 1s; null means never",
    )?;
    require(
        spec.flapping.is_none_or(|rule| rule.changes >= 3),
        "flapping.changes must be at least 3",
    )?;
    require(
        spec.escalate.is_sorted_by_key(|level| level.after),
        "escalate: list the levels in the order of their times",
    )?;
    require(
        spec.escalate.len() <= 10 && spec.all_channels().count() <= 1000,
        "there may be 10 levels of escalation, and 1000 channels",
    )?;
    require(
        !spec.list_open || spec.schedule.is_some(),
        "list_open needs a schedule",
    )?;
    require(
        spec.builder
            .as_ref()
            .is_none_or(|builder| builder.to_string().len() <= 32 << 10),
        "builder is larger than 32 KiB",
    )
}

fn check_shape(spec: &SubscriptionSpec) -> Result {
    if spec.pattern.is_none() {
        require(
            spec.kind != SubscriptionKind::Pattern,
            "a subscription of the kind pattern needs pattern",
        )?;
        return require(
            !spec.view.is_empty(),
            "a subscription needs view and xpath, or pattern",
        );
    }
    let others = [
        ("view", !spec.view.is_empty()),
        ("xpath", !spec.xpath.is_empty()),
        ("scopes", spec.scopes.is_some()),
        ("key", spec.key.is_some()),
        ("watch", spec.watch.is_some()),
        ("clear", spec.clear.is_some()),
        ("for", spec.lasting.is_some()),
        ("flapping", spec.flapping.is_some()),
        ("escalate", !spec.escalate.is_empty()),
        ("unless", spec.unless.is_some()),
    ];
    others.into_iter().try_for_each(|(field, is_set)| {
        require(!is_set, format!("{field} does not apply to a pattern"))
    })
}

impl Catalog {
    pub fn check_events(
        &self,
        id: SubscriptionId,
        owner: Owner,
        spec: &SubscriptionSpec,
    ) -> Result {
        let (mut waiting, mut seen) = (spec.events().collect::<Vec<_>>(), BTreeSet::new());
        if let Some(unknown) = waiting.iter().find(|&&used| !self.can_refer(owner, used)) {
            return Err(unknown.not_found());
        }
        for event in spec
            .pattern
            .iter()
            .flat_map(|own| own.events.values())
            .filter(|own| own.on != Happening::Matched)
        {
            let Some(used) = self
                .subscriptions
                .get(&event.subscription)
                .map(|own| own.spec())
            else {
                continue;
            };
            let only_occurs = used.pattern.is_some()
                || self
                    .views
                    .get(&used.view)
                    .is_some_and(|own| own.spec().mode == Mode::Stream);
            require(
                !only_occurs,
                format!("the alerts of {:?} only occur, and never end", used.name),
            )?;
        }
        while let Some(used) = waiting.pop() {
            require(used != id, "patterns cannot use each other in a circle")?;
            let other = self.subscriptions.get(&used).filter(|_| seen.insert(used));
            waiting.extend(other.into_iter().flat_map(|other| other.spec().events()));
        }
        Ok(())
    }

    /// Refuses to take a subscription away from a pattern: to give it to `new_owner`, or without
    /// one to delete it.
    pub fn check_unused(&self, id: SubscriptionId, new_owner: Option<Owner>) -> Result {
        let keeps = |own: &Subscription| {
            new_owner.is_some_and(|new_owner| self.shares(own.record.owner, new_owner))
        };
        match self
            .patterns_using(id)
            .find(|own| self.can_refer(own.record.owner, id) && !keeps(own))
        {
            Some(pattern) => Err(Error::conflict(format!(
                "the pattern {:?} of {} uses this subscription; change or delete that first",
                pattern.spec().name,
                self.name_of(pattern.record.owner)
            ))),
            None => Ok(()),
        }
    }
}

pub fn check_unless(
    catalog: &Catalog,
    id: SubscriptionId,
    owner: Owner,
    spec: &SubscriptionSpec,
) -> Result {
    let Some(unless) = &spec.unless else {
        return Ok(());
    };
    catalog
        .can_refer(owner, unless.subscription)
        .then_some(())
        .ok_or_else(|| unless.subscription.not_found())?;
    let next = |other: &SubscriptionId| {
        Some(
            catalog
                .subscriptions
                .get(other)?
                .spec()
                .unless
                .as_ref()?
                .subscription,
        )
    };
    require(
        std::iter::successors(Some(unless.subscription), next).all(|other| other != id),
        "unless: subscriptions cannot hold each other back in a circle",
    )
}
