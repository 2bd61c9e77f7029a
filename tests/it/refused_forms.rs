//! A form that is refused comes back as it was typed, with the field at fault marked.

use serde_json::json;

use crate::support::{ADMIN, Browser, Server, signed_in_with_an_alert, text};

const MARKUP: &str = "</textarea>\"><b id='injected'>&amp;";

struct Slip {
    page: &'static str,
    button: &'static str,
    /// The first of these is at fault.
    typed: &'static [(&'static str, &'static str)],
    /// The message starts with these words.
    message: &'static str,
}

const SLIPS: [Slip; 17] = [
    Slip {
        page: "/silences",
        button: "Silence",
        typed: &[("for", "a while"), ("key", "wn03"), ("view", "v")],
        message: "For: ",
    },
    Slip {
        page: "{alert}",
        button: "Acknowledge",
        typed: &[("expire_after", "later"), ("comment", MARKUP)],
        message: "Remind me again after: ",
    },
    Slip {
        page: "/admin/teams",
        button: "Make the team",
        typed: &[("name", "night shift"), ("members", "admin")],
        message: "\"night shift\" cannot be a team's name",
    },
    Slip {
        page: "/admin/users",
        button: "Make a link",
        typed: &[("name", "Ada Lovelace"), ("role", "publisher")],
        message: "\"Ada Lovelace\" cannot be a user's name",
    },
    Slip {
        page: "/settings",
        button: "Make a token",
        typed: &[("expire_after", "soon"), ("name", MARKUP)],
        message: "Expires after: ",
    },
    Slip {
        page: "/settings",
        button: "Make a token",
        typed: &[("view", "w"), ("name", "cron")],
        message: "There is no view",
    },
    Slip {
        page: "/settings",
        button: "Save the profile",
        typed: &[("quiet_from", "22:00"), ("interval", "7m")],
        message: "Quiet from: ",
    },
    Slip {
        page: "/settings",
        button: "Save the profile",
        typed: &[("timezone", "Mars/Olympus")],
        message: "Time zone: ",
    },
    Slip {
        page: "/channels",
        button: "Save",
        typed: &[("max_items", "many"), ("min_severity", "critical")],
        message: "Most items in a report: ",
    },
    Slip {
        page: "/channels",
        button: "Add the channel",
        typed: &[("address", "ada@example.org"), ("kind", "feed")],
        message: "Address: a feed sends nothing",
    },
    Slip {
        page: "/admin/users",
        button: "Make a link",
        typed: &[("name", "ops")],
        message: "The name \"ops\" is taken",
    },
    Slip {
        page: "/boards",
        button: "Make a link",
        typed: &[("expire_after", "soon"), ("name", "Hall"), ("team", "ops")],
        message: "Expires after: ",
    },
    Slip {
        page: "/views/v",
        button: "Publish",
        typed: &[("sample", MARKUP), ("format", "json"), ("scope", "north")],
        message: "",
    },
    Slip {
        page: "/new-view",
        button: "Look at the sample",
        typed: &[("sample", ""), ("format", "csv"), ("decimal", "comma")],
        message: "There is no data",
    },
    Slip {
        page: "/patterns/new",
        button: "Save the pattern",
        typed: &[("subscription", ""), ("on", "gone"), ("name", "Stuck")],
        message: "Subscription of event 1: ",
    },
    Slip {
        page: "/subscriptions/new?view=v",
        button: "Subscribe",
        typed: &[("value", "high"), ("name", MARKUP)],
        message: "“high” is not a number",
    },
    Slip {
        page: "/subscriptions/new?view=v",
        button: "Subscribe",
        typed: &[("remind_after", "often"), ("value", "5")],
        message: "Remind me every: ",
    },
];

async fn signed_in_with_a_team() -> (Server, Browser) {
    let (server, browser) = signed_in_with_an_alert().await;
    let team = json!({"members": ["admin"]});
    server.ok(ADMIN, "PUT /teams/ops", team).await;
    (server, browser)
}

#[tokio::test]
async fn every_form_keeps_its_input_and_marks_its_field() {
    let (server, mut browser) = signed_in_with_a_team().await;
    let alerts = server.list("/alerts").await;
    let alert_page = format!("/alerts/{}", text(&alerts[0]["id"]));

    for slip in SLIPS {
        let case = format!("{} on {}", slip.typed[0].0, slip.page);
        let path = slip.page.replace("{alert}", &alert_page);
        let mut form = browser.open(&path).await.form(slip.button);
        for (name, value) in slip.typed {
            form.fill(name, value);
        }

        let page = browser.submit(&form).await;
        assert!((400..500).contains(&page.status), "{case}: {}", page.status);
        let (message, marked) = page.refusal();
        assert!(message.starts_with(slip.message), "{case}: {message}");
        assert_eq!(marked, [slip.typed[0].0], "{case}: {message}");
        assert!(!page.html.contains("<b id="), "{case}");

        let again = page.form(slip.button);
        for (name, value) in slip.typed {
            assert_eq!(again.value(name), Some(*value), "{case}: {name}");
        }
    }
}

#[tokio::test]
async fn only_the_form_that_was_sent_is_filled_in() {
    let (_server, mut browser) = signed_in_with_a_team().await;
    let teams = browser.open("/admin/teams").await;

    let mut new_team = teams.form("Make the team");
    new_team.fill("name", "ops");
    new_team.fill("members", "nobody");
    let page = browser.submit(&new_team).await;
    assert_eq!(page.form("Make the team").value("members"), Some("nobody"));
    assert_eq!(page.form("Save").value("members"), Some("admin"));

    let mut old_team = teams.form("Save");
    old_team.fill("members", "admin, nobody");
    let page = browser.submit(&old_team).await;
    assert_eq!(page.form("Make the team").value("members"), Some(""));
    assert_eq!(page.form("Save").value("members"), Some("admin, nobody"));
}

#[tokio::test]
async fn a_mended_form_does_not_undo_what_was_changed_elsewhere_meanwhile() {
    let (server, mut browser) = signed_in_with_a_team().await;
    let mut form = browser.open("/settings").await.form("Save the profile");
    server
        .ok(ADMIN, "PATCH /me", json!({"interval": "9m"}))
        .await;

    form.fill("timezone", "Rome");
    let mut form = browser.submit(&form).await.form("Save the profile");
    form.fill("timezone", "Europe/Rome");
    browser.submit(&form).await;

    let me = server.get("/me").await;
    assert_eq!(me["timezone"], "Europe/Rome");
    assert_eq!(me["interval"], "9m");
}

#[tokio::test]
async fn a_password_is_never_put_back_into_a_page() {
    let server = Server::start("");
    let page = Browser::new(&server).sign_in("ada", "her secret").await;
    assert_eq!(page.form("Sign in").value("name"), Some("ada"));
    assert!(!page.html.contains("her secret"));
}

#[tokio::test]
async fn the_address_of_a_form_leads_to_its_page_and_a_huge_form_names_the_limit() {
    let (_server, mut browser) = signed_in_with_a_team().await;
    for (address, page) in [
        ("/settings/tokens", "/settings"),
        ("/admin/users/usr_1?search=ada", "/admin/users?search=ada"),
        ("/views/v/publish", "/views/v"),
        ("/logout", "/"),
    ] {
        assert_eq!(browser.get(address).await.location(), Some(page));
    }

    let mut form = browser.open("/new-view").await.form("Look at the sample");
    form.fill("sample", &"x".repeat(17 << 20));
    let page = browser.submit(&form).await;
    assert_eq!(page.status, 413);
    page.assert_shows("can carry 16 MiB at most");
}
