//! The broker's own WSDL. It stands alone, so that a toolkit can read it without reaching any other
//! server.

use xsieve_formats::{Markup, indented};

use crate::Wsn;
use crate::envelope::{ACTIONS, BROKERED, OURS, WSA, WSNT};
use crate::operations::{OPERATIONS, action};

const TYPES: &str = include_str!("types.xml");
/// The prefix of each version's binding, and its namespace.
const BINDINGS: [(&str, &str); 2] = [
    ("soap11", "http://schemas.xmlsoap.org/wsdl/soap/"),
    ("soap12", "http://schemas.xmlsoap.org/wsdl/soap12/"),
];

/// The tag and the end of the name of each message of an operation.
fn directions(operation: &str) -> &'static [(&'static str, &'static str)] {
    &[("input", ""), ("output", "Response")][..if operation == "Notify" { 1 } else { 2 }]
}

impl Wsn {
    pub fn wsdl(&self) -> String {
        let mut xml = Markup::default();
        xml.open("definitions")
            .attribute("xmlns", "http://schemas.xmlsoap.org/wsdl/")
            .attribute("targetNamespace", OURS);
        let others = [
            ("x", OURS),
            ("wsnt", WSNT),
            ("br", BROKERED),
            ("wsa", WSA),
            ("xs", "http://www.w3.org/2001/XMLSchema"),
        ];
        for (prefix, uri) in others.into_iter().chain(BINDINGS) {
            xml.attribute(&format!("xmlns:{prefix}"), uri);
        }
        xml.leaf(
            "documentation",
            "Operations on a subscription, a pull point or a registration go to the address in its reference.",
        );
        xml.verbatim(&TYPES.lines().map(str::trim).collect::<String>());
        for (operation, port, _) in OPERATIONS {
            for (_, end) in directions(operation) {
                let element = format!(
                    "{}:{operation}{end}",
                    if port.starts_with("brw") {
                        "br"
                    } else {
                        "wsnt"
                    }
                );
                xml.open("message")
                    .attribute("name", &format!("{operation}{end}"));
                xml.open("part")
                    .attribute("name", "body")
                    .attribute("element", &element)
                    .close()
                    .close();
            }
        }
        xml.open("portType").attribute("name", "Broker");
        for (operation, ..) in OPERATIONS {
            xml.open("operation").attribute("name", operation);
            for (tag, end) in directions(operation) {
                xml.open(tag)
                    .attribute("message", &format!("x:{operation}{end}"))
                    .close();
            }
            xml.close();
        }
        xml.close();
        for (soap, _) in BINDINGS {
            xml.open("binding")
                .attribute("name", soap)
                .attribute("type", "x:Broker")
                .open(&format!("{soap}:binding"));
            xml.attribute("style", "document")
                .attribute("transport", "http://schemas.xmlsoap.org/soap/http")
                .close();
            for (operation, ..) in OPERATIONS {
                xml.open("operation")
                    .attribute("name", operation)
                    .open(&format!("{soap}:operation"));
                xml.attribute(
                    "soapAction",
                    &format!("{ACTIONS}/{}", action(operation, "Request")),
                )
                .close();
                for (tag, _) in directions(operation) {
                    xml.open(tag)
                        .open(&format!("{soap}:body"))
                        .attribute("use", "literal")
                        .close()
                        .close();
                }
                xml.close();
            }
            xml.close();
        }
        xml.open("service").attribute("name", "xsieve");
        for (soap, _) in BINDINGS {
            xml.open("port")
                .attribute("name", soap)
                .attribute("binding", &format!("x:{soap}"));
            xml.open(&format!("{soap}:address"))
                .attribute("location", &self.address("broker"))
                .close()
                .close();
        }
        String::from_utf8_lossy(&indented(xml.finish().as_bytes())).into()
    }
}
