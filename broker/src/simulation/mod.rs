//! A whole broker on a clock that its caller moves, with channels that record and send nothing.

mod recorder;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use xsieve_engine::catalog::{Catalog, Owner, Roster, Rotation, Team};
use xsieve_engine::{Clock, Error, Result, Time, ViewSpec, ids};
use xsieve_notifiers::Report;
use xsieve_store::Database;
use xsieve_store::tables::{deliveries, timers};

pub use recorder::stand_in_for_secret;

use crate::base::caller::Caller;
use crate::base::channel_kinds::Carrier;
use crate::base::settings::Settings;
use crate::broker::{Broker, Parts};
use recorder::{Recorder, Recording};

/// Work gives rise to more work at the same moment, as an alert does to a pattern's. It ends far
/// sooner than this.
const MOST_ROUNDS: usize = 100;

struct SimulatedClock(AtomicI64);

impl Clock for SimulatedClock {
    fn now(&self) -> Time {
        Time(self.0.load(Ordering::Relaxed))
    }

    fn jump(&self) -> Option<(Time, Time)> {
        None
    }
}

pub struct SimulationParts {
    /// The store is made here, so it must be empty.
    pub folder: PathBuf,
    pub start: Time,
    pub settings: Settings,
    /// They are asked what they can do, and never to send or to connect.
    pub channels: Vec<Carrier>,
    pub views: Vec<(String, ViewSpec)>,
}

/// A report that a channel would have got.
pub struct RecordedReport {
    pub at: Time,
    /// This is the channel, as `owner/name`.
    pub to: String,
    pub kind: String,
    pub address: String,
    pub report: Report,
}

pub struct Simulation {
    pub broker: Broker,
    pub admin: Caller,
    clock: Arc<SimulatedClock>,
    recording: Arc<Recording>,
    reports: Vec<RecordedReport>,
}

impl Simulation {
    pub async fn open(parts: SimulationParts) -> Result<Self> {
        let clock = Arc::new(SimulatedClock(parts.start.millis().into()));
        let recording = Arc::<Recording>::default();
        let record = |carrier| Arc::new(Recorder::new(carrier, recording.clone())) as Carrier;
        let token = ids::secret();
        let broker = Broker::open(Parts {
            database: Database::Sqlite(parts.folder),
            settings: Settings {
                admin_token: Some(token.clone()),
                directory: None,
                ..parts.settings
            },
            clock: clock.clone(),
            channels: parts.channels.into_iter().map(record).collect(),
            views: parts.views,
            sources: Vec::new(),
        })
        .await?;
        Ok(Self {
            admin: broker.tokens.authenticate(&token).await?.try_into()?,
            broker,
            clock,
            recording,
            reports: Vec::new(),
        })
    }

    fn catalog(&self) -> Arc<Catalog> {
        self.broker.site_files.catalog.cached()
    }

    pub fn user(&self, name: &str) -> Result<Caller> {
        let catalog = self.catalog();
        let user = catalog.user_named(name);
        user.map(Caller::new)
            .ok_or_else(|| Error::not_found(format!("user {name:?}")))
    }

    /// Each is as in [`RecordedReport::to`].
    pub fn channel_names(&self) -> Vec<String> {
        let catalog = self.catalog();
        let channels = catalog.channels.values();
        channels
            .map(|channel| full_name(&catalog, channel.owner, channel.portable_name()))
            .collect()
    }

    /// They come in the order in which they were delivered.
    pub fn take_reports(&mut self) -> Vec<RecordedReport> {
        std::mem::take(&mut self.reports)
    }

    /// Stops at every timer on the way, so each fires at its own time. It ends with all done that
    /// is due at `end`.
    pub async fn run_until(&mut self, end: Time) -> Result {
        loop {
            self.settle().await?;
            let next = self.next_timer_after(self.clock.now()).await?;
            let next = next.filter(|&next| next <= end);
            self.clock
                .0
                .store(next.unwrap_or(end).millis(), Ordering::Relaxed);
            if next.is_none() {
                return Ok(());
            }
        }
    }

    async fn settle(&mut self) -> Result {
        let now = self.clock.now();
        for _ in 0..MOST_ROUNDS {
            self.broker.background.run_due().await?;
            self.collect_reports().await?;
            let first = timers::first_from(self.broker.node.store(), Time(0)).await?;
            if first.is_none_or(|first| first > now) {
                return Ok(());
            }
        }
        Err(Error::internal(format!(
            "the broker does not come to rest at {now}"
        )))
    }

    async fn next_timer_after(&self, now: Time) -> Result<Option<Time>> {
        let stored = timers::first_from(self.broker.node.store(), Time(now.millis() + 1)).await?;
        let catalog = self.catalog();
        let hand_overs = catalog
            .teams
            .values()
            .filter_map(|team| next_hand_over(&catalog, team, now));
        Ok(hand_overs.chain(stored).filter(|&time| time > now).min())
    }

    async fn collect_reports(&mut self) -> Result {
        let catalog = self.catalog();
        for report in self.recording.take() {
            let found =
                deliveries::summaries(self.broker.node.store(), &[report.id.parse()?]).await?;
            let channel = found
                .first()
                .and_then(|delivery| catalog.channels.get(&delivery.channel));
            let channel = channel.ok_or_else(|| Error::internal("a report went to no channel"))?;
            self.reports.push(RecordedReport {
                at: self.clock.now(),
                to: full_name(&catalog, channel.owner, channel.portable_name()),
                kind: channel.spec.kind.clone(),
                address: channel.spec.address.clone(),
                report,
            });
        }
        Ok(())
    }
}

fn full_name(catalog: &Catalog, owner: Owner, name: &str) -> String {
    format!("{}/{name}", catalog.name_of(owner))
}

/// Who is next changes with the turns, even while somebody stands in.
fn next_hand_over(catalog: &Catalog, team: &Team, now: Time) -> Option<Time> {
    let turns = Rotation {
        overrides: Vec::new(),
        ..team.rotation.clone()?
    };
    let end_of_turn = Roster::new(&turns, |_| true).shift_at(now).ends_at;
    let end_of_shift = catalog.roster_of(team)?.shift_at(now).ends_at;
    Some(end_of_turn.min(end_of_shift))
}
