"""What links tell besides records: their own state, removals and deleted scopes."""

import requests
import sites
from loopback import eventually
from sites import crossed, episodes, export, imports

# pytest finds a fixture by its name in the module.
servers = sites.servers
hub = sites.hub
key = sites.key
site = sites.site


def link_metrics(broker):
    lines = requests.get(f"{broker.url}/metrics").text.splitlines()
    pairs = [
        line.removeprefix("xsieve_links_").split()
        for line in lines
        if line.startswith("xsieve_links_")
    ]
    return {name: float(value) for name, value in pairs}


def test_metrics_show_what_waits_and_what_was_missed(site, hub, key):
    north = site("north", hub, export())
    small = "[limits]\npublication_bytes = 1000\n"
    south = site("south", hub, imports("north", key("north")), more=small)

    north.command("links", "cut", "export.v")
    north.publish("x" * 2000)
    north.publish("a")
    assert link_metrics(north)['waiting{kind="export"}'] == 2
    eventually(lambda: link_metrics(north)['lag_seconds{kind="export"}'] > 0)

    north.command("links", "join", "export.v")
    crossed(south, 1)
    eventually(lambda: link_metrics(north)['waiting{kind="export"}'] == 0)
    assert link_metrics(north)['crossed_total{kind="export"}'] == 2
    assert link_metrics(south)['missed_total{kind="import"}'] == 1
    assert link_metrics(south)['lag_seconds{kind="import"}'] > 0


def test_deleting_a_scope_crosses_every_link_once(site, hub, key):
    # The middle site and the first also import each other, which makes a loop.
    north = site("north", hub, export() + imports("middle", key("middle")))
    middle = site("middle", hub, imports("north", key("north")) + export())
    far = site("far", hub, imports("middle", key("middle")))
    for scope in ("old", "kept"):
        north.ok(
            f"POST /views/v/publications?scope={scope}", b'<c><h n="a" load="9"/></c>'
        )
    crossed(far, 2)

    north.ok("DELETE /views/v/scopes?scope=old")
    ends = [("middle/north/old", "a", "cancelled"), ("middle/north/kept", "a", "open")]
    eventually(lambda: episodes(far) == ends)
    assert [scope["name"] for scope in middle.items("/views/v/scopes")] == [
        "north/kept"
    ]
    assert [scope["name"] for scope in north.items("/views/v/scopes")] == ["kept"]


def test_a_record_that_stops_passing_is_removed_and_gives_nothing_away(site, hub, key):
    update = "mode = 'update'"
    of_atlas = "filter = '//h[@vo = \"atlas\"]'"
    north = site("north", hub, export(f"{of_atlas}\nwithhold = ['owner']"), update)
    from_north = imports("north", key("north"))
    middle = site("middle", hub, from_north + export(of_atlas), update)
    far = site("far", hub, imports("middle", key("middle")), update)
    stream = site("stream", hub, from_north, "mode = 'stream'")

    def publish(*hosts):
        records = [
            f'<h n="{name}" vo="{vo}" load="9" owner="Hidden"/>' for name, vo in hosts
        ]
        north.ok("POST /views/v/publications", f"<c>{''.join(records)}</c>".encode())

    publish(("left", "atlas"), ("back", "atlas"), ("Unseen", "Secret"))
    crossed(far, 1)
    # What has crossed is known across a restart.
    north.kill()
    north.start()
    publish(
        ("left", "Secret"), ("Unseen", "Secret"), ("back", "Secret"), ("back", "atlas")
    )
    publish(("brief", "atlas"), ("brief", "Secret"), ("left", "Secret"))

    for importer in (middle, far):
        crossed(importer, 3)
        assert importer.states() == {"left": "gone", "back": "open", "brief": "gone"}
        every_host = {"name": "All", "view": "v", "xpath": "//h"}
        assert importer.ok("POST /subscriptions", every_host)["open"] == 1
    crossed(stream, 3)
    assert sorted(alert["key"] for alert in stream.alerts()) == [
        "back",
        "back",
        "brief",
        "left",
    ]

    async def on_the_wire(jetstream):
        state = (await jetstream.stream_info("xsieve_north_v")).state
        numbers = range(1, state.last_seq + 1)
        return [
            (await jetstream.get_msg("xsieve_north_v", number)).data
            for number in numbers
        ]

    sent = b"".join(hub.use(on_the_wire)).decode()
    assert sent.count("xsieve-withdrawn") >= 2
    assert not any(word in sent for word in ("Hidden", "Secret", "Unseen"))
