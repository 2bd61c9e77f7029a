//! Waking those who wait for one user's news, and nobody else.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;
use xsieve_engine::UserId;

#[derive(Default)]
pub(crate) struct UserNews(Mutex<HashMap<UserId, watch::Sender<()>>>);

impl UserNews {
    pub fn listen(&self, user: UserId) -> watch::Receiver<()> {
        self.senders().entry(user).or_default().subscribe()
    }

    pub fn announce(&self, user: UserId) {
        let mut senders = self.senders();
        let Some(sender) = senders.get(&user) else {
            return;
        };
        let has_listeners = sender.send(()).is_ok();
        if !has_listeners {
            senders.remove(&user);
        }
    }

    fn senders(&self) -> MutexGuard<'_, HashMap<UserId, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
