//! Bounding how many previews run at once, and stopping one that nobody waits for.

use std::num::NonZeroU32;
use std::sync::Arc;

use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use xsieve_engine::{Error, Result, UserId};
use xsieve_store::off_thread;

use crate::base::semaphores::Semaphores;

/// A user has one turn at a time, so that nobody can take them all.
pub(in crate::queries) struct Turns {
    of_all: Arc<Semaphore>,
    of_users: Semaphores<UserId>,
    running: Gauge,
}

pub(in crate::queries) struct Turn(Arc<Permits>);

struct Permits {
    _of_user: OwnedSemaphorePermit,
    _of_all: OwnedSemaphorePermit,
    running: Gauge,
}

impl Drop for Permits {
    fn drop(&mut self) {
        self.running.dec();
    }
}

/// Work on another thread asks this whether to go on.
pub(in crate::queries) struct Interest(CancellationToken);

impl Interest {
    pub fn check(&self) -> Result {
        if self.0.is_cancelled() {
            return Err(Error::unavailable("nobody waits for the answer"));
        }
        Ok(())
    }
}

impl Turns {
    pub fn new(at_once: NonZeroU32, running: Gauge) -> Self {
        Self {
            of_all: Arc::new(Semaphore::new(at_once.get() as usize)),
            of_users: Semaphores::new(1),
            running,
        }
    }

    pub async fn wait(&self, user: UserId) -> Result<Turn> {
        let of_user = self.of_users.of(user).acquire_owned().await;
        let of_all = self.of_all.clone().acquire_owned().await;
        let permits = Permits {
            _of_user: of_user.map_err(Error::internal_from)?,
            _of_all: of_all.map_err(Error::internal_from)?,
            running: self.running.clone(),
        };
        self.running.inc();
        Ok(Turn(Arc::new(permits)))
    }
}

impl Turn {
    /// Runs work off the async threads. If the future is dropped, the work's [`Interest`] ends, and
    /// the turn stays taken until the work has stopped.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Interest) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permits = self.0.clone();
        let interest = Interest(CancellationToken::new());
        let _ends_interest = interest.0.clone().drop_guard();
        let hold_and_work = move || {
            let _permits = permits;
            work(&interest)
        };
        off_thread(hold_and_work).await?
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures_util::FutureExt;

    use super::*;

    fn turns(at_once: u32) -> Turns {
        Turns::new(NonZeroU32::new(at_once).unwrap(), Gauge::default())
    }

    fn try_turn(turns: &Turns, user: i64) -> Option<Turn> {
        turns.wait(UserId(user)).now_or_never().map(Result::unwrap)
    }

    #[tokio::test]
    async fn a_user_has_one_turn_and_all_have_the_limit() {
        let turns = turns(2);
        let first = try_turn(&turns, 1);
        assert!(first.is_some());
        assert!(try_turn(&turns, 1).is_none());

        let second = try_turn(&turns, 2);
        assert!(second.is_some());
        assert!(try_turn(&turns, 3).is_none());

        drop(first);
        assert!(try_turn(&turns, 3).is_some());
    }

    #[tokio::test]
    async fn abandoned_work_is_told_and_keeps_its_turn_until_it_stops() {
        let turns = turns(1);
        let (go_on, may_go_on) = mpsc::channel();
        let (tell, told) = mpsc::channel();
        let work = move |interest: &Interest| {
            may_go_on.recv().unwrap();
            tell.send(interest.check().is_err()).unwrap();
            Ok(())
        };

        let turn = try_turn(&turns, 1).unwrap();
        assert!(turn.run(work).now_or_never().is_none());
        drop(turn);
        assert!(try_turn(&turns, 2).is_none());

        go_on.send(()).unwrap();
        turns.wait(UserId(2)).await.unwrap();
        assert_eq!(told.try_recv(), Ok(true));
    }
}
