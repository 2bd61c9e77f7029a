//! Data that fails to arrive: a source whose polls fail, or a scope whose last publication was
//! refused. Readers see that at once, and subscribers are told of it once it has lasted.

use std::collections::BTreeSet;

use super::announcements::Announcements;
use crate::catalog::{Catalog, Channel, Subscription, View, glob_matches, is_glob};
use crate::reports::Entry;
use crate::rules::Notice;
use crate::{ChannelId, Span, SubscriptionId, Time, WarningKind};

/// One failed poll is seldom worth a message. Subscribers are told after this many in a row, or
/// after [`LASTING_TO_TELL`].
pub const FAILURES_TO_TELL: i64 = 3;
pub const LASTING_TO_TELL: Span = Span::minutes(5);

/// Where a view's data comes from.
#[derive(Clone, Copy)]
pub struct DataOrigin<'a> {
    pub view: &'a str,
    pub scope: &'a str,
    /// It is empty for publications.
    pub source: &'a str,
}

impl<'a> DataOrigin<'a> {
    pub fn publications(view: &'a str, scope: &'a str) -> Self {
        Self {
            view,
            scope,
            source: "",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Trouble {
    pub view: String,
    pub scope: String,
    pub source: String,
    pub since: Time,
    pub cause: String,
}

/// Who has been told of a trouble, and not yet of its end.
pub type ToldOfTrouble = BTreeSet<(SubscriptionId, ChannelId)>;

impl Trouble {
    pub fn origin(&self) -> DataOrigin<'_> {
        DataOrigin {
            view: &self.view,
            scope: &self.scope,
            source: &self.source,
        }
    }

    pub fn is_of_publications(&self) -> bool {
        self.source.is_empty()
    }

    /// It is `None` for a source that names no scope, as that may feed any.
    pub fn only_scope(&self) -> Option<&str> {
        let names_no_scope = self.scope.is_empty() || is_glob(&self.scope);
        if names_no_scope && !self.is_of_publications() {
            return None;
        }
        Some(&self.scope)
    }

    /// The scope that messages name. It is empty if the trouble may be in any.
    pub(super) fn named_scope(&self) -> &str {
        self.only_scope().unwrap_or_default()
    }

    pub(super) fn concerns(&self, subscription: &Subscription) -> bool {
        self.only_scope()
            .is_none_or(|scope| subscription.policy().covers_scope(scope))
    }

    /// Gives words such as "its source has been failing since …".
    pub(super) fn described(&self, local_time: &str) -> String {
        if self.is_of_publications() {
            format!("its publications have been refused since {local_time}")
        } else if self.has_source_of_whole_scope() {
            format!("its source has been failing since {local_time}")
        } else {
            format!(
                "its source {:?} has been failing since {local_time}",
                self.source
            )
        }
    }

    /// A source that is called after its view or scope is most likely the only one there.
    fn has_source_of_whole_scope(&self) -> bool {
        let Some(after_view) = self.source.strip_prefix(&self.view) else {
            return false;
        };
        after_view.get(1..).unwrap_or_default() == self.scope
    }

    /// Warns the listeners that are not among `told`, and brings `told` up to date.
    pub fn announce(
        &self,
        catalog: &Catalog,
        view: &View,
        told: &mut ToldOfTrouble,
        now: Time,
    ) -> Announcements {
        // A channel that has been dropped would not have heard the end, so it is told anew if it
        // comes back.
        told.retain(|(id, channel)| {
            let subscription = catalog.subscriptions.get(id);
            let pair = subscription.zip(catalog.channels.get(channel));
            pair.is_some_and(|(subscription, channel)| catalog.tells(subscription, channel))
        });

        let mut announcements = Announcements::default();
        for (subscription, channel) in self.listeners(catalog, view) {
            if told.insert((subscription.id(), channel.id)) {
                let message = self.message_for(catalog, view, channel);
                let warning = Notice::warning(WarningKind::Data, message, now);
                announcements.add(subscription, channel.id, self.entry(subscription, warning));
            }
        }
        announcements
    }

    pub fn announce_end(
        &self,
        catalog: &Catalog,
        told: &ToldOfTrouble,
        now: Time,
    ) -> Announcements {
        let notice = Notice::end_of_warning(WarningKind::Data, "its data is arriving again", now);
        let mut announcements = Announcements::default();
        for (id, channel) in told {
            if let Some(subscription) = catalog.subscriptions.get(id) {
                announcements.add(
                    subscription,
                    *channel,
                    self.entry(subscription, notice.clone()),
                );
            }
        }
        announcements
    }

    fn entry(&self, subscription: &Subscription, notice: Notice) -> Entry {
        Entry::new(subscription.id(), &self.view, self.named_scope(), notice)
    }

    /// The cause may name hosts and files, so it goes only to those who could mend it.
    fn message_for(&self, catalog: &Catalog, view: &View, channel: &Channel) -> String {
        let described = self.described(&catalog.local_time(channel.owner, self.since));
        // A source may be one of several, or fail only in part.
        let consequence = if self.is_of_publications() {
            "its alerts stay as they were and no new ones open"
        } else {
            "its alerts may be out of date, and new ones may not open"
        };
        let message = format!("{described}, so {consequence}");
        let user = channel.user().and_then(|user| catalog.users.get(&user));
        if user.is_some_and(|user| catalog.can_change(user, view)) {
            return format!("{message}: {}", self.cause);
        }
        message
    }

    fn listeners<'c>(
        &self,
        catalog: &'c Catalog,
        view: &'c View,
    ) -> Vec<(&'c Subscription, &'c Channel)> {
        let mut blinded: Vec<_> = catalog.subscriptions_that_may_cover(view.name()).collect();
        blinded.retain(|subscription| {
            glob_matches(&subscription.policy().view, view.name()) && self.concerns(subscription)
        });

        let mut listeners = Vec::new();
        for subscription in catalog.with_their_patterns(blinded) {
            for id in catalog.channels_for_trouble(subscription) {
                if let Some(channel) = catalog.channels.get(&id)
                    && channel.is_usable()
                    && channel.can_take_alerts_of(subscription.policy())
                    && catalog.may_hear(channel.id, subscription, view)
                {
                    listeners.push((subscription, channel.as_ref()));
                }
            }
        }
        listeners
    }
}
