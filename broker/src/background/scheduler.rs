//! What goes by the wall clock: housekeeping, and the sources that have a `schedule`.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio_cron_scheduler::job::JobId;
use tokio_cron_scheduler::{Job, JobScheduler, JobSchedulerError};
use tokio_util::sync::CancellationToken;
use xsieve_engine::{Error, Result};

use crate::cluster::Cluster;
use crate::housekeeping::Housekeeping;
use crate::polling::Polling;

/// A source's name, and its cron expression.
type ScheduledSource = (String, String);

pub(crate) struct Scheduler {
    pub cluster: Arc<Cluster>,
    pub polling: Arc<Polling>,
    pub housekeeping: Arc<Housekeeping>,
}

impl Scheduler {
    pub(super) async fn run(&self, stop: &CancellationToken) -> Result {
        while !stop.is_cancelled() {
            let ran = self.run_until_clock_goes_back(stop).await;
            ran.map_err(Error::internal_from)?;
        }
        Ok(())
    }

    /// Jobs wait for a time on the clock, so they are all made anew when that goes back.
    async fn run_until_clock_goes_back(
        &self,
        stop: &CancellationToken,
    ) -> Result<(), JobSchedulerError> {
        let mut scheduler = JobScheduler::new().await?;
        scheduler.add(self.housekeeping_job()?).await?;
        scheduler.start().await?;

        let mut poll_jobs = BTreeMap::new();
        loop {
            poll_jobs = self.update_poll_jobs(&scheduler, poll_jobs).await?;
            tokio::select! {
                () = self.polling.schedules_changed.notified() => {}
                () = self.cluster.clock_went_back.notified() => break,
                () = stop.cancelled() => break,
            }
        }
        scheduler.shutdown().await
    }

    /// A job whose schedule is unchanged stays, as a new one would miss a time that has just come.
    async fn update_poll_jobs(
        &self,
        scheduler: &JobScheduler,
        mut before: BTreeMap<ScheduledSource, JobId>,
    ) -> Result<BTreeMap<ScheduledSource, JobId>, JobSchedulerError> {
        let mut jobs = BTreeMap::new();
        for source in self.polling.sources().iter() {
            let Some(schedule) = &source.schedule else {
                continue;
            };
            let key = (source.name.clone(), schedule.with_seconds.clone());
            let job = match before.remove(&key) {
                Some(job) => job,
                None => {
                    scheduler
                        .add(self.poll_job(&source.name, &schedule.with_seconds)?)
                        .await?
                }
            };
            jobs.insert(key, job);
        }
        for job in before.values() {
            scheduler.remove(job).await?;
        }
        Ok(jobs)
    }

    fn poll_job(&self, source: &str, expression: &str) -> Result<Job, JobSchedulerError> {
        let polling = self.polling.clone();
        let source = source.to_owned();
        Job::new(expression, move |_, _| polling.note_scheduled(&source))
    }

    fn housekeeping_job(&self) -> Result<Job, JobSchedulerError> {
        let housekeeping = self.housekeeping.clone();
        Job::new_repeated_async(housekeeping.pause().into(), move |_, _| {
            let housekeeping = housekeeping.clone();
            Box::pin(async move {
                if let Err(error) = housekeeping.tidy().await {
                    tracing::error!("cannot apply retention: {error}");
                }
            })
        })
    }
}
