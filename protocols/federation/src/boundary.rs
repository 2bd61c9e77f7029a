//! What of a publication may leave the site. Whatever cannot be decided stays in.

use std::collections::{BTreeMap, HashSet};

use xsieve_broker::{Mode, Time, ViewSpec, record_alone, with_namespaces};
use xsieve_filter::{Document, Node, Options, OverBudget, Records, XPath};

use crate::words;

pub struct Boundary {
    filter: Option<XPath>,
    /// Each with whether it starts at the root.
    withheld: Vec<(XPath, bool)>,
}

fn upward(doc: &Document, node: Node) -> impl Iterator<Item = Node> {
    std::iter::successors(Some(node), |&node| doc.parent(node))
}

fn elements(doc: &Document) -> impl Iterator<Item = Node> {
    let mut waiting = vec![Node::ROOT];
    std::iter::from_fn(move || {
        waiting
            .pop()
            .inspect(|&node| waiting.extend(doc.elements_in(node)))
    })
}

/// Of a union, so that one that starts at the root is tried only once.
fn branches(union: &str) -> Vec<&str> {
    let (mut depth, mut quote) = (0, None);
    let is_bar = |c| {
        match (quote, c) {
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '\'' | '"') => quote = Some(c),
            (None, '[' | '(') => depth += 1,
            (None, ']' | ')') => depth -= 1,
            (None, _) => return c == '|' && depth == 0,
        }
        false
    };
    union.split(is_bar).map(str::trim).collect()
}

fn over_budget(_: OverBudget) -> String {
    "its filter or withheld fields exceed their step budget".into()
}

impl Boundary {
    pub fn new(
        filter: Option<&str>,
        withhold: &[String],
        namespaces: &BTreeMap<String, String>,
    ) -> Result<Self, String> {
        let options = with_namespaces(&Options::new(), namespaces);
        let path = |field: &str, text: &str| match XPath::with_options(text, &options) {
            Ok(xpath) if xpath.selects_nodes() => Ok(xpath),
            Ok(_) => Err(format!(
                "{field} must be a path that selects nodes, which {text:?} is not"
            )),
            Err(error) => Err(format!("{field}: {error}")),
        };
        let field = |text: &str| {
            let is_name = text
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.:".contains(c))
                && !text.starts_with('.');
            let both = if is_name {
                format!("{text} | @{text}")
            } else {
                text.into()
            };
            Ok((path("withhold", &both)?, text.starts_with('/')))
        };
        Ok(Self {
            filter: filter.map(|text| path("filter", text)).transpose()?,
            withheld: withhold
                .iter()
                .flat_map(|text| branches(text))
                .map(field)
                .collect::<Result<_, String>>()?,
        })
    }

    pub(crate) fn check(&self, view: &ViewSpec) -> Result<(), String> {
        let is_fit = self.filter.is_none() || view.split.is_some() || view.mode != Mode::Snapshot;
        is_fit.then_some(()).ok_or(
            "filter needs the view to have a split, or one match would export everything".into(),
        )
    }

    /// What crosses, as XML. A snapshot keeps its root even if no record passes, since that is news
    /// too.
    pub(crate) fn apply(
        &self,
        docs: &mut [Document],
        view: &ViewSpec,
        at: Time,
    ) -> Result<String, String> {
        let options = with_namespaces(&Options::new(), &view.namespaces);
        let split =
            XPath::with_options(view.split.as_deref().unwrap_or("/*"), &options).map_err(words)?;
        let mut xml = String::new();
        for doc in docs {
            doc.set_time(at.seconds());
            let withheld = self.withheld_in(doc).map_err(over_budget)?;
            if withheld.contains(&doc.root_element()) {
                return Err("withhold takes out the whole document".into());
            }
            let Some(filter) = &self.filter else {
                xml += &doc.to_xml_without(|node| withheld.contains(&node));
                continue;
            };
            let records =
                Records::new(doc, &split.on(doc).select(Node::ROOT).map_err(over_budget)?);
            let passes = match view.mode {
                Mode::Snapshot => selected(filter, doc, &records)?,
                _ => (0..records.nodes().len())
                    .map(|own| matches_alone(filter, doc, &records, own, at))
                    .collect::<Result<_, _>>()?,
            };
            if view.mode == Mode::Snapshot || passes.contains(&true) {
                let frame = Frame::around(doc, &records, &passes);
                let crosses = |node| {
                    records.containing(node).is_some_and(|own| passes[own])
                        || frame.holds(doc, node)
                };
                xml += &doc.to_xml_without(|node| withheld.contains(&node) || !crosses(node));
            }
        }
        Ok(xml)
    }

    fn withheld_in(&self, doc: &Document) -> Result<HashSet<Node>, OverBudget> {
        let mut nodes = HashSet::new();
        for (xpath, is_absolute) in &self.withheld {
            let mut evaluation = xpath.on(doc);
            for context in elements(doc).take(if *is_absolute { 1 } else { usize::MAX }) {
                nodes.extend(evaluation.select(context)?);
            }
        }
        Ok(nodes)
    }
}

/// A selected node lets its record pass. One that is in no record lets all pass that it holds.
fn selected(filter: &XPath, doc: &Document, records: &Records<'_>) -> Result<Vec<bool>, String> {
    let (mut passes, mut outside) = (vec![false; records.nodes().len()], HashSet::new());
    for node in filter.on(doc).select(Node::ROOT).map_err(over_budget)? {
        match records.containing(node) {
            Some(record) => passes[record] = true,
            None => drop(outside.insert(node)),
        }
    }
    for (record, passes) in records.nodes().zip(&mut passes) {
        *passes |= upward(doc, record).any(|node| outside.contains(&node));
    }
    Ok(passes)
}

/// As for subscriptions, so that batching changes nothing.
fn matches_alone(
    filter: &XPath,
    doc: &Document,
    records: &Records<'_>,
    record: usize,
    at: Time,
) -> Result<bool, String> {
    let (event, node) = record_alone(doc, records, record, at).map_err(words)?;
    Ok(selected(filter, &event, &Records::new(&event, &[node]))?.contains(&true))
}

/// What stands around the passing records, as in their events: their ancestors, with attributes and
/// text-only children.
#[derive(Default)]
struct Frame {
    nodes: HashSet<Node>,
    leaves: HashSet<Node>,
}

impl Frame {
    fn around(doc: &Document, records: &Records<'_>, passes: &[bool]) -> Self {
        let mut frame = Self::default();
        for (record, _) in records.nodes().zip(passes).filter(|own| *own.1) {
            for ancestor in upward(doc, record).skip(1) {
                if !frame.nodes.insert(ancestor) {
                    break;
                }
                let is_record = |node| {
                    records
                        .containing(node)
                        .is_some_and(|own| records.node(Some(own)) == node)
                };
                frame.nodes.extend(doc.attributes_of(ancestor));
                frame.leaves.extend(
                    doc.elements_in(ancestor)
                        .filter(|&own| !is_record(own) && doc.elements_in(own).next().is_none()),
                );
            }
        }
        frame.nodes.insert(doc.root_element());
        frame
    }

    fn holds(&self, doc: &Document, node: Node) -> bool {
        self.nodes.contains(&node)
            || upward(doc, node)
                .take(2)
                .any(|own| self.leaves.contains(&own))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SITE: &str = "<c id='1'><!--x--><name>N</name><keys><k>s</k></keys>\
        <g n='x'><h n='a' vo='atlas' owner='ada'><owner>ada</owner><m n='pw'>1</m><m n='load'>2</m></h><h n='b' vo='cms'/></g>\
        <g n='y'><note>y</note><h n='c' vo='cms'/></g></c>";

    fn crossing(mode: Mode, filter: Option<&str>, withhold: &[&str]) -> Result<String, String> {
        let withhold: Vec<_> = withhold.iter().map(|own| own.to_string()).collect();
        let view = ViewSpec {
            mode,
            split: Some("//h".into()),
            ..ViewSpec::default()
        };
        let xml = Boundary::new(filter, &withhold, &BTreeMap::new())?.apply(
            &mut [Document::parse(SITE).unwrap()],
            &view,
            Time::default(),
        )?;
        Ok(xml.replace('"', "'"))
    }

    #[test]
    fn only_passing_records_cross_with_what_their_events_would_hold() {
        let expected =
            "<c id='1'><name>N</name><g n='x'><h n='a' vo='atlas'><m n='load'>2</m></h></g></c>";
        for mode in [Mode::Snapshot, Mode::Stream] {
            assert_eq!(
                crossing(
                    mode,
                    Some("//h/@vo[. = 'atlas']"),
                    &["owner", "m[@n = 'pw']"]
                )
                .unwrap(),
                expected
            );
        }
        let group = "<c id='1'><name>N</name><g n='y'><note>y</note><h n='c' vo='cms'/></g></c>";
        assert_eq!(
            crossing(Mode::Snapshot, Some("//g[@n = 'y']"), &[]).unwrap(),
            group
        );
        assert_eq!(crossing(Mode::Snapshot, None, &[]).unwrap(), SITE);
    }

    #[test]
    fn a_snapshot_in_which_nothing_passes_is_empty_and_a_stream_is_silent() {
        assert_eq!(
            crossing(Mode::Snapshot, Some("//h[@vo = 'none']"), &[]).unwrap(),
            "<c></c>"
        );
        assert_eq!(
            crossing(Mode::Stream, Some("//h[@vo = 'none']"), &[]).unwrap(),
            ""
        );
    }

    #[test]
    fn a_record_of_a_stream_does_not_pass_for_its_neighbour() {
        assert!(
            !crossing(Mode::Stream, Some("//h[//@vo = 'atlas']"), &[])
                .unwrap()
                .contains("cms")
        );
        assert_eq!(crossing(Mode::Stream, Some("//note"), &[]).unwrap(), "");
        assert!(
            crossing(Mode::Stream, Some("//g[note]"), &[])
                .unwrap()
                .contains("n='c'")
        );
    }

    #[test]
    fn a_field_is_withheld_however_it_is_written() {
        for fields in [
            &["owner"][..],
            &["@owner", "//owner"],
            &["/c/g/h[m | x or @n = ']|']/@owner | owner"],
            &["h/@owner", "owner/text()"],
        ] {
            assert!(
                !crossing(Mode::Snapshot, None, fields)
                    .unwrap()
                    .contains("ada"),
                "{fields:?}"
            );
        }
    }

    #[test]
    fn what_would_let_everything_through_is_refused() {
        assert!(
            crossing(Mode::Snapshot, Some("//@vo = 'atlas'"), &[])
                .unwrap_err()
                .contains("must be a path")
        );
        assert!(
            crossing(Mode::Snapshot, None, &["'owner'"])
                .unwrap_err()
                .contains("must be a path")
        );
        assert!(
            crossing(Mode::Snapshot, None, &["c"])
                .unwrap_err()
                .contains("whole document")
        );
        let unsplit = Boundary::new(Some("//h"), &[], &BTreeMap::new())
            .unwrap()
            .check(&ViewSpec::default());
        assert!(unsplit.unwrap_err().contains("split"));
    }
}
