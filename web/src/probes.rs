//! What load balancers and Prometheus ask. It needs no token, and is answered under overload too.

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;

use crate::endpoint::get;
use crate::http::{accepts, respond_with};
use crate::problem::Problem;
use crate::site::App;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const PROMETHEUS_TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/healthz", get(alive))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
}

async fn alive() -> &'static str {
    "ok\n"
}

async fn ready(State(app): State<App>) -> Result<&'static str, Problem> {
    app.broker.cluster.check_ready().await?;
    Ok("ready\n")
}

async fn metrics(State(app): State<App>, headers: HeaderMap) -> Result<Response, Problem> {
    let open_metrics = app.broker.metrics.text().await?;
    if accepts(&headers, "application/openmetrics-text") {
        return Ok(respond_with(OPEN_METRICS, open_metrics.into()));
    }
    let text = as_prometheus_text(&open_metrics);
    Ok(respond_with(PROMETHEUS_TEXT, text.into()))
}

/// The samples are the same, but this format describes a counter under its name with `_total`.
fn as_prometheus_text(open_metrics: &str) -> String {
    let counters = open_metrics
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE ")?.strip_suffix(" counter"));

    let mut text = open_metrics.to_owned();
    for name in counters {
        text = text.replace(&format!(" {name} "), &format!(" {name}_total "));
    }
    text
}
