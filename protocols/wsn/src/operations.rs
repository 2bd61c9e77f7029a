//! The operations of WS-Notification 1.3, with their actions and their faults.

use std::fmt;

use xsieve_formats::Markup;

use crate::namespaces::{BROKERED, WSNT};
use crate::soap::{Element, FaultName};

const ACTION_BASE: &str = "http://docs.oasis-open.org/wsn";
pub(crate) const FAULT_ACTION: &str = "http://docs.oasis-open.org/wsn/fault";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operation {
    Notify,
    Subscribe,
    GetCurrentMessage,
    Renew,
    Unsubscribe,
    PauseSubscription,
    ResumeSubscription,
    CreatePullPoint,
    GetMessages,
    DestroyPullPoint,
    RegisterPublisher,
    DestroyRegistration,
}

impl Operation {
    /// The WSDL lists the operations in this order.
    pub const ALL: [Self; 12] = [
        Self::Notify,
        Self::Subscribe,
        Self::GetCurrentMessage,
        Self::Renew,
        Self::Unsubscribe,
        Self::PauseSubscription,
        Self::ResumeSubscription,
        Self::CreatePullPoint,
        Self::GetMessages,
        Self::DestroyPullPoint,
        Self::RegisterPublisher,
        Self::DestroyRegistration,
    ];

    /// The element in the body says what is asked, as toolkits disagree about actions.
    pub fn of_request(request: Element<'_>) -> Option<Self> {
        if ![WSNT, BROKERED].contains(&request.namespace()) {
            return None;
        }
        Self::ALL
            .into_iter()
            .find(|operation| operation.name() == request.local_name())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Notify => "Notify",
            Self::Subscribe => "Subscribe",
            Self::GetCurrentMessage => "GetCurrentMessage",
            Self::Renew => "Renew",
            Self::Unsubscribe => "Unsubscribe",
            Self::PauseSubscription => "PauseSubscription",
            Self::ResumeSubscription => "ResumeSubscription",
            Self::CreatePullPoint => "CreatePullPoint",
            Self::GetMessages => "GetMessages",
            Self::DestroyPullPoint => "DestroyPullPoint",
            Self::RegisterPublisher => "RegisterPublisher",
            Self::DestroyRegistration => "DestroyRegistration",
        }
    }

    fn port_type(self) -> &'static str {
        match self {
            Self::Notify => "bw-2/NotificationConsumer",
            Self::Subscribe | Self::GetCurrentMessage => "bw-2/NotificationProducer",
            Self::Renew | Self::Unsubscribe => "bw-2/SubscriptionManager",
            Self::PauseSubscription | Self::ResumeSubscription => {
                "bw-2/PausableSubscriptionManager"
            }
            Self::CreatePullPoint => "bw-2/CreatePullPoint",
            Self::GetMessages | Self::DestroyPullPoint => "bw-2/PullPoint",
            Self::RegisterPublisher => "brw-2/RegisterPublisher",
            Self::DestroyRegistration => "brw-2/PublisherRegistrationManager",
        }
    }

    /// Names the fault for any failure that has no more specific one.
    pub fn default_fault(self) -> Option<FaultName> {
        match self {
            Self::Notify | Self::GetCurrentMessage | Self::Renew => None,
            Self::Subscribe => Some(FaultName::SubscribeCreationFailed),
            Self::Unsubscribe => Some(FaultName::UnableToDestroySubscription),
            Self::PauseSubscription => Some(FaultName::PauseFailed),
            Self::ResumeSubscription => Some(FaultName::ResumeFailed),
            Self::CreatePullPoint => Some(FaultName::UnableToCreatePullPoint),
            Self::GetMessages => Some(FaultName::UnableToGetMessages),
            Self::DestroyPullPoint => Some(FaultName::UnableToDestroyPullPoint),
            Self::RegisterPublisher => Some(FaultName::PublisherRegistrationFailed),
            Self::DestroyRegistration => Some(FaultName::ResourceNotDestroyed),
        }
    }

    /// Says whether WS-BrokeredNotification defines it, rather than WS-BaseNotification.
    pub fn is_brokered(self) -> bool {
        matches!(self, Self::RegisterPublisher | Self::DestroyRegistration)
    }

    pub fn has_response(self) -> bool {
        self != Self::Notify
    }

    pub fn request_action(self) -> String {
        let suffix = if self.has_response() { "Request" } else { "" };
        format!("{ACTION_BASE}/{}/{self}{suffix}", self.port_type())
    }

    pub fn response_action(self) -> String {
        format!("{ACTION_BASE}/{}/{self}Response", self.port_type())
    }

    /// Gives the request of an operation of WS-BaseNotification, with this XML inside.
    pub fn request(self, content: &str) -> String {
        let mut xml = Markup::default();
        xml.open(&format!("wsnt:{self}")).verbatim(content);
        xml.finish()
    }

    /// Gives the response of an operation that has nothing to say but that it succeeded.
    pub fn empty_response(self) -> String {
        let mut xml = Markup::default();
        if self.is_brokered() {
            xml.open(&format!("br:{self}Response"));
            xml.attribute("xmlns:br", BROKERED);
        } else {
            xml.open(&format!("wsnt:{self}Response"));
        }
        xml.finish()
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
