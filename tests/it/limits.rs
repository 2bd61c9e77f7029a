//! The limits on a publication's size and shape.

use serde_json::json;
use xsieve_testkit::wait_until;

use crate::support::{ADMIN, Server};

const PUBLISH: &str = "POST /views/v/publications";

fn table(rows: usize) -> String {
    let rows: String = (0..rows).map(|row| format!("h{row:04},7.2\n")).collect();
    format!("host,load\n{rows}")
}

#[tokio::test]
async fn the_size_limit_counts_what_was_sent() {
    let server = Server::start("[limits]\npublication_bytes = 10_000");
    let view = json!({"split": "/table/row", "key": "host"});
    server.ok(ADMIN, "PUT /views/v", view).await;

    let receipt = server.ok(ADMIN, PUBLISH, table(999).into()).await;
    assert_eq!(receipt["records"], 999);

    let reply = server.call(ADMIN, PUBLISH, table(1000).into()).await;
    reply.assert_problem(413, "limits.publication_bytes");
}

#[tokio::test]
async fn files_that_are_read_together_count_together() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str| std::fs::write(folder.path().join(name), table(400)).unwrap();
    write("a.csv");
    write("b.csv");
    let server = Server::start(&format!(
        "[limits]\npublication_bytes = 10_000\n\
         [[view]]\nname = 'v'\nsplit = '/table/row'\nkey = 'host'\n\
         [[source]]\nkind = 'file'\npath = '{}/*.csv'\ntogether = true\n\
         view = 'v'\nevery = '1s'\n",
        folder.path().display()
    ));

    let has_both = async || server.get("/views/v").await["records"] == 800;
    wait_until("both files are published", has_both).await;

    write("c.csv");
    let is_refused = async || {
        let failure = server.get("/views/v").await["failure"].to_string();
        failure.contains("limits.publication_bytes")
    };
    wait_until("three files are refused", is_refused).await;
}
