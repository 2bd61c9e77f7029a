//! Dividing a series into the stretches that a line may join.

use xsieve_broker::{Series, Span, Time};

/// The axis could not cover larger values.
const LARGEST: f64 = 1e200;
/// A pause is a gap if it is this many times as long as is usual around it…
const GAP_FACTOR: i64 = 4;
/// …and no shorter than this.
const SHORTEST_GAP: Span = Span::minutes(1);
/// So many pauses on each side show what is usual. Thinning makes old ones longer than new ones.
const NEIGHBOURS: usize = 5;

#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub at: Time,
    pub value: f64,
}

pub(super) fn can_be_drawn(value: f64) -> bool {
    value.abs() < LARGEST
}

/// A line breaks where the field was no number, and where publications were missing.
pub(super) fn stretches(series: &Series) -> Vec<Vec<Sample>> {
    let pairs = series.points.windows(2);
    let pauses: Vec<Span> = pairs.map(|pair| pair[1].at - pair[0].at).collect();

    let mut stretches = Vec::new();
    let mut stretch = Vec::new();
    for (number, point) in series.points.iter().enumerate() {
        let value = point.value.filter(|&value| can_be_drawn(value));
        if let Some(value) = value {
            stretch.push(Sample {
                at: point.at,
                value,
            });
        }
        let is_joined_to_next =
            value.is_some() && number < pauses.len() && !is_gap(&pauses, number);
        if !is_joined_to_next && !stretch.is_empty() {
            stretches.push(std::mem::take(&mut stretch));
        }
    }
    stretches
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
