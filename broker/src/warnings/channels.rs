//! Telling a user on their other channels that one of them does not work.

use std::collections::HashMap;

use xsieve_notifiers::{Layout, WarningKind};

use super::Announcements;
use crate::Broker;
use crate::catalog::{Catalog, Channel};
use crate::reports::Entry;
use crate::rules::{Notice, ReportSchedule};
use crate::store::Batch;

/// A user may have thousands of channels, and all of them may fail at once.
const MOST_TOLD: usize = 10;

/// `what_happened` continues "your channel X …". `failures` are the channels that are least likely
/// to hear it.
pub(crate) fn warn_of_channel(
    broker: &Broker,
    catalog: &Catalog,
    channel: &Channel,
    what_happened: &str,
    failures: &HashMap<i64, String>,
    batch: &mut Batch,
) {
    let may_work = |other: &Channel| other.is_usable() && other.consumer.is_none();
    let reaches_a_person = |other: &Channel| {
        broker
            .kind(&other.spec.kind)
            .is_ok_and(|kind| kind.layout(other) == Layout::ForPeople)
    };
    let mut others: Vec<_> = catalog
        .channels_of(channel.user)
        .filter(|other| other.id != channel.id && may_work(other))
        .collect();
    others.sort_by_key(|other| (failures.contains_key(&other.id.0), !reaches_a_person(other)));

    let now = broker.now();
    let message = format!(
        "your channel {} {what_happened}. See {}/channels",
        channel.label(),
        broker.settings.public_url
    );
    let warning = Entry::of_xsieve(Notice::warning(WarningKind::Channel, message, now));
    let told = others
        .into_iter()
        .take(MOST_TOLD)
        .map(|other| (other.id, ReportSchedule::PROFILE, warning.clone()));
    Announcements(told.collect()).write(now, batch);
}
