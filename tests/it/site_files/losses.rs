//! The warnings of what a change would cancel or delete.

use super::{SITE, Site, assert_has};

#[tokio::test]
async fn a_change_of_members_warns_of_the_alerts_that_it_hides() {
    let site = Site::start("").await;
    site.server.add_user("bob", "subscriber").await;
    let text = SITE.replace("key = \"@n\"", "key = '@n'\nreaders = ['ada']");
    site.apply(&text, &[]);
    site.server.publish_overloaded(2).await;

    let with_bob = site.apply(&text.replace("[\"ada\"]", "['ada', 'bob']"), &["--dry-run"]);
    assert!(!with_bob.contains("open alerts"), "{with_bob}");
    assert_has(
        &site.apply(&text.replace("[\"ada\"]", "['bob']"), &["--dry-run"]),
        "! open alerts: 2, of which 0 acknowledged; this cancels those whose subscribers",
    );
}

#[tokio::test]
async fn data_that_would_be_deleted_is_warned_of_though_no_alert_is_open() {
    let site = Site::start("").await;
    let text = "label = 'l'\n[[view]]\nname = 'v'\nsplit = '/c/h'\nkey = '@n'\nmode = 'update'\n";
    site.apply(text, &[]);
    site.server.publish_overloaded(2).await;

    assert_has(
        &site.apply(&text.replace("@n", "@id"), &["--dry-run"]),
        "! records: 2; this deletes them",
    );
    assert_has(
        &site.apply("label = 'l'", &["--prune", "--dry-run"]),
        "! this deletes the view's data and history",
    );
}
