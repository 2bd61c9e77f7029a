//! Nobody gets in without a token, and nobody gets at another's things.

use serde_json::json;

use crate::support::{ADMIN, Server, text};

/// Returns every route of the OpenAPI document, so that a new one is covered too.
async fn api_routes(server: &Server) -> Vec<String> {
    let document = server.get_as("", "/openapi.json").await;

    let mut routes = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            routes.push(format!("{} {path}", method.to_uppercase()));
        }
    }
    routes
}

async fn api_routes_under(server: &Server, prefix: &str) -> Vec<String> {
    let mut routes = api_routes(server).await;
    routes.retain(|route| route.contains(&format!(" {prefix}")));
    assert!(!routes.is_empty(), "no route is under {prefix}");
    routes
}

#[tokio::test]
async fn every_route_of_the_api_needs_a_token() {
    let server = Server::start("");
    let routes = api_routes(&server).await;
    assert!(routes.len() > 50);

    for route in routes {
        let route = route.replace(['{', '}'], "");
        for token in ["", "xs_wrong"] {
            let reply = server.call(token, &route, json!({})).await;
            assert_eq!(reply.status, 401, "{route}");
            assert!(reply.body["detail"].is_string(), "{route}");
        }
    }
}

#[tokio::test]
async fn pages_ask_for_a_login_and_probes_do_not() {
    let server = Server::start("");

    for page in [
        "/",
        "/views",
        "/subscriptions/new",
        "/admin/users",
        "/settings",
    ] {
        let response = server.fetch(page).await;
        let location = response.headers()["location"].to_str().unwrap();
        assert!(location.starts_with("/login"), "{page}");
    }

    for probe in ["/healthz", "/readyz", "/metrics"] {
        assert_eq!(server.fetch(probe).await.status(), 200, "{probe}");
    }
}

#[tokio::test]
async fn another_users_things_are_not_found() {
    let server = Server::start("");
    let channel = server.subscribe(json!({"kind": "feed"})).await;
    server.publish_overloaded(1).await;
    server.attempted_delivery().await;
    server
        .ok(ADMIN, "POST /silences", json!({"key": "x", "for": "1h"}))
        .await;
    server.ok(ADMIN, "POST /tokens", json!({"name": "t"})).await;
    let eve = server.add_user("eve", "publisher").await;

    for list in [
        "/subscriptions",
        "/channels",
        "/alerts",
        "/deliveries",
        "/silences",
        "/tokens",
    ] {
        let admins_items = server.list(list).await;
        let id = text(&admins_items[0]["id"]);
        let eves_page = server.get_as(&eve, list).await;
        assert!(!eves_page.to_string().contains(id), "{list}");

        for route in api_routes_under(&server, &format!("{list}/{{id}}")).await {
            let reply = server
                .call(&eve, &route.replace("{id}", id), json!({}))
                .await;
            assert_eq!(reply.status, 404, "{route}");
        }
    }

    let to_admins_channel =
        json!({"name": "n", "view": "v", "xpath": "/", "channels": [channel["id"]]});
    let reply = server
        .call(&eve, "POST /subscriptions", to_admins_channel)
        .await;
    assert_eq!(reply.status, 404);

    let outcome = server.ok(&eve, "POST /alerts/ack", json!({})).await;
    assert_eq!(outcome["acknowledged"], 0);
}

#[tokio::test]
async fn a_view_that_a_user_may_not_read_is_not_found() {
    let server = Server::start("");
    server
        .ok(ADMIN, "PUT /views/secret", json!({"readers": []}))
        .await;
    let eve = server.add_user("eve", "publisher").await;

    for route in api_routes_under(&server, "/views/{name}").await {
        let needs_xpath = route.contains("preview") || route.contains("backtest");
        let body = if needs_xpath {
            json!({"xpath": "/"})
        } else if route.ends_with("/runs") {
            json!({"exit": 0, "seconds": 1})
        } else {
            json!({})
        };
        let query = if route.ends_with("/series") {
            "?field=x"
        } else {
            "?scope="
        };
        let route = route.replace("{name}", "secret") + query;

        let reply = server.call(&eve, &route, body).await;
        assert_eq!(reply.status, 404, "{route}");
    }
}

#[tokio::test]
async fn a_publisher_may_neither_change_anothers_view_nor_administer() {
    let server = Server::start("");
    server.subscribe(json!({"kind": "feed"})).await;
    let eve = server.add_user("eve", "publisher").await;

    for route in [
        "PUT /views/v",
        "DELETE /views/v",
        "POST /views/v/publications",
        "GET /users",
        "GET /health",
        "GET /deliveries?all=true",
    ] {
        let reply = server.call(&eve, route, json!({})).await;
        assert_eq!(reply.status, 403, "{route}");
    }
}

#[tokio::test]
async fn whoever_leaves_a_team_can_no_longer_read_its_feed() {
    let server = Server::start("watch_host = false");
    server.add_user("ada", "subscriber").await;
    let set_members = async |members| {
        server
            .ok(ADMIN, "PUT /teams/ops", json!({"members": members}))
            .await;
    };
    set_members(json!(["admin"])).await;
    let feed = json!({"kind": "feed", "team": "ops"});
    let feed = server.ok(ADMIN, "POST /channels", feed).await;
    let status_of = async |feed: &serde_json::Value| {
        let path = text(&feed["url"]).strip_prefix(&server.url).unwrap();
        server.fetch(path).await.status()
    };

    set_members(json!(["admin", "ada"])).await;
    assert_eq!(status_of(&feed).await, 200);

    set_members(json!(["admin"])).await;
    assert_eq!(status_of(&feed).await, 404);
    let renewed = server
        .get(&format!("/channels/{}", text(&feed["id"])))
        .await;
    assert_eq!(status_of(&renewed).await, 200);
}
