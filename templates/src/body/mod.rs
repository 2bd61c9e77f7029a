//! A template that a user wrote, for the body of a webhook.
//!
//! It runs apart from all other templates, with a budget. Only its own text is markup: whatever
//! `{{ … }}` prints is escaped on its way into the body, and no filter can prevent that.

mod output;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::thread;

use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior, Value};
use output::BodyOutput;
use serde::Serialize;
use serde::de::IgnoredAny;

const MAX_TEMPLATE_BYTES: usize = 16 << 10;
const MAX_BODY_BYTES: usize = 1 << 20;
/// A step also pays for 64 bytes of values, so this bounds memory too.
const FUEL: u64 = 500_000;
const MAX_RECURSION: usize = 20;
/// MiniJinja follows chains of operators and nested lists by recursion. The template's length and
/// `MAX_RECURSION` bound their depth, and this has room for it. Only the pages that are used count.
const STACK_BYTES: usize = 256 << 20;
const NAME: &str = "body";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escaping {
    Json,
    Form,
    /// This serves for XML and for HTML.
    Markup,
    Plain,
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the template is longer than 16 KiB")]
    TemplateTooLong,
    #[error("the template writes more than 1 MiB")]
    BodyTooLong,
    #[error("the template takes too many steps")]
    TooManySteps,
    #[error("the template does not give JSON: {0}")]
    NotJson(serde_json::Error),
    #[error("{0}")]
    Faulty(String),
}

/// MiniJinja's error holds the template's values, which must not leave the thread with their stack.
impl From<minijinja::Error> for BodyError {
    fn from(error: minijinja::Error) -> Self {
        match error.kind() {
            ErrorKind::OutOfFuel => Self::TooManySteps,
            _ => Self::Faulty(error.to_string()),
        }
    }
}

pub struct BodyTemplate<'a> {
    source: &'a str,
    escaping: Escaping,
}

impl Escaping {
    /// Gives `None` for a media type whose values cannot be made safe.
    pub fn for_media_type(media_type: &str) -> Option<Self> {
        let essence = media_type.split(';').next()?.trim().to_ascii_lowercase();
        let (_, subtype) = essence.split_once('/')?;
        match subtype.rsplit('+').next()? {
            "json" => Some(Self::Json),
            "x-www-form-urlencoded" => Some(Self::Form),
            "xml" | "html" => Some(Self::Markup),
            "plain" => Some(Self::Plain),
            _ => None,
        }
    }
}

impl<'a> BodyTemplate<'a> {
    pub fn new(source: &'a str, escaping: Escaping) -> Result<Self, BodyError> {
        if source.len() > MAX_TEMPLATE_BYTES {
            return Err(BodyError::TemplateTooLong);
        }
        Ok(Self { source, escaping })
    }

    /// The names that the template expects of its context.
    pub fn variables(&self) -> Result<BTreeSet<String>, BodyError> {
        with_deep_stack(|| {
            let environment = environment();
            let template = environment.template_from_named_str(NAME, self.source)?;
            let mut names = template.undeclared_variables(false);
            for (built_in, _) in environment.globals() {
                names.remove(built_in);
            }
            Ok(names.into_iter().collect())
        })
    }

    pub fn render(&self, context: &impl Serialize) -> Result<String, BodyError> {
        let context = Value::from(Serde(context));
        let body = with_deep_stack(|| self.render_here(context))?;
        if self.escaping == Escaping::Json {
            serde_json::from_str::<IgnoredAny>(&body).map_err(BodyError::NotJson)?;
        }
        Ok(body)
    }

    fn render_here(&self, context: Value) -> Result<String, BodyError> {
        let output = BodyOutput::new(self.escaping, MAX_BODY_BYTES);
        let mut environment = environment();
        let printer = output.clone();
        environment.set_formatter(move |out, state, value| printer.print(out, state, value));

        let template = environment.template_from_named_str(NAME, self.source)?;
        match template.render_captured_to(context, output.clone()) {
            Ok(_) => Ok(output.take_text()),
            Err(_) if output.has_overflowed() => Err(BodyError::BodyTooLong),
            Err(error) => Err(error.into()),
        }
    }
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(FUEL));
    environment.set_recursion_limit(MAX_RECURSION);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    // Many fields of a report are optional, and one that is missing must not lose the report.
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    // A namespace would let a loop nest a value without bound.
    environment.remove_global("namespace");
    // These two take time out of all proportion to their steps on a value that is deeply nested.
    environment.remove_global("debug");
    environment.remove_filter("pprint");
    environment
}

fn with_deep_stack<T: Send>(
    work: impl FnOnce() -> Result<T, BodyError> + Send,
) -> Result<T, BodyError> {
    let failure = || BodyError::Faulty("the template could not be run".into());
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let worker = builder.spawn_scoped(scope, work).map_err(|_| failure())?;
        worker.join().map_err(|_| failure())?
    })
}
