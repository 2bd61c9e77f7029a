//! `/R-GMA/`: its clients read only replies with the status 200, so errors have that too.

use axum::extract::{Path, Request, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, ORIGIN};
use axum::http::request::Parts;
use axum::response::IntoResponse;
use url::form_urlencoded;
use xsieve_broker::{Caller, Error};
use xsieve_rgma::{Call, refusal};

use crate::App;
use crate::api::MAX_SQL_BYTES;
use crate::connections::Client;
use crate::extract::{bearer, discard, read_body};

async fn identify(app: &App, head: &Parts) -> Result<Caller, Error> {
    let certificate = head
        .extensions
        .get::<Client>()
        .and_then(|client| client.certificate.as_ref());
    let Some((subject, user)) = certificate.filter(|_| !head.headers.contains_key(AUTHORIZATION))
    else {
        let nobody = |_| {
            Error::unauthenticated(
                "send a client certificate, or the header `Authorization: Bearer TOKEN`",
            )
        };
        return app
            .broker
            .authenticate(bearer(&head.headers).map_err(nobody)?)
            .await?
            .try_into();
    };
    // A browser offers its certificate for any page that asks it to, and here even a GET can change
    // things.
    if head.headers.contains_key(ORIGIN)
        || head
            .headers
            .get("sec-fetch-site")
            .is_some_and(|site| site != "none")
    {
        return Err(Error::forbidden(
            "a web page cannot act with your certificate",
        ));
    }
    let directory = app.broker.directory().await?;
    let caller = user.as_ref().and_then(|name| directory.user_named(name));
    let unknown = || {
        Error::forbidden(format!(
            "the certificate of {subject} stands for no user here (tls.users)"
        ))
    };
    app.broker.count_request(caller.ok_or_else(unknown)?)
}

pub(crate) async fn call(
    State(app): State<App>,
    Path((servlet, operation)): Path<(String, String)>,
    request: Request,
) -> impl IntoResponse {
    let (head, body) = request.into_parts();
    let reply = async {
        let caller = match identify(&app, &head).await {
            Ok(caller) => caller,
            Err(error) => {
                discard(body).await;
                return Err(error);
            }
        };
        let (query, body) = (
            head.uri.query().unwrap_or_default(),
            read_body(body, MAX_SQL_BYTES).await?,
        );
        let parameters =
            form_urlencoded::parse(query.as_bytes()).chain(form_urlencoded::parse(&body));
        let parameters: Vec<_> = parameters
            .map(|(name, value)| (name.into_owned(), value.into_owned()))
            .collect();
        if let Some((name, _)) = parameters
            .iter()
            .find(|own| own.1.contains(char::REPLACEMENT_CHARACTER))
        {
            return Err(Error::malformed(format!(
                "the parameter {name} is not UTF-8"
            )));
        }
        Ok(app
            .rgma
            .serve_call(
                &caller,
                &Call {
                    servlet,
                    operation,
                    parameters,
                },
            )
            .await)
    };
    (
        [
            (CONTENT_TYPE, "text/xml; charset=UTF-8"),
            (CACHE_CONTROL, "no-store"),
        ],
        reply.await.unwrap_or_else(refusal),
    )
}
