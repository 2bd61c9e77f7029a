//! Playing one test on a broker of its own.

use anyhow::{Context, Result};
use xsieve_broker::{
    AckRequest, AlertFilter, ApplyRequest, Caller, Credential, Error, Patch, Publication,
    RecordedReport, Simulation, SimulationParts, SubscriptionId, Time, from_json,
};
use xsieve_formats::Origin;

use super::suite::{Act, Step, Suite, Test};

/// What happened in a test, in order.
pub enum Happened {
    Step {
        at: Time,
        words: String,
        has_failed: bool,
    },
    Report(Box<RecordedReport>),
}

pub async fn play(suite: &Suite, test: &Test) -> Result<Vec<Happened>> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let mut simulation = Simulation::open(SimulationParts {
        folder: folder.path().into(),
        start: test.calendar.start,
        settings: suite.config.simulated_settings()?,
        channels: suite.config.simulated_channels()?,
        views: suite.config.views()?,
    })
    .await?;
    let timeline = play_on(&mut simulation, suite, test).await;
    simulation.broker.close().await;
    timeline
}

async fn play_on(simulation: &mut Simulation, suite: &Suite, test: &Test) -> Result<Vec<Happened>> {
    let request = ApplyRequest {
        files: suite.site.clone(),
        ..ApplyRequest::default()
    };
    simulation
        .broker
        .site_files
        .apply(&simulation.admin, request)
        .await?;
    check_channels_exist(simulation, suite, test)?;

    let mut steps: Vec<(Time, &Step)> = Vec::new();
    for step in &test.steps {
        steps.extend(step.times.iter().map(|&time| (time, step)));
    }
    steps.sort_by_key(|&(time, _)| time);

    let mut timeline = Vec::new();
    for (at, step) in steps {
        run_until(simulation, at, &mut timeline).await?;
        let taken = take_step(simulation, at, step).await;
        timeline.push(taken.map_err(|error| suite.file.fault(&step.path, error))?);
    }
    run_until(simulation, test.end, &mut timeline).await?;
    Ok(timeline)
}

async fn run_until(
    simulation: &mut Simulation,
    end: Time,
    timeline: &mut Vec<Happened>,
) -> Result<()> {
    simulation.run_until(end).await?;
    let mut reports = simulation.take_reports();
    // Channels are served side by side, and a timeline must read the same in every run.
    reports.sort_by_key(|report| (report.at, report.to.clone()));
    timeline.extend(reports.into_iter().map(Box::new).map(Happened::Report));
    Ok(())
}

/// A misspelt channel would hear nothing, which could pass for silence.
fn check_channels_exist(simulation: &Simulation, suite: &Suite, test: &Test) -> Result<(), Error> {
    let known = simulation.channel_names();
    let listed = test
        .channels
        .iter()
        .flatten()
        .map(|name| (&test.path, "channels", name));
    let expected = test
        .expected
        .iter()
        .map(|expected| (&expected.path, "to", &expected.to));
    for (path, field, name) in listed.chain(expected) {
        if !known.contains(name) {
            let cause = format!(
                "there is no channel {name:?}; the site has: {}",
                known.join(", ")
            );
            return Err(suite.file.fault(path, Error::invalid_field(field, cause)));
        }
    }
    Ok(())
}

async fn take_step(simulation: &Simulation, at: Time, step: &Step) -> Result<Happened, Error> {
    let scope = step.scope.clone();
    let (words, has_failed) = match &step.act {
        Act::Publish { view, data, origin } => {
            let place = scope
                .as_ref()
                .map_or(view.clone(), |scope| format!("{view}, scope {scope}"));
            publish(simulation, view, scope, data, *origin).await?;
            (format!("publish to {place}"), false)
        }
        Act::Acknowledge {
            user,
            key,
            subscription,
            expire_after,
        } => {
            let caller = simulation
                .user(user)
                .map_err(|error| error.with_field("ack"))?;
            let filter = AlertFilter {
                key: key.clone(),
                scope,
                subscription: subscription_called(simulation, &caller, subscription.as_deref())
                    .await?,
                ..AlertFilter::default()
            };
            let request = AckRequest {
                comment: None,
                expire_after: *expire_after,
            };
            match simulation
                .broker
                .acknowledgements
                .add_to_all(&caller, filter, None, &request)
                .await?
            {
                0 => (format!("{user} finds no open alert to acknowledge"), true),
                count => (format!("{user} acknowledges {count}"), false),
            }
        }
    };
    Ok(Happened::Step {
        at,
        words,
        has_failed,
    })
}

async fn publish(
    simulation: &Simulation,
    view: &str,
    scope: Option<String>,
    data: &[u8],
    origin: Origin,
) -> Result<(), Error> {
    let broker = &simulation.broker;
    let credential = Credential::from(simulation.admin.clone());
    let reading = broker
        .publishing
        .check_allowed(&credential, view, scope.as_deref())
        .await;
    let reading = reading.map_err(|error| error.with_field("publish"))?;

    let about_the_data =
        |error: Error| error.with_context("the data is refused").with_field("data");
    let converted = reading.convert(data.into(), origin, broker.node.settings().limits.input());
    let converted = converted.map_err(|cause| about_the_data(cause.into()))?;
    let publication = Publication {
        view: view.into(),
        scope,
        body: converted.xml,
        idempotency_key: None,
        conversion: converted.conversion,
    };
    broker
        .publishing
        .publish(&credential, publication)
        .await
        .map_err(about_the_data)?;
    Ok(())
}

async fn subscription_called(
    simulation: &Simulation,
    caller: &Caller,
    name: Option<&str>,
) -> Result<Option<SubscriptionId>, Error> {
    let fields = Patch::from_iter([("subscription".into(), name.into())]);
    let mut fields = simulation
        .broker
        .subscriptions
        .with_ids(caller, fields)
        .await?;
    from_json(fields.remove("subscription").unwrap_or_default())
}
