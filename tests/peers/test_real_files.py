"""Public monitoring documents, against libxml2 and through every channel."""

import json
import re
import subprocess

import feedparser
import pytest
from brokers import LOOPBACK, REAL, XSIEVE
from loopback import eventually
from lxml import etree
from real_files import documents, rows
from standardwebhooks import Webhook


def record_around(node, records, key):
    """Returns the number and the key of the record that holds `node`, if any does."""
    for element in [node, *node.iterancestors()]:
        if element in records:
            return records.index(element) + 1, element.xpath(f"string({key})")
    return None, None


@pytest.mark.parametrize(
    "question", rows("questions.tsv"), ids=lambda question: question["file"]
)
def test_match_names_the_records_that_libxml2_selects_in(question):
    view = next(row for row in rows("records.tsv") if row["file"] == question["file"])
    expected = set()
    selected = 0
    for number, tree in enumerate(documents(view["file"]), 1):
        records = tree.xpath(view["split"])
        for node in tree.xpath(question["xpath"]):
            selected += 1
            record, key = record_around(node, records, view["key"])
            expected.add((number, record, key))
    options = ["-e", question["xpath"], "--json"]
    options += ["--split", view["split"], "--key", view["key"]]
    result = subprocess.run(
        [XSIEVE, "match", *options, REAL / view["file"]],
        capture_output=True,
        check=False,
    )
    assert selected == int(question["matches"])
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    named = {(line["document"], line["record"], line["key"]) for line in lines}
    assert named == expected
    assert result.returncode == (0 if expected else 1)


def test_ganglia_reaches_email_webhook_and_feed(start, mailbox, receiver):
    broker = start(mailbox.config() + LOOPBACK)
    broker.ok(
        "PUT /views/ganglia", {"split": "/GANGLIA_XML/CLUSTER/HOST", "key": "@NAME"}
    )
    broker.ok("PATCH /me", {"interval": "0s"})
    addresses = {"email": "ada@example.org", "webhook": receiver.url, "feed": ""}
    channels = [
        broker.ok("POST /channels", {"kind": kind, "address": address})
        for kind, address in addresses.items()
    ]
    subscription = {
        "name": "High load",
        "view": "ganglia",
        "xpath": "//HOST[METRIC[@NAME='load_one']/@VAL > 0]",
    }
    broker.ok(
        "POST /subscriptions",
        {**subscription, "channels": [channel["id"] for channel in channels]},
    )
    _, webhook, feed_channel = channels
    busy = (REAL / "ganglia-gmond.xml").read_bytes()
    idle = busy.replace(b'"load_one" VAL="0.01"', b'"load_one" VAL="0.00"')

    assert broker.ok("POST /views/ganglia/publications", busy)["opened"] == 1
    assert (
        mailbox.wait(0)["Subject"]
        == "Warning: cassandra_node_1 - High load (load_one = 0.01)"
    )
    body, headers = eventually(lambda: receiver.calls)[0]
    report = Webhook(webhook["secret"]).verify(body, headers)
    event = etree.fromstring(report["items"][0]["event"])
    assert event.xpath("/GANGLIA_XML/CLUSTER/HOST/@NAME") == ["cassandra_node_1"]
    eventually(lambda: feedparser.parse(feed_channel["url"]).entries)

    assert broker.ok("POST /views/ganglia/publications", busy)["opened"] == 0
    refusal = broker.call("POST /views/ganglia/publications", idle[: len(idle) // 2])
    assert refusal.status_code == 400
    assert re.match(r"line \d+, column \d+", refusal.json()["detail"])
    assert len(broker.ok("GET /alerts?state=open")["items"]) == 1

    assert broker.ok("POST /views/ganglia/publications", idle)["restored"] == 1
    subjects = [
        "Restored: cassandra_node_1 - High load (all clear)",
        mailbox.wait(0)["Subject"],
    ]
    assert mailbox.wait(1)["Subject"] == subjects[0]
    body, _ = eventually(lambda: receiver.calls[1:])[0]
    assert json.loads(body)["items"][0]["status"] == "restored"
    eventually(lambda: feedparser.parse(feed_channel["url"]).entries[1:])
    versions = [(feed_channel["url"], "rss20"), (feed_channel["atom_url"], "atom10")]
    for url, version in versions:
        feed = feedparser.parse(url)
        assert feed.bozo is False
        assert feed.version == version
        assert [entry.title for entry in feed.entries] == subjects
        assert len({entry.id for entry in feed.entries}) == 2
        assert feedparser.parse(url, etag=feed.etag).status == 304
