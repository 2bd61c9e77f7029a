//! The records, keys and fields that `inspect` finds without a recipe.

use xsieve_filter::Reader;
use xsieve_formats::inspect::{FieldType, Findings, Measure, examine};
use xsieve_formats::{InputLimits, Origin, ReadOptions};

use crate::sample;

fn findings(text: &str) -> Findings {
    let converted =
        ReadOptions::default().convert(text.into(), Origin::default(), InputLimits::default());
    let converted = converted.unwrap();
    let docs: Result<Vec<_>, _> = Reader::new().documents(&converted.xml).collect();
    examine(&docs.unwrap(), converted.format, None)
}

fn keys(text: &str) -> Vec<String> {
    findings(text).proposals.remove(0).keys
}

#[test]
fn a_table_s_records_are_its_rows() {
    assert_eq!(keys("Job,Cores,Hours\n11,4,1.5\n12,8,2"), ["11", "12"]);
    assert_eq!(
        keys("Site,Queue,Waiting\nnorth,short,1\nnorth,long,2\nsouth,short,3"),
        ["north/short", "north/long", "south/short"]
    );
    assert_eq!(
        keys("Host Name,Load Average,Free MB\na,0.5,100\nb,1.5,200"),
        ["a", "b"]
    );
    assert_eq!(
        keys("Machine,Paid,Grid\na,yes,north\nb,no,south"),
        ["a", "b"]
    );
    assert_eq!(keys("Time,Host\n10:00,a\n10:01,b"), ["a", "b"]);
}

#[test]
fn an_empty_key_is_pointed_out() {
    assert!(findings(&sample("units-row.csv")).proposals[0].has_empty_key);
}

#[test]
fn a_column_keeps_a_name_that_xml_does_not_allow() {
    let found = findings("Host,Site,Load,Disk used %\na,north,0.5,\nb,north,1.5,91");
    let fields = &found.groups[0].fields;
    let labels: Vec<&str> = fields.iter().map(|field| field.label.as_str()).collect();
    assert_eq!(labels, ["Host", "Site", "Load", "Disk used %"]);
    assert_eq!(fields[3].range, Some([91.0, 91.0]));
}

#[test]
fn an_object_that_is_keyed_by_names_has_a_record_for_each() {
    assert_eq!(
        keys(&sample("pbs-nodes-plain.json")),
        ["wn01", "wn02", "wn03", "wn04"]
    );
    assert_eq!(
        keys(&sample("ceph-health.json")),
        ["OSD_DOWN", "PG_DEGRADED"]
    );

    let found = findings(&sample("pbs-nodes.json"));
    assert_eq!(found.proposals[0].keys, ["wn01", "wn02", "3rack-wn"]);
    assert_eq!(found.groups.len(), 1);
}

#[test]
fn a_pod_is_named_by_its_own_name() {
    assert_eq!(keys(&sample("pod-one.json")), ["db-0"]);
}

#[test]
fn bind_s_records_are_its_counters() {
    let counters = |kind: &str| {
        let names = ["QUERY", "NOTIFY", "UPDATE", "A", "AAAA", "MX"];
        let all = names.map(|name| format!("<counter name='{name}'>5</counter>"));
        format!("<counters type='{kind}'>{}</counters>", all.concat())
    };
    let statistics = format!(
        "<statistics version='3.11'><server><boot-time>2026-03-04T10:00:00Z</boot-time>{}{}</server>\
         <views><view name='_default'>{}</view></views></statistics>",
        counters("opcode"),
        counters("qtype"),
        counters("resstats")
    );
    let best = findings(&statistics).proposals.remove(0);
    assert!(best.split.ends_with("/counter"), "{}", best.split);
    assert_eq!(best.keys[0], "opcode/QUERY");
}

#[test]
fn sizes_and_durations_are_known_for_what_they_are() {
    let found = findings(
        "a|size|time|exit|heat\nx|2.0T|04:00:00|1:0|40 C\ny|900M|infinite|0:0|41 C\nz|0|1-00:00:00|0:0|9 C",
    );
    let fields = &found.groups[0].fields[1..];
    let kinds: Vec<_> = fields
        .iter()
        .map(|field| (field.kind, field.measure))
        .collect();
    assert_eq!(
        kinds,
        [
            (FieldType::Quantity, Some(Measure::Bytes)),
            (FieldType::Quantity, Some(Measure::Seconds)),
            (FieldType::Text, None),
            (FieldType::Quantity, None),
        ]
    );
}

#[test]
fn a_number_that_slurm_has_not_set_is_not_offered_as_zero() {
    let job = |id, set, number| {
        format!(
            r#"{{"id": {id}, "limit": {{"set": {set}, "infinite": false, "number": {number}}}}}"#
        )
    };
    let found = findings(&format!("[{}, {}]", job(1, true, 60), job(2, false, 0)));
    assert_eq!(found.groups[0].fields[1].range, Some([60.0, 60.0]));
}
