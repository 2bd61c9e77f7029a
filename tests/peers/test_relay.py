"""A relay's trouble slows all mail down, and costs no report its attempts."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult
from loopback import DEADLINE_SECONDS, eventually, free_port

ADDRESS = {"kind": "email", "address": "ada@example.org"}


class Doorkeeper(SMTP):
    """Refuses a connection in its greeting, as relays do."""

    async def _handle_client(self):
        relay = self.event_handler
        refusal = relay.refusal_of_connection()
        if refusal:
            await self.push(refusal)
            self.transport.close()
            return
        relay.connections += 1
        relay.most_connections = max(relay.most_connections, relay.connections)
        try:
            await super()._handle_client()
        finally:
            relay.connections -= 1


class Relay(Controller):
    """A mail relay. Its `fault` names the command that it refuses, and the reply."""

    def __init__(self, connections=100, per_second=10**6, **options):
        super().__init__(
            self,
            hostname="127.0.0.1",
            port=free_port(),
            ready_timeout=DEADLINE_SECONDS,
            authenticator=self.check_login,
            **options,
        )
        self.allowed_connections = connections
        self.per_second = per_second
        self.connections = 0
        self.most_connections = 0
        self.refusals = 0
        self.fault = (None, None)
        self.recipients = []
        self.times = []

    def factory(self):
        return Doorkeeper(self, **self.SMTP_kwargs)

    def refusal_of(self, command):
        refused_command, reply = self.fault
        if refused_command == command:
            self.refusals += 1
            return reply
        return None

    def refusal_of_connection(self):
        if self.connections >= self.allowed_connections:
            self.refusals += 1
            return "421 4.7.0 too many connections"
        return self.refusal_of("greeting")

    def is_over_its_rate(self):
        if len(self.times) < self.per_second:
            return False
        return time.monotonic() - self.times[-self.per_second] < 1

    def check_login(self, *_):
        return AuthResult(success=not self.refusal_of("AUTH"), handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        refusal = self.refusal_of("MAIL")
        if refusal:
            return refusal
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        refusal = self.refusal_of("RCPT") or self.refusal_of(address)
        if refusal:
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        # A relay takes its time over a message, which is why a client opens several
        # connections.
        await asyncio.sleep(0.005)
        if self.is_over_its_rate():
            self.refusals += 1
            return "451 4.7.0 slow down"
        self.times.append(time.monotonic())
        self.recipients += envelope.rcpt_tos
        return "250 OK"

    def config(self, tls="none"):
        return (
            "[smtp]\n"
            "host = 'localhost'\n"
            f"port = {self.port}\n"
            f"tls = '{tls}'\n"
            "from = 'x@example.org'\n"
        )


@pytest.fixture
def relays():
    started = []

    def start_relay(**options):
        relay = Relay(**options)
        started.append(relay)
        relay.start()
        # The controller has tried a connection of its own.
        eventually(lambda: relay.connections == 0)
        return relay

    yield start_relay
    for relay in started:
        relay.stop()


def subscribe_users(broker, count):
    """Subscribes new users, and returns their addresses.

    Each is an administrator, whose address needs no confirmation.
    """

    def add(number):
        user = broker.ok("POST /users", {"name": f"u{number}", "role": "admin"})
        token = user["token"]
        channel = broker.ok(
            "POST /channels",
            {"kind": "email", "address": f"u{number}@example.org"},
            token,
        )
        subscription = {
            "name": "Load",
            "view": "v",
            "xpath": "//h[@load > 5]",
            "channels": [channel["id"]],
        }
        broker.ok("POST /subscriptions", subscription, token)
        return channel["address"]

    broker.ok("PUT /views/v", {"split": "/c/h", "key": "@n"})
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(add, range(count)))


def outcomes(broker):
    """Returns the outcomes of all attempts, once nothing is pending."""
    eventually(lambda: not broker.ok("GET /deliveries?all=true&state=pending")["items"])
    deliveries = []
    cursor = ""
    while cursor is not None:
        page = broker.ok(f"GET /deliveries?all=true&limit=1000&cursor={cursor}")
        deliveries += page["items"]
        cursor = page["next"]
    attempts = []
    for delivery in deliveries:
        attempts += delivery["attempts"]
    return {attempt["outcome"] for attempt in attempts}


def test_2000_users_mail_passes_a_relay_that_takes_four_connections(start, relays):
    relay = relays(connections=4)
    broker = start(relay.config())
    addresses = subscribe_users(broker, 2000)
    broker.publish("a")
    eventually(lambda: len(relay.recipients) >= 2000, seconds=180)
    assert sorted(relay.recipients) == sorted(addresses)
    # No message went back to the outbox to wait, so the relay's four connections set
    # the pace.
    assert outcomes(broker) == {"delivered"}
    assert relay.most_connections == 4
    assert relay.refusals <= 16


def test_all_mail_slows_down_for_a_relay_that_limits_its_rate(start, relays):
    relay = relays(per_second=25)
    broker = start(relay.config() + "[delivery]\nretry = []")
    addresses = subscribe_users(broker, 150)
    broker.publish("a")
    eventually(lambda: len(relay.recipients) >= 150)
    assert sorted(relay.recipients) == sorted(addresses)
    assert outcomes(broker) <= {"delivered", "postponed"}
    # A busy machine meets the limit more often, and each time every connection is refused.
    assert 0 < relay.refusals < 2 * 150


def test_no_more_connections_are_opened_than_the_configuration_allows(start, relays):
    relay = relays()
    broker = start(relay.config() + "connections = 2")
    subscribe_users(broker, 40)
    broker.publish("a")
    eventually(lambda: len(relay.recipients) == 40)
    assert relay.most_connections <= 2


@pytest.mark.parametrize(
    "fault",
    [
        ("greeting", "554 no service"),
        ("AUTH", "535"),
        ("MAIL", "530 5.7.0 log in first"),
        ("RCPT", "554 5.7.1 relay access denied"),
    ],
    ids=lambda fault: fault[0],
)
def test_a_fault_of_the_relay_spends_no_attempt(start, relays, certificate, fault):
    crt, _, context = certificate
    relay = relays(tls_context=context)
    relay.fault = fault
    login = "username = 'x'\npassword = 'y'\n"
    broker = start(
        relay.config("starttls") + login + "[delivery]\nretry = []",
        SSL_CERT_FILE=str(crt),
    )
    channel = broker.subscribe(ADDRESS)
    broker.publish("a")
    eventually(lambda: relay.refusals >= 2)
    assert fault[1] in broker.ok(f"GET /channels/{channel['id']}")["failure"]
    relay.fault = (None, None)
    delivered = broker.delivery(lambda delivery: delivery["state"] == "delivered")
    attempted = [attempt["outcome"] for attempt in delivered["attempts"]]
    assert attempted == ["postponed", "delivered"]
    assert relay.recipients == ["ada@example.org"]


def test_an_unknown_recipient_fails_at_once_and_alone(start, relays):
    relay = relays()
    relay.fault = ("u0@example.org", "550 5.1.1 no such user")
    broker = start(relay.config())
    addresses = subscribe_users(broker, 10)
    broker.publish("a")
    failed = broker.delivery(lambda delivery: delivery["state"] == "failed")
    assert len(failed["attempts"]) == 1
    assert "no such user" in json.dumps(failed["attempts"])
    eventually(lambda: sorted(relay.recipients) == addresses[1:])
