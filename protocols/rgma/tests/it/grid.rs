//! The service, with an administrator and the table `Load`.

use std::sync::Arc;

use serde_json::{Value, json};
use xsieve_broker::{Broker, Caller, Database, Paging, Parts, Result, Settings};
use xsieve_rgma::{Answer, ProducerFilter, ProducerInfo, Rgma, Subjects};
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

/// Everyone but eve has a certificate, whose subject is `/CN=` and their name.
struct Certificates;

impl Subjects for Certificates {
    fn user_of(&self, subject: &str) -> Option<String> {
        subject.strip_prefix("/CN=").map(String::from)
    }

    fn subjects_of(&self, user: &str) -> Vec<String> {
        match user {
            "eve" => Vec::new(),
            _ => vec![format!("/CN={user}")],
        }
    }
}

async fn open(database: &Database, clock: &Arc<TestClock>) -> (Broker, Rgma) {
    let settings = Settings {
        admin_token: Some("secret".into()),
        public_url: "http://here".into(),
        ..Settings::default()
    };
    let parts = Parts {
        database: database.clone(),
        settings,
        clock: clock.clone(),
        channels: Default::default(),
        views: Default::default(),
        sources: Default::default(),
    };
    let broker = Broker::open(parts).await.unwrap();
    let settings = xsieve_rgma::Settings {
        timeout: span("2s"),
        max_rows: 30_000,
        subjects: Some(Arc::new(Certificates)),
        ..Default::default()
    };
    let rgma = Rgma::open(broker.clone(), settings).await.unwrap();
    (broker, rgma)
}

/// Writes an answer's rows in the form `a 1, b NULL`.
pub fn text(answer: &Answer) -> String {
    let mut rows = Vec::new();
    for row in &answer.rows {
        let cells: Vec<String> = row.iter().map(text_of_cell).collect();
        rows.push(cells.join(" "));
    }
    rows.join(", ")
}

fn text_of_cell(cell: &Value) -> String {
    match cell {
        Value::String(text) => text.clone(),
        Value::Null => "NULL".into(),
        number => number.to_string(),
    }
}

impl Grid {
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let clock = TestClock::new();
        let database = new_database(folder.path()).await;
        let (broker, rgma) = open(&database, &clock).await;
        let admin = broker
            .tokens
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
            .users
            .create(&self.admin, spec(json!({"name": name, "role": role})))
            .await
            .unwrap();
        self.broker
            .tokens
            .authenticate(&user.token.unwrap())
            .await
            .unwrap()
            .try_into()
            .unwrap()
    }

    /// The table is `Load`, unless the options name another.
    pub async fn producer_of(&self, user: &Caller, mut options: Value) -> Result<String> {
        if options.get("table").is_none() {
            options["table"] = "Load".into();
        }
        let producer = self.rgma.create_producer(user, spec(options)).await?;
        Ok(producer.id)
    }

    pub async fn producer(&self, options: Value) -> String {
        self.producer_of(&self.admin, options).await.unwrap()
    }

    pub async fn producers_seen_by(&self, user: &Caller) -> Vec<ProducerInfo> {
        let filter = ProducerFilter::default();
        let paging = Paging::default();
        let listing = self.rgma.producers(user, &filter, &paging).await;
        listing.unwrap().items
    }

    pub async fn change_producer(&self, id: &str, patch: Value) {
        let changed = self.rgma.change_producer(&self.admin, id, spec(patch));
        changed.await.unwrap();
    }

    pub async fn change_load(&self, patch: Value) {
        let changed = self.rgma.change_table(&self.admin, "Load", spec(patch));
        changed.await.unwrap();
    }

    pub async fn ask(&self, user: &Caller, request: Value) -> Result<Answer> {
        self.rgma.run_sql(user, spec(request)).await
    }

    pub async fn insert(&self, producer: &str, values: &str) {
        let sql = format!("INSERT INTO Load VALUES {values}");
        let request = json!({"sql": sql, "producer": producer});
        self.ask(&self.admin, request).await.unwrap();
    }

    /// Returns how many rows were stored.
    pub async fn insert_objects(&self, producer: &str, rows: Value) -> u64 {
        let rows = spec(json!({"rows": rows}));
        self.rgma.insert(&self.admin, producer, rows).await.unwrap()
    }

    /// Gives the rows, or why there are none.
    pub async fn said(&self, user: &Caller, query: &str, sql: &str) -> String {
        match self.ask(user, json!({"sql": sql, "query": query})).await {
            Ok(answer) => text(&answer),
            Err(error) => format!("refused: {error}"),
        }
    }

    pub async fn latest(&self, sql: &str) -> String {
        self.said(&self.admin, "latest", sql).await
    }

    pub async fn levels(&self, query: &str) -> String {
        let sql = "SELECT Host, Level FROM Load ORDER BY 1, 2";
        self.said(&self.admin, query, sql).await
    }

    pub async fn stream(&self, sql: &str, after: Option<&Answer>) -> Answer {
        let cursor = after.map(|answer| &answer.cursor);
        let request = json!({"sql": sql, "query": "continuous", "cursor": cursor});
        self.ask(&self.admin, request).await.unwrap()
    }

    /// No call shows whether rows that have expired are still on disk, so this looks there.
    pub async fn stored_batches(&self) -> i64 {
        let count = xsieve_store::sql!("SELECT count(*) FROM rgma_batches");
        self.broker.node.store().number(count).await.unwrap()
    }
}
