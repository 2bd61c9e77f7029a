//! Running SQL from a form.

use axum::Router;
use serde::Serialize;
use serde_json::Value;
use xsieve_broker::{Caller, Error};
use xsieve_rgma::{Answer, Rgma, SqlRequest};

use crate::endpoint::{get, post};
use crate::pages::form::Form;
use crate::pages::request::{PageResponse, SignedIn};
use crate::site::App;

const SHOWN_ROWS: usize = 500;
const FIELDS: [&str; 4] = ["sql", "query", "since", "producer"];

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/query", get(query_page))
        .route("/query", post(run_query))
}

#[derive(Default, Serialize)]
struct QueryPage {
    /// The fields of the form, once it has been sent.
    typed: Option<Value>,
    result: Option<ShownAnswer>,
}

/// The first rows of an answer.
#[derive(Serialize)]
pub(super) struct ShownAnswer {
    answer: Answer,
    /// How many rows the whole answer had.
    total: usize,
}

impl ShownAnswer {
    pub fn of(mut answer: Answer) -> Self {
        let total = answer.rows.len();
        answer.rows.truncate(SHOWN_ROWS);
        Self { answer, total }
    }
}

async fn query_page(SignedIn(request, _): SignedIn) -> PageResponse {
    request.show("query", &QueryPage::default())
}

async fn run_query(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    // The statement is shown again untrimmed, as it was typed.
    let mut typed = form.object(&FIELDS);
    typed["sql"] = form.text("sql").into();
    let mut page = QueryPage {
        typed: Some(typed),
        result: None,
    };

    match run_from_form(&request.app.rgma, &me, &form).await {
        Ok(answer) => {
            page.result = Some(ShownAnswer::of(answer));
            request.show("query", &page)
        }
        Err(error) => request.show_form("query", &page, Some(error)),
    }
}

async fn run_from_form(rgma: &Rgma, me: &Caller, form: &Form) -> Result<Answer, Error> {
    let mut statement: SqlRequest = form.read(&FIELDS)?;

    // A continuous query goes on from its cursor for as long as its text stays the same.
    let wants_more = form.text("do") == "more" && form.text("query") == "continuous";
    if wants_more && form.text("asked") == form.text("sql") {
        statement.cursor = form.filled("cursor").map(String::from);
    }
    rgma.run_sql(me, statement).await
}
