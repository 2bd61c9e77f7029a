use super::*;

const CONTEXTS: [PatternContext; 4] = [
    PatternContext::Recent,
    PatternContext::Chronicle,
    PatternContext::Continuous,
    PatternContext::Cumulative,
];

/// Each word of the history is a second: `a1` is an event `a`, `a1+b1` two at once, and `.`
/// nothing. Returns the detections, in which `@3` is a tick at second 3.
fn run(text: &str, context: PatternContext, within: Option<Span>, history: &str) -> String {
    let (expression, _) = Expression::parse(text).unwrap();
    let detector = Detector {
        expression: &expression,
        context,
        within,
    };
    let mut state = State::default();
    let mut findings = Findings::default();
    let mut labels = BTreeMap::new();

    for (word, second) in history.split_whitespace().zip(0..) {
        let at = Time(1000 * second);
        let mut events = Vec::new();
        for label in word.split('+').filter(|label| *label != ".") {
            let name = &label[..1];
            labels.insert((name, at), label);
            events.push(event(name, at));
        }
        detector.advance(&mut state, at, &events, &mut findings);

        let stored = serde_json::to_string(&state).unwrap();
        state = serde_json::from_str(&stored).unwrap();
    }

    let label_of = |part: &Part| match labels.get(&(part.name.as_str(), part.at)) {
        Some(label) => label.to_string(),
        None => format!("@{}", part.at.millis() / 1000),
    };
    let mut detections = Vec::new();
    for (_, parts) in &findings.detections {
        let words: Vec<String> = parts.iter().map(label_of).collect();
        detections.push(words.join(" "));
    }
    detections.join(", ")
}

fn event(name: &str, at: Time) -> Part {
    Part {
        name: name.into(),
        at,
        origin: None,
    }
}

#[track_caller]
fn check(text: &str, history: &str, expected: [&str; 4]) {
    assert_eq!(
        CONTEXTS.map(|context| run(text, context, None, history)),
        expected
    );
}

#[test]
fn sequence_and_conjunction() {
    let history = "a1 a2 b1 b2 a3";
    check(
        "SEQ(a, b)",
        history,
        ["a2 b1, a2 b2", "a1 b1, a2 b2", "a1 b1, a2 b1", "a1 a2 b1"],
    );
    check(
        "AND(a, b)",
        history,
        [
            "a2 b1, a2 b2, a3 b2",
            "a1 b1, a2 b2",
            "a1 b1, a2 b1, a3 b2",
            "a1 a2 b1, a3 b2",
        ],
    );
    check("SEQ(a, b)", "a1+b1 b2", ["a1 b2"; 4]);
    check("OR(a, b)", "b1 c1 a1", ["b1, a1"; 4]);
}

#[test]
fn an_operand_gives_all_that_it_detects_at_once() {
    check(
        "SEQ(AND(a, b), c, AND(b, d))",
        "a1 a2 b1 c1 b2 d1 c2 d2",
        [
            "a2 b1 c1 b2 d1, a2 b2 c2 b2 d2",
            "a1 b1 c1 b1 d1, a2 b2 c2 b2 d2",
            "a1 b1 c1 b1 d1, a1 b1 c1 b2 d1, a2 b1 c1 b1 d1, a2 b1 c1 b2 d1",
            "a1 a2 b1 c1 b1 b2 d1",
        ],
    );
}

#[test]
fn any_counts_different_events() {
    check(
        "ANY(2, a, b, c)",
        "a1 a2 c1 b1",
        ["a2 c1, b1 c1", "a1 c1, a2 b1", "a1 c1, a2 c1", "a1 a2 c1"],
    );
}

#[test]
fn count_without_a_window_detects_each_so_many() {
    check("COUNT(2, a)", "a1 b1 a2 a3 a4 a5", ["a1 a2, a3 a4"; 4]);
    check("SEQ(COUNT(2, a), b)", "a1 b1 a2 b2", ["a1 a2 b2"; 4]);
}

#[test]
fn count_detects_a_flood_once_and_a_trickle_never() {
    let within = Some(Span::seconds(3));
    let detected = |history| run("COUNT(3, a)", PatternContext::Chronicle, within, history);
    assert_eq!(detected("a1 . a2 . a3 . a4 . a5"), "");
    assert_eq!(detected("a0 . . a1 . a2 a3"), "a1 a2 a3");
    assert_eq!(detected("a1 a2 a3 a4 a5 a6 a7 a8 a9"), "a1 a2 a3");
    assert_eq!(
        detected("a1 a2 a3 . a4 . . . a5 a6 a7"),
        "a1 a2 a3, a5 a6 a7"
    );
}

#[test]
fn absence_includes_both_ends() {
    check(
        "NOT(b)[a, c]",
        "a1 b1 c1 a2+b2 c2 a3 b3+c3 a4 a5 c4",
        ["a5 c4", "a4 c4", "a4 c4, a5 c4", "a4 a5 c4"],
    );
    check(
        "NOT(b)[a, PLUS(a, 3s)]",
        "a1 b1 a2 . . . a3 . . b2 .",
        ["a2 @5"; 4],
    );
}

#[test]
fn aperiodic_events() {
    let history = "b0 a1 b1 a2 b2 c1 b3";
    check(
        "A(a, b, c)",
        history,
        [
            "a1 b1, a2 b2",
            "a1 b1, a1 b2, a2 b3",
            "a1 b1, a1 b2, a2 b2",
            "a1 b1, a1 a2 b2",
        ],
    );
    check(
        "A*(a, b, c)",
        history,
        [
            "a2 b2 c1",
            "a1 b1 b2 c1",
            "a1 b1 b2 c1, a2 b2 c1",
            "a1 b1 a2 b2 c1",
        ],
    );
    check("A*(a, b, c)", "a1 c1 c2", ["a1 c1"; 4]);
}

#[test]
fn timers() {
    check(
        "PLUS(a, 2s)",
        "a1 a2 . . .",
        ["a2 @3", "a1 @2, a2 @3", "a1 @2, a2 @3", "a1 a2 @2"],
    );
    check("P(a, 2s, c)", "a1 . . . . c1 . .", ["a1 @2, a1 @4"; 4]);
    check("P*(a, 2s, c)", "a1 . . . . c1 . .", ["a1 @2 @4 c1"; 4]);
}

#[test]
fn what_is_older_than_the_window_is_forgotten() {
    let within = Some(Span::seconds(2));
    let detected = run(
        "SEQ(a, b)",
        PatternContext::Chronicle,
        within,
        "a1 a2 . b1 b2",
    );
    assert_eq!(detected, "a2 b1");
}

#[test]
fn the_example_at_the_top_of_the_detector_holds() {
    let within = Some(Span::seconds(3));
    let history = "a1 a2 b1 a3+b2 . . . . a4+b3";
    let detected = run("SEQ(a, b)", PatternContext::Chronicle, within, history);
    assert_eq!(detected, "a1 b1, a2 b2");
}

#[test]
fn state_and_catching_up_are_bounded_and_say_so() {
    let (expression, _) = Expression::parse("OR(SEQ(a, b), P(c, 1s, b))").unwrap();
    let detector = Detector {
        expression: &expression,
        context: PatternContext::Chronicle,
        within: None,
    };
    let mut state = State::default();
    let mut findings = Findings::default();
    let start = Time(0);

    let too_many = vec![event("a", start); MOST_WAITING + 5];
    detector.advance(&mut state, start, &too_many, &mut findings);
    assert_eq!(findings.dropped, 5);

    detector.advance(&mut state, start, &[event("c", start)], &mut findings);
    detector.advance(&mut state, start + Span::days(1), &[], &mut findings);
    assert_eq!(findings.detections.len(), 101);
    assert_eq!(findings.dropped, 5 + 86_400 - 101);
}
