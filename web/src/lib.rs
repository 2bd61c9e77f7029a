//! Internal to xsieve: everything served over HTTP. Handlers are thin; the broker decides and
//! checks access.

mod admission;
mod api;
mod connections;
mod extract;
mod feeds;
mod pages;
mod probes;
mod problem;
mod servlets;
mod soap;
mod tls;

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, Uri};
use axum::middleware::{from_fn_with_state, map_request_with_state, map_response};
use axum::response::Response;
use axum::routing::get;
pub use connections::Listener;
pub use pages::{OidcSettings, Registration};
use problem::Problem;
pub use tls::{Tls, TlsSettings};
use tokio_util::sync::CancellationToken;
use xsieve_broker::Broker;
use xsieve_rgma::Rgma;
use xsieve_templates::Templates;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; frame-ancestors 'none'; form-action 'self'";

pub struct Site {
    pub broker: Broker,
    pub rgma: Rgma,
    pub wsn: xsieve_wsn::Wsn,
    pub templates: Arc<Templates>,
    pub registration: Registration,
    pub oidc: Option<OidcSettings>,
    /// Take a client's address from the last entry of `X-Forwarded-For`.
    pub behind_proxy: bool,
    pub stop: CancellationToken,
}

type App = Arc<Site>;

impl Site {
    /// The path of `public_url`, with no slash at the end.
    fn prefix(&self) -> &str {
        let rest = self
            .broker
            .settings()
            .public_url
            .split_once("://")
            .map_or("", |parts| parts.1);
        rest.find('/').map_or("", |at| &rest[at..])
    }

    /// Serves until `stop`.
    pub async fn serve(self, listeners: Vec<Listener>) {
        let (stop, app) = (self.stop.clone(), Arc::new(self));
        let limits = &app.broker.settings().limits;
        let routes = Router::new()
            .route("/feeds/{id}/{secret}/{format}", get(feeds::feed))
            .route(
                "/R-GMA/{servlet}/{operation}",
                get(servlets::call).post(servlets::call),
            )
            .nest("/api/v1", api::routes())
            .merge(soap::routes())
            .merge(pages::routes(&app))
            .layer(from_fn_with_state(
                admission::Admission::new(limits),
                admission::admit,
            ))
            .merge(probes::routes())
            .with_state(app.clone());
        let patience = limits.client_timeout.into();
        let outer = Router::new()
            .fallback_service(routes)
            .layer(map_request_with_state(app, without_prefix))
            .layer(map_response(hardened));
        futures_util::future::join_all(
            listeners
                .into_iter()
                .map(|listener| listener.serve(outer.clone(), patience, stop.clone())),
        )
        .await;
    }
}

/// A reverse proxy may pass the prefix on, or take it off.
async fn without_prefix(State(app): State<App>, mut request: Request) -> Request {
    let whole = request
        .uri()
        .path_and_query()
        .map_or("", |whole| whole.as_str());
    let rest = whole.strip_prefix(app.prefix()).filter(|rest| {
        rest.len() < whole.len() && (rest.is_empty() || rest.starts_with(['/', '?']))
    });
    if let Some(uri) = rest.and_then(|rest| {
        format!("/{}", rest.trim_start_matches('/'))
            .parse::<Uri>()
            .ok()
    }) {
        *request.uri_mut() = uri;
    }
    request
}

async fn hardened(mut response: Response) -> Response {
    // Links hold secrets, so no page says where its visitor came from.
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}
