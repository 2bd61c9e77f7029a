//! Nobody gets in without a token, and nobody gets at another's things.

use serde_json::{Value, json};

use crate::support::{ADMIN, Server};

/// Every route of the OpenAPI document, so that a new one is covered too.
async fn routes(server: &Server) -> Vec<String> {
    let document = server.ok("", "GET /openapi.json", json!("")).await;
    let of_path = |(path, item): (&String, &Value)| {
        item.as_object()
            .unwrap()
            .keys()
            .map(|method| format!("{} {path}", method.to_uppercase()))
            .collect::<Vec<_>>()
    };
    document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .flat_map(of_path)
        .collect()
}

#[tokio::test]
async fn every_route_needs_a_token() {
    let server = Server::start("");
    let routes = routes(&server).await;
    assert!(routes.len() > 50);
    for (route, token) in routes
        .iter()
        .flat_map(|route| [(route, ""), (route, "xs_wrong")])
    {
        let (status, problem) = server
            .call(token, &route.replace(['{', '}'], ""), json!({}))
            .await;
        assert!(
            status == 401 && problem["detail"].is_string(),
            "{route}: {status}"
        );
    }
    for page in [
        "/",
        "/views",
        "/subscriptions/new",
        "/admin/users",
        "/settings",
    ] {
        let response = server
            .http
            .get(format!("{}{page}", server.url))
            .send()
            .await
            .unwrap();
        assert!(
            response.headers()["location"]
                .to_str()
                .unwrap()
                .starts_with("/login"),
            "{page}"
        );
    }
    for open in ["/healthz", "/readyz", "/metrics"] {
        assert_eq!(
            server
                .http
                .get(format!("{}{open}", server.url))
                .send()
                .await
                .unwrap()
                .status(),
            200
        );
    }
}

#[tokio::test]
async fn another_users_things_are_not_found() {
    let server = Server::start("");
    server.subscribe(json!({"kind": "feed"})).await;
    server.publish(1).await;
    server.attempted().await;
    server
        .ok(ADMIN, "POST /silences", json!({"key": "x", "for": "1h"}))
        .await;
    server.ok(ADMIN, "POST /tokens", json!({"name": "t"})).await;
    server
        .ok(ADMIN, "PUT /views/secret", json!({"readers": []}))
        .await;
    let eve = server
        .ok(
            ADMIN,
            "POST /users",
            json!({"name": "eve", "role": "publisher"}),
        )
        .await["token"]
        .as_str()
        .unwrap()
        .to_owned();

    for list in [
        "subscriptions",
        "channels",
        "alerts",
        "deliveries",
        "silences",
        "tokens",
    ] {
        let id = server.get(&format!("/{list}")).await["items"][0]["id"]
            .as_str()
            .unwrap()
            .to_owned();
        assert!(
            !server
                .ok(&eve, &format!("GET /{list}"), json!(""))
                .await
                .to_string()
                .contains(&id)
        );
        for route in routes(&server)
            .await
            .iter()
            .filter(|route| route.contains(&format!(" /{list}/{{id}}")))
        {
            assert_eq!(
                server
                    .call(&eve, &route.replace("{id}", &id), json!({}))
                    .await
                    .0,
                404,
                "{route}"
            );
        }
    }
    for route in routes(&server)
        .await
        .iter()
        .filter(|route| route.contains(" /views/{name}"))
    {
        let body = if route.contains("preview") || route.contains("backtest") {
            json!({"xpath": "/"})
        } else {
            json!({})
        };
        assert_eq!(
            server
                .call(&eve, &(route.replace("{name}", "secret") + "?scope="), body)
                .await
                .0,
            404,
            "{route}"
        );
    }
    let channel = server.get("/channels").await["items"][0]["id"].clone();
    let theirs = json!({"name": "n", "view": "v", "xpath": "/", "channels": [channel]});
    assert_eq!(
        server.call(&eve, "POST /subscriptions", theirs).await.0,
        404
    );
    for route in [
        "PUT /views/v",
        "DELETE /views/v",
        "POST /views/v/publications",
        "GET /users",
        "GET /health",
        "GET /deliveries?all=true",
    ] {
        assert_eq!(server.call(&eve, route, json!({})).await.0, 403, "{route}");
    }
    assert_eq!(
        server.ok(&eve, "POST /alerts/ack", json!({})).await["acknowledged"],
        0
    );
}
