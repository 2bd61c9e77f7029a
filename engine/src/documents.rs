//! Reading a publication's documents in little memory, and within the limits.

use xsieve_filter::{Document, Reader};

use crate::{Error, ErrorKind, Limits, Result};

/// A document is read into arrays that grow in steps. Up to this size it is then copied into
/// arrays that fit, and a larger one is not worth having twice.
const COPIED_BYTES: usize = 64 << 10;
/// The rest is only counted once this part of the limit on documents is in memory.
const PART_BEFORE_COUNTING: usize = 10;

impl Limits {
    /// Reads the XML of a publication that has passed [`Self::check_size`].
    pub fn read_documents(
        &self,
        xml: &[u8],
        replace_illegal_characters: bool,
    ) -> Result<Vec<Document>> {
        let reader = self.publication_reader(replace_illegal_characters);

        // Hardly any publication has entities, and one that has none need not be measured.
        match self.keep_documents(&reader.clone().max_expansion(0), xml) {
            Err(error) if error.is(ErrorKind::Malformed) => {}
            outcome => return outcome,
        }
        self.check_expansion(&reader, xml)?;
        self.keep_documents(&reader, xml)
    }

    fn keep_documents(&self, reader: &Reader, xml: &[u8]) -> Result<Vec<Document>> {
        let mut kept = Vec::new();
        let mut documents = reader.documents(xml);
        let mut document = Document::default();
        let mut start = 0;
        while documents.read_into(&mut document)? {
            let end = documents.offset();
            if kept.len() == self.documents / PART_BEFORE_COUNTING {
                let count = self.count_documents(reader, xml)?;
                kept.reserve_exact(count.saturating_sub(kept.len()));
            }

            if kept.is_empty() || end - start > COPIED_BYTES {
                kept.push(std::mem::take(&mut document));
            } else {
                kept.push(document.clone());
            }
            start = end;
        }
        Ok(kept)
    }

    /// Keeps no document, so that too many are refused before they fill the memory.
    fn count_documents(&self, reader: &Reader, xml: &[u8]) -> Result<usize> {
        let limits = self.input();
        let mut documents = reader.documents(xml);
        let mut document = Document::default();
        let mut count = 0;
        while documents.read_into(&mut document)? {
            count += 1;
            limits.check_documents(count)?;
        }
        Ok(count)
    }

    /// The reader bounds what entities add to one document, and this bounds it for all together.
    /// It measures the documents as they are written out, so it leaves room for escapes.
    fn check_expansion(&self, reader: &Reader, xml: &[u8]) -> Result {
        let most_bytes = self.expansion_bytes.saturating_add(2 * xml.len());
        let mut documents = reader.documents(xml);
        let mut document = Document::default();
        let mut count = 0;
        let mut bytes = 0;
        while documents.read_into(&mut document)? {
            count += 1;
            self.input().check_documents(count)?;

            bytes += document.to_xml_without(|_| false).len();
            if count > 1 && bytes > most_bytes {
                return Err(Error::too_large(format!(
                    "entities and attribute defaults add more than {} bytes to the documents \
                     together (limits.expansion_bytes)",
                    self.expansion_bytes
                )));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(limits: &Limits, xml: &str) -> Result<Vec<String>> {
        let documents = limits.read_documents(xml.as_bytes(), false)?;
        let text_of = |document: &Document| document.string_value(document.root_element()).into();
        Ok(documents.iter().map(text_of).collect())
    }

    #[test]
    fn documents_are_read_in_order_up_to_the_limit() {
        for most in [1, 3, 25] {
            let limits = Limits {
                documents: most,
                ..Limits::default()
            };
            let texts: Vec<String> = (0..most).map(|number| number.to_string()).collect();
            let xml: String = texts.iter().map(|text| format!("<a>{text}</a>")).collect();
            assert_eq!(read(&limits, &xml).unwrap(), texts);

            let refusal = read(&limits, &format!("{xml}<a/>")).unwrap_err();
            assert!(refusal.is(ErrorKind::TooLarge));
            assert!(refusal.to_string().contains("limits.documents"));
        }
    }

    #[test]
    fn the_documents_share_one_allowance_for_entities() {
        let limits = Limits {
            expansion_bytes: 10_000,
            ..Limits::default()
        };
        let entity = "x".repeat(100);
        let uses = "&e;".repeat(40);
        let document = format!("<!DOCTYPE a [<!ENTITY e '{entity}'>]><a>{uses}</a>");

        let texts = read(&limits, &document.repeat(2)).unwrap();
        assert_eq!(texts, [entity.repeat(40), entity.repeat(40)]);

        let refusal = read(&limits, &document.repeat(4)).unwrap_err();
        assert!(refusal.to_string().contains("limits.expansion_bytes"));
    }
}
