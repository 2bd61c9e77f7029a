"""Brokers that are joined by NATS, and the links between them."""

import signal

import pytest
from brokers import run
from loopback import eventually
from nats_servers import NatsServer


@pytest.fixture
def servers(tmp_path):
    started = []

    def start_server(*settings):
        server = NatsServer(tmp_path, *settings)
        started.append(server)
        return server

    yield start_server
    for server in started:
        server.stop()


@pytest.fixture
def hub(servers):
    return servers("hub")


@pytest.fixture
def key(tmp_path):
    def public_key(site):
        return run("site-key", tmp_path / f"{site}.key").stdout.strip()

    return public_key


@pytest.fixture
def site(start, key):
    """Starts a broker whose view `v` has an alert for each load above 5."""

    def site(name, server, links, view="", nats="tls = 'none'", more=""):
        key(name)
        config = (
            "watch_host = false\n"
            f"{more}[[view]]\n"
            "name = 'v'\n"
            "split = '/c/h'\n"
            "key = '@n'\n"
            f"{view}\n"
        )
        config += (
            "[nats]\n"
            f"url = '{server.url}'\n"
            f"site = '{name}'\n"
            f"signing_key.file = '../{name}.key'\n"
            f"{nats}\n"
        )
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
    return (
        "[[nats.import]]\n"
        "view = 'v'\n"
        f"site = '{name}'\n"
        f"public_keys = ['{public_key}']\n"
        f"{more}\n"
    )


def wait_for_link(broker, is_it):
    def find():
        return next(filter(is_it, broker.items("/links")), None)

    return eventually(find, 90)


def crossed(broker, count):
    def has_crossed(link):
        return link["kind"] == "import" and link["crossed"] >= count

    return wait_for_link(broker, has_crossed)


def failing(broker, cause):
    return wait_for_link(broker, lambda link: cause in (link["error"] or ""))


def reload(broker, old, new):
    file = broker.folder / "xsieve.toml"
    file.write_text(file.read_text().replace(old, new))
    broker.process.send_signal(signal.SIGHUP)
    eventually(lambda: broker.items("/audit")[0]["act"] == "config.reload")


def episodes(broker):
    return [(alert["scope"], alert["key"], alert["state"]) for alert in broker.alerts()]


def keys(broker, count):
    eventually(lambda: len(broker.alerts()) >= count)
    return [alert["key"] for alert in broker.alerts()]
