//! What goes by the wall clock: housekeeping, and the sources that have a `schedule`.

use std::sync::Arc;

use tokio_cron_scheduler::{Job, JobScheduler, JobSchedulerError};
use xsieve_engine::{Error, Result};

use crate::cluster::Cluster;
use crate::housekeeping::Housekeeping;
use crate::polling::{PollSchedule, PollTasks, Polling};

pub(crate) struct Scheduler {
    pub cluster: Arc<Cluster>,
    pub polling: Arc<Polling>,
    pub housekeeping: Arc<Housekeeping>,
}

impl Scheduler {
    /// Runs until the polls are stopped.
    pub(super) async fn run(&self, polls: &PollTasks) -> Result {
        while !polls.stop.is_cancelled() {
            let ran = self.run_until_clock_goes_back(polls).await;
            ran.map_err(|cause| Error::internal(&cause).with_source(cause))?;
        }
        Ok(())
    }

    /// Jobs wait for a time on the clock, so they are all made anew when that goes back.
    async fn run_until_clock_goes_back(&self, polls: &PollTasks) -> Result<(), JobSchedulerError> {
        let mut scheduler = JobScheduler::new().await?;
        scheduler.add(self.housekeeping_job()?).await?;
        scheduler.start().await?;

        loop {
            let mut poll_jobs = Vec::new();
            for source in self.polling.sources().iter() {
                if let Some(schedule) = &source.schedule {
                    let job = self.poll_job(&source.name, schedule, polls)?;
                    poll_jobs.push(scheduler.add(job).await?);
                }
            }
            tokio::select! {
                () = self.polling.schedules_changed.notified() => {}
                () = self.cluster.clock_went_back.notified() => break,
                () = polls.stop.cancelled() => break,
            }
            for job in &poll_jobs {
                scheduler.remove(job).await?;
            }
        }
        scheduler.shutdown().await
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

    fn poll_job(
        &self,
        source: &str,
        schedule: &PollSchedule,
        polls: &PollTasks,
    ) -> Result<Job, JobSchedulerError> {
        let polling = self.polling.clone();
        let source = source.to_owned();
        let polls = polls.clone();
        Job::new_async(&schedule.with_seconds, move |_, _| {
            let polling = polling.clone();
            let source = source.clone();
            let polls = polls.clone();
            Box::pin(async move {
                if let Err(error) = polling.start_scheduled(&source, &polls).await {
                    tracing::error!(source, "cannot poll: {error}");
                }
            })
        })
    }
}
