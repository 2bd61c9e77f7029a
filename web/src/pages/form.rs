//! A form that a browser posted.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::multipart::MultipartError;
use axum::extract::{FromRequest, FromRequestParts, Multipart, Request};
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::form_urlencoded;
use xsieve_broker::{Error, ErrorKind, digest, from_json};

use super::cookies::{SentCookies, csrf_token};
use crate::body::read_body;
use crate::http::content_type;
use crate::problem::Problem;
use crate::site::App;

/// The limit is high because a sample of a view's data travels in a form.
pub(super) const MAX_FORM_BYTES: usize = 16 << 20;

/// As an extractor, this takes only a form whose CSRF token is right. A clone costs little.
#[derive(Clone, Default)]
pub(super) struct Form {
    /// The path that it was posted to.
    action: String,
    /// The names and values, in the order of the page. A name can repeat.
    fields: Arc<[(String, String)]>,
    pub upload: Bytes,
    pub upload_name: String,
    has_right_token: bool,
}

impl FromRequestParts<App> for Form {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, _: &App) -> Result<Self, Problem> {
        match head.extensions.get::<Self>() {
            Some(form) if form.is_genuine() => Ok(form.clone()),
            _ => {
                let cause = "this form has expired, or cookies are off; go back and send it again";
                Err(Error::forbidden(cause).into())
            }
        }
    }
}

impl Form {
    /// Reads a request's body. `posting` does so once, and keeps the form as an extension.
    pub async fn receive(head: &Parts, body: Body) -> Result<Self, Problem> {
        let bytes = read_body(body, MAX_FORM_BYTES)
            .await
            .map_err(in_words_of_forms)?;
        let media_type = content_type(&head.headers);
        let mut form = if media_type.is_some_and(|kind| kind.type_() == mime::MULTIPART) {
            Self::multipart(Request::from_parts(head.clone(), bytes.into())).await?
        } else {
            Self {
                fields: form_urlencoded::parse(&bytes).into_owned().collect(),
                ..Self::default()
            }
        };

        let cookies = SentCookies::of(&head.headers);
        form.has_right_token = cookies
            .secret()
            .is_some_and(|secret| form.has_token_of(secret));
        form.action = head.uri.path().into();
        Ok(form)
    }

    async fn multipart(request: Request) -> Result<Self, Problem> {
        let unreadable = |error: MultipartError| Problem::new(error.status(), error.body_text());
        let mut parts = Multipart::from_request(request, &())
            .await
            .map_err(|rejection| Error::malformed(rejection.body_text()))?;

        let mut form = Self::default();
        let mut fields = Vec::new();
        while let Some(part) = parts.next_field().await.map_err(unreadable)? {
            if let Some(file_name) = part.file_name() {
                form.upload_name = file_name.into();
                form.upload = part.bytes().await.map_err(unreadable)?;
            } else {
                let name = part.name().unwrap_or_default().to_owned();
                let value = part.text().await.map_err(unreadable)?;
                fields.push((name, value));
            }
        }
        form.fields = fields.into();
        Ok(form)
    }

    /// Digests are compared, so that the time taken says nothing about the token.
    fn has_token_of(&self, secret: &str) -> bool {
        digest(csrf_token(secret).as_bytes()) == digest(self.text("csrf").as_bytes())
    }

    /// Whether it comes from a page that xsieve gave to this browser.
    pub fn is_genuine(&self) -> bool {
        self.has_right_token
    }

    pub fn action(&self) -> &str {
        &self.action
    }

    /// The path and query of the page that it was on.
    pub fn origin(&self) -> Option<&str> {
        self.get("back").filter(|path| is_own_path(path))
    }

    /// Two forms have the same fingerprint if one showing of a page sent them with the same values.
    /// A script's request has none, as it changes nothing.
    pub fn fingerprint(&self) -> Option<String> {
        self.filled("once")?;
        let whole = json!([self.action, *self.fields, digest(&self.upload)]);
        Some(digest(whole.to_string()))
    }

    /// Every value of a field that repeats.
    pub fn all(&self, name: &str) -> Vec<&str> {
        self.fields
            .iter()
            .filter(|(field, _)| field == name)
            .map(|(_, value)| value.as_str())
            .collect()
    }

    /// A field as it was typed, which may be blank.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.fields.iter().find(|(field, _)| field == name)?;
        Some(value)
    }

    /// A field as it was typed. It is empty if it is missing.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// A field, trimmed. It is `None` if it is blank.
    pub fn filled(&self, name: &str) -> Option<&str> {
        non_blank(self.text(name))
    }

    /// Whether a box is ticked, or a field is not blank.
    pub fn has(&self, name: &str) -> bool {
        self.filled(name).is_some()
    }

    pub fn names(&self, name: &str) -> Vec<String> {
        names_in(self.text(name))
    }

    /// A whole number. Any other text stays text, for the broker to refuse in its own words.
    pub fn number(&self, name: &str) -> Value {
        let Some(text) = self.filled(name) else {
            return Value::Null;
        };
        match text.parse::<u32>() {
            Ok(number) => number.into(),
            Err(_) => text.into(),
        }
    }

    /// These fields as an object, in which a blank is null.
    pub fn object(&self, names: &[&str]) -> Value {
        names
            .iter()
            .map(|&name| (name, self.filled(name)))
            .collect()
    }

    /// Reads these fields as the API would read them from JSON.
    pub fn read<T: DeserializeOwned>(&self, names: &[&str]) -> Result<T, Error> {
        from_json(self.object(names))
    }

    /// Reads one field as the API would read it from JSON.
    pub fn parse<T: DeserializeOwned>(&self, name: &str) -> Result<T, Error> {
        from_json(self.filled(name).into()).map_err(|error| Error::invalid_field(name, error))
    }

    /// What a page put into a hidden field as JSON, to get it back.
    pub fn carried<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let json = self.filled(name).unwrap_or("null");
        serde_json::from_str(json).map_err(|error| {
            Error::malformed(format!("the form's field {name} is damaged: {error}"))
        })
    }

    /// A field such as `remove:2`, split into its choice and that choice's argument.
    pub fn choice(&self, name: &str) -> (&str, Option<&str>) {
        let text = self.text(name);
        match text.split_once(':') {
            Some((choice, argument)) => (choice, Some(argument)),
            None => (text, None),
        }
    }

    /// A table whose columns are fields that repeat. It ends with its shortest column.
    pub fn rows<const N: usize>(&self, names: [&str; N]) -> Vec<[&str; N]> {
        let columns = names.map(|name| self.all(name));
        let length = columns.iter().map(Vec::len).min().unwrap_or(0);
        (0..length)
            .map(|row| columns.each_ref().map(|column| column[row]))
            .collect()
    }
}

fn in_words_of_forms(error: Error) -> Error {
    if !error.is(ErrorKind::TooLarge) {
        return error;
    }
    Error::too_large(format!(
        "a form can carry {} MiB at most, so nothing was done; \
         go back and choose less, or use the command line",
        MAX_FORM_BYTES >> 20
    ))
}

/// A browser takes `//host` and `/\host` for another site, and skips tabs and line breaks in them.
pub(super) fn is_own_path(path: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_graphic() && character != '\\';
    path.starts_with('/') && !path.starts_with("//") && path.chars().all(is_plain)
}

/// A text, trimmed, unless nothing is left of it.
pub(super) fn non_blank(text: &str) -> Option<&str> {
    let text = text.trim();
    if text.is_empty() { None } else { Some(text) }
}

/// The names in a list, whether commas or spaces separate them.
pub(crate) fn names_in(text: &str) -> Vec<String> {
    text.split(|character: char| character == ',' || character.is_whitespace())
        .filter(|name| !name.is_empty())
        .map(String::from)
        .collect()
}
