//! SOAP faults, with the details that the standard gives them.

use xsieve_broker::{Error, ErrorKind, Time};
use xsieve_formats::Markup;

use super::{Element, Version};
use crate::namespaces::{BASE_FAULTS, BROKERED, WS_RESOURCE, WSNT};

#[derive(Debug)]
pub(crate) struct Fault {
    code: FaultCode,
    name: Option<FaultName>,
    pub reason: String,
    /// This is the XML that the named fault adds to the base type.
    extra_detail: String,
    /// This is set where HTTP has more to say than SOAP.
    http_status: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FaultCode {
    Sender,
    Receiver,
    VersionMismatch,
    MustUnderstand,
}

/// Each variant is sent as it is spelled here, with `Fault` at the end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FaultName {
    InvalidFilter,
    InvalidMessageContentExpression,
    InvalidTopicExpression,
    MultipleTopicsSpecified,
    NoCurrentMessageOnTopic,
    PauseFailed,
    PublisherRegistrationFailed,
    PublisherRegistrationRejected,
    ResourceNotDestroyed,
    ResourceUnknown,
    ResumeFailed,
    SubscribeCreationFailed,
    TopicExpressionDialectUnknown,
    TopicNotSupported,
    UnableToCreatePullPoint,
    UnableToDestroyPullPoint,
    UnableToDestroySubscription,
    UnableToGetMessages,
    UnacceptableInitialTerminationTime,
    UnacceptableTerminationTime,
    UnrecognizedPolicyRequest,
}

impl FaultCode {
    fn qualified_name(self, version: Version) -> &'static str {
        match (self, version) {
            (Self::Sender, Version::Soap11) => "s:Client",
            (Self::Sender, Version::Soap12) => "s:Sender",
            (Self::Receiver, Version::Soap11) => "s:Server",
            (Self::Receiver, Version::Soap12) => "s:Receiver",
            (Self::VersionMismatch, _) => "s:VersionMismatch",
            (Self::MustUnderstand, _) => "s:MustUnderstand",
        }
    }
}

impl FaultName {
    fn namespace(self) -> &'static str {
        match self {
            Self::ResourceUnknown => WS_RESOURCE,
            Self::PublisherRegistrationFailed
            | Self::PublisherRegistrationRejected
            | Self::ResourceNotDestroyed => BROKERED,
            _ => WSNT,
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        if error.is(ErrorKind::Internal) {
            tracing::error!("{error}");
            let fault = Self::unnamed("the broker failed; its log has the cause");
            return fault.with_code(FaultCode::Receiver);
        }

        let fault = Self::unnamed(error.to_string());
        match error.kind() {
            ErrorKind::Store | ErrorKind::Outdated | ErrorKind::Unavailable => {
                fault.with_code(FaultCode::Receiver).with_http_status(503)
            }
            ErrorKind::Throttled => fault.with_code(FaultCode::Receiver).with_http_status(429),
            ErrorKind::Unauthenticated => fault.with_http_status(401),
            _ => fault,
        }
    }
}

impl Fault {
    pub fn unnamed(reason: impl Into<String>) -> Self {
        Self {
            code: FaultCode::Sender,
            name: None,
            reason: reason.into(),
            extra_detail: String::new(),
            http_status: None,
        }
    }

    pub fn new(name: FaultName, reason: impl Into<String>) -> Self {
        Self::unnamed(reason).or_named(name)
    }

    /// An operation on a subscription, a pull point or a registration has failed.
    pub fn of_resource(error: Error) -> Self {
        if error.is(ErrorKind::NotFound) {
            Self::from(error).or_named(FaultName::ResourceUnknown)
        } else {
            Self::from(error)
        }
    }

    /// The fault refuses a termination time, and gives the earliest that would do.
    pub fn of_time(name: FaultName, reason: String, earliest: Time) -> Self {
        let mut detail = Markup::default();
        detail.leaf("wsnt:MinimumTime", &earliest.to_string());
        Self {
            extra_detail: detail.finish(),
            ..Self::new(name, reason)
        }
    }

    /// The fault gives the name of the unsupported element, inside an element called `wrapper`.
    pub fn of_unsupported(name: FaultName, wrapper: &str, unsupported: Element<'_>) -> Self {
        let namespace = unsupported.namespace();
        let local_name = unsupported.local_name();

        let mut detail = Markup::default();
        detail.open(wrapper);
        if namespace.is_empty() {
            detail.text(local_name);
        } else {
            detail.attribute("xmlns:n", namespace);
            detail.text(&format!("n:{local_name}"));
        }

        Self {
            extra_detail: detail.finish(),
            ..Self::new(name, format!("{local_name} is not supported here"))
        }
    }

    pub(super) fn with_code(mut self, code: FaultCode) -> Self {
        self.code = code;
        self
    }

    fn with_http_status(mut self, status: u16) -> Self {
        self.http_status = Some(status);
        self
    }

    /// A fault that has a name keeps it.
    pub fn or_named(mut self, name: FaultName) -> Self {
        self.name.get_or_insert(name);
        self
    }

    pub fn renamed(mut self, from: FaultName, to: FaultName) -> Self {
        if self.name == Some(from) {
            self.name = Some(to);
        }
        self
    }

    pub fn http_status(&self, version: Version) -> u16 {
        match self.http_status {
            Some(status) => status,
            None if version == Version::Soap12 && self.code == FaultCode::Sender => 400,
            None => 500,
        }
    }

    pub fn to_xml(&self, version: Version, now: Time) -> String {
        let mut xml = Markup::default();
        xml.open("s:Fault");
        self.write_code_and_reason(&mut xml, version);
        self.write_detail(&mut xml, version, now);
        xml.finish()
    }

    fn write_code_and_reason(&self, xml: &mut Markup, version: Version) {
        let code = self.code.qualified_name(version);
        match version {
            Version::Soap11 => {
                xml.leaf("faultcode", code);
                xml.leaf("faultstring", &self.reason);
            }
            Version::Soap12 => {
                xml.open("s:Code").leaf("s:Value", code).close();
                xml.open("s:Reason");
                xml.open("s:Text").attribute("xml:lang", "en");
                xml.text(&self.reason).close();
                xml.close();
            }
        }
    }

    fn write_detail(&self, xml: &mut Markup, version: Version, now: Time) {
        let Some(name) = self.name else {
            return;
        };
        let detail = match version {
            Version::Soap11 => "detail",
            Version::Soap12 => "s:Detail",
        };

        xml.open(detail);
        xml.open(&format!("f:{name:?}Fault"))
            .attribute("xmlns:f", name.namespace())
            .attribute("xmlns:bf", BASE_FAULTS);
        xml.leaf("bf:Timestamp", &now.to_string());
        xml.leaf("bf:Description", &self.reason);
        xml.verbatim(&self.extra_detail);
        xml.close();
        xml.close();
    }
}
