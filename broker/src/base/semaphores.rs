//! A semaphore for each key, such as a view or a user, kept only while it is in use.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::Semaphore;

pub(crate) struct Semaphores<K> {
    permits_each: usize,
    in_use: Mutex<HashMap<K, Weak<Semaphore>>>,
}

impl<K: Eq + Hash> Semaphores<K> {
    pub fn new(permits_each: usize) -> Self {
        Self {
            permits_each,
            in_use: Mutex::default(),
        }
    }

    pub fn of(&self, key: K) -> Arc<Semaphore> {
        let mut in_use = self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(semaphore) = in_use.get(&key).and_then(Weak::upgrade) {
            return semaphore;
        }
        in_use.retain(|_, semaphore| semaphore.strong_count() > 0);
        let semaphore = Arc::new(Semaphore::new(self.permits_each));
        in_use.insert(key, Arc::downgrade(&semaphore));
        semaphore
    }
}
