//! `examples/site`, and the examples of the manual's page.

use std::path::Path;

use regex::Regex;
use xsieve_testkit::{CannedReply, HttpReceiver};

use super::{QUIET, Site, assert_has};
use crate::support::{ADMIN, ALLOW_LOOPBACK, Server, run, xsieve};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/site");
const PAGE: &str = include_str!("../../../docs/site-files.md");

fn read_example(name: &str) -> String {
    std::fs::read_to_string(Path::new(EXAMPLE).join(name)).unwrap()
}

/// Each variable that the text names leads to the receiver.
fn variables_for(text: &str, receiver: &HttpReceiver) -> Vec<(String, String)> {
    let reference = Regex::new(r#"env = "(\w+)""#).unwrap();
    let names = reference
        .captures_iter(text)
        .map(|found| found[1].to_owned());
    names.map(|name| (name, receiver.url.clone())).collect()
}

fn start_example(variables: Vec<(String, String)>) -> Site {
    let config = read_example("xsieve.toml").replace("\"data/", &format!("\"{EXAMPLE}/data/"));
    Site {
        server: Server::start(&format!("{config}\n{ALLOW_LOOPBACK}")),
        ada: String::new(),
        variables,
    }
}

fn block_of_page(name: &str) -> &'static str {
    let (_, rest) = PAGE.split_once(&format!(" {name}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

#[tokio::test]
async fn the_example_applies_twice_and_its_export_rebuilds_it() {
    let receiver = HttpReceiver::start(CannedReply::empty(200));
    let site = start_example(variables_for(&read_example("channels.toml"), &receiver));
    let first = site.run_as(ADMIN, &["apply", EXAMPLE, "--prune"]);
    assert_has(
        &(first.stdout + &first.stderr),
        "Applied: 15 created, 0 changed",
    );

    let audited = site.server.list("/audit").await;
    let second = site.run_as(ADMIN, &["apply", EXAMPLE, "--prune"]);
    assert_eq!(
        second.stdout + &second.stderr,
        "Nothing to change: 15 as the files say.\n"
    );
    assert_eq!(site.server.list("/audit").await, audited);

    let exported = site.export();
    site.assert_changes_nothing(ADMIN, &exported).await;
    let rebuilt = start_example(variables_for(&exported, &receiver));
    assert_has(&rebuilt.apply(&exported, &[]), "15 created");
    assert_eq!(rebuilt.export(), exported);
}

#[test]
fn the_example_passes_its_tests() {
    let finished = run(xsieve().args(["test", EXAMPLE]), b"");
    assert_eq!(finished.code, 0, "{}{}", finished.stdout, finished.stderr);
    assert_has(&finished.stdout, "6 passed, 0 failed.");
}

#[tokio::test]
async fn the_manual_shows_what_happens() {
    let receiver = HttpReceiver::start(CannedReply::empty(200));
    let text = block_of_page("site.toml");
    let site = Site {
        server: Server::start(&format!("{QUIET}{ALLOW_LOOPBACK}")),
        ada: String::new(),
        variables: variables_for(text, &receiver),
    };
    site.apply(text, &[]);
    site.write("load.test.toml", block_of_page("load.test.toml"));
    assert_has(
        &site.run_as("", &["test", "."]).stdout,
        "1 passed, 0 failed.",
    );

    let overloaded = "<cluster><host name='wn03' load='7'/></cluster>";
    site.server
        .ok(ADMIN, "POST /views/load/publications", overloaded.into())
        .await;
    let difference = site.apply(&text.replace("> 5", "> 8"), &["--dry-run"]);
    assert_eq!(difference, block_of_page("difference"));
}
