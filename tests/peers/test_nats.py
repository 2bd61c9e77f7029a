"""NATS as a source and as a channel."""

import json

import requests
import sites
from brokers import QUICK_RETRIES
from loopback import eventually
from sites import episodes
from standardwebhooks import Webhook

# pytest finds a fixture by its name in the module.
servers = sites.servers
hub = sites.hub
key = sites.key
site = sites.site


def test_nodes_share_a_source_and_lose_nothing_when_one_dies(
    site, start, hub, postgres
):
    def send(numbers):
        async def publish(jetstream):
            for number in numbers:
                body = f'<c><h n="{number}" load="9"/></c>'.encode()
                if number == 5:
                    body = b"<c>"
                await jetstream.publish("jobs.done", body)

        hub.use(publish)

    def accepted(node):
        metrics = requests.get(f"{node.url}/metrics").text
        return 'xsieve_publications_total{outcome="accepted"}' in metrics

    def reports_a_refusal(node):
        return any("refused" in (part["error"] or "") for part in node.items("/health"))

    def acknowledged():
        consumer = hub.use(
            lambda jetstream: jetstream.consumer_info("JOBS", "xsieve_v")
        )
        return consumer.ack_floor.stream_seq

    hub.use(lambda jetstream: jetstream.add_stream(name="JOBS", subjects=["jobs.>"]))
    source = "[[source]]\nview = 'v'\nkind = 'nats'\nsubject = 'jobs.*'\n"
    first = site(
        "north", hub, source, "mode = 'stream'", more=f"database = '{postgres.url}'\n"
    )
    second = start((first.folder / "xsieve.toml").read_text())
    send(range(10))
    eventually(lambda: reports_a_refusal(second))
    send(range(10, 200))
    eventually(lambda: accepted(first) and accepted(second))
    first.kill()
    send(range(200, 300))
    eventually(lambda: acknowledged() == 300, 90)
    expected = [("jobs.done", str(n), "occurred") for n in range(300) if n != 5]
    assert sorted(episodes(second)) == sorted(expected)


def test_snapshots_from_a_source_keep_their_order(site, hub):
    async def publish(jetstream):
        await jetstream.add_stream(name="STATE", subjects=["state"])
        for number in range(20):
            await jetstream.publish(
                "state", f'<c><h n="{number}" load="9"/></c>'.encode()
            )

    hub.use(publish)
    broker = site(
        "north", hub, "[[source]]\nview = 'v'\nkind = 'nats'\nsubject = 'state'\n"
    )
    eventually(lambda: episodes(broker)[-1:] == [("", "19", "open")])
    earlier_states = {state for _, _, state in episodes(broker)[:-1]}
    assert earlier_states <= {"gone"}


def test_a_source_leaves_its_consumers_other_settings(site, hub):
    hub.use(lambda jetstream: jetstream.add_stream(name="STATE", subjects=["state"]))
    settings = {
        "durable_name": "xsieve_v",
        "ack_policy": "explicit",
        "description": "Tuned",
        "max_deliver": 50,
    }
    hub.ask(
        "CONSUMER.DURABLE.CREATE.STATE.xsieve_v",
        {"stream_name": "STATE", "config": settings},
    )
    hub.use(lambda jetstream: jetstream.publish("state", b'<c><h n="a" load="9"/></c>'))

    source = "[[source]]\nview = 'v'\nkind = 'nats'\nsubject = 'state'\n"
    broker = site("north", hub, source)
    eventually(broker.alerts)
    config = hub.ask("CONSUMER.INFO.STATE.xsieve_v")["config"]
    assert config == config | settings | {"max_ack_pending": 1}


def test_a_report_goes_to_its_users_own_subject_signed(start, hub):
    broker = start(
        f"{QUICK_RETRIES}[nats]\nurl = '{hub.url}'\ntls = 'none'\nreports = 'alerts'\n"
    )
    token = broker.ok("POST /users", {"name": "ada.l"})["token"]
    for address in ("$JS.API.INFO", "a.*", "a b", ""):
        refusal = broker.call(
            "POST /channels", {"kind": "nats", "address": address}, token
        )
        assert refusal.status_code == 422
    channel = broker.subscribe({"kind": "nats", "address": "load.high"}, token)
    hub.stop()
    broker.publish("a")
    broker.delivery(lambda delivery: delivery["attempts"])
    hub.start()
    broker.delivery(lambda delivery: delivery["state"] == "delivered")
    [message] = hub.messages("alerts.ada~l.load.high")
    report = Webhook(channel["secret"]).verify(message.data, message.headers)
    assert report == json.loads(message.data)
    assert report["items"][0]["key"] == "a"
