//! `/wsn/`: WS-Notification.

use std::time::Duration;

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::header::{ORIGIN, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use headers::authorization::Basic;
use headers::{Authorization, HeaderMapExt, RetryAfter};
use xsieve_broker::{Credential, Error};
use xsieve_wsn::{Reply, Resource};

use crate::body::read_body;
use crate::client::client_address;
use crate::credentials::{authenticate, bearer_token};
use crate::endpoint::{get, post};
use crate::http::{content_type, respond_with};
use crate::site::App;

/// This much is read from someone who has not shown who they are, to answer in their version of
/// SOAP.
const MAX_STRANGERS_BYTES: usize = 1 << 20;
const RETRY_AFTER: Duration = Duration::from_secs(5);

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/wsn/broker", get(wsdl))
        .route("/wsn/broker", post(call_broker))
        .route("/wsn/subscriptions/{id}", post(call_subscription))
        .route("/wsn/pullpoints/{key}", post(call_pull_point))
        .route("/wsn/registrations/{id}", post(call_registration))
        .route("/wsn/inboxes/{key}", post(call_inbox))
}

async fn wsdl(State(app): State<App>) -> Response {
    respond_with("text/xml; charset=utf-8", app.wsn.wsdl().into())
}

async fn call_broker(State(app): State<App>, request: Request) -> Response {
    serve(app, Resource::Broker, request).await
}

async fn call_subscription(
    State(app): State<App>,
    Path(id): Path<String>,
    request: Request,
) -> Response {
    serve(app, Resource::Subscription(id), request).await
}

async fn call_pull_point(
    State(app): State<App>,
    Path(id): Path<String>,
    request: Request,
) -> Response {
    serve(app, Resource::PullPoint(id), request).await
}

async fn call_registration(
    State(app): State<App>,
    Path(id): Path<String>,
    request: Request,
) -> Response {
    serve(app, Resource::Registration(id), request).await
}

async fn call_inbox(State(app): State<App>, Path(id): Path<String>, request: Request) -> Response {
    serve(app, Resource::Inbox(id), request).await
}

async fn serve(app: App, resource: Resource, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let credential = identify(&app, &head).await;

    let is_expected = credential.is_ok() || app.wsn.takes_notify(&resource).await;
    let limit = if is_expected {
        app.broker.node.settings().limits.publication_bytes
    } else {
        MAX_STRANGERS_BYTES
    };
    let body = read_body(body, limit).await;

    let is_soap12 = content_type(&head.headers).is_some_and(|kind| kind == "application/soap+xml");
    let reply = app.wsn.serve(resource, credential, body, is_soap12).await;
    response_of(reply)
}

async fn identify(app: &App, head: &Parts) -> Result<Credential, Error> {
    // A browser remembers HTTP Basic, and sends it with any other site's form.
    let is_xml =
        content_type(&head.headers).is_some_and(|kind| kind.essence_str().ends_with("xml"));
    if head.headers.contains_key(ORIGIN) && !is_xml {
        return Err(Error::forbidden("a web page's form cannot send SOAP"));
    }

    if let Some(token) = bearer_token(&head.headers) {
        return authenticate(app, &token).await;
    }
    let Some(login) = head.headers.typed_get::<Authorization<Basic>>() else {
        return Err(Error::unauthenticated("send a bearer token, or HTTP Basic"));
    };
    let client = client_address(head, app.behind_proxy);
    app.broker
        .sessions
        .authenticate_login(login.username(), login.password(), &client)
        .await
}

fn response_of(reply: Reply) -> Response {
    let status = StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = respond_with(reply.content_type, reply.body.into());
    *response.status_mut() = status;

    let headers = response.headers_mut();
    match status {
        StatusCode::UNAUTHORIZED => {
            let challenge = HeaderValue::from_static(r#"Basic realm="xsieve", charset="UTF-8""#);
            headers.insert(WWW_AUTHENTICATE, challenge);
        }
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
            headers.typed_insert(RetryAfter::delay(RETRY_AFTER));
        }
        _ => {}
    }
    response
}
