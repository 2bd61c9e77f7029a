//! What a channel has been left believing by reports that failed, or that were sent again out of
//! order.

use std::collections::{HashMap, HashSet};

use xsieve_engine::reports::catch_up::{Debt, Tally};
use xsieve_notifiers::WarningKind;

use super::fold::{Aspect, Subject, fold};
use super::{Content, Entry};
use crate::outbox::Log;
use crate::store::codec::unpack;
use crate::store::sql;
use crate::{Broker, ChannelId, Result};

/// What the reports with a debt have left the channel believing.
#[derive(Default)]
pub(super) struct Arrears {
    pub debts: Vec<(i64, Debt)>,
    pub missed: Tally,
    /// The last entry on each subject, with `was_open` as what the channel believes.
    pub doubts: Vec<Entry>,
    /// The channel cannot tell which alerts are open, so all must be listed.
    pub needs_all: bool,
}

impl Broker {
    pub(super) async fn arrears(&self, channel: ChannelId) -> Result<Arrears> {
        let owing = "SELECT id, debt, created_at, log, body FROM deliveries \
            WHERE channel = ? AND debt IS NOT NULL ORDER BY sequence";
        let mut arrears = Arrears::default();
        let mut unheard = Vec::new();
        let mut repeated = Vec::new();
        for row in self.store.rows(sql!(owing, channel)).await? {
            // A damaged report is counted, and the list of open alerts stands in for it.
            let content = crate::reports::read_or_empty(&row, 4);
            let debt = if row.text(1)? == Debt::Repeated.name() {
                Debt::Repeated
            } else {
                Debt::Missed
            };
            arrears.debts.push((row.number(0)?, debt));
            if debt == Debt::Repeated {
                repeated.extend(content.entries);
            } else {
                arrears.missed.add(&content, row.time(2)?);
                unheard.extend(
                    self.with_omitted(&content, Log::read(&row.text(3)?).progress.sent)
                        .await?,
                );
            }
        }
        let disowns = |entry: &Entry| {
            matches!(
                entry.notice.problem,
                Some(WarningKind::View | WarningKind::Subscription)
            )
        };
        arrears.needs_all = arrears.missed.reports > 0 || repeated.iter().any(disowns);
        // What was heard last decides what the channel believes, whatever it missed before.
        let repeated_subjects: HashSet<Subject> =
            repeated.iter().filter_map(Entry::subject).collect();
        let last_heard = self.doubts_after_repeats(channel, repeated).await?;
        arrears.doubts = fold(unheard).current;
        arrears.doubts.retain(|doubt| {
            doubt
                .subject()
                .is_some_and(|subject| !repeated_subjects.contains(&subject))
        });
        arrears.doubts.extend(last_heard);
        Ok(arrears)
    }

    /// An alert's row says whether it is still open. Of anything else, only the channel's newest
    /// reports can say.
    async fn doubts_after_repeats(
        &self,
        channel: ChannelId,
        repeated: Vec<Entry>,
    ) -> Result<Vec<Entry>> {
        let mut doubts = Vec::new();
        let mut others: HashMap<Subject, bool> = HashMap::new();
        for entry in fold(repeated).current {
            let is_open = !entry.notice.status.is_ending();
            match entry.subject() {
                Some(Subject {
                    aspect: Aspect::Alert(_),
                    ..
                }) => {
                    doubts.push(Entry {
                        was_open: Some(is_open),
                        is_repeat: true,
                        ..entry
                    });
                }
                Some(subject) => drop(others.insert(subject, is_open)),
                None => {}
            }
        }
        let mut before = i64::MAX;
        while !others.is_empty() {
            let newest = "SELECT sequence, body FROM deliveries \
                WHERE channel = ? AND state <> 'pending' AND sequence < ? ORDER BY sequence DESC LIMIT 1";
            let Some(row) = self.store.row(sql!(newest, channel, before)).await? else {
                break;
            };
            before = row.number(0)?;
            let content: Content = unpack(&row.bytes(1)?).unwrap_or_default();
            for entry in content.entries.into_iter().rev() {
                let believed_open = entry.subject().and_then(|subject| others.remove(&subject));
                if believed_open == Some(entry.notice.status.is_ending()) {
                    doubts.insert(
                        0,
                        Entry {
                            was_open: believed_open,
                            ..entry
                        },
                    );
                }
            }
        }
        Ok(doubts)
    }
}
