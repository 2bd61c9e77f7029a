//! The relay that all mail goes through: its connections, and backing off together when it is in
//! trouble.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lettre::address::Envelope;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};

use super::failure::{Blame, SmtpFailure, Stage};
use super::pace::Pace;
use super::session::{SmtpEndpoint, SmtpSession};
use crate::Outcome;

/// After the relay has refused one more connection, none is asked for in its place for this long.
const SLOT_REST: Duration = Duration::from_secs(60);
const LONGEST_IDLE: Duration = Duration::from_secs(30);
/// A message that is pushed back rejoins the line this often, and then goes back to the outbox.
const MAX_PUSH_BACKS: usize = 3;

pub(super) struct Relay {
    endpoint: SmtpEndpoint,
    /// A message holds one slot while it uses a connection. The slots are given out in order.
    slots: Arc<Semaphore>,
    /// Only one message connects at a time, so that a refusal is known to be of one connection too
    /// many, or of the first.
    connecting: tokio::sync::Mutex<()>,
    /// The one message that tests a relay in trouble holds this.
    testing: tokio::sync::Mutex<()>,
    /// Each open connection holds a clone of this, which counts them.
    open_count: Arc<()>,
    idle: Mutex<Vec<RelayConnection>>,
    pace: Mutex<Pace>,
}

struct RelayConnection {
    session: SmtpSession,
    /// This is `None` until the connection has been used.
    idle_since: Option<Instant>,
    _counted: Arc<()>,
}

/// What became of a message's turn in the line.
enum TurnResult {
    Finished(Outcome),
    PushedBack(String),
    /// The message's connection had gone, or could not be had.
    NotTried,
}

enum NoConnection {
    /// The relay takes the connections that are open, and no more.
    LimitReached,
    Outage(Outcome),
    Failed(SmtpFailure),
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Relay {
    pub fn new(endpoint: SmtpEndpoint, connections: usize) -> Self {
        Self {
            endpoint,
            slots: Arc::new(Semaphore::new(connections)),
            connecting: Default::default(),
            testing: Default::default(),
            open_count: Arc::default(),
            idle: Mutex::default(),
            pace: Mutex::default(),
        }
    }

    pub async fn send(&self, envelope: &Envelope, text: &[u8]) -> Outcome {
        let mut push_backs = 0;
        loop {
            match self.take_turn(envelope, text).await {
                TurnResult::Finished(outcome) => return outcome,
                TurnResult::PushedBack(cause) if push_backs == MAX_PUSH_BACKS => {
                    return Outcome::Postponed(cause, Duration::ZERO);
                }
                TurnResult::PushedBack(_) => push_backs += 1,
                TurnResult::NotTried => {}
            }
        }
    }

    async fn take_turn(&self, envelope: &Envelope, text: &[u8]) -> TurnResult {
        let Ok(slot) = self.slots.clone().acquire_owned().await else {
            let outcome = Outcome::Postponed("xsieve is stopping".into(), Duration::ZERO);
            return TurnResult::Finished(outcome);
        };
        let _testing = self.wait_out_trouble().await;

        let mut connection = match self.connection().await {
            Ok(connection) => connection,
            Err(NoConnection::LimitReached) => {
                rest_slot(slot);
                return TurnResult::NotTried;
            }
            Err(NoConnection::Outage(outcome)) => return TurnResult::Finished(outcome),
            Err(NoConnection::Failed(failure)) => return self.record_failure(failure),
        };

        match connection.session.send(envelope, text).await {
            Ok(reply) => {
                locked(&self.pace).accepted();
                self.keep_idle(connection);
                TurnResult::Finished(Outcome::Delivered(reply))
            }
            Err(failure) => self.after_failure(connection, failure).await,
        }
    }

    /// While the relay is in trouble, one message at a time goes on, after the pause.
    async fn wait_out_trouble(&self) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        let is_in_trouble = locked(&self.pace).resume_at().is_some();
        if !is_in_trouble {
            return None;
        }

        let testing = self.testing.lock().await;
        // The message that tested the relay meanwhile may have ended the trouble.
        let resume_at = locked(&self.pace).resume_at()?;
        // During an outage, a message goes back to the outbox instead of waiting here.
        if self.check_for_outage().is_ok() {
            sleep_until(resume_at).await;
        }
        Some(testing)
    }

    fn check_for_outage(&self) -> Result<(), NoConnection> {
        let Some(outage) = locked(&self.pace).outage(Instant::now()) else {
            return Ok(());
        };
        let outcome = Outcome::Postponed(outage.cause, outage.remaining);
        Err(NoConnection::Outage(outcome))
    }

    async fn connection(&self) -> Result<RelayConnection, NoConnection> {
        self.check_for_outage()?;
        if let Some(connection) = self.take_idle() {
            return Ok(connection);
        }

        // Both may have changed during the wait for the lock.
        let _connecting = self.connecting.lock().await;
        self.check_for_outage()?;
        if let Some(connection) = self.take_idle() {
            return Ok(connection);
        }

        match self.endpoint.connect().await {
            Ok(session) => Ok(RelayConnection {
                session,
                idle_since: None,
                _counted: self.open_count.clone(),
            }),
            // A connection in use has a slot of its own, so resting another cannot stop all mail.
            Err(_) if self.is_any_connection_in_use() => Err(NoConnection::LimitReached),
            // Another message may have finished meanwhile, and left its connection.
            Err(failure) => self.take_idle().ok_or(NoConnection::Failed(failure)),
        }
    }

    fn is_any_connection_in_use(&self) -> bool {
        // One of the references is the relay's own.
        let open = Arc::strong_count(&self.open_count) - 1;
        open > locked(&self.idle).len()
    }

    async fn after_failure(
        &self,
        mut connection: RelayConnection,
        failure: SmtpFailure,
    ) -> TurnResult {
        let was_closed_while_idle = connection.idle_since.is_some()
            && failure.stage == Stage::Sender
            && !failure.is_still_connected;
        if was_closed_while_idle {
            return TurnResult::NotTried;
        }

        // A fault of the relay may be tied to the connection, as when its login has lapsed.
        let is_reusable = failure.is_still_connected && failure.blame != Blame::Relay;
        let result = self.record_failure(failure);
        if is_reusable && connection.session.reset().await {
            self.keep_idle(connection);
        }
        result
    }

    /// Slows all mail down if the relay is to blame, and says what becomes of this message.
    fn record_failure(&self, failure: SmtpFailure) -> TurnResult {
        let outcome = match failure.blame {
            Blame::Pace => {
                locked(&self.pace).pushed_back(failure.shared_cause(), Instant::now());
                return TurnResult::PushedBack(failure.cause);
            }
            Blame::Relay => {
                locked(&self.pace).failed(failure.shared_cause(), Instant::now());
                Outcome::Postponed(failure.cause, Duration::ZERO)
            }
            Blame::Policy => Outcome::Postponed(failure.cause, Duration::ZERO),
            Blame::Temporary => Outcome::Retry(failure.cause, None),
            Blame::Recipient => Outcome::Rejected(failure.cause),
            Blame::Content => Outcome::Refused(failure.cause),
        };
        TurnResult::Finished(outcome)
    }

    fn take_idle(&self) -> Option<RelayConnection> {
        locked(&self.idle).pop()
    }

    fn keep_idle(&self, mut connection: RelayConnection) {
        connection.idle_since = Some(Instant::now());
        locked(&self.idle).push(connection);
    }

    /// This never returns. An idle connection takes up one of the few that the relay allows.
    pub async fn close_idle_connections(&self) {
        loop {
            sleep(LONGEST_IDLE).await;
            let old: Vec<RelayConnection> = locked(&self.idle)
                .extract_if(.., |connection| connection.is_idle_too_long())
                .collect();
            for connection in old {
                connection.session.close().await;
            }
        }
    }
}

impl RelayConnection {
    fn is_idle_too_long(&self) -> bool {
        self.idle_since
            .is_some_and(|since| since.elapsed() > LONGEST_IDLE)
    }
}

/// Keeps a slot from all messages for a while, so that one connection fewer is asked for.
fn rest_slot(slot: OwnedSemaphorePermit) {
    tokio::spawn(async move {
        sleep(SLOT_REST).await;
        drop(slot);
    });
}
