"""Reports at real receivers: what they say, and what happens when they are refused."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from brokers import LOOPBACK, link_in, signed_in
from loopback import QuietHandler, eventually, serving

ADDRESS = {"kind": "email", "address": "ada@example.org"}
QUIET = "watch_host = false\n"


@pytest.fixture
def hook():
    """A webhook whose `judge` gives the status for a body."""

    class Handler(QuietHandler):
        def do_POST(self):
            body = self.body()
            status = server.judge(body)
            if status == 204:
                server.bodies.append(json.loads(body))
            self.answer(status)

    def told():
        items = []
        for body in server.bodies:
            items += body["items"]
        return [(item["status"], item["key"]) for item in items]

    with serving(Handler) as server:
        server.bodies = []
        server.judge = lambda body: 204
        server.told = told
        yield server


def publish(broker, **loads):
    hosts = "".join(f'<h n="{name}" load="{load}"/>' for name, load in loads.items())
    broker.ok("POST /views/v/publications", f"<c>{hosts}</c>".encode())


def test_a_host_that_recovers_and_fails_again_is_one_line_that_ends_on_the_truth(
    start, mailbox
):
    broker = start(QUIET + mailbox.config())
    broker.subscribe(ADDRESS)
    publish(broker, wn03=9)
    mailbox.wait(0)
    broker.ok("PATCH /me", {"interval": "1h"})
    publish(broker, wn03=1)
    publish(broker, wn03=12)
    broker.ok("PATCH /me", {"interval": "0s"})
    assert (
        mailbox.wait(1)["Subject"]
        == "Warning: wn03 - Load (came and went, and is back, load = 12)"
    )
    assert mailbox.text(1).count("wn03") == 1
    assert "Restored" not in mailbox.text(1)


def test_the_email_after_a_bounce_brings_its_reader_up_to_date(start, mailbox):
    broker = start(QUIET + mailbox.config())
    broker.subscribe(ADDRESS)
    mailbox.refusals.append("554 5.7.1 spam")
    publish(broker, lasting=9, brief=9)
    broker.delivery(lambda delivery: delivery["state"] == "failed")
    publish(broker, lasting=9, brief=1)
    assert (
        mailbox.wait(1)["Subject"]
        == "xsieve: reports were missed; Warning: lasting - Load (load = 9)"
    )
    assert "You missed 1 report with 2 items" in mailbox.text(1)
    assert "brief" not in mailbox.text(1)


def test_a_receiver_that_answers_413_gets_the_report_in_pieces(start, hook):
    hook.judge = lambda body: 413 if len(body) > 30_000 else 204
    broker = start(QUIET + LOOPBACK)
    broker.subscribe({"kind": "webhook", "address": hook.url})
    names = [f"wn{number}" for number in range(300)]
    broker.publish(*names)
    broker.publish(*names, "last")
    eventually(lambda: ("matched", "last") in hook.told())
    assert hook.told() == [("matched", name) for name in [*names, "last"]]


def test_failed_reports_are_replayed_in_bulk_from_the_command_line_and_the_page(
    start, hook
):
    broker = start(QUIET + LOOPBACK + "[delivery]\nretry = []")
    broker.subscribe({"kind": "webhook", "address": hook.url})

    def failed_count():
        return len(broker.ok("GET /deliveries?state=failed")["items"])

    def fail(*names):
        hook.judge = lambda body: 404
        before = failed_count()
        broker.publish(*names)
        eventually(lambda: failed_count() > before)
        hook.judge = lambda body: 204

    fail("a")
    fail("a", "b")
    printed = broker.command("deliveries", "--retry-failed", "--since", "1h", "--json")
    assert json.loads(printed) == {"replayed": 2}
    eventually(lambda: hook.told() == [("matched", "a"), ("matched", "b")])

    fail("a", "b", "c")
    session = signed_in(broker, "admin", broker.environment["XSIEVE_ADMIN_TOKEN"])
    assert "Replay all" in session.get(f"{broker.url}/deliveries?state=failed").text
    reply = session.post(
        f"{broker.url}/deliveries",
        {"csrf": session.csrf, "since": "1d", "back": "/deliveries"},
    )
    assert "1 report is being sent again" in reply.text
    eventually(lambda: ("matched", "c") in hook.told())


def test_a_healthy_webhook_does_not_wait_for_2200_that_hang(start, hook):
    with socket.create_server(("127.0.0.1", 0), backlog=16) as deaf:
        broker = start(QUIET + LOOPBACK + "timeout = '10m'\n")
        broker.ok("PUT /views/v", {"split": "/c/h", "key": "@n"})
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}/"

        def add_channel(_):
            webhook = {"kind": "webhook", "address": address}
            return broker.ok("POST /channels", webhook)["id"]

        with ThreadPoolExecutor(4) as pool:
            hanging = list(pool.map(add_channel, range(2200)))
        for first in range(0, 2200, 1000):
            channels = hanging[first : first + 1000]
            broker.ok(
                "POST /subscriptions",
                {"name": "H", "view": "v", "xpath": "//h", "channels": channels},
            )
        broker.subscribe({"kind": "webhook", "address": hook.url})
        publish(broker, idle=1)
        eventually(lambda: len(broker.items("/deliveries")) == 2200, seconds=120)
        publish(broker, idle=1, busy=9)
        # No attempt of the others ends within this test, so this one has not waited for
        # any.
        eventually(lambda: hook.told() == [("matched", "busy")], seconds=120)


def test_alertmanagers_format_has_a_group_for_each_subscription_that_fires_while_any_alert_is_open(
    start, hook
):
    broker = start(QUIET + LOOPBACK)
    channel = broker.subscribe(
        {"kind": "webhook", "address": hook.url, "format": "alertmanager"}
    )
    broker.ok(
        "POST /subscriptions",
        {
            "name": "Down",
            "view": "v",
            "xpath": "//h[@load > 50]",
            "channels": [channel["id"]],
        },
    )

    def groups(count):
        eventually(lambda: len(hook.bodies) >= count)
        bodies = list(hook.bodies)
        hook.bodies.clear()
        return {
            body["groupLabels"]["alertname"]: (body["groupKey"], body["status"])
            for body in bodies
        }

    publish(broker, a=9, b=99)
    first = groups(2)
    load = first["Load"][0]
    down = first["Down"][0]
    assert load != down
    publish(broker, a=9, b=1)
    assert groups(2) == {"Load": (load, "firing"), "Down": (down, "resolved")}
    broker.ok("PATCH /views/v", {"stale_after": "1s"})
    stale = groups(2)
    assert list(stale) == ["XsieveNoData"]
    assert stale["XsieveNoData"][0] not in (load, down)


def test_a_password_reset_is_retried_and_reaches_an_address_that_unsubscribed(
    start, mailbox
):
    broker = start(QUIET + mailbox.config() + "[delivery]\nretry = ['1s']")
    ada = broker.ok("POST /users", {"name": "ada"})["token"]
    broker.subscribe(ADDRESS, ada)
    requests.post(link_in(mailbox.text(0), "confirm")).raise_for_status()
    broker.publish("a")
    requests.post(mailbox.wait(1)["List-Unsubscribe"].strip("<> ")).raise_for_status()

    mailbox.refusals.append("451 4.2.0 greylisted")
    guest = signed_in(broker, None, None)
    page = guest.post(f"{broker.url}/forgot", {"csrf": guest.csrf, "name": "ada"})
    assert "on its way" in page.text
    link = link_in(mailbox.text(3), "reset")
    assert mailbox.wait(2)["Message-ID"] == mailbox.wait(3)["Message-ID"]
    assert guest.get(link).ok
    secret = link.rsplit("/")[-1]
    assert secret not in json.dumps(broker.ok("GET /deliveries", token=ada))
