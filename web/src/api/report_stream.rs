//! The live stream of reports.

use std::time::Duration;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio::sync::watch;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use xsieve_broker::{Caller, ChannelId, ReportPosition, Time};
use xsieve_notifiers::Report;

use super::operation::operations;
use crate::credentials::{ApiCaller, require_bearer_token};
use crate::extract::Query;
use crate::http::header_text;
use crate::problem::Problem;
use crate::site::App;

/// Other nodes' reports and revocations are not announced here, so a stream has to look for them.
const PAUSE_IN_A_CLUSTER: Duration = Duration::from_secs(2);
/// A lone node announces everything but a jump of its clock.
const PAUSE_ALONE: Duration = Duration::from_secs(300);

pub(super) fn routes() -> OpenApiRouter<App> {
    operations![stream_reports]
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ChannelQuery {
    /// Each channel has its own reports; without this, those of all come.
    #[param(value_type = Option<String>)]
    channel: Option<ChannelId>,
}

/// Your reports as they are made, as server-sent events
#[utoipa::path(
    get, path = "/reports/stream", tag = "Deliveries",
    params(
        ChannelQuery,
        ("Last-Event-ID" = Option<String>, Header, description = "Resume after this report")
    ),
    responses((
        status = 200,
        description = "An event for each report, and an event `end` with the problem that ends it",
        content_type = "text/event-stream", body = String
    )),
)]
async fn stream_reports(
    State(app): State<App>,
    ApiCaller(caller): ApiCaller,
    Query(ChannelQuery { channel }): Query<ChannelQuery>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let last_seen = header_text(&headers, "last-event-id")
        .map(str::parse)
        .transpose()?;
    let position = app
        .broker
        .reports
        .position_after(&caller, last_seen)
        .await?;

    let follower = ReportFollower {
        token: require_bearer_token(&headers)?,
        news: app.broker.reports.news_for(&caller),
        app,
        channel,
        position,
    };
    let opening = stream::iter([Ok(Event::default().comment("connected"))]);
    let reports = stream::unfold(Some(follower), next_event);
    let events = opening.chain(reports).boxed();
    Ok(Sse::new(events)
        .keep_alive(KeepAlive::default())
        .into_response())
}

/// Any problem is the stream's last event, and the client may then resume it.
async fn next_event(
    follower: Option<ReportFollower>,
) -> Option<(Result<Event, axum::Error>, Option<ReportFollower>)> {
    let mut follower = follower?;
    let stop = follower.app.stop.clone();
    let next = stop.run_until_cancelled(follower.next_report()).await;

    let problem = match next {
        Some(Ok(report)) => {
            let event = Event::default().id(&report.id).json_data(&report);
            return Some((event, Some(follower)));
        }
        Some(Err(problem)) => problem,
        None => Problem::overloaded("the broker is stopping"),
    };
    Some((Event::default().event("end").json_data(problem), None))
}

/// How far a stream has come in its user's reports.
struct ReportFollower {
    app: App,
    token: String,
    news: watch::Receiver<()>,
    channel: Option<ChannelId>,
    position: ReportPosition,
}

impl ReportFollower {
    async fn next_report(&mut self) -> Result<Report, Problem> {
        let broker = &self.app.broker;
        loop {
            self.news.mark_unchanged();
            let credential = broker.tokens.recheck(&self.token).await?;
            let expires_at = credential.expires_at;
            let caller = Caller::try_from(credential)?;

            let next = broker
                .reports
                .next(&caller, self.channel, &mut self.position);
            if let Some(report) = next.await? {
                return Ok(report);
            }
            let pause = self.longest_pause(expires_at);
            let _ = tokio::time::timeout(pause, self.news.changed()).await;
        }
    }

    fn longest_pause(&self, token_expires_at: Option<Time>) -> Duration {
        let node = &self.app.broker.node;
        let usual = if node.store().is_shared() {
            PAUSE_IN_A_CLUSTER
        } else {
            PAUSE_ALONE
        };
        match token_expires_at {
            Some(end) => usual.min((end - node.now()).into()),
            None => usual,
        }
    }
}
