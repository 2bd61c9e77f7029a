//! A database's committed changes as a source.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use sqlx::postgres::PgListener;
use tokio::sync::Mutex;
use xsieve_broker::{Checkpoint, Fetched, Poll, Publishable, Source};

use super::connection::Connection;
use super::database::Database;
use super::dialect::Dialect;
use super::log::Log;
use super::plan::Plan;
use super::queue::{Queue, Told};

/// Without a notification.
const LOOK_AGAIN: Duration = Duration::from_millis(200);
const CHECK_TRIGGERS: Duration = Duration::from_secs(2);
/// After this long without a change, the application is taken to be at rest.
const LULL: Duration = Duration::from_secs(5);
const SIGN_OF_LIFE: Duration = Duration::from_secs(10);

pub struct Changes {
    database: Database,
    tables: Vec<String>,
    log: String,
    may_install: bool,
    /// Taken out while in use, so that a failure or a time-out ends it.
    session: Mutex<Option<Session>>,
}

struct Session {
    connection: Connection,
    listener: Option<PgListener>,
    queue: Queue,
    checked_at: Option<Instant>,
    published_at: Option<Instant>,
    trouble: Option<String>,
    has_more: bool,
}

#[derive(Clone, Copy)]
pub enum Upkeep {
    Install,
    Remove,
}

impl Changes {
    pub fn new(
        database: Database,
        tables: Vec<String>,
        log: String,
        may_install: bool,
    ) -> Result<Self, String> {
        let is_plain = log.starts_with(|c: char| c.is_ascii_lowercase())
            && log
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
        if !is_plain || log.len() > 50 {
            return Err(format!(
                "log must be at most 50 small letters, digits and underscores, not {log:?}"
            ));
        } else if tables.is_empty()
            || tables
                .iter()
                .any(|table| table.rsplit('.').next() == Some(&log))
        {
            return Err("tables must list at least one table, and not the log".into());
        }
        Ok(Self {
            database,
            tables,
            log,
            may_install,
            session: Mutex::default(),
        })
    }

    /// The script that it takes, which is empty if there is nothing to do.
    pub async fn upkeep(&self, what: Upkeep, is_applied: bool) -> Result<String, String> {
        let mut connection = self.database.connect(!is_applied).await?;
        let tables = if matches!(what, Upkeep::Install) {
            &self.tables[..]
        } else {
            &[]
        };
        let Plan {
            statements: plan,
            trouble,
            ..
        } = Plan::new(&mut connection, &self.log, tables).await?;
        for statement in plan.iter().filter(|_| is_applied) {
            connection.execute(statement).await?;
        }
        let line = |statement: &String| match self.database.dialect() {
            Dialect::Mysql if statement.contains(';') => {
                format!("DELIMITER $xsieve$\n{statement}$xsieve$\nDELIMITER ;\n")
            }
            _ => format!("{statement};\n"),
        };
        trouble.map_or_else(|| Ok(plan.iter().map(line).collect()), Err)
    }

    async fn open(&self) -> Result<Session, String> {
        let mut connection = self.database.connect(false).await?;
        let listener = self.database.listen(&self.log).await?;
        if self.database.dialect() == Dialect::Mysql {
            // A stricter level would lock the gaps of the log, where writers insert.
            connection
                .execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
                .await?;
        }
        let log = Log::find(&mut connection, &self.log).await?;
        let queue = Queue::open(&mut connection, log.reference).await?;
        Ok(Session {
            connection,
            listener,
            queue,
            checked_at: None,
            published_at: None,
            trouble: None,
            has_more: false,
        })
    }

    async fn check_triggers(&self, session: &mut Session) -> Result<(), String> {
        let Plan {
            statements,
            fault,
            trouble,
        } = Plan::new(&mut session.connection, &self.log, &self.tables).await?;
        if statements.is_empty() {
            return trouble.map_or(Ok(()), Err);
        } else if !self.may_install {
            return Err(format!(
                "{fault}: `xsieve capture` prints the SQL, and install = true runs it"
            ));
        }
        // The log may be made anew, and no cursor must outlast that.
        session.published_at = None;
        // On a connection of its own, whose end lets go of every lock.
        let script = self
            .upkeep(Upkeep::Install, true)
            .await
            .map_err(|cause| format!("cannot install its triggers: {cause}"))?;
        tracing::info!(log = self.log, "installed:\n{script}");
        Ok(())
    }
}

impl Session {
    async fn read(&mut self, poll: &Poll) -> Result<(String, Told), String> {
        let before: Told = poll.checkpoint().unwrap_or_default();
        let is_lull = self.published_at.is_none_or(|at| at.elapsed() >= LULL);
        self.queue
            .trim(&mut self.connection, &before, is_lull)
            .await?;
        let (xml, told) = self
            .queue
            .read(&mut self.connection, poll.limit(), &before)
            .await?;
        self.has_more = !told.is_empty();
        Ok((xml, told))
    }
}

#[async_trait]
impl Source for Changes {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let mut kept = self.session.lock().await;
        let mut session = match kept.take() {
            Some(session) => session,
            None => self.open().await?,
        };
        if session
            .checked_at
            .is_none_or(|at| at.elapsed() > CHECK_TRIGGERS)
        {
            session.trouble = self.check_triggers(&mut session).await.err();
            session.checked_at = Some(Instant::now());
        }
        let (xml, told) = session
            .read(poll)
            .await
            .map_err(|cause| session.trouble.take().unwrap_or(cause))?;
        let mut fetched: Vec<_> = session
            .trouble
            .clone()
            .map(Fetched::Failed)
            .into_iter()
            .collect();
        let is_quiet = told.is_empty();
        if !is_quiet
            || fetched.is_empty()
                && session
                    .published_at
                    .is_none_or(|at| at.elapsed() > SIGN_OF_LIFE)
        {
            let (scope, checkpoint) = (
                poll.scope.clone(),
                (!is_quiet).then(|| Checkpoint::of(&told)),
            );
            fetched.push(Fetched::Data(Publishable {
                scope,
                xml: xml.into(),
                checkpoint,
                is_quiet,
                ..Publishable::default()
            }));
            session.published_at = Some(Instant::now());
        }
        *kept = Some(session);
        Ok(fetched)
    }

    async fn follow(&self, _: &Poll) -> Result<bool, String> {
        match self.session.lock().await.as_mut() {
            Some(Session {
                listener: Some(listener),
                has_more,
                ..
            }) => {
                // A listener that has lost its server only makes us look sooner or later.
                let patience = if *has_more {
                    Duration::ZERO
                } else {
                    LOOK_AGAIN
                };
                if let Ok(Err(_)) = tokio::time::timeout(patience, listener.try_recv()).await {
                    tokio::time::sleep(LOOK_AGAIN).await;
                }
                while let Ok(Ok(Some(_))) =
                    tokio::time::timeout(Duration::ZERO, listener.try_recv()).await
                {
                }
            }
            Some(Session { has_more: true, .. }) => {}
            _ => tokio::time::sleep(LOOK_AGAIN).await,
        }
        Ok(true)
    }
}
