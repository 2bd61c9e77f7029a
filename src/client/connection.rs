//! Calls to a broker's HTTP API.

use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail};
use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use serde_json::Value;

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
    url: Url,
    /// An API token; the environment keeps it out of the list of processes
    #[arg(long, env = "XSIEVE_TOKEN", hide_env_values = true, global = true)]
    token: Option<String>,
    /// Print the broker's reply as JSON; a list has an item a line
    #[arg(long, global = true)]
    pub json: bool,
    /// Made at the first request, as that reads the system's certificates.
    #[arg(skip)]
    client: OnceLock<Client>,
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
        let token = self
            .token
            .clone()
            .or_else(|| std::env::var("XSIEVE_ADMIN_TOKEN").ok());
        let token = token.context(
            "set XSIEVE_TOKEN to an API token; you can make one under Settings in the web UI",
        )?;
        let mut url = self.url.clone();
        url.path_segments_mut()
            .map_err(|()| anyhow!("--url must start with http:// or https://"))?
            .pop_if_empty()
            .extend(["api", "v1"])
            .extend(segments);
        let given: Vec<(&str, &str)> = parameters
            .iter()
            .filter_map(|(name, value)| Some((*name, (*value)?)))
            .collect();
        Ok(self
            .client()?
            .request(method, url)
            .query(&given)
            .bearer_auth(token))
    }

    pub async fn open(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|error| {
            let cause = xsieve_notifiers::explain(&error.without_url());
            anyhow!(
                "cannot reach the broker at {} ({cause}); is `xsieve serve` running, and is XSIEVE_URL right?",
                self.url
            )
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let problem: Value = response.json().await.unwrap_or_default();
        bail!(
            "{}",
            problem["detail"].as_str().map_or_else(
                || format!("the server answered {status}"),
                super::output::printable
            )
        )
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Value> {
        let body = self.open(request).await?.bytes().await?;
        Ok(if body.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&body).context("the reply is not JSON")?
        })
    }

    pub async fn call(
        &self,
        method: Method,
        segments: &[&str],
        body: Option<&Value>,
    ) -> Result<Value> {
        let request = self.request(method, segments, &[])?;
        self.send(if let Some(body) = body {
            request.json(body)
        } else {
            request
        })
        .await
    }

    /// Up to `most` items of a list, through as many pages as that takes.
    pub async fn list(
        &self,
        segments: &[&str],
        parameters: Parameters<'_>,
        most: usize,
    ) -> Result<Vec<Value>> {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let limit = (most - items.len()).min(1000).to_string();
            let paging = [
                ("limit", Some(limit.as_str())),
                ("cursor", cursor.as_deref()),
            ];
            let mut page = self
                .send(self.request(Method::GET, segments, &[parameters, &paging].concat())?)
                .await?;
            let warnings = page["warnings"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|_| cursor.is_none());
            warnings.for_each(|warning| remark!("warning: {}", super::output::cell(warning)));
            items.append(
                page["items"]
                    .as_array_mut()
                    .context("the reply is no list")?,
            );
            cursor = page["next"].as_str().map(String::from);
            if cursor.is_none() || items.len() >= most {
                return Ok(items);
            }
        }
    }

    /// The id of the one item whose id, or one of whose `fields`, is `name`.
    pub async fn id_of(&self, list: &str, fields: &[&str], name: &str) -> Result<String> {
        let items = self.list(&[list], &[], usize::MAX).await?;
        let named: Vec<&Value> = items
            .iter()
            .filter(|item| item["id"] == name || fields.iter().any(|field| item[field] == name))
            .collect();
        match named[..] {
            [only] => Ok(only["id"].as_str().unwrap_or_default().into()),
            [] => bail!("none of your {list} is {name:?}"),
            _ => bail!("several of your {list} are {name:?}; give the id"),
        }
    }
}
