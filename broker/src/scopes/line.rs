//! The line in which a scope's publications wait, so that they apply in the order in which they
//! arrived.
//!
//! They are read side by side, and one may be evaluated while the one before it is being committed.
//! Neither lets a quick publication pass a slow one.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;

/// A view's name and a scope's.
type Target = (String, String);

/// The unfinished publications by their tickets, and whether each has handed its commit to the
/// store.
type Line = watch::Sender<BTreeMap<Ticket, bool>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

#[derive(Default)]
pub(crate) struct Lines {
    last_ticket: AtomicU64,
    lines: Mutex<HashMap<Target, Line>>,
}

/// A publication's place in its line, which it leaves when this is dropped.
pub(crate) struct Place {
    all: Arc<Lines>,
    target: Target,
    line: Line,
    pub ticket: Ticket,
}

/// The unfinished publication that is next before a place.
struct Predecessor {
    ticket: Ticket,
    has_submitted: bool,
}

impl Lines {
    fn locked(&self) -> MutexGuard<'_, HashMap<Target, Line>> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn join(self: &Arc<Self>, view: &str, scope: &str) -> Place {
        let target = (view.to_owned(), scope.to_owned());
        let mut lines = self.locked();
        let ticket = Ticket(self.last_ticket.fetch_add(1, Ordering::Relaxed) + 1);
        let line = lines.entry(target.clone()).or_default().clone();
        line.send_if_modified(|waiting| {
            waiting.insert(ticket, false);
            false
        });
        Place {
            all: self.clone(),
            target,
            line,
            ticket,
        }
    }
}

impl Place {
    /// Waits until the publication before this one has handed over its commit.
    pub async fn wait_for_turn(&self) {
        self.wait_until(|before| before.is_none_or(|before| before.has_submitted))
            .await;
    }

    /// Waits until all publications before this one have finished.
    pub async fn wait_to_be_first(&self) {
        self.wait_until(|before| before.is_none()).await;
    }

    async fn wait_until(&self, is_ready: impl Fn(Option<Predecessor>) -> bool) {
        // This fails only without a sender, and `self` holds one.
        let mut changes = self.line.subscribe();
        let _ = changes
            .wait_for(|waiting| is_ready(self.before(waiting)))
            .await;
    }

    fn before(&self, waiting: &BTreeMap<Ticket, bool>) -> Option<Predecessor> {
        let (&ticket, &has_submitted) = waiting.range(..self.ticket).next_back()?;
        Some(Predecessor {
            ticket,
            has_submitted,
        })
    }

    /// Whether a state that holds the publications up to `applied` lacks none that must come before
    /// this one.
    pub fn may_follow(&self, applied: Ticket) -> bool {
        let before = self.before(&self.line.borrow());
        before.is_none_or(|before| before.ticket <= applied)
    }

    pub fn note_submitted(&self) {
        self.line.send_modify(|waiting| {
            waiting.insert(self.ticket, true);
        });
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut lines = self.all.locked();
        self.line.send_modify(|waiting| {
            waiting.remove(&self.ticket);
        });
        if self.line.borrow().is_empty() {
            lines.remove(&self.target);
        }
    }
}
