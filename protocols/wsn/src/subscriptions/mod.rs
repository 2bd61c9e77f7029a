//! Subscribe, and the operations on a subscription. Each is one of the broker's own subscriptions.

mod filters;

use filters::Filters;
use xsieve_broker::{
    Caller, ChannelSpec, ConsumerSubscription, ConsumerTerms, Error, ErrorKind, Result,
    SubscriptionId,
};
use xsieve_formats::Markup;
use xsieve_notifiers::Consumer;

use crate::Wsn;
use crate::namespaces::WSNT;
use crate::pull_points::PULL_POINT_SCHEME;
use crate::soap::{Element, Fault, FaultName, Reference, Version, without_login, write_reference};
use crate::termination::{read_initial_end, read_renewed_end, write_current_time, write_end};

impl Wsn {
    pub(crate) async fn subscribe(
        &self,
        caller: &Caller,
        request: Element<'_>,
        version: Version,
    ) -> Result<String, Fault> {
        let now = self.broker.node.now();
        let consumer = Reference::read(request.required_child("ConsumerReference")?)?;
        let filters = Filters::read(request)?;
        let ends_at = read_initial_end(request, now)?;
        let is_raw = asks_for_raw(request)?;
        let address = self.channel_address(caller, &consumer.address).await?;

        let subscription = ConsumerSubscription {
            name: filters.subscription_name(),
            terms: ConsumerTerms {
                view_path: filters.single_topic(),
                view_selector: filters.view_selector(),
                paused: false,
                ends_at,
            },
            xpath: filters.xpath(),
            namespaces: filters.namespaces,
            channel: ChannelSpec {
                kind: "wsn".into(),
                address,
                format: Some(version.channel_format().into()),
                ..ChannelSpec::default()
            },
            consumer: Consumer {
                is_raw,
                parameters: consumer.parameters,
            },
        };
        let id = self
            .broker
            .consumers
            .subscribe(caller, subscription)
            .await
            .map_err(subscription_refused)?;
        self.wake_publishers.notify_one();

        let manager = self.address(&format!("subscriptions/{id}"));
        let mut xml = Markup::default();
        xml.open("wsnt:SubscribeResponse");
        write_reference(&mut xml, "wsnt:SubscriptionReference", &manager);
        write_current_time(&mut xml, now);
        write_end(&mut xml, ends_at);
        Ok(xml.finish())
    }

    /// One of the broker's own pull points gets an address that is reached without the network.
    async fn channel_address(&self, caller: &Caller, consumer: &str) -> Result<String, Fault> {
        let bare_address = without_login(consumer);
        let Some(own_path) = bare_address.strip_prefix(&self.address("")) else {
            let checked = self.callbacks.check(consumer);
            return checked.map_err(|cause| Fault::unnamed(format!("ConsumerReference: {cause}")));
        };

        let Some(key) = own_path.strip_prefix("pullpoints/") else {
            return Err(Fault::unnamed(
                "the broker cannot be its own consumer: every message would go round for ever",
            ));
        };
        let key = self.use_pull_point(caller, key).await?;
        Ok(format!("{PULL_POINT_SCHEME}{key}"))
    }

    pub(crate) async fn renew(
        &self,
        caller: &Caller,
        id: &str,
        request: Element<'_>,
    ) -> Result<String, Fault> {
        let id: SubscriptionId = id.parse().map_err(Fault::of_resource)?;
        let now = self.broker.node.now();
        let ends_at = read_renewed_end(request, now)?;

        self.broker
            .consumers
            .change_terms(caller, id, move |terms| terms.ends_at = ends_at)
            .await
            .map_err(Fault::of_resource)?;
        self.wake_publishers.notify_one();

        let mut xml = Markup::default();
        xml.open("wsnt:RenewResponse");
        write_end(&mut xml, ends_at);
        write_current_time(&mut xml, now);
        Ok(xml.finish())
    }

    pub(crate) async fn set_paused(&self, caller: &Caller, id: &str, is_paused: bool) -> Result {
        let id: SubscriptionId = id.parse()?;
        self.broker
            .consumers
            .change_terms(caller, id, move |terms| terms.paused = is_paused)
            .await?;
        self.wake_publishers.notify_one();
        Ok(())
    }

    pub(crate) async fn unsubscribe(&self, caller: &Caller, id: &str) -> Result {
        let id: SubscriptionId = id.parse()?;
        self.broker.consumers.unsubscribe(caller, id).await?;
        self.wake_publishers.notify_one();
        Ok(())
    }
}

/// `UseRaw` is the only policy that the broker knows, and any other is refused.
fn asks_for_raw(subscribe: Element<'_>) -> Result<bool, Fault> {
    let policies = subscribe.elements_within("SubscriptionPolicy");
    for &policy in &policies {
        if !policy.is(WSNT, "UseRaw") {
            return Err(Fault::of_unsupported(
                FaultName::UnrecognizedPolicyRequest,
                "wsnt:UnrecognizedPolicy",
                policy,
            ));
        }
    }
    Ok(!policies.is_empty())
}

fn subscription_refused(error: Error) -> Fault {
    if error.is(ErrorKind::NotFound) {
        Fault::new(FaultName::TopicNotSupported, "you cannot read this topic")
    } else {
        Fault::from(error)
    }
}
