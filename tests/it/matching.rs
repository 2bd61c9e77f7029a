//! `xsieve match` and `xsieve explain`.

use crate::support::{run, xsieve};

fn matching(arguments: &[&str], input: impl AsRef<[u8]>) -> (i32, String, String) {
    run(xsieve().arg("match").args(arguments), input.as_ref())
}

#[test]
fn json_has_the_document_first_and_then_each_record() {
    let input = "<c><h n='a' v='9'/><h n='b\"' v='1'/></c>\n<c/>\n<c><h n='c' v='1'/></c>";
    let arguments = [
        "-e",
        "//h[@v > 5]",
        "-e",
        "count(//h) = 2",
        "-e",
        "//@n",
        "--split",
        "/c/h",
        "--key",
        "@n",
        "--json",
        "--stats",
    ];
    let (code, output, stats) = matching(&arguments, input);
    let expected = r#"{"file":"-","document":1,"record":null,"key":null,"subscriptions":[2]}
{"file":"-","document":1,"record":1,"key":"a","subscriptions":[1,3]}
{"file":"-","document":1,"record":2,"key":"b\"","subscriptions":[3]}
{"file":"-","document":3,"record":1,"key":"c","subscriptions":[3]}
"#;
    assert_eq!((code, output.as_str()), (0, expected));
    assert!(
        stats.starts_with(r#"{"documents":3,"records":3,"matches":5,"build_seconds":"#),
        "{stats}"
    );
}

#[test]
fn it_exits_as_grep_does_and_says_why() {
    let (code, output, warning) = matching(
        &["-e", "/g[temp > 20]", "--count"],
        "<g><temp>27 C</temp></g>",
    );
    assert!(
        code == 1 && output == "0\n" && warning.contains("leading-number(temp)"),
        "{warning}"
    );
    assert_eq!(
        matching(&["-e", "/a"], "<a><b></a>"),
        (
            2,
            String::new(),
            "xsieve: standard input: line 1, column 7: expected </b>, found </a>\n".into()
        )
    );
    assert!(matching(&["-e", "/a"], "").2.contains("the input is empty"));
    assert!(
        matching(&["-e", "/a[b == 1]"], "")
            .2
            .ends_with("\n    /a[b == 1]\n         ^\n")
    );
    let (code, _, complaint) = matching(
        &["-e", "//b[count(following::*) = count(preceding::*)]"],
        format!("<a>{}</a>", "<b/>".repeat(9000)),
    );
    assert!(
        code == 2 && complaint.contains("subscription 1 exceeds its step budget"),
        "{complaint}"
    );
}

#[test]
fn a_subscriptions_file_keeps_its_line_numbers_however_it_was_saved() {
    let text = "\u{FEFF}# loads\r\n\r\n/a[@v > 1]\r\n  \r\n/a[@v = 'é']\r\n/a\r\n";
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in [
        text.into(),
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>(),
    ] {
        std::fs::write(&file, &bytes).unwrap();
        let input: Vec<u8> = "\u{FEFF}<a v='é'/>"
            .encode_utf16()
            .flat_map(u16::to_be_bytes)
            .collect();
        assert!(
            matching(
                &["--subscriptions", file.path().to_str().unwrap(), "--json"],
                input
            )
            .1
            .ends_with("[5,6]}\n")
        );
    }
}

#[test]
fn threads_and_wrong_cuts_change_neither_the_order_nor_the_place_of_an_error() {
    // The inner documents look like good places to cut the input.
    let line = |n: usize| {
        if n.is_multiple_of(997) {
            format!("<a n='{n}'>{}</a>\n", "<a>x</a>\n".repeat(3000))
        } else {
            format!("<a n='{n}'>{n:0100}</a>\n")
        }
    };
    let input = (1..20_000).map(line).collect::<String>() + "<a></b>";
    let expected: String = (1..20_000)
        .map(|n| format!("-:{n}: {n} matches 1: /a\n"))
        .collect();
    for threads in ["1", "3"] {
        let (code, output, complaint) = matching(
            &[
                "-e",
                "/a",
                "--split",
                "/a",
                "--key",
                "@n",
                "--threads",
                threads,
            ],
            &input,
        );
        assert!(code == 2 && output == expected);
        assert!(
            complaint.contains(&format!("line {}, column 4", input.lines().count())),
            "{complaint}"
        );
    }
}

#[test]
fn explain_says_how_an_expression_is_indexed_and_draws_the_automaton() {
    let output = run(xsieve().args(["explain", "//h[@n = 'a'][@v > 5]"]), b"").1;
    assert!(
        output.contains("@n = 'a'   [hash table]") && output.contains("@v > 5   [sorted bounds]"),
        "{output}"
    );
    assert_eq!(
        run(xsieve().args(["explain", "--dot", "/a/b", "/a//c"]), b"")
            .1
            .matches("->")
            .count(),
        3
    );
}
