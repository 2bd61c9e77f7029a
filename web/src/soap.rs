//! `/wsn/`: WS-Notification.

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use xsieve_broker::{Credential, Error};
use xsieve_wsn::{Reply, Resource};

use crate::App;
use crate::extract::{bearer, client_address, read_body};

/// Read from someone who has not shown who they are, to answer in their version of SOAP.
const STRANGERS_BYTES: usize = 1 << 20;

pub(crate) fn routes() -> Router<App> {
    let at = |resource: fn(String) -> Resource| -> MethodRouter<App> {
        post(async move |State(app), Path(id), request: Request| {
            serve(app, resource(id), request).await
        })
    };
    let wsdl = get(async |State(app): State<App>| {
        ([(CONTENT_TYPE, "text/xml; charset=utf-8")], app.wsn.wsdl())
    });
    Router::new()
        .route(
            "/wsn/broker",
            wsdl.post(async |State(app), request: Request| {
                serve(app, Resource::Broker, request).await
            }),
        )
        .route("/wsn/subscriptions/{id}", at(Resource::Subscription))
        .route("/wsn/pullpoints/{key}", at(Resource::PullPoint))
        .route("/wsn/registrations/{id}", at(Resource::Registration))
        .route("/wsn/inboxes/{key}", at(Resource::Inbox))
}

async fn identify(app: &App, head: &Parts) -> Result<Credential, Error> {
    if let Ok(token) = bearer(&head.headers) {
        return app.broker.authenticate(token).await;
    }
    let header = head
        .headers
        .get(AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let login = header
        .filter(|own| own.0.eq_ignore_ascii_case("basic"))
        .and_then(|own| String::from_utf8(BASE64.decode(own.1.trim()).ok()?).ok());
    let (name, password) = login
        .as_ref()
        .and_then(|own| own.split_once(':'))
        .ok_or(Error::unauthenticated("send a bearer token, or HTTP Basic"))?;
    app.broker
        .authenticate_login(name, password, &client_address(app, head))
        .await
}

async fn serve(app: App, resource: Resource, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let content_type = head
        .headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .to_lowercase();
    // A browser remembers HTTP Basic, and sends it with any other site's form.
    let credential = match head.headers.contains_key("origin")
        && !content_type
            .split(';')
            .next()
            .is_some_and(|kind| kind.ends_with("xml"))
    {
        true => Err(Error::forbidden("a web page's form cannot send SOAP")),
        false => identify(&app, &head).await,
    };
    let is_expected = credential.is_ok() || app.wsn.takes_notify(&resource).await;
    let body = read_body(
        body,
        if is_expected {
            app.broker.settings().limits.publication_bytes
        } else {
            STRANGERS_BYTES
        },
    )
    .await;
    let Reply {
        status,
        content_type,
        body,
    } = app
        .wsn
        .serve(
            resource,
            credential,
            body,
            content_type.contains("soap+xml"),
        )
        .await;
    let mut response = (
        StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
        [(CONTENT_TYPE, content_type)],
        body,
    )
        .into_response();
    response.headers_mut().extend(match status {
        401 => Some((
            WWW_AUTHENTICATE,
            HeaderValue::from_static("Basic realm=\"xsieve\", charset=\"UTF-8\""),
        )),
        429 | 503 => Some((RETRY_AFTER, HeaderValue::from_static("5"))),
        _ => None,
    });
    response
}
