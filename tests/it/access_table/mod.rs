//! The table of who may use each route, `tests/it/access.txt`.
//!
//! [`coverage`] checks that the table has every route. [`walk`] tries each rule as each visitor,
//! on the [`things`] of the user ada.

mod coverage;
mod things;
mod walk;

use reqwest::Method;

const TABLE: &str = include_str!("../access.txt");

#[derive(Clone, Copy, Debug, PartialEq)]
enum Visitor {
    Nobody,
    Subscriber,
    Publisher,
    /// Ada is a publisher too, and owns all that the rules name.
    Ada,
    Admin,
}

/// The head of the table explains each of these.
#[derive(Clone, Copy, PartialEq)]
enum Audience {
    Anyone,
    Secret,
    User,
    Publisher,
    Admin,
    Owner,
    Reader,
}

impl Audience {
    fn named(name: &str) -> Self {
        match name {
            "anyone" => Self::Anyone,
            "secret" => Self::Secret,
            "user" => Self::User,
            "publisher" => Self::Publisher,
            "admin" => Self::Admin,
            "owner" => Self::Owner,
            "reader" => Self::Reader,
            _ => panic!("the table has the unknown audience {name:?}"),
        }
    }

    fn includes(self, visitor: Visitor) -> bool {
        match self {
            Self::Anyone => true,
            Self::Secret => false,
            Self::User => visitor != Visitor::Nobody,
            Self::Publisher => !matches!(visitor, Visitor::Nobody | Visitor::Subscriber),
            Self::Admin => visitor == Visitor::Admin,
            Self::Owner => visitor == Visitor::Ada,
            Self::Reader => matches!(visitor, Visitor::Ada | Visitor::Admin),
        }
    }
}

/// A line of the table. Its path and its body may name things in braces.
pub struct AccessRule {
    audience: Audience,
    pub method: Method,
    pub path: &'static str,
    pub body: &'static str,
}

impl AccessRule {
    pub fn all() -> Vec<Self> {
        let is_rule = |line: &&str| !line.is_empty() && !line.starts_with('#');
        TABLE.lines().filter(is_rule).map(Self::read).collect()
    }

    fn read(line: &'static str) -> Self {
        let (audience, rest) = first_word(line);
        let (method, rest) = first_word(rest);
        let (path, body) = first_word(rest);
        Self {
            audience: Audience::named(audience),
            method: method.parse().unwrap(),
            path,
            body,
        }
    }
}

/// Returns the first word, and what follows it.
fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
    (word, rest.trim_start())
}
