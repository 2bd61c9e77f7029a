//! A report as the messages of a Notify.

use serde_json::json;
use xsieve_broker::{Broker, ViewPath as Topic};
use xsieve_formats::Markup;
use xsieve_notifiers::{Destination, Item, Report};

use crate::address;
use crate::namespaces::XSIEVE;
use crate::soap::write_reference;
use crate::topics::TopicExpression;

/// What one `NotificationMessage` says.
struct Payload<'p> {
    subscription: Option<&'p str>,
    topic: Option<Topic>,
    xml: &'p str,
}

/// Gives a `NotificationMessage` for each item, and one more if items were left out.
pub(crate) fn notification_messages(
    broker: &Broker,
    to: &Destination,
    report: &Report,
) -> Vec<String> {
    let mut messages = Vec::new();
    for item in &report.items {
        let topic = item
            .view
            .as_deref()
            .map(|view| broker.consumers.path_of_view(view));
        let payload = match record_for(to, item) {
            Some(record) => Payload {
                subscription: Some(&item.subscription.id),
                topic,
                xml: record,
            },
            None => Payload {
                subscription: None,
                topic,
                xml: &alert_xml(report, item),
            },
        };
        messages.push(payload.to_message(broker));
    }

    let omitted: u64 = report.omitted.values().sum();
    if omitted > 0 {
        let payload = Payload {
            subscription: None,
            topic: None,
            xml: &omitted_xml(report, omitted),
        };
        messages.push(payload.to_message(broker));
    }
    messages
}

/// A consumer that asked for `UseRaw` gets its record as the whole body, with no Notify around it.
pub(crate) fn raw_record<'r>(to: &Destination, report: &'r Report) -> Option<&'r str> {
    if !to.consumer.as_ref()?.is_raw {
        return None;
    }
    report.items.last()?.event.as_deref()
}

/// A SOAP consumer gets each record as it was published, while a user's channel gets alerts.
fn record_for<'i>(to: &Destination, item: &'i Item) -> Option<&'i str> {
    match to.consumer {
        Some(_) => item.event.as_deref(),
        None => None,
    }
}

impl Payload<'_> {
    fn to_message(&self, broker: &Broker) -> String {
        let mut xml = Markup::default();
        xml.open("wsnt:NotificationMessage");
        if let Some(id) = self.subscription {
            let manager = address(broker, &format!("subscriptions/{id}"));
            write_reference(&mut xml, "wsnt:SubscriptionReference", &manager);
        }
        if let Some(topic) = &self.topic {
            TopicExpression::naming(topic).write(&mut xml, "Topic");
        }

        let producer = address(broker, "broker");
        write_reference(&mut xml, "wsnt:ProducerReference", &producer);
        xml.open("wsnt:Message").verbatim(self.xml);
        xml.finish()
    }
}

fn alert_xml(report: &Report, item: &Item) -> String {
    // A status is spelled as in a webhook's JSON.
    let status = json!(item.status);

    let mut xml = Markup::default();
    xml.open("x:alert")
        .attribute("xmlns:x", XSIEVE)
        .attribute("report", &report.id)
        .optional("id", item.alert.as_deref())
        .optional("status", status.as_str())
        .attribute("subscription", &item.subscription.name)
        .attribute("at", &item.at.to_string())
        .optional("view", item.view.as_deref())
        .optional("scope", item.scope.as_deref())
        .optional("key", item.key.as_deref())
        .optional("message", item.message.as_deref())
        .optional("value", item.value.as_deref())
        .optional("previous", item.previous.as_deref())
        .optional("url", item.url.as_deref());

    for reading in &item.values {
        xml.open("x:value").attribute("name", &reading.name);
        xml.text(&reading.value).close();
    }
    if let Some(event) = &item.event {
        xml.open("x:event").verbatim(event).close();
    }
    xml.finish()
}

fn omitted_xml(report: &Report, count: u64) -> String {
    let mut xml = Markup::default();
    xml.open("x:omitted")
        .attribute("xmlns:x", XSIEVE)
        .attribute("report", &report.id)
        .attribute("count", &count.to_string())
        .attribute("url", &report.link);
    xml.finish()
}
