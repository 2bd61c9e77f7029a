//! A database's committed changes as a source.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use sqlx::postgres::PgListener;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use xsieve_broker::{Checkpoint, Error, Fetched, Poll, Publishable, Result, Source};

use super::connection::SqlConnection;
use super::database::{DatabaseAccess, WatchedDatabase};
use super::dialect::Dialect;
use super::log::ChangeLog;
use super::plan::CapturePlan;
use super::queue::{ChangeQueue, PublishedRows};

/// The log is read again after this long, even if no notification has come.
const LOOK_AGAIN: Duration = Duration::from_millis(200);
const CHECK_TRIGGERS: Duration = Duration::from_secs(2);
/// After this long without a change, the application is taken to be at rest.
const LULL: Duration = Duration::from_secs(5);
/// With no changes to tell, an empty publication keeps the scope fresh this often.
const SIGN_OF_LIFE: Duration = Duration::from_secs(10);
const LONGEST_LOG_NAME: usize = 50;

pub struct ChangeCapture {
    database: WatchedDatabase,
    tables: Vec<String>,
    log: String,
    may_install: bool,
    /// It is taken out while in use, so that a failure or a time-out ends it.
    session: Mutex<Option<CaptureSession>>,
}

struct CaptureSession {
    connection: SqlConnection,
    listener: Option<PgListener>,
    queue: ChangeQueue,
    checked_at: Option<Instant>,
    published_at: Option<Instant>,
    trouble: Option<Error>,
    has_more: bool,
}

#[derive(Clone, Copy)]
pub enum Upkeep {
    Install,
    Remove,
}

impl ChangeCapture {
    pub fn new(
        database: WatchedDatabase,
        tables: Vec<String>,
        log: String,
        may_install: bool,
    ) -> Result<Self> {
        if !is_plain_name(&log) {
            let message = format!(
                "log must be at most {LONGEST_LOG_NAME} small letters, digits and underscores, \
                 not {log:?}"
            );
            return Err(Error::invalid_setting("log", message));
        }
        let is_the_log = |table: &String| table.rsplit('.').next() == Some(&log);
        if tables.is_empty() || tables.iter().any(is_the_log) {
            let message = "tables must list at least one table, and not the log";
            return Err(Error::invalid_setting("tables", message));
        }

        Ok(Self {
            database,
            tables,
            log,
            may_install,
            session: Mutex::default(),
        })
    }

    /// Gives the script that it takes, which is empty if there is nothing to do.
    pub async fn upkeep(&self, upkeep: Upkeep, is_applied: bool) -> Result<String> {
        let access = if is_applied {
            DatabaseAccess::ReadWrite
        } else {
            DatabaseAccess::ReadOnly
        };
        let tables: &[String] = match upkeep {
            Upkeep::Install => &self.tables,
            Upkeep::Remove => &[],
        };
        let mut connection = self.database.connect(access).await?;
        let plan = CapturePlan::new(&mut connection, &self.log, tables).await?;

        if is_applied {
            for statement in &plan.statements {
                connection.execute(statement).await?;
            }
        }
        if let Some(trouble) = plan.trouble {
            return Err(trouble);
        }
        Ok(plan.script(self.database.dialect()))
    }

    async fn open(&self) -> Result<CaptureSession> {
        let mut connection = self.database.connect(DatabaseAccess::ReadWrite).await?;
        let listener = self.database.listen(&self.log).await?;
        if self.database.dialect() == Dialect::Mysql {
            // A stricter level would lock the gaps of the log, where writers insert.
            connection
                .execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
                .await?;
        }

        let log = ChangeLog::find(&mut connection, &self.log).await?;
        let queue = ChangeQueue::open(&mut connection, log.reference).await?;
        Ok(CaptureSession {
            connection,
            listener,
            queue,
            checked_at: None,
            published_at: None,
            trouble: None,
            has_more: false,
        })
    }

    async fn check_triggers(&self, session: &mut CaptureSession) -> Result {
        let plan = CapturePlan::new(&mut session.connection, &self.log, &self.tables).await?;
        if plan.statements.is_empty() {
            return match plan.trouble {
                Some(trouble) => Err(trouble),
                None => Ok(()),
            };
        }
        if !self.may_install {
            return Err(Error::unavailable(format!(
                "{}: `xsieve capture` prints the SQL, and install = true runs it",
                plan.fault
            )));
        }

        // The log may be made anew, and no cursor must outlast that.
        session.published_at = None;
        // The upkeep has a connection of its own, whose end lets go of every lock.
        let script = self
            .upkeep(Upkeep::Install, true)
            .await
            .map_err(|cause| cause.with_context("cannot install its triggers"))?;
        tracing::info!(log = self.log, "installed:\n{script}");
        Ok(())
    }
}

/// The name goes into SQL unquoted, and starts the name of every trigger.
fn is_plain_name(name: &str) -> bool {
    let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(fits)
        && name.len() <= LONGEST_LOG_NAME
}

/// What has never happened is overdue too.
fn is_longer_ago(time: Option<Instant>, interval: Duration) -> bool {
    time.is_none_or(|time| time.elapsed() > interval)
}

impl CaptureSession {
    /// Deletes the changes that were published last, and gives the next ones.
    async fn read(&mut self, poll: &Poll) -> Result<Publishable> {
        let before: PublishedRows = poll.checkpoint().unwrap_or_default();
        let is_lull = is_longer_ago(self.published_at, LULL);
        let connection = &mut self.connection;
        self.queue.trim(connection, &before, is_lull).await?;

        let (xml, rows) = self.queue.read(connection, poll.limit(), &before).await?;
        self.has_more = !rows.is_empty();

        let mut data = Publishable {
            scope: poll.scope.clone(),
            xml: xml.into(),
            is_quiet: rows.is_empty(),
            ..Publishable::default()
        };
        if !rows.is_empty() {
            data.checkpoint = Some(Checkpoint::of(&rows));
        }
        Ok(data)
    }

    async fn wait_for_changes(&mut self) {
        let Some(listener) = &mut self.listener else {
            if !self.has_more {
                sleep(LOOK_AGAIN).await;
            }
            return;
        };

        let patience = if self.has_more {
            Duration::ZERO
        } else {
            LOOK_AGAIN
        };
        // A listener that has lost its server fails at once, and must not cause a busy loop.
        if let Ok(Err(_)) = timeout(patience, listener.try_recv()).await {
            sleep(LOOK_AGAIN).await;
        }
        // One reading answers all the notifications that have come.
        while let Ok(Ok(Some(_))) = timeout(Duration::ZERO, listener.try_recv()).await {}
    }
}

#[async_trait]
impl Source for ChangeCapture {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let mut kept = self.session.lock().await;
        let mut session = match kept.take() {
            Some(session) => session,
            None => self.open().await?,
        };
        if is_longer_ago(session.checked_at, CHECK_TRIGGERS) {
            session.trouble = self.check_triggers(&mut session).await.err();
            session.checked_at = Some(Instant::now());
        }

        let data = match session.read(poll).await {
            Ok(data) => data,
            // Missing triggers explain a missing log better than the database does.
            Err(cause) => return Err(session.trouble.unwrap_or(cause)),
        };

        let mut fetched = Vec::new();
        if let Some(trouble) = &session.trouble {
            fetched.push(Fetched::Failed(trouble.clone()));
        }
        let owes_sign_of_life =
            session.trouble.is_none() && is_longer_ago(session.published_at, SIGN_OF_LIFE);
        if !data.is_quiet || owes_sign_of_life {
            fetched.push(Fetched::Data(data));
            session.published_at = Some(Instant::now());
        }

        *kept = Some(session);
        Ok(fetched)
    }

    async fn follow(&self, _: &Poll) -> Result<bool> {
        match self.session.lock().await.as_mut() {
            Some(session) => session.wait_for_changes().await,
            None => sleep(LOOK_AGAIN).await,
        }
        Ok(true)
    }
}
