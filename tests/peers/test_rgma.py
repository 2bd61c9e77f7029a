"""R-GMA across servers, over TLS and into views.

The requirements are those of DataGrid's report D3.2.
"""

import http.client
import os
import pty
import ssl
import subprocess
import urllib.parse
from functools import partial

import brokers
import pytest
import requests
from brokers import ADMIN, XSIEVE
from loopback import QuietHandler, eventually, free_port, serving
from lxml import etree

HOST = "CREATE TABLE Host (Name VARCHAR(20) PRIMARY KEY, Site VARCHAR(20), Load REAL)"


def sql(broker, text, **more):
    return broker.ok("POST /sql", {"sql": text, **more})


def produce(broker, table, where, values, **more):
    producer = broker.ok("POST /producers", {"table": table, "where": where, **more})
    sql(
        broker,
        f"INSERT INTO {producer['table']} VALUES {values}",
        producer=producer["id"],
    )
    return producer["id"]


def peer(url):
    return f"[[rgma.peer]]\nurl = '{url}'\ntoken = '{ADMIN}'\n"


def view(name, source, **fields):
    fields = {"split": "/table/row", **fields}
    settings = "".join(f"{field} = '{value}'\n" for field, value in fields.items())
    return (
        "[[view]]\n"
        f"name = '{name}'\n"
        "readers = []\n"
        f"{settings}[[source]]\n"
        f"view = '{name}'\n"
        "kind = 'rgma'\n"
        "every = '1s'\n"
        f"{source}\n"
    )


def keys(broker, count):
    eventually(lambda: len(broker.alerts()) >= count)
    return sorted(alert["key"] for alert in broker.alerts())


def test_network_use_case_on_two_servers_and_with_one_away(start):
    """This covers requirements 4.1, 5.3.1, 5.3.4 and 5.4.2."""
    far = start(port=free_port())
    near = start(peer(far.url))
    rtt = (
        "CREATE TABLE RTTMeasurement (SiteA TEXT, SiteB TEXT, Tool TEXT, "
        "Measurement INT, PRIMARY KEY (SiteA, SiteB))"
    )
    computing = (
        "CREATE TABLE ComputingElement (CEId TEXT PRIMARY KEY, Site TEXT, LRMS TEXT)"
    )
    storage = (
        "CREATE TABLE StorageElement (SEId TEXT PRIMARY KEY, Site TEXT, Diskfree INT)"
    )
    produce(
        near,
        rtt,
        "SiteA = 'RAL'",
        "('RAL', 'Lyon', 'Pinger', 1500), ('RAL', 'CERN', 'Pinger', 800)",
    )
    produce(near, computing, "Site = 'Lyon'", "('Lyon_Q1', 'Lyon', NULL)")
    produce(
        far,
        computing,
        "Site IN ('RAL', 'CERN')",
        "('RAL_Q1', 'RAL', 'PBS'), ('CERN_Q1', 'CERN', 'LSF')",
    )
    produce(
        far,
        storage,
        None,
        "('RAL_S1', 'RAL', 100), ('Lyon_S1', 'Lyon', 200), ('CERN_S1', 'CERN', NULL)",
    )
    question = (
        "SELECT C.CEId, S.SEId, R.Measurement "
        "FROM ComputingElement C, StorageElement S, RTTMeasurement R\n"
        "        WHERE C.Site = R.SiteA AND S.Site = R.SiteB AND R.Measurement < 1000"
    )
    assert sql(near, question)["rows"] == [["RAL_Q1", "CERN_S1", 800]]
    listed = near.ok("GET /producers?table=ComputingElement")["items"]
    assert [(producer["server"], producer["where"]) for producer in listed] == [
        (None, "Site = 'Lyon'"),
        (far.url, "Site IN ('RAL', 'CERN')"),
    ]

    far.kill()
    some = sql(near, "SELECT CEId FROM ComputingElement")
    assert some["rows"] == [["Lyon_Q1"]]
    assert some["partial"] is True
    assert far.url in some["warnings"][0]
    local = sql(near, "SELECT CEId FROM ComputingElement WHERE Site = 'Lyon'")
    assert not local["partial"]
    assert near.call("POST /sql", {"sql": question}).status_code == 503
    far.start()
    assert sql(near, question)["rows"] == [["RAL_Q1", "CERN_S1", 800]]


def test_job_logging_use_case_catches_up_after_outages(start):
    """This covers requirement 4.2."""
    logger = start(port=free_port())
    collector = start(peer(logger.url))
    events = (
        "CREATE TABLE JobEvent (Job INT PRIMARY KEY, Owner TEXT, Country TEXT, "
        "State TEXT)"
    )
    producer = produce(logger, events, None, "(1, 'ada', 'UK', 'queued')")
    produce(
        collector,
        "CREATE TABLE Member (Name TEXT PRIMARY KEY, Country TEXT)",
        None,
        "('ada', 'FR'), ('bo', 'UK')",
    )
    archiver = collector.ok(
        "POST /producers", {"kind": "archiver", "table": "JobEvent"}
    )

    def archive():
        return collector.ok(f"GET /producers/{archiver['id']}")

    eventually(lambda: archive()["rows"] == 1)
    collector.kill()
    sql(
        logger,
        "INSERT INTO JobEvent VALUES (1, 'ada', 'UK', 'running'), (2, 'bo', 'UK', "
        "'running')",
        producer=producer,
    )
    logger.kill()
    collector.start()
    assert "cannot be asked" in eventually(lambda: archive()["failure"])
    logger.start()
    eventually(lambda: archive()["rows"] == 3 and not archive()["failure"])
    history = sql(collector, "SELECT count(*) FROM JobEvent", query="history")
    assert history["rows"] == [[3]]
    logger.ok(f"DELETE /producers/{producer}")
    abroad = (
        "SELECT Job, State FROM JobEvent J JOIN Member M ON Owner = Name "
        "WHERE J.Country = 'UK' AND M.Country = 'FR'"
    )
    assert sql(collector, abroad)["rows"] == [[1, "running"]]


@pytest.mark.parametrize(
    ("query", "mode"), [("latest", "snapshot"), ("continuous", "update")]
)
def test_a_row_and_its_recovery_reach_an_inbox(start, mailbox, query, mode):
    source = f"select = 'SELECT Name, Load FROM Host'\nquery = '{query}'\nsince = '1h'"
    broker = start(mailbox.config() + view("hosts", source, key="Name", mode=mode))
    broker.ok("PATCH /me", {"interval": "0s"})
    channel = broker.ok(
        "POST /channels", {"kind": "email", "address": "ada@example.org"}
    )
    subscription = {
        "name": "Busy",
        "view": "hosts",
        "xpath": "//row[Load > 5]",
        "channels": [channel["id"]],
    }
    broker.ok("POST /subscriptions", subscription)
    producer = produce(broker, HOST, None, "('wn1', 'A', 9), ('wn2', 'A', 1)")
    assert "wn1" in mailbox.text(0)
    assert "wn2" not in mailbox.text(0)
    sql(broker, "INSERT INTO Host VALUES ('wn1', 'A', 2)", producer=producer)
    assert "restored" in mailbox.wait(1)["subject"].lower()


def test_a_peer_without_the_table_is_not_missed_but_a_wrong_address_is(start):
    far = start()
    wrong = f"{far.url}/api/v1"
    near = start(peer(far.url) + peer(wrong))
    produce(near, HOST, None, "('a', 'A', 1)")
    answer = sql(near, "SELECT Name FROM Host")
    assert answer["rows"] == [["a"]]
    [warning] = answer["warnings"]
    assert f"{wrong} cannot be asked: it answered 404" in warning


def test_a_source_without_credentials_is_told_to_get_some(start):
    far = start()
    source = f"url = '{far.url}'\nselect = 'SELECT Name FROM Host'"
    near = start(view("hosts", source, key="Name"))
    eventually(lambda: "give the source a token" in near.call("GET /health").text)


def test_remote_consumers_feed_views_once_though_the_server_forgets_them(start):
    far = start("[rgma]\ntermination_interval = '1s'", port=free_port())
    remote = f"url = '{far.url}'\ntoken = '{ADMIN}'\nselect = 'SELECT * FROM Host'\n"
    producer = produce(far, HOST, None, "('a', 'A<', 9), ('b', 'B', NULL)")
    continuous = remote + "query = 'continuous'\nsince = '1h'"
    grouped = remote + "group_by = ['site']"
    news = view("news", continuous, key="Name", mode="stream")
    sites = view("sites", grouped, split="/table/Site", key="@name")
    near = start(news + sites)

    def records(name):
        return near.ok(f"GET /views/{name}")["records"]

    def failing_parts():
        parts = near.ok("GET /health")["items"]
        return [part for part in parts if part["state"] == "failing"]

    eventually(lambda: records("news") and records("sites"))
    near.ok("POST /subscriptions", {"name": "n", "view": "news", "xpath": "//row"})
    near.ok(
        "POST /subscriptions",
        {
            "name": "n",
            "view": "sites",
            "xpath": "//Site[row/Load > 5 or row/Load/@null]",
        },
    )
    assert keys(near, 2) == ["A<", "B"]
    sql(far, "INSERT INTO Host VALUES ('c', 'C', 1)", producer=producer)
    assert keys(near, 3) == ["A<", "B", "c"]
    far.kill()
    eventually(lambda: len(failing_parts()) == 2)
    assert [alert["state"] for alert in near.alerts()].count("open") == 2
    near.kill()
    far.start()
    sql(far, "INSERT INTO Host VALUES ('d', 'C', 1)", producer=producer)
    near.start()
    assert keys(near, 4) == ["A<", "B", "c", "d"]


def test_a_server_with_only_glites_replies_is_consumed(start):
    """The server names no columns, gives no cursor, and forgets its first consumer."""
    calls = []

    class Glite(QuietHandler):
        def do_POST(self):
            form = dict(urllib.parse.parse_qsl(self.body().decode()))
            calls.append((self.path, form))
            made = sum(path.endswith("createConsumer") for path, _ in calls)
            if self.path.endswith("getTableDefinition"):
                reply = (
                    '<r c="2" r="2"><e/><v>Host</v><v>Name</v><v>Host</v><v>Load</v>'
                    "</r>"
                )
            elif self.path.endswith("pop"):
                consumers = [fields.get("connectionId") for _, fields in calls]
                if consumers.count(str(made)) == 1:
                    reply = f'<r c="2"><v>wn{made}</v><v>9</v></r>'
                elif made == 1:
                    reply = "<u/>"
                else:
                    reply = '<r c="0" r="0"></r>'
            else:
                reply = f"<r><v>{made}</v><e/></r>"
            self.answer(200, reply.encode())

    with serving(Glite) as server:
        source = (
            f"url = 'http://127.0.0.1:{server.server_port}/R-GMA'\n"
            "select = 'SELECT * FROM default.Host'\n"
            "query = 'continuous'"
        )
        broker = start(view("hosts", source, key="Name", mode="update"))
        broker.ok(
            "POST /subscriptions",
            {"name": "n", "view": "hosts", "xpath": "//row[Load > 5]"},
        )
        assert keys(broker, 2) == ["wn1", "wn2"]
    creations = [form for path, form in calls if path.endswith("createConsumer")]
    assert ["timeIntervalSec" in form for form in creations] == [False, True]


def test_an_on_demand_producer_is_asked_at_each_query(start, tmp_path):
    state = tmp_path / "state.xml"
    broker = start(
        "[[rgma.on_demand]]\n"
        f"table = '{HOST}'\n"
        "where = \"Site = 'A'\"\n"
        "kind = 'file'\n"
        f"path = '{state}'"
    )
    produce(broker, "Host", None, "('pushed', 'B', 1)")
    assert sql(broker, "SELECT * FROM Host")["partial"]
    assert not sql(broker, "SELECT * FROM Host WHERE Site = 'B'")["partial"]
    for load in (2, 3):
        state.write_text(
            f"<hosts><host name='asked'><load>{load}</load></host></hosts>"
        )
        answer = sql(broker, "SELECT Name, Site, Load FROM Host", query="static")
        assert answer["rows"] == [["asked", "A", load]]
    assert sql(broker, "SELECT sum(Load) FROM Host")["rows"] == [[4]]


def test_a_client_certificate_stands_for_a_user(start, certificate, tmp_path):
    """The calls have the form that gLite's Python client gives them.

    All parameters are in the URL, and an insert is an empty POST.
    """

    def openssl(command):
        subprocess.run(
            ["openssl", *command.split()], cwd=tmp_path, check=True, capture_output=True
        )

    new = "req -x509 -newkey rsa:2048 -nodes -days 2"
    openssl(f"{new} -subj /CN=GridCA -out ca.crt -keyout ca.key")
    for name, signer in [
        ("ada", "-CA ca.crt -CAkey ca.key"),
        ("eve", "-CA ca.crt -CAkey ca.key"),
        ("forged", ""),
    ]:
        person = "ada" if name == "forged" else name
        subject = f"/C=UK/O=Grid/CN={person}/emailAddress=x@example.org"
        openssl(
            f"{new} -subj {subject} {signer} -addext basicConstraints=CA:FALSE "
            f"-out {name}.crt -keyout {name}.key"
        )
    port = free_port()
    crt, key, _ = certificate
    tls = (
        "[tls]\n"
        f"listen = '127.0.0.1:{port}'\n"
        f"certificate = '{crt}'\n"
        f"key = '{key}'\n"
        f"client_ca = '{tmp_path}/ca.crt'\n"
    )
    broker = start(
        tls + "users = { '/C=UK/O=Grid/CN=ada/emailAddress=x@example.org' = 'ada' }"
    )
    broker.ok("POST /users", {"name": "ada", "role": "publisher"})

    def call(name, path, method="GET", headers=None, **parameters):
        context = ssl.create_default_context(cafile=crt)
        if name:
            context.load_cert_chain(tmp_path / f"{name}.crt", tmp_path / f"{name}.key")
        connection = http.client.HTTPSConnection("localhost", port, context=context)
        query = urllib.parse.urlencode(parameters)
        connection.request(method, f"/R-GMA/{path}?{query}", None, headers or {})
        response = connection.getresponse()
        assert response.status == 200
        assert "Content-Length" in dict(response.getheaders())
        assert response.headers["content-type"] == "text/xml; charset=UTF-8"
        reply = etree.fromstring(response.read())
        return reply.get("m") or " ".join(reply.xpath("v/text()"))

    created = call(
        "ada", "SchemaServlet/createTable", createTableStatement=HOST, tableAuthz="::RW"
    )
    assert created == "true"
    producer = "PrimaryProducerServlet"
    made = call(
        "ada",
        f"{producer}/createPrimaryProducer",
        type="memory",
        isLatest="true",
        isHistory="false",
    )
    call(
        "ada",
        f"{producer}/declareTable",
        connectionId=made,
        tableName="default.Host",
        hrpSec=60,
        lrpSec=60,
    )
    insert = "INSERT INTO default.Host (Name, Load) VALUES ('wn1', 2.5)"
    inserted = call(
        "ada", f"{producer}/insert", "POST", connectionId=made, insert=insert
    )
    assert inserted == "OK"
    stored = sql(broker, "SELECT Load, RgmaOriginalClient FROM Host")
    assert stored["rows"] == [[2.5, "ada"]]
    version = "RGMAService/getVersion"
    assert "CN=eve,O=Grid,C=UK stands for no user" in call("eve", version)
    assert "client certificate" in call(None, version)
    assert "web page" in call("ada", version, headers={"Sec-Fetch-Site": "cross-site"})
    assert call(None, version, headers={"Authorization": f"Bearer {ADMIN}"}) == "6.2.0"
    with pytest.raises(OSError):
        call("forged", version)

    proxy_info = "proxyCertInfo=critical,language:id-ppl-inheritAll"
    openssl(
        f"{new} -subj /C=UK/O=Grid/CN=ada/emailAddress=x@example.org/CN=123 "
        f"-CA ada.crt -CAkey ada.key -addext basicConstraints=CA:FALSE "
        f"-addext {proxy_info} -out proxy.crt -keyout proxy.key"
    )
    with (tmp_path / "proxy.crt").open("a") as chain:
        chain.write((tmp_path / "ada.crt").read_text())
    log = tmp_path / "log"
    broker.kill()
    with log.open("w") as file:
        broker.start(stderr=file)
    with pytest.raises(OSError):
        call("proxy", version)
    eventually(lambda: "a proxy certificate was refused" in log.read_text())

    source = (
        f"url = 'https://localhost:{port}'\n"
        f"ca = '{crt}'\n"
        f"certificate = '{tmp_path}/ada.crt'\n"
        f"key = '{tmp_path}/ada.key'\n"
    )
    near = start(view("hosts", source + "select = 'SELECT Name FROM Host'", key="Name"))
    eventually(lambda: near.ok("GET /views/hosts")["records"] == 1)


def test_the_command_line(start):
    """This covers requirement 5.5.1."""
    broker = start()
    environment = {**os.environ, "XSIEVE_URL": broker.url, "XSIEVE_TOKEN": ADMIN}

    run = partial(brokers.run, env=environment, text=False)
    script = (
        f"{HOST};\r\n"
        "-- two; hosts\r\n"
        "INSERT INTO Host VALUES ('=cmd', 'a;\"b', -1), ('é', NULL, 2.5);\r\n"
    )
    stored = run("sql", input=script.encode("utf-16"))
    assert stored.stderr.endswith(b"2 rows are stored\n")
    select = "SELECT Name, Site, Load FROM Host"
    as_table = run("sql", select, text=True).stdout
    assert as_table == 'Name  Site  Load\n=cmd  a;"b  -1.0\né     NULL  2.5\n'
    as_csv = run("sql", select, "--format", "csv", text=True).stdout
    assert as_csv == 'Name,Site,Load\n\'=cmd,"a;""b",-1.0\né,,2.5\n'
    as_json = run("sql", select, "--json", text=True).stdout
    assert as_json.endswith('{"Name":"é","Site":null,"Load":2.5}\n')
    refused = run("sql", "SELECT 1; SELECT Colour FROM Host", text=True)
    assert refused.returncode == 2
    assert refused.stderr == "xsieve: statement 2: no such column: Colour\n"
    assert b"Name, Site, Load" in run("tables").stdout
    added = run(
        "producers", "add", "name=ring", "kind=circular", "buffer=5", "table=Host"
    )
    assert added.returncode == 0
    assert run("producers", "close", "ring").returncode == 0
    assert b"closed" in run("producers").stdout

    ours, theirs = pty.openpty()
    os.write(ours, b"\\history\nSELECT 40 +\ncount(*) FROM Host;\n\\q\n")
    environment["TERM"] = "dumb"
    assert b"\n42\n" in run("sql", stdin=theirs).stdout


def test_the_demo_has_alerts_that_come_and_go():
    """This covers requirements 5.6.4 and 5.6.5."""
    command = [XSIEVE, "demo", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            greeting = "".join(iter(demo.stdout.readline, "    xsieve alerts\n"))
            url = greeting.split("XSIEVE_URL=")[1].split()[0]
            token = greeting.split("XSIEVE_TOKEN=")[1].split()[0]
            headers = {"Authorization": f"Bearer {token}"}

            def alerts():
                response = requests.get(f"{url}/api/v1/alerts", headers=headers)
                return response.json()["items"]

            assert "SIMULATED" in greeting
            views = {"computing", "storage", "network", "vos"}
            eventually(lambda: {alert["view"] for alert in alerts()} >= views)
            eventually(lambda: any(alert["state"] == "restored" for alert in alerts()))
        finally:
            demo.terminate()
    assert demo.returncode == 0
