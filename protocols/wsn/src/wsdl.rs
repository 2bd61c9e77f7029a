//! The broker's own WSDL. It stands alone, so that a toolkit can read it without reaching any other
//! server.

use xsieve_formats::{Markup, indented, text};

use crate::Wsn;
use crate::namespaces::{BROKERED, WSA, WSNT, XML_SCHEMA, XSIEVE};
use crate::operations::Operation;

const TYPES: &str = include_str!("types.xml");
const DOCUMENTATION: &str = "Operations on a subscription, a pull point or a registration go to \
    the address in its reference.";

/// A binding to one version of SOAP.
struct Binding {
    /// This is also the prefix of its namespace.
    name: &'static str,
    namespace: &'static str,
}

const BINDINGS: [Binding; 2] = [
    Binding {
        name: "soap11",
        namespace: "http://schemas.xmlsoap.org/wsdl/soap/",
    },
    Binding {
        name: "soap12",
        namespace: "http://schemas.xmlsoap.org/wsdl/soap12/",
    },
];

/// The request or the response of an operation.
struct WsdlMessage {
    /// This is `input` or `output`.
    direction: &'static str,
    name: String,
}

impl Wsn {
    pub fn wsdl(&self) -> String {
        let mut xml = Markup::default();
        open_definitions(&mut xml);
        xml.leaf("documentation", DOCUMENTATION);
        write_types(&mut xml);
        write_messages(&mut xml);
        write_port_type(&mut xml);
        for binding in &BINDINGS {
            write_binding(&mut xml, binding);
        }
        write_service(&mut xml, &self.address("broker"));

        let wsdl = indented(xml.finish().as_bytes());
        text::lossy(&wsdl).into()
    }
}

fn messages_of(operation: Operation) -> Vec<WsdlMessage> {
    let mut messages = vec![WsdlMessage {
        direction: "input",
        name: operation.name().into(),
    }];
    if operation.has_response() {
        messages.push(WsdlMessage {
            direction: "output",
            name: format!("{operation}Response"),
        });
    }
    messages
}

fn open_definitions(xml: &mut Markup) {
    xml.open("definitions")
        .attribute("xmlns", "http://schemas.xmlsoap.org/wsdl/")
        .attribute("targetNamespace", XSIEVE)
        .attribute("xmlns:x", XSIEVE)
        .attribute("xmlns:wsnt", WSNT)
        .attribute("xmlns:br", BROKERED)
        .attribute("xmlns:wsa", WSA)
        .attribute("xmlns:xs", XML_SCHEMA);
    for binding in &BINDINGS {
        xml.attribute(&format!("xmlns:{}", binding.name), binding.namespace);
    }
}

/// The file's own indentation is dropped, as the whole WSDL is indented at the end.
fn write_types(xml: &mut Markup) {
    for line in TYPES.lines() {
        xml.verbatim(line.trim());
    }
}

fn write_messages(xml: &mut Markup) {
    for operation in Operation::ALL {
        let prefix = if operation.is_brokered() {
            "br"
        } else {
            "wsnt"
        };
        for message in messages_of(operation) {
            xml.open("message").attribute("name", &message.name);
            xml.open("part")
                .attribute("name", "body")
                .attribute("element", &format!("{prefix}:{}", message.name))
                .close();
            xml.close();
        }
    }
}

fn write_port_type(xml: &mut Markup) {
    xml.open("portType").attribute("name", "Broker");
    for operation in Operation::ALL {
        xml.open("operation").attribute("name", operation.name());
        for message in messages_of(operation) {
            xml.open(message.direction)
                .attribute("message", &format!("x:{}", message.name))
                .close();
        }
        xml.close();
    }
    xml.close();
}

fn write_binding(xml: &mut Markup, binding: &Binding) {
    let soap = binding.name;
    xml.open("binding")
        .attribute("name", soap)
        .attribute("type", "x:Broker");
    xml.open(&format!("{soap}:binding"))
        .attribute("style", "document")
        .attribute("transport", "http://schemas.xmlsoap.org/soap/http")
        .close();

    for operation in Operation::ALL {
        xml.open("operation").attribute("name", operation.name());
        xml.open(&format!("{soap}:operation"))
            .attribute("soapAction", &operation.request_action())
            .close();
        for message in messages_of(operation) {
            xml.open(message.direction);
            xml.open(&format!("{soap}:body"))
                .attribute("use", "literal")
                .close();
            xml.close();
        }
        xml.close();
    }
    xml.close();
}

fn write_service(xml: &mut Markup, location: &str) {
    xml.open("service").attribute("name", "xsieve");
    for binding in &BINDINGS {
        let soap = binding.name;
        xml.open("port")
            .attribute("name", soap)
            .attribute("binding", &format!("x:{soap}"));
        xml.open(&format!("{soap}:address"))
            .attribute("location", location)
            .close();
        xml.close();
    }
    xml.close();
}
