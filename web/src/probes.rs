//! What load balancers and Prometheus ask. It needs no token, and is answered under overload too.

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;

use crate::{App, Problem};

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
}

async fn ready(State(app): State<App>) -> Result<&'static str, Problem> {
    app.broker.check_ready().await?;
    Ok("ready\n")
}

async fn metrics(State(app): State<App>, headers: HeaderMap) -> Result<impl IntoResponse, Problem> {
    let text = app.broker.metrics().await?;
    Ok(
        match headers
            .get(ACCEPT)
            .and_then(|own| own.to_str().ok())
            .is_some_and(|own| own.contains("openmetrics"))
        {
            true => (
                [(
                    CONTENT_TYPE,
                    "application/openmetrics-text; version=1.0.0; charset=utf-8",
                )],
                text,
            ),
            false => (
                [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
                as_prometheus_text(&text),
            ),
        },
    )
}

/// The samples are the same, but this format describes a counter under its name with `_total`.
fn as_prometheus_text(open_metrics: &str) -> String {
    let counters = open_metrics
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE ")?.strip_suffix(" counter"));
    counters.fold(open_metrics.into(), |text, name| {
        text.replace(&format!(" {name} "), &format!(" {name}_total "))
    })
}
