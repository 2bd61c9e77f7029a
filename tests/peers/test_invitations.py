"""Invitations and password links can be listed and withdrawn.

They last no longer than their maker's rights.
"""

import editing
import pytest
import requests
from browsing import enter, inspect, press
from playwright.sync_api import expect

# pytest finds a fixture by its name in the module.
broker = editing.broker
open_page = editing.open_page


def works(link):
    return requests.get(link["url"]).ok


@pytest.fixture
def eve(broker):
    """An administrator who has made an invitation, and a password link for `admin`."""
    eve = broker.ok("POST /users", {"name": "eve", "role": "admin"})
    invitation = broker.ok("POST /invitations", {"role": "admin"}, eve["token"])
    admin = broker.ok("GET /me")
    reset = broker.ok(f"POST /users/{admin['id']}/reset", token=eve["token"])
    eve["links"] = [invitation, reset]
    assert all(map(works, eve["links"]))
    return eve


@pytest.mark.parametrize(
    ("method", "body"), [("PATCH", {"role": "publisher"}), ("DELETE", None)]
)
def test_links_lapse_when_their_maker_is_demoted_or_deleted(
    broker, eve, visit, method, body
):
    others = broker.ok("POST /invitations", {"role": "subscriber"})
    opened_before = visit(eve["links"][0]["url"])
    broker.ok(f"{method} /users/{eve['id']}", body)
    assert not any(map(works, eve["links"]))
    assert works(others)
    assert [link["id"] for link in broker.items("/invitations")] == [others["id"]]

    enter(opened_before, "mallory", "Make the account")
    expect(opened_before.get_by_text("no such link any more")).to_be_visible()
    assert "mallory" not in broker.command("users")


def test_only_a_change_of_role_ends_links_and_a_promotion_does_not_revive_them(
    broker, eve
):
    broker.ok(f"PATCH /users/{eve['id']}", {"role": "admin"})
    assert all(map(works, eve["links"]))
    for role in ("subscriber", "admin"):
        broker.ok(f"PATCH /users/{eve['id']}", {"role": role})
    assert not any(map(works, eve["links"]))


def test_links_are_listed_and_withdrawn_by_the_api_and_the_command_line(broker, eve):
    invitation, reset = eve["links"]
    listed = [
        (link["id"], link["role"], link["user"], link["created_by"])
        for link in broker.items("/invitations")
    ]
    assert listed == [
        (invitation["id"], "admin", None, "eve"),
        (reset["id"], "admin", "admin", "eve"),
    ]
    assert "xs_" not in broker.call("GET /invitations").text

    broker.ok(f"DELETE /invitations/{invitation['id']}")
    assert not works(invitation)
    assert works(reset)
    assert broker.call(f"DELETE /invitations/{invitation['id']}").status_code == 404
    assert reset["id"] in broker.command("users", "invitations")
    broker.command("users", "withdraw", reset["id"])
    assert not works(reset)
    assert broker.items("/audit")[0]["act"] == "invitation.withdraw"

    api_token = broker.ok("GET /tokens", token=eve["token"])["items"][0]["id"]
    assert broker.call(f"DELETE /invitations/{api_token}").status_code == 404


def test_links_are_listed_and_withdrawn_on_the_page_of_users(eve, open_page):
    page = open_page("/admin/users")
    expect(page.locator("#invitations .lead")).to_have_text(
        ["Makes a new administrator", "Sets the password of admin"]
    )
    inspect(page, "invitations")
    press(page, "Withdraw")
    expect(page.get_by_role("status")).to_have_text("The link is withdrawn.")
    assert [works(link) for link in eve["links"]] == [False, True]
