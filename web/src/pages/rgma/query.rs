//! Running SQL from a form, or for the script of a diagram.
//!
//! A query's answer has an address, so that Back and Reload work and it can be bookmarked. Opening
//! an address never changes anything.

use std::collections::BTreeMap;

use axum::Router;
use axum::response::IntoResponse;
use serde::Serialize;
use serde_json::Value;
use url::form_urlencoded;
use xsieve_broker::{Caller, Error, from_json, off_thread, require};
use xsieve_rgma::{Answer, SqlEffect, SqlRequest};

use crate::endpoint::{get, post};
use crate::extract::{Json, Query};
use crate::pages::form::{Form, non_blank};
use crate::pages::request::{PageRequest, PageResponse, SignedIn};
use crate::problem::Problem;
use crate::site::App;

const SHOWN_ROWS: usize = 500;
const FIELDS: [&str; 4] = ["sql", "query", "since", "producer"];
/// Reverse proxies refuse addresses that are much longer.
const LONGEST_ADDRESS: usize = 4000;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/query", get(query_page))
        .route("/query", post(submit))
        .route("/query/answer", post(answer_script))
}

#[derive(Default, Serialize)]
struct QueryPage {
    typed: Asked,
    result: Option<ShownAnswer>,
    /// The page has a diagram, whose script asks the query.
    is_drawn: bool,
    /// What the statement would destroy. It has not been run.
    loss: Option<String>,
}

/// The form's fields, with `do` and `cursor`, as the page's address has them.
#[derive(Default, Serialize)]
struct Asked(BTreeMap<String, String>);

impl Asked {
    fn of_form(form: &Form) -> Self {
        let mut asked = Self::default();
        for name in FIELDS.into_iter().filter(|name| form.has(name)) {
            asked.set(name, form.text(name));
        }
        // A continuous query goes on from its cursor for as long as its text stays the same.
        let wants_more = form.text("do") == "more" && form.text("query") == "continuous";
        if wants_more && form.text("asked") == form.text("sql") {
            asked.set("cursor", form.text("cursor"));
        }
        asked
    }

    fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.into(), value.into());
    }

    /// This is `None` if the statement is too long for one.
    fn address(&self) -> Option<String> {
        let mut query = form_urlencoded::Serializer::new(String::new());
        let address = format!("/query?{}", query.extend_pairs(&self.0).finish());
        (address.len() <= LONGEST_ADDRESS).then_some(address)
    }

    fn statement(&self) -> Result<SqlRequest, Error> {
        let names = FIELDS.into_iter().chain(["cursor"]);
        let given = names.filter_map(|name| Some((name, non_blank(self.get(name))?)));
        from_json(given.collect::<Value>())
    }

    async fn effect(&self) -> Result<SqlEffect, Error> {
        let sql = self.get("sql").to_owned();
        let effect = off_thread(move || SqlEffect::of(&sql)).await?;
        effect.map_err(|error| error.with_field("sql"))
    }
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

async fn query_page(
    SignedIn(request, me): SignedIn,
    Query(fields): Query<BTreeMap<String, String>>,
) -> PageResponse {
    show_answer(&request, &me, Asked(fields)).await
}

async fn show_answer(request: &PageRequest, me: &Caller, asked: Asked) -> PageResponse {
    let mut page = QueryPage {
        is_drawn: asked.get("do") == "draw",
        ..QueryPage::default()
    };
    let mut refusal = None;
    if asked.get("do") == "run" {
        match read(request, me, &asked).await {
            Ok(answer) => page.result = Some(ShownAnswer::of(answer)),
            Err(error) => refusal = Some(error),
        }
    }
    page.typed = asked;
    request.show_form("query", &page, refusal)
}

async fn read(request: &PageRequest, me: &Caller, asked: &Asked) -> Result<Answer, Error> {
    require(
        asked.effect().await? == SqlEffect::Reads,
        "a link can only run a SELECT; press Run if you want this statement",
    )?;
    request.app.rgma.run_sql(me, asked.statement()?).await
}

async fn submit(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let mut page = QueryPage {
        typed: Asked::of_form(&form),
        ..QueryPage::default()
    };
    // The page that the form came from would show the answer to an earlier statement.
    let effect = match page.typed.effect().await {
        Ok(effect) => effect,
        Err(error) => return request.show_form("query", &page, Some(error)),
    };

    let wants_a_diagram = form.text("do") == "draw";
    if wants_a_diagram && effect != SqlEffect::Reads {
        let refusal = Error::invalid_field("sql", "only a SELECT can be drawn");
        return request.show_form("query", &page, Some(refusal));
    }
    if effect == SqlEffect::Reads {
        let mut asked = page.typed;
        asked.set("do", if wants_a_diagram { "draw" } else { "run" });
        return match asked.address() {
            Some(address) => request.redirect(&address),
            None => show_answer(&request, &me, asked).await,
        };
    }
    // The button names the loss, so that it does not hold for a statement that was edited since.
    if let SqlEffect::Destroys(loss) = effect
        && form.text("confirmed") != loss
    {
        page.loss = Some(loss);
        return request.show("query", &page);
    }

    match write(&request, &me, &page.typed).await {
        Ok(done) => {
            let address = page.typed.address().unwrap_or("/query".into());
            request.report_done(&address, &done)
        }
        Err(error) => request.show_form("query", &page, Some(error)),
    }
}

async fn write(request: &PageRequest, me: &Caller, asked: &Asked) -> Result<String, Error> {
    let answer = request.app.rgma.run_sql(me, asked.statement()?).await?;
    Ok(answer.done.unwrap_or_default())
}

/// Answers a `SELECT` as `POST /sql` does, to a session and not to a token. It runs nothing else, as
/// a diagram's script asks whatever its page's address says.
async fn answer_script(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let mut asked = Asked::of_form(&form);
    asked.set("cursor", form.text("cursor"));
    match read(&request, &me, &asked).await {
        Ok(answer) => Ok(Json(answer).into_response()),
        Err(error) => {
            // A problem that was returned as an error would be turned into a page.
            let problem = Problem::from(error);
            Ok((problem.status(), Json(problem)).into_response())
        }
    }
}
