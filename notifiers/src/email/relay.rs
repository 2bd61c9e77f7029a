//! The relay that all mail goes through: its connections, and backing off together when it is in
//! trouble.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lettre::address::Envelope;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};

use super::failure::{Blame, Failure, Stage};
use super::pace::Pace;
use super::session::{Endpoint, Session};
use crate::Outcome;

/// After the relay has refused one more connection, none is asked for in its place for this long.
const SLOT_REST: Duration = Duration::from_secs(60);
const LONGEST_IDLE: Duration = Duration::from_secs(30);
/// How often a message that is pushed back goes to the end of the line before it goes back to the
/// outbox.
const MOST_ROUNDS: usize = 3;

pub(super) struct Relay {
    endpoint: Endpoint,
    /// A message holds one while it uses a connection. They are given out in order.
    slots: Arc<Semaphore>,
    /// Held while connecting, so that a refusal is known to be of one connection too many, or of
    /// the first.
    connecting: tokio::sync::Mutex<()>,
    /// Held by the one message that tests a relay in trouble.
    testing: tokio::sync::Mutex<()>,
    /// Each open connection holds a clone, which counts them.
    open: Arc<()>,
    idle: Mutex<Vec<Connection>>,
    pace: Mutex<Pace>,
}

struct Connection {
    session: Session,
    /// `None` until it has been used.
    idle_since: Option<Instant>,
    _counted: Arc<()>,
}

/// What became of one turn in the line.
enum Round {
    Over(Outcome),
    PushedBack(String),
    /// The message was not tried, as its connection had gone or could not be had.
    Void,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Relay {
    pub fn new(endpoint: Endpoint, connections: usize) -> Self {
        Self {
            endpoint,
            slots: Arc::new(Semaphore::new(connections)),
            connecting: Default::default(),
            testing: Default::default(),
            open: Arc::default(),
            idle: Mutex::default(),
            pace: Mutex::default(),
        }
    }

    pub async fn send(&self, envelope: &Envelope, text: &[u8]) -> Outcome {
        let mut rounds = 0;
        loop {
            match self.take_turn(envelope, text).await {
                Round::Over(outcome) => return outcome,
                Round::PushedBack(cause) if rounds == MOST_ROUNDS => {
                    return Outcome::Postponed(cause, Duration::ZERO);
                }
                Round::PushedBack(_) => rounds += 1,
                Round::Void => {}
            }
        }
    }

    async fn take_turn(&self, envelope: &Envelope, text: &[u8]) -> Round {
        let Ok(slot) = self.slots.clone().acquire_owned().await else {
            return Round::Over(Outcome::Postponed(
                "xsieve is stopping".into(),
                Duration::ZERO,
            ));
        };
        let _testing = self.wait_out_trouble().await;
        let mut connection = match self.connection().await {
            Ok(connection) => connection,
            Err(Round::Void) => {
                rest(slot);
                return Round::Void;
            }
            Err(round) => return round,
        };
        match connection.session.send(envelope, text).await {
            Ok(reply) => {
                locked(&self.pace).accepted();
                self.keep(connection);
                Round::Over(Outcome::Delivered(reply))
            }
            Err(failure) => self.after_failure(connection, failure).await,
        }
    }

    /// While the relay is in trouble, one message at a time goes on, after the pause.
    async fn wait_out_trouble(&self) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        locked(&self.pace).resume_at()?;
        let testing = self.testing.lock().await;
        let resume_at = locked(&self.pace).resume_at()?;
        if self.outage().is_none() {
            sleep_until(resume_at).await;
        }
        Some(testing)
    }

    fn outage(&self) -> Option<Round> {
        let (cause, pause) = locked(&self.pace).outage(Instant::now())?;
        Some(Round::Over(Outcome::Postponed(cause, pause)))
    }

    /// Fails with [`Round::Void`] if the relay takes the connections that are open, and no more.
    async fn connection(&self) -> Result<Connection, Round> {
        if let Some(ready) = self.without_connecting() {
            return ready;
        }
        let _connecting = self.connecting.lock().await;
        if let Some(ready) = self.without_connecting() {
            return ready;
        }
        match self.endpoint.connect().await {
            Ok(session) => Ok(Connection {
                session,
                idle_since: None,
                _counted: self.open.clone(),
            }),
            Err(_) if self.is_any_connection_in_use() => Err(Round::Void),
            Err(failure) => {
                // Another message may have finished meanwhile, and left its connection.
                let idle = locked(&self.idle).pop();
                idle.ok_or_else(|| self.judge(failure))
            }
        }
    }

    fn without_connecting(&self) -> Option<Result<Connection, Round>> {
        match self.outage() {
            Some(round) => Some(Err(round)),
            None => locked(&self.idle).pop().map(Ok),
        }
    }

    /// Such a connection has a slot of its own, so resting another slot cannot stop all mail.
    fn is_any_connection_in_use(&self) -> bool {
        let open = Arc::strong_count(&self.open) - 1;
        open > locked(&self.idle).len()
    }

    async fn after_failure(&self, mut connection: Connection, failure: Failure) -> Round {
        let was_closed_while_idle = connection.idle_since.is_some()
            && failure.stage == Stage::Sender
            && !failure.is_still_connected;
        if was_closed_while_idle {
            return Round::Void;
        }
        // A fault of the relay may be tied to the connection, as when its login has lapsed.
        let is_reusable = failure.is_still_connected && failure.blame != Blame::Relay;
        let round = self.judge(failure);
        if is_reusable && connection.session.reset().await {
            self.keep(connection);
        }
        round
    }

    fn judge(&self, failure: Failure) -> Round {
        let cause = failure.cause.clone();
        Round::Over(match failure.blame {
            Blame::Pace => {
                locked(&self.pace).pushed_back(failure.shared_cause(), Instant::now());
                return Round::PushedBack(cause);
            }
            Blame::Relay => {
                locked(&self.pace).failed(failure.shared_cause(), Instant::now());
                Outcome::Postponed(cause, Duration::ZERO)
            }
            Blame::Policy => Outcome::Postponed(cause, Duration::ZERO),
            Blame::Passing => Outcome::Retry(cause, None),
            Blame::Recipient => Outcome::Rejected(cause),
            Blame::Content => Outcome::Refused(cause),
        })
    }

    fn keep(&self, mut connection: Connection) {
        connection.idle_since = Some(Instant::now());
        locked(&self.idle).push(connection);
    }

    /// Runs for ever. A connection that lies idle takes up one of the few that the relay allows.
    pub async fn close_idle_connections(&self) {
        loop {
            sleep(LONGEST_IDLE).await;
            let is_old = |connection: &mut Connection| {
                connection
                    .idle_since
                    .is_some_and(|at| at.elapsed() > LONGEST_IDLE)
            };
            let old: Vec<Connection> = locked(&self.idle).extract_if(.., is_old).collect();
            for connection in old {
                connection.session.close().await;
            }
        }
    }
}

fn rest(slot: OwnedSemaphorePermit) {
    tokio::spawn(async move {
        sleep(SLOT_REST).await;
        drop(slot);
    });
}
