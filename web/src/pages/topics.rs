//! WS-Notification's topics and publishers, and any view's message log.

use axum::Router;
use axum::routing::{get, post};
use serde_json::json;
use xsieve_broker::Paging;
use xsieve_wsn::PublisherSpec;

use super::{Form, Member, Page, paged};
use crate::extract::{Path, Query};
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/topics", get(list).post(register))
        .route("/publishers/{id}", post(delete))
        .route("/views/{name}/history", get(history))
}

async fn list(Member(visit, me): Member, Query(paging): Query<Paging>) -> Page {
    let publishers = visit
        .app
        .wsn
        .publishers(
            &me,
            &Paging {
                cursor: None,
                limit: Some(200),
                ..paging.clone()
            },
        )
        .await?;
    let context = json!({"topics": visit.broker().view_paths(&me, &paged(paging)).await?, "publishers": publishers});
    visit.page("topics", context)
}

async fn register(Member(visit, me): Member, form: Form) -> Page {
    let (name, address) = (
        form.filled("name").map(String::from),
        form.filled("address").map(String::from),
    );
    let (topics, demand) = (
        form.names("topics").into_iter().map(String::from).collect(),
        form.filled("demand").is_some(),
    );
    let namespaces = form
        .filled("namespace")
        .map(|uri| (String::new(), uri.to_owned()))
        .into_iter()
        .collect();
    match visit
        .app
        .wsn
        .create_publisher(
            &me,
            PublisherSpec {
                name,
                address,
                topics,
                namespaces,
                demand,
                ends_at: None,
            },
        )
        .await
    {
        Ok(_) => visit.report("/topics", Ok("The publisher is registered.")),
        Err(error) => {
            let (topics, publishers) = (
                visit
                    .broker()
                    .view_paths(&me, &paged(Paging::default()))
                    .await?,
                visit.app.wsn.publishers(&me, &Paging::default()).await?,
            );
            let typed = form.object(&["name", "address", "topics", "namespace", "demand"]);
            visit.refused(
                "topics",
                error,
                json!({"topics": topics, "publishers": publishers, "typed": typed}),
            )
        }
    }
}

async fn delete(Member(visit, me): Member, Path(id): Path<String>, _: Form) -> Page {
    let outcome = visit.app.wsn.delete_publisher(&me, &id).await;
    visit.report("/topics", outcome.map(|()| "The registration is ended."))
}

async fn history(
    Member(visit, me): Member,
    Path(name): Path<String>,
    Query(paging): Query<Paging>,
) -> Page {
    let messages = visit
        .broker()
        .history(
            &me,
            &name,
            &Paging {
                limit: Some(20),
                ..paging
            },
        )
        .await?;
    visit.page("messages", json!({"view": name, "messages": messages}))
}
