"""A reply in pages is published as one, or not at all."""

import json

import pytest
from brokers import SAMPLES
from loopback import QuietHandler, eventually, serving

ITEMS = "split = '/json/items'\nkey = 'n'"


class Pages(QuietHandler):
    """Answers from the server's `pages`, each of which is a body and its headers."""

    def do_GET(self):
        self.server.calls.append((self.path, self.headers["X-Key"]))
        if self.path not in self.server.pages:
            self.answer(500)
            return
        body, headers = self.server.pages[self.path]
        if self.headers["If-None-Match"] == '"same"':
            self.answer(304)
        else:
            self.answer(200, json.dumps(body).encode(), headers)


@pytest.fixture
def servers():
    with serving(Pages) as home, serving(Pages) as other:
        for server in (home, other):
            server.pages = {}
            server.calls = []
        yield home, other


def polling(start, server, view, source=""):
    broker = start(
        f"watch_host = false\n[[view]]\nname = 'v'\n{view}\n"
        f"[[source]]\nview = 'v'\nkind = 'http'\nevery = '1s'\nurl = '{server.url}'\n"
        f"headers = {{ X-Key = 'secret' }}\n{source}\n"
    )
    if view == ITEMS:
        broker.command("subscribe", "v", "/json/items")
    return broker


def page(name, next_page=None, **headers):
    if next_page:
        headers["Link"] = f'</>; rel="first", <{next_page}>; rel="next"'
    return {"items": [{"n": name}]}, headers


def test_an_entry_that_moves_to_the_second_page_is_not_gone(start, servers):
    def sample(name):
        return json.loads((SAMPLES / name).read_text())

    home, _ = servers
    before = sample("redfish-sel-before.json")
    home.pages["/"] = (before, {})
    broker = polling(start, home, "recipe = 'redfish-log'")
    broker.take_suggestion("v", "A critical entry")
    eventually(broker.alerts)

    home.pages["/"] = (sample("redfish-sel.json"), {})
    broker.wait_for_failure("v", "page 2: the server answered 500")
    home.pages["/redfish/v1/Entries?$skip=2"] = ({"Members": before["Members"][1:]}, {})
    eventually(lambda: broker.ok("GET /views/v")["records"] == 3)
    assert [alert["state"] for alert in broker.alerts()] == ["open"]


def test_links_are_followed_though_the_first_page_is_unchanged(start, servers):
    home, _ = servers
    home.pages = {"/": page("a", "?page=2", ETag='"same"'), "/?page=2": page("b")}
    broker = polling(start, home, ITEMS)
    eventually(lambda: broker.states() == {"a": "open", "b": "open"})

    home.pages["/?page=2"] = page("c")
    eventually(lambda: broker.states() == {"a": "open", "b": "gone", "c": "open"})
    home.pages["/?page=2"] = page("d", "/")
    broker.wait_for_failure("v", "in a circle")
    assert "d" not in broker.states()


def test_a_link_to_another_origin_ends_the_secrets(start, servers):
    home, other = servers
    home.pages = {"/": page("a", "/2"), "/2": page("b", other.url), "/4": page("d")}
    other.pages = {"/": page("c", f"{home.url}4")}
    broker = polling(start, home, ITEMS)
    eventually(lambda: len(broker.states()) == 4)
    assert set(home.calls) == {("/", "secret"), ("/2", "secret"), ("/4", None)}
    assert set(other.calls) == {("/", None)}


@pytest.mark.parametrize(("setting", "keys"), [("/json/more", "ab"), ("", "a")])
def test_next_says_where_the_address_is_or_that_none_is_wanted(
    start, servers, setting, keys
):
    home, _ = servers
    first, headers = page("a", "/unwanted")
    first |= {"more": "/2", "@odata.nextLink": "/unwanted"}
    home.pages = {"/": (first, headers), "/2": page("b")}
    broker = polling(start, home, ITEMS, f"next = '{setting}'")
    eventually(lambda: broker.states() == dict.fromkeys(keys, "open"))


def test_a_next_that_can_find_nothing_fails_the_poll(start, servers):
    home, _ = servers
    home.pages = {"/": ({"items": [{"n": "a"}], "more": "/2"}, {})}
    broker = polling(start, home, ITEMS, "next = '/more'")
    broker.wait_for_failure("v", "the root is <json>")
