"""WS-Notification, as web services use it."""

import pytest
import zeep
from brokers import ADMIN, LOOPBACK, QUICK_RETRIES
from loopback import eventually, free_port
from lxml import etree
from soap import (
    DECLARED,
    DIALECTS,
    SOAP11,
    SOAP12,
    WSA,
    Service,
    address_in,
    client,
    matching,
    notify,
    post,
    pull,
    subscribe,
    topic,
)


@pytest.fixture
def services():
    started = []

    def start_service():
        service = Service()
        started.append(service)
        return service

    yield start_service
    for service in started:
        service.server.shutdown()


@pytest.fixture
def broker(start, mailbox):
    broker = start(LOOPBACK + QUICK_RETRIES + mailbox.config(), port=free_port())
    broker.wsn = f"{broker.url}/wsn/broker"
    return broker


def about(text, dialect="Concrete"):
    return topic(text, dialect, "n:TopicExpression")


def name_of(element):
    return etree.QName(element).localname


def tell(broker, name, payload):
    response = post(broker.wsn, notify(name, payload))
    assert response.status_code == 202, response.text


def listen(broker, *arguments, **options):
    response = post(broker.wsn, subscribe(*arguments, **options))
    assert response.ok, response.text
    return address_in(response.element)


def test_zeep_performs_every_operation_with_the_standards_wsdl(broker, services):
    consumer = services()
    toolkit = client()

    def port(name, address):
        return toolkit.create_service(
            f"{{http://cxf.apache.org/wsn/jaxws}}{name}Soap", address
        )

    def load():
        return {
            "_value_1": etree.XML("<mixed>load</mixed>"),
            "Dialect": f"{DIALECTS}Simple",
        }

    def message(text):
        payload = etree.XML(f"<load xmlns='urn:grid'>{text}</load>")
        return [{"Topic": load(), "Message": {"_value_1": payload}}]

    main = port("NotificationBroker", broker.wsn)
    filters = {
        "_value_1": [etree.XML(about("load", "Simple")), etree.XML(matching(". > 5"))]
    }
    made = main.Subscribe({"Address": consumer.url}, filters, "PT1H")
    assert (made.TerminationTime - made.CurrentTime).total_seconds() == 3600
    manager_address = made.SubscriptionReference.Address._value_1
    manager = port("PausableSubscriptionManager", manager_address)
    created = port("CreatePullPoint", broker.wsn).CreatePullPoint()
    box = created.PullPoint.Address._value_1
    port("NotificationProducer", broker.wsn).Subscribe({"Address": box}, filters)

    main.Notify(message(1))
    main.Notify(message(7))
    assert consumer.texts(1) == ["7"]
    manager.PauseSubscription()
    port("NotificationConsumer", broker.wsn).Notify(message(8))
    manager.ResumeSubscription()
    main.Notify(message(9))
    assert consumer.texts(2) == ["7", "9"]
    assert main.GetCurrentMessage(load())[0].text == "9"
    assert manager.Renew("2099-01-01T00:00:00Z").TerminationTime.year == 2099
    port("SubscriptionManager", manager_address).Unsubscribe()

    pull_point = port("PullPoint", box)
    pulled = []

    def has_pulled_three():
        pulled.extend(pull_point.GetMessages(1).NotificationMessage)
        return len(pulled) == 3

    eventually(has_pulled_three)
    pull_point.Notify(message(10))
    pulled += pull_point.GetMessages().NotificationMessage
    texts = [notification.Message._value_1.text for notification in pulled]
    assert texts == ["7", "8", "9", "10"]
    pull_point.DestroyPullPoint()

    registered = main.RegisterPublisher({"Address": consumer.url}, [load()], False)
    assert broker.ok("GET /publishers?search=load")["items"][0]["topics"] == ["load"]
    registration = port(
        "PublisherRegistrationManager",
        registered.PublisherRegistrationReference.Address._value_1,
    )
    registration.DestroyRegistration()
    for gone in (
        registration.DestroyRegistration,
        pull_point.GetMessages,
        manager.PauseSubscription,
    ):
        with pytest.raises(zeep.exceptions.Fault) as fault:
            gone()
        assert name_of(fault.value.detail[0]) == "ResourceUnknownFault"


def test_our_own_wsdl_is_enough_for_a_client(broker):
    service = client(f"{broker.wsn}?wsdl").service
    load = {"_value_1": "load", "Dialect": f"{DIALECTS}Simple"}
    service.Notify(
        [{"Topic": load, "Message": {"_value_1": etree.XML("<load>3</load>")}}]
    )
    assert broker.ok("GET /views/load/history")["items"][0]["xml"].endswith(">3</load>")
    assert service.CreatePullPoint() is not None


@pytest.mark.parametrize("version", [SOAP11, SOAP12])
def test_faults_are_the_standards(broker, version):
    to = "http://127.0.0.1:1/"
    past = "<n:InitialTerminationTime>2001-01-01T00:00:00Z</n:InitialTerminationTime>"
    broker.ok("PUT /views/empty", {"mode": "stream"})
    for fault, request in [
        ("TopicExpressionDialectUnknown", subscribe(to, about("a", "Other"))),
        ("InvalidTopicExpression", subscribe(to, about("a/b", "Simple"))),
        ("InvalidTopicExpression", subscribe(to, about("unbound:a"))),
        ("InvalidMessageContentExpression", subscribe(to, matching("a["))),
        ("InvalidFilter", subscribe(to, "<g:other/>")),
        ("UnacceptableInitialTerminationTime", subscribe(to, rest=past)),
        (
            "UnrecognizedPolicyRequest",
            subscribe(
                to, rest="<n:SubscriptionPolicy><g:other/></n:SubscriptionPolicy>"
            ),
        ),
        ("SubscribeCreationFailed", subscribe("mailto:a@example.org")),
        ("SubscribeCreationFailed", subscribe(broker.wsn)),
        (
            "NoCurrentMessageOnTopic",
            f"<n:GetCurrentMessage>{topic('empty')}</n:GetCurrentMessage>",
        ),
        (
            "MultipleTopicsSpecified",
            f"<n:GetCurrentMessage>{topic('a|b', 'Full')}</n:GetCurrentMessage>",
        ),
        (
            "PublisherRegistrationRejected",
            "<br:RegisterPublisher><br:Demand>true</br:Demand></br:RegisterPublisher>",
        ),
    ]:
        response = post(broker.wsn, request, version)
        assert response.status_code in (400, 500), response.text
        assert name_of(response.element) == f"{fault}Fault", response.text
        assert etree.QName(etree.XML(response.content)).namespace == version
    renewal = post(
        listen(broker, to),
        "<n:Renew><n:TerminationTime>-PT1H</n:TerminationTime></n:Renew>",
        version,
    )
    assert name_of(renewal.element) == "UnacceptableTerminationTimeFault"
    unknown_header = '<g:x s:mustUnderstand="1"/>'
    refusal = post(broker.wsn, subscribe(to), version, header=unknown_header)
    assert "MustUnderstand" in refusal.text


def test_topic_trees_strict_namespaces_and_raw_messages(broker, services):
    tree = services()
    strict = services()
    raw = services()
    listen(broker, tree.url, about("g:site//.|g:other/*", "Full"))
    listen(broker, strict.url, matching("/g:m"))
    parameter = "<a:ReferenceParameters><g:ticket>42</g:ticket></a:ReferenceParameters>"
    policy = "<n:SubscriptionPolicy><n:UseRaw/></n:SubscriptionPolicy>"
    request = subscribe(raw.url, about("g:site/ce"), policy, parameter)
    reply = post(
        broker.wsn, request, SOAP12, header="<a:MessageID>urn:x:1</a:MessageID>"
    )
    assert etree.XML(reply.content).findtext(f".//{{{WSA}}}RelatesTo") == "urn:x:1"
    for name in ["site", "g:other", "g:site", "g:site/ce", "g:other/a/b", "g:other/a"]:
        tell(broker, name, f"<m>{name}</m>")
    tell(broker, "g:site/ce/last", "<g:m>last</g:m>")
    assert tree.texts(4) == ["g:site", "g:site/ce", "g:other/a", "last"]
    assert strict.texts(1) == ["last"]
    assert [(message.tag, message.text) for message in raw.wait(1)] == [
        ("m", "g:site/ce")
    ]
    raw_envelope = etree.XML(raw.requests[0])
    assert raw_envelope.findtext(f"{{{SOAP12}}}Header/{{urn:grid}}ticket") == "42"
    told = tree.wait(4)[1].find(".//{*}Topic")
    prefix, path = told.text.split(":", 1)
    assert told.nsmap[prefix] == "urn:grid"
    assert path == "site/ce"


def test_it_is_one_broker_with_its_users_views_and_channels(broker, services, mailbox):
    ada = broker.ok("POST /users", {"name": "ada"})["token"]
    consumer = services()
    reports = services()
    weather = notify("weather", "<t>1</t>")
    anonymous = post(broker.wsn, weather, token=None)
    assert anonymous.status_code == 401
    with_password = post(broker.wsn, weather, token=None, auth=("admin", ADMIN))
    assert with_password.status_code == 202
    assert not post(broker.wsn, notify("weather", "<t>99</t>"), token=ada).ok
    broker.ok("PATCH /me", {"interval": "0s"})
    channels = [
        {"kind": "email", "address": "a@example.org"},
        {"kind": "wsn", "address": reports.url},
    ]
    ids = [broker.ok("POST /channels", channel)["id"] for channel in channels]
    broker.ok(
        "POST /subscriptions",
        {"name": "Heat", "view": "weather", "xpath": "/t[. > 30]", "channels": ids},
    )
    tell(broker, "weather", "<t>35</t>")
    assert "Heat" in mailbox.wait(0)["Subject"]
    assert "35" in mailbox.text(0)
    assert "Heat" in etree.tostring(reports.wait(1)[0]).decode()

    broker.ok("PUT /views/v", {"split": "/c/h", "key": "@n", "readers": ["admin"]})
    refusal = post(broker.wsn, subscribe(consumer.url, about("v")), token=ada)
    assert name_of(refusal.element) == "TopicNotSupportedFault"
    mine = listen(broker, consumer.url, about("v") + matching("h/@load > 5"))
    refusal = post(mine, "<n:Unsubscribe/>", token=ada)
    assert name_of(refusal.element) == "ResourceUnknownFault"
    broker.publish("a", "b")
    hosts = [message.find(".//{*}Message/c/h") for message in consumer.wait(2)]
    assert sorted(host.get("n") for host in hosts) == ["a", "b"]
    topics = broker.ok("GET /topics?search=weath", token=ada)["items"]
    assert [found["view"] for found in topics] == ["weather"]


def test_a_subscription_ends_at_its_time(broker, services):
    brief = services()
    lasting = services()
    manager = listen(
        broker,
        brief.url,
        about("a"),
        rest="<n:InitialTerminationTime>PT1S</n:InitialTerminationTime>",
    )
    listen(broker, lasting.url, about("a"))

    def has_ended():
        reply = post(manager, "<n:ResumeSubscription/>")
        return name_of(reply.element) == "ResourceUnknownFault"

    eventually(has_ended)
    tell(broker, "a", "<m>late</m>")
    assert lasting.texts(1) == ["late"]
    assert len(broker.ok("GET /deliveries?all=true")["items"]) == 1


def register(broker, publisher, demand):
    reference = (
        f"<br:PublisherReference><a:Address>{publisher}</a:Address>"
        "</br:PublisherReference>"
    )
    content = (
        f"{reference}{topic('pulse', tag='br:Topic')}<br:Demand>{demand}</br:Demand>"
    )
    response = post(
        broker.wsn, f"<br:RegisterPublisher {DECLARED}>{content}</br:RegisterPublisher>"
    )
    assert response.ok, response.text
    return [address_in(reference) for reference in response.element]


def test_started_by_the_producer(broker, services):
    _, inbox = register(broker, services().url, "false")
    assert post(inbox, notify("pulse", "<bpm>60</bpm>"), token=None).status_code == 202
    assert not post(inbox, notify("other", "<bpm>60</bpm>"), token=None).ok
    found = broker.ok("GET /topics?search=puls")["items"][0]
    consumer = services()
    listen(broker, consumer.url, about(found["view"]) + matching(". = 70 or . = 80"))
    for value in (75, 80):
        post(inbox, notify("pulse", f"<bpm>{value}</bpm>"), token=None)
    assert consumer.texts(1) == ["80"]
    assert len(broker.ok("GET /views/pulse/history")["items"]) == 3


def test_started_by_the_consumer_and_paused_while_nobody_listens(broker, services):
    publisher = services()
    consumer = services()
    registration, _ = register(broker, publisher.url, "true")
    inbox = address_in(publisher.wait(2)[0])
    manager = listen(broker, consumer.url, about("pulse"))
    publisher.wait(3)
    post(inbox, notify("pulse", "<bpm>60</bpm>"), token=None)
    assert consumer.texts(1) == ["60"]
    post(manager, "<n:Unsubscribe/>")
    publisher.wait(4)
    post(registration, "<br:DestroyRegistration/>")
    publisher.wait(5)
    pause = "PauseSubscription"
    resume = "ResumeSubscription"
    assert publisher.operations() == ["Subscribe", pause, resume, pause, "Unsubscribe"]


def test_one_broker_subscribes_to_another(broker, start, services):
    upper = start(LOOPBACK, port=free_port())
    consumer = services()
    upper.wsn = f"{upper.url}/wsn/broker"
    listen(broker, consumer.url, about("pulse"))
    address = upper.wsn.replace("//", f"//admin:{ADMIN}@")
    made = broker.ok(
        "POST /publishers",
        {"name": "Upper", "address": address, "topics": ["pulse"], "demand": True},
    )
    eventually(
        lambda: broker.ok(f"GET /publishers/{made['id']}")["state"] == "subscribed"
    )
    tell(upper, "pulse", "<bpm>61</bpm>")
    assert consumer.texts(1) == ["61"]
    assert ADMIN not in str(broker.ok("GET /publishers"))


def test_subscriptions_pull_points_and_deliveries_survive_a_kill(broker, services):
    consumer = services()
    box = address_in(post(broker.wsn, "<n:CreatePullPoint/>").element)
    consumer.status = 503
    for address in (consumer.url, box):
        listen(broker, address, about("a"))
    tell(broker, "a", "<m>before</m>")
    broker.kill()
    consumer.status = 200
    broker.start()
    tell(broker, "a", "<m>after</m>")
    eventually(lambda: "after" in consumer.texts(2))
    assert list(dict.fromkeys(consumer.texts(2))) == ["before", "after"]
    pulled = pull(box, until=lambda texts: texts[-1:] == ["after"])
    assert list(dict.fromkeys(pulled)) == ["before", "after"]
