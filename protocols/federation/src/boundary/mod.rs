//! What of a publication may leave the site. Whatever cannot be decided stays in.

mod selection;
mod verdicts;
mod withheld;

use std::collections::BTreeMap;

use selection::{Frame, passing_alone, passing_together};
pub(crate) use verdicts::KeyChanges;
use verdicts::{Verdicts, records_in_copy};
use withheld::Withheld;
use xsieve_broker::{
    Error, FramedRecords, Mode, Result, Time, ViewSpec, WITHDRAWN, is_withdrawal, read_stored,
    with_namespaces,
};
use xsieve_filter::{Document, Node, Options, OverBudget, Reader, Records, XPath};
use xsieve_formats::with_labels;

pub struct Boundary {
    filter: Option<XPath>,
    withheld: Withheld,
}

/// What crosses of one publication.
pub(crate) struct Crossing {
    pub xml: String,
    /// It is empty unless a filter screens a view in update mode.
    pub keys: KeyChanges,
}

impl Boundary {
    pub fn new(
        filter: Option<&str>,
        withhold: &[String],
        namespaces: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let options = with_namespaces(&Options::new(), namespaces);
        let filter = match filter {
            Some(text) => Some(compile_path("filter", text, &options)?),
            None => None,
        };
        let withheld = Withheld::new(withhold, &options)?;
        Ok(Self { filter, withheld })
    }

    pub(crate) fn check(&self, view: &ViewSpec) -> Result {
        let is_one_record = view.mode == Mode::Snapshot && view.split.is_none();
        if self.filter.is_some() && is_one_record {
            let cause =
                "filter needs the view to have a split, or one match would export everything";
            return Err(Error::invalid_setting("filter", cause));
        }
        Ok(())
    }

    pub(crate) fn apply(
        &self,
        documents: &mut [Document],
        view: &ViewSpec,
        at: Time,
    ) -> Result<Crossing> {
        let split = view.compile_split()?;

        let mut xml = String::new();
        let mut verdicts = Verdicts::default();
        for document in documents {
            document.set_time(at.seconds());
            xml += &self.apply_to_document(document, &split, view, at, &mut verdicts)?;
        }
        Ok(Crossing {
            xml,
            keys: verdicts.sorted(),
        })
    }

    /// Gives the document that takes back records, as they last crossed. More may be withheld by
    /// now.
    pub(crate) fn withdrawal_of(&self, group: &FramedRecords) -> Result<String> {
        let mut as_crossed = group.frame.opening.clone();
        as_crossed.extend(group.records.iter().map(|(_, record)| record.as_str()));
        as_crossed += &group.frame.closing;

        let mut xml = String::new();
        for document in read_stored(as_crossed.as_bytes())? {
            let withheld = self.withheld.nodes_in(&document).map_err(over_budget)?;
            xml += &document.to_xml_without(|node| withheld.contains(&node));
        }
        let mark = [(WITHDRAWN.into(), "true".into())];
        let reader = Reader::new().max_bytes(usize::MAX).max_depth(usize::MAX);
        let marked = with_labels(xml.as_bytes(), &mark, &reader)?;
        String::from_utf8(marked).map_err(Error::internal_from)
    }

    fn apply_to_document(
        &self,
        document: &Document,
        split: &XPath,
        view: &ViewSpec,
        at: Time,
        verdicts: &mut Verdicts,
    ) -> Result<String> {
        let withheld = self.withheld.nodes_in(document).map_err(over_budget)?;
        if withheld.contains(&document.root_element()) {
            return Err(Error::invalid_setting(
                "withhold",
                "withhold takes out the whole document",
            ));
        }
        let Some(filter) = &self.filter else {
            return Ok(document.to_xml_without(|node| withheld.contains(&node)));
        };

        let record_nodes = split.on(document).select(Node::ROOT).map_err(over_budget)?;
        let records = Records::new(document, &record_nodes);
        let passes = match view.mode {
            Mode::Snapshot => passing_together(filter, document, &records)?,
            // What another site has withdrawn is withdrawn here too, if it ever crossed.
            _ if is_withdrawal(document) => vec![false; records.nodes().len()],
            _ => passing_alone(filter, &records, at)?,
        };

        let frame = Frame::around(document, &records, &passes);
        let is_omitted = |node| {
            let is_in_passing_record = records.containing(node).is_some_and(|index| passes[index]);
            withheld.contains(&node) || !(is_in_passing_record || frame.holds(document, node))
        };
        // A snapshot keeps its root even if no record passes, since that is news too.
        let mut xml = String::new();
        if view.mode == Mode::Snapshot || passes.contains(&true) {
            xml = document.to_xml_without(is_omitted);
        }

        if view.mode == Mode::Update {
            let mut crossing = vec![None; passes.len()];
            if !xml.is_empty() {
                let copy = read_stored(xml.as_bytes())?.pop().unwrap_or_default();
                crossing = records_in_copy(document, &records, &copy, is_omitted);
            }
            verdicts.add(document, &records, crossing, view)?;
        }
        Ok(xml)
    }
}

/// `setting` names where the text is from, for the error.
fn compile_path(setting: &str, text: &str, options: &Options) -> Result<XPath> {
    let xpath = XPath::with_options(text, options)
        .map_err(|error| Error::invalid_expression(setting, error))?;
    if !xpath.selects_nodes() {
        let message = format!("{setting} must be a path that selects nodes, which {text:?} is not");
        return Err(Error::invalid_setting(setting, message));
    }
    Ok(xpath)
}

fn over_budget(_: OverBudget) -> Error {
    Error::invalid("its filter or withheld fields exceed their step budget")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SITE: &str = "<c id='1'><!--x--><name>N</name><keys><k>s</k></keys>\
        <g n='x'>\
        <h n='a' vo='atlas' owner='ada'><owner>ada</owner><m n='pw'>1</m><m n='load'>2</m></h>\
        <h n='b' vo='cms'/>\
        </g>\
        <g n='y'><note>y</note><h n='c' vo='cms'/></g></c>";

    fn crossing(mode: Mode, filter: Option<&str>, withhold: &[&str]) -> Result<String> {
        let withhold: Vec<String> = withhold.iter().map(|field| field.to_string()).collect();
        let boundary = Boundary::new(filter, &withhold, &BTreeMap::new())?;
        let view = ViewSpec {
            mode,
            split: Some("//h".into()),
            ..ViewSpec::default()
        };
        let mut documents = [Document::parse(SITE).unwrap()];
        let crossing = boundary.apply(&mut documents, &view, Time::default())?;
        Ok(crossing.xml.replace('"', "'"))
    }

    fn filtered(mode: Mode, filter: &str) -> String {
        crossing(mode, Some(filter), &[]).unwrap()
    }

    #[test]
    fn only_passing_records_cross_with_what_their_events_would_hold() {
        let filter = Some("//h/@vo[. = 'atlas']");
        let withhold = ["owner", "m[@n = 'pw']"];
        let host =
            "<c id='1'><name>N</name><g n='x'><h n='a' vo='atlas'><m n='load'>2</m></h></g></c>";
        for mode in [Mode::Snapshot, Mode::Stream] {
            assert_eq!(crossing(mode, filter, &withhold).unwrap(), host);
        }

        let group = "<c id='1'><name>N</name><g n='y'><note>y</note><h n='c' vo='cms'/></g></c>";
        assert_eq!(filtered(Mode::Snapshot, "//g[@n = 'y']"), group);
        assert_eq!(crossing(Mode::Snapshot, None, &[]).unwrap(), SITE);
    }

    #[test]
    fn a_snapshot_in_which_nothing_passes_is_empty_and_a_stream_is_silent() {
        assert_eq!(filtered(Mode::Snapshot, "//h[@vo = 'none']"), "<c></c>");
        assert_eq!(filtered(Mode::Stream, "//h[@vo = 'none']"), "");
    }

    #[test]
    fn a_record_of_a_stream_does_not_pass_for_its_neighbour() {
        assert!(!filtered(Mode::Stream, "//h[//@vo = 'atlas']").contains("cms"));
        assert_eq!(filtered(Mode::Stream, "//note"), "");
        assert!(filtered(Mode::Stream, "//g[note]").contains("n='c'"));
    }

    #[test]
    fn records_that_share_their_ancestors_are_withdrawn_in_one_document() {
        let boundary = Boundary::new(Some("//h"), &["owner".into()], &BTreeMap::new()).unwrap();
        let view = ViewSpec {
            mode: Mode::Update,
            split: Some("//h".into()),
            key: Some("@n".into()),
            ..ViewSpec::default()
        };
        let xml = "<c><g><h n='a' owner='x'/><h n='b'/><note>late</note></g><name>N</name></c>";
        let mut documents = [Document::parse(xml).unwrap()];
        let crossing = boundary.apply(&mut documents, &view, Time::default());

        let [group] = &crossing.unwrap().keys.passing[..] else {
            panic!("both records have one frame");
        };
        let withdrawal = boundary.withdrawal_of(group).unwrap();
        assert_eq!(
            withdrawal.replace('"', "'"),
            "<c xsieve-withdrawn='true'><name>N</name><g><note>late</note>\
             <h n='a'/><h n='b'/></g></c>"
        );
    }

    #[test]
    fn a_field_is_withheld_however_it_is_written() {
        let spellings: [&[&str]; 4] = [
            &["owner"],
            &["@owner", "//owner"],
            &["/c/g/h[m | x or @n = ']|']/@owner | owner"],
            &["h/@owner", "owner/text()"],
        ];
        for fields in spellings {
            let xml = crossing(Mode::Snapshot, None, fields).unwrap();
            assert!(!xml.contains("ada"), "{fields:?}");
        }
    }

    #[test]
    fn what_would_let_everything_through_is_refused() {
        let refusal = |filter, withhold| {
            crossing(Mode::Snapshot, filter, withhold)
                .unwrap_err()
                .to_string()
        };
        assert!(refusal(Some("//@vo = 'atlas'"), &[]).contains("must be a path"));
        assert!(refusal(None, &["'owner'"]).contains("must be a path"));
        assert!(refusal(None, &["c"]).contains("whole document"));

        let boundary = Boundary::new(Some("//h"), &[], &BTreeMap::new()).unwrap();
        let unsplit = ViewSpec::default();
        let error = boundary.check(&unsplit).unwrap_err();
        assert!(error.to_string().contains("split"));
        assert_eq!(error.field(), Some("filter"));
    }
}
