//! Answering a request: reading its envelope, handing it to its operation, and writing the reply.

use xsieve_broker::{Caller, Credential, Error, Result, off_thread};

use crate::Wsn;
use crate::keys::{InboxKey, PullPointKey};
use crate::notify::read_notifications;
use crate::operations::{FAULT_ACTION, Operation};
use crate::soap::{Element, Envelope, Fault, FaultName, Header, Version};
use crate::store::{publishers, pull_points};

/// What a request's address names.
pub enum Resource {
    Broker,
    Subscription(String),
    PullPoint(String),
    Registration(String),
    /// A registered publisher sends here, with no other credential than this address.
    Inbox(String),
}

pub struct Reply {
    pub status: u16,
    pub content_type: &'static str,
    pub body: String,
}

enum Answer {
    /// A Notify was taken, and has no response.
    Accepted,
    Response {
        operation: Operation,
        content: String,
    },
}

impl Wsn {
    /// Says whether anyone who knows the resource's address may send messages there.
    pub async fn takes_notify(&self, resource: &Resource) -> bool {
        self.is_open_address(resource).await.unwrap_or(false)
    }

    async fn is_open_address(&self, resource: &Resource) -> Result<bool> {
        let store = self.broker.node.store();
        match resource {
            Resource::PullPoint(key) => {
                pull_points::exists(store, &PullPointKey::parse(key)?).await
            }
            Resource::Inbox(key) => publishers::inbox_exists(store, &InboxKey::parse(key)?).await,
            _ => Ok(false),
        }
    }

    /// A failed authentication matters only where knowing the address is not enough. `is_soap12`
    /// chooses the version of the fault for a body that cannot be read.
    pub async fn serve(
        &self,
        resource: Resource,
        credential: Result<Credential, Error>,
        body: Result<Vec<u8>, Error>,
        is_soap12: bool,
    ) -> Reply {
        match self.read_envelope(body).await {
            Ok(envelope) => {
                let message_id = envelope.message_id();
                let answer = self.answer(resource, credential, &envelope).await;
                self.reply(envelope.version, message_id.as_deref(), answer)
            }
            Err(fault) if is_soap12 => self.reply(Version::Soap12, None, Err(fault)),
            Err(fault) => self.reply(Version::Soap11, None, Err(fault)),
        }
    }

    async fn read_envelope(&self, body: Result<Vec<u8>>) -> Result<Envelope, Fault> {
        let body = body?;
        let reader = self.broker.node.settings().limits.reader();
        off_thread(move || Envelope::read(&body, &reader)).await?
    }

    fn reply(
        &self,
        version: Version,
        relates_to: Option<&str>,
        answer: Result<Answer, Fault>,
    ) -> Reply {
        let envelope = |action: &str, content: &str| {
            let header = Header {
                version,
                action,
                to: None,
                message_id: None,
                relates_to,
            };
            header.envelope(content)
        };

        let (status, body) = match answer {
            Ok(Answer::Accepted) => (202, String::new()),
            Ok(Answer::Response { operation, content }) => {
                (200, envelope(&operation.response_action(), &content))
            }
            Err(fault) => {
                let content = fault.to_xml(version, self.broker.node.now());
                (fault.http_status(version), envelope(FAULT_ACTION, &content))
            }
        };
        Reply {
            status,
            content_type: version.content_type(),
            body,
        }
    }

    async fn answer(
        &self,
        resource: Resource,
        credential: Result<Credential>,
        envelope: &Envelope,
    ) -> Result<Answer, Fault> {
        let request = envelope.content()?;
        let Some(operation) = Operation::of_request(request) else {
            let name = request.local_name();
            let reason = format!("{name} is no operation of WS-Notification 1.3");
            return Err(Fault::unnamed(reason));
        };

        match (operation, &resource) {
            (Operation::Notify, Resource::PullPoint(key)) => {
                envelope.check_headers()?;
                self.notify_pull_point(key, request).await?;
                Ok(Answer::Accepted)
            }
            (Operation::Notify, Resource::Inbox(key)) => {
                envelope.check_headers()?;
                let messages = read_notifications(request)?;
                let message_id = envelope.message_id();
                self.notify_inbox(key, messages, message_id).await?;
                Ok(Answer::Accepted)
            }
            (Operation::Notify, Resource::Broker) => {
                let credential = credential?;
                envelope.check_headers()?;
                let messages = read_notifications(request)?;
                let message_id = envelope.message_id();
                self.notify(&credential, messages, message_id).await?;
                Ok(Answer::Accepted)
            }
            _ => {
                let credential = credential?;
                envelope.check_headers()?;
                let caller = Caller::try_from(credential)?;
                let content = self
                    .perform(operation, resource, &caller, request, envelope.version)
                    .await
                    .map_err(|fault| with_default_name(fault, operation))?;
                Ok(Answer::Response { operation, content })
            }
        }
    }

    /// Performs an operation that has a response, and gives the content of that response.
    async fn perform(
        &self,
        operation: Operation,
        resource: Resource,
        caller: &Caller,
        request: Element<'_>,
        version: Version,
    ) -> Result<String, Fault> {
        match (operation, resource) {
            (Operation::Subscribe, Resource::Broker) => {
                self.subscribe(caller, request, version).await
            }
            (Operation::GetCurrentMessage, Resource::Broker) => {
                self.current_message(caller, request).await
            }
            (Operation::Renew, Resource::Subscription(id)) => {
                self.renew(caller, &id, request).await
            }
            (Operation::Unsubscribe, Resource::Subscription(id)) => {
                let outcome = self.unsubscribe(caller, &id).await;
                confirm(operation, outcome)
            }
            (
                Operation::PauseSubscription | Operation::ResumeSubscription,
                Resource::Subscription(id),
            ) => {
                let is_paused = operation == Operation::PauseSubscription;
                let outcome = self.set_paused(caller, &id, is_paused).await;
                confirm(operation, outcome)
            }
            (Operation::CreatePullPoint, Resource::Broker) => self.create_pull_point(caller).await,
            (Operation::GetMessages, Resource::PullPoint(key)) => {
                self.get_messages(caller, &key, request).await
            }
            (Operation::DestroyPullPoint, Resource::PullPoint(key)) => {
                let outcome = self.destroy_pull_point(caller, &key).await;
                confirm(operation, outcome)
            }
            (Operation::RegisterPublisher, Resource::Broker) => {
                self.register_publisher(caller, request, version).await
            }
            (Operation::DestroyRegistration, Resource::Registration(id)) => {
                let outcome = self.delete_publisher(caller, &id).await;
                confirm(operation, outcome)
            }
            _ => {
                let reason = format!(
                    "{operation} does not go to this address; \
                     use the reference that you were given"
                );
                Err(Fault::new(FaultName::ResourceUnknown, reason))
            }
        }
    }
}

/// Answers an operation on a resource whose response is empty.
fn confirm(operation: Operation, outcome: Result) -> Result<String, Fault> {
    outcome.map_err(Fault::of_resource)?;
    Ok(operation.empty_response())
}

fn with_default_name(fault: Fault, operation: Operation) -> Fault {
    match operation.default_fault() {
        Some(name) => fault.or_named(name),
        None => fault,
    }
}
