//! A browser without script: it keeps cookies, follows redirects and posts forms.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::header::{COOKIE, HeaderMap, LOCATION, SET_COOKIE};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use url::Url;

use super::html::{HtmlForm, csrf_token, refusal};
use super::{ADMIN, Server};

pub struct WebPage {
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub html: String,
}

impl WebPage {
    /// Returns the target of a redirect.
    pub fn location(&self) -> Option<&str> {
        self.headers.get(LOCATION)?.to_str().ok()
    }

    /// Returns the form that a press of the button with this label would send.
    #[track_caller]
    pub fn form(&self, button: &str) -> HtmlForm {
        let Some(mut form) = HtmlForm::with_button(&self.html, button) else {
            panic!("{} has no button {button:?}:\n{}", self.url, self.html);
        };
        form.action = self.url.join(&form.action).unwrap().into();
        form
    }

    /// Returns why a form was refused, and the names of the fields that are marked.
    #[track_caller]
    pub fn refusal(&self) -> (String, Vec<String>) {
        refusal(&self.html).unwrap_or_else(|| panic!("nothing was refused:\n{}", self.html))
    }

    pub fn csrf_token(&self) -> String {
        csrf_token(&self.html).expect("the page has no form")
    }

    /// Checks that the HTML contains `words`, however its lines are broken.
    #[track_caller]
    pub fn assert_shows(&self, words: &str) {
        let on_one_line = self.html.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            on_one_line.contains(words),
            "{} does not show {words:?}:\n{}",
            self.url,
            self.html
        );
    }
}

#[derive(Clone)]
pub struct Browser {
    http: Client,
    site: Url,
    cookies: BTreeMap<String, String>,
}

impl Browser {
    pub fn new(server: &Server) -> Self {
        Self::at(&server.url, &server.http)
    }

    pub fn at(url: &str, http: &Client) -> Self {
        Self {
            http: http.clone(),
            site: url.parse().unwrap(),
            cookies: BTreeMap::new(),
        }
    }

    /// Takes its cookies to a server that has restarted at another port.
    pub fn moved_to(self, server: &Server) -> Self {
        Self {
            cookies: self.cookies,
            ..Self::new(server)
        }
    }

    /// Gets a path or a URL, and follows redirects.
    pub async fn open(&mut self, target: &str) -> WebPage {
        let response = self.get(target).await;
        self.follow_redirects(response).await
    }

    /// Posts a form, and follows redirects.
    pub async fn submit(&mut self, form: &HtmlForm) -> WebPage {
        let response = self.post(&form.action, &form.fields).await;
        self.follow_redirects(response).await
    }

    /// Signs in on the login page, and returns the page that follows. A token is a password too.
    pub async fn sign_in(&mut self, name: &str, password: &str) -> WebPage {
        let mut form = self.open("/login").await.form("Sign in");
        form.fill("name", name);
        form.fill("password", password);
        self.submit(&form).await
    }

    /// Gets a path or a URL, and follows no redirect.
    pub async fn get(&mut self, target: &str) -> WebPage {
        let request = self.http.get(self.resolve(target));
        self.send(request).await
    }

    /// Posts just these fields, and follows no redirect.
    pub async fn post(&mut self, target: &str, fields: &[(String, String)]) -> WebPage {
        let request = self.http.post(self.resolve(target)).form(fields);
        self.send(request).await
    }

    /// Takes the `kind` and `text` of the notice that the next page would show, if one waits.
    pub fn take_notice(&mut self) -> Option<Value> {
        let cookie = self.cookies.remove("xsieve_notice")?;
        let json = BASE64_URL_SAFE_NO_PAD.decode(cookie).unwrap();
        Some(serde_json::from_slice(&json).unwrap())
    }

    fn resolve(&self, target: &str) -> Url {
        let url = self.site.join(target).unwrap();
        assert_eq!(url.origin(), self.site.origin(), "{url} leaves the broker");
        url
    }

    async fn follow_redirects(&mut self, mut page: WebPage) -> WebPage {
        for _ in 0..5 {
            let Some(location) = page.location() else {
                return page;
            };
            page = self.get(location).await;
        }
        panic!("the redirects never end, at {}", page.url);
    }

    async fn send(&mut self, request: RequestBuilder) -> WebPage {
        let pairs: Vec<String> = self
            .cookies
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        let response = request
            .header(COOKIE, pairs.join("; "))
            .send()
            .await
            .unwrap();

        for header in response.headers().get_all(SET_COOKIE) {
            self.keep_cookie(header.to_str().unwrap());
        }

        WebPage {
            url: response.url().clone(),
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            html: response.text().await.unwrap(),
        }
    }

    fn keep_cookie(&mut self, header: &str) {
        let mut parts = header.split(';').map(str::trim);
        let (name, value) = parts.next().unwrap().split_once('=').unwrap();
        if parts.any(|attribute| attribute == "Max-Age=0") {
            self.cookies.remove(name);
        } else {
            self.cookies.insert(name.to_owned(), value.to_owned());
        }
    }
}

/// Starts a broker whose administrator has a feed, a subscription to the view `v`, and one alert.
pub async fn signed_in_with_an_alert() -> (Server, Browser) {
    let server = Server::start("watch_host = false");
    server.subscribe(json!({"kind": "feed"})).await;
    server.publish_overloaded(1).await;
    let mut browser = Browser::new(&server);
    browser.sign_in("admin", ADMIN).await;
    (server, browser)
}
