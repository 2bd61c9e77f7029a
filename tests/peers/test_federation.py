"""Sites joined by NATS."""

import random

import sites
from brokers import ADMIN, signed_in
from loopback import eventually, free_port
from nats_servers import Cable
from sites import crossed, episodes, export, failing, imports, keys, link, reload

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
