//! A simulated producer's rows of one table, which a visitor is free to close, delete or drop.

use serde_json::{Value, json};
use xsieve_broker::Caller;
use xsieve_rgma::{Rgma, Rows};

pub struct Feed {
    /// What is simulated, as in "the site Alder".
    subject: String,
    producer: String,
    table: String,
    has_stopped: bool,
}

impl Feed {
    pub fn new(subject: String, producer: String, table: String) -> Self {
        Self {
            subject,
            producer,
            table,
            has_stopped: false,
        }
    }

    /// A refusal is said once. Later rows are still offered, as the producer may be reopened.
    pub async fn publish(&mut self, rgma: &Rgma, admin: &Caller, rows: Vec<Value>) {
        let outcome = async {
            let rows = Rows::from_json(json!({"table": self.table, "rows": rows}))?;
            rgma.insert(admin, &self.producer, rows).await
        }
        .await;

        let Self { subject, table, .. } = self;
        match &outcome {
            Err(error) if !self.has_stopped => {
                remark!("The demo goes on without {subject} in {table}: {error}");
            }
            Ok(_) if self.has_stopped => remark!("The demo has {subject} in {table} again."),
            _ => {}
        }
        self.has_stopped = outcome.is_err();
    }
}
