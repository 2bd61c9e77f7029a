//! Listing, registering and ending producers.

use axum::Router;
use serde::Serialize;
use serde_json::Value;
use xsieve_broker::{Caller, Error, Paging, from_json};
use xsieve_rgma::{Listing, ProducerFilter, ProducerInfo, Rgma, TableInfo};

use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::pages::form::Form;
use crate::pages::paging::{paged, unpaged};
use crate::pages::request::{PageResponse, SignedIn};
use crate::site::App;

const TEXT_FIELDS: [&str; 6] = [
    "name",
    "kind",
    "table",
    "where",
    "keep_history",
    "keep_latest",
];

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/producers", get(list_producers))
        .route("/producers", post(register_producer))
        .route("/producers/{id}", post(end_producer))
}

#[derive(Serialize)]
struct ProducersPage {
    producers: Listing<ProducerInfo>,
    tables: Vec<TableInfo>,
}

impl ProducersPage {
    async fn load(rgma: &Rgma, me: &Caller, paging: Paging) -> Result<Self, Error> {
        let any = ProducerFilter::default();
        let only_local = true;
        Ok(Self {
            producers: rgma.producers(me, &any, &paged(paging)).await?,
            tables: rgma.tables(me, only_local, &unpaged()).await?.items,
        })
    }
}

async fn list_producers(
    SignedIn(request, me): SignedIn,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let page = ProducersPage::load(&request.app.rgma, &me, paging).await?;
    request.show("producers", &page)
}

async fn register_producer(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let spec = from_json(read_fields(&form))?;
    let producer = request.app.rgma.create_producer(&me, spec).await?;
    let success = format!("The producer {} is registered.", producer.id);
    request.report_done("/producers", &success)
}

fn read_fields(form: &Form) -> Value {
    let mut fields = form.object(&TEXT_FIELDS);
    fields["buffer"] = form.number("buffer");
    fields["visible_to"] = if form.has("visible_to") {
        form.names("visible_to").into()
    } else {
        Value::Null
    };
    fields
}

async fn end_producer(
    SignedIn(request, me): SignedIn,
    Path(id): Path<String>,
    form: Form,
) -> PageResponse {
    let rgma = &request.app.rgma;
    let back = form.filled("back").unwrap_or("/producers");
    if form.text("do") == "delete" {
        let deleted = rgma.delete_producer(&me, &id).await;
        request.report(back, deleted, "The producer and its rows are deleted.")
    } else {
        let closed = rgma.close_producer(&me, &id).await;
        request.report(back, closed, "The producer is closed.")
    }
}
