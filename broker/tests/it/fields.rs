//! A view's named fields are attributes of its records, wherever those are seen.

use serde_json::{Value, json};
use xsieve_broker::SampleSize;
use xsieve_testkit::{assert_contains, spec};

use crate::world::World;

const PERCENT: &str = "100 * (1 - @free div @size)";

fn disk(attributes: &str) -> String {
    format!("<c><h n='a' size='300' {attributes}/><h n='other'/></c>")
}

fn view(mode: &str, percent: &str) -> Value {
    json!({"mode": mode, "fields": {"percent": percent, "name": "upper-case(@n)"}})
}

async fn watching_percent(mode: &str) -> World {
    let world = World::new(view(mode, PERCENT)).await;
    world
        .subscribe(json!({"xpath": "//h[@percent > 90]", "message": "{@name} is at {@percent}%"}))
        .await;
    world
}

#[tokio::test]
async fn a_field_is_matched_told_and_shown_in_every_mode() {
    for mode in ["snapshot", "update", "stream"] {
        let world = watching_percent(mode).await;
        world.send(&disk("free='20'")).await;
        let item = world.first_item("main").await;
        assert_eq!(item.message.unwrap(), "A is at 93.3333%", "{mode}");
        assert_contains(item.event.unwrap(), "percent=\"93.3333\"");

        let size = SampleSize {
            leading: 10,
            searched: 10,
        };
        let samples = world
            .broker
            .previews
            .samples(&world.admin, "v", size)
            .await
            .unwrap();
        let xml_of = |sample: &xsieve_broker::Sample| sample.doc.to_xml(sample.node);
        let records: Vec<String> = samples.records.iter().map(xml_of).collect();
        assert_contains(&records[0], "percent=\"93.3333\"");
        assert_eq!(records[1], "<h n=\"other\" name=\"OTHER\"/>");
    }
}

#[tokio::test]
async fn present_values_have_the_fields() {
    for mode in ["snapshot", "update"] {
        let world = watching_percent(mode).await;
        world.send(&disk("free='20'")).await;
        world.advance("1m");
        world.send(&disk("free='3'")).await;
        let alert = world.alerts().await.remove(0);
        assert_eq!(alert.message.unwrap(), "A is at 99%", "{mode}");
    }
}

#[tokio::test]
async fn a_field_of_an_unknown_value_is_no_recovery() {
    let world = watching_percent("snapshot").await;
    assert_eq!(world.publish_xml(&disk("free='20'")).await, "matched a");
    assert_eq!(world.publish_xml(&disk("free='N/A'")).await, "");
    assert_eq!(world.publish_xml(&disk("free='200'")).await, "restored a");
}

#[tokio::test]
async fn editing_a_field_opens_and_cancels_alerts_but_restores_none() {
    for mode in ["snapshot", "update"] {
        let world = watching_percent(mode).await;
        let held = json!({"xpath": "//h[@free < 100]", "clear": "@free > 200"});
        world.subscribe(held).await;
        world.send(&disk("free='20'")).await;
        world.send(&disk("free='150'")).await;
        assert_eq!(world.states().await, "a restored, a open");

        world.put_view(view(mode, "99")).await;
        assert_eq!(
            world.states().await,
            "a restored, a open, a open, other open"
        );
        world.put_view(view(mode, PERCENT)).await;
        world.send(&disk("free='150'")).await;
        assert_eq!(
            world.states().await,
            "a restored, a open, a cancelled, other cancelled"
        );
    }
}

#[tokio::test]
async fn a_field_joins_its_record_with_others_and_may_replace_an_attribute() {
    let fields = json!({"io": "../io[@of = current()/@n]", "load": "@load * 100"});
    let world = World::new(json!({"fields": fields})).await;
    world
        .subscribe(json!({"xpath": "//h[@io > 5 and @load = 50]"}))
        .await;
    let xml = "<c><h n='a' load='.5'/><h n='b' load='.5'/><io of='b'>9</io><io of='a'>1</io></c>";
    assert_eq!(world.publish_xml(xml).await, "matched b");
}

#[tokio::test]
async fn a_view_without_records_has_its_fields_on_the_root() {
    let view = json!({"split": null, "key": null, "fields": {"hosts": "count(h)"}});
    let world = World::new(view).await;
    world.subscribe(json!({"xpath": "/c[@hosts < 2]"})).await;
    assert_eq!(world.publish("a=1").await, "matched");
}

#[tokio::test]
async fn a_faulty_field_is_refused_by_its_name() {
    let world = World::new(json!({})).await;
    for (fields, cause) in [
        (
            json!({"used %": "1"}),
            "\"used %\" cannot be a field's name",
        ),
        (json!({"used": "@a +"}), "fields: used: column 5"),
        (
            json!({"busy": "rate(@a, '5m')"}),
            "rate() needs earlier values",
        ),
        (
            json!({"a": "@x", "b": "2 * @a"}),
            "the field b cannot use the field a",
        ),
    ] {
        let view = spec(json!({"fields": fields}));
        let refusal = world
            .broker
            .views
            .put(&world.admin, "w", view)
            .await
            .unwrap_err();
        assert_contains(refusal.to_string(), cause);
    }
}

#[tokio::test]
async fn a_recipe_brings_its_fields_to_a_view_with_its_own_key() {
    let view = json!({"recipe": "node-exporter", "split": "/metrics/group", "key": "@id"});
    let world = World::new(view).await;
    let view = world.broker.views.get(&world.admin, "v").await.unwrap();
    assert!(view.spec.fields.contains_key("used_percent"));
}
