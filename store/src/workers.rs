//! The threads that compute off the async ones. The one that became idle last is used first.
//!
//! Tokio's own pool takes its threads in turn, so under a steady load none retires, however few are
//! needed. Each keeps megabytes of the allocator's pages, and each starts its work with cold caches.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

const RETIRE_AFTER: Duration = Duration::from_secs(2);

pub(crate) static WORKERS: Workers = Workers::new(RETIRE_AFTER);

/// It does its work, and returns what announces the result. Its thread is idle again by then, so
/// that whoever waited for it needs no second one.
pub(crate) type Job = Box<dyn FnOnce() -> Box<dyn FnOnce()> + Send>;

pub(crate) struct Workers {
    idle: Mutex<Vec<IdleWorker>>,
    retire_after: Duration,
}

struct IdleWorker {
    thread: ThreadId,
    jobs: Sender<Job>,
}

impl Workers {
    const fn new(retire_after: Duration) -> Self {
        Self {
            idle: Mutex::new(Vec::new()),
            retire_after,
        }
    }

    /// It starts at once, on a new thread if none is idle.
    pub fn start(&'static self, job: Job) -> io::Result<()> {
        let idle = self.idle().pop();
        if let Some(worker) = idle {
            // A worker that has been taken off the list waits for its job.
            let _ = worker.jobs.send(job);
            return Ok(());
        }
        let builder = thread::Builder::new().name("worker".into());
        builder.spawn(move || self.serve(job))?;
        Ok(())
    }

    fn serve(&self, first: Job) {
        let (sender, jobs) = mpsc::channel();
        let mut next = Some(first);
        while let Some(job) = next {
            let announce = job();
            self.idle().push(IdleWorker {
                thread: thread::current().id(),
                jobs: sender.clone(),
            });
            announce();
            next = self.wait_for(&jobs);
        }
    }

    /// Gives `None` once this thread has retired.
    fn wait_for(&self, jobs: &Receiver<Job>) -> Option<Job> {
        if let Ok(job) = jobs.recv_timeout(self.retire_after) {
            return Some(job);
        }
        if self.take_off_the_list(thread::current().id()) {
            return None;
        }
        // It was taken at the last moment.
        jobs.recv().ok()
    }

    fn take_off_the_list(&self, thread: ThreadId) -> bool {
        let mut idle = self.idle();
        let count = idle.len();
        idle.retain(|worker| worker.thread != thread);
        idle.len() < count
    }

    fn idle(&self) -> MutexGuard<'_, Vec<IdleWorker>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::{Arc, Barrier};

    use super::*;

    /// Runs jobs that end only once all have begun, and gives their threads.
    fn run_together(workers: &'static Workers, count: usize) -> HashSet<ThreadId> {
        let all_have_begun = Arc::new(Barrier::new(count));
        let (sender, threads) = mpsc::channel();
        for _ in 0..count {
            let all_have_begun = all_have_begun.clone();
            let sender = sender.clone();
            let job: Job = Box::new(move || {
                all_have_begun.wait();
                Box::new(move || sender.send(thread::current().id()).unwrap())
            });
            workers.start(job).unwrap();
        }
        let next = |_| threads.recv_timeout(Duration::from_secs(60)).unwrap();
        (0..count).map(next).collect()
    }

    #[test]
    fn after_a_burst_one_thread_does_all_that_comes_one_by_one() {
        static PATIENT: Workers = Workers::new(Duration::from_secs(600));
        assert_eq!(run_together(&PATIENT, 8).len(), 8);

        let used: HashSet<ThreadId> = (0..50).flat_map(|_| run_together(&PATIENT, 1)).collect();
        assert_eq!(used.len(), 1);
    }

    #[test]
    fn no_job_is_lost_to_a_thread_that_is_retiring() {
        static HASTY: Workers = Workers::new(Duration::ZERO);
        let used: HashSet<ThreadId> = (0..500).flat_map(|_| run_together(&HASTY, 2)).collect();
        assert!(used.len() > 2, "none has retired");
    }
}
