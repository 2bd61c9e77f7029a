//! The service, with an administrator and the table `Load`.

use std::sync::Arc;

use serde_json::{Value, json};
use xsieve_broker::{Broker, Caller, Database, Parts, Result, Settings};
use xsieve_rgma::{Answer, Rgma};
use xsieve_testkit::{TestClock, new_database, span, spec};

pub const LOAD: &str =
    "CREATE TABLE Load (Host VARCHAR(8) PRIMARY KEY, Site VARCHAR(8), Level INTEGER)";

pub struct Grid {
    pub broker: Broker,
    pub rgma: Rgma,
    pub admin: Caller,
    pub clock: Arc<TestClock>,
    database: Database,
    _folder: tempfile::TempDir,
}

async fn open(database: &Database, clock: &Arc<TestClock>) -> (Broker, Rgma) {
    let settings = Settings {
        admin_token: Some("secret".into()),
        public_url: "http://here".into(),
        ..Settings::default()
    };
    let (channels, views, sources) = Default::default();
    let parts = Parts {
        database: database.clone(),
        settings,
        clock: clock.clone(),
        channels,
        views,
        sources,
    };
    let broker = Broker::open(parts).await.unwrap();
    let settings = xsieve_rgma::Settings {
        timeout: span("2s"),
        max_rows: 30_000,
        ..Default::default()
    };
    (broker.clone(), Rgma::open(broker, settings).await.unwrap())
}

/// As `a 1, b NULL`.
pub fn text(answer: &Answer) -> String {
    let cell = |cell: &Value| {
        cell.as_str()
            .map_or_else(|| cell.to_string().replace("null", "NULL"), String::from)
    };
    answer
        .rows
        .iter()
        .map(|row| row.iter().map(cell).collect::<Vec<_>>().join(" "))
        .collect::<Vec<_>>()
        .join(", ")
}

impl Grid {
    pub async fn new() -> Self {
        let (folder, clock) = (tempfile::tempdir().unwrap(), TestClock::new());
        let database = new_database(folder.path()).await;
        let (broker, rgma) = open(&database, &clock).await;
        let admin = broker
            .authenticate("secret")
            .await
            .unwrap()
            .try_into()
            .unwrap();
        let grid = Self {
            broker,
            rgma,
            admin,
            clock,
            database,
            _folder: folder,
        };
        grid.latest(LOAD).await;
        grid
    }

    pub async fn restart(&mut self) {
        self.broker.close().await;
        (self.broker, self.rgma) = open(&self.database, &self.clock).await;
    }

    pub async fn after(&self, time: &str) {
        self.clock.advance(time);
        self.rgma.run_due().await.unwrap();
    }

    pub async fn user(&self, name: &str, role: &str) -> Caller {
        let user = self
            .broker
            .create_user(&self.admin, spec(json!({"name": name, "role": role})))
            .await
            .unwrap();
        self.broker
            .authenticate(&user.token.unwrap())
            .await
            .unwrap()
            .try_into()
            .unwrap()
    }

    pub async fn producer_of(&self, user: &Caller, mut options: Value) -> Result<String> {
        options
            .as_object_mut()
            .unwrap()
            .entry("table")
            .or_insert("Load".into());
        self.rgma
            .create_producer(user, spec(options))
            .await
            .map(|made| made.id)
    }

    pub async fn producer(&self, options: Value) -> String {
        self.producer_of(&self.admin, options).await.unwrap()
    }

    pub async fn ask(&self, user: &Caller, request: Value) -> Result<Answer> {
        self.rgma.run_sql(user, spec(request)).await
    }

    pub async fn insert(&self, producer: &str, values: &str) {
        self.ask(
            &self.admin,
            json!({"sql": format!("INSERT INTO Load VALUES {values}"), "producer": producer}),
        )
        .await
        .unwrap();
    }

    /// The rows, or why there are none.
    pub async fn said(&self, user: &Caller, query: &str, sql: &str) -> String {
        let answer = self.ask(user, json!({"sql": sql, "query": query})).await;
        answer.map_or_else(|error| format!("refused: {error}"), |answer| text(&answer))
    }

    pub async fn latest(&self, sql: &str) -> String {
        self.said(&self.admin, "latest", sql).await
    }

    pub async fn levels(&self, query: &str) -> String {
        self.said(
            &self.admin,
            query,
            "SELECT Host, Level FROM Load ORDER BY 1, 2",
        )
        .await
    }

    pub async fn stream(&self, sql: &str, after: Option<&Answer>) -> Answer {
        let cursor = after.map(|answer| &answer.cursor);
        self.ask(
            &self.admin,
            json!({"sql": sql, "query": "continuous", "cursor": cursor}),
        )
        .await
        .unwrap()
    }

    pub async fn stored_batches(&self) -> i64 {
        self.broker
            .store()
            .number(xsieve_store::sql!("SELECT count(*) FROM rgma_batches"))
            .await
            .unwrap()
    }
}
