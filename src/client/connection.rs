//! Calls to a broker's HTTP API.

use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail};
use jiff::tz::TimeZone;
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{output, times};

const LARGEST_PAGE: usize = 1000;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The broker
    #[arg(
        long,
        env = "XSIEVE_URL",
        default_value = "http://127.0.0.1:8480",
        global = true
    )]
    url: String,
    /// An API token; the environment keeps it out of the list of processes
    #[arg(long, env = "XSIEVE_TOKEN", hide_env_values = true, global = true)]
    token: Option<String>,
    /// Print the broker's reply as JSON; a list has an item a line
    #[arg(long, global = true)]
    pub json: bool,
    /// It is made at the first request, as that reads the system's certificates.
    #[arg(skip)]
    client: OnceLock<Client>,
    /// It is asked for when the first time is to be shown.
    #[arg(skip)]
    zone: OnceCell<TimeZone>,
}

/// Query parameters, of which those without a value are left out.
pub type Parameters<'a> = &'a [(&'a str, Option<&'a str>)];

/// Another origin would get the request's body, which may hold a password or private data.
fn within_origin(attempt: Attempt<'_>) -> Action {
    let origin = attempt.url().origin();
    if attempt.previous().iter().all(|url| url.origin() == origin) {
        return Policy::default().redirect(attempt);
    }
    attempt.error(format!(
        "it redirects to {}, which is another origin",
        origin.ascii_serialization()
    ))
}

fn describe_candidate(item: &Value) -> String {
    let id = output::cell(&item["id"]);
    match &item["team"] {
        Value::Null => id,
        team => format!("{id} (of {})", output::cell(team)),
    }
}

impl Connection {
    fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = Client::builder()
            .redirect(Policy::custom(within_origin))
            .build()?;
        Ok(self.client.get_or_init(|| client))
    }

    /// Each segment is escaped, so a name cannot change the route.
    pub fn request(
        &self,
        method: Method,
        segments: &[&str],
        parameters: Parameters<'_>,
    ) -> Result<RequestBuilder> {
        let token = self.token()?;
        // It is read only now, so that a faulty one does not keep `xsieve run` from running its job.
        let faulty = || anyhow!("--url or XSIEVE_URL must start with http:// or https://");
        let mut url = Url::parse(&self.url).map_err(|_| faulty())?;
        url.path_segments_mut()
            .map_err(|()| faulty())?
            .pop_if_empty()
            .extend(["api", "v1"])
            .extend(segments);

        let mut query = Vec::new();
        for (name, value) in parameters {
            if let Some(value) = value {
                query.push((name, value));
            }
        }
        let request = self.client()?.request(method, url);
        Ok(request.query(&query).bearer_auth(token))
    }

    fn token(&self) -> Result<String> {
        if let Some(token) = &self.token {
            return Ok(token.clone());
        }
        let admin_token = std::env::var("XSIEVE_ADMIN_TOKEN").ok();
        admin_token.context(
            "set XSIEVE_TOKEN to an API token; you can make one under Settings in the web UI",
        )
    }

    /// Sends a request, and turns a refusal into an error.
    pub async fn open(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| {
            let cause = xsieve_broker::explain(&error.without_url());
            anyhow!(
                "cannot reach the broker at {} ({cause}); is `xsieve serve` running, and is \
                 XSIEVE_URL right?",
                self.url
            )
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }

        let problem: Value = response.json().await.unwrap_or_default();
        match problem["detail"].as_str() {
            Some(detail) => bail!("{}", output::printable(detail)),
            None => bail!("the server answered {status}"),
        }
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Value> {
        let response = self.open(request).await?;
        let body = response.bytes().await?;
        if body.is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_slice(&body).context("the reply is not JSON")
    }

    pub async fn call(
        &self,
        method: Method,
        segments: &[&str],
        body: Option<&Value>,
    ) -> Result<Value> {
        let mut request = self.request(method, segments, &[])?;
        if let Some(body) = body {
            request = request.json(body);
        }
        self.send(request).await
    }

    pub async fn post(&self, segments: &[&str], body: Option<&Value>) -> Result<Value> {
        self.call(Method::POST, segments, body).await
    }

    pub async fn list_all(&self, segments: &[&str]) -> Result<Vec<Value>> {
        self.list(segments, &[], usize::MAX).await
    }

    /// Fetches up to `most` items of a list, through as many pages as that takes.
    pub async fn list(
        &self,
        segments: &[&str],
        parameters: Parameters<'_>,
        most: usize,
    ) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        let mut cursor: Option<String> = None;
        loop {
            let limit = (most - items.len()).min(LARGEST_PAGE).to_string();
            let mut query = parameters.to_vec();
            query.push(("limit", Some(&limit)));
            query.push(("cursor", cursor.as_deref()));
            let request = self.request(Method::GET, segments, &query)?;
            let mut page = self.send(request).await?;

            // Every page repeats the warnings.
            if cursor.is_none() {
                output::warnings(&page);
            }
            let more = page["items"].as_array_mut();
            items.append(more.context("the reply is no list")?);

            cursor = page["next"].as_str().map(String::from);
            if cursor.is_none() || items.len() >= most {
                return Ok(items);
            }
        }
    }

    /// Finds the id of the one item whose id, or one of whose `fields`, is `name`.
    pub async fn id_of(&self, list: &str, fields: &[&str], name: &str) -> Result<String> {
        let items = self.list_all(&[list]).await?;
        let has_the_name =
            |item: &&Value| item["id"] == name || fields.iter().any(|field| item[field] == name);
        let named: Vec<&Value> = items.iter().filter(has_the_name).collect();
        match named[..] {
            [only] => Ok(only["id"].as_str().unwrap_or_default().into()),
            [] => bail!("none of your {list} is {name:?}"),
            _ => {
                let candidates: Vec<String> = named.into_iter().map(describe_candidate).collect();
                let candidates = candidates.join(", ");
                bail!("several of your {list} are {name:?}; give the id: {candidates}")
            }
        }
    }

    /// The zone of the user's profile. A token that may not read that gets UTC.
    pub async fn zone(&self) -> &TimeZone {
        let ask = async || {
            let profile = self.call(Method::GET, &["me"], None).await;
            times::zone_of(&profile.unwrap_or_default())
        };
        self.zone.get_or_init(ask).await
    }

    pub async fn in_local_time(&self, mut reply: Value) -> Value {
        if times::has_times(&reply) {
            times::localise(&mut reply, self.zone().await);
        }
        reply
    }

    /// Prints a list as a table, or with `--json` as an item a line.
    pub async fn print_table(&self, items: &[Value], columns: &[&str]) -> Result<()> {
        if self.json {
            return output::json_lines(items);
        }
        let items = self.in_local_time(items.into()).await;
        output::table(output::items_of(&items), columns)
    }

    /// Prints an object as a field a line, or with `--json` as it is.
    pub async fn print_fields(&self, item: &Value) -> Result<()> {
        if self.json && !item.is_null() {
            return output::json_lines(std::slice::from_ref(item));
        }
        output::fields(&self.in_local_time(item.clone()).await)
    }
}
