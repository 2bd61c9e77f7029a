//! Dividing a series into the stretches that a line may join.

use xsieve_broker::{Series, Time};

/// The axis could not cover larger values.
const LARGEST: f64 = 1e200;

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
        let next = series.points.get(number + 1);
        let is_joined_to_next = value.is_some() && next.is_some_and(|next| !next.after_gap);
        if !is_joined_to_next && !stretch.is_empty() {
            stretches.push(std::mem::take(&mut stretch));
        }
    }
    stretches
}
