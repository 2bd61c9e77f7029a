"""A board on a wall display, and the pages of the morning after."""

import re
import signal

import pytest
from brokers import ADMIN
from browsing import MARKUP, enter, follow, inspect, press
from loopback import free_port
from playwright.sync_api import expect

REFRESH_MS = 10_000
PATIENCE_MS = 10_000
PAGE_MS = 8000


@pytest.fixture
def broker(start):
    broker = start("watch_host = false", free_port())
    broker.subscribe({"kind": "feed"})
    broker.ok("POST /views/v/publications", b'<c><h n="a" load="1"/></c>')
    return broker


def display(visit, url):
    """Opens a board on a full screen, whose time passes only when the test says."""
    page = visit("about:blank")
    page.set_viewport_size({"width": 1920, "height": 1080})
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.goto(url)
    return page


def test_a_board_says_when_it_has_lost_contact_and_recovers(broker, visit):
    board = broker.ok("POST /boards", {"name": "Hall"})
    page = display(visit, board["url"])
    lost = page.get_by_role("alert")
    tiles = page.get_by_role("listitem")
    expect(page.get_by_text("All clear")).to_be_visible()
    expect(lost).to_be_hidden()

    broker.kill()
    page.clock.run_for(REFRESH_MS)
    expect(lost).to_contain_text("It cannot be reached")
    expect(page.get_by_text("All clear")).to_have_count(0)

    broker.start()
    broker.publish("a", "b")
    page.clock.run_for(REFRESH_MS)
    expect(tiles).to_have_count(2)
    expect(lost).to_be_hidden()

    # A server that hangs, unlike one that is down, refuses nothing.
    broker.process.send_signal(signal.SIGSTOP)
    page.clock.run_for(REFRESH_MS + PATIENCE_MS)
    expect(lost).to_contain_text("It does not answer")
    broker.process.send_signal(signal.SIGCONT)
    page.clock.run_for(REFRESH_MS)
    expect(lost).to_be_hidden()

    broker.ok(f"DELETE /boards/{board['id']}")
    page.clock.run_for(REFRESH_MS)
    expect(page.get_by_text("This link does not work")).to_be_visible()
    expect(tiles).to_have_count(0)


def test_a_board_shows_hundreds_of_alerts_in_turn(broker, visit):
    names = {f"wn{number}" for number in range(200)}
    broker.publish(*names)
    page = display(visit, broker.ok("POST /boards", {"name": "Hall"})["url"])
    pages = int(re.search(r"Page 1 of (\d+)", page.locator("footer").inner_text())[1])

    page.clock.run_for(PAGE_MS)
    expect(page.locator("footer")).to_contain_text("Page 2 of")

    # More of its time would start a request, which the test's clock could time out.
    seen = set()
    for _ in range(pages):
        expect(page.get_by_role("listitem").last).to_be_in_viewport(ratio=1)
        seen.update(page.locator("li:not([hidden]) .subject b").all_text_contents())
        page.evaluate("turnPage()")
    assert {name.strip() for name in seen} == names


def test_the_pages_lead_from_a_summary_to_its_alerts_and_to_a_board(broker, visit):
    broker.publish("a", "b")
    broker.publish("b")
    broker.publish("a", "b")
    page = visit(broker.url)
    enter(page, "admin", "Sign in", ADMIN)

    follow(page, "Summary")
    page.get_by_label("Since").fill("12h")
    press(page, "Show")
    expect(page.locator("td.lead")).to_have_text(["a", "b"])
    inspect(page, "summary")
    page.locator("td.lead a").first.click()
    expect(page.locator("td.lead")).to_have_text(["a", "a"])
    inspect(page, "history-of-a-period")

    follow(page, "Boards")
    page.get_by_label("Title").fill(MARKUP)
    press(page, "Make a link")
    inspect(page, "boards")
    board = visit(page.locator(".secret").inner_text())
    expect(board.get_by_role("heading")).to_have_text(MARKUP)
    inspect(board, "board")

    press(page, "Revoke")
    expect(page.get_by_role("status")).to_have_text("The link is revoked.")
    assert broker.items("/boards") == []
