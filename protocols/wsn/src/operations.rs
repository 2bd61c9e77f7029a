//! Answering a request. The element in its body says what is asked, as toolkits disagree about
//! actions.

use xsieve_broker::{
    Caller, Credential, Error, ErrorKind, Mode, Publication, SubscriptionId, ViewPath as Topic,
};
use xsieve_formats::Markup;
use xsieve_store::sql;

use crate::envelope::{BROKERED, Element, Envelope, Head, Version, WSNT};
use crate::faults::Fault;
use crate::subscribe::{read_time, write_time};
use crate::topics::Expression;
use crate::{Wsn, clean_key};

/// Where a message without a topic goes.
const NO_TOPIC: &str = "notifications";

/// What a request's address names.
pub enum Resource {
    Broker,
    Subscription(String),
    PullPoint(String),
    Registration(String),
    /// Where a registered publisher sends, with no other credential than that address.
    Inbox(String),
}

pub struct Reply {
    pub status: u16,
    pub content_type: &'static str,
    pub body: String,
}

/// Each operation, its port type, and the fault for whatever has no more special one.
pub(crate) const OPERATIONS: [(&str, &str, &str); 12] = [
    ("Notify", "bw-2/NotificationConsumer", ""),
    (
        "Subscribe",
        "bw-2/NotificationProducer",
        "SubscribeCreationFailed",
    ),
    ("GetCurrentMessage", "bw-2/NotificationProducer", ""),
    ("Renew", "bw-2/SubscriptionManager", ""),
    (
        "Unsubscribe",
        "bw-2/SubscriptionManager",
        "UnableToDestroySubscription",
    ),
    (
        "PauseSubscription",
        "bw-2/PausableSubscriptionManager",
        "PauseFailed",
    ),
    (
        "ResumeSubscription",
        "bw-2/PausableSubscriptionManager",
        "ResumeFailed",
    ),
    (
        "CreatePullPoint",
        "bw-2/CreatePullPoint",
        "UnableToCreatePullPoint",
    ),
    ("GetMessages", "bw-2/PullPoint", "UnableToGetMessages"),
    (
        "DestroyPullPoint",
        "bw-2/PullPoint",
        "UnableToDestroyPullPoint",
    ),
    (
        "RegisterPublisher",
        "brw-2/RegisterPublisher",
        "PublisherRegistrationFailed",
    ),
    (
        "DestroyRegistration",
        "brw-2/PublisherRegistrationManager",
        "ResourceNotDestroyed",
    ),
];

/// `end` is `Request` or `Response`.
pub(crate) fn action(operation: &str, end: &str) -> String {
    let port = OPERATIONS
        .iter()
        .find(|own| own.0 == operation)
        .map_or("", |own| own.1);
    format!(
        "{port}/{operation}{}",
        if operation == "Notify" { "" } else { end }
    )
}

/// A message of a Notify.
pub(crate) struct Notification {
    pub topic: Option<Topic>,
    pub payload: String,
}

fn notifications(notify: Element<'_>) -> Result<Vec<Notification>, Fault> {
    let read = |message: Element<'_>| {
        let topic = message
            .child("Topic")
            .map(|topic| Expression::read(topic)?.single())
            .transpose()?;
        match message.required("Message")?.children().collect::<Vec<_>>()[..] {
            [payload] => Ok(Notification {
                topic,
                payload: payload.xml(),
            }),
            _ => Err(Fault::plain("a Message holds exactly one element")),
        }
    };
    notify.required("NotificationMessage")?;
    notify
        .children()
        .filter(|child| child.name().1 == "NotificationMessage")
        .map(read)
        .collect()
}

impl Wsn {
    /// Whether its address alone gives leave to send messages there.
    pub async fn takes_notify(&self, resource: &Resource) -> bool {
        let known = match resource {
            Resource::PullPoint(key) => sql!(
                "SELECT 1 FROM wsn_pull_points WHERE key = ?",
                clean_key(key)
            ),
            Resource::Inbox(key) => sql!(
                "SELECT 1 FROM wsn_publishers WHERE inbox = ?",
                clean_key(key)
            ),
            _ => return false,
        };
        self.broker
            .store()
            .row(known)
            .await
            .is_ok_and(|row| row.is_some())
    }

    /// A failed authentication matters only where the address alone does not give leave.
    pub async fn serve(
        &self,
        resource: Resource,
        credential: Result<Credential, Error>,
        body: Result<Vec<u8>, Error>,
        is_soap12: bool,
    ) -> Reply {
        let reader = self.broker.settings().limits.reader();
        let read = xsieve_broker::off_thread(move || Envelope::read(&body?, &reader)).await;
        let (version, id, outcome) =
            match read.unwrap_or_else(|error| Err(Error::from(error).into())) {
                Ok(envelope) => (
                    envelope.version,
                    envelope.message_id(),
                    self.answer(resource, credential, &envelope).await,
                ),
                Err(fault) => (
                    if is_soap12 {
                        Version::Soap12
                    } else {
                        Version::Soap11
                    },
                    None,
                    Err(fault),
                ),
            };
        let wrap = |action: &str, content: &str| {
            Head {
                version,
                action,
                relates_to: id.as_deref(),
                ..Head::default()
            }
            .wrap(content)
        };
        let (status, body) = match outcome {
            Ok(None) => (202, String::new()),
            Ok(Some((operation, content))) => (200, wrap(&action(operation, "Response"), &content)),
            Err(fault) => (
                fault.status(version),
                wrap("fault", &fault.write(version, self.broker.now())),
            ),
        };
        Reply {
            status,
            content_type: version.content_type(),
            body,
        }
    }

    /// The operation and the content of its response, unless it has none.
    async fn answer(
        &self,
        resource: Resource,
        credential: Result<Credential, Error>,
        envelope: &Envelope,
    ) -> Result<Option<(&'static str, String)>, Fault> {
        let request = envelope.content()?;
        let known = OPERATIONS
            .iter()
            .find(|own| own.0 == request.name().1 && [WSNT, BROKERED].contains(&request.name().0));
        let &(operation, _, usual_fault) = match (known.map(|own| own.0), &resource) {
            (Some("Notify"), Resource::PullPoint(key)) => {
                envelope.check_headers()?;
                notifications(request)?;
                return self.push_messages(key, request).await.map(|()| None);
            }
            (Some("Notify"), Resource::Inbox(key)) => {
                envelope.check_headers()?;
                let (credential, messages) = self
                    .admit_from_publisher(key, notifications(request)?)
                    .await?;
                return self
                    .notify(&credential, messages, envelope.message_id())
                    .await
                    .map(|()| None);
            }
            _ => known.ok_or_else(|| {
                Fault::plain(format!(
                    "{} is no operation of WS-Notification 1.3",
                    request.name().1
                ))
            })?,
        };
        let credential = credential?;
        envelope.check_headers()?;
        if let ("Notify", Resource::Broker) = (operation, &resource) {
            return self
                .notify(&credential, notifications(request)?, envelope.message_id())
                .await
                .map(|()| None);
        }
        let content = self
            .perform(
                operation,
                resource,
                &credential.try_into()?,
                request,
                envelope.version,
            )
            .await;
        content
            .map(|content| Some((operation, content)))
            .map_err(|fault| {
                if usual_fault.is_empty() {
                    fault
                } else {
                    fault.or_named(usual_fault)
                }
            })
    }

    async fn perform(
        &self,
        operation: &str,
        resource: Resource,
        caller: &Caller,
        request: Element<'_>,
        version: Version,
    ) -> Result<String, Fault> {
        let done = |outcome: Result<(), Error>| {
            outcome
                .map(|()| format!("<wsnt:{operation}Response/>"))
                .map_err(Fault::of_resource)
        };
        match (operation, resource) {
            ("Subscribe", Resource::Broker) => self.subscribe(caller, request, version).await,
            ("GetCurrentMessage", Resource::Broker) => self.current_message(caller, request).await,
            ("RegisterPublisher", Resource::Broker) => {
                self.register(caller, request, version).await
            }
            ("CreatePullPoint", Resource::Broker) => self.create_pull_point(caller).await,
            ("GetMessages", Resource::PullPoint(key)) => {
                self.pull_messages(caller, &key, request).await
            }
            ("DestroyPullPoint", Resource::PullPoint(key)) => {
                done(self.destroy_pull_point(caller, &key).await)
            }
            ("DestroyRegistration", Resource::Registration(id)) => {
                self.delete_publisher(caller, &id)
                    .await
                    .map_err(Fault::of_resource)?;
                Ok(format!(
                    "<br:DestroyRegistrationResponse xmlns:br=\"{BROKERED}\"/>"
                ))
            }
            (
                "Renew" | "Unsubscribe" | "PauseSubscription" | "ResumeSubscription",
                Resource::Subscription(id),
            ) => {
                let (id, broker): (SubscriptionId, _) =
                    (id.parse().map_err(Fault::of_resource)?, &self.broker);
                let paused = operation == "PauseSubscription";
                let response = match operation {
                    "Renew" => self.renew(caller, id, request).await,
                    "Unsubscribe" => done(broker.delete_consumer_subscription(caller, id).await),
                    _ => done(
                        broker
                            .change_consumer_subscription(caller, id, move |soap| {
                                soap.paused = paused
                            })
                            .await,
                    ),
                };
                response.inspect(|_| self.wake_publishers.notify_one())
            }
            _ => Err(Fault::new(
                "ResourceUnknown",
                format!(
                    "{operation} does not go to this address; use the reference that you were given"
                ),
            )),
        }
    }

    async fn renew(
        &self,
        caller: &Caller,
        id: SubscriptionId,
        request: Element<'_>,
    ) -> Result<String, Fault> {
        let (now, mut xml) = (self.broker.now(), Markup::default());
        let ends_at = read_time(
            request.required("TerminationTime")?,
            now,
            "UnacceptableTerminationTime",
        )?;
        self.broker
            .change_consumer_subscription(caller, id, move |soap| soap.ends_at = ends_at)
            .await
            .map_err(Fault::of_resource)?;
        write_time(xml.open("wsnt:RenewResponse"), ends_at);
        xml.leaf("wsnt:CurrentTime", &jiff::Timestamp::from(now).to_string());
        Ok(xml.finish())
    }

    async fn current_message(
        &self,
        caller: &Caller,
        request: Element<'_>,
    ) -> Result<String, Fault> {
        let view = Expression::read(request.required("Topic")?)?
            .single()?
            .view_name();
        match self.broker.last_document(caller, &view).await {
            Ok(Some(doc)) => Ok(format!(
                "<wsnt:GetCurrentMessageResponse>{}</wsnt:GetCurrentMessageResponse>",
                doc.to_xml(doc.root_element())
            )),
            Ok(None) => Err(Fault::new(
                "NoCurrentMessageOnTopic",
                "no message of this topic is kept",
            )),
            Err(error) if error.is(ErrorKind::NotFound) => Err(Fault::new(
                "TopicNotSupported",
                "there is no such topic that you can read",
            )),
            Err(error) => Err(error.into()),
        }
    }

    /// Every topic is checked before any message is published. A Notify that comes again with its
    /// id is not repeated.
    async fn notify(
        &self,
        credential: &Credential,
        messages: Vec<Notification>,
        id: Option<String>,
    ) -> Result<(), Fault> {
        let mut publications: Vec<(Topic, Mode, String)> = Vec::new();
        for Notification { topic, payload } in messages {
            let topic = topic.unwrap_or(Topic {
                namespace: String::new(),
                path: NO_TOPIC.into(),
            });
            match publications
                .last_mut()
                .filter(|last| last.0 == topic && last.1 != Mode::Snapshot)
            {
                Some(last) => last.2.extend(["\n", &payload]),
                None => publications.push((
                    topic.clone(),
                    self.broker.open_view_at(credential, &topic).await?,
                    payload,
                )),
            }
        }
        for (number, (topic, _, body)) in publications.into_iter().enumerate() {
            // With the body in it, as some clients give all their messages one id.
            let idempotency_key = id.as_ref().map(|id| format!("{id} {number} {body}"));
            let publication = Publication {
                view: topic.view_name(),
                body: body.into(),
                idempotency_key,
                ..Publication::default()
            };
            self.broker.publish(credential, publication).await?;
        }
        Ok(())
    }
}
