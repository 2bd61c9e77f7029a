//! An unknown value holds an alert open, but only if it was known before and would decide.

use serde_json::{Value, json};
use xsieve_testkit::assert_starts_with;

use crate::world::World;

fn host(attributes: &str) -> String {
    format!("<c><h n='a' {attributes}/></c>")
}

fn disks(root: &str, var: &str) -> String {
    format!("<c><h n='a'><d m='/' used='{root}'/><d m='/var' used='{var}'/></h></c>")
}

/// Opens an alert with the first snapshot, and returns what is told of the second.
async fn told_of_change(options: &Value, first: &str, second: &str) -> String {
    let world = World::new(json!({})).await;
    world.subscribe(options.clone()).await;
    assert_starts_with(world.publish_xml(first).await, "matched");
    world.publish_xml(second).await
}

async fn told_of_load(options: &Value, load: &str) -> String {
    let second = host(&format!("load='{load}'"));
    told_of_change(options, &host("load='9'"), &second).await
}

#[tokio::test]
async fn a_value_that_is_no_number_is_no_recovery() {
    for load in ["NaN", "", "1,200", "950 MB"] {
        assert_eq!(told_of_load(&json!({}), load).await, "", "{load}");
    }

    let of_sum = json!({"xpath": "sum(//h/@load) > 5"});
    assert_eq!(told_of_load(&of_sum, "N/A").await, "");
}

#[tokio::test]
async fn a_known_value_restores_under_a_negation() {
    let negated = json!({"xpath": "//h[not(@load < 5)][@load != 0]"});
    assert_eq!(told_of_load(&negated, "1").await, "restored a");
}

#[tokio::test]
async fn a_subscriptions_own_clear_decides_alone() {
    let always_clears = json!({"clear": "true()"});
    assert_eq!(told_of_load(&always_clears, "N/A").await, "restored a");
}

#[tokio::test]
async fn among_several_values_only_one_that_was_known_holds() {
    let any_full = json!({"xpath": "//h[d/@used > 90]"});

    let told = told_of_change(&any_full, &disks("20", "95"), &disks("20", "N/A")).await;
    assert_eq!(told, "");

    let told = told_of_change(&any_full, &disks("N/A", "95"), &disks("N/A", "N/A")).await;
    assert_eq!(told, "");

    let told = told_of_change(&any_full, &disks("N/A", "95"), &disks("N/A", "10")).await;
    assert_eq!(told, "restored a");
}

#[tokio::test]
async fn a_value_that_was_never_known_holds_nothing() {
    let busy_or_hot = json!({"xpath": "//h[@load > 5 or @temp > 80]"});
    let busy = host("load='9' temp='N/A'");
    let idle = host("load='1' temp='N/A'");

    let told = told_of_change(&busy_or_hot, &busy, &idle).await;
    assert_eq!(told, "restored a");
}

#[tokio::test]
async fn a_value_that_would_not_decide_holds_nothing() {
    let down_and_busy = json!({"xpath": "//h[@up = 'no' and @load > 5]"});
    let down = host("up='no' load='9'");
    let up = host("up='yes' load='N/A'");

    let told = told_of_change(&down_and_busy, &down, &up).await;
    assert_eq!(told, "restored a");
}

#[tokio::test]
async fn a_value_holds_only_the_alert_of_its_own_part() {
    let by_disk = json!({"xpath": "//d[@used > 90]", "key": "@m"});

    let told = told_of_change(&by_disk, &disks("95", "95"), &disks("10", "N/A")).await;
    assert_eq!(told, "restored a:/");
}
