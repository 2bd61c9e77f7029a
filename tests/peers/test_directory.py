"""Signing in by LDAP, and following the directory, against OpenLDAP."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from brokers import run, signed_in
from directory import serving_ldap
from loopback import eventually, free_port

PASSWORD = "in the directory"
MANAGER = "cn=manager,o=grid"
# As at most sites, only a login may search, and nobody may read a password.
ACCESS = f"""rootdn {MANAGER}
rootpw manager
access to attrs=userPassword by anonymous auth
access to * by users read by anonymous auth"""


def person(name):
    return (
        f"\ndn: uid={name},o=grid\nobjectClass: account\n"
        f"objectClass: simpleSecurityObject\nuid: {name}\nuserPassword: {PASSWORD}\n"
    )


ENTRIES = f"""{person("ada")}{person("bob")}{person("cyd")}{person("reader")}
dn: cn=ops,o=grid
objectClass: groupOfNames
cn: ops
member: uid=ada,o=grid
member: uid=reader,o=grid

dn: cn=physics,o=grid
objectClass: posixGroup
cn: physics
gidNumber: 100
memberUid: ada
memberUid: bob

dn: cn=cyd,o=grid
objectClass: posixGroup
cn: cyd
gidNumber: 101
memberUid: bob
"""


class Site:
    def __init__(self, start, url, certificate):
        self.start_broker = start
        self.url = url.replace("127.0.0.1", "localhost")
        self.certificate = certificate

    def start(self, more="", **changed):
        settings = {
            "url": self.url,
            "base": "o=grid",
            "username": "uid=reader,o=grid",
            "password": PASSWORD,
            "teams": ["physics"],
            "admins": ["ops"],
            "interval": "1s",
            **changed,
        }
        lines = "".join(f"{key} = {value!r}\n" for key, value in settings.items())
        self.broker = self.start_broker(
            f"watch_host = false\n[ldap]\n{lines}{more}",
            SSL_CERT_FILE=str(self.certificate),
        )
        return self.broker

    def restart_with(self, **changed):
        former = self.broker
        former.kill()
        broker = self.start(**changed)
        broker.kill()
        (broker.folder / "xsieve-data").rename(broker.folder / "unused")
        (former.folder / "xsieve-data").rename(broker.folder / "xsieve-data")
        broker.start()

    def failure(self):
        parts = self.broker.ok("GET /health")["items"]
        [directory] = [part for part in parts if part["of"] == "directory"]
        return directory["error"]

    def change(self, ldif):
        login = ["-x", "-H", self.url, "-D", MANAGER, "-w", "manager"]
        subprocess.run(["ldapmodify", "-a", *login], input=ldif.encode(), check=True)

    def try_to_sign_in(self, name, password=PASSWORD):
        session = signed_in(self.broker, None, None)
        form = {"csrf": session.csrf, "name": name, "password": password}
        return session.post(f"{self.broker.url}/login", form)

    def users(self):
        return {user["name"]: user for user in self.broker.items("/users")}

    def members(self):
        return self.broker.ok("GET /teams/physics")["members"]


def serving_people(folder, entries, certificate):
    crt, key, _ = certificate
    tls = f"TLSCertificateFile {crt}\nTLSCertificateKeyFile {key}"
    return serving_ldap(folder, entries, tls, ACCESS)


@pytest.fixture
def site(start, tmp_path, certificate):
    with serving_people(tmp_path, ENTRIES, certificate) as url:
        yield Site(start, url, certificate[0])


def test_the_right_password_gives_an_account_with_teams_and_a_role(site):
    site.start()
    for name, password in [
        ("ada", "wrong"),
        ("ada", ""),
        ("eve", PASSWORD),
        ("a*", PASSWORD),
        ("\N{FULLWIDTH LATIN SMALL LETTER A}da", PASSWORD),
        ("ada)(uid=*", PASSWORD),
    ]:
        assert site.try_to_sign_in(name, password).status_code == 401, name
    assert list(site.users()) == ["admin"]

    assert site.try_to_sign_in(" ADA").ok
    assert site.try_to_sign_in("bob").ok
    roles = {name: user["role"] for name, user in site.users().items()}
    assert roles == {"admin": "admin", "ada": "admin", "bob": "subscriber"}
    assert [team["name"] for team in site.broker.items("/teams")] == ["physics"]
    assert site.members() == ["ada", "bob"]


def test_a_group_that_is_named_like_a_person_gets_none_of_their_records(site):
    site.start(teams=["*"])
    assert site.try_to_sign_in("bob").ok
    assert [team["name"] for team in site.broker.items("/teams")] == ["physics"]
    assert site.try_to_sign_in("cyd").ok


def test_groups_give_back_the_role_that_an_administrator_gave(site):
    broker = site.start()
    site.try_to_sign_in("bob")
    broker.command("users", "set", "bob", "role=publisher")
    for change, role in [("add", "admin"), ("delete", "publisher")]:
        site.change(
            "dn: cn=ops,o=grid\nchangetype: modify\n"
            f"{change}: member\nmember: uid=bob,o=grid\n"
        )
        eventually(lambda role=role: site.users()["bob"]["role"] == role)


def test_groups_and_names_follow_the_directory(site):
    site.start()
    site.try_to_sign_in("ada")
    first = site.users()["ada"]["id"]
    site.change(
        "dn: uid=ada,o=grid\nchangetype: modrdn\nnewrdn: uid=lovelace\ndeleteoldrdn: 1\n"
    )
    renamed = eventually(lambda: site.users().get("lovelace"))
    # The groups still list her former name.
    assert (renamed["id"], renamed["role"], site.members()) == (first, "subscriber", [])


def test_a_leaver_is_no_longer_told_and_leaves_nothing_to_a_namesake(site, mailbox):
    accounts = "[accounts]\nemail = '{name}@example.org'\n"
    broker = site.start(mailbox.config() + accounts)
    view = {"split": "/c/j", "key": "@n", "belongs_to": "@of", "readers": []}
    broker.ok("PUT /views/v", {**view, "mode": "stream"})
    broker.command("subscribe", "v", "//j", "name=Ended", "audience=owners")

    def publish(*owners):
        jobs = "".join(f"<j n='{owner}' of='{owner}'/>" for owner in owners)
        return broker.ok("POST /views/v/publications", f"<c>{jobs}</c>".encode())

    publish("eve", "bob")
    assert mailbox.wait(0)["To"] == "bob@example.org"
    assert list(site.users()) == ["admin", "bob"]
    assert site.members() == ["bob"]
    session = signed_in(broker, "bob", PASSWORD)

    site.change("dn: uid=bob,o=grid\nchangetype: delete\n")
    eventually(lambda: site.users()["bob"].get("disabled_because"))
    assert "/login" in session.get(f"{broker.url}/settings").url
    publish("bob", "cyd")
    assert mailbox.wait(1)["To"] == "cyd@example.org"

    site.change(person("bob"))
    assert "before you" in site.try_to_sign_in("bob").text
    assert site.users()["bob"]["disabled"]

    # It may be the same person after all, whose entry was made anew.
    path = f"/users/{site.users()['bob']['id']}"
    assert "unlink" in broker.call(f"PATCH {path}", {"disabled": False}).text
    broker.command("users", "set", "bob", "linked=false")
    assert site.try_to_sign_in("bob").ok
    assert "change it there" in broker.call(f"PATCH {path}", {"name": "rob"}).text


def test_a_local_account_gets_nothing_from_the_directory_but_its_user_s_leaving(site):
    broker = site.start()
    broker.ok("POST /users", {"name": "ada"})
    broker.ok("POST /users", {"name": "bob", "role": "admin"})
    eventually(lambda: site.users()["ada"]["linked"])
    assert site.users()["ada"]["role"] == "subscriber"
    assert "your groups make you none" in site.try_to_sign_in("bob").text

    site.change("dn: uid=ada,o=grid\nchangetype: delete\n")
    eventually(lambda: site.users()["ada"]["disabled"])


def test_a_local_account_is_joined_unless_its_user_chose_the_name(site):
    broker = site.start()
    for name in ["bob", "cyd"]:
        link = broker.ok("POST /invitations", {"role": "subscriber"})["url"]
        guest = signed_in(broker, None, None)
        guest.post(link, {"csrf": guest.csrf, "name": name, "password": "my very own"})
    broker.command("users", "set", "bob", "verified=true")

    assert site.try_to_sign_in("bob", "my very own").ok
    assert site.try_to_sign_in("bob").ok
    assert site.try_to_sign_in("bob", "my very own").status_code == 401
    assert "chose it" in site.try_to_sign_in("cyd").text


@pytest.mark.parametrize(
    "fault",
    [
        {"url": f"ldap://127.0.0.1:{free_port()}"},
        {"password": "expired"},
        {"filter": "(objectClass=device)"},
        {"id_attribute": "description"},
        {"group_base": "uid=ada,o=grid"},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_a_directory_that_fails_disables_nobody(site, fault):
    site.start()
    site.try_to_sign_in("bob")
    site.restart_with(**fault)
    eventually(site.failure)
    assert not site.users()["bob"]["disabled"]
    assert site.try_to_sign_in("bob").status_code == 503
    assert site.try_to_sign_in("admin", "the-admin-token").ok


def test_most_people_do_not_leave_at_once(site):
    names = [f"user{number}" for number in range(5)]
    site.change("".join(map(person, names)))
    site.start()
    for name in names:
        assert site.try_to_sign_in(name).ok
    site.restart_with(filter="(uid=ada)")
    assert "it lacks 5 users" in eventually(site.failure)
    assert not any(user["disabled"] for user in site.users().values())


def test_a_directory_that_hangs_keeps_no_administrator_out(site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        site.start(url=f"ldap://127.0.0.1:{silent.getsockname()[1]}")
        with ThreadPoolExecutor(6) as pool:
            attempts = [pool.submit(site.try_to_sign_in, "bob") for _ in range(6)]
            held = [silent.accept()[0] for _ in attempts]
            assert site.try_to_sign_in("admin", "the-admin-token").ok
            assert not any(attempt.done() for attempt in attempts)
            silent.close()
            for connection in held:
                connection.close()


def test_no_password_goes_to_a_server_that_is_not_trusted(site, tmp_path):
    site.certificate = tmp_path / "none.crt"
    site.start()
    assert site.try_to_sign_in("bob").status_code == 503


def test_more_people_than_one_search_gives_are_followed(
    start, tmp_path, certificate, mailbox
):
    names = [f"user{number}" for number in range(600)]
    entries = "".join(map(person, [*names, "reader"]))
    with serving_people(tmp_path, entries, certificate) as url:
        site = Site(start, url, certificate[0])
        accounts = "[accounts]\nemail = '{name}@example.org'\nnew_per_hour = 600\n"
        broker = site.start(mailbox.config() + accounts, teams=[], admins=[])
        broker.ok("PUT /views/v", {"split": "/c/j", "key": "@n", "belongs_to": "@n"})
        # No report is needed here.
        broker.command("subscribe", "v", "//j", "name=N", "audience=owners", "for=1h")
        jobs = "".join(f"<j n='{name}'/>" for name in names)
        broker.ok("POST /views/v/publications", f"<c>{jobs}</c>".encode())
        eventually(lambda: len(site.users()) == 601)

        site.change("dn: uid=user599,o=grid\nchangetype: delete\n")
        disabled = eventually(
            lambda: [name for name, user in site.users().items() if user["disabled"]]
        )
        assert disabled == ["user599"]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("filter = '(uid'", "filter is no LDAP filter"),
        ("group_filter = '(cn=*)'", "must have {dn} or {name}"),
        ("username = 'cn=x'", "both username and a password"),
    ],
)
def test_a_faulty_setting_is_named_with_its_line(tmp_path, setting, cause):
    config = tmp_path / "xsieve.toml"
    config.write_text(f"[ldap]\nurl = 'ldap://localhost'\nbase = 'o=grid'\n{setting}")
    message = run("check", config).stderr
    assert cause in message
    assert "line 4" in message
