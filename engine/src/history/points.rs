//! The points of a chart, and choosing among too many.

use serde::Serialize;
use utoipa::ToSchema;

use crate::Time;

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[schema(as = SeriesPoint)]
pub struct Point {
    pub at: Time,
    /// Null where it is no finite number.
    pub value: Option<f64>,
    /// Null where the record or the field was absent.
    pub text: Option<String>,
    /// Publications were missing since the point before. It is left out if false.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub after_gap: bool,
}

pub struct Reduced {
    pub points: Vec<Point>,
    /// Not even all the changes to or from what is no number had room.
    pub lacks_changes: bool,
}

/// Keeps at most about `most` points. Half of the room is for changes of the text. The rest is for
/// the lowest, the highest and the last point of equal parts of the series.
pub fn reduce(points: Vec<Point>, most: usize) -> Reduced {
    if points.len() <= most {
        return Reduced {
            points,
            lacks_changes: false,
        };
    }

    let room_for_changes = (most / 2).max(1);
    let mut changes: Vec<usize> = (1..points.len())
        .filter(|&place| points[place].text != points[place - 1].text)
        .collect();
    if changes.len() > room_for_changes {
        changes.retain(|&place| points[place].value.and(points[place - 1].value).is_none());
    }
    let stride = changes.len().div_ceil(room_for_changes).max(1);

    let mut kept: Vec<usize> = changes.into_iter().step_by(stride).collect();
    kept.push(0);
    let parts = (most.saturating_sub(kept.len()) / 3).max(1);
    let part_length = points.len().div_ceil(parts);
    for start in (0..points.len()).step_by(part_length) {
        let end = points.len().min(start + part_length);
        let values = (start..end).filter_map(|place| Some((place, points[place].value?)));
        let lowest = values.clone().min_by(|a, b| a.1.total_cmp(&b.1));
        let highest = values.max_by(|a, b| a.1.total_cmp(&b.1));
        kept.extend(lowest.into_iter().chain(highest).map(|(place, _)| place));
        kept.push(end - 1);
    }

    kept.sort_unstable();
    kept.dedup();
    Reduced {
        points: points_at(&points, &kept),
        lacks_changes: stride > 1,
    }
}

/// A gap before a point that is dropped passes to the next one that stays.
fn points_at(points: &[Point], places: &[usize]) -> Vec<Point> {
    let mut kept = Vec::new();
    let mut start = 0;
    for &place in places {
        kept.push(Point {
            after_gap: points[start..=place].iter().any(|point| point.after_gap),
            ..points[place].clone()
        });
        start = place + 1;
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn series(text_at: impl Fn(i64) -> String) -> Vec<Point> {
        let point = |time| Point {
            at: Time(time),
            value: text_at(time).parse().ok(),
            text: Some(text_at(time)),
            after_gap: time == 5_001,
        };
        (0..10_000).map(point).collect()
    }

    fn times(reduced: &Reduced) -> Vec<i64> {
        reduced.points.iter().map(|point| point.at.0).collect()
    }

    #[test]
    fn peaks_ends_and_what_is_no_number_stay() {
        let points = series(|time| match time {
            1234 => "99".into(),
            1235 => "-99".into(),
            7001 => "down".into(),
            _ => (time % 10).to_string(),
        });
        let reduced = reduce(points, 100);
        let times = times(&reduced);
        assert!(times.len() <= 100 && !reduced.lacks_changes);
        for time in [0, 1234, 1235, 7001, 7002, 9999] {
            assert!(times.contains(&time), "{time}");
        }
    }

    #[test]
    fn a_gap_stays_and_no_other_appears() {
        let reduced = reduce(series(|time| time.to_string()), 100);
        let pairs = reduced.points.windows(2);
        let gaps = Vec::from_iter(pairs.filter(|pair| pair[1].after_gap));
        assert_eq!(gaps.len(), 1);
        assert!(gaps[0][0].at < Time(5_001) && gaps[0][1].at >= Time(5_001));
    }

    #[test]
    fn it_says_when_changes_of_text_had_no_room() {
        let seldom = reduce(series(|time| format!("v{}", time / 333)), 100);
        assert!((0..30).all(|change| times(&seldom).contains(&(change * 333))));
        assert!(!seldom.lacks_changes);

        let often = reduce(series(|time| format!("v{time}")), 100);
        assert!(often.points.len() <= 100 && often.lacks_changes);
    }
}
