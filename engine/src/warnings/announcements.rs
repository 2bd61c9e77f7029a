//! Notices that come from no scope update.

use crate::ChannelId;
use crate::catalog::Subscription;
use crate::reports::Entry;
use crate::rules::ReportSchedule;

pub struct Announcement {
    pub channel: ChannelId,
    pub schedule: ReportSchedule,
    pub entry: Entry,
}

#[derive(Default)]
pub struct Announcements(Vec<Announcement>);

impl Announcements {
    /// Adds it to the subscription's next report, if its `notify` asks for it.
    pub(super) fn add(&mut self, subscription: &Subscription, channel: ChannelId, entry: Entry) {
        if entry.notice.is_wanted_by(subscription) {
            let schedule = ReportSchedule::of(subscription, channel);
            self.0.push(Announcement {
                channel,
                schedule,
                entry,
            });
        }
    }

    /// Adds it to the next report that the user's profile allows.
    pub fn add_for_user(&mut self, channel: ChannelId, entry: Entry) {
        let schedule = ReportSchedule::PROFILE;
        self.0.push(Announcement {
            channel,
            schedule,
            entry,
        });
    }

    pub fn add_hand_over(&mut self, channel: ChannelId, entry: Entry) {
        let schedule = ReportSchedule::HAND_OVER;
        self.0.push(Announcement {
            channel,
            schedule,
            entry,
        });
    }
}

impl IntoIterator for Announcements {
    type Item = Announcement;
    type IntoIter = std::vec::IntoIter<Announcement>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
