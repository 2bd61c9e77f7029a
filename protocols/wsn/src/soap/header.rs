//! Writing an envelope, with the headers of WS-Addressing.

use xsieve_formats::Markup;

use super::{Reference, Version, without_login};
use crate::namespaces::{WSA, WSNT};

pub(crate) struct Header<'h> {
    pub version: Version,
    pub action: &'h str,
    pub to: Option<&'h Reference>,
    pub message_id: Option<&'h str>,
    pub relates_to: Option<&'h str>,
}

impl Header<'_> {
    /// Gives the value of the HTTP header `SOAPAction`.
    pub fn soap_action(&self) -> String {
        format!("\"{}\"", self.action)
    }

    /// The envelope declares no default namespace, so that any XML can stand inside.
    pub fn envelope(&self, content: &str) -> String {
        let mut xml = Markup::default();
        xml.open("s:Envelope")
            .attribute("xmlns:s", self.version.namespace())
            .attribute("xmlns:wsa", WSA)
            .attribute("xmlns:wsnt", WSNT);
        self.write(&mut xml);
        xml.open("s:Body").verbatim(content);
        xml.finish()
    }

    fn write(&self, xml: &mut Markup) {
        xml.open("s:Header");
        xml.leaf("wsa:Action", self.action);
        if let Some(to) = self.to {
            xml.leaf("wsa:To", &without_login(&to.address));
        }
        if let Some(message_id) = self.message_id {
            xml.leaf("wsa:MessageID", message_id);
        }
        if let Some(relates_to) = self.relates_to {
            xml.leaf("wsa:RelatesTo", relates_to);
        }
        if let Some(to) = self.to {
            xml.verbatim(&to.parameters);
        }
        xml.close();
    }
}
