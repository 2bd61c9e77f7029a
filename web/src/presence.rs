//! Whether a request's client still waits for the answer.
//!
//! The handler of a GET is dropped when its connection closes. That of a POST runs on, so that no
//! write stops half way, and one that only reads must therefore ask.

use std::convert::Infallible;

use axum::extract::{FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::problem::Problem;
use crate::site::App;

#[derive(Clone, Default)]
pub(crate) struct ClientPresence {
    has_gone: CancellationToken,
}

impl ClientPresence {
    /// The client counts as gone once the guard is dropped.
    pub fn attach_to(request: &mut Request) -> DropGuard {
        let presence = Self::default();
        let guard = presence.has_gone.clone().drop_guard();
        request.extensions_mut().insert(presence);
        guard
    }

    /// Drops the work if the client leaves, so the work must write nothing.
    pub async fn while_present<T, E: Into<Problem>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, Problem> {
        let Some(outcome) = self.has_gone.run_until_cancelled(work).await else {
            let cause = "the client has gone".into();
            return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, cause));
        };
        outcome.map_err(Into::into)
    }
}

impl FromRequestParts<App> for ClientPresence {
    type Rejection = Infallible;

    async fn from_request_parts(head: &mut Parts, _: &App) -> Result<Self, Infallible> {
        Ok(head.extensions.get::<Self>().cloned().unwrap_or_default())
    }
}
