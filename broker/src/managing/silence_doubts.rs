//! What a silence does that its maker is unlikely to mean.

use xsieve_engine::SubscriptionId;
use xsieve_engine::catalog::{Catalog, Owner, Silence, User, glob_matches};

pub(crate) fn doubts_about(catalog: &Catalog, reader: &User, silence: &Silence) -> Option<String> {
    let doubts = [
        of_missing_view(catalog, reader, silence),
        of_teams_left_out(catalog, silence),
        of_no_selection(catalog, silence),
    ];
    let sentences: Vec<String> = doubts.into_iter().flatten().collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn of_missing_view(catalog: &Catalog, reader: &User, silence: &Silence) -> Option<String> {
    let name = silence.view.as_deref()?;
    let mut views = catalog.known_views(reader);
    let exists = views.any(|view| glob_matches(name, view.name()));
    (!exists).then(|| format!("There is no view {name:?}."))
}

fn of_teams_left_out(catalog: &Catalog, silence: &Silence) -> Option<String> {
    let Owner::User(user) = silence.owner else {
        return None;
    };
    if silence.is_for_everyone || silence.subscription.is_some() {
        return None;
    }
    let has_subscriptions = |owner| {
        let mut owned = catalog.subscriptions_of(owner, SubscriptionId::default());
        owned.next().is_some()
    };
    let mut owners = catalog.owners_for(user).into_iter();
    let team = owners.find(|&owner| owner != silence.owner && has_subscriptions(owner))?;
    let name = catalog.name_of(team);
    Some(format!(
        "It covers only your own subscriptions, and none of the team {name}."
    ))
}

/// A variable that is not set leaves a script's `host=` empty.
fn of_no_selection(catalog: &Catalog, silence: &Silence) -> Option<String> {
    let names_a_place = silence.view.is_some() || silence.scope.is_some() || silence.key.is_some();
    let selects_records = silence.host.is_some() || silence.xpath.is_some();
    if names_a_place || selects_records || silence.subscription.is_some() {
        return None;
    }
    let whose = match silence.owner {
        _ if silence.is_for_everyone => "everyone".into(),
        Owner::Team(_) => format!("the team {}", catalog.name_of(silence.owner)),
        Owner::User(_) => return None,
    };
    Some(format!(
        "It names no host, key or view, so it covers every alert of {whose}."
    ))
}
