//! Someone who reads all that one channel receives, and believes it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;
use xsieve_broker::{ChannelId, Time};
use xsieve_notifiers::{Item, Report, Status, WarningKind};

use super::truth::{Place, Truth, Watch};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Belief {
    #[default]
    Fine,
    Matched,
    /// It was told that the state is not known, or only counted.
    Unknown,
}

/// What is believed of one subscription.
#[derive(Default)]
struct Picture {
    keys: BTreeMap<Place, Belief>,
    other_keys: Belief,
    is_told_of_lost_view: bool,
    /// The last word is that the channel hears no more of the subscription.
    is_dismissed: bool,
    failing_scopes: BTreeSet<String>,
}

#[derive(Default)]
pub struct Listener {
    pub address: &'static str,
    pub user: &'static str,
    pub channel: ChannelId,
    pub is_person: bool,
    pub is_cut: bool,
    pub is_disabled: bool,
    /// Old reports are being sent again, so ends may come without their starts.
    pub expects_repeats: bool,
    pub reports: Vec<Report>,
    pub kinds: BTreeSet<String>,
    pictures: BTreeMap<String, Picture>,
}

pub fn place_of(item: &Item) -> Place {
    (
        item.scope.clone().unwrap_or_default(),
        item.key.clone().unwrap_or_default(),
    )
}

fn outline(report: &Report) -> Vec<String> {
    let line = |item: &Item| {
        format!(
            "{} {:?} {:?} {:?}",
            item.subscription.name,
            item.status,
            item.problem,
            place_of(item)
        )
    };
    report.items.iter().take(40).map(line).collect()
}

impl Picture {
    fn belief(&self, place: &Place) -> Belief {
        self.keys.get(place).copied().unwrap_or(self.other_keys)
    }

    fn forget(&mut self) {
        self.keys.clear();
        self.other_keys = Belief::Unknown;
    }
}

impl Listener {
    pub fn hear(&mut self, report: Report, truth: &Truth) {
        println!(
            "  {} hears {:?}, omitted {:?}",
            self.address,
            outline(&report),
            report.omitted
        );
        if let Some(first) = self.reports.iter().find(|earlier| earlier.id == report.id) {
            assert_eq!(
                outline(first),
                outline(&report),
                "a repeat says what the first did"
            );
            return;
        }
        assert!(!report.items.is_empty());
        for (subscription, ..) in &report.omitted_by_subscription {
            self.kinds.insert("cut".into());
            self.pictures
                .entry(subscription.name.clone())
                .or_default()
                .forget();
        }
        let mut named = BTreeSet::new();
        for item in &report.items {
            let is_state =
                item.key.is_some() && !matches!(item.status, Status::Flapping | Status::Steady);
            let is_first = !is_state || named.insert((&item.subscription.id, place_of(item)));
            assert!(is_first || !self.is_person, "a person gets one line a key");
            self.hear_item(item, truth);
        }
        self.reports.push(report);
    }

    fn hear_item(&mut self, item: &Item, truth: &Truth) {
        self.kinds
            .insert(json!(item.status).as_str().unwrap().into());
        self.kinds
            .extend(item.problem.map(|problem| problem.name().to_owned()));
        self.kinds
            .extend(item.came_and_went.then(|| "came and went".into()));
        let may_read = item
            .view
            .as_ref()
            .is_none_or(|view| truth.may_read(self.user, view));
        assert!(
            may_read || item.problem == Some(WarningKind::View),
            "{} may not read this",
            self.user
        );

        let picture = self
            .pictures
            .entry(item.subscription.name.clone())
            .or_default();
        let place = place_of(item);
        let belief = match (item.status, item.problem) {
            (Status::Matched, _) => Belief::Matched,
            (Status::Cancelled, _) => Belief::Unknown,
            (Status::Reminder | Status::Ongoing | Status::Changed, _) => Belief::Matched,
            (Status::Restored | Status::Gone, _) => {
                let transitions = &truth.watches[item.subscription.name.as_str()].transitions;
                let told = (place.clone(), item.status, Time::from(item.at));
                assert!(
                    transitions.contains(&told),
                    "rule 1: the data showed no {told:?}"
                );
                let has_start = picture.belief(&place) != Belief::Fine || item.came_and_went;
                assert!(
                    has_start || self.expects_repeats,
                    "{} hears an end without its start: {told:?}",
                    self.address
                );
                Belief::Fine
            }
            (status, Some(WarningKind::View)) => {
                picture.is_dismissed = false;
                picture.is_told_of_lost_view = status == Status::Warning;
                return picture.forget();
            }
            (Status::Warning, Some(WarningKind::Data)) => {
                picture.failing_scopes.insert(place.0);
                return;
            }
            (Status::Fresh, Some(WarningKind::Data)) => {
                picture.failing_scopes.remove(&place.0);
                return;
            }
            (Status::Warning, Some(WarningKind::Subscription)) => {
                self.pictures.insert(
                    "team".into(),
                    Picture {
                        other_keys: Belief::Unknown,
                        is_dismissed: true,
                        ..Picture::default()
                    },
                );
                return;
            }
            _ => return,
        };
        picture.keys.insert(place, belief);
    }

    /// Rules 2 and 3, once everything has been delivered.
    pub fn check(&mut self, name: &str, watch: &Watch, truth: &Truth) {
        let address = self.address;
        let picture = self.pictures.entry(name.into()).or_default();
        let is_watched =
            watch.addresses.contains(&address) && truth.may_read(self.user, watch.view);
        for (place, belief) in &picture.keys {
            let is_open = is_watched && watch.open.contains(place);
            assert!(
                *belief != Belief::Matched || is_open,
                "rule 2: {address} takes {name} {place:?} to be open"
            );
        }
        // A channel that is cut may only have had a warning counted.
        let knows_of_warnings = !self.is_cut && !picture.is_dismissed;
        if watch.addresses.contains(&address) && knows_of_warnings {
            assert_eq!(
                picture.is_told_of_lost_view, !is_watched,
                "rule 3: {address} and the view of {name}"
            );
        }
        if !is_watched {
            return;
        }
        let is_held = |place: &Place| {
            watch
                .unless
                .is_some_and(|other| truth.watches[other].open.contains(place))
        };
        for place in watch.open.iter().filter(|place| !is_held(place)) {
            let belief = picture.belief(place);
            let is_told = belief == Belief::Matched || self.is_cut && belief == Belief::Unknown;
            assert!(
                is_told,
                "rule 2: {address} takes the open {name} {place:?} to be {belief:?}"
            );
        }
        if watch.view == "v" && knows_of_warnings {
            assert!(
                picture.failing_scopes.is_superset(&truth.refused),
                "rule 3: {address} misses that {name} is blind"
            );
        }
    }
}
