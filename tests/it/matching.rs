//! `xsieve match` and `xsieve explain`.

use crate::support::{Finished, run, xsieve};

fn run_match(arguments: &[&str], input: impl AsRef<[u8]>) -> Finished {
    run(xsieve().arg("match").args(arguments), input.as_ref())
}

fn run_explain(arguments: &[&str]) -> String {
    run(xsieve().arg("explain").args(arguments), b"").stdout
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn json_has_the_document_first_and_then_each_record() {
    let input = "<c><h n='a' v='9'/><h n='b\"' v='1'/></c>\n<c/>\n<c><h n='c' v='1'/></c>";
    let subscriptions = ["-e", "//h[@v > 5]", "-e", "count(//h) = 2", "-e", "//@n"];
    let options = ["--split", "/c/h", "--key", "@n", "--json", "--stats"];

    let finished = run_match(&[subscriptions, options].concat(), input);

    let expected = r#"{"file":"-","document":1,"record":null,"key":null,"subscriptions":[2]}
{"file":"-","document":1,"record":1,"key":"a","subscriptions":[1,3]}
{"file":"-","document":1,"record":2,"key":"b\"","subscriptions":[3]}
{"file":"-","document":3,"record":1,"key":"c","subscriptions":[3]}
"#;
    assert_eq!(finished.code, 0);
    assert_eq!(finished.stdout, expected);

    let counts = r#"{"documents":3,"records":3,"matches":5,"build_seconds":"#;
    assert!(finished.stderr.starts_with(counts), "{}", finished.stderr);
}

#[test]
fn no_match_exits_with_1_as_in_grep_and_gives_a_hint() {
    let finished = run_match(
        &["-e", "/g[temp > 20]", "--count"],
        "<g><temp>27 C</temp></g>",
    );

    assert_eq!(finished.code, 1);
    assert_eq!(finished.stdout, "0\n");
    assert!(
        finished.stderr.contains("leading-number(temp)"),
        "{}",
        finished.stderr
    );
}

#[test]
fn an_error_exits_with_2_and_says_why() {
    let malformed = run_match(&["-e", "/a"], "<a><b></a>");
    assert_eq!(malformed.code, 2);
    assert_eq!(malformed.stdout, "");
    assert_eq!(
        malformed.stderr,
        "xsieve: standard input: line 1, column 7: expected </b>, found </a>\n"
    );

    let empty = run_match(&["-e", "/a"], "");
    empty.assert_failed_with("the input is empty");

    let mistyped = run_match(&["-e", "/a[b == 1]"], "");
    assert!(mistyped.stderr.ends_with("\n    /a[b == 1]\n         ^\n"));

    let quadratic = "//b[count(following::*) = count(preceding::*)]";
    let wide = format!("<a>{}</a>", "<b/>".repeat(9000));
    let costly = run_match(&["-e", quadratic], wide);
    costly.assert_failed_with("subscription 1 exceeds its step budget");
}

#[test]
fn a_subscriptions_file_keeps_its_line_numbers_however_it_was_saved() {
    let lines = "\u{FEFF}# loads\r\n\r\n/a[@v > 1]\r\n  \r\n/a[@v = 'é']\r\n/a\r\n";
    let input = utf16("\u{FEFF}<a v='é'/>", u16::to_be_bytes);
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path().to_str().unwrap();

    for saved in [lines.into(), utf16(lines, u16::to_le_bytes)] {
        std::fs::write(path, saved).unwrap();
        let finished = run_match(&["--subscriptions", path, "--json"], &input);
        assert!(finished.stdout.ends_with("[5,6]}\n"), "{}", finished.stdout);
    }
}

#[test]
fn threads_and_wrong_cuts_change_neither_the_order_nor_the_place_of_an_error() {
    let mut input = String::new();
    let mut expected = String::new();
    for number in 1..20_000_usize {
        let content = if number.is_multiple_of(997) {
            // These inner elements look like good places to cut the input.
            "<a>x</a>\n".repeat(3000)
        } else {
            format!("{number:0100}")
        };
        input += &format!("<a n='{number}'>{content}</a>\n");
        expected += &format!("-:{number}: {number} matches 1: /a\n");
    }
    input += "<a></b>";
    let place_of_error = format!("line {}, column 4", input.lines().count());

    for threads in ["1", "3"] {
        let mut arguments = vec!["-e", "/a", "--split", "/a", "--key", "@n"];
        arguments.extend(["--threads", threads]);

        let finished = run_match(&arguments, &input);
        finished.assert_failed_with(&place_of_error);
        // The output is too long for `assert_eq!` to print.
        assert!(finished.stdout == expected, "{threads} threads");
    }
}

#[test]
fn explain_says_how_an_expression_is_indexed_and_draws_the_automaton() {
    let plan = run_explain(&["//h[@n = 'a'][@v > 5]"]);
    assert!(plan.contains("@n = 'a'   [hash table]"), "{plan}");
    assert!(plan.contains("@v > 5   [sorted bounds]"), "{plan}");

    let drawing = run_explain(&["--dot", "/a/b", "/a//c"]);
    assert_eq!(drawing.matches("->").count(), 3);
}
