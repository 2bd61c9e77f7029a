"""Sites joined by NATS."""

import random

import sites
from brokers import ADMIN, signed_in
from loopback import eventually, free_port
from nats_servers import Cable
from sites import (
    crossed,
    episodes,
    export,
    failing,
    imports,
    keys,
    reload,
    wait_for_link,
)

# pytest finds a fixture by its name in the module.
servers = sites.servers
hub = sites.hub
key = sites.key
site = sites.site


def test_a_link_that_breaks_ends_with_the_alerts_of_one_that_did_not(
    site, servers, key
):
    cable = Cable(free_port())
    # Were the hub's own address advertised, the leaf would find a way around the cable.
    hub = servers(
        "hub",
        f"leafnodes {{ listen: 127.0.0.1:{cable.target}, advertise: "
        f'"127.0.0.1:{cable.port}" }}',
    )
    leaf = servers(
        "north",
        f'leafnodes {{ remotes: [{{ url: "nats://127.0.0.1:{cable.port}" }}] }}',
    )
    north = site(
        "north", leaf, export("filter = '//h[@vo = \"atlas\"]'\nwithhold = ['owner']")
    )
    from_north = imports("north", key("north"), "domain = 'north'")
    far = site("far", hub, from_north)
    near = site("near", leaf, from_north)
    dice = random.Random(10)
    expected_episodes = 0
    open_hosts = set()

    def publish(rounds, padding=""):
        nonlocal expected_episodes, open_hosts
        for _ in range(rounds):
            loads = {}
            for number in range(8):
                if dice.random() < 0.8:
                    loads[f"h{number}"] = dice.choice([1, 9])
            hosts = "".join(
                f'<h n="{name}" vo="atlas" load="{load}" owner="Hidden">{padding}</h>'
                for name, load in loads.items()
            )
            snapshot = f'<c>{hosts}<h n="Foreign" vo="cms" load="9"/></c>'
            north.ok("POST /views/v/publications?scope=s", snapshot.encode())
            matching = {name for name, load in loads.items() if load > 5}
            expected_episodes += len(matching - open_hosts)
            open_hosts = matching

    publish(10)
    crossed(far, 10)
    publish(1, "x" * 500_000)
    cable.unplug()
    publish(10)
    failing(far, "cannot re")
    leaf.stop()
    publish(10)
    assert (
        wait_for_link(north, lambda link: link["state"] == "failing")["waiting"] >= 10
    )
    north.kill()
    north.start()
    leaf.start()
    cable.is_plugged = True
    crossed(far, 12)
    far.kill()
    far.start()
    publish(9)

    for importer in (far, near):
        imported = crossed(importer, 40)
        assert imported["crossed"] == 40
        assert imported["missed"] == 0
    assert episodes(far) == episodes(near)
    assert len(episodes(far)) == expected_episodes
    still_open = {
        (scope, name) for scope, name, state in episodes(far) if state == "open"
    }
    assert still_open == {("north/s", name) for name in open_hosts}
    assert cable.has_carried('vo="atlas"')
    assert not cable.has_carried("Hidden")
    assert not cable.has_carried("Foreign")
    stored = leaf.messages("xsieve.north.v")
    assert len(stored) > 50
    assert not any(b"Hidden" in message.data for message in stored)


def test_a_relay_can_neither_forge_nor_replay(site, hub, key):
    north = site("north", hub, export(), "mode = 'stream'")
    south = site("south", hub, imports("north", key("north")), "mode = 'stream'")
    north.publish("a")
    crossed(south, 1)
    [real] = hub.messages("xsieve.north.v")
    headers = {
        name: value for name, value in real.headers.items() if name.startswith("Xsieve")
    }
    later_head = headers["Xsieve-Head"].replace('"number":1', '"number":9')

    def relay(data, headers):
        hub.use(
            lambda jetstream: jetstream.publish(real.subject, data, headers=headers)
        )

    relay(real.data, headers)
    relay(real.data.replace(b'"a"', b'"z"'), headers)
    relay(real.data, headers | {"Xsieve-Head": later_head})
    relay(b"<c/>", None)
    failing(south, "none of public_keys signed it")
    north.publish("b")
    assert crossed(south, 2)["missed"] == 0
    assert keys(south, 2) == ["a", "b"]


def test_beyond_retention_an_importer_says_what_it_missed(site, hub, key):
    north = site("north", hub, export(), "mode = 'stream'", "tls = 'none'\nkeep = '3s'")
    south = site("south", hub, imports("north", key("north")), "mode = 'stream'")
    north.publish("a")
    crossed(south, 1)
    south.command("links", "cut", "import.north.v")
    north.publish("b")
    north.publish("c")
    wait_for_link(north, lambda link: link["crossed"] == 3)

    def stream_is_empty():
        stream = hub.use(lambda jetstream: jetstream.stream_info("xsieve_north_v"))
        return stream.state.messages == 0

    eventually(stream_is_empty)
    south.command("links", "join", "import.north.v")
    # The second may have been on its way at the cut.
    failing(south, "to 3 of xsieve_north_v, which it no longer keeps")
    north.publish("d")
    missed = failing(south, "of the publications that north made")["missed"]
    assert (missed, keys(south, 4 - missed)) in [(2, ["a", "d"]), (1, ["a", "b", "d"])]


def test_a_loop_is_harmless_and_a_silent_site_goes_stale(site, hub, key):
    def site_after(name, previous):
        links = export() + imports(previous, key(previous))
        return site(name, hub, links, "mode = 'stream'\nstale_after = '2s'")

    def scopes(broker):
        return [alert["scope"] for alert in broker.alerts()]

    def staleness(broker):
        return [scope["stale"] for scope in broker.items("/views/v/scopes")]

    a = site_after("a", "c")
    b = site_after("b", "a")
    c = site_after("c", "b")
    a.publish("first")
    crossed(c, 1)
    c.publish("second")
    eventually(lambda: all(len(broker.alerts()) >= 2 for broker in (a, b, c)))
    assert scopes(a) == ["", "c"]
    assert scopes(b) == ["a", "a/c"]
    assert scopes(c) == ["b/a", ""]
    eventually(lambda: staleness(b) == [True, True])


def test_nothing_crosses_a_cut_link_and_what_waited_meets_the_new_rules(site, hub, key):
    north = site("north", hub, export("scopes = 'open*'"))
    south = site("south", hub, imports("north", key("north")))

    def publish(scope, name):
        north.ok(
            f"POST /views/v/publications?scope={scope}",
            f'<c><h n="{name}" load="9" pin="1234"/></c>'.encode(),
        )

    publish("closed", "x")
    publish("open", "a")
    wait_for_link(north, lambda link: link["crossed"] == 1 and not link["waiting"])
    session = signed_in(north, "admin", ADMIN)
    page = session.post(f"{north.url}/admin/links/export.v", {"csrf": session.csrf})
    assert "The link is cut" in page.text
    publish("open", "b")
    north.kill()
    north.start()
    cut = wait_for_link(
        north, lambda link: link["state"] == "cut" and link["lag_ms"] > 2000
    )
    assert cut["waiting"] == 1
    reload(north, "scopes =", "withhold = ['@pin']\nscopes =")
    north.ok("POST /links/export.v/join")
    assert keys(south, 2) == ["a", "b"]
    stored = hub.messages("xsieve.north.v")
    assert [b"1234" in message.data for message in stored] == [True, False]
    latest_acts = [entry["act"] for entry in north.items("/audit")[:3]]
    assert latest_acts == ["link.join", "config.reload", "link.cut"]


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
    north = site("north", hub, export())
    south = site("south", hub, imports("north", key("south")))
    north.ok(f"POST /views/v/publications?scope={'s' * 255}", b"<c/>")
    north.publish("a")
    failing(south, "the last message was refused")
    reload(south, key("south"), key("north"))
    assert keys(south, 1) == ["a"]
    assert wait_for_link(south, lambda link: link["missed"] == 1)["crossed"] == 1


def test_a_reload_withholds_from_the_very_next_publication(site, hub):
    north = site("north", hub, export("withhold = []"))
    north.publish("a")
    wait_for_link(north, lambda link: link["crossed"] == 1 and not link["waiting"])
    reload(north, "withhold = []", "withhold = ['load']")
    north.publish("b")
    wait_for_link(north, lambda link: link["crossed"] == 2)
    stored = hub.messages("xsieve.north.v")
    assert [b"load" in message.data for message in stored] == [True, False]


def test_the_queue_of_a_cut_link_is_bounded(site, hub):
    retention = "[retention]\nhistory = '1s'\nexport_bytes = 100\n"
    north = site("north", hub, export(), more=retention)
    north.ok("POST /links/export.v/cut")
    for number in range(10):
        north.publish(number)
    left = wait_for_link(north, lambda link: link["waiting"] < 5)["waiting"]
    north.ok("POST /links/export.v/join")
    done = wait_for_link(north, lambda link: link["crossed"] + link["missed"] == 10)
    assert 0 < done["crossed"] <= left
    assert b'"9"' in hub.messages("xsieve.north.v")[-1].data


def test_links_use_tls_and_credentials(site, servers, hub, key, certificate):
    crt, private_key, _ = certificate
    tls = f'tls {{ cert_file: "{crt}", key_file: "{private_key}" }}'
    by_password = '{ user: u, password: "right" }'
    by_key = f"{{ nkey: {key('login')} }}"
    users = f"authorization {{ users: [{by_password}, {by_key}] }}"
    server = servers("safe", f"{tls}\n{users}")
    ca = f"ca = '{crt}'\n"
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


def test_a_change_of_keep_leaves_a_streams_other_settings(site, hub):
    north = site("north", hub, export(), nats="tls = 'none'\nkeep = '7d'")
    [name] = eventually(lambda: hub.ask("STREAM.NAMES")["streams"])

    def stream_config():
        return hub.ask(f"STREAM.INFO.{name}")["config"]

    settings = {
        "description": "Tuned",
        "max_bytes": 1 << 20,
        "duplicate_window": 600 * 10**9,
    }
    if hub.version() >= (2, 10):
        settings |= {"compression": "s2", "metadata": {"owner": "ops"}}
    tuned = hub.ask(f"STREAM.UPDATE.{name}", stream_config() | settings)["config"]

    north.kill()
    file = north.folder / "xsieve.toml"
    file.write_text(file.read_text().replace("'7d'", "'1h'"))
    north.start()
    an_hour = 3600 * 10**9
    eventually(lambda: stream_config()["max_age"] == an_hour)
    assert stream_config() == tuned | {"max_age": an_hour}
