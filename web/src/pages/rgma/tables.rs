//! The list of tables, and each table's page.

use axum::Router;
use serde::Serialize;
use serde_json::{Value, json};
use xsieve_broker::{Caller, Error, Paging};
use xsieve_rgma::{Listing, ProducerFilter, ProducerInfo, Rgma, SqlRequest, TableInfo};

use super::access::AccessFields;
use super::query::ShownAnswer;
use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::pages::form::Form;
use crate::pages::paging::{paged, unpaged};
use crate::pages::request::{PageRequest, PageResponse, SignedIn, url_encoded};
use crate::pages::revision::{Revision, opened_with};
use crate::site::App;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/tables", get(list_tables))
        .route("/tables", post(add_table))
        .route("/tables/{name}", get(show_table))
        .route("/tables/{name}", post(change_table))
}

#[derive(Serialize)]
struct TablesPage {
    tables: Listing<TableInfo>,
}

async fn list_tables(
    SignedIn(request, me): SignedIn,
    Query(paging): Query<Paging>,
) -> PageResponse {
    let only_local = false;
    let rgma = &request.app.rgma;
    let tables = rgma.tables(&me, only_local, &paged(paging)).await?;
    request.show("tables", &TablesPage { tables })
}

async fn add_table(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let spec = form.read(&["create"])?;
    let made = request.app.rgma.create_table(&me, spec).await;
    let table = made.map_err(|error| error.with_field("create"))?;
    request.report_done(&format!("/tables/{}", table.name), "The table is ready.")
}

#[derive(Serialize)]
struct TablePage {
    table: TableInfo,
    access: AccessFields,
    /// The access when the form was opened.
    opened: Value,
    /// This is `None` for a writer who is no reader.
    latest: Option<ShownAnswer>,
    producers: Listing<ProducerInfo>,
}

impl TablePage {
    async fn load(rgma: &Rgma, me: &Caller, name: &str) -> Result<Self, Error> {
        let table = rgma.table(me, name).await?;
        let access = AccessFields::of_table(&table);

        let sample = SqlRequest {
            sql: format!("SELECT * FROM \"{}\" LIMIT 50", table.name),
            ..SqlRequest::default()
        };
        let latest = rgma.run_sql(me, sample).await.ok().map(ShownAnswer::of);

        let filter = ProducerFilter {
            table: Some(table.name.clone()),
            local: false,
        };
        let producers = rgma.producers(me, &filter, &unpaged()).await?;

        Ok(Self {
            table,
            opened: json!(access),
            access,
            latest,
            producers,
        })
    }
}

async fn show_table(SignedIn(request, me): SignedIn, Path(name): Path<String>) -> PageResponse {
    let page = TablePage::load(&request.app.rgma, &me, &name).await?;
    request.show("table", &page)
}

async fn change_table(
    SignedIn(request, me): SignedIn,
    Path(name): Path<String>,
    form: Form,
) -> PageResponse {
    if form.text("do") == "drop" {
        let dropped = request.app.rgma.drop_table(&me, &name).await;
        return request.report("/tables", dropped, "The table is dropped.");
    }
    save_access(&request, &me, &name, &form).await
}

async fn save_access(request: &PageRequest, me: &Caller, name: &str, form: &Form) -> PageResponse {
    let rgma = &request.app.rgma;
    let table = rgma.table(me, name).await?;
    let current = json!(AccessFields::of_table(&table));
    let opened = opened_with(form, current.clone())?;
    let access = AccessFields::of_form(form, &opened);

    let patch = Revision::new(opened, json!(access)).patch_for(&current)?;
    rgma.change_table(me, name, patch).await?;
    let path = format!("/tables/{}", url_encoded(name));
    request.report_done(&path, "Its readers and writers are saved.")
}
