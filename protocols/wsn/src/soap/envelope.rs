//! Reading an envelope.

use xsieve_filter::{Document, Reader};

use super::fault::FaultCode;
use super::{Element, Fault, Version};
use crate::namespaces::WSA;

pub(crate) struct Envelope {
    document: Document,
    pub version: Version,
}

impl Envelope {
    pub fn read(bytes: &[u8], reader: &Reader) -> Result<Self, Fault> {
        let mut documents = reader.documents(bytes);
        let document = match documents.next() {
            Some(Ok(document)) => document,
            Some(Err(error)) => return Err(Fault::unnamed(error.to_string())),
            None => Document::default(),
        };

        let Some(version) = version_of(Element::root_of(&document)) else {
            let fault = Fault::unnamed("this is no envelope of SOAP 1.1 or 1.2");
            return Err(fault.with_code(FaultCode::VersionMismatch));
        };
        if documents.next().is_some() {
            return Err(Fault::unnamed("something follows the envelope"));
        }
        Ok(Self { document, version })
    }

    fn root(&self) -> Element<'_> {
        Element::root_of(&self.document)
    }

    /// Gives the element that the body holds.
    pub fn content(&self) -> Result<Element<'_>, Fault> {
        let body = self.root().required_child("Body")?;
        let content = body.children().next();
        content.ok_or_else(|| Fault::unnamed("the body is empty"))
    }

    pub fn message_id(&self) -> Option<String> {
        let header = self.root().child("Header")?;
        header.child("MessageID").map(Element::text)
    }

    /// SOAP forbids ignoring a header that is meant for us and must be understood.
    pub fn check_headers(&self) -> Result<(), Fault> {
        for header in self.root().elements_within("Header") {
            let is_mandatory = is_for_us(header) && header.has_true_attribute("mustUnderstand");
            let is_understood = header.namespace() == WSA;
            if is_mandatory && !is_understood {
                let reason = format!("the header {} is not understood", header.local_name());
                return Err(Fault::unnamed(reason).with_code(FaultCode::MustUnderstand));
            }
        }
        Ok(())
    }
}

fn version_of(root: Element<'_>) -> Option<Version> {
    if root.local_name() != "Envelope" {
        return None;
    }
    Version::of_namespace(root.namespace())
}

/// SOAP 1.1 names a header's recipient in `actor`, and SOAP 1.2 in `role`.
fn is_for_us(header: Element<'_>) -> bool {
    match header.attribute("actor").or(header.attribute("role")) {
        Some(role) => role.ends_with("/next") || role.ends_with("/ultimateReceiver"),
        None => true,
    }
}
