"""A redirect takes no secret to another origin."""

import ssl

import pytest
from brokers import run
from loopback import QuietHandler, eventually, serving

HOSTS = b'<c><h n="wn03" load="9"/></c>'


class Site(QuietHandler):
    """Redirects the paths in `moved`, and serves the hosts at all others."""

    def do_GET(self):
        path = self.path.split("?")[0]
        self.server.requests.append((path, self.headers))
        if isinstance(self.connection, ssl.SSLSocket):
            self.server.certificates.append(self.connection.getpeercert())
        if path in self.server.moved:
            self.answer(307, headers={"Location": self.server.moved[path]})
        elif path == "/private":
            self.answer(401)
        else:
            self.answer(200, HOSTS)

    def do_POST(self):
        self.body()
        self.do_GET()


def prepared(server):
    server.moved = {}
    server.requests = []
    server.certificates = []
    return server


@pytest.fixture
def home():
    with serving(Site) as server:
        yield prepared(server)


@pytest.fixture
def stranger():
    with serving(Site) as server:
        yield prepared(server)


def polling(start, url, settings=""):
    view = "watch_host = false\n[[view]]\nname = 'v'\nsplit = '/c/h'\nkey = '@n'\n"
    broker = start(
        f"{view}[[source]]\n"
        "view = 'v'\n"
        "kind = 'http'\n"
        "every = '1s'\n"
        f"url = '{url}'\n"
        f"{settings}\n"
    )
    broker.ok(
        "POST /subscriptions", {"name": "Load", "view": "v", "xpath": "//h[@load > 5]"}
    )
    return broker


def failure(broker):
    def errors():
        return [part["error"] for part in broker.items("/health") if part["error"]]

    return eventually(errors)[0]


@pytest.mark.parametrize(
    ("in_url", "login"), [("", "username = 'u'\npassword = 'p'"), ("u:p@", "")]
)
def test_a_source_shows_its_headers_login_and_query_to_its_own_origin_alone(
    start, home, stranger, in_url, login
):
    home.moved = {"/first": f"{home.url}second", "/second": f"{stranger.url}third"}
    stranger.moved = {"/third": "/fourth", "/fourth": f"{home.url}back"}
    url = home.url.replace("//", f"//{in_url}") + "first?key=secret"
    eventually(polling(start, url, f"{login}\nheaders.X-Key = 'secret'").alerts)

    sent = dict(home.requests + stranger.requests)
    for path in ("/first", "/second"):
        assert sent[path]["X-Key"] == "secret"
        assert sent[path]["Authorization"] == "Basic dTpw"
    for path in ("/third", "/fourth", "/back"):
        names = {name.lower() for name in sent[path]}
        assert names == {"host", "accept", "accept-encoding", "user-agent"}


def test_a_source_shows_its_certificate_to_its_own_origin_alone(start, certificate):
    crt, key, _ = certificate
    asking = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    asking.load_cert_chain(crt, key)
    asking.load_verify_locations(crt)
    asking.verify_mode = ssl.CERT_OPTIONAL
    with serving(Site, asking) as home, serving(Site, asking) as stranger:
        prepared(stranger)
        prepared(home)
        home.moved = {"/": f"https://localhost:{stranger.server_port}/"}
        files = f"ca = '{crt}'\ncertificate = '{crt}'\nkey = '{key}'"
        broker = polling(start, f"https://localhost:{home.server_port}/", files)
        eventually(broker.alerts)
    assert home.certificates[0] is not None
    assert stranger.certificates[0] is None


def test_a_redirect_that_leads_nowhere_names_the_cause(start, home, stranger):
    home.moved = {"/away": f"{stranger.url}private", "/loop": "/loop"}
    away = polling(start, f"{home.url}away")
    assert "401 Unauthorized after a redirect to another origin" in failure(away)
    assert "redirected more than 10 times" in failure(polling(start, f"{home.url}loop"))


def test_the_command_line_sends_nothing_to_another_origin(home, stranger):
    home.moved = {"/api/v1/views/v/publications": "/moved", "/moved": stranger.url}
    done = run(
        "publish", "v", "--url", home.url, "--token", "secret", input=HOSTS.decode()
    )
    assert done.returncode != 0
    assert f"redirects to {stranger.url.rstrip('/')}" in done.stderr
    assert [path for path, _ in home.requests] == list(home.moved)
    assert stranger.requests == []
