//! A channel that does not work: telling its user on their other channels, and disabling it.

use std::collections::HashMap;
use std::sync::Arc;

use xsieve_engine::catalog::{Catalog, Channel, Entity};
use xsieve_engine::reports::{Entry, next_catch_up};
use xsieve_engine::rules::Notice;
use xsieve_engine::warnings::Announcements;
use xsieve_engine::{ChannelId, Layout, Result, Severity, Span, WarningKind};
use xsieve_store::Batch;
use xsieve_store::tables::{channel_queues, notices};

use crate::base::catalog_cache::CatalogCache;
use crate::base::channel_kinds::ChannelKinds;
use crate::base::node::Node;
use crate::editing::Editor;

/// A channel's user is told once a report has failed for good, or once its attempts have failed for
/// this long.
const FAILING_TO_TELL: Span = Span::minutes(5);
/// A user may have thousands of channels, and all of them may fail at once.
const MOST_TOLD: usize = 10;

pub(crate) struct ChannelStanding {
    pub node: Arc<Node>,
    pub catalog: Arc<CatalogCache>,
    pub kinds: Arc<ChannelKinds>,
    pub editor: Arc<Editor>,
}

impl ChannelStanding {
    /// Adds what follows for the channel from an attempt that failed.
    pub(super) async fn note_failure(
        &self,
        batch: &mut Batch,
        channel: &Channel,
        cause: &str,
        is_for_good: bool,
    ) -> Result {
        tracing::warn!(channel = %channel.id, "a delivery failed: {cause}");
        let store = &self.node.store;
        let now = self.node.now();
        let Some(standing) = channel_queues::standing(store, channel.id).await? else {
            return Ok(());
        };
        let failing_since = standing.failing_since.unwrap_or(now);
        if is_for_good {
            batch.push(channel_queues::plan_catch_up(
                channel.id,
                next_catch_up(failing_since, now),
            ));
        }

        let keeps_failing = is_for_good || now - failing_since >= FAILING_TO_TELL;
        if keeps_failing && !standing.is_warned && takes_reports(channel) {
            let catalog = self.catalog.current().await?;
            let failures = channel_queues::failures(store).await?;
            let since = catalog.local_time(channel.owner, failing_since);
            let what_happened = format!("has been failing since {since} ({cause})");
            let warnings = self.warnings_of(&catalog, channel, &what_happened, &failures);
            notices::announce(batch, warnings, now);
            batch.push(channel_queues::note_warned(channel.id));
        }
        Ok(())
    }

    /// Disables a channel whose receiver wants no more. Its user may know nothing of that, so it is
    /// logged and told.
    pub async fn disable(self: &Arc<Self>, id: ChannelId, because: String) -> Result {
        let standing = self.clone();
        let failures = channel_queues::failures(&self.node.store).await?;
        self.editor
            .change(move |edit| {
                let before = edit.channels.get(&id).ok_or_else(|| id.not_found())?;
                if before.spec.disabled {
                    return Ok(());
                }
                let mut channel = Channel::clone(before);
                channel.spec.disabled = true;
                channel.disabled_because = Some(because.clone());

                let owner = edit.name_of(channel.owner);
                let detail = format!("of {owner}, because {because}");
                edit.audit(
                    None,
                    "channel.disable",
                    &standing.kinds.label(&channel),
                    &detail,
                );
                if !channel.is_for_consumer() {
                    let what_happened = format!("was disabled, because {because}");
                    let warnings = standing.warnings_of(edit, &channel, &what_happened, &failures);
                    notices::announce(&mut edit.batch, warnings, edit.now);
                }
                edit.put(Entity::Channel(channel))
            })
            .await
    }

    /// `what_happened` continues "your channel X …". The channels among `failures` are the least
    /// likely to hear it, and so come last.
    fn warnings_of(
        &self,
        catalog: &Catalog,
        channel: &Channel,
        what_happened: &str,
        failures: &HashMap<ChannelId, String>,
    ) -> Announcements {
        let mut others: Vec<_> = catalog.channels_owned_by(channel.owner).collect();
        // A team may have no other channel, so its members are told too.
        if channel.user().is_none() {
            for member in catalog.users_of(channel.owner) {
                others.extend(catalog.channels_of(member));
            }
        }
        others.retain(|other| other.id != channel.id && takes_reports(other));
        others.retain(|other| other.min_severity() <= Severity::Warning);
        others.sort_by_key(|other| {
            let reaches_a_person = self.kinds.layout(other) == Some(Layout::ForPeople);
            (failures.contains_key(&other.id), !reaches_a_person)
        });

        let label = self.kinds.label(channel);
        let public_url = &self.node.settings.public_url;
        let whose = if channel.user().is_some() {
            "your"
        } else {
            "your team's"
        };
        let message = format!("{whose} channel {label} {what_happened}. See {public_url}/channels");
        let notice = Notice::warning(WarningKind::Channel, message, self.node.now());

        let mut announcements = Announcements::default();
        for other in others.into_iter().take(MOST_TOLD) {
            announcements.add_for_user(other.id, Entry::of_xsieve(notice.clone()));
        }
        announcements
    }
}

fn takes_reports(channel: &Channel) -> bool {
    channel.is_usable() && !channel.is_for_consumer()
}
