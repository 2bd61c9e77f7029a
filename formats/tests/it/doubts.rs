//! Tables that could be misread in silence. Each is refused with the setting that decides it.

use serde_json::json;

use crate::{assert_refused, convert, convert_with, sample, select, settings};

#[test]
fn a_first_row_of_data_is_never_taken_for_the_header() {
    for name in ["ipmi-sdr.txt", "ipmi-sensor.txt", "noheader.txt"] {
        assert_refused(&convert(sample(name)), "columns=");
    }

    let named = settings(json!({"columns": ["sensor", "reading", "status"]}));
    let xml = convert_with(&named, sample("ipmi-sdr.txt"));
    assert_eq!(
        select(&xml, "//row[status = 'cr']/sensor"),
        ["PS1 Status", "Temp"]
    );

    let named = settings(json!({"columns": "name, value, unit, status, a, b, c, d, e, f"}));
    let xml = convert_with(&named, sample("ipmi-sensor.txt"));
    assert_eq!(select(&xml, "//row[value > e]/name"), ["CPU1 Temp"]);
}

#[test]
fn a_header_whose_name_is_also_a_value_is_still_one() {
    let xml = convert("user,jobs\nada,3\nuser,1\n");
    assert_eq!(select(&xml, "//user"), ["ada", "user"]);
}

#[test]
fn columns_replace_a_header_and_must_fit_the_rows() {
    let renamed = settings(json!({"columns": "a,b", "header": 1}));
    assert_eq!(select(&convert_with(&renamed, "x;y\n1;2"), "//b"), ["2"]);

    let too_few = settings(json!({"columns": "a,b"}));
    let outcome = convert_with(&too_few, sample("noheader.txt"));
    assert_refused(&outcome, "has 3 cells, and columns has 2");
}

#[test]
fn a_stray_quote_swallows_no_row() {
    let printed = sample("sacct-quote.txt");
    assert_refused(&convert(&printed), "quote=none");
    assert_refused(&convert("id|name\n11|\"big\n12|b\n13|5\"\n"), "quote=none");

    let xml = convert_with(&settings(json!({"quote": "none"})), &printed);
    assert_eq!(select(&xml, "//JobName"), ["\"big run", "b", "size 5\""]);
    let xml = convert_with(&settings(json!({"quote": "double"})), &printed);
    assert_eq!(select(&xml, "//JobID"), ["11"]);
}

#[test]
fn a_delimiter_in_a_cell_gets_advice_that_a_program_can_follow() {
    assert_refused(
        &convert(sample("sacct-bar.txt")),
        "JSON or another delimiter",
    );
}

#[test]
fn one_column_never_rescales_another() {
    let outcome = convert(sample("list-flips-decimals.txt"));
    assert_refused(
        &outcome,
        "12.096 in load can be 12.096 or 12096; set decimal",
    );
    assert_refused(&convert(sample("ports.txt")), "80,443 in ports can be");

    assert_eq!(select(&convert("a;b\n0,5;1,234"), "//b"), ["1.234"]);
    assert_refused(&convert("job|gpus\nj1|0,1,2\nj2|0,1"), "0,1 may be one too");
}

#[test]
fn an_unknown_format_is_said_to_be_one() {
    let texts = [
        sample("list.yaml"),
        sample("slurmctld.log"),
        "error: no route, try later\n".into(),
        "Mar  4 10:00:00 wn01 gmond: cannot connect\n".into(),
    ];
    for text in texts {
        let outcome = convert(text);
        assert_refused(&outcome, "no format that xsieve knows");
        assert_refused(&outcome, "aligned, ldif");
    }
}

#[test]
fn pairs_with_spaces_in_a_value_are_refused_and_not_taken_for_a_table() {
    assert_refused(&convert(sample("scontrol-o.txt")), "is not key=value");
}
