//! Putting the routes together, and what is done to every request and response.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{CONTENT_SECURITY_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use futures_util::future::{BoxFuture, join_all};
use headers::{HeaderMapExt, ReferrerPolicy};

use crate::admission::{self, Capacity};
use crate::connections::Listener;
use crate::site::{App, AppState, Site};
use crate::{api, calendars, feeds, pages, probes, servlets, soap};

const SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'; \
    form-action 'self'";

impl Site {
    /// Serves until `stop` is cancelled.
    ///
    /// The future is boxed so that the server's code is compiled here, and not again in the caller.
    pub fn serve(self, listeners: Vec<Listener>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let app = Arc::new(AppState::new(self));
            let routes = routes(&app);
            let client_timeout = app.broker.node.settings().limits.client_timeout.into();

            let servers = listeners
                .into_iter()
                .map(|listener| listener.serve(routes.clone(), client_timeout, app.stop.clone()));
            join_all(servers).await;
        })
    }
}

fn routes(app: &App) -> Router {
    let capacity = Capacity::new(&app.broker.node.settings().limits);
    let routes = Router::new()
        .nest("/api/v1", api::routes())
        .merge(feeds::routes())
        .merge(calendars::routes())
        .merge(servlets::routes())
        .merge(soap::routes())
        .merge(pages::routes(app))
        .layer(from_fn_with_state(capacity, admission::admit))
        .merge(probes::routes())
        .with_state(app.clone());

    // A layer runs after its router has chosen a route, so the prefix is removed in an outer one.
    Router::new()
        .fallback_service(routes)
        .layer(from_fn_with_state(app.clone(), around_every_request))
}

async fn around_every_request(
    State(app): State<App>,
    mut request: Request,
    next: Next,
) -> Response {
    if let Some(uri) = without_prefix(request.uri(), &app.prefix) {
        *request.uri_mut() = uri;
    }

    let mut response = next.run(request).await;

    let headers = response.headers_mut();
    headers.insert(
        CONTENT_SECURITY_POLICY,
        HeaderValue::from_static(SECURITY_POLICY),
    );
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    // Links hold secrets, so no page says where its visitor came from.
    headers.typed_insert(ReferrerPolicy::NO_REFERRER);
    response
}

/// A reverse proxy may pass the prefix on, or take it off. This is `None` if there is none to take.
fn without_prefix(uri: &Uri, prefix: &str) -> Option<Uri> {
    if prefix.is_empty() {
        return None;
    }
    let rest = uri.path_and_query()?.as_str().strip_prefix(prefix)?;
    let is_whole_segment = rest.is_empty() || rest.starts_with(['/', '?']);
    if !is_whole_segment {
        return None;
    }
    format!("/{}", rest.trim_start_matches('/')).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_is_removed_only_where_it_is_whole() {
        let strip = |path| without_prefix(&Uri::from_static(path), "/x");
        assert_eq!(strip("/x/views?a=b").unwrap(), "/views?a=b");
        assert_eq!(strip("/x").unwrap(), "/");
        assert_eq!(strip("/xy"), None);
        assert_eq!(strip("/views"), None);
    }
}
