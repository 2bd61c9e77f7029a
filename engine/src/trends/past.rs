//! The publications from which new tracks start, and choosing them when there are too many.

use std::collections::BTreeSet;
use std::sync::Arc;

use xsieve_filter::{Trend, TrendFunction};

use super::series::Purpose;
use crate::{Result, Span, Time};

/// A first, a last and one between are the least that shows a trend.
const LEAST_FOR_A_CALL: usize = 3;

/// What a scope needs to start following some calls.
pub struct Past {
    /// With each call, those within it are here, and come before it.
    pub calls: Vec<Arc<Trend>>,
    /// They come oldest first, and each is unpacked only in its turn.
    pub publications: Box<dyn Iterator<Item = Result<PastPublication>> + Send>,
}

pub struct PastPublication {
    pub at: Time,
    /// This counts the publication itself, and those just before it that were skipped.
    pub weight: u32,
    pub xml: Vec<u8>,
}

/// One of the publications that [`pick_snapshots`] was given.
#[derive(Debug, PartialEq)]
pub struct Pick {
    pub index: usize,
    pub weight: u32,
}

/// How old a publication can be and still matter to the call.
pub fn reach_of(call: &Trend) -> Span {
    let inner = call.argument().trends();
    let inner_reach = inner.iter().map(|inner| reach_of(inner).millis()).max();
    Span(Purpose::of(call).reach().millis() + inner_reach.unwrap_or(0))
}

/// Whether the call's window never holds two values that come so far apart.
pub(crate) fn starves_at(call: &Trend, pause: Span) -> bool {
    Purpose::of(call).reach() < pause
}

/// Picks about `most` of the snapshots that came at these times, spread evenly over each call's
/// window. The times and the picks come oldest first.
pub fn pick_snapshots(times: &[Time], calls: &[Arc<Trend>], most: usize) -> Vec<Pick> {
    let Some(newest) = times.len().checked_sub(1) else {
        return Vec::new();
    };
    let starts: BTreeSet<usize> = calls
        .iter()
        .map(|call| start_of(call, times, newest))
        .collect();
    let share = most / starts.len().max(1);

    let mut picked = BTreeSet::new();
    for call in calls {
        let inner = call.argument().trends();
        let count = (share / (1 + inner.len())).max(LEAST_FOR_A_CALL);
        let mut own = evenly(start_of(call, times, newest), newest, count);
        // An inner call needs the start of its own window for each value of the outer one.
        for inner in inner.iter().rev() {
            let starts: Vec<usize> = own
                .iter()
                .map(|&index| start_of(inner, times, index))
                .collect();
            own.extend(starts);
        }
        picked.extend(own);
    }

    let Some(&oldest) = picked.first() else {
        return Vec::new();
    };
    if newest - oldest < most {
        picked.extend(oldest..=newest);
    }
    let mut after_last = oldest;
    let weigh = |index: usize| {
        let weight = (index + 1 - after_last) as u32;
        after_last = index + 1;
        Pick { index, weight }
    };
    picked.into_iter().map(weigh).collect()
}

/// The oldest snapshot that the call looks at, when it is evaluated at another.
fn start_of(call: &Trend, times: &[Time], index: usize) -> usize {
    if call.function() == TrendFunction::Previous {
        return index.saturating_sub(1);
    }
    let start = times[index] - Purpose::of(call).reach();
    times[..index].partition_point(|&at| at < start)
}

/// Both ends are among them.
fn evenly(first: usize, last: usize, count: usize) -> BTreeSet<usize> {
    let index = |step| first + (last - first) * step / (count - 1);
    (0..count).map(index).collect()
}

#[cfg(test)]
mod tests {
    use xsieve_filter::{Options, XPath};

    use super::*;

    /// Picks from a snapshot for each minute of a day, and gives how many minutes old each is.
    fn ages(expression: &str, most: usize) -> Vec<usize> {
        let options = Options::new().functions_of_time(true);
        let calls = XPath::with_options(expression, &options).unwrap().trends();
        let times: Vec<Time> = (0..=1440)
            .map(|minute| Time(0) + Span::minutes(minute))
            .collect();
        let picks = pick_snapshots(&times, &calls, most);

        let weights: u32 = picks.iter().map(|pick| pick.weight).sum();
        assert_eq!(weights as usize, times.len() - picks[0].index);
        picks.iter().map(|pick| 1440 - pick.index).collect()
    }

    #[test]
    fn all_of_a_window_is_picked_if_there_is_room() {
        assert_eq!(ages("previous(@x)", 100), [1, 0]);
        assert_eq!(
            ages("rate(@x, '3m') + rate(@x, '5m')", 6),
            [5, 4, 3, 2, 1, 0]
        );
        assert_eq!(
            ages("max-over(rate(@x, '2m'), '3m')", 100),
            [5, 4, 3, 2, 1, 0]
        );
    }

    #[test]
    fn otherwise_each_window_keeps_its_span() {
        assert_eq!(ages("avg-over(@x, '1d')", 5), [1440, 1080, 720, 360, 0]);
        assert_eq!(
            ages("avg-over(@x, '1d') + rate(@x, '4m')", 6),
            [1440, 720, 4, 2, 0]
        );
        assert_eq!(
            ages("max-over(rate(@x, '2m'), '1h')", 6),
            [62, 60, 32, 30, 2, 1, 0]
        );
    }
}
