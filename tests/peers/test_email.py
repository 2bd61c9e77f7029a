"""Email, at a real SMTP server."""

import pytest
from aiosmtpd.smtp import AuthResult
from brokers import QUICK_RETRIES

ADDRESS = {"kind": "email", "address": "ada@example.org"}


def test_4xx_is_retried_as_the_same_message_and_5xx_is_not(start, mailbox):
    broker = start(mailbox.config() + QUICK_RETRIES)
    broker.subscribe(ADDRESS)
    mailbox.refusals += ["451 greylisted", "250 OK", "550 no such user"]
    broker.publish("&lt;b>é&#10;Bcc: x@example.org")
    first = mailbox.wait(0)
    again = mailbox.wait(1)
    assert first["Message-ID"] == again["Message-ID"]
    assert first["Auto-Submitted"] == "auto-generated"
    assert first["Subject"] == "Warning: <b>é Bcc: x@example.org - Load (load = 9)"
    assert first["Bcc"] is None
    assert "&lt;b&gt;é" in first.get_body("html").get_content()
    broker.publish()
    failed = broker.delivery(lambda delivery: delivery["state"] == "failed")
    assert len(failed["attempts"]) == 1
    assert "no such user" in failed["attempts"][0]["reply"]
    assert mailbox.wait(2)["References"] == first["References"]


def test_a_line_that_is_only_a_dot_does_not_end_the_message(start, mailbox):
    broker = start(mailbox.config())
    broker.subscribe(ADDRESS)
    subscriptions = broker.items("/subscriptions")
    [subscription] = [found for found in subscriptions if found["name"] == "Load"]
    broker.ok(f"PATCH /subscriptions/{subscription['id']}", {"name": "."})
    broker.publish("a")
    assert mailbox.text(0).startswith(". - 1 open")
    broker.ok("DELETE /views/v")
    assert mailbox.text(1).splitlines()[0] == "."
    assert "Your alerts" in mailbox.text(1)


def test_connections_are_reused(start, mailbox):
    broker = start(mailbox.config())
    channel = broker.subscribe(ADDRESS)
    for _ in range(6):
        delivery = broker.ok(f"POST /channels/{channel['id']}/test")
        assert delivery["state"] == "delivered"
    assert len(mailbox.clients) < 4


@pytest.mark.parametrize("tls", ["starttls", "tls"])
def test_tls_with_a_login(start, mailboxes, certificate, tls):
    crt, _, context = certificate
    if tls == "starttls":
        transport = {"tls_context": context}
    else:
        transport = {"ssl_context": context, "auth_require_tls": False}

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"right", handled=False)

    mailbox = mailboxes(authenticator=check, **transport)

    def test(password, **environment):
        broker = start(
            mailbox.config(tls) + "username = 'x'\npassword = { env = 'PASSWORD' }",
            PASSWORD=password,
            **environment,
        )
        channel = broker.subscribe(ADDRESS)
        delivery = broker.ok(f"POST /channels/{channel['id']}/test")
        return delivery["attempts"][0]["reply"]

    assert "certificate" in test("right")
    assert "535" in test("wrong", SSL_CERT_FILE=str(crt))
    assert test("right", SSL_CERT_FILE=str(crt)).startswith("250")
    assert len(mailbox.messages) == 1


def test_an_operator_can_override_a_template(start, mailbox, tmp_path):
    (tmp_path / "own/messages").mkdir(parents=True)
    (tmp_path / "own/messages/subject.txt").write_text(
        "[GRID] {{ report['items'][0].key }}"
    )
    broker = start("templates = '../own'\n" + mailbox.config())
    broker.subscribe(ADDRESS)
    broker.publish("wn03")
    assert mailbox.wait(0)["Subject"] == "[GRID] wn03"


def test_a_relay_without_starttls_is_refused_with_the_setting_for_it(start, mailbox):
    broker = start(mailbox.config("starttls"))
    channel = broker.subscribe({"kind": "email", "address": "ada@example.org"})
    test = broker.ok(f"POST /channels/{channel['id']}/test")
    assert 'set smtp.tls = "none"' in test["attempts"][0]["reply"]
    assert mailbox.messages == []
