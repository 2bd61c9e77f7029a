use jiff::Timestamp;
use serde_json::{Value, json};
use xsieve_broker::SeriesPoint;
use xsieve_formats::inspect::Measure;

use super::time_axis::TimeAxis;
use super::value_axis::ValueAxis;
use super::*;

fn minute(number: i64) -> Time {
    Time(0) + Span::minutes(number)
}

/// Describes ten minutes, with a word for each minute. A dash is a minute at which the record was
/// absent, and `gap` a 4 that came after a gap.
fn described(words: &str, levels: Vec<Level>) -> Value {
    let mut points = Vec::new();
    for (word, number) in words.split(' ').zip(0..) {
        points.push(SeriesPoint {
            at: minute(number),
            value: word.replace("gap", "4").parse().ok(),
            after_gap: word == "gap",
            text: (word != "-").then(|| word.into()),
        });
    }
    let series = Series {
        field: "x".into(),
        from: minute(0),
        to: minute(10),
        resolution: None,
        points,
        warnings: Vec::new(),
    };
    let request = ChartRequest {
        view: "v",
        scope: "",
        key: None,
        quantity: Quantity {
            levels,
            ..Quantity::of_expression("x")
        },
        period: Period::default(),
        alert: Some((minute(2), Some(minute(5)))),
    };
    json!(request.describe(series, &TimeZone::UTC))
}

#[test]
fn the_axis_has_room_for_a_threshold_that_was_never_reached() {
    let history = described("0 5 10", vec![Level::threshold(20.0)]);
    let chart = &history["chart"];
    assert_eq!(chart["line"], "M0 100L10 75L20 50");
    assert_eq!(chart["levels"][0]["y"], 0.0);
    assert_eq!(chart["band"], json!({"x": 20.0, "width": 30.0}));
    assert_eq!(history["changes"], Value::Null);
}

#[test]
fn the_line_breaks_where_nothing_is_known() {
    for words in ["0 4 - 4 4", "0 4 down 4 4", "0 4 gap 4"] {
        let chart = &described(words, Vec::new())["chart"];
        assert_eq!(chart["gaps"], 1, "{words}");
    }

    assert_eq!(described("0 4 - 4", Vec::new())["chart"]["dots"], "M30 0h0");
}

#[test]
fn text_gives_its_changes_and_no_chart() {
    let history = described("- up up down - up", Vec::new());
    let changes = history["changes"]["newest_first"].as_array().unwrap();
    let texts = Vec::from_iter(changes.iter().map(|change| change["text"].as_str()));
    assert_eq!(texts, [Some("up"), None, Some("down"), Some("up")]);
    assert_eq!(history["chart"], Value::Null);
}

#[test]
fn any_values_lie_within_their_axis() {
    let values = [
        0.0,
        1e-300,
        1e-9,
        0.1,
        0.1 + 1e-16,
        7.0,
        1e15,
        1e15 + 1.0,
        9e199,
    ];
    let values = values.into_iter().flat_map(|value| [value, -value]);
    for lowest in values.clone() {
        for highest in values.clone().filter(|&highest| highest >= lowest) {
            let axis = ValueAxis::covering(lowest, highest, &Unit::Unknown);
            assert!((2..=7).contains(&axis.labels().len()), "{lowest} {highest}");
            for value in [lowest, highest] {
                assert!(
                    (-0.01..=100.01).contains(&axis.place(value)),
                    "{lowest} {highest}"
                );
            }
        }
    }
}

#[test]
fn sizes_are_marked_in_round_multiples() {
    let bytes = Unit::Measured(Measure::Bytes);
    let axis = ValueAxis::covering(1e9, 4e9, &bytes);
    assert_eq!(axis.labels(), ["4 GiB", "3 GiB", "2 GiB", "1 GiB", "0 GiB"]);
    assert_eq!(Unit::Named("%".into()).write(12_345.678), "12,346%");
}

#[test]
fn marks_stay_round_when_summer_time_starts() {
    let time = |text: &str| Time::from(text.parse::<Timestamp>().unwrap());
    let axis = TimeAxis::new(time("2026-03-28T14:00:00Z"), time("2026-03-29T14:00:00Z"));
    let marks = axis.marks(&TimeZone::get("Europe/Rome").unwrap());
    let labels = Vec::from_iter(marks.into_iter().map(|(_, label)| label));
    assert_eq!(labels, ["18:00", "29 Mar", "06:00", "12:00"]);
}
