//! Prometheus's metrics, with one record for each set of labels.

use serde_json::json;
use xsieve_formats::{InputLimits, Origin, ReadOptions};

use crate::{assert_refused, convert_with, select, settings};

fn reading() -> ReadOptions {
    settings(json!({"format": "prometheus", "dialect": "grouped"}))
}

fn grouped(text: &str) -> String {
    convert_with(&reading(), text)
}

#[test]
fn samples_with_the_same_labels_make_one_record() {
    let xml = grouped(
        "# TYPE size gauge\n\
         size{mount=\"/\",type=\"xfs\"} 100\n\
         size{mount=\"/var\"} +Inf\n\
         load +1.5 1700000000\n\
         free{type=\"xfs\", mount=\"/\", error=\"\"} NaN\n\
         boot{} 7\n",
    );
    assert_eq!(
        xml.replace("&quot;", "'"),
        "<metrics>\
         <group id=\"{mount='/',type='xfs'}\"><labels><mount>/</mount><type>xfs</type></labels>\
         <size>100</size><free>NaN</free></group>\
         <group id=\"{mount='/var'}\"><labels><mount>/var</mount></labels><size>+Inf</size></group>\
         <group id=\"{}\"><labels/><load timestamp=\"1700000000\">1.5</load><boot>7</boot></group>\
         </metrics>"
    );
}

#[test]
fn a_histogram_or_a_summary_stays_in_one_record() {
    let xml = grouped(
        "wait_bucket{job=\"a\",le=\"0.1\"} 3\n\
         wait_bucket{job=\"a\",le=\"+Inf\"} 4\n\
         wait_count{job=\"a\"} 4\n\
         pause{job=\"a\",quantile=\"0.5\"} 0.2\n\
         other{job=\"a\",le=\"x\"} 1\n",
    );
    assert_eq!(
        select(&xml, "//@id"),
        [r#"{job="a"}"#, r#"{job="a",le="x"}"#]
    );
    assert_eq!(select(&xml, "//group[wait_count]/*[@le > 1]"), ["4"]);
    assert_eq!(select(&xml, "//pause[@quantile = 0.5]"), ["0.2"]);
}

#[test]
fn names_that_xml_forbids_or_that_are_taken_become_fields() {
    let xml = grouped(
        "job:load:avg{\"k8s.io/zone\"=\"<a>\"} 1\n\
         {\"my metric\", \"k8s.io/zone\"=\"<a>\"} 2\n\
         labels{\"k8s.io/zone\"=\"<a>\"} 3\n",
    );
    assert_eq!(
        select(&xml, "/metrics/group/field/@name"),
        ["job:load:avg", "my metric", "labels"]
    );
    assert_eq!(select(&xml, "//labels/*[@name = 'k8s.io/zone']"), ["<a>"]);
}

#[test]
fn no_name_or_value_can_pass_for_other_labels() {
    let xml = grouped(
        r#"m{a="1",b="2"} 1
           m{a="1\",b=\"2"} 2
           m{"a=\"1\",b"="2"} 3
        "#,
    );
    assert_eq!(select(&xml, "count(/metrics/group)"), ["3"]);
}

#[test]
fn a_repeated_series_keeps_its_first_value_with_a_warning() {
    let text = "m{a=\"1\"} 1\nm{a=\"1\",b=\"\"} 2\nm{a=\"1\"} 3\n";
    assert_eq!(select(&grouped(text), "//m"), ["1"]);

    let converted = reading().convert(text.into(), Origin::default(), InputLimits::default());
    assert_eq!(
        converted.unwrap().conversion.unwrap().warnings,
        ["line 2 and 1 more repeat a series; its first value counts"]
    );
}

#[test]
fn a_faulty_line_is_named() {
    assert_refused(&grouped("m 1\n\nm{a=} 1\n"), "line 3");
    assert_refused(&grouped("m{a=\"1\",a=\"2\"} 1\n"), "the label \"a\" twice");
}

#[test]
fn each_quantile_is_a_field_of_its_own() {
    let xml = grouped("rt{quantile=\"0.5\"} 1\nrt{quantile=\"0.99\"} 70\n");
    let doc = xsieve_filter::Document::parse(&xml).unwrap();
    let group = doc.elements_in(doc.root_element()).next().unwrap();
    let last = xsieve_formats::inspect::values(&doc, group).pop().unwrap();
    assert_eq!(last.path, "rt[@quantile = '0.99']");
}
