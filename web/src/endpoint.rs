//! One type for all handlers.
//!
//! Axum compiles a stack of services and futures for each type of handler that it is given, and
//! every function is a type of its own. Behind `Endpoint`, that stack is compiled once. Routes
//! therefore take `get` and `post` from here, and not from axum.

use axum::extract::Request;
use axum::handler::Handler;
use axum::response::Response;
use axum::routing::MethodRouter;
use futures_util::future::BoxFuture;

use crate::site::App;

type ResponseFuture = BoxFuture<'static, Response>;

/// A handler whose type is erased. It is `Copy`, as utoipa's `routes!` requires.
#[derive(Clone, Copy)]
pub(crate) struct Endpoint(&'static (dyn Fn(Request, App) -> ResponseFuture + Send + Sync));

impl Endpoint {
    pub fn new<T>(handler: impl Handler<T, App, Future = ResponseFuture>) -> Self {
        let call = move |request, app| handler.clone().call(request, app);
        // A function has no size, so nothing is allocated or leaked.
        Self(Box::leak(Box::new(call)))
    }
}

impl Handler<(), App> for Endpoint {
    type Future = ResponseFuture;

    fn call(self, request: Request, app: App) -> ResponseFuture {
        (self.0)(request, app)
    }
}

pub(crate) fn get<T>(handler: impl Handler<T, App, Future = ResponseFuture>) -> MethodRouter<App> {
    axum::routing::get(Endpoint::new(handler))
}

pub(crate) fn post<T>(handler: impl Handler<T, App, Future = ResponseFuture>) -> MethodRouter<App> {
    axum::routing::post(Endpoint::new(handler))
}
