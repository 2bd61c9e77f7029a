"""Sites joined by NATS, and NATS as a source and a channel."""

import json
import random
import signal

import pytest
import requests
from brokers import ADMIN, QUICK_RETRIES, run, signed_in
from loopback import eventually, free_port
from nats_servers import Cable, NatsServer
from standardwebhooks import Webhook


@pytest.fixture
def servers(tmp_path):
    started = []
    yield (
        lambda *settings: started.append(NatsServer(tmp_path, *settings)) or started[-1]
    )
    for server in started:
        server.stop()


@pytest.fixture
def hub(servers):
    return servers("hub")


@pytest.fixture
def key(tmp_path):
    return lambda site: run("site-key", tmp_path / f"{site}.key").stdout.strip()


@pytest.fixture
def site(start, key):
    """A broker with the view `v`, whose hosts with a load above 5 are alerts."""

    def site(name, server, links, view="", nats="tls = 'none'", more=""):
        key(name)
        config = f"watch_host = false\n{more}[[view]]\nname = 'v'\nsplit = '/c/h'\nkey = '@n'\n{view}\n"
        config += f"[nats]\nurl = '{server.url}'\nsite = '{name}'\nsigning_key.file = '../{name}.key'\n{nats}\n"
        broker = start(config + links)
        broker.ok(
            "POST /subscriptions",
            {"name": "Load", "view": "v", "xpath": "//h[@load > 5]"},
        )
        return broker

    return site


def export(more=""):
    return f"[[nats.export]]\nview = 'v'\n{more}\n"


def imports(name, public_key, more=""):
    return f"[[nats.import]]\nview = 'v'\nsite = '{name}'\npublic_keys = ['{public_key}']\n{more}\n"


def link(broker, is_it):
    return eventually(lambda: next(filter(is_it, broker.items("/links")), None), 90)


def crossed(broker, count):
    return link(broker, lambda own: own["kind"] == "import" and own["crossed"] >= count)


def failing(broker, cause):
    return link(broker, lambda own: cause in (own["error"] or ""))


def reload(broker, old, new):
    file = broker.folder / "xsieve.toml"
    file.write_text(file.read_text().replace(old, new))
    broker.process.send_signal(signal.SIGHUP)
    eventually(lambda: broker.items("/audit")[0]["act"] == "config.reload")


def episodes(broker):
    return [(own["scope"], own["key"], own["state"]) for own in broker.alerts()]


def keys(broker, count):
    eventually(lambda: len(broker.alerts()) >= count)
    return [own["key"] for own in broker.alerts()]


def test_a_link_that_breaks_ends_with_the_alerts_of_one_that_did_not(
    site, servers, key
):
    cable = Cable(free_port())
    # Were the hub's own address advertised, the leaf would find a way around the cable.
    hub = servers(
        "hub",
        f'leafnodes {{ listen: 127.0.0.1:{cable.target}, advertise: "127.0.0.1:{cable.port}" }}',
    )
    leaf = servers(
        "north",
        f'leafnodes {{ remotes: [{{ url: "nats://127.0.0.1:{cable.port}" }}] }}',
    )
    north = site(
        "north", leaf, export("filter = '//h[@vo = \"atlas\"]'\nwithhold = ['owner']")
    )
    far, near = (
        site(name, at, imports("north", key("north"), "domain = 'north'"))
        for name, at in [("far", hub), ("near", leaf)]
    )
    dice, expected, is_open = random.Random(10), 0, set()

    def publish(rounds, padding=""):
        nonlocal expected, is_open
        for _ in range(rounds):
            loads = {
                f"h{number}": dice.choice([1, 9])
                for number in range(8)
                if dice.random() < 0.8
            }
            hosts = "".join(
                f'<h n="{n}" vo="atlas" load="{load}" owner="Hidden">{padding}</h>'
                for n, load in loads.items()
            )
            north.ok(
                "POST /views/v/publications?scope=s",
                f'<c>{hosts}<h n="Foreign" vo="cms" load="9"/></c>'.encode(),
            )
            matching = {n for n, load in loads.items() if load > 5}
            expected, is_open = expected + len(matching - is_open), matching

    publish(10)
    crossed(far, 10)
    publish(1, "x" * 500_000)
    cable.unplug()
    publish(10)
    failing(far, "cannot re")
    leaf.stop()
    publish(10)
    assert link(north, lambda own: own["state"] == "failing")["waiting"] >= 10
    north.kill()
    north.start()
    leaf.start()
    cable.is_plugged = True
    crossed(far, 12)
    far.kill()
    far.start()
    publish(9)
    assert [
        (own["crossed"], own["missed"]) for own in (crossed(far, 40), crossed(near, 40))
    ] == [(40, 0)] * 2
    assert episodes(far) == episodes(near) and len(episodes(far)) == expected
    assert {own[:2] for own in episodes(far) if own[2] == "open"} == {
        ("north/s", n) for n in is_open
    }
    assert (
        cable.has_carried('vo="atlas"')
        and not cable.has_carried("Hidden")
        and not cable.has_carried("Foreign")
    )
    stored = leaf.messages("xsieve.north.v")
    assert len(stored) > 50 and not any(b"Hidden" in own.data for own in stored)


def test_a_relay_can_neither_forge_nor_replay(site, hub, key):
    north, south = (
        site(*own, "mode = 'stream'")
        for own in [
            ("north", hub, export()),
            ("south", hub, imports("north", key("north"))),
        ]
    )
    north.publish("a")
    crossed(south, 1)
    [real] = hub.messages("xsieve.north.v")
    headers = {
        name: value for name, value in real.headers.items() if name.startswith("Xsieve")
    }
    renumbered = headers | {
        "Xsieve-Head": headers["Xsieve-Head"].replace('"number":1', '"number":9')
    }
    for data, own in [
        (real.data, headers),
        (real.data.replace(b'"a"', b'"z"'), headers),
        (real.data, renumbered),
        (b"<c/>", None),
    ]:
        hub.use(
            lambda jetstream, data=data, own=own: jetstream.publish(
                real.subject, data, headers=own
            )
        )
    failing(south, "none of public_keys signed it")
    north.publish("b")
    assert crossed(south, 2)["missed"] == 0 and keys(south, 2) == ["a", "b"]


def test_beyond_retention_an_importer_says_what_it_missed(site, hub, key):
    north = site("north", hub, export(), "mode = 'stream'", "tls = 'none'\nkeep = '3s'")
    south = site("south", hub, imports("north", key("north")), "mode = 'stream'")
    north.publish("a")
    crossed(south, 1)
    south.command("links", "cut", "import.north.v")
    north.publish("b")
    north.publish("c")
    link(north, lambda own: own["crossed"] == 3)
    eventually(
        lambda: (
            hub.use(
                lambda jetstream: jetstream.stream_info("xsieve_north_v")
            ).state.messages
            == 0
        )
    )
    south.command("links", "join", "import.north.v")
    # The second may have been on its way at the cut.
    failing(south, "to 3 of xsieve_north_v, which it no longer keeps")
    north.publish("d")
    missed = failing(south, "of the publications that north made")["missed"]
    assert (missed, keys(south, 4 - missed)) in [(2, ["a", "d"]), (1, ["a", "b", "d"])]


def test_a_loop_is_harmless_and_a_silent_site_goes_stale(site, hub, key):
    ring, view = {"a": "c", "b": "a", "c": "b"}, "mode = 'stream'\nstale_after = '2s'"
    a, b, c = (
        site(name, hub, export() + imports(before, key(before)), view)
        for name, before in ring.items()
    )
    a.publish("first")
    crossed(c, 1)
    c.publish("second")
    eventually(lambda: all(len(own.alerts()) >= 2 for own in (a, b, c)))
    assert [[own[0] for own in episodes(broker)] for broker in (a, b, c)] == [
        ["", "c"],
        ["a", "a/c"],
        ["b/a", ""],
    ]
    eventually(
        lambda: [own["stale"] for own in b.items("/views/v/scopes")] == [True, True]
    )


def test_nothing_crosses_a_cut_link_and_what_waited_meets_the_new_rules(site, hub, key):
    north, south = (
        site("north", hub, export("scopes = 'open*'")),
        site("south", hub, imports("north", key("north"))),
    )

    def publish(scope, name):
        north.ok(
            f"POST /views/v/publications?scope={scope}",
            f'<c><h n="{name}" load="9" pin="1234"/></c>'.encode(),
        )

    publish("closed", "x")
    publish("open", "a")
    link(north, lambda own: own["crossed"] == 1 and not own["waiting"])
    session = signed_in(north, "admin", ADMIN)
    assert (
        "The link is cut"
        in session.post(
            f"{north.url}/admin/links/export.v", {"csrf": session.csrf}
        ).text
    )
    publish("open", "b")
    north.kill()
    north.start()
    assert (
        link(north, lambda own: own["state"] == "cut" and own["lag_ms"] > 2000)[
            "waiting"
        ]
        == 1
    )
    reload(north, "scopes =", "withhold = ['@pin']\nscopes =")
    north.ok("POST /links/export.v/join")
    assert keys(south, 2) == ["a", "b"]
    assert [b"1234" in own.data for own in hub.messages("xsieve.north.v")] == [
        True,
        False,
    ]
    assert [own["act"] for own in north.items("/audit")[:3]] == [
        "link.join",
        "config.reload",
        "link.cut",
    ]


def test_news_is_never_taken_for_a_snapshot(site, hub, key):
    site("north", hub, export(), "mode = 'update'").publish("a")
    south = site("south", hub, imports("north", key("north")))
    failing(south, "must be update or stream")
    assert south.alerts() == []
    reload(south, "key = '@n'", "key = '@n'\nmode = 'update'")
    assert keys(south, 1) == ["a"]


def test_what_a_wrong_key_refused_is_read_again_and_what_the_view_refuses_is_missed(
    site, hub, key
):
    north, south = (
        site("north", hub, export()),
        site("south", hub, imports("north", key("south"))),
    )
    north.ok(f"POST /views/v/publications?scope={'s' * 255}", b"<c/>")
    north.publish("a")
    failing(south, "the last message was refused")
    reload(south, key("south"), key("north"))
    assert (
        keys(south, 1) == ["a"]
        and link(south, lambda own: own["missed"] == 1)["crossed"] == 1
    )


def test_a_reload_withholds_from_the_very_next_publication(site, hub):
    north = site("north", hub, export("withhold = []"))
    north.publish("a")
    link(north, lambda own: own["crossed"] == 1 and not own["waiting"])
    reload(north, "withhold = []", "withhold = ['load']")
    north.publish("b")
    link(north, lambda own: own["crossed"] == 2)
    assert [b"load" in own.data for own in hub.messages("xsieve.north.v")] == [
        True,
        False,
    ]


def test_the_queue_of_a_cut_link_is_bounded(site, hub):
    north = site(
        "north", hub, export(), more="[retention]\nhistory = '1s'\nexport_bytes = 100\n"
    )
    north.ok("POST /links/export.v/cut")
    for number in range(10):
        north.publish(number)
    left = link(north, lambda own: own["waiting"] < 5)["waiting"]
    north.ok("POST /links/export.v/join")
    done = link(north, lambda own: own["crossed"] + own["missed"] == 10)
    assert (
        0 < done["crossed"] <= left
        and b'"9"' in hub.messages("xsieve.north.v")[-1].data
    )


def test_links_use_tls_and_credentials(site, servers, hub, key, certificate):
    users = f'authorization {{ users: [{{ user: u, password: "right" }}, {{ nkey: {key("login")} }}] }}'
    server = servers(
        "safe",
        f'tls {{ cert_file: "{certificate[0]}", key_file: "{certificate[1]}" }}\n{users}',
    )
    ca = f"ca = '{certificate[0]}'\n"
    north = site(
        "north", server, export(), nats=ca + "credentials.file = '../login.key'"
    )
    south = site(
        "south",
        server,
        imports("north", key("north")),
        nats=ca + "username = 'u'\npassword = 'right'",
    )
    north.publish("a")
    assert keys(south, 1) == ["a"]
    wrong = site(
        "wrong", server, export(), nats=ca + "username = 'u'\npassword = 'Mistyped'"
    )
    assert "Mistyped" not in failing(wrong, "authorization")["error"]
    failing(site("untrusting", server, export(), nats=""), "certificate")
    failing(site("plain", hub, export(), nats=""), 'tls = "none"')


def test_nodes_share_a_source_and_lose_nothing_when_one_dies(
    site, start, hub, postgres
):
    def send(numbers):
        async def publish(jetstream):
            for number in numbers:
                await jetstream.publish(
                    "jobs.done",
                    f'<c><h n="{number}" load="9"/></c>'.encode()
                    if number != 5
                    else b"<c>",
                )

        hub.use(publish)

    def accepted(node):
        return (
            'xsieve_publications_total{outcome="accepted"}'
            in requests.get(f"{node.url}/metrics").text
        )

    hub.use(lambda jetstream: jetstream.add_stream(name="JOBS", subjects=["jobs.>"]))
    source = "[[source]]\nview = 'v'\nkind = 'nats'\nsubject = 'jobs.*'\n"
    first = site(
        "north", hub, source, "mode = 'stream'", more=f"database = '{postgres.url}'\n"
    )
    second = start((first.folder / "xsieve.toml").read_text())
    send(range(10))
    eventually(
        lambda: any(
            "refused" in (own["error"] or "") for own in second.items("/health")
        )
    )
    send(range(10, 200))
    eventually(lambda: accepted(first) and accepted(second))
    first.kill()
    send(range(200, 300))
    eventually(
        lambda: (
            hub.use(
                lambda own: own.consumer_info("JOBS", "xsieve_v")
            ).ack_floor.stream_seq
            == 300
        ),
        90,
    )
    assert sorted(episodes(second)) == sorted(
        ("jobs.done", str(n), "occurred") for n in range(300) if n != 5
    )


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
    assert {own[2] for own in episodes(broker)[:-1]} <= {"gone"}


def test_a_change_of_keep_leaves_a_streams_other_settings(site, hub):
    north = site("north", hub, export(), nats="tls = 'none'\nkeep = '7d'")
    [name] = eventually(lambda: hub.ask("STREAM.NAMES")["streams"])
    settings = {
        "description": "Tuned",
        "max_bytes": 1 << 20,
        "duplicate_window": 600 * 10**9,
    }
    if hub.version() >= (2, 10):
        settings |= {"compression": "s2", "metadata": {"owner": "ops"}}
    tuned = hub.ask(
        f"STREAM.UPDATE.{name}", hub.ask(f"STREAM.INFO.{name}")["config"] | settings
    )["config"]

    north.kill()
    file = north.folder / "xsieve.toml"
    file.write_text(file.read_text().replace("'7d'", "'1h'"))
    north.start()
    an_hour = 3600 * 10**9
    eventually(lambda: hub.ask(f"STREAM.INFO.{name}")["config"]["max_age"] == an_hour)
    assert hub.ask(f"STREAM.INFO.{name}")["config"] == tuned | {"max_age": an_hour}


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

    eventually(
        site(
            "north", hub, "[[source]]\nview = 'v'\nkind = 'nats'\nsubject = 'state'\n"
        ).alerts
    )
    config = hub.ask("CONSUMER.INFO.STATE.xsieve_v")["config"]
    assert config == config | settings | {"max_ack_pending": 1}


def test_a_report_goes_to_its_users_own_subject_signed(start, hub):
    broker = start(
        f"{QUICK_RETRIES}[nats]\nurl = '{hub.url}'\ntls = 'none'\nreports = 'alerts'\n"
    )
    token = broker.ok("POST /users", {"name": "ada.l"})["token"]
    for address in ("$JS.API.INFO", "a.*", "a b", ""):
        assert (
            broker.call(
                "POST /channels", {"kind": "nats", "address": address}, token
            ).status_code
            == 422
        )
    channel = broker.subscribe({"kind": "nats", "address": "load.high"}, token)
    hub.stop()
    broker.publish("a")
    broker.delivery(lambda own: own["attempts"])
    hub.start()
    broker.delivery(lambda own: own["state"] == "delivered")
    [message] = hub.messages("alerts.ada~l.load.high")
    report = Webhook(channel["secret"]).verify(message.data, message.headers)
    assert report == json.loads(message.data) and report["items"][0]["key"] == "a"
