"""Saving a form changes only what was touched in it.

What was changed elsewhere since it was opened stays.
"""

import editing
import pytest
from brokers import run
from browsing import inspect, press
from editing import publish, save, settings_of
from playwright.sync_api import expect

# pytest finds a fixture by its name in the module.
broker = editing.broker
open_page = editing.open_page


def subscribe(broker, **fields):
    """Makes a subscription, and returns its path."""
    made = broker.ok(
        "POST /subscriptions", {"name": "Load", "view": "v", "xpath": "//h", **fields}
    )
    return f"/subscriptions/{made['id']}"


def read(broker, path):
    return settings_of(broker.ok(f"GET {path}"))


def feed(broker, name, **caller):
    return broker.ok("POST /channels", {"kind": "feed", "name": name}, **caller)["id"]


def pattern_of(broker, detect):
    events = {}
    for name in ("first", "second"):
        path = subscribe(broker, name=name)
        events[name] = {"subscription": path.split("/")[-1]}
    return {"detect": detect, "events": events}


@pytest.fixture
def bob(broker):
    """The token of the administrator's colleague in the team ops."""
    token = broker.ok("POST /users", {"name": "bob"})["token"]
    broker.ok("PUT /teams/ops", {"members": ["admin", "bob"]})
    return token


def test_saving_an_untouched_editor_changes_nothing(broker, open_page):
    publish(broker, a='load="9"')
    other_id = subscribe(broker, xpath="//x").split("/")[-1]
    path = subscribe(
        broker,
        name=" Load ",
        xpath="\n//h[@load > 5\n  or @down]",
        watch="concat(@a,\n@b)",
        message="",
        notify=["stale", "matched"],
        remind_after=None,
        flapping={"changes": 9},
        unless={"subscription": other_id, "same": ["scope", "key"]},
        escalate=[{"after": "90m", "channels": []}],
    )
    before = read(broker, path)
    save(open_page(f"{path}/edit"))
    assert read(broker, path) == before
    assert broker.items("/channels") == []


def test_an_editor_opened_earlier_keeps_what_another_member_changed(
    broker, bob, open_page
):
    old = feed(broker, "old")
    new = feed(broker, "new")
    bobs = feed(broker, "his", token=bob)
    path = subscribe(broker, team="ops", channels=[old])
    page = open_page(f"{path}/edit")
    escalate = [{"after": "1h", "channels": [bobs]}]
    broker.ok(
        f"PATCH {path}",
        {
            "channels": [old, bobs],
            "xpath": "//h[@a]",
            "for": "5m",
            "escalate": escalate,
        },
        bob,
    )
    changed = read(broker, path)

    page.get_by_label("old", exact=True).uncheck()
    page.get_by_label("new", exact=True).check()
    page.get_by_label("Name", exact=True).fill("Renamed")
    save(page)
    assert read(broker, path) == {**changed, "name": "Renamed", "channels": [bobs, new]}


def test_a_condition_that_two_members_changed_is_refused(broker, bob, open_page):
    path = subscribe(broker, team="ops")
    page = open_page(f"{path}/edit")
    broker.ok(f"PATCH {path}", {"xpath": "//h[@his]"}, bob)
    page.get_by_label("Stay open until").fill("@mine")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("changed elsewhere")
    assert read(broker, path)["xpath"] == "//h[@his]"


def test_a_pattern_form_opened_earlier_keeps_what_another_member_changed(
    broker, bob, open_page
):
    pattern = pattern_of(broker, "P(first,5m, second)")
    for event in pattern["events"].values():
        broker.ok(f"PATCH /subscriptions/{event['subscription']}", {"team": "ops"})
    path = subscribe(broker, view="", xpath="", pattern=pattern, team="ops")
    page = open_page(path.replace("subscriptions", "patterns"))
    bobs = feed(broker, "his", token=bob)
    broker.ok(f"PATCH {path}", {"channels": [bobs], "message": "late"}, bob)
    changed = read(broker, path)
    page.get_by_label("Name", exact=True).fill("Renamed")
    save(page, "Save the pattern")
    assert read(broker, path) == {**changed, "name": "Renamed"}


def test_the_pattern_form_hides_the_fields_that_its_sentence_does_not_use(
    broker, open_page
):
    pattern = pattern_of(broker, "P(first, 5m, second)")
    path = subscribe(broker, view="", xpath="", pattern=pattern)
    page = open_page(path.replace("subscriptions", "patterns"))
    time = page.get_by_label("In time means")
    expression = page.get_by_label("My own expression", exact=True)
    expect(time).to_have_value("5m")
    expect(expression).to_be_hidden()
    page.get_by_label("Tell me when").select_option(label="my own expression is met")
    expression.fill("AND(first, second)")
    expect(time).to_be_hidden()
    page.get_by_label("Tell me when").select_option(label="either happens")
    expect(expression).to_be_hidden()
    inspect(page, "pattern-sentence")
    save(page, "Save the pattern")
    assert read(broker, path)["pattern"]["detect"] == "OR(first, second)"


@pytest.mark.parametrize(
    ("label", "text"),
    [("In time means", "2h"), ("My own expression", "AND(first, second)")],
)
def test_without_script_the_pattern_form_refuses_what_its_sentence_does_not_use(
    broker, open_page, label, text
):
    pattern = pattern_of(broker, "SEQ(first, second)")
    path = subscribe(broker, view="", xpath="", pattern=pattern)
    page = open_page(
        path.replace("subscriptions", "patterns"), java_script_enabled=False
    )
    page.get_by_label(label, exact=True).fill(text)
    press(page, "Save the pattern")
    expect(page.get_by_role("alert")).to_contain_text(
        f"{label}: this sentence does not"
    )
    expect(page.get_by_label(label, exact=True)).to_have_value(text)


def test_the_profile_form_keeps_what_was_changed_elsewhere(broker, open_page):
    page = open_page("/settings")
    changed = broker.ok(
        "PATCH /me", {"timezone": "Europe/London", "quiet_hours": "22:00-07:00"}
    )
    page.get_by_label("At most every").fill("1m")
    save(page, "Save the profile")
    assert broker.ok("GET /me") == {**changed, "interval": "1m"}


def test_a_channels_form_keeps_what_was_changed_elsewhere(broker, open_page):
    made = broker.ok(
        "POST /channels", {"kind": "feed", "name": 'Ada\'s "own"', "events": False}
    )
    page = open_page("/channels")
    changed = broker.ok(f"PATCH /channels/{made['id']}", {"name": "Elsewhere"})
    page.locator("summary", has_text="Settings").click()
    page.get_by_label("Most items in a report").fill("7")
    save(page)
    assert broker.ok(f"GET /channels/{made['id']}") == {**changed, "max_items": 7}


def test_a_tables_form_never_turns_a_deleted_users_grant_into_everybodys(
    broker, open_page
):
    ada = broker.ok("POST /users", {"name": "ada"})["id"]
    broker.ok(
        "POST /tables", {"create": "CREATE TABLE T (n INTEGER)", "readers": ["ada"]}
    )
    broker.ok(f"DELETE /users/{ada}")
    before = broker.ok("GET /tables/T")
    page = open_page("/tables/T")
    page.get_by_label("Writers", exact=True).fill("admin")
    save(page)
    assert broker.ok("GET /tables/T") == {**before, "writers": ["admin"]}

    page.get_by_label("Only the writers below").uncheck()
    save(page)
    assert broker.ok("GET /tables/T") == {**before, "writers": None}


@pytest.mark.parametrize("name", ["ops", "OPS"])
def test_a_new_team_cannot_take_a_name_in_use(broker, bob, open_page, name):
    path = subscribe(broker, team="ops", channels=[feed(broker, "mine")])
    teams_before = broker.items("/teams")
    subscription_before = read(broker, path)
    page = open_page("/admin/teams")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Members").last.fill("bob")
    press(page, "Make the team")
    expect(page.get_by_role("alert")).to_contain_text("is taken")
    conflict = broker.call("POST /teams", {"name": name, "members": ["bob"]})
    assert conflict.status_code == 409
    command = ["teams", "add", f"name={name}", "members=bob"]
    refused = run(*command, "--url", broker.url, env=broker.environment)
    assert refused.returncode != 0
    assert "is taken" in refused.stderr
    assert broker.items("/teams") == teams_before
    assert read(broker, path) == subscription_before
    assert "with bob" in broker.command("teams", "add", "name=other", "members=bob")


def test_a_team_keeps_its_name_and_its_subscriptions_in_any_letter_case(
    broker, bob, open_page
):
    path = subscribe(broker, team="ops")
    assert broker.ok("PUT /teams/OPS", {"members": ["admin", "bob"]})["name"] == "ops"
    page = open_page(f"{path}/edit")
    page.get_by_label("Name", exact=True).fill("Renamed")
    save(page)
    assert broker.ok(f"GET {path}", token=bob)["team"] == "ops"


def test_a_teams_form_keeps_a_member_who_was_added_meanwhile(broker, bob, open_page):
    for name in ("cy", "di"):
        broker.ok("POST /users", {"name": name})
    page = open_page("/admin/teams")
    broker.command("teams", "set", "ops", "members=admin,bob,cy")
    page.get_by_label("Members").first.fill("admin, di")
    save(page)
    assert broker.ok("GET /teams/ops")["members"] == ["admin", "cy", "di"]


def test_a_views_form_opened_earlier_does_not_reopen_it_to_everyone(
    broker, bob, open_page
):
    publish(broker, a='id="1"')
    subscribe(broker)
    page = open_page("/views/v")
    broker.ok("PATCH /views/v", {"readers": ["bob"], "stale_after": "1h"})
    page.get_by_label("Key", exact=True).fill("@id")
    press(page, "Save")
    save(page, "Save anyway")
    view = broker.ok("GET /views/v")
    assert view["key"] == "@id"
    assert view["readers"] == ["bob"]
    assert view["stale_after"] == "1h"
