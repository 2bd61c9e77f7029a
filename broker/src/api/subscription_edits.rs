//! Changing some fields of a subscription, and what follows from that for the others.

use super::{Caller, Patch, SubscriptionInfo, patched};
use crate::{Broker, Result, SubscriptionId, SubscriptionSpec};

const LONGEST_NAME: usize = 200;

/// What a subscription is called that has only its XPath, or its pattern's `detect`.
pub fn name_from_expression(expression: &str) -> String {
    let words: Vec<&str> = expression.split_whitespace().collect();
    words.join(" ").chars().take(LONGEST_NAME).collect()
}

fn expression(spec: &SubscriptionSpec) -> &str {
    spec.pattern
        .as_ref()
        .map_or(&spec.xpath, |pattern| &pattern.detect)
}

fn has_automatic_name(spec: &SubscriptionSpec) -> bool {
    let is_the_builders = spec
        .builder
        .as_ref()
        .is_some_and(|builder| builder["name"] == spec.name);
    is_the_builders || spec.name == name_from_expression(expression(spec))
}

/// What was derived from the old condition does not outlive it, unless the patch names it.
fn patched_subscription(before: &SubscriptionSpec, patch: &Patch) -> Result<SubscriptionSpec> {
    let mut spec = patched(before, patch)?;
    let has_new_condition = spec.xpath != before.xpath || spec.clear != before.clear;
    if has_new_condition && before.builder.is_some() && !patch.contains_key("builder") {
        spec.builder = None;
        if !patch.contains_key("clear") {
            spec.clear = None;
        }
    }
    if expression(&spec) != expression(before)
        && has_automatic_name(before)
        && !patch.contains_key("name")
    {
        spec.name = name_from_expression(expression(&spec));
    }
    Ok(spec)
}

impl Broker {
    pub async fn change_subscription(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        patch: Patch,
    ) -> Result<SubscriptionInfo> {
        self.revise_subscription(caller, id, move |_| Ok(patch.clone()))
            .await
    }

    /// The same, with a patch that depends on the subscription. No other change comes between the
    /// two.
    pub async fn revise_subscription(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        patch_for: impl Fn(&SubscriptionSpec) -> Result<Patch> + Send + Sync + 'static,
    ) -> Result<SubscriptionInfo> {
        let user = caller.clone();
        let limits = self.settings.limits.clone();
        let change = self.change(move |edit| {
            let before = edit.own_subscription(user.id(), id)?.clone();
            let spec = patched_subscription(before.spec(), &patch_for(before.spec())?)?;
            edit.put_subscription(&user, Some(before), spec, &limits)
        });
        self.subscription(caller, change.await?).await
    }
}
