//! The SQL that leads from what is installed to what is wanted.

use std::collections::BTreeMap;

use xsieve_broker::{Error, Result};

use super::connection::SqlConnection;
use super::dialect::Dialect;
use super::log::{ChangeLog, LogState};
use super::tables::WatchedTable;
use super::triggers::Trigger;

pub(super) struct CapturePlan {
    /// There are none if all is in place.
    pub statements: Vec<String>,
    /// What is wrong until they are run.
    pub fault: &'static str,
    /// A missing table holds up no other.
    pub trouble: Option<Error>,
}

impl CapturePlan {
    /// With no tables, it removes everything.
    pub async fn new(connection: &mut SqlConnection, log: &str, names: &[String]) -> Result<Self> {
        let log = ChangeLog::find(connection, log).await?;
        let (tables, trouble) = find_tables(connection, names).await?;

        let wanted = log.wanted_triggers(&tables);
        let installed = log.installed_triggers(connection).await?;
        let extra = not_among(&installed, &wanted);
        let missing = not_among(&wanted, &installed);

        let mut statements = Vec::new();
        let mut fault = "its triggers are missing or out of date";
        if !wanted.is_empty() {
            let state = log.state(connection).await?;
            if let LogState::Sequenced { primary_key } = &state {
                statements.extend(atomic(log.dialect, log.drop_sequence(primary_key)));
                fault = "its log has a sequence, which spoils lastval() for those who write";
            }
            if state == LogState::Missing || !missing.is_empty() {
                statements.extend(atomic(log.dialect, log.create()));
            }
        }
        statements.extend(swap(log.dialect, &extra, &missing));
        if names.is_empty() {
            statements.extend(atomic(log.dialect, log.remove()));
        }
        Ok(Self {
            statements,
            fault,
            trouble,
        })
    }

    /// Writes the statements as the database's own client would take them.
    pub fn script(&self, dialect: Dialect) -> String {
        let mut script = String::new();
        for statement in &self.statements {
            if dialect == Dialect::Mysql && statement.contains(';') {
                script += &format!("DELIMITER $xsieve$\n{statement}$xsieve$\nDELIMITER ;\n");
            } else {
                script += &format!("{statement};\n");
            }
        }
        script
    }
}

/// Gives the tables that exist, and a complaint if one does not.
async fn find_tables(
    connection: &mut SqlConnection,
    names: &[String],
) -> Result<(Vec<WatchedTable>, Option<Error>)> {
    let mut tables: Vec<WatchedTable> = Vec::new();
    let mut trouble = None;
    for name in names {
        let Some(table) = WatchedTable::find(connection, name).await? else {
            let message = format!("the database has no table {name:?}");
            trouble = Some(Error::invalid_setting("tables", message));
            continue;
        };
        if tables
            .iter()
            .any(|other| other.reference == table.reference)
        {
            let message = format!("tables lists {name:?} twice");
            return Err(Error::invalid_setting("tables", message));
        }
        tables.push(table);
    }
    Ok((tables, trouble))
}

fn not_among<'t>(triggers: &'t [Trigger], others: &[Trigger]) -> Vec<&'t Trigger> {
    triggers
        .iter()
        .filter(|trigger| !trigger.is_among(others))
        .collect()
}

/// No change slips in between an old trigger and its successor, and writers never queue behind us
/// for long.
fn swap(dialect: Dialect, extra: &[&Trigger], missing: &[&Trigger]) -> Vec<String> {
    let mut steps = Vec::new();
    for trigger in extra {
        steps.push((&trigger.table, trigger.drop_statement(dialect)));
    }
    for trigger in missing {
        steps.push((&trigger.table, trigger.create_statement()));
    }
    if steps.is_empty() {
        return Vec::new();
    }

    let mut steps_by_table: BTreeMap<&String, Vec<String>> = BTreeMap::new();
    let mut all_steps = Vec::new();
    for (table, step) in steps {
        steps_by_table.entry(table).or_default().push(step.clone());
        all_steps.push(step);
    }

    match dialect {
        // Holding one table while waiting for another could make a writer the victim of a deadlock.
        Dialect::Postgres => steps_by_table
            .into_values()
            .flat_map(|steps| atomic(dialect, steps))
            .collect(),
        Dialect::Mysql => {
            let tables = steps_by_table.keys();
            let locks: Vec<_> = tables.map(|table| format!("{table} WRITE")).collect();
            let lock = format!("LOCK TABLES {}", locks.join(", "));
            let opening = ["SET lock_wait_timeout = 1", &lock];
            enclosed(opening, all_steps, "UNLOCK TABLES")
        }
        Dialect::Sqlite => {
            let opening = ["PRAGMA busy_timeout = 5000", "BEGIN IMMEDIATE"];
            enclosed(opening, all_steps, "COMMIT")
        }
    }
}

/// On PostgreSQL the steps become a transaction, which gives up on a lock before a waiting writer
/// would look for a deadlock.
fn atomic(dialect: Dialect, steps: Vec<String>) -> Vec<String> {
    if dialect != Dialect::Postgres {
        return steps;
    }
    let opening = ["BEGIN", "SET LOCAL lock_timeout = '500ms'"];
    enclosed(opening, steps, "COMMIT")
}

fn enclosed(opening: [&str; 2], steps: Vec<String>, closing: &str) -> Vec<String> {
    let mut statements = Vec::from(opening.map(String::from));
    statements.extend(steps);
    statements.push(closing.into());
    statements
}
