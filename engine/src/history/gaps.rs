//! Telling an outage from the usual pause between publications.

use super::Point;
use crate::Span;

/// A pause is a gap if it is this many times as long as is usual around it…
const GAP_FACTOR: i64 = 4;
/// …and no shorter than this.
const SHORTEST_GAP: Span = Span::minutes(1);
/// So many pauses on each side show what is usual. Thinning makes old ones longer than new ones.
const NEIGHBOURS: usize = 5;

/// It needs all the points, oldest first.
pub fn mark_gaps(points: &mut [Point]) {
    let pairs = points.windows(2);
    let pauses: Vec<Span> = pairs.map(|pair| pair[1].at - pair[0].at).collect();
    for (number, point) in points.iter_mut().skip(1).enumerate() {
        point.after_gap = is_gap(&pauses, number);
    }
}

fn is_gap(pauses: &[Span], number: usize) -> bool {
    let pause = pauses[number];
    let before = &pauses[number.saturating_sub(NEIGHBOURS)..number];
    let after = &pauses[number + 1..pauses.len().min(number + 1 + NEIGHBOURS)];
    let Some(usual) = median(before).max(median(after)) else {
        return false;
    };
    pause >= SHORTEST_GAP && pause.millis() > GAP_FACTOR * usual.millis()
}

fn median(pauses: &[Span]) -> Option<Span> {
    let mut sorted = pauses.to_vec();
    sorted.sort();
    sorted.get(sorted.len() / 2).copied()
}
