//! The web forms, posted with the fields that their pages really have.

use serde_json::json;
use xsieve_testkit::{CannedReply, HttpReceiver};

use crate::support::{ADMIN, ALLOW_LOOPBACK, Browser, Server, WebPage, text};

const PASSWORD: &str = "a long password";

/// Makes the account `ada` on the page at `target`, and returns the page that follows.
async fn register(browser: &mut Browser, target: &str) -> WebPage {
    let mut form = browser.open(target).await.form("Make the account");
    form.fill("name", "ada");
    form.fill("password", PASSWORD);
    browser.submit(&form).await
}

/// Returns the link of a new invitation.
async fn invite(server: &Server, role: &str) -> String {
    let invitation = server
        .ok(ADMIN, "POST /invitations", json!({"role": role}))
        .await;
    text(&invitation["url"]).to_owned()
}

/// Makes the view `v` from a sample, which becomes its first data. Only `wn03` is overloaded.
async fn make_view(browser: &mut Browser) -> WebPage {
    let mut form = browser.open("/new-view").await.form("Look at the sample");
    form.fill(
        "sample",
        "<c><h name='wn03' load='7.2'/><h name='wn04' load='1'/></c>",
    );
    let proposal = browser.submit(&form).await;

    let mut form = proposal.form("Make the view");
    form.fill("name", "v");
    browser.submit(&form).await
}

async fn add_webhook(browser: &mut Browser, url: &str) -> WebPage {
    let mut form = browser.open("/channels").await.form("Add the channel");
    form.fill("kind", "webhook");
    form.fill("address", url);
    browser.submit(&form).await
}

/// The editor ticks the user's first channel by itself.
async fn subscribe(browser: &mut Browser, xpath: &str) -> WebPage {
    let builder = browser.open("/subscriptions/new?view=v").await;
    let editor = browser.submit(&builder.form("Switch to XPath")).await;

    let mut form = editor.form("Subscribe");
    form.fill("name", "Load");
    form.fill("xpath", xpath);
    browser.submit(&form).await
}

#[tokio::test]
async fn an_invited_user_goes_from_a_sample_to_an_acknowledged_alert() {
    let server = Server::start(ALLOW_LOOPBACK);
    let receiver = HttpReceiver::start(CannedReply::empty(204));
    let mut browser = Browser::new(&server);

    let invitation = invite(&server, "publisher").await;
    let home = register(&mut browser, &invitation).await;
    assert_eq!(home.url.path(), "/");

    let view_page = make_view(&mut browser).await;
    assert_eq!(view_page.url.path(), "/views/v");
    let view = server.get("/views/v").await;
    assert_eq!(view["split"], "/c/h");
    assert_eq!(view["key"], "@name");

    let channels_page = add_webhook(&mut browser, &receiver.url).await;
    channels_page.assert_shows("The channel is added.");

    let mistyped = subscribe(&mut browser, "//h[@load >> 5]").await;
    assert_eq!(mistyped.status, 422);
    let subscription_page = subscribe(&mut browser, "//h[@load > 5]").await;
    subscription_page.assert_shows("The subscription is saved.");

    let report = receiver.call(0).await.json();
    assert_eq!(report["user"], "ada");
    let items = report["items"].as_array().unwrap();
    assert_eq!(items.len(), 1);
    assert_eq!(items[0]["subscription"]["name"], "Load");
    assert_eq!(items[0]["key"], "wn03");

    let alert_path = format!("/alerts/{}", text(&items[0]["alert"]));
    let mut form = browser.open(&alert_path).await.form("Acknowledge");
    form.fill("comment", "on it");
    let alert_page = browser.submit(&form).await;
    assert_eq!(alert_page.url.path(), alert_path);
    alert_page.assert_shows("1 alert acknowledged.");
    alert_page.assert_shows("by ada");
    alert_page.assert_shows("“on it”");
}

#[tokio::test]
async fn a_user_registers_signs_out_and_signs_in_again() {
    let server = Server::start("registration = 'open'");
    let mut browser = Browser::new(&server);

    let home = register(&mut browser, "/register").await;
    assert_eq!(home.url.path(), "/");
    assert_eq!(
        server.list("/users?search=ada").await[0]["role"],
        "subscriber"
    );

    browser.submit(&home.form("Sign out")).await;
    let login = browser.open("/settings").await;
    assert_eq!(login.url.path(), "/login");

    let mut form = login.form("Sign in");
    form.fill("name", "ada");
    form.fill("password", "not her password");
    assert_eq!(browser.submit(&form).await.status, 401);

    // The login leads on to the page that was asked for.
    form.fill("password", PASSWORD);
    assert_eq!(browser.submit(&form).await.url.path(), "/settings");
}

#[tokio::test]
async fn registration_needs_an_invitation_and_a_closed_site_takes_none() {
    let usual = Server::start("");
    assert_eq!(usual.fetch("/register").await.status(), 403);

    let closed = Server::start("registration = 'closed'");
    let invitation = invite(&closed, "admin").await;
    assert_eq!(Browser::new(&closed).open(&invitation).await.status, 403);
}

#[tokio::test]
async fn a_post_without_its_own_csrf_token_is_refused_and_changes_nothing() {
    let server = Server::start("");
    let mut browser = Browser::new(&server);
    browser.sign_in("admin", ADMIN).await;
    let channels_page = browser.open("/channels").await;
    let mut form = channels_page.form("Add the channel");
    form.fill("kind", "feed");

    assert_eq!(browser.submit(&form).await.status, 200);
    assert_eq!(server.list("/channels").await.len(), 1);

    let strangers_page = Browser::new(&server).open("/login").await;
    form.fill("csrf", &strangers_page.csrf_token());
    assert_eq!(browser.submit(&form).await.status, 403);

    form.remove("csrf");
    let refusal = browser.submit(&form).await;
    assert_eq!(refusal.status, 403);
    refusal.assert_shows("form has expired");
    assert_eq!(server.list("/channels").await.len(), 1);
}

#[tokio::test]
async fn the_login_is_guarded_by_its_cookie_its_token_and_a_limit() {
    let server = Server::start("public_url = 'https://alerts.example.org'");
    let mut browser = Browser::new(&server);

    let login = browser.open("/login").await;
    let cookie = login.headers["set-cookie"].to_str().unwrap();
    for flag in ["HttpOnly", "SameSite=Lax", "Secure"] {
        assert!(cookie.contains(flag), "{cookie}");
    }
    let policy = login.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.contains("script-src 'self';"), "{policy}");

    let mut form = login.form("Sign in");
    form.fill("name", "admin");
    form.fill("password", ADMIN);
    form.fill("csrf", "");
    assert_eq!(browser.submit(&form).await.status, 403);

    // A login never leads on to another site.
    form.fill("csrf", &login.csrf_token());
    form.fill("next", "//elsewhere.example");
    let redirect = browser.post("/login", &form.fields).await;
    assert_eq!(redirect.location(), Some("/"));

    let mut guesser = Browser::new(&server);
    for _ in 0..10 {
        assert_eq!(guesser.sign_in("admin", "wrong").await.status, 401);
    }
    assert_eq!(guesser.sign_in("admin", "wrong").await.status, 429);
}

#[tokio::test]
async fn a_silence_says_what_it_fits_and_a_new_view_of_nodes_knows_its_hosts() {
    let server = Server::start("watch_host = false");
    let mut browser = Browser::new(&server);
    browser.sign_in("admin", ADMIN).await;
    let mut sample = browser.open("/new-view").await.form("Look at the sample");
    sample.fill("sample", "node,load\nwn01,1\nwn02,9\n");
    let mut proposal = browser.submit(&sample).await.form("Make the view");
    proposal.fill("name", "v");
    browser.submit(&proposal).await;
    subscribe(&mut browser, "//row[load > 5]").await;

    for (host, reach) in [
        ("wn02", "It fits 1 open alert."),
        ("wn03", "It fits no alert that is open now. If you expected"),
    ] {
        let mut silence = browser.open("/silences").await.form("Silence");
        silence.fill("host", host);
        browser.submit(&silence).await.assert_shows(reach);
    }
}

#[tokio::test]
async fn a_timeline_says_what_it_leaves_out_and_a_pattern_is_shown_as_its_sentence() {
    let server = Server::start("watch_host = false");
    server.subscribe(json!({"kind": "feed"})).await;
    server.publish_overloaded(15).await;
    let load = server.list("/subscriptions").await.remove(0)["id"].clone();
    let mut browser = Browser::new(&server);
    browser.sign_in("admin", ADMIN).await;

    let page = browser
        .open(&format!("/subscriptions/{}", text(&load)))
        .await;
    page.assert_shows("the latest 12 of 15 keys");

    let mut form = browser.open("/patterns/new").await.form("Save the pattern");
    form.fill("name", "Again");
    form.fill("shape", "COUNT(N, first)");
    form.fill("times", "5");
    form.fill("within", "1 hour");
    form.fill("subscription", text(&load));
    let page = browser.submit(&form).await;
    page.assert_shows("the first happens 5 times, with the same key, all within 1h");
}
