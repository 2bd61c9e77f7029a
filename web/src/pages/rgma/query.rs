//! Running SQL from a form, or for the script of a diagram.

use axum::Router;
use axum::response::IntoResponse;
use serde::Serialize;
use serde_json::Value;
use xsieve_broker::{Caller, Error};
use xsieve_rgma::{Answer, Rgma, SqlRequest};

use crate::endpoint::{get, post};
use crate::extract::Json;
use crate::pages::form::Form;
use crate::pages::request::{PageResponse, SignedIn};
use crate::problem::Problem;
use crate::site::App;

const SHOWN_ROWS: usize = 500;
const FIELDS: [&str; 4] = ["sql", "query", "since", "producer"];

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/query", get(query_page))
        .route("/query", post(run_query))
        .route("/query/answer", post(answer_script))
}

#[derive(Default, Serialize)]
struct QueryPage {
    /// The fields of the form, once it has been sent.
    typed: Option<Value>,
    result: Option<ShownAnswer>,
    /// The page has a diagram, whose script asks the query.
    is_drawn: bool,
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
        is_drawn: form.text("do") == "draw",
    };
    if page.is_drawn {
        return request.show("query", &page);
    }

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

/// Answers as `POST /sql` does, to a session and not to a token.
async fn answer_script(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let answer = async {
        let statement = form.read(&["sql", "query", "since", "cursor"])?;
        request.app.rgma.run_sql(&me, statement).await
    };
    match answer.await {
        Ok(answer) => Ok(Json(answer).into_response()),
        Err(error) => {
            // A problem that was returned as an error would be turned into a page.
            let problem = Problem::from(error);
            Ok((problem.status(), Json(problem)).into_response())
        }
    }
}
