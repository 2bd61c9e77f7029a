//! The SQL that leads from what is installed to what is wanted.

use std::collections::BTreeSet;

use super::connection::Connection;
use super::dialect::Dialect;
use super::log::{Log, LogState};
use super::tables::Table;
use super::triggers::Trigger;

pub(super) struct Plan {
    /// None if all is in place.
    pub statements: Vec<String>,
    /// What is wrong until they are run.
    pub fault: &'static str,
    /// A missing table holds up no other.
    pub trouble: Option<String>,
}

impl Plan {
    /// With no tables, it removes everything.
    pub async fn new(
        connection: &mut Connection,
        log: &str,
        names: &[String],
    ) -> Result<Self, String> {
        let log = Log::find(connection, log).await?;
        let mut trouble = None;
        let mut tables = Vec::<Table>::new();
        for name in names {
            let Some(table) = Table::find(connection, name).await? else {
                trouble = Some(format!("the database has no table {name:?}"));
                continue;
            };
            if tables
                .iter()
                .any(|other| other.reference == table.reference)
            {
                return Err(format!("tables lists {name:?} twice"));
            }
            tables.push(table);
        }

        let wanted = log.wanted_triggers(&tables);
        let installed = log.installed_triggers(connection).await?;
        let extra: Vec<_> = installed
            .iter()
            .filter(|trigger| !trigger.is_among(&wanted))
            .collect();
        let missing: Vec<_> = wanted
            .iter()
            .filter(|trigger| !trigger.is_among(&installed))
            .collect();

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
}

/// No change slips in between an old trigger and its successor, and writers never queue behind us
/// for long.
fn swap(dialect: Dialect, extra: &[&Trigger], missing: &[&Trigger]) -> Vec<String> {
    let tables: BTreeSet<&str> = extra
        .iter()
        .chain(missing)
        .map(|trigger| trigger.table.as_str())
        .collect();
    if tables.is_empty() {
        return Vec::new();
    }
    let steps_on = |tables: &BTreeSet<&str>| {
        let is_on_them = |trigger: &&&Trigger| tables.contains(trigger.table.as_str());
        let drops = extra
            .iter()
            .filter(is_on_them)
            .map(|trigger| trigger.drop_statement(dialect));
        let creations = missing
            .iter()
            .filter(is_on_them)
            .map(|trigger| trigger.create_statement());
        drops.chain(creations).collect()
    };
    match dialect {
        // Holding one table while waiting for another could make a writer the victim of a deadlock.
        Dialect::Postgres => tables
            .iter()
            .flat_map(|&table| atomic(dialect, steps_on(&[table].into())))
            .collect(),
        Dialect::Mysql => {
            let locks: Vec<_> = tables
                .iter()
                .map(|table| format!("{table} WRITE"))
                .collect();
            let lock = format!("LOCK TABLES {}", locks.join(", "));
            enclosed(
                ["SET lock_wait_timeout = 1", &lock],
                steps_on(&tables),
                "UNLOCK TABLES",
            )
        }
        Dialect::Sqlite => enclosed(
            ["PRAGMA busy_timeout = 5000", "BEGIN IMMEDIATE"],
            steps_on(&tables),
            "COMMIT",
        ),
    }
}

/// On PostgreSQL, a transaction that gives up on a lock before a waiting writer would look for a
/// deadlock.
fn atomic(dialect: Dialect, steps: Vec<String>) -> Vec<String> {
    match dialect {
        Dialect::Postgres => enclosed(
            ["BEGIN", "SET LOCAL lock_timeout = '500ms'"],
            steps,
            "COMMIT",
        ),
        _ => steps,
    }
}

fn enclosed(opening: [&str; 2], steps: Vec<String>, closing: &str) -> Vec<String> {
    let mut statements = Vec::from(opening.map(String::from));
    statements.extend(steps);
    statements.push(closing.into());
    statements
}
