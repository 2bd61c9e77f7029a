"""Signing in through OpenID Connect providers, with the habits of well-known ones."""

import subprocess

import pytest
import requests
from loopback import eventually, free_port, is_listening
from playwright.sync_api import expect
from providers import serving_provider

TRUSTED = "name_claim = 'preferred_username'\ntrust_names = true\n"


def config_for(issuer, more=""):
    return f"[oidc]\nissuer = '{issuer}'\nclient_id = 'xsieve'\nclient_secret = 's'\n{more}"


def sign_in(broker, provider, **claims):
    """Returns the page at which somebody with these claims ends up."""
    provider.claims = {"sub": "7c9e6679-7425-40de-944b-e07fc1f90ae7", **claims}
    return requests.Session().get(f"{broker.url}/oidc/start?next=/settings")


def users(broker):
    return {user["name"]: user for user in broker.items("/users")}


@pytest.fixture
def provider():
    with serving_provider() as provider:
        yield provider


def test_openid_connect_admits_only_the_invited_and_never_into_anothers_account(start):
    port = free_port()
    provider = subprocess.Popen(
        ["oidc-provider-mock", "--host", "127.0.0.1", "--port", str(port)],
        stderr=subprocess.DEVNULL,
    )
    try:
        eventually(lambda: is_listening(port))
        broker = start(config_for(f"http://127.0.0.1:{port}"))

        def sign_in(**wish):
            browser = requests.Session()
            redirect = browser.get(
                f"{broker.url}/oidc/start", params=wish, allow_redirects=False
            )
            return browser.post(redirect.headers["Location"], {"sub": "admin"})

        assert sign_in().status_code == 403
        invitation = broker.ok("POST /invitations", {"role": "subscriber"})
        secret = invitation["url"].split("/")[-1]
        assert sign_in(invitation=secret).ok
        assert "admin-2" in sign_in(next="/settings").text
        unasked = requests.get(f"{broker.url}/oidc/callback?code=x&state=y")
        assert unasked.status_code == 403
    finally:
        provider.kill()


@pytest.mark.parametrize(
    "claims",
    [
        pytest.param({"updated_at": "2026-03-04T10:00:00.000Z"}, id="Auth0"),
        pytest.param({"aud": ["project", "xsieve"], "azp": "xsieve"}, id="Zitadel"),
        pytest.param({"email_verified": "true"}, id="Cognito"),
    ],
)
def test_a_provider_s_habits_are_no_obstacle(start, provider, claims):
    broker = start(config_for(provider.issuer, "auto_register = true"))
    assert sign_in(broker, provider, preferred_username="ada", **claims).ok
    assert not users(broker)["ada"]["verified"]


def test_a_new_account_gets_the_browser_s_time_zone(start, provider, browser):
    broker = start(config_for(provider.issuer, "auto_register = true"))
    provider.claims = {"sub": "1", "preferred_username": "ada"}
    with browser.new_context(timezone_id="Europe/Rome") as context:
        page = context.new_page()
        page.goto(f"{broker.url}/login")
        page.get_by_role("link", name="Sign in with").click()
        expect(page.get_by_role("status")).to_contain_text("set to Europe/Rome")
    assert users(broker)["ada"]["timezone"] == "Europe/Rome"


def test_the_secret_goes_into_the_form_if_the_provider_wants_that(start, provider):
    provider.auth_method = "client_secret_post"
    broker = start(config_for(provider.issuer, "auto_register = true"))
    assert sign_in(broker, provider, preferred_username="ada").ok


def test_a_token_that_was_issued_to_another_client_is_refused(start, provider):
    broker = start(config_for(provider.issuer, "auto_register = true"))
    for claims in [{"azp": "other"}, {}]:
        page = sign_in(broker, provider, aud=["other", "xsieve"], **claims)
        assert page.status_code == 502
        assert "azp" in page.text
    assert list(users(broker)) == ["admin"]


def test_user_info_gives_the_name_but_only_of_the_same_person(start, provider):
    broker = start(config_for(provider.issuer, f"auto_register = true\n{TRUSTED}"))
    provider.user_info = {"preferred_username": "bob", "sub": "somebody else"}
    assert sign_in(broker, provider).status_code == 502
    provider.user_info = {}
    assert "oidc.name_claim" in sign_in(broker, provider).text

    provider.user_info = {"preferred_username": "ada"}
    assert sign_in(broker, provider).ok
    assert list(users(broker)) == ["admin", "ada"]


def test_a_trusted_name_leads_to_its_account_and_only_once(start, provider):
    broker = start(config_for(provider.issuer, TRUSTED))
    broker.ok("POST /users", {"name": "ada"})
    assert sign_in(broker, provider, preferred_username="Ada").ok
    for name in ["ada", "admin", "stranger"]:
        page = sign_in(broker, provider, preferred_username=name, sub="another")
        assert page.status_code == 403, name
    assert list(users(broker)) == ["admin", "ada"]

    assert sign_in(broker, provider, preferred_username="lovelace").ok
    assert list(users(broker)) == ["admin", "lovelace"]


def test_the_next_of_a_name_is_not_linked_to_a_disabled_account(start, provider):
    broker = start(config_for(provider.issuer, TRUSTED))
    broker.ok("POST /users", {"name": "ada"})
    broker.command("users", "set", "ada", "disabled=true")
    assert "disabled" in sign_in(broker, provider, preferred_username="ada").text
    assert not users(broker)["ada"]["linked"]


def test_a_trusted_address_must_be_verified(start, provider, mailbox):
    trusted = "auto_register = true\nname_claim = 'email'\ntrust_names = true\n"
    accounts = "[accounts]\nemail = '{name}@example.org'\n"
    broker = start(config_for(provider.issuer, trusted) + accounts + mailbox.config())
    address = "ada@example.org"
    assert "not verified" in sign_in(broker, provider, email=address).text
    assert sign_in(broker, provider, email=address, email_verified=True).ok
    assert users(broker)["ada"]["verified"]

    provider.user_info = {"email": "eve@example.org", "email_verified": True}
    assert sign_in(broker, provider, sub="eve", email="bob@example.org").ok
    assert list(users(broker)) == ["admin", "ada", "eve"]


def test_groups_give_teams_and_a_role_at_each_sign_in(start, provider):
    groups = "groups_claim = 'access.roles'\nteams = ['lab-*']\nadmins = ['ops']"
    broker = start(config_for(provider.issuer, f"auto_register = true\n{groups}"))

    def standing_with(*roles):
        provider.user_info = {"access": {"roles": roles}}
        assert sign_in(broker, provider, preferred_username="ada").ok
        teams = [team["name"] for team in broker.items("/teams") if team["members"]]
        return users(broker)["ada"]["role"], teams

    assert standing_with("/lab-a", "ops", "choir") == ("admin", ["lab-a"])
    assert standing_with("lab-b") == ("subscriber", ["lab-b"])


def test_a_team_that_nobody_has_made_yet_gets_no_account(start, provider, mailbox):
    groups = "groups_claim = 'groups'\nteams = ['lab-*']\n"
    accounts = "[accounts]\nemail = '{name}@example.org'\n"
    broker = start(config_for(provider.issuer, groups) + accounts + mailbox.config())
    broker.ok("PUT /views/v", {"split": "/c/j", "key": "@n", "belongs_to": "@n"})
    broker.command("subscribe", "v", "//j", "name=Yours", "audience=owners")
    broker.ok("POST /views/v/publications", b"<c><j n='lab-a'/><j n='ada'/></c>")
    assert mailbox.wait(0)["To"] == "ada@example.org"
    assert list(users(broker)) == ["admin", "ada"]
