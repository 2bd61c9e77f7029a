//! Publishing on demand: the broker subscribes to a publisher, renews that, and pauses it while
//! nobody listens.

use serde::{Deserialize, Serialize};
use xsieve_broker::{Result, Span, Time};
use xsieve_formats::Markup;
use xsieve_sources::{read_response, request_failed};
use xsieve_store::{Batch, sql};

use crate::envelope::{Envelope, Head, OURS, Reference, write_reference};
use crate::faults::Fault;
use crate::operations::action;
use crate::publishers::Registration;
use crate::{Wsn, new_key};

/// One node deals with a publisher at a time, and another takes over after this.
pub(crate) const LEASE: Span = Span::minutes(1);
/// What is asked for. It is long, so that the publisher keeps what we miss while we are down.
const LIFE: &str = "P1D";
/// A renewal is also how a subscription that the publisher has forgotten is found out.
const RENEWAL: Span = Span::seconds(30);
const RETRY: Span = Span::seconds(5);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Upstream {
    /// In the order of the registration's topics.
    subscriptions: Vec<Option<Subscription>>,
    is_paused: bool,
    due_at: Time,
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Subscription {
    manager: Reference,
    is_paused: bool,
}

impl Upstream {
    pub fn state(&self) -> &'static str {
        match self.failure {
            Some(_) => "failing",
            None if self.is_paused => "paused",
            None => "subscribed",
        }
    }
}

enum Failure {
    /// It answered with a fault.
    Refused {
        reason: String,
        is_unknown: bool,
    },
    Unreachable(String),
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        let (Failure::Refused { reason, .. } | Failure::Unreachable(reason)) = failure;
        reason
    }
}

/// The publisher's login goes to its subscription manager only if that is the same server.
fn with_login_of(publisher: &str, mut manager: Reference) -> Reference {
    if let (Ok(from), Ok(mut to)) = (
        url::Url::parse(publisher),
        url::Url::parse(&manager.address),
    ) && from.origin() == to.origin()
    {
        let _ = (
            to.set_username(from.username()),
            to.set_password(from.password()),
        );
        manager.address = to.into();
    }
    manager
}

impl Wsn {
    async fn call(
        &self,
        own: &Registration,
        to: &Reference,
        operation: &str,
        content: &str,
    ) -> Result<Envelope, Failure> {
        let id = format!("{OURS}:{}", new_key());
        let head = Head {
            version: own.version,
            action: &action(operation, "Request"),
            to: Some(to),
            id: Some(&id),
            relates_to: None,
        };
        let exchange = async {
            let request = self
                .callbacks
                .post(&to.address, own.version.content_type())?
                .header("soapaction", format!("\"{}\"", head.action()));
            let response = request
                .body(head.wrap(&format!("<wsnt:{operation}>{content}</wsnt:{operation}>")))
                .send()
                .await
                .map_err(request_failed)?;
            let (status, body) = (response.status(), read_response(response, 1 << 18).await?);
            let envelope = Envelope::read(&body, &self.broker.settings().limits.reader());
            envelope
                .map(|envelope| (status, envelope))
                .map_err(|_| format!("it answered {status}, and not in SOAP"))
        };
        let (status, envelope) = exchange.await.map_err(Failure::Unreachable)?;
        let Some((content, reason)) = envelope
            .content()
            .ok()
            .and_then(|own| Some((own, Fault::reason_in(own)?)))
        else {
            return Ok(envelope);
        };
        Err(match status.as_u16() {
            401 | 429 | 503 => Failure::Unreachable(reason),
            _ => Failure::Refused {
                reason,
                is_unknown: content.xml().contains("ResourceUnknownFault"),
            },
        })
    }

    async fn subscribe_to(
        &self,
        own: &Registration,
        number: usize,
    ) -> Result<Subscription, String> {
        let (publisher, mut xml) = (
            own.publisher.as_ref().ok_or("it has no address")?,
            Markup::default(),
        );
        write_reference(&mut xml, "wsnt:ConsumerReference", &self.inbox_of(own));
        if let Some(topic) = own.topics.get(number) {
            topic.write(xml.open("wsnt:Filter"), "TopicExpression");
            xml.close();
        }
        let request = xml.finish();
        let answer = match self
            .call(
                own,
                publisher,
                "Subscribe",
                &format!(
                    "{request}<wsnt:InitialTerminationTime>{LIFE}</wsnt:InitialTerminationTime>"
                ),
            )
            .await
        {
            // It may allow less, and then chooses for itself.
            Err(Failure::Refused { .. }) => self.call(own, publisher, "Subscribe", &request).await,
            other => other,
        }?;
        let manager = answer
            .content()
            .and_then(|response| Reference::read(response.required("SubscriptionReference")?));
        Ok(Subscription {
            manager: with_login_of(&publisher.address, manager.map_err(|fault| fault.reason)?),
            is_paused: false,
        })
    }

    async fn is_wanted(&self, own: &Registration) -> Result<bool> {
        let is_open_ended = own.topics.is_empty()
            || own
                .topics
                .iter()
                .any(|expression| expression.topic.is_none());
        self.broker.has_listeners(own.covers(), is_open_ended).await
    }

    /// Brings the subscriptions at the publisher to what is wanted now.
    pub(crate) async fn attend(&self, own: &mut Registration) -> Result<(), String> {
        let (is_due, count) = (
            own.upstream.due_at <= self.broker.now(),
            own.topics.len().max(1),
        );
        own.upstream.is_paused = !self
            .is_wanted(own)
            .await
            .map_err(|error| error.to_string())?;
        own.upstream.subscriptions.resize(count, None);
        for number in 0..count {
            let renewal = format!("<wsnt:TerminationTime>{LIFE}</wsnt:TerminationTime>");
            let mut subscription = match own.upstream.subscriptions[number].clone() {
                Some(known) if is_due => {
                    match self.call(own, &known.manager, "Renew", &renewal).await {
                        Err(Failure::Refused {
                            is_unknown: true, ..
                        }) => self.subscribe_to(own, number).await?,
                        Err(Failure::Unreachable(cause)) => return Err(cause),
                        _ => known,
                    }
                }
                Some(known) => known,
                None => self.subscribe_to(own, number).await?,
            };
            own.upstream.subscriptions[number] = Some(subscription.clone());
            if subscription.is_paused != own.upstream.is_paused {
                let operation = if subscription.is_paused {
                    "ResumeSubscription"
                } else {
                    "PauseSubscription"
                };
                self.call(own, &subscription.manager, operation, "").await?;
                subscription.is_paused = own.upstream.is_paused;
                own.upstream.subscriptions[number] = Some(subscription);
            }
        }
        if is_due {
            own.upstream.due_at = self.broker.now() + RENEWAL;
        }
        Ok(())
    }

    pub(crate) async fn release(&self, own: &Registration) -> Result {
        let mut batch = Batch::from(own.save());
        batch.push(sql!(
            "UPDATE wsn_publishers SET held_until = 0 WHERE id = ?",
            &own.id
        ));
        self.broker.store().write(batch).await
    }

    /// A subscription that cannot be ended now lapses by itself.
    pub(crate) async fn withdraw(&self, own: &Registration) -> Result {
        for subscription in own.upstream.subscriptions.iter().flatten() {
            let _ = self
                .call(own, &subscription.manager, "Unsubscribe", "")
                .await;
        }
        self.broker
            .store()
            .write(sql!("DELETE FROM wsn_publishers WHERE id = ?", &own.id))
            .await
    }

    pub(crate) async fn tend_publishers(&self) -> Result {
        let (store, now, directory) = (
            self.broker.store(),
            self.broker.now(),
            self.broker.directory().await?,
        );
        for row in store
            .rows(sql!(
                "SELECT data, ends_at FROM wsn_publishers WHERE held_until <= ?",
                now
            ))
            .await?
        {
            let mut own: Registration = row.json(0)?;
            let has_ended = row.optional_time(1)?.is_some_and(|end| end <= now)
                || directory.user(own.owner).is_none();
            let is_due = has_ended
                || own.demand
                    && (own.upstream.due_at <= now
                        || own.upstream.failure.is_none()
                            && self.is_wanted(&own).await? == own.upstream.is_paused);
            let claim = "UPDATE wsn_publishers SET held_until = ? WHERE id = ? AND held_until <= ? AND data = ?";
            if !is_due
                || !store
                    .try_write(Batch::guarded(sql!(
                        claim,
                        now + LEASE,
                        &own.id,
                        now,
                        row.text(0)?
                    )))
                    .await?
            {
                continue;
            }
            let wsn = self.clone();
            // One that hangs holds up no other.
            tokio::spawn(async move {
                let noted = match has_ended {
                    true => wsn.withdraw(&own).await,
                    false => {
                        own.upstream.failure = wsn.attend(&mut own).await.err();
                        own.upstream.due_at = if own.upstream.failure.is_some() {
                            wsn.broker.now() + RETRY
                        } else {
                            own.upstream.due_at
                        };
                        wsn.release(&own).await
                    }
                };
                noted.unwrap_or_else(|error| {
                    tracing::error!("cannot note the state of a publisher: {error}")
                });
            });
        }
        Ok(())
    }
}
