"""What a person does in the web UI, and what every page must satisfy."""

import os

from brokers import ROOT
from playwright.sync_api import expect

PASSWORD = "a long password"
MARKUP = "<img src=x id=injected>"
SCREENS = ((390, "dark"), (1280, "light"))
AXE = ROOT / "target/axe/node_modules/axe-core/axe.min.js"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def paste(field, text):
    """Puts a long text into an empty field, through the clipboard.

    `fill` types line by line, which takes Chromium longer with each line.
    """
    field.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    field.evaluate("(_, text) => navigator.clipboard.writeText(text)", text)
    field.press("ControlOrMeta+V")
    expect(field).to_have_value(text)


def enter(page, name, button, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, button)


def inspect(page, name):
    """Checks the page at two widths.

    Every control must have a label, no markup from data may have taken effect, and
    nothing may be wider than the screen.
    """
    page.wait_for_load_state()
    controls = (
        "[...document.querySelectorAll('input:not([type=hidden]), select, textarea')]"
    )
    unlabelled = page.evaluate(
        f"{controls}.filter(c => !c.labels.length && !c.ariaLabel).map(c => c.name)"
    )
    assert unlabelled == [], name
    assert page.locator("#injected").count() == 0, name
    for width, scheme in SCREENS:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        folder = os.environ.get("SCREENSHOTS")
        if folder:
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name


def accessibility_faults(page):
    """Returns what axe finds on a phone in the dark theme, and on a desktop in the light."""
    page.evaluate(AXE.read_text())
    # What is folded away would not be checked.
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    faults = set()
    # The other rules give the same on both screens, and would double the time.
    of_layout = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
    choices = [{"runOnly": of_layout}, {}]
    for (width, scheme), rules in zip(SCREENS, choices, strict=True):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        found = page.evaluate(
            "options => axe.run(options)", {"resultTypes": ["violations"], **rules}
        )
        for violation in found["violations"]:
            faults.add(f"{violation['id']}: {violation['nodes'][0]['html']}")
    return sorted(faults)
