//! A subscription that cannot see, or cannot tell, says so.
//!
//! [`sight`] works out a subscription's warning whenever it is asked for. The other modules tell of
//! one on the channels, once: [`access`] as the catalog changes, [`troubles`] when data keeps
//! failing, and [`channels`] when a channel does.

mod access;
mod channels;
mod sight;
mod troubles;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use access::tell_of_lost_access;
pub(crate) use channels::warn_of_channel;
pub(crate) use troubles::{Origin, Trouble, end_refusals, forget_troubles, review_troubles};

use crate::catalog::{Catalog, Subscription};
use crate::reports::{Entry, wake_lanes};
use crate::rules::ReportSchedule;
use crate::scopes::Notices;
use crate::store::codec::pack;
use crate::store::{Batch, row};
use crate::{ChannelId, Time};

/// Notices that come from no scope's turn.
#[derive(Default)]
struct Announcements(Vec<(ChannelId, ReportSchedule, Entry)>);

impl Announcements {
    fn add(&mut self, subscription: &Subscription, channel: ChannelId, entry: Entry) {
        if entry.notice.is_wanted_by(subscription) {
            self.0
                .push((channel, ReportSchedule::of(subscription, channel), entry));
        }
    }

    fn write(self, now: Time, batch: &mut Batch) {
        let lanes: BTreeSet<(ChannelId, ReportSchedule)> = self
            .0
            .iter()
            .map(|&(channel, lane, _)| (channel, lane))
            .collect();
        let rows = self.0.into_iter().map(
            |(
                channel,
                lane,
                Entry {
                    subscription,
                    view,
                    scope,
                    notice,
                    ..
                },
            )| {
                row![
                    channel,
                    lane.0,
                    subscription,
                    now,
                    pack(&Notices {
                        view,
                        scope,
                        notices: vec![notice]
                    })
                ]
            },
        );
        batch.insert(
            "INSERT INTO notices (channel, lane, subscription, at, body)",
            rows,
            "",
        );
        wake_lanes(lanes, now, batch);
    }
}

impl Catalog {
    /// The subscriptions through which this one sees: itself, or for a pattern those that it uses.
    fn eyes_of<'c>(&'c self, subscription: &'c Subscription) -> Vec<&'c Subscription> {
        let mut eyes = Vec::new();
        let mut visited = BTreeSet::new();
        let mut unvisited = vec![subscription];
        while let Some(next) = unvisited.pop() {
            if next.pattern().is_none() {
                eyes.push(next);
            }
            let used = next.spec().events().filter(|&id| visited.insert(id));
            unvisited.extend(
                used.filter_map(|id| self.subscriptions.get(&id))
                    .map(Arc::as_ref),
            );
        }
        eyes
    }

    /// These subscriptions, and every pattern that sees through one of them.
    fn with_their_patterns<'c>(
        &'c self,
        mut unvisited: Vec<&'c Arc<Subscription>>,
    ) -> Vec<&'c Subscription> {
        let mut all = Vec::new();
        let mut visited = BTreeSet::new();
        while let Some(next) = unvisited.pop() {
            if visited.insert(next.id()) {
                all.push(&**next);
                unvisited.extend(self.patterns_using(next.id()));
            }
        }
        all
    }
}
