"""What the tests of forms share."""

import pytest
from brokers import ADMIN
from browsing import enter, press
from playwright.sync_api import expect


@pytest.fixture
def broker(start):
    """A broker with the view `v`, whose records are `h`."""
    broker = start("watch_host = false")
    broker.ok("PUT /views/v", {"split": "/c/h", "key": "@n"})
    return broker


@pytest.fixture
def open_page(broker, visit):
    def open_page(path, name="admin", token=ADMIN, **options):
        page = visit(broker.url + path, **options)
        enter(page, name, "Sign in", token)
        page.wait_for_url(broker.url + path)
        return page

    return open_page


def publish(broker, **records):
    """Each keyword is a record's key, with its attributes as the value."""
    hosts = "".join(
        f'<h n="{key}" {attributes}/>' for key, attributes in records.items()
    )
    broker.ok("POST /views/v/publications", f"<c>{hosts}</c>".encode())


def refreshed(page, change):
    """Calls `change`, and waits until the script has replaced the editor's form."""
    form = page.query_selector("#editor")
    change()
    form.wait_for_element_state("hidden")


def save(page, button="Save"):
    with page.expect_navigation():
        press(page, button)
    expect(page.get_by_role("status").first).to_contain_text("saved")


def settings_of(item):
    """Returns an item without the fields that only report on it."""
    reporting = ("state", "open", "warning")
    return {name: value for name, value in item.items() if name not in reporting}
