"""A subscription that cannot see or cannot tell says so.

The warning shows in the API, on the command line, on pages and by email.
"""

import pytest
import requests
from brokers import ADMIN, link_in
from browsing import enter, inspect
from loopback import eventually, free_port
from playwright.sync_api import expect

QUIET = "watch_host = false\n"
ADDRESS = {"kind": "email", "address": "ada@example.org"}


@pytest.fixture
def status(tmp_path):
    file = tmp_path / "status.xml"
    file.write_text("<c><h n='a' load='1'/></c>")
    return file


def test_a_failing_source_shows_to_readers_and_its_cause_to_administrators(
    start, mailbox, visit, status
):
    view = "[[view]]\nname = 'v'\nsplit = '/c/h'\nkey = '@n'\n"
    source = (
        "[[source]]\n"
        "view = 'v'\n"
        "kind = 'command'\n"
        f"command = ['cat', '{status}']\n"
        "every = '1s'\n"
    )
    broker = start(QUIET + mailbox.config() + view + source, free_port())
    ada = broker.ok("POST /users", {"name": "ada"})["token"]
    broker.ok("PATCH /me", {"interval": "0s"}, ada)
    channel = broker.ok("POST /channels", ADDRESS, ada)["id"]
    requests.post(link_in(mailbox.text(0), "confirm")).raise_for_status()
    subscription = {
        "name": "Load",
        "view": "v",
        "xpath": "//h[@load > 5]",
        "channels": [channel],
    }
    broker.ok("POST /subscriptions", subscription, ada)
    page = visit(broker.url)
    enter(page, "ada", "Sign in", ada)
    expect(page.get_by_role("heading", name="All clear")).to_be_visible()

    away = status.rename(status.with_name("away"))
    assert mailbox.wait(1)["Subject"] == "Load: its data is failing"
    assert "status.xml" not in mailbox.text(1)
    warning = page.get_by_role("alert").filter(
        has_text="its source has been failing since"
    )
    expect(warning).to_be_visible()
    expect(page.get_by_role("heading", name="All clear")).to_have_count(0)
    inspect(page, "home-warning")
    page.goto(f"{broker.url}/views/v")
    expect(page.locator("h1")).to_contain_text("failing")
    assert "status.xml" not in page.content()
    inspect(page, "view-failing")
    assert broker.ok("GET /views/v", token=ada)["failure"] is None
    assert "status.xml" in broker.ok("GET /views/v")["failure"]
    assert "status.xml" in broker.command("views")
    explanation = broker.command("why", "Load", "--token", ada)
    assert "its source has been failing" in explanation

    away.rename(status)
    assert mailbox.wait(2)["Subject"] == "Load: v data again"
    assert len(mailbox.messages) == 3
    assert broker.ok("GET /views/v")["failing_since"] is None


@pytest.mark.parametrize(
    "body", [b"<c><h", b'{"nodes": [', b"<html><body>Bad Gateway</body></html>"]
)
def test_a_refused_publication_leaves_a_trace(start, body):
    broker = start(QUIET)
    broker.subscribe({"kind": "feed"})
    refusal = broker.call("POST /views/v/publications", body).json()["detail"]
    assert broker.ok("GET /views/v")["failure"].endswith(refusal)
    assert "refused since" in broker.command("subscriptions")
    broker.publish()
    assert broker.ok("GET /views/v")["failing_since"] is None


def test_one_click_on_a_teams_shared_address_is_warned_of_told_and_audited(
    start, mailbox, visit
):
    broker = start(QUIET + mailbox.config(), free_port())
    broker.ok("PUT /teams/ops", {"members": ["admin"]})
    shared = broker.subscribe({"kind": "email", "address": "ops@example.org"})["id"]
    feed = broker.ok("POST /channels", {"kind": "feed"})
    [subscription] = broker.items("/subscriptions")
    broker.ok(
        f"PATCH /subscriptions/{subscription['id']}",
        {"team": "ops", "channels": [shared, feed["id"]]},
    )
    broker.publish("a")
    requests.post(mailbox.wait(0)["List-Unsubscribe"].strip("<> ")).raise_for_status()
    broker.publish()

    warning = "The channel ops@example.org is disabled."
    assert broker.items("/subscriptions")[0]["warning"] == warning
    audited = [(entry["act"], entry["subject"]) for entry in broker.items("/audit")]
    assert ("channel.disable", "ops@example.org") in audited
    eventually(
        lambda: "its unsubscribe link was used" in requests.get(feed["url"]).text
    )
    page = visit(broker.url)
    enter(page, "admin", "Sign in", ADMIN)
    expect(page.get_by_text(warning)).to_be_visible()
    expect(page.get_by_role("heading", name="No open alerts")).to_be_visible()


def test_a_warning_ends_when_its_source_is_mended_under_another_name(
    start, mailbox, status
):
    def config(name, file):
        view = "[[view]]\nname = 'v'\nsplit = '/c/h'\nkey = '@n'\n"
        source = (
            "[[source]]\n"
            f"name = '{name}'\n"
            "view = 'v'\n"
            "kind = 'file'\n"
            f"path = '{file}'\n"
            "every = '1s'\n"
        )
        return QUIET + mailbox.config() + view + source

    broker = start(config("old", status.with_name("missing")))
    broker.ok("PATCH /me", {"interval": "0s"})
    channel = broker.ok("POST /channels", ADDRESS)["id"]
    broker.ok(
        "POST /subscriptions",
        {"name": "Load", "view": "v", "xpath": "//h[@load > 5]", "channels": [channel]},
    )
    assert mailbox.wait(0)["Subject"] == "Load: its data is failing"
    broker.delivery(lambda delivery: delivery["state"] == "delivered")
    broker.kill()
    (broker.folder / "xsieve.toml").write_text(config("new", status))
    broker.start()
    assert mailbox.wait(1)["Subject"] == "Load: v data again"
