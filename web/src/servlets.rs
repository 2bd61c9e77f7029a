//! `/R-GMA/`: its clients read only replies with the status 200, so errors have that too.

use axum::Router;
use axum::extract::{Path, Request, State};
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, ORIGIN};
use axum::http::request::Parts;
use axum::response::Response;
use headers::{CacheControl, HeaderMapExt};
use url::form_urlencoded;
use xsieve_broker::{Caller, Error};
use xsieve_rgma::{Call, refusal};

use crate::body::{MAX_SQL_BYTES, discard, read_body};
use crate::client::{ClientCertificate, RemoteClient};
use crate::credentials::{authenticate, bearer_token};
use crate::endpoint::{get, post};
use crate::http::respond_with;
use crate::site::App;

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/R-GMA/{servlet}/{operation}", get(call))
        .route("/R-GMA/{servlet}/{operation}", post(call))
}

async fn call(
    State(app): State<App>,
    Path((servlet, operation)): Path<(String, String)>,
    request: Request,
) -> Response {
    let reply = serve(&app, servlet, operation, request).await;
    let xml = reply.unwrap_or_else(refusal);

    let mut response = respond_with("text/xml; charset=UTF-8", xml.into());
    response
        .headers_mut()
        .typed_insert(CacheControl::new().with_no_store());
    response
}

async fn serve(
    app: &App,
    servlet: String,
    operation: String,
    request: Request,
) -> Result<String, Error> {
    let (head, body) = request.into_parts();
    let caller = match identify(app, &head).await {
        Ok(caller) => caller,
        Err(error) => {
            discard(body).await;
            return Err(error);
        }
    };

    let query = head.uri.query().unwrap_or_default();
    let body = read_body(body, MAX_SQL_BYTES).await?;
    let call = Call {
        servlet,
        operation,
        parameters: read_parameters(query, &body)?,
    };
    Ok(app.rgma.serve_call(&caller, &call).await)
}

fn read_parameters(query: &str, body: &[u8]) -> Result<Vec<(String, String)>, Error> {
    let in_query = form_urlencoded::parse(query.as_bytes());
    let in_body = form_urlencoded::parse(body);

    let mut parameters = Vec::new();
    for (name, value) in in_query.chain(in_body) {
        if value.contains(char::REPLACEMENT_CHARACTER) {
            return Err(Error::malformed(format!(
                "the parameter {name} is not UTF-8"
            )));
        }
        parameters.push((name.into_owned(), value.into_owned()));
    }
    Ok(parameters)
}

/// The header `Authorization` counts before a certificate.
async fn identify(app: &App, head: &Parts) -> Result<Caller, Error> {
    if !head.headers.contains_key(AUTHORIZATION)
        && let Some(client) = head.extensions.get::<RemoteClient>()
        && let Some(certificate) = &client.certificate
    {
        // A browser offers its certificate for any page that asks it to, and here even a GET can
        // change things.
        if is_from_web_page(&head.headers) {
            return Err(Error::forbidden(
                "a web page cannot act with your certificate",
            ));
        }
        return user_of(app, certificate).await;
    }

    let Some(token) = bearer_token(&head.headers) else {
        return Err(Error::unauthenticated(
            "send a client certificate, or the header `Authorization: Bearer TOKEN`",
        ));
    };
    authenticate(app, &token).await?.try_into()
}

fn is_from_web_page(headers: &HeaderMap) -> bool {
    let fetch_site = headers.get("sec-fetch-site");
    headers.contains_key(ORIGIN) || fetch_site.is_some_and(|site| site != "none")
}

async fn user_of(app: &App, certificate: &ClientCertificate) -> Result<Caller, Error> {
    let ClientCertificate { subject, user } = certificate;
    let directory = app.broker.users.directory().await?;
    let Some(caller) = user.as_ref().and_then(|name| directory.user_named(name)) else {
        let cause = format!("the certificate of {subject} stands for no user here (tls.users)");
        return Err(Error::forbidden(cause));
    };
    app.broker.request_rates.count(&caller)?;
    Ok(caller)
}
