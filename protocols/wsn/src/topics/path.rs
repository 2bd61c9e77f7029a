//! One alternative of a topic expression, as an XPath.
//!
//! The XPath is tried on a topic's document (`ViewPath::document`). With `t` bound to `urn:t`, the
//! path `t:a//*` becomes `/*[@namespace = 'urn:t'] and /a//*/@topic`.

use std::collections::BTreeMap;

use xsieve_broker::ViewPath as Topic;
use xsieve_formats::inspect::literal;
use xsieve_formats::is_name;

pub(super) struct TopicPath {
    pub xpath: String,
    /// A path without a wildcard names one topic.
    pub topic: Option<Topic>,
}

/// Resolves prefixes, and notes which ones an expression uses.
pub(super) struct Prefixes<'p> {
    in_scope: &'p BTreeMap<String, String>,
    pub used: BTreeMap<String, String>,
}

impl<'p> Prefixes<'p> {
    pub fn new(in_scope: &'p BTreeMap<String, String>) -> Self {
        Self {
            in_scope,
            used: BTreeMap::new(),
        }
    }

    /// The empty prefix needs no binding, and then stands for no namespace.
    fn resolve(&mut self, prefix: &str) -> Option<String> {
        let namespace = match self.in_scope.get(prefix) {
            Some(namespace) => namespace.clone(),
            None if prefix.is_empty() => String::new(),
            None => return None,
        };
        if !namespace.is_empty() {
            self.used.insert(prefix.into(), namespace.clone());
        }
        Some(namespace)
    }
}

impl TopicPath {
    /// The error continues a sentence that starts with the expression.
    pub fn parse(text: &str, prefixes: &mut Prefixes<'_>) -> Result<Self, &'static str> {
        let (prefix, path) = match text.split_once(':') {
            Some((prefix, path)) if !prefix.contains('/') => (prefix, path),
            _ => ("", text),
        };
        let namespace = prefixes
            .resolve(prefix)
            .ok_or("has a prefix that is not bound")?;

        let steps = read_steps(path, &namespace, prefixes)?;
        let is_concrete = steps.iter().all(|step| is_name(step));
        let path = steps.join("/");

        let xpath = format!(
            "/*[@namespace = {}] and /{path}/@topic",
            literal(&namespace)
        );
        let topic = is_concrete.then_some(Topic { namespace, path });
        Ok(Self { xpath, topic })
    }
}

/// Gives the steps without their prefixes. An empty step stands between the two slashes of `//`.
fn read_steps<'t>(
    path: &'t str,
    namespace: &str,
    prefixes: &mut Prefixes<'_>,
) -> Result<Vec<&'t str>, &'static str> {
    let mut written: Vec<&str> = path.split('/').collect();
    let starts_at_any_depth = path.starts_with("//");
    if starts_at_any_depth {
        // Splitting gave two empty steps, where `//` in the middle of a path gives one.
        written.remove(0);
    }

    let mut steps = Vec::new();
    for (index, step) in written.iter().enumerate() {
        let step = without_prefix(step, namespace, prefixes)?;
        let is_first = index == 0;
        let is_followed = written.get(index + 1).is_some_and(|next| !next.is_empty());
        let is_valid = match step {
            "" => is_followed && (!is_first || starts_at_any_depth),
            "." => !is_first,
            "*" => true,
            name => is_name(name),
        };
        if !is_valid {
            return Err("is not a path of names");
        }
        steps.push(step);
    }
    Ok(steps)
}

fn without_prefix<'t>(
    step: &'t str,
    root_namespace: &str,
    prefixes: &mut Prefixes<'_>,
) -> Result<&'t str, &'static str> {
    let Some((prefix, local_name)) = step.split_once(':') else {
        return Ok(step);
    };
    if prefixes.resolve(prefix).as_deref() != Some(root_namespace) {
        return Err(
            "has a child topic in another namespace than its root's, which is not supported",
        );
    }
    Ok(local_name)
}
