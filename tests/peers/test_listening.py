"""Lines that `logger` and others send to a `listen` source."""

import signal
import socket
import subprocess

import pytest
from brokers import ADMIN
from browsing import enter, press
from loopback import eventually, free_port
from playwright.sync_api import expect

SYSLOG = "recipe = 'syslog'"


@pytest.fixture
def listening(start):
    def listening(view, source="", more=""):
        port = free_port()
        broker = start(
            f"watch_host = false\n{more}\n[[view]]\nname = 'v'\n{view}\n"
            f"[[source]]\nview = 'v'\nkind = 'listen'\naddress = '127.0.0.1:{port}'\n{source}\n"
        )
        broker.address = ("127.0.0.1", port)
        eventually(lambda: broker.source("v")["succeeded_at"])
        return broker

    return listening


def logger(broker, *arguments):
    host, port = broker.address
    subprocess.run(
        ["logger", "--server", host, "--port", str(port), *arguments], check=True
    )


def messages(broker, count):
    eventually(lambda: len(broker.alerts()) >= count)
    return [alert["message"] for alert in broker.alerts()]


def test_logger_reaches_a_subscriber_in_each_of_its_forms(listening, mailbox):
    broker = listening(SYSLOG, more=mailbox.config())
    broker.tell_by_email()
    broker.take_suggestion("v", "A line has the priority of an error or worse")

    forms = [
        ["--udp"],
        ["--udp", "--rfc3164"],
        ["--tcp"],
        ["--tcp", "--rfc3164"],
        ["--tcp", "--octet-count"],
    ]
    for number, form in enumerate(forms):
        logger(broker, *form, "-t", "raid", "-p", "daemon.info", "all is well")
        logger(
            broker, *form, "-t", "raid", "-p", "daemon.err", f"disk {number} <failed>"
        )
    expected = [f"raid: disk {number} <failed>" for number in range(len(forms))]
    assert sorted(messages(broker, len(forms))) == expected
    assert "<failed>" in mailbox.text(0)


def test_a_line_break_or_a_stray_byte_in_a_datagram_forges_nothing(listening):
    broker = listening(SYSLOG)
    broker.command("subscribe", "v", "/log[@sender = '127.0.0.1']/line")
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(
            b"<14>Mar  4 10:00:00 a app: caf\xe9\n<0>Mar  4 10:00:00 b kernel: x",
            broker.address,
        )
        sender.sendto(b"no header", broker.address)
    assert messages(broker, 2)[0].startswith("app: caf\ufffd <0>")
    assert [alert["key"] for alert in broker.alerts()] == ["a", "127.0.0.1"]


def test_a_sender_outside_the_listed_networks_is_refused_and_named(listening):
    broker = listening(SYSLOG, "allow_networks = ['127.0.0.2']")
    broker.command("subscribe", "v", "//line")
    logger(broker, "--udp", "from a stranger")
    broker.wait_for_failure("v", "127.0.0.1 is refused, as it is not in allow_networks")

    with socket.create_connection(
        broker.address, source_address=("127.0.0.2", 0)
    ) as known:
        known.sendall(b"from a friend\n")
    assert messages(broker, 1) == ["from a friend"]


def test_a_stream_of_rows_loses_none_to_a_burst_a_bad_line_or_a_reload(listening):
    view = "mode = 'stream'\nsplit = '//row'\nkey = 'n'\nformat = 'csv'\ncolumns = ['n', 'word']"
    broker = listening(view, "protocol = 'tcp'")
    broker.command("subscribe", "v", "//row[n mod 1000 = 0]", "message={n}")

    def rows(numbers):
        return "".join(f"{number},word\n" for number in numbers).encode()

    with socket.create_connection(broker.address) as sender:
        sender.sendall(rows(range(3000)) + b"too,many,cells\n")
        broker.process.send_signal(signal.SIGHUP)
        eventually(
            lambda: any(
                entry["act"] == "config.reload" for entry in broker.items("/audit")
            )
        )
        sender.sendall(rows(range(3000, 6001)))
    assert messages(broker, 7) == [str(number) for number in range(0, 6001, 1000)]


def test_a_line_that_the_view_refuses_takes_no_other_with_it(listening):
    broker = listening("recipe = 'journal'")
    broker.command("subscribe", "v", "/json", "message={MESSAGE}")
    with socket.create_connection(broker.address) as sender:
        sender.sendall(
            b'{"__CURSOR": "1", "MESSAGE": "one"}\n{"a": 1}\n{"__CURSOR": "2", "MESSAGE": "two"}\n'
        )
    assert messages(broker, 2) == ["one", "two"]


def test_five_failed_logins_in_a_minute_are_told_once(listening, visit):
    broker = listening(SYSLOG)
    broker.take_suggestion("v", "A login has failed")
    page = visit(broker.url + "/patterns/new")
    enter(page, "admin", "Sign in", ADMIN)
    page.get_by_label("Name", exact=True).fill("Guessing")
    page.get_by_label("Tell me when").select_option(
        label="the first happens several times"
    )
    page.get_by_label("Several times means").fill("5")
    page.get_by_label("All within").fill("1m")
    page.get_by_label("Subscription of event 1").select_option(index=1)
    press(page, "Save the pattern")
    expect(page.get_by_role("status")).to_contain_text("saved")
    pattern = page.url.rsplit("/", 1)[1]

    def failures(host, count):
        return f"<38>Mar  4 10:00:00 {host} sshd[7]: Failed password\n".encode() * count

    def detected():
        return [
            alert["key"]
            for alert in broker.alerts()
            if alert["subscription"]["id"] == pattern
        ]

    with socket.create_connection(broker.address) as sender:
        sender.sendall(
            failures("flooded", 50) + failures("calm", 4) + failures("last", 5)
        )
    eventually(lambda: "last" in detected())
    assert sorted(detected()) == ["flooded", "last"]

    page.goto(f"{broker.url}/subscriptions/{pattern}")
    expect(page.get_by_text("matched 5 times since").first).to_be_visible()
    page.goto(f"{broker.url}/patterns/{pattern}")
    expect(page.get_by_label("Several times means")).to_have_value("5")
