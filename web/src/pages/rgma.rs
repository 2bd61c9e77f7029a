//! R-GMA's tables, producers and queries.

use axum::Router;
use axum::routing::{get, post};
use serde_json::{Value, json};
use xsieve_broker::{Caller, Error, Paging, from_json};
use xsieve_rgma::{Answer, Grant, ProducerFilter, SqlRequest, TableInfo};

use super::revision::{Revision, opened_with};
use super::visit::escaped;
use super::{Form, Member, Page, Visit, everything, paged};
use crate::extract::{Path, Query};
use crate::site::App;

const SHOWN_ROWS: usize = 500;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route(
            "/tables",
            get(async |Member(visit, me): Member, Query(paging)| {
                tables(visit, &me, paging, None).await
            })
            .post(create),
        )
        .route("/tables/{name}", get(table).post(change_table))
        .route(
            "/producers",
            get(async |Member(visit, me): Member, Query(paging)| {
                producers(visit, &me, paging, None).await
            })
            .post(register),
        )
        .route("/producers/{id}", post(change_producer))
        .route(
            "/query",
            get(async |Member(visit, _): Member| visit.page("query", json!({}))).post(query),
        )
}

/// Why a form was refused, and what it held.
type Refusal = Option<(Error, Value)>;

fn show(visit: Visit, name: &str, mut context: Value, refusal: Refusal) -> Page {
    let Some((error, typed)) = refusal else {
        return visit.page(name, context);
    };
    context["typed"] = typed;
    visit.refused(name, error, context)
}

async fn tables(visit: Visit, me: &Caller, paging: Paging, refusal: Refusal) -> Page {
    let tables = visit.app.rgma.tables(me, false, &paged(paging)).await?;
    show(visit, "tables", json!({"tables": tables}), refusal)
}

async fn create(Member(visit, me): Member, form: Form) -> Page {
    match async {
        visit
            .app
            .rgma
            .create_table(&me, form.read(&["create"])?)
            .await
    }
    .await
    {
        Ok(table) => visit.report(
            &format!("/tables/{}", table.name),
            Ok("The table is ready."),
        ),
        Err(error) => {
            tables(
                visit,
                &me,
                Paging::default(),
                Some((error, form.object(&["create"]))),
            )
            .await
        }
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
    let filter = ProducerFilter {
        table: Some(table.name.clone()),
        local: false,
    };
    let sample = SqlRequest {
        sql: format!("SELECT * FROM \"{}\" LIMIT 50", table.name),
        ..SqlRequest::default()
    };
    // A writer need not be a reader.
    let latest = rgma.run_sql(me, sample).await.ok().map(shown);
    let producers = rgma.producers(me, &filter, &everything()).await?;
    let access = shown_access(&table);
    Ok(
        json!({"table": table, "access": access, "opened": access, "latest": latest, "producers": producers}),
    )
}

/// A table's access as its form can show it, where a blank field stands for all and a blank row for
/// no grant.
fn shown_access(table: &TableInfo) -> Value {
    let mut readers = table.readers.clone();
    if let Some(grants) = &mut readers {
        // A grant whose users were all deleted gives nothing, and must not come back as one for
        // everybody.
        let is_empty = |names: &Option<Vec<String>>| names.as_ref().is_some_and(Vec::is_empty);
        grants.retain(|grant| !is_empty(&grant.to) && !is_empty(&grant.columns));
        for grant in grants
            .iter_mut()
            .filter(|grant| **grant == Grant::default())
        {
            grant.condition = Some("TRUE".into());
        }
    }
    json!({"readers": readers, "writers": table.writers})
}

async fn table(Member(visit, me): Member, Path(name): Path<String>) -> Page {
    let context = describe(&visit, &me, &name).await?;
    visit.page("table", context)
}

/// A row of the form whose every field is blank is no grant.
fn read_access(form: &Form, opened: &Value) -> Value {
    let list = |text: &str| {
        Some(
            super::visit::names_in(text)
                .map(String::from)
                .collect::<Vec<_>>(),
        )
        .filter(|all| !all.is_empty())
    };
    let rows = form
        .all("to")
        .zip(form.all("where"))
        .zip(form.all("columns"));
    let grants = rows.map(|((to, condition), columns)| {
        (
            list(to),
            Some(condition.trim()).filter(|own| !own.is_empty()),
            list(columns),
        )
    });
    let grants: Vec<Value> = grants
        .filter(|own| *own != (None, None, None))
        .map(|(to, condition, columns)| json!({"to": to, "where": condition, "columns": columns}))
        .collect();
    // Filling in a list is a clear wish even if its box was forgotten, but not if the box was just
    // unticked.
    let is_limited = |check_box: &str, field: &str, is_filled: bool| {
        form.filled(check_box).is_some() || is_filled && opened[field].is_null()
    };
    let readers = is_limited("restricted", "readers", !grants.is_empty()).then_some(grants);
    let writers = form.names("writers");
    let writers = is_limited("few_writers", "writers", !writers.is_empty()).then_some(writers);
    json!({"readers": readers, "writers": writers})
}

async fn change_table(Member(visit, me): Member, Path(name): Path<String>, form: Form) -> Page {
    if form.text("do") == "drop" {
        let outcome = visit.app.rgma.drop_table(&me, &name).await;
        return visit.report("/tables", outcome.map(|()| "The table is dropped."));
    }
    let current = shown_access(&visit.app.rgma.table(&me, &name).await?);
    let opened = opened_with(&form, current.clone())?;
    let saved = read_access(&form, &opened);
    let save = async {
        let patch = Revision::new(opened.clone(), saved.clone()).patch_for(&current)?;
        visit.app.rgma.change_table(&me, &name, patch).await
    };
    let Err(error) = save.await else {
        return visit.report(
            &format!("/tables/{}", escaped(&name)),
            Ok("Its readers and writers are saved."),
        );
    };
    let mut context = describe(&visit, &me, &name).await?;
    context["access"] = saved;
    context["opened"] = opened;
    visit.refused("table", error, context)
}

async fn producers(visit: Visit, me: &Caller, paging: Paging, refusal: Refusal) -> Page {
    let rgma = &visit.app.rgma;
    let producers = rgma
        .producers(me, &ProducerFilter::default(), &paged(paging))
        .await?;
    let context = json!({"producers": producers, "tables": rgma.tables(me, true, &everything()).await?.items});
    show(visit, "producers", context, refusal)
}

async fn register(Member(visit, me): Member, form: Form) -> Page {
    let mut spec = form.object(&[
        "name",
        "kind",
        "table",
        "where",
        "keep_history",
        "keep_latest",
    ]);
    spec["visible_to"] = json!(form.filled("visible_to").map(|_| form.names("visible_to")));
    spec["buffer"] = form.filled("buffer").map_or(Value::Null, |text| {
        text.parse::<u32>().map_or(text.into(), Value::from)
    });
    match async {
        visit
            .app
            .rgma
            .create_producer(&me, from_json(spec.clone())?)
            .await
    }
    .await
    {
        Ok(made) => visit.report(
            "/producers",
            Ok(format!("The producer {} is registered.", made.id)),
        ),
        Err(error) => producers(visit, &me, Paging::default(), Some((error, spec))).await,
    }
}

async fn change_producer(Member(visit, me): Member, Path(id): Path<String>, form: Form) -> Page {
    let outcome = match form.text("do") {
        "delete" => visit
            .app
            .rgma
            .delete_producer(&me, &id)
            .await
            .map(|()| "The producer and its rows are deleted."),
        _ => visit
            .app
            .rgma
            .close_producer(&me, &id)
            .await
            .map(|()| "The producer is closed."),
    };
    visit.report(form.filled("back").unwrap_or("/producers"), outcome)
}

/// A continuous query goes on from its cursor for as long as its text stays the same.
async fn query(Member(visit, me): Member, form: Form) -> Page {
    let mut typed = form.object(&["sql", "query", "since", "producer"]);
    let run = async {
        let mut request: SqlRequest = from_json(typed.clone())?;
        if form.text("do") == "more"
            && form.text("asked") == form.text("sql")
            && form.text("query") == "continuous"
        {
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
