//! R-GMA's tables, producers and queries.

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};
use xsieve_broker::{Caller, Error, Paging, from_json};
use xsieve_rgma::{Answer, ProducerFilter, SqlRequest};

use super::visit::escaped;
use super::{Form, Member, Page, Visit, everything, paged};
use crate::App;
use crate::extract::{Path, Query};

const SHOWN_ROWS: usize = 500;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route(
            "/tables",
            get(async |Member(visit, me): Member, Query(paging)| tables(visit, &me, paging, None).await).post(create),
        )
        .route("/tables/{name}", get(table).post(change_table))
        .route(
            "/producers",
            get(async |Member(visit, me): Member, Query(paging)| producers(visit, &me, paging, None).await)
                .post(register),
        )
        .route("/producers/{id}", post(change_producer))
        .route("/query", get(async |Member(visit, _): Member| visit.page("query", json!({}))).post(query))
}

/// Why a form was refused, and what it held.
type Refusal = Option<(Error, Value)>;

fn show(visit: Visit, name: &str, mut context: Value, refusal: Refusal) -> Page {
    let Some((error, typed)) = refusal else { return visit.page(name, context) };
    context["typed"] = typed;
    visit.refused(name, error, context)
}

async fn tables(visit: Visit, me: &Caller, paging: Paging, refusal: Refusal) -> Page {
    let tables = visit.app.rgma.tables(me, false, &paged(paging)).await?;
    show(visit, "tables", json!({"tables": tables}), refusal)
}

async fn create(Member(visit, me): Member, form: Form) -> Page {
    match async { visit.app.rgma.create_table(&me, form.read(&["create"])?).await }.await {
        Ok(table) => visit.report(&format!("/tables/{}", table.name), Ok("The table is ready.")),
        Err(error) => tables(visit, &me, Paging::default(), Some((error, form.object(&["create"])))).await,
    }
}

fn shown(mut answer: Answer) -> Value {
    let total = answer.rows.len();
    answer.rows.truncate(SHOWN_ROWS);
    json!({"answer": answer, "total": total})
}

async fn describe(visit: &Visit, me: &Caller, name: &str) -> Result<Value, Error> {
    let rgma = &visit.app.rgma;
    let table = rgma.table(me, name).await?;
    let filter = ProducerFilter { table: Some(table.name.clone()), local: false };
    let sample = SqlRequest { sql: format!("SELECT * FROM \"{}\" LIMIT 50", table.name), ..SqlRequest::default() };
    // A writer need not be a reader.
    let latest = rgma.run_sql(me, sample).await.ok().map(shown);
    Ok(
        json!({"table": table, "access": table, "latest": latest, "producers": rgma.producers(me, &filter, &everything()).await?}),
    )
}

async fn table(Member(visit, me): Member, Path(name): Path<String>) -> Page {
    let context = describe(&visit, &me, &name).await?;
    visit.page("table", context)
}

/// A row of the form whose every field is blank is no grant.
fn read_access(form: &Form) -> Value {
    let list = |text: &str| {
        Some(super::visit::names_in(text).map(String::from).collect::<Vec<_>>()).filter(|all| !all.is_empty())
    };
    let rows = form.all("to").zip(form.all("where")).zip(form.all("columns"));
    let grants = rows.map(|((to, condition), columns)| {
        (list(to), Some(condition.trim()).filter(|own| !own.is_empty()), list(columns))
    });
    let grants: Vec<Value> = grants
        .filter(|own| *own != (None, None, None))
        .map(|(to, condition, columns)| json!({"to": to, "where": condition, "columns": columns}))
        .collect();
    let is_restricted = form.filled("restricted").is_some() || !grants.is_empty();
    let writers = form.filled("few_writers").or(form.filled("writers")).map(|_| form.names("writers"));
    json!({"readers": is_restricted.then_some(grants), "writers": writers})
}

async fn change_table(Member(visit, me): Member, Path(name): Path<String>, form: Form) -> Page {
    if form.text("do") == "drop" {
        let outcome = visit.app.rgma.drop_table(&me, &name).await;
        return visit.report("/tables", outcome.map(|()| "The table is dropped."));
    }
    let Err(error) = visit.app.rgma.change_table(&me, &name, from_json(read_access(&form))?).await else {
        return visit.report(&format!("/tables/{}", escaped(&name)), Ok("Its readers and writers are saved."));
    };
    let mut context = describe(&visit, &me, &name).await?;
    context["access"] = read_access(&form);
    visit.refused("table", error, context)
}

async fn producers(visit: Visit, me: &Caller, paging: Paging, refusal: Refusal) -> Page {
    let rgma = &visit.app.rgma;
    let producers = rgma.producers(me, &ProducerFilter::default(), &paged(paging)).await?;
    let context = json!({"producers": producers, "tables": rgma.tables(me, true, &everything()).await?.items});
    show(visit, "producers", context, refusal)
}

async fn register(Member(visit, me): Member, form: Form) -> Page {
    let mut spec = form.object(&["name", "kind", "table", "where", "keep_history", "keep_latest"]);
    spec["visible_to"] = json!(form.filled("visible_to").map(|_| form.names("visible_to")));
    spec["buffer"] =
        form.filled("buffer").map_or(Value::Null, |text| text.parse::<u32>().map_or(text.into(), Value::from));
    match async { visit.app.rgma.create_producer(&me, from_json(spec.clone())?).await }.await {
        Ok(made) => visit.report("/producers", Ok(format!("The producer {} is registered.", made.id))),
        Err(error) => producers(visit, &me, Paging::default(), Some((error, spec))).await,
    }
}

async fn change_producer(Member(visit, me): Member, Path(id): Path<String>, form: Form) -> Page {
    let outcome = match form.text("do") {
        "delete" => visit.app.rgma.delete_producer(&me, &id).await.map(|()| "The producer and its rows are deleted."),
        _ => visit.app.rgma.close_producer(&me, &id).await.map(|()| "The producer is closed."),
    };
    visit.report(form.filled("back").unwrap_or("/producers"), outcome)
}

/// A continuous query goes on from its cursor for as long as its text stays the same.
async fn query(Member(visit, me): Member, form: Form) -> Page {
    let mut typed = form.object(&["sql", "query", "since", "producer"]);
    let run = async {
        let mut request: SqlRequest = from_json(typed.clone())?;
        if form.text("do") == "more" && form.text("asked") == form.text("sql") && form.text("query") == "continuous" {
            request.cursor = form.filled("cursor").map(String::from);
        }
        visit.app.rgma.run_sql(&me, request).await
    };
    let outcome = run.await;
    typed["sql"] = form.text("sql").into();
    match outcome {
        Ok(answer) => visit.page("query", json!({"typed": typed, "result": shown(answer)})),
        Err(error) => show(visit, "query", json!({}), Some((error, typed))),
    }
}
