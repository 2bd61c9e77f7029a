"""Brokers that are joined by NATS, and the links between them."""

import signal

import pytest
from brokers import run
from loopback import eventually
from nats_servers import NatsServer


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
