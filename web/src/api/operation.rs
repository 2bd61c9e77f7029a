//! What the API's operations share: how they are routed, and what they answer with.

use axum::http::StatusCode;
use xsieve_broker::Page;

use crate::extract::Json;
use crate::problem::Problem;

pub(super) type JsonReply<T> = Result<Json<T>, Problem>;
pub(super) type CreatedReply<T> = Result<(StatusCode, Json<T>), Problem>;
pub(super) type EmptyReply = Result<StatusCode, Problem>;

/// A list that is never long enough to be paged.
pub(super) fn single_page<T>(items: Vec<T>) -> Page<T> {
    Page { items, next: None }
}

/// A body of any content type, for the client generators that know neither XML nor JSON Lines.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(super) struct AnyFile(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

/// Makes a router of handlers, each at the path and method that its `#[utoipa::path]` gives.
macro_rules! operations {
    ($($handler:ident),+ $(,)?) => {{
        let mut router = utoipa_axum::router::OpenApiRouter::new();
        $(
            // `routes!` finds the description by the handler's name, so the endpoint takes it.
            let $handler = $crate::endpoint::Endpoint::new($handler);
            router = router.routes(utoipa_axum::routes!($handler));
        )+
        router
    }};
}

pub(super) use operations;
