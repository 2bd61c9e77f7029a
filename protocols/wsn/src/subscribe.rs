//! Subscribe: from a request's filters and policies to a subscription of the broker's.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use xsieve_broker::{
    Caller, ChannelSpec, ConsumerSubscription, ConsumerTerms, ErrorKind, Time, ViewPath as Topic,
};
use xsieve_filter::{Options, XPath};
use xsieve_formats::Markup;
use xsieve_notifiers::Consumer;

use crate::Wsn;
use crate::envelope::{Element, Reference, Version, WSNT, write_reference};
use crate::faults::Fault;
use crate::pull_points::SCHEME;
use crate::topics::Expression;

const XPATH: &str = "http://www.w3.org/TR/1999/REC-xpath-19991116";

/// A dateTime, in UTC unless it says otherwise, or a duration from now. Nil is never.
pub(crate) fn read_time(
    element: Element<'_>,
    now: Time,
    fault: &'static str,
) -> Result<Option<Time>, Fault> {
    if element.is_true("nil") {
        return Ok(None);
    }
    let text = element.text();
    let time = match text.trim_start_matches('-').starts_with('P') {
        true => text
            .parse::<jiff::Span>()
            .and_then(|span| {
                Timestamp::from(now)
                    .to_zoned_datetime(TimeZone::UTC)
                    .checked_add(span)
            })
            .map(Into::into),
        false => text
            .parse::<Timestamp>()
            .or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<civil::DateTime>()?)),
    };
    match time.map(Time::from) {
        Ok(time) if time > now => Ok(Some(time)),
        Ok(_) => Err(Fault::of_time(
            fault,
            format!("{text} is not in the future"),
            now,
        )),
        Err(_) => Err(Fault::of_time(
            fault,
            format!("{text:?} is no dateTime or duration"),
            now,
        )),
    }
}

pub(crate) fn write_time(xml: &mut Markup, time: Option<Time>) {
    match time {
        Some(time) => xml.leaf("wsnt:TerminationTime", &Timestamp::from(time).to_string()),
        None => xml
            .open("wsnt:TerminationTime")
            .attribute("xmlns:xsi", crate::envelope::XSI)
            .attribute("xsi:nil", "true")
            .close(),
    };
}

/// All of them must hold.
#[derive(Default)]
struct Filters {
    topics: Vec<Expression>,
    tests: Vec<String>,
    namespaces: BTreeMap<String, String>,
}

impl Filters {
    fn add(&mut self, filter: Element<'_>) -> Result<(), Fault> {
        match filter.name() {
            (WSNT, "TopicExpression") => self.topics.push(Expression::read(filter)?),
            (WSNT, "MessageContent") => self
                .add_test(filter)
                .map_err(|cause| Fault::new("InvalidMessageContentExpression", cause))?,
            _ => return Err(Fault::naming("InvalidFilter", "wsnt:UnknownFilter", filter)),
        }
        Ok(())
    }

    fn add_test(&mut self, filter: Element<'_>) -> Result<(), String> {
        if let Some(dialect) = filter.attribute("Dialect").filter(|own| own != XPATH) {
            return Err(format!("the dialect {dialect} is not XPath 1.0, {XPATH}"));
        }
        let (text, mut options) = (filter.text(), Options::new());
        for (prefix, uri) in filter
            .doc
            .namespaces_at(filter.node)
            .filter(|own| !own.0.is_empty() && text.contains(&format!("{}:", own.0)))
        {
            options = options.namespace(prefix, uri);
            if self
                .namespaces
                .insert(prefix.into(), uri.into())
                .is_some_and(|other| other != uri)
            {
                return Err(format!("two filters bind the prefix {prefix} differently"));
            }
        }
        XPath::with_options(&text, &options).map_err(|error| error.to_string())?;
        self.tests.push(format!("[boolean({text})]"));
        Ok(())
    }

    /// One topic has its own view's automaton; a set of them shares that of the subscriptions to
    /// all views.
    fn topics(&self) -> (Option<Topic>, Option<String>) {
        let all = self
            .topics
            .iter()
            .map(|own| format!("({})", own.xpath))
            .reduce(|a, b| format!("{a} and {b}"));
        let topic = self.topics.iter().find_map(|own| own.topic.clone());
        let is_all_said = topic.is_some() && self.topics.len() == 1;
        (topic, all.filter(|_| !is_all_said))
    }
}

impl Wsn {
    pub(crate) async fn subscribe(
        &self,
        caller: &Caller,
        request: Element<'_>,
        version: Version,
    ) -> Result<String, Fault> {
        let (now, reference) = (
            self.broker.now(),
            Reference::read(request.required("ConsumerReference")?)?,
        );
        let mut filters = Filters::default();
        request
            .child("Filter")
            .into_iter()
            .flat_map(Element::children)
            .try_for_each(|filter| filters.add(filter))?;
        let asked = request.child("InitialTerminationTime");
        let ends_at = asked
            .map(|time| read_time(time, now, "UnacceptableInitialTerminationTime"))
            .transpose()?
            .flatten();
        let policies = || {
            request
                .child("SubscriptionPolicy")
                .into_iter()
                .flat_map(Element::children)
        };
        if let Some(other) = policies().find(|policy| policy.name() != (WSNT, "UseRaw")) {
            return Err(Fault::naming(
                "UnrecognizedPolicyRequest",
                "wsnt:UnrecognizedPolicy",
                other,
            ));
        }
        let ((topic, topics), address) = (
            filters.topics(),
            self.consumer_address(caller, &reference.address).await?,
        );
        let about = filters
            .topics
            .iter()
            .map(|own| own.text.as_str())
            .collect::<Vec<_>>()
            .join(" and ");
        let about = format!(
            "SOAP: {}",
            if about.is_empty() {
                "every topic"
            } else {
                &about
            }
        );
        let wanted = ConsumerSubscription {
            name: about
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .chars()
                .take(200)
                .collect(),
            terms: ConsumerTerms {
                view_path: topic,
                view_selector: topics,
                paused: false,
                ends_at,
            },
            xpath: format!("/*{}", filters.tests.concat()),
            namespaces: filters.namespaces,
            channel: ChannelSpec {
                kind: "wsn".into(),
                address,
                format: Some(version.name().into()),
                ..ChannelSpec::default()
            },
            consumer: Consumer {
                is_raw: policies().next().is_some(),
                parameters: reference.parameters,
            },
        };
        let id = self
            .broker
            .create_consumer_subscription(caller, wanted)
            .await
            .map_err(|error| match error.kind() {
                ErrorKind::NotFound => {
                    Fault::new("TopicNotSupported", "you cannot read this topic")
                }
                _ => error.into(),
            })?;
        self.wake_publishers.notify_one();
        let mut xml = Markup::default();
        write_reference(
            xml.open("wsnt:SubscribeResponse"),
            "wsnt:SubscriptionReference",
            &self.address(&format!("subscriptions/{id}")),
        );
        write_time(
            xml.leaf("wsnt:CurrentTime", &Timestamp::from(now).to_string()),
            ends_at,
        );
        Ok(xml.finish())
    }

    /// One of our own pull points is reached without the network.
    async fn consumer_address(&self, caller: &Caller, address: &str) -> Result<String, Fault> {
        match crate::envelope::without_login(address)
            .strip_prefix(&self.address(""))
            .map(|path| path.strip_prefix("pullpoints/"))
        {
            Some(Some(key)) => Ok(self
                .use_pull_point(caller, key)
                .await
                .map(|()| format!("{SCHEME}{key}"))?),
            Some(None) => Err(Fault::plain(
                "the broker cannot be its own consumer: every message would go round for ever",
            )),
            None => self
                .callbacks
                .check(address)
                .map_err(|cause| Fault::plain(format!("ConsumerReference: {cause}"))),
        }
    }
}
