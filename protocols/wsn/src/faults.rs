//! SOAP faults, with the details that the standard gives them.

use xsieve_broker::{Error, ErrorKind, Time};
use xsieve_formats::Markup;

use crate::envelope::{BROKERED, Element, Version, WSNT};

#[derive(Debug)]
pub(crate) struct Fault {
    /// As SOAP 1.2 calls it.
    code: &'static str,
    /// The standard's, without `Fault` at the end.
    name: Option<&'static str>,
    pub reason: String,
    /// What that fault adds to the base type, as XML.
    more: String,
    /// Where HTTP has more to say than SOAP.
    status: Option<u16>,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let (code, status) = match error.kind() {
            ErrorKind::Internal => {
                tracing::error!("{error}");
                return Self::plain("the broker failed; its log has the cause")
                    .with_code("Receiver");
            }
            ErrorKind::Store | ErrorKind::Outdated | ErrorKind::Unavailable => {
                ("Receiver", Some(503))
            }
            ErrorKind::Throttled => ("Receiver", Some(429)),
            ErrorKind::Unauthenticated => ("Sender", Some(401)),
            _ => ("Sender", None),
        };
        Self {
            status,
            ..Self::plain(error.to_string()).with_code(code)
        }
    }
}

impl Fault {
    pub fn plain(reason: impl Into<String>) -> Self {
        Self {
            code: "Sender",
            name: None,
            reason: reason.into(),
            more: String::new(),
            status: None,
        }
    }

    pub fn new(name: &'static str, reason: impl Into<String>) -> Self {
        Self::plain(reason).or_named(name)
    }

    pub fn with_code(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    pub fn or_named(self, name: &'static str) -> Self {
        Self {
            name: self.name.or(Some(name)),
            ..self
        }
    }

    pub fn renamed(self, from: &str, to: &'static str) -> Self {
        Self {
            name: self.name.map(|name| if name == from { to } else { name }),
            ..self
        }
    }

    /// For an operation on a subscription, a pull point or a registration.
    pub fn of_resource(error: Error) -> Self {
        if error.is(ErrorKind::NotFound) {
            Self::from(error).or_named("ResourceUnknown")
        } else {
            error.into()
        }
    }

    pub fn of_time(name: &'static str, reason: String, now: Time) -> Self {
        Self {
            more: format!("<wsnt:MinimumTime>{now}</wsnt:MinimumTime>"),
            ..Self::new(name, reason)
        }
    }

    /// `list` is the element in which the fault names what it did not know.
    pub fn naming(name: &'static str, list: &str, element: Element<'_>) -> Self {
        let ((namespace, local), mut xml) = (element.name(), Markup::default());
        let prefix = if namespace.is_empty() { "" } else { "n:" };
        xml.open(list)
            .optional("xmlns:n", Some(namespace).filter(|own| !own.is_empty()))
            .text(&format!("{prefix}{local}"));
        Self {
            more: xml.finish(),
            ..Self::new(name, format!("{local} is not supported here"))
        }
    }

    pub fn status(&self, version: Version) -> u16 {
        self.status
            .unwrap_or(if (version, self.code) == (Version::Soap12, "Sender") {
                400
            } else {
                500
            })
    }

    pub fn write(&self, version: Version, now: Time) -> String {
        let mut xml = Markup::default();
        xml.open("s:Fault");
        if version == Version::Soap11 {
            let code = self
                .code
                .replace("Sender", "Client")
                .replace("Receiver", "Server");
            xml.leaf("faultcode", &format!("s:{code}"))
                .leaf("faultstring", &self.reason);
        } else {
            xml.open("s:Code")
                .leaf("s:Value", &format!("s:{}", self.code))
                .close();
            xml.open("s:Reason")
                .open("s:Text")
                .attribute("xml:lang", "en")
                .text(&self.reason)
                .close()
                .close();
        }
        if let Some(name) = self.name {
            let namespace = match name {
                "ResourceUnknown" => "http://docs.oasis-open.org/wsrf/r-2",
                _ if name.starts_with("PublisherRegistration")
                    || name == "ResourceNotDestroyed" =>
                {
                    BROKERED
                }
                _ => WSNT,
            };
            xml.open(if version == Version::Soap11 {
                "detail"
            } else {
                "s:Detail"
            })
            .open(&format!("f:{name}Fault"));
            xml.attribute("xmlns:f", namespace)
                .attribute("xmlns:bf", "http://docs.oasis-open.org/wsrf/bf-2");
            xml.leaf("bf:Timestamp", &now.to_string())
                .leaf("bf:Description", &self.reason)
                .verbatim(&self.more);
        }
        xml.finish()
    }

    /// The reason that another service gave, if this is a fault.
    pub fn reason_in(content: Element<'_>) -> Option<String> {
        let reason = content
            .child("faultstring")
            .or(content.child("Reason"))
            .map(Element::text)
            .unwrap_or_default();
        (content.name().1 == "Fault").then(|| reason.chars().take(300).collect())
    }
}
