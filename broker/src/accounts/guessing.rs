//! The limits on guessing passwords.
//!
//! Only wrong passwords are counted, so a right one writes nothing. A node gives its verdicts one
//! at a time, each once the wrong passwords before it are in the store. However many guesses come
//! at once, it therefore answers no more than the limits allow. The nodes share the counts, and a
//! node can overlook only the one guess that each other node is just writing.

use std::sync::Arc;

use tokio::sync::{Mutex, Semaphore};
use xsieve_engine::{Result, Span};
use xsieve_store::Batch;
use xsieve_store::tables::throttles;

use super::passwords::HASHES_AT_ONCE;
use crate::base::node::Node;
use crate::base::throttle::Throttle;

// Guessing from one place locks only that place out. The wider limits stop guessing from many
// places, or at many names.
const GUESSES_OF_NAME_FROM_CLIENT: Throttle = guesses(10);
const GUESSES_OF_NAME: Throttle = guesses(100);
const GUESSES_FROM_CLIENT: Throttle = guesses(300);

const BINDS_AT_ONCE: usize = 8;

const fn guesses(most_uses: i64) -> Throttle {
    Throttle {
        most_uses,
        within: Span::minutes(10),
        refusal: "too many attempts to sign in; try again in a few minutes",
    }
}

/// The keys under which a wrong password is counted.
pub(super) struct LoginKeys {
    of_name_from_client: String,
    of_name: String,
    from_client: String,
}

impl LoginKeys {
    /// Guesses count against the password that they were made at, so a new one is not locked.
    pub fn new(name: &str, password_hash: Option<&str>, client: &str) -> Self {
        let hash = password_hash.unwrap_or_default();
        Self {
            of_name_from_client: format!("login {name} {hash} {client}"),
            of_name: format!("login {name} {hash}"),
            from_client: format!("login from {client}"),
        }
    }
}

pub(super) struct GuessLimits {
    node: Arc<Node>,
    /// A crowd of guesses waits here, so that those beyond the limits cost no hash.
    turns: Semaphore,
    /// A directory that hangs must not use up the turns of local passwords.
    turns_at_directory: Semaphore,
    /// Whoever gives a verdict holds this. It has a wrong password that the store has yet to take,
    /// as guessing would otherwise be free while the store takes no writes.
    uncounted: Mutex<Option<LoginKeys>>,
}

impl GuessLimits {
    pub fn new(node: Arc<Node>) -> Self {
        Self {
            node,
            turns: Semaphore::new(HASHES_AT_ONCE),
            turns_at_directory: Semaphore::new(BINDS_AT_ONCE),
            uncounted: Mutex::default(),
        }
    }

    /// Gives what `check` finds, or else what `ask_directory` does, which is `None` for a wrong
    /// password. Beyond the limits, right and wrong passwords get the same refusal.
    pub async fn attempt<T>(
        &self,
        keys: LoginKeys,
        check: impl Future<Output = Result<Option<T>>>,
        ask_directory: Option<impl Future<Output = Result<Option<T>>>>,
    ) -> Result<Option<T>> {
        let mut turn = self.turns.acquire().await;
        self.check_limits(&keys).await?;
        let mut found = Ok(check.await?);
        if let (Ok(None), Some(ask_directory)) = (&found, ask_directory) {
            drop(turn);
            turn = self.turns_at_directory.acquire().await;
            self.check_limits(&keys).await?;
            // If this fails it counts as a guess, as that shows that no local password was right.
            found = ask_directory.await;
        }

        let mut uncounted = self.uncounted.lock().await;
        self.count_wrong_password(&mut uncounted).await?;
        let own_mistakes = self.check_limits(&keys).await?;
        if !matches!(found, Ok(Some(_))) {
            *uncounted = Some(keys);
            self.count_wrong_password(&mut uncounted).await?;
        } else if own_mistakes > 0 {
            let forgive = throttles::forget_all_uses(&keys.of_name_from_client);
            self.node.store.write(forgive).await?;
        }
        drop(turn);
        found
    }

    /// Returns how many wrong passwords the client has given for the name.
    async fn check_limits(&self, keys: &LoginKeys) -> Result<i64> {
        let node = &self.node;
        let own_mistakes = GUESSES_OF_NAME_FROM_CLIENT
            .check(node, &keys.of_name_from_client)
            .await?;
        GUESSES_OF_NAME.check(node, &keys.of_name).await?;
        GUESSES_FROM_CLIENT.check(node, &keys.from_client).await?;
        Ok(own_mistakes)
    }

    async fn count_wrong_password(&self, uncounted: &mut Option<LoginKeys>) -> Result {
        let Some(keys) = uncounted else {
            return Ok(());
        };
        let now = self.node.now();
        let mut batch = Batch::default();
        batch.push(GUESSES_OF_NAME_FROM_CLIENT.one_use(&keys.of_name_from_client, now));
        batch.push(GUESSES_OF_NAME.one_use(&keys.of_name, now));
        batch.push(GUESSES_FROM_CLIENT.one_use(&keys.from_client, now));
        self.node.store.write(batch).await?;
        *uncounted = None;
        Ok(())
    }
}
