//! WS-Notification over HTTP. `tests/peers/test_wsn.py` checks the same service with an independent
//! client, and validates its messages against the standard's schemas.

use xsieve_testkit::{CannedReply, HttpReceiver, eventually, span, time, wait_until};

use crate::support::soap::{
    BASE_NOTIFICATION, SOAP_11, SOAP_12, SoapClient, content_filter, notify, renew, select,
    subscribe, topic_filter,
};
use crate::support::{ADMIN, ALLOW_LOOPBACK, Server};

/// Subscribes a consumer to loads above 5, and returns the subscription's address.
async fn subscribe_to_load(client: &SoapClient<'_>, consumer: &str) -> String {
    let filters = topic_filter("load") + &content_filter(". > 5");
    let reply = client.ask_broker(&subscribe(consumer, &filters)).await;
    reply.address()
}

async fn publish_load(client: &SoapClient<'_>, load: u32) {
    let request = notify("load", &format!("<load>{load}</load>"));
    assert_eq!(client.ask_broker(&request).await.status, 202);
}

/// Waits for the consumer's message with this number, and returns the load in it.
async fn load_told(consumer: &HttpReceiver, number: usize) -> String {
    let call = consumer.call(number).await;
    select(&call.body, "//Notify/NotificationMessage/Message/load")
}

#[tokio::test]
async fn a_consumer_is_notified_except_while_paused_and_until_it_unsubscribes() {
    let server = Server::start(ALLOW_LOOPBACK);
    let client = SoapClient::new(&server, ADMIN);
    let consumer = HttpReceiver::start(CannedReply::empty(202));
    let subscription = subscribe_to_load(&client, &consumer.url).await;

    // Messages come in order, so the arrival of one shows that those before it were left out.
    publish_load(&client, 1).await;
    publish_load(&client, 7).await;
    assert_eq!(load_told(&consumer, 0).await, "7");

    let message = consumer.call(0).await.body;
    assert_eq!(
        select(&message, "namespace-uri(//Notify)"),
        BASE_NOTIFICATION
    );
    assert_eq!(select(&message, "//Topic"), "load");
    assert_eq!(
        select(&message, "//SubscriptionReference/Address"),
        subscription
    );

    client.ok(&subscription, "<n:PauseSubscription/>").await;
    publish_load(&client, 8).await;
    client.ok(&subscription, "<n:ResumeSubscription/>").await;
    publish_load(&client, 9).await;
    assert_eq!(load_told(&consumer, 1).await, "9");

    client.ok(&subscription, "<n:Unsubscribe/>").await;
    let refusal = client.call(&subscription, "<n:PauseSubscription/>").await;
    assert_eq!(refusal.fault(), "ResourceUnknownFault");

    publish_load(&client, 10).await;
    subscribe_to_load(&client, &consumer.url).await;
    publish_load(&client, 11).await;
    assert_eq!(load_told(&consumer, 2).await, "11");
}

#[tokio::test]
async fn a_subscription_ends_at_the_time_of_its_last_renewal() {
    let server = Server::start(ALLOW_LOOPBACK);
    let client = SoapClient::new(&server, ADMIN);
    let consumer = HttpReceiver::start(CannedReply::empty(202));
    let subscription = subscribe_to_load(&client, &consumer.url).await;

    let renewed = client.ok(&subscription, &renew("PT1H")).await;
    let now = time(&renewed.select("//CurrentTime"));
    let end = time(&renewed.select("//TerminationTime"));
    assert_eq!(end - now, span("1h"));

    let refusal = client.call(&subscription, &renew("-PT1H")).await;
    assert_eq!(refusal.fault(), "UnacceptableTerminationTimeFault");
    publish_load(&client, 7).await;
    assert_eq!(load_told(&consumer, 0).await, "7");
    assert_eq!(server.list("/subscriptions?search=load").await.len(), 1);

    client.ok(&subscription, &renew("PT1S")).await;
    wait_until("the subscription's deletion", async || {
        server.list("/subscriptions?search=load").await.is_empty()
    })
    .await;
    let refusal = client.call(&subscription, &renew("PT1H")).await;
    assert_eq!(refusal.fault(), "ResourceUnknownFault");
}

#[tokio::test]
async fn a_pull_point_gives_each_message_once_and_in_order() {
    let server = Server::start("");
    let client = SoapClient::new(&server, ADMIN);
    let pull_point = client.ask_broker("<n:CreatePullPoint/>").await.address();
    subscribe_to_load(&client, &pull_point).await;

    for load in [7, 1, 8] {
        publish_load(&client, load).await;
    }

    let get_one = "<n:GetMessages><n:MaximumNumber>1</n:MaximumNumber></n:GetMessages>";
    for expected in ["7", "8"] {
        let pulled = eventually("a message at the pull point", async || {
            let reply = client.ok(&pull_point, get_one).await;
            let has_message = reply.select("count(//NotificationMessage)") != "0";
            has_message.then_some(reply)
        })
        .await;
        assert_eq!(pulled.select("count(//NotificationMessage)"), "1");
        assert_eq!(pulled.select("//Message/load"), expected);
    }
    let rest = client.ok(&pull_point, "<n:GetMessages/>").await;
    assert_eq!(rest.select("count(//NotificationMessage)"), "0");

    client.ok(&pull_point, "<n:DestroyPullPoint/>").await;
    let refusal = client.call(&pull_point, "<n:GetMessages/>").await;
    assert_eq!(refusal.fault(), "ResourceUnknownFault");
}

#[tokio::test]
async fn a_fault_is_the_standards_and_in_the_requests_version_of_soap() {
    let server = Server::start(ALLOW_LOOPBACK);
    let consumer = HttpReceiver::start(CannedReply::empty(202));
    let request = subscribe(&consumer.url, &content_filter("a["));

    for (version, status) in [(SOAP_11, 500), (SOAP_12, 400)] {
        let client = SoapClient {
            version,
            ..SoapClient::new(&server, ADMIN)
        };

        let refusal = client.call(&client.broker_address(), &request).await;
        assert_eq!(refusal.status, status);
        assert_eq!(refusal.select("namespace-uri(//Fault)"), version.namespace);
        assert_eq!(refusal.fault(), "InvalidMessageContentExpressionFault");
    }
}
