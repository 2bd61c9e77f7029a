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

pub(crate) use access::tell_of_lost_access;
pub(crate) use channels::warn_of_channel;
pub(crate) use troubles::{Origin, Trouble, end_refusals, forget_troubles, review_troubles};

use crate::catalog::Subscription;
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
