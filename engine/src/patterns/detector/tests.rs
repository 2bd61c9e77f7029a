use super::*;

const CONTEXTS: [Context; 4] = [
    Context::Recent,
    Context::Chronicle,
    Context::Continuous,
    Context::Cumulative,
];

/// Each word of the history is a second: `a1` is an event `a`, `a1+b1` two at once, and `.`
/// nothing.
fn run(text: &str, context: Context, within: Option<Span>, history: &str) -> (String, usize) {
    let (expression, mut state, mut findings) = (
        Expression::parse(text).unwrap().0,
        State::default(),
        Findings::default(),
    );
    let (detector, mut labels) = (
        Detector {
            expression: &expression,
            context,
            within,
        },
        BTreeMap::new(),
    );
    for (word, second) in history.split_whitespace().zip(0..) {
        let at = Time(1000 * second);
        let events = word.split('+').filter(|label| *label != ".").map(|label| {
            labels.insert((label[..1].to_owned(), at), label);
            Part {
                name: label[..1].into(),
                at,
                origin: None,
            }
        });
        detector.advance(&mut state, at, &events.collect::<Vec<_>>(), &mut findings);
        state = serde_json::from_str(&serde_json::to_string(&state).unwrap()).unwrap();
    }
    let label = |part: &Part| {
        labels
            .get(&(part.name.clone(), part.at))
            .map_or(format!("@{}", part.at.0 / 1000), |own| own.to_string())
    };
    let all = findings
        .detections
        .iter()
        .map(|(_, parts)| parts.iter().map(label).collect::<Vec<_>>().join(" "));
    (all.collect::<Vec<_>>().join(", "), findings.dropped)
}

#[track_caller]
fn check(text: &str, history: &str, expected: [&str; 4]) {
    assert_eq!(
        CONTEXTS.map(|context| run(text, context, None, history).0),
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
    assert_eq!(
        run(
            "SEQ(a, b)",
            Context::Chronicle,
            Some(Span::seconds(2)),
            "a1 a2 . b1 b2"
        )
        .0,
        "a2 b1"
    );
}

#[test]
fn state_and_catching_up_are_bounded_and_say_so() {
    let expression = Expression::parse("OR(SEQ(a, b), P(c, 1s, b))").unwrap().0;
    let detector = Detector {
        expression: &expression,
        context: Context::Chronicle,
        within: None,
    };
    let (mut state, mut findings) = (State::default(), Findings::default());
    let event = |name: &str| Part {
        name: name.into(),
        ..tick(Time(0))
    };
    detector.advance(
        &mut state,
        Time(0),
        &vec![event("a"); MOST_WAITING + 5],
        &mut findings,
    );
    assert_eq!(findings.dropped, 5);
    detector.advance(&mut state, Time(0), &[event("c")], &mut findings);
    detector.advance(&mut state, Time(86_400_000), &[], &mut findings);
    assert_eq!(
        (findings.detections.len(), findings.dropped),
        (101, 5 + 86_400 - 101)
    );
}
