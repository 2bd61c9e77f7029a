"""What every page must satisfy, with markup in its data and under a prefix."""

import json
import re

import requests
from brokers import ADMIN, ROOT, link_in, signed_in
from browsing import MARKUP, accessibility_faults, enter, follow, inspect, press
from loopback import free_port
from lxml import html
from playwright.sync_api import expect

# The other templates are only parts of pages.
WHOLE_PAGE = re.compile(r'{% extends "pages/layout.html" %}|<!doctype html>')


def fill(broker):
    """Makes one of everything, and returns the paths of the pages that show them."""
    channel = broker.subscribe({"kind": "feed", "name": MARKUP})
    watch = {"name": MARKUP, "view": "v", "xpath": "//h", "message": MARKUP}
    subscription = broker.ok(
        "POST /subscriptions", {**watch, "channels": [channel["id"]]}
    )
    broker.ok("PATCH /views/v", {"description": MARKUP})
    escaped = MARKUP.replace("<", "&lt;")
    broker.ok(
        f"POST /views/v/publications?scope={requests.utils.quote(MARKUP)}",
        f'<c><h n="{escaped}" load="9" note="{escaped * 5}"/></c>'.encode(),
    )
    broker.publish(*(f"wn{number}" for number in range(3)))
    broker.ok("POST /silences", {"key": MARKUP, "for": "1h", "comment": MARKUP})
    broker.ok("POST /tokens", {"name": MARKUP})
    broker.ok("PUT /teams/ops", {"members": ["admin"]})
    turns = {"members": ["admin"], "period": "7d", "hand_over": "2020-01-06 09:00"}
    broker.ok("PUT /teams/ops/rotation", {**turns, "timezone": "UTC"})
    board = broker.ok("POST /boards", {"name": MARKUP})
    broker.ok("POST /sql", {"sql": "CREATE TABLE Host (Name TEXT PRIMARY KEY)"})
    broker.ok("POST /sql", {"sql": f"INSERT INTO Host VALUES ('{MARKUP}')"})
    block = {"ph": "X", "name": MARKUP, "pid": 1, "tid": 1, "ts": 0, "dur": 1000}
    broker.ok("POST /traces/run/import", json.dumps([block]).encode())
    alert = broker.ok("GET /alerts?search=img")["items"][0]
    delivery = broker.delivery(lambda delivery: delivery["attempts"])

    return {
        "home": "/",
        "history": "/alerts",
        "summary": "/alerts/summary",
        "alert": f"/alerts/{alert['id']}",
        "silences": "/silences",
        "on-call": "/on-call",
        "boards": "/boards",
        "board": "/board/" + board["url"].rpartition("/")[2],
        "subscriptions": "/subscriptions",
        "subscription": f"/subscriptions/{subscription['id']}",
        "choose-view": "/subscriptions/new",
        "editor": "/subscriptions/new?view=v",
        "editor-xpath": f"/subscriptions/{subscription['id']}/edit",
        "pattern": "/patterns/new",
        "views": "/views",
        "new-view": "/new-view",
        "view": "/views/v",
        "records": "/views/v/records",
        "record": "/views/v/record?scope=&key=wn1",
        "messages": "/views/v/history",
        "topics": "/topics",
        "tables": "/tables",
        "table": "/tables/Host",
        "producers": "/producers",
        "query": "/query?do=run&sql=SELECT+*+FROM+Host",
        "traces": "/traces",
        "trace": "/traces/run",
        "channels": "/channels",
        "deliveries": "/deliveries",
        "outbox": "/deliveries?all=true",
        "delivery": f"/deliveries/{delivery['id']}",
        "settings": "/settings",
        "site-files": "/site-files",
        "reference": "/reference",
        "users": "/admin/users",
        "teams": "/admin/teams",
        "health": "/admin/health",
        "links": "/admin/links",
        "audit": "/admin/audit",
        "usage": "/admin/usage",
        "forgot": "/forgot",
    }


def names_of_all_pages():
    templates = (ROOT / "templates/files/pages").glob("*.html")
    names = {path.stem for path in templates if WHOLE_PAGE.search(path.read_text())}
    return names - {"layout"}


def test_every_page_is_accessible_fits_a_phone_and_shows_markup_as_text(
    start, mailbox, visit
):
    port = free_port()
    base = f"http://127.0.0.1:{port}/tools/xsieve"
    config = f"public_url = '{base}'\nwatch_host = false\n{mailbox.config()}"
    broker = start(config, port)
    paths = fill(broker)
    faults = {}

    def check(name):
        inspect(page, f"all-{name}")
        targets = page.evaluate(
            "[...document.querySelectorAll('[href], [src], "
            "form')].map(e => e.href || e.src || e.action)"
        )
        assert all(target.startswith(base) for target in targets), name
        faults[name] = accessibility_faults(page)

    page = visit(f"{base}/views")
    check("login")
    enter(page, "admin", "Sign in", ADMIN)
    assert page.url == f"{base}/views"
    for name, path in paths.items():
        assert page.goto(base + path).ok, path
        check(name)

    assert page.goto(f"{base}/nothing").status == 404
    check("problem")
    assert page.goto(f"{base}/sign-in/used-up").status == 404
    check("sign-in-again")

    page.goto(f"{base}/new-view")
    page.get_by_label("Or paste it").fill("host,load\nwn1,2\nwn2,3\n")
    press(page, "Look at the sample")
    page.get_by_label("Name", exact=True).fill("v")
    press(page, "Make the view")
    expect(page.get_by_role("alert")).to_contain_text("here already is a view")
    check("view-proposal")

    page.goto(f"{base}/views/v")
    page.get_by_label("Key", exact=True).fill("@load")
    press(page, "Save")
    expect(page.get_by_text("Nothing is saved yet")).to_be_visible()
    check("view-change")

    page.goto(broker.ok("POST /invitations", {"role": "subscriber"})["url"])
    check("join")
    admin = broker.ok("GET /me")["id"]
    page.goto(broker.ok(f"POST /users/{admin}/reset")["url"])
    check("reset")

    bob = broker.ok("POST /users", {"name": "bob"})["token"]
    broker.ok("POST /channels", {"kind": "email", "address": "bob@example.org"}, bob)
    page.goto(link_in(mailbox.text(0), "confirm"))
    check("link")

    assert {name: found for name, found in faults.items() if found} == {}
    # That page needs a site that gives addresses, so `test_job_mail.py` checks it.
    assert names_of_all_pages() - set(faults) == {"sign-in"}


def test_a_list_is_paged_searched_and_acted_on_under_a_prefix(start, visit):
    port = free_port()
    base = f"http://127.0.0.1:{port}/tools/xsieve"
    broker = start(f"public_url = '{base}'\nwatch_host = false", port)
    broker.subscribe({"kind": "feed"})
    hosts = [f"wn{number:03}" for number in range(60)]
    broker.publish(MARKUP.replace("<", "&lt;"), *hosts)

    page = visit(base)
    enter(page, "admin", "Sign in", ADMIN)
    follow(page, "Next page")
    page.get_by_label("Find a key").fill("img")
    press(page, "Search")
    expect(page.locator("td.lead").first).to_contain_text(MARKUP)
    page.get_by_label("All", exact=True).check()
    press(page, "Acknowledge ticked")
    expect(page.get_by_role("status")).to_have_text("1 alert acknowledged.")
    page.goto(base)
    press(page, "Silence")
    expect(page.get_by_role("status")).to_contain_text("1 alert silenced for 1h.")


def test_the_reference_has_every_route_of_the_api(start):
    broker = start("watch_host = false")
    page = signed_in(broker, "admin", ADMIN).get(f"{broker.url}/reference")
    shown = html.fromstring(page.text).xpath("//td[contains(@class, 'route')]")
    routes = set()
    for path, methods in broker.ok("GET /openapi.json")["paths"].items():
        routes.update(f"{method.upper()} {path}" for method in methods)
    assert {cell.text_content() for cell in shown} == routes
