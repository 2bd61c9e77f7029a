//! The broker as a SOAP client of a publisher.

use xsieve_broker::{Error, Result};
use xsieve_sources::{read_response, request_failed};

use crate::Wsn;
use crate::keys::random_key;
use crate::namespaces::XSIEVE;
use crate::operations::Operation;
use crate::soap::{Element, Envelope, Header, Reference, Version};

const MAX_RESPONSE_BYTES: usize = 256 << 10;
const MAX_REASON_CHARS: usize = 300;

/// Each variant holds the reason, in words for the registration's owner.
pub(super) enum CallFailure {
    /// The publisher answered with a fault that says that it does not know the subscription.
    ResourceUnknown(String),
    /// The publisher answered with any other fault.
    Refused(String),
    /// The publisher did not consider the request.
    Unreachable(String),
}

impl From<CallFailure> for String {
    fn from(failure: CallFailure) -> Self {
        match failure {
            CallFailure::ResourceUnknown(reason)
            | CallFailure::Refused(reason)
            | CallFailure::Unreachable(reason) => reason,
        }
    }
}

struct SoapResponse {
    http_status: u16,
    envelope: Envelope,
}

impl Wsn {
    /// `content` is the XML inside the operation's element.
    pub(super) async fn call(
        &self,
        to: &Reference,
        version: Version,
        operation: Operation,
        content: &str,
    ) -> Result<Envelope, CallFailure> {
        let header = Header {
            version,
            action: &operation.request_action(),
            to: Some(to),
            message_id: Some(&format!("{XSIEVE}:{}", random_key())),
            relates_to: None,
        };
        let request = format!("<wsnt:{operation}>{content}</wsnt:{operation}>");
        let response = self
            .exchange(&to.address, &header, &request)
            .await
            .map_err(|error| CallFailure::Unreachable(error.to_string()))?;

        if let Ok(content) = response.envelope.content()
            && content.local_name() == "Fault"
        {
            return Err(read_fault(content, response.http_status));
        }
        Ok(response.envelope)
    }

    async fn exchange(
        &self,
        address: &str,
        header: &Header<'_>,
        content: &str,
    ) -> Result<SoapResponse> {
        let request = self
            .callbacks
            .post(address, header.version.content_type())?
            .header("soapaction", header.soap_action())
            .body(header.envelope(content));
        let response = request.send().await.map_err(request_failed)?;
        let status = response.status();
        let body = read_response(response, MAX_RESPONSE_BYTES).await?;

        let reader = self.broker.node.settings().limits.reader();
        let Ok(envelope) = Envelope::read(&body, &reader) else {
            return Err(Error::unavailable(format!(
                "it answered {status}, and not in SOAP"
            )));
        };
        Ok(SoapResponse {
            http_status: status.as_u16(),
            envelope,
        })
    }
}

fn read_fault(fault: Element<'_>, http_status: u16) -> CallFailure {
    let reason = match fault.child("faultstring").or(fault.child("Reason")) {
        Some(reason) => reason.text().chars().take(MAX_REASON_CHARS).collect(),
        None => String::new(),
    };

    if matches!(http_status, 401 | 429 | 503) {
        return CallFailure::Unreachable(reason);
    }
    // The name counts wherever it stands in the fault, and not only in its detail.
    if fault.to_xml().contains("ResourceUnknownFault") {
        return CallFailure::ResourceUnknown(reason);
    }
    CallFailure::Refused(reason)
}
