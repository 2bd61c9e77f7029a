//! The ways back into an account.

use serde_json::json;
use xsieve_testkit::SmtpSink;

use crate::support::{ADMIN, Browser, Server, text};

async fn ask_for_reset(browser: &mut Browser, typed: &str) {
    let mut form = browser.open("/forgot").await.form("Send the link");
    form.fill("name", typed);
    let page = browser.submit(&form).await;
    page.assert_shows("a link is on its way");
}

#[tokio::test]
async fn a_reset_can_be_asked_for_by_a_confirmed_address() {
    let sink = SmtpSink::start();
    let server = Server::start(&sink.config());
    let ada = server.add_user("ada", "subscriber").await;
    let addresses = ["first@example.org", "second@example.org", "new@example.org"];
    for (number, address) in addresses.into_iter().enumerate() {
        let channel = json!({"kind": "email", "address": address});
        server.ok(&ada, "POST /channels", channel).await;
        let link = sink.email(number).await.link("/confirm/");
        if address != "new@example.org" {
            server.http.post(link).send().await.unwrap();
        }
    }

    let mut browser = Browser::new(&server);
    ask_for_reset(&mut browser, "new@example.org").await;
    ask_for_reset(&mut browser, " Second@Example.org").await;
    let email = sink.email(3).await;
    // The second address may be a list's.
    assert_eq!(email.recipients, ["first@example.org"]);
    let page = browser.open(&email.link("/reset/")).await;
    page.assert_shows("Choose a password for ada");

    let deliveries = server.list_as(&ada, "/deliveries").await;
    let resets = deliveries.iter().filter(|sent| sent["kind"] == "reset");
    assert_eq!(resets.count(), 1);
}

#[tokio::test]
async fn a_link_that_is_used_up_offers_a_new_one() {
    let sink = SmtpSink::start();
    let accounts = "[accounts]\nemail = '{name}@example.org'\n";
    let server = Server::start(&format!("{}\n{accounts}", sink.config()));
    server.add_user("ada", "subscriber").await;
    let mut browser = Browser::new(&server);

    let mut form = browser.open("/login").await.form("Email me a link");
    form.fill("name", "ada");
    browser.submit(&form).await;
    let link = sink.email(0).await.link("/sign-in/");
    let form = browser.open(&link).await.form("Sign in");
    assert_eq!(browser.submit(&form).await.url.path(), "/");

    let mut other_browser = Browser::new(&server);
    let page = other_browser.open(&link).await;
    assert_eq!(page.status, 404);
    page.assert_shows("it works once");
    let mut form = page.form("Email me a link");
    form.fill("name", "ada");
    other_browser.submit(&form).await;
    let new_link = sink.email(1).await.link("/sign-in/");
    let page = other_browser.open(&new_link).await;
    page.assert_shows("Sign in as ada?");

    let page = other_browser.open("/reset/xs_expired").await;
    assert_eq!(page.status, 404);
    let mut form = page.form("Send the link");
    form.fill("name", "ada");
    other_browser.submit(&form).await;
    let reset_link = sink.email(2).await.link("/reset/");
    assert_eq!(other_browser.open(&reset_link).await.status, 200);
}

#[tokio::test]
async fn a_user_who_is_made_on_the_page_has_no_token() {
    let server = Server::start("watch_host = false");
    let mut browser = Browser::new(&server);
    browser.sign_in("admin", ADMIN).await;
    let mut form = browser.open("/admin/users").await.form("Make a link");
    form.fill("name", "ada");
    browser.submit(&form).await;

    let ada = server.list("/users?search=ada").await.remove(0);
    let route = format!("POST /users/{}/reset", text(&ada["id"]));
    let link = server.ok(ADMIN, &route, json!({})).await;
    let mut browser = Browser::new(&server);
    let page = browser.open(text(&link["url"])).await;
    let mut form = page.form("Set the password");
    form.fill("password", "a long password");
    browser.submit(&form).await;
    let settings = browser.open("/settings").await;
    settings.assert_shows("Make one to use the command line");

    let bob = json!({"name": "bob", "token": false});
    let bob = server.ok(ADMIN, "POST /users", bob).await;
    assert_eq!(bob.get("token"), None);
}
