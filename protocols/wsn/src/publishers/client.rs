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
const RESOURCE_UNKNOWN: &str = "ResourceUnknownFault";
const RESOURCE_UNKNOWN_TYPE: &str = "ResourceUnknownFaultType";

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
        let request = operation.request(content);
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
        let response = self.callbacks.send(request).await.map_err(request_failed)?;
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
    if is_resource_unknown(fault) {
        return CallFailure::ResourceUnknown(reason);
    }
    CallFailure::Refused(reason)
}

/// Toolkits differ over where they name a fault: in an element, in its type, or in the code.
fn is_resource_unknown(fault: Element<'_>) -> bool {
    let mut waiting = vec![fault];
    while let Some(element) = waiting.pop() {
        if element.local_name() == RESOURCE_UNKNOWN {
            return true;
        }
        if let Some(type_name) = element.attribute("type")
            && without_prefix(&type_name) == RESOURCE_UNKNOWN_TYPE
        {
            return true;
        }
        // SOAP 1.2 has its code and each subcode in a `Value`.
        let is_code = matches!(element.local_name(), "faultcode" | "Value");
        if is_code && is_resource_unknown_code(&element.text()) {
            return true;
        }
        waiting.extend(element.children());
    }
    false
}

/// SOAP 1.1 refines a code with dots, as in `s:Client.ResourceUnknownFault`.
fn is_resource_unknown_code(code: &str) -> bool {
    let mut parts = without_prefix(code).split('.');
    parts.any(|part| part == RESOURCE_UNKNOWN)
}

fn without_prefix(qualified_name: &str) -> &str {
    match qualified_name.rsplit_once(':') {
        Some((_, local_name)) => local_name,
        None => qualified_name,
    }
}

#[cfg(test)]
mod tests {
    use xsieve_filter::Document;

    use super::*;

    fn says_unknown(content: &str) -> bool {
        let document =
            Document::parse(format!("<Fault xmlns:r='urn:r'>{content}</Fault>")).unwrap();
        is_resource_unknown(Element::root_of(&document))
    }

    #[test]
    fn a_forgotten_subscription_is_known_by_a_name_or_a_code() {
        for content in [
            "<detail><r:ResourceUnknownFault/></detail>",
            "<detail><BaseFault r:type='r:ResourceUnknownFaultType'/></detail>",
            "<faultcode>r:ResourceUnknownFault</faultcode>",
            "<faultcode>r:Client.ResourceUnknownFault</faultcode>",
            "<Code><Subcode><Value>r:ResourceUnknownFault</Value></Subcode></Code>",
        ] {
            assert!(says_unknown(content), "{content}");
        }
        assert!(!says_unknown(
            "<faultstring>no ResourceUnknownFault</faultstring>"
        ));
    }
}
