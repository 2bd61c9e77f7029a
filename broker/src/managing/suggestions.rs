//! The subscriptions that a view's recipe suggests.

use xsieve_engine::catalog::{Catalog, Owner, Subscription, View};
use xsieve_engine::{ChannelId, Recipe, Result, SubscriptionAudience, SubscriptionSpec};

use super::{SubscriptionInfo, Subscriptions};
use crate::base::caller::Caller;
use crate::editing::Edit;
use crate::polling::view_of_targets;

impl Subscriptions {
    /// Gives what a view's recipe suggests to this user, each with their usable channels.
    /// With an audience, it gives what they could subscribe all owners to.
    pub async fn suggestions(
        &self,
        caller: &Caller,
        view: &str,
        audience: Option<SubscriptionAudience>,
    ) -> Result<Vec<SubscriptionSpec>> {
        let catalog = self.catalog.current().await?;
        suggestions_in(&catalog, caller, view, audience)
    }

    /// Subscribes to all the suggestions that the user does not have yet, or to none. Gives the new
    /// subscriptions.
    pub async fn take_suggestions(
        &self,
        caller: &Caller,
        view: &str,
        audience: Option<SubscriptionAudience>,
    ) -> Result<Vec<SubscriptionInfo>> {
        let taker = caller.clone();
        let view = view.to_owned();
        let take = move |edit: &mut Edit<'_>| {
            let mut ids = Vec::new();
            for spec in suggestions_in(edit, &taker, &view, audience)? {
                if !is_taken(edit, &taker, &spec) {
                    ids.push(edit.put_subscription(&taker, None, spec)?);
                }
            }
            Ok(ids)
        };

        let mut taken = Vec::new();
        for id in self.editor.change_by(caller, take).await? {
            taken.push(self.get(caller, id).await?);
        }
        Ok(taken)
    }
}

fn suggestions_in(
    catalog: &Catalog,
    caller: &Caller,
    view: &str,
    audience: Option<SubscriptionAudience>,
) -> Result<Vec<SubscriptionSpec>> {
    let recipe = recipe_of(catalog.visible_view(&caller.user, view)?);
    if audience.is_some() {
        return recipe.map_or(Ok(Vec::new()), |recipe| recipe.suggestions_for_owners(view));
    }
    let mut suggestions = match recipe {
        Some(recipe) => recipe.suggestions(view, caller.name())?,
        None => Vec::new(),
    };

    // Whoever watches a fleet's data will want to hear of its dead targets too.
    if let Ok(targets) = catalog.visible_view(&caller.user, &view_of_targets(view))
        && let Some(usual) = recipe_of(targets).filter(|recipe| recipe.name == "targets")
    {
        let recipe = recipe.unwrap_or(usual);
        suggestions.extend(recipe.target_suggestions(targets.name(), caller.name())?);
    }

    // Whoever took one of these would be told twice.
    suggestions.retain(|suggestion| !is_made_for_owners(catalog, suggestion));

    let usable = catalog
        .channels_of(caller.id())
        .filter(|channel| !channel.spec.disabled && !channel.is_for_consumer());
    let channels: Vec<ChannelId> = usable.map(|channel| channel.id).collect();
    for suggestion in &mut suggestions {
        suggestion.channels.clone_from(&channels);
    }
    Ok(suggestions)
}

fn recipe_of(view: &View) -> Option<&'static Recipe> {
    Recipe::named(view.spec().recipe.as_deref()?).ok()
}

fn is_taken(catalog: &Catalog, caller: &Caller, suggestion: &SubscriptionSpec) -> bool {
    if suggestion.audience.is_some() {
        return is_made_for_owners(catalog, suggestion);
    }
    catalog
        .subscriptions_for(caller.id())
        .filter(|subscription| subscription.owner == Owner::User(caller.id()))
        .any(|subscription| follows(subscription, suggestion))
}

fn is_made_for_owners(catalog: &Catalog, suggestion: &SubscriptionSpec) -> bool {
    let mut for_owners = catalog.subscriptions_for_owners();
    for_owners.any(|subscription| follows(subscription, suggestion))
}

/// It goes by the name, so that one whose threshold has been changed is not made again.
fn follows(subscription: &Subscription, suggestion: &SubscriptionSpec) -> bool {
    subscription.name() == suggestion.name && subscription.policy().view == suggestion.view
}
