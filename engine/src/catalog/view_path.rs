//! A view's name as a path of XML names, for protocols that address data that way.
//!
//! Every view has a path, and every path names a view: `jobs/done` is the view `jobs.done`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_filter::Document;

use super::View;

#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[schema(as = Topic)]
pub struct ViewPath {
    /// Empty for none.
    pub namespace: String,
    /// XML names, parted by slashes.
    pub path: String,
}

/// As SQL/XML writes a sign that a name cannot hold.
fn escaped(c: char) -> String {
    format!("_x{:04X}_", u32::from(c))
}

fn unescaped(step: &str) -> String {
    let mut pieces = step.split("_x");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        let sign = piece.split_once('_').and_then(|(code, rest)| {
            Some((char::from_u32(u32::from_str_radix(code, 16).ok()?)?, rest))
        });
        match sign {
            Some((sign, rest)) => format!("{done}{sign}{rest}"),
            None => format!("{done}_x{piece}"),
        }
    })
}

/// Tells apart topics of one name in several namespaces, in the same way on every broker.
fn suffix(namespace: &str) -> String {
    format!("@{:06x}", super::fingerprint(&namespace) >> 8)
}

impl ViewPath {
    /// A dot within a step is escaped, as it would part two steps.
    pub fn view_name(&self) -> String {
        let steps: Vec<String> = self
            .path
            .split('/')
            .map(|step| unescaped(&step.replace('.', "\0")).replace('\0', &escaped('.')))
            .collect();
        steps.join(".")
            + &if self.namespace.is_empty() {
                String::new()
            } else {
                suffix(&self.namespace)
            }
    }

    pub fn of_view(name: &str, namespace: Option<&str>) -> Self {
        let within = namespace
            .and_then(|namespace| Some((namespace, name.strip_suffix(&suffix(namespace))?)));
        let (namespace, name) = within.unwrap_or(("", name));
        let step = |step: &str| {
            let fits = |at: usize, c: char| {
                Document::parse(format!("<{}{c}/>", &"a"[..at.min(1)])).is_ok()
            };
            let signs = step.char_indices().map(|(at, c)| {
                if c.is_ascii_alphabetic() || fits(at, c) {
                    c.into()
                } else {
                    escaped(c)
                }
            });
            signs.collect::<String>().replace(&escaped('.'), ".")
        };
        let path = match name.split('.').any(str::is_empty) {
            true => step(name).replace('.', "_x2E_"),
            false => name.split('.').map(step).collect::<Vec<_>>().join("/"),
        };
        Self {
            namespace: namespace.into(),
            path,
        }
    }

    /// The path as nested elements, the last of which has the attribute `topic`. A set of topics is
    /// an XPath on this.
    pub fn document(&self) -> Document {
        let namespace = self
            .namespace
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('"', "&quot;");
        let steps: Vec<&str> = self.path.split('/').collect();
        let (root, inner) = (
            steps[0],
            steps[1..]
                .iter()
                .map(|step| format!("><{step}"))
                .collect::<String>(),
        );
        let ends: String = steps
            .iter()
            .rev()
            .map(|step| format!("</{step}>"))
            .collect();
        Document::parse(format!(
            "<{root} namespace=\"{namespace}\"{inner} topic=''>{ends}"
        ))
        .unwrap_or_default()
    }
}

impl View {
    pub fn path(&self) -> &(ViewPath, Document) {
        self.path.get_or_init(|| {
            let topic = ViewPath::of_view(self.name(), self.spec().path_namespace.as_deref());
            (topic.clone(), topic.document())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_and_its_view_lead_to_each_other() {
        for (name, path) in [
            ("jobs.done", "jobs/done"),
            ("1st.a+b", "_x0031_st/a_x002B_b"),
            ("v1_x002E_2.é-1", "v1.2/é-1"),
            ("a..b", "a_x2E__x2E_b"),
        ] {
            let topic = ViewPath::of_view(name, None);
            assert_eq!(
                (topic.path.as_str(), topic.view_name().as_str()),
                (path, name)
            );
        }
        let topic = ViewPath {
            namespace: "urn:a".into(),
            path: "jobs/done".into(),
        };
        assert_eq!(ViewPath::of_view(&topic.view_name(), Some("urn:a")), topic);
    }
}
