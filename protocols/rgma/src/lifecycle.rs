//! Opening the service, and running its work in the background.

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use xsieve_broker::{Broker, Result, repeat};

use crate::service::{Rgma, Settings};

/// An archiver sees within this time what was inserted on a peer or another node.
const ARCHIVING: Duration = Duration::from_secs(1);
const HOUSEKEEPING: Duration = Duration::from_secs(30);

impl Rgma {
    pub async fn open(broker: Broker, settings: Settings) -> Result<Self> {
        let rgma = Self::new(broker, settings)?;
        for producer in &rgma.settings.on_demand {
            let definition = producer.definition().clone();
            rgma.ensure_table(None, definition).await?;
        }
        Ok(rgma)
    }

    /// Archives and tidies until `stop`.
    pub fn run(&self, stop: CancellationToken) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let never = Notify::new();
            let archive = repeat("archive", &self.wake_archivers, ARCHIVING, || {
                self.archive()
            });
            let tidy = repeat("tidy the R-GMA tables", &never, HOUSEKEEPING, || {
                self.tidy()
            });
            let both = async { tokio::join!(archive, tidy) };

            stop.run_until_cancelled(both).await;
            self.stopping.cancel();
        })
    }

    /// Does once what [`Rgma::run`] does, for a caller that keeps the clock itself.
    pub async fn run_due(&self) -> Result {
        self.archive().await?;
        self.tidy().await
    }
}
