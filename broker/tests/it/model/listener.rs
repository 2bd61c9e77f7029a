//! Someone who reads all that one channel receives, and believes it.

use std::collections::{BTreeMap, BTreeSet};

use xsieve_broker::ChannelId;
use xsieve_notifiers::{Item, Report, Severity, Status, WarningKind};

use super::truth::{LoadWatch, ModelTransition, ScopedKey, Truth};
use crate::data::word_for;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Belief {
    #[default]
    Fine,
    Matched(Severity),
    /// The reader was told that the state is not known, or the key was only counted.
    Unknown,
}

/// What a reader believes of one subscription.
#[derive(Default)]
struct Picture {
    keys: BTreeMap<ScopedKey, Belief>,
    other_keys: Belief,
    is_told_of_lost_view: bool,
    /// The last word is that the channel hears no more of the subscription.
    is_dismissed: bool,
    failing_scopes: BTreeSet<String>,
}

impl Picture {
    fn dismissed() -> Self {
        Self {
            other_keys: Belief::Unknown,
            is_dismissed: true,
            ..Self::default()
        }
    }

    fn belief(&self, key: &ScopedKey) -> Belief {
        self.keys.get(key).copied().unwrap_or(self.other_keys)
    }

    fn forget(&mut self) {
        self.keys.clear();
        self.other_keys = Belief::Unknown;
    }

    fn hear(&mut self, item: &Item) {
        let key = ScopedKey::of(item);
        match (item.status, item.problem) {
            (Status::Matched | Status::Reminder | Status::Ongoing | Status::Changed, _) => {
                self.keys.insert(key, Belief::Matched(item.severity));
            }
            (Status::Restored | Status::Gone, _) => {
                self.keys.insert(key, Belief::Fine);
            }
            (Status::Cancelled, _) => {
                self.keys.insert(key, Belief::Unknown);
            }
            (status, Some(WarningKind::View)) => {
                self.is_dismissed = false;
                self.is_told_of_lost_view = status == Status::Warning;
                self.forget();
            }
            (Status::Warning, Some(WarningKind::Data)) => {
                self.failing_scopes.insert(key.scope);
            }
            (Status::Fresh, Some(WarningKind::Data)) => {
                self.failing_scopes.remove(&key.scope);
            }
            _ => {}
        }
    }
}

/// This is how a channel of the site is set up.
#[derive(Clone, Copy)]
pub struct ChannelSetup {
    pub address: &'static str,
    pub user: &'static str,
    pub format: &'static str,
    /// A channel with a limit only has the count of the items beyond it.
    pub max_items: Option<u32>,
}

pub struct ChannelListener {
    pub setup: ChannelSetup,
    pub channel: ChannelId,
    pub is_disabled: bool,
    /// Old reports are being sent again, so ends may come without their starts.
    pub expects_repeats: bool,
    pub reports: Vec<Report>,
    pub kinds_heard: BTreeSet<String>,
    /// The pictures are kept by the name of their subscription.
    pictures: BTreeMap<String, Picture>,
}

/// Describes the first items of a report, for the log and to compare it with a repeat.
fn describe(report: &Report) -> Vec<String> {
    let line = |item: &Item| {
        let name = &item.subscription.name;
        let ScopedKey { scope, key } = ScopedKey::of(item);
        format!(
            "{name} {:?} {:?} {:?} {scope}/{key}",
            item.status, item.severity, item.problem
        )
    };
    report.items.iter().take(40).map(line).collect()
}

fn check_one_line_a_key(report: &Report) {
    let mut named = BTreeSet::new();
    for item in &report.items {
        let is_about_flapping = matches!(item.status, Status::Flapping | Status::Steady);
        if item.key.is_none() || is_about_flapping {
            continue;
        }
        let is_first = named.insert((&item.subscription.id, ScopedKey::of(item)));
        assert!(is_first, "a person gets one line a key");
    }
}

impl ChannelListener {
    pub fn new(setup: ChannelSetup, channel: ChannelId) -> Self {
        Self {
            setup,
            channel,
            is_disabled: false,
            expects_repeats: false,
            reports: Vec::new(),
            kinds_heard: BTreeSet::new(),
            pictures: BTreeMap::new(),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.reports.iter().flat_map(|report| &report.items)
    }

    pub fn hear(&mut self, report: Report, truth: &Truth) {
        let address = self.setup.address;
        let lines = describe(&report);
        println!("  {address} hears {lines:?}, omitted {:?}", report.omitted);

        if let Some(first) = self.reports.iter().find(|earlier| earlier.id == report.id) {
            assert_eq!(describe(first), lines, "a repeat says what the first did");
            return;
        }

        // Where more came and went than a program's report has room for, all is only counted.
        assert!(!report.items.is_empty() || !report.omitted.is_empty());
        if self.setup.format == "people" {
            check_one_line_a_key(&report);
        }

        for (subscription, ..) in &report.omitted_by_subscription {
            self.kinds_heard.insert("cut".into());
            self.picture_of(&subscription.name).forget();
        }
        for item in &report.items {
            self.note_kinds(item);
            self.hear_item(item, truth);
        }
        self.reports.push(report);
    }

    fn picture_of(&mut self, subscription: &str) -> &mut Picture {
        self.pictures.entry(subscription.into()).or_default()
    }

    fn note_kinds(&mut self, item: &Item) {
        self.kinds_heard.insert(word_for(item.status));
        if let Some(problem) = item.problem {
            self.kinds_heard.insert(problem.name().into());
        }
        if item.previous_severity.is_some() {
            self.kinds_heard.insert("another severity".into());
        }
        if item.came_and_went {
            self.kinds_heard.insert("came and went".into());
        }
    }

    fn hear_item(&mut self, item: &Item, truth: &Truth) {
        let user = self.setup.user;
        if let Some(view) = &item.view
            && item.problem != Some(WarningKind::View)
        {
            assert!(truth.may_read(user, view), "{user} may not read this");
        }

        if matches!(item.status, Status::Restored | Status::Gone) {
            self.check_end(item, truth);
        }
        self.picture_of(&item.subscription.name).hear(item);

        // Only the team's subscription ever ends for a channel, when bob leaves the team.
        if item.status == Status::Warning && item.problem == Some(WarningKind::Subscription) {
            *self.picture_of("team") = Picture::dismissed();
        }
    }

    /// Checks rule 1, and that an end is told only to someone who heard of its start.
    fn check_end(&mut self, item: &Item, truth: &Truth) {
        let name = item.subscription.name.as_str();
        let told = ModelTransition::told_by(item);
        let has_happened = truth.watches[name].transitions.contains(&told);
        assert!(has_happened, "rule 1: the data showed no {told:?}");

        let address = self.setup.address;
        let belief = self.picture_of(name).belief(&told.key);
        let has_start = belief != Belief::Fine || item.came_and_went;
        assert!(
            has_start || self.expects_repeats,
            "{address} hears an end without its start: {told:?}"
        );
    }

    /// Checks rules 2 and 3 for one subscription, once everything has been delivered.
    pub fn check(&self, name: &str, truth: &Truth) {
        let watch = &truth.watches[name];
        let blank = Picture::default();
        let picture = self.pictures.get(name).unwrap_or(&blank);

        self.check_nothing_false(name, picture, truth);
        if self.is_watching(watch, truth) {
            self.check_nothing_missed(name, picture, truth);
        }
        self.check_warnings(name, picture, truth);
    }

    fn is_watching(&self, watch: &LoadWatch, truth: &Truth) -> bool {
        watch.addresses.contains(&self.setup.address) && truth.may_read(self.setup.user, watch.view)
    }

    fn is_cut(&self) -> bool {
        self.setup.max_items.is_some()
    }

    fn check_nothing_false(&self, name: &str, picture: &Picture, truth: &Truth) {
        let address = self.setup.address;
        let watch = &truth.watches[name];
        for (key, belief) in &picture.keys {
            if let Belief::Matched(_) = belief {
                let is_open = self.is_watching(watch, truth) && watch.open.contains(key);
                assert!(is_open, "rule 2: {address} takes {name} {key:?} to be open");
            }
        }
    }

    fn check_nothing_missed(&self, name: &str, picture: &Picture, truth: &Truth) {
        let address = self.setup.address;
        let watch = &truth.watches[name];
        let holder = watch.unless.map(|other| &truth.watches[other]);
        for key in &watch.open {
            if holder.is_some_and(|holder| holder.open.contains(key)) {
                continue;
            }
            let belief = picture.belief(key);
            let is_told = match belief {
                Belief::Matched(told) => truth
                    .severity(watch, key)
                    .is_none_or(|severity| severity == told),
                Belief::Unknown => self.is_cut(),
                Belief::Fine => false,
            };
            assert!(
                is_told,
                "rule 2: {address} takes the open {name} {key:?} to be {belief:?}"
            );
        }
    }

    fn check_warnings(&self, name: &str, picture: &Picture, truth: &Truth) {
        let address = self.setup.address;
        let watch = &truth.watches[name];
        // A channel that is cut may only have had a warning counted.
        if !watch.addresses.contains(&address) || self.is_cut() || picture.is_dismissed {
            return;
        }

        let may_read = truth.may_read(self.setup.user, watch.view);
        assert_eq!(
            picture.is_told_of_lost_view, !may_read,
            "rule 3: {address} and the view of {name}"
        );

        if may_read && watch.view == "v" {
            let knows_all = picture.failing_scopes.is_superset(&truth.refused_scopes);
            assert!(knows_all, "rule 3: {address} misses that {name} is blind");
        }
    }
}
