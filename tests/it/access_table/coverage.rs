//! The table has a rule for every route that is served, and for no other.

use std::collections::BTreeSet;
use std::path::Path;

use regex::Regex;
use reqwest::Method;

use super::AccessRule;
use crate::support::Server;

async fn paths_of_the_api(server: &Server) -> BTreeSet<String> {
    let document = server.get("/openapi.json").await;
    let paths = document["paths"].as_object().unwrap().keys();
    paths.map(|path| format!("/api/v1{path}")).collect()
}

/// No document lists the pages, the feeds or the protocols' addresses, and a router cannot be asked
/// for its paths. They are found in the source instead.
fn paths_in_the_source() -> BTreeSet<String> {
    let source = read_sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("web/src"));
    assert_eq!(
        source.matches(".nest(").count(),
        1,
        "only the API's prefix is known here"
    );

    let route = Regex::new(r#"\.route\(\s*"([^"]+)""#).unwrap();
    let mut paths = BTreeSet::new();
    for found in route.captures_iter(&source) {
        let path = match &found[1] {
            "/openapi.json" => "/api/v1/openapi.json",
            outside_the_api => outside_the_api,
        };
        paths.insert(path.to_owned());
    }
    paths
}

fn read_sources(folder: &Path) -> String {
    let mut source = String::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            source += &read_sources(&path);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            source += &std::fs::read_to_string(path).unwrap();
        }
    }
    source
}

/// No route takes TRACE, so the refusal lists the methods that the path does take.
async fn methods_at(server: &Server, path: &str) -> Vec<String> {
    let url = format!("{}{path}", server.url);
    let response = server
        .http
        .request(Method::TRACE, url)
        .send()
        .await
        .unwrap();

    let allowed = response.headers()["allow"].to_str().unwrap();
    let methods = allowed.split(',').map(str::trim);
    methods
        .filter(|method| *method != "HEAD")
        .map(String::from)
        .collect()
}

/// Says whether a pattern such as `/views/{name}` matches a path.
fn fits(pattern: &str, path: &str) -> bool {
    let wanted: Vec<&str> = pattern.split('/').collect();
    let given: Vec<&str> = path.split('/').collect();
    if wanted.len() != given.len() {
        return false;
    }
    let mut pairs = wanted.into_iter().zip(given);
    pairs.all(|(wanted, given)| wanted.starts_with('{') || wanted == given)
}

/// Returns the route that a rule is about, as in `GET /views/{name}`.
fn route_of(rule: &AccessRule, patterns: &BTreeSet<String>) -> String {
    let (path, _query) = rule.path.split_once('?').unwrap_or((rule.path, ""));
    let fitting = patterns.iter().filter(|pattern| fits(pattern, path));

    // A literal path comes before one with a variable, as in the router.
    let Some(pattern) = fitting.min_by_key(|pattern| pattern.matches('{').count()) else {
        panic!("the table has a rule for {path}, which is not served");
    };
    format!("{} {pattern}", rule.method)
}

#[tokio::test]
async fn every_route_has_a_rule() {
    let server = Server::start("");
    let mut patterns = paths_of_the_api(&server).await;
    patterns.extend(paths_in_the_source());
    assert!(patterns.len() > 110, "only these were found: {patterns:?}");

    let mut served = BTreeSet::new();
    for pattern in &patterns {
        for method in methods_at(&server, pattern).await {
            served.insert(format!("{method} {pattern}"));
        }
    }
    let ruled: BTreeSet<String> = AccessRule::all()
        .iter()
        .map(|rule| route_of(rule, &patterns))
        .collect();

    let missing: Vec<_> = served.difference(&ruled).collect();
    assert!(missing.is_empty(), "tests/it/access.txt lacks {missing:#?}");
    let needless: Vec<_> = ruled.difference(&served).collect();
    assert!(needless.is_empty(), "these are not served: {needless:#?}");
}
