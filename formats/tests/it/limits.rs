//! The limits on one input.

use xsieve_formats::{Format, InputLimits, Origin, ReadOptions};

const LIMITS: InputLimits = InputLimits {
    bytes: 1000,
    xml_growth: 8,
    documents: 5,
    cells: 400,
    columns: 4,
};

/// The size of the XML, or why the input is too large.
fn convert(format: Format, input: &str) -> Result<usize, String> {
    let reading = ReadOptions {
        format: Some(format),
        ..ReadOptions::default()
    };
    match reading.convert(input.into(), Origin::default(), LIMITS) {
        Ok(converted) => Ok(converted.xml.len()),
        Err(error) => {
            assert!(error.is_too_large(), "{error}");
            Err(error.to_string())
        }
    }
}

#[track_caller]
fn assert_refused(format: Format, input: &str, cause: &str) {
    let refusal = convert(format, input).unwrap_err();
    assert!(refusal.contains(cause), "{cause:?} is not in: {refusal}");
}

#[test]
fn the_size_limit_counts_the_input_and_not_its_xml() {
    let table = |rows| format!("host,load\n{}", "wn003,7.2\n".repeat(rows));
    assert!(convert(Format::Csv, &table(99)).unwrap() > 4 * LIMITS.bytes);
    assert_refused(Format::Csv, &table(100), "limits.publication_bytes");
}

#[test]
fn long_names_cannot_make_the_xml_any_size() {
    let table = |rows| format!("{}\n{}", "n".repeat(100), "1\n".repeat(rows));
    assert!(convert(Format::Csv, &table(4)).is_ok());
    assert_refused(Format::Csv, &table(5), "limits.xml_growth");
}

#[test]
fn documents_and_cells_are_counted() {
    assert!(convert(Format::Jsonl, &"{}\n".repeat(5)).is_ok());
    assert_refused(Format::Jsonl, &"{}\n".repeat(6), "limits.documents");

    let list = |items: usize| format!("[{}]", vec!["1"; items].join(","));
    assert!(convert(Format::Json, &list(399)).is_ok());
    assert_refused(Format::Json, &list(400), "limits.cells");
    assert_refused(Format::Lines, &"x\n".repeat(400), "limits.cells");

    let table = format!("a,b,c,d\n{}", "1,,,\n".repeat(101));
    assert_refused(Format::Csv, &table, "limits.cells");
}

#[test]
fn a_row_that_is_too_wide_is_refused_wherever_it_stands() {
    assert!(convert(Format::Csv, "a,b,c,d\n1,2,3,4\n").is_ok());
    for (format, input, line) in [
        (Format::Csv, "a,b,c,d,e\n1,2,3,4,5\n", 1),
        (Format::Csv, ",,,,,,\na,b\n1,2\n", 1),
        (Format::Csv, "a,b\n1,2\n,,,,,,,,x\n3,4\n", 3),
        (Format::Netlogger, "a=1\na= b= c= d= e=\n", 2),
        (Format::Prometheus, r#"m{a="",b="",c="",d="",e=""} 1"#, 1),
    ] {
        assert_refused(format, input, &format!("line {line}, "));
        assert_refused(format, input, "more than 4 columns (limits.columns)");
    }
}

#[test]
fn a_long_cell_is_read_whole() {
    let cell = "é".repeat(400);
    let xml = crate::convert_as(Some(Format::Csv), format!("a,b\n\"{cell}\",x"));
    assert_eq!(
        xml,
        format!("<table><row><a>{cell}</a><b>x</b></row></table>")
    );
}
