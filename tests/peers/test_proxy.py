"""Callbacks from a site that reaches the outside only through a proxy, which is Tinyproxy."""

import subprocess

import pytest
from brokers import LOOPBACK, QUICK_RETRIES, run
from loopback import eventually, free_port, is_listening

# No resolver knows this name. The proxy passes its requests on to the test's receiver.
OUTSIDE = "hooks.invalid"


@pytest.fixture
def proxy(tmp_path, receiver):
    """Gives the proxy's address. It wants the user ada, with the password secret."""
    port = free_port()
    config = tmp_path / "tinyproxy.conf"
    config.write_text(
        f"Listen 127.0.0.1\nPort {port}\nTimeout 60\nLogLevel Error\nBasicAuth ada secret\n"
        f'Upstream http 127.0.0.1:{receiver.server_port} "{OUTSIDE}"\n'
    )
    with subprocess.Popen(["tinyproxy", "-d", "-c", config]) as server:
        eventually(lambda: is_listening(port))
        yield f"127.0.0.1:{port}"
        server.kill()


def reply_to_a_test(broker, address):
    channel = broker.ok("POST /channels", {"kind": "webhook", "address": address})
    return broker.ok(f"POST /channels/{channel['id']}/test")["attempts"][0]["reply"]


def test_the_outside_is_reached_through_the_proxy_and_the_inside_stays_guarded(
    start, proxy, receiver
):
    broker = start(f"{QUICK_RETRIES}[callbacks]\nproxy = 'http://ada:secret@{proxy}'\n")
    broker.subscribe({"kind": "webhook", "address": f"http://{OUTSIDE}/hook"})
    broker.publish("a")
    [(_, headers)] = eventually(lambda: receiver.calls)
    assert "tinyproxy" in headers["Via"]
    assert "Proxy-Authorization" not in headers

    inside = f"http://localhost:{receiver.server_port}/"
    assert "is a loopback address" in reply_to_a_test(broker, inside)
    assert len(receiver.calls) == 1


def test_a_listed_network_is_called_directly_and_a_refusal_by_the_proxy_shows(
    start, proxy, receiver
):
    broker = start(f"{LOOPBACK}proxy = 'http://{proxy}'\n")
    assert reply_to_a_test(broker, receiver.url).startswith("204")
    assert "Via" not in receiver.calls[0][1]
    assert reply_to_a_test(broker, f"http://{OUTSIDE}/").startswith("407")
    assert "through callbacks.proxy" in reply_to_a_test(broker, f"https://{OUTSIDE}/")


def test_a_faulty_proxy_is_refused_without_its_password(tmp_path):
    (tmp_path / "xsieve.toml").write_text(
        "[callbacks]\nproxy = 'ada:secret@proxy:3128'"
    )
    refusal = run("check", tmp_path / "xsieve.toml").stderr
    assert "proxy must be a URL" in refusal
    assert "secret" not in refusal
