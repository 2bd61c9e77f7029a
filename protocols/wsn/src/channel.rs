//! The `wsn` channel. A SOAP consumer gets each record as it was published; a user's channel gets
//! reports.

use async_trait::async_trait;
use serde_json::json;
use xsieve_broker::{Broker, ErrorKind, ViewPath as Topic};
use xsieve_formats::Markup;
use xsieve_notifiers::{
    Callbacks, Capabilities, Channel, Destination, Item, Message, Outcome, Report, Role,
};

use crate::envelope::{Head, OURS, Reference, Version, write_reference};
use crate::operations::action;
use crate::topics::Expression;
use crate::{Opened, address, pull_points};

pub struct SoapChannel(pub Callbacks, pub Opened);

fn alert(report: &Report, item: &Item) -> String {
    let (mut xml, status) = (Markup::default(), json!(item.status));
    xml.open("x:alert")
        .attribute("xmlns:x", OURS)
        .attribute("report", &report.id)
        .optional("id", item.alert.as_deref());
    xml.optional("status", status.as_str())
        .attribute("subscription", &item.subscription.name)
        .attribute("at", &item.at.to_string());
    for (name, value) in [
        ("view", &item.view),
        ("scope", &item.scope),
        ("key", &item.key),
        ("message", &item.message),
        ("value", &item.value),
        ("previous", &item.previous),
        ("url", &item.url),
    ] {
        xml.optional(name, value.as_deref());
    }
    for reading in &item.values {
        xml.open("x:value")
            .attribute("name", &reading.name)
            .text(&reading.value)
            .close();
    }
    item.event.iter().fold(&mut xml, |xml, event| {
        xml.open("x:event").verbatim(event).close()
    });
    xml.finish()
}

fn omitted(report: &Report) -> Option<String> {
    let (mut xml, count) = (Markup::default(), report.omitted.values().sum::<u64>());
    xml.open("x:omitted")
        .attribute("xmlns:x", OURS)
        .attribute("report", &report.id)
        .attribute("count", &count.to_string())
        .attribute("url", &report.link);
    (count > 0).then(|| xml.finish())
}

fn notification(
    broker: &Broker,
    subscription: Option<&str>,
    topic: Option<Topic>,
    payload: &str,
) -> String {
    let mut xml = Markup::default();
    xml.open("wsnt:NotificationMessage");
    subscription.iter().for_each(|id| {
        write_reference(
            &mut xml,
            "wsnt:SubscriptionReference",
            &address(broker, &format!("subscriptions/{id}")),
        )
    });
    topic
        .iter()
        .for_each(|topic| Expression::of(topic).write(&mut xml, "Topic"));
    write_reference(
        &mut xml,
        "wsnt:ProducerReference",
        &address(broker, "broker"),
    );
    xml.open("wsnt:Message").verbatim(payload);
    xml.finish()
}

#[async_trait]
impl Channel for SoapChannel {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            kind: "wsn",
            role: Role::Callback,
            max_items: 10_000,
            formats: &["soap1.1", "soap1.2"],
        }
    }

    fn check(&self, address: &str) -> Result<String, String> {
        self.0.check(address)
    }

    async fn send(&self, to: &Destination, message: &Message) -> Outcome {
        let (Message::Report(report), Some(broker)) = (message, self.1.get()) else {
            return Outcome::Rejected("a SOAP consumer takes only reports".into());
        };
        let (mut messages, mut raw) = (Vec::new(), None);
        for item in &report.items {
            let record = item.event.as_deref().filter(|_| to.consumer.is_some());
            let (subscription, topic) = (
                record.map(|_| &*item.subscription.id),
                item.view.as_deref().map(|view| broker.path_of_view(view)),
            );
            messages.push(notification(
                broker,
                subscription,
                topic,
                &record.map_or_else(|| alert(report, item), String::from),
            ));
            raw = record.filter(|_| to.consumer.as_ref().is_some_and(|consumer| consumer.is_raw));
        }
        messages.extend(omitted(report).map(|payload| notification(broker, None, None, &payload)));
        if let Some(key) = to.address.strip_prefix(pull_points::SCHEME) {
            return match pull_points::push(broker, key, messages).await {
                Ok(()) => Outcome::Delivered("it is in the pull point".into()),
                Err(error) if error.is(ErrorKind::NotFound) => {
                    Outcome::Gone("that the pull point is destroyed".into())
                }
                Err(error) => Outcome::Retry(error.to_string(), None),
            };
        }
        let version = if to.format == Version::Soap12.name() {
            Version::Soap12
        } else {
            Version::Soap11
        };
        let parameters = to
            .consumer
            .as_ref()
            .map(|consumer| consumer.parameters.clone())
            .unwrap_or_default();
        let (reference, id) = (
            Reference {
                address: to.address.clone(),
                parameters,
            },
            format!("{OURS}:{}", report.id),
        );
        let head = Head {
            version,
            action: &action("Notify", ""),
            to: Some(&reference),
            id: Some(&id),
            relates_to: None,
        };
        let body = head.wrap(&raw.map_or_else(
            || format!("<wsnt:Notify>{}</wsnt:Notify>", messages.concat()),
            String::from,
        ));
        let request = self.0.signed(to, &report.id, version.content_type(), body);
        Callbacks::attempt(
            request.map(|request| request.header("soapaction", format!("\"{}\"", head.action()))),
            to,
        )
        .await
    }
}
