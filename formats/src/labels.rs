//! Saying where documents came from, by attributes on their roots. Every event carries those.

use xsieve_filter::{Reader, XmlError};

use crate::Markup;

/// Each label's name must be an XML name. An attribute that a root has already stays as it is.
pub fn with_labels(
    xml: &[u8],
    labels: &[(String, String)],
    reader: &Reader,
) -> Result<Vec<u8>, XmlError> {
    let mut labelled = Vec::with_capacity(xml.len());
    for doc in reader.documents(xml) {
        let doc = doc?;
        let root = doc.root_element();
        let written = doc.to_xml(root);
        let name_end = written.find([' ', '/', '>']).unwrap_or(written.len());
        let (opening, rest) = written.split_at(name_end);

        let mut start = Markup::default();
        start.open(opening.trim_start_matches('<'));
        for (name, value) in labels {
            let has_this_name = |attribute| doc.local_name(attribute) == name;
            if !doc.attributes_of(root).any(has_this_name) {
                start.attribute(name, value);
            }
        }
        labelled.extend(start.unfinished().bytes());
        labelled.extend(rest.bytes());
    }
    Ok(labelled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_root_gets_the_labels_that_it_lacks() {
        let labels = [
            ("rack".into(), "r<1".into()),
            ("site".into(), "north".into()),
        ];
        let xml = b"<?xml version='1.0'?><a/> <p:b xmlns:p='u' site='own'>x</p:b>";
        let labelled = with_labels(xml, &labels, &Reader::new()).unwrap();
        assert_eq!(
            String::from_utf8(labelled).unwrap(),
            "<a rack=\"r&lt;1\" site=\"north\"/>\
             <p:b rack=\"r&lt;1\" xmlns:p=\"u\" site=\"own\">x</p:b>"
        );
    }
}
