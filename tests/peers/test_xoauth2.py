"""Logging in to a real SMTP server by XOAUTH2, with tokens from a loopback endpoint."""

import base64
import json
from urllib.parse import parse_qsl

import pytest
from aiosmtpd.smtp import AuthResult
from loopback import QuietHandler, serving
from mailboxes import Mailbox

ADDRESS = {"kind": "email", "address": "ada@example.org"}
CLIENT_SECRET = "the secret & more"


class TokenEndpoint(QuietHandler):
    """Each refresh token works once, and each answer has the next."""

    def do_POST(self):
        endpoint = self.server
        form = dict(parse_qsl(self.body().decode()))
        expected = f"refresh-{len(endpoint.grants)}"
        if endpoint.is_refusing or form.get("refresh_token", expected) != expected:
            refusal = {"error": "invalid_grant", "error_description": f"No: {form}"}
            self.answer(400, json.dumps(refusal).encode())
            return

        endpoint.grants.append(form)
        endpoint.valid_token = f"access-{len(endpoint.grants)}"
        answer = {
            "access_token": endpoint.valid_token,
            "refresh_token": f"refresh-{len(endpoint.grants)}",
            "expires_in": endpoint.lifetime,
        }
        self.answer(200, json.dumps(answer).encode())


class OAuthMailbox(Mailbox):
    """It takes one message for each login, so that every message needs a token."""

    def __init__(self, endpoint, tls):
        self.endpoint = endpoint
        super().__init__(tls_context=tls, auth_required=True)

    async def auth_XOAUTH2(self, server, arguments):
        token = self.endpoint.valid_token
        expected = f"user=alerts@example.org\x01auth=Bearer {token}\x01\x01"
        if base64.b64decode(arguments[1]).decode() == expected:
            return AuthResult(success=True)
        await server.challenge_auth('{"status": "401"}')
        return AuthResult(success=False, handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        if session.peer in self.clients:
            return "421 4.7.0 log in again"
        envelope.mail_from = address
        return "250 OK"


@pytest.fixture
def endpoint():
    with serving(TokenEndpoint) as endpoint:
        endpoint.grants = []
        endpoint.lifetime = 3600
        endpoint.is_refusing = False
        yield endpoint


@pytest.fixture
def relay(endpoint, certificate):
    _, _, tls = certificate
    relay = OAuthMailbox(endpoint, tls)
    yield relay
    relay.controller.stop()


@pytest.fixture
def start_with(start, relay, endpoint, certificate):
    def start_with(grant):
        config = (
            f"{relay.config('starttls')}"
            "username = 'alerts@example.org'\n"
            "[smtp.oauth]\n"
            f"token_url = '{endpoint.url}'\n"
            "client_id = 'xsieve'\n"
            f"client_secret = '{CLIENT_SECRET}'\n"
            f"{grant}\n"
        )
        crt, _, _ = certificate
        broker = start(config, SSL_CERT_FILE=str(crt))
        broker.channel = broker.subscribe(ADDRESS)
        return broker

    return start_with


def send_tests(broker, count):
    for _ in range(count):
        delivery = broker.ok(f"POST /channels/{broker.channel['id']}/test")
        assert delivery["state"] == "delivered", delivery


def test_one_token_of_the_client_serves_many_logins(start_with, endpoint, relay):
    send_tests(start_with("scope = 'mail'"), 3)
    assert len(relay.clients) == 3
    assert endpoint.grants == [
        {
            "grant_type": "client_credentials",
            "client_id": "xsieve",
            "client_secret": CLIENT_SECRET,
            "scope": "mail",
        }
    ]


def test_a_token_near_its_end_is_renewed_by_the_newest_grant(start_with, endpoint):
    endpoint.lifetime = 30
    send_tests(start_with("refresh_token = 'refresh-0'"), 3)
    used = [(form["grant_type"], form["refresh_token"]) for form in endpoint.grants]
    assert used == [("refresh_token", f"refresh-{number}") for number in range(3)]


def test_a_token_that_the_relay_refuses_is_replaced(start_with, endpoint, relay):
    broker = start_with("")
    send_tests(broker, 1)
    endpoint.valid_token = None
    broker.publish("wn03")
    delivery = broker.delivery(lambda delivery: len(delivery["attempts"]) > 1)
    assert "535" in delivery["attempts"][0]["reply"]
    assert "wn03" in relay.text(1)
    assert len(endpoint.grants) == 2


def test_a_refused_grant_postpones_mail_and_says_why(start_with, endpoint, relay):
    endpoint.is_refusing = True
    broker = start_with("refresh_token = 'refresh-0'")
    broker.publish("wn03")
    attempt = broker.delivery(lambda delivery: delivery["attempts"])["attempts"][0]
    assert attempt["outcome"] == "postponed"
    assert "cannot get an access token" in attempt["reply"]
    assert "invalid_grant" in attempt["reply"]
    assert "refresh-0" not in attempt["reply"]
    assert CLIENT_SECRET not in attempt["reply"]

    endpoint.is_refusing = False
    assert "wn03" in relay.text(0)
