"""The web UI in Chromium.

With SCREENSHOTS set to a folder, every page is saved there at two widths.
"""

import requests
from brokers import ADMIN, REAL, link_in
from browsing import MARKUP, enter, follow, inspect, paste, press
from loopback import eventually
from playwright.sync_api import expect
from soap import notify, post


def test_from_first_start_to_the_restored_notice(start, mailbox, visit):
    broker = start(mailbox.config(), XSIEVE_ADMIN_TOKEN="")
    first_link = broker.first_link()
    admin = visit(first_link)
    inspect(admin, "join")
    enter(admin, "root", "Make the account")
    inspect(admin, "home-empty")
    assert requests.get(first_link).status_code == 404

    follow(admin, "Views")
    follow(admin, "New view")
    inspect(admin, "new-view")
    admin.get_by_label("Choose a file").set_input_files(REAL / "ganglia-gmond.xml")
    press(admin, "Look at the sample")
    expect(admin.get_by_label("Records", exact=True)).to_have_value("//HOST")
    admin.get_by_label("Name", exact=True).fill("ganglia")
    inspect(admin, "view-proposal")
    press(admin, "Make the view")
    expect(admin.get_by_role("status")).to_contain_text("Published 3 records")
    inspect(admin, "view")

    follow(admin, "Admin")
    press(admin, "Make a link")
    ada = visit(admin.locator("code.secret").inner_text())
    enter(ada, "ada", "Make the account")
    follow(ada, "Settings")
    ada.get_by_label("At most every").fill("0s")
    press(ada, "Save the profile")
    follow(ada, "Channels")
    ada.get_by_label("Address").fill("ada@example.org")
    press(ada, "Add the channel")
    press(visit(link_in(mailbox.text(0), "confirm")), "Confirm")

    follow(ada, "Subscriptions")
    follow(ada, "New subscription")
    inspect(ada, "choose-view")
    follow(ada, "ganglia")
    ada.get_by_label("Field").select_option(label="load_one")
    expect(ada.locator(".range")).to_contain_text("Now 0 to 0.01")
    ada.get_by_label("Value", exact=True).fill("0.005")
    expect(ada.locator("#trial")).to_contain_text("cassandra_node_1")
    expect(ada.locator("#trial")).to_contain_text("would have told you once")
    inspect(ada, "builder")
    press(ada, "Subscribe")
    assert (
        mailbox.wait(1)["Subject"]
        == "Warning: cassandra/cassandra_node_1 - load_one is above 0.005"
        " (load_one = 0.01)"
    )
    inspect(ada, "subscription")

    follow(ada, "Edit")
    expect(ada.get_by_label("Value", exact=True)).to_have_value("0.005")
    press(ada, "Switch to XPath")
    ada.get_by_label("XPath", exact=True).fill("//HOST[@TN == 1]")
    expect(ada.locator("#trial mark")).to_have_text("=")
    ada.get_by_text("More options").click()
    inspect(ada, "xpath")

    follow(ada, "Alerts")
    inspect(ada, "home")
    link = visit(link_in(mailbox.text(1), "acknowledge"))
    inspect(link, "link")
    press(link, "Acknowledge")
    expect(ada.locator("#live tbody")).to_contain_text("acknowledged")
    follow(ada, "cassandra_node_1")
    inspect(ada, "alert")

    admin.goto(f"{broker.url}/views/ganglia")
    admin.get_by_text("Or from here").click()
    busy = (REAL / "ganglia-gmond.xml").read_text()
    idle = busy.replace('VAL="0.01"', 'VAL="0.00"')
    paste(admin.get_by_label("Or paste it"), idle)
    press(admin, "Publish")
    assert mailbox.wait(2)["Subject"].startswith("Restored: cassandra/cassandra_node_1")
    assert mailbox.wait(2)["Subject"].endswith("(all clear)")

    press(ada, "Sign out")
    follow(ada, "Forgot your password?")
    ada.get_by_label("Name").fill("ada")
    press(ada, "Send the link")
    ada.goto(link_in(mailbox.text(3), "reset"))
    ada.get_by_label("New password").fill("another long one")
    press(ada, "Set the password")
    expect(ada.get_by_role("heading", name="All clear")).to_be_visible()


def test_a_first_notification_about_ones_own_machine_needs_no_mail_and_no_script(
    start, visit
):
    broker = start(XSIEVE_ADMIN_TOKEN="")
    page = visit(broker.first_link(), java_script_enabled=False)
    home = f"{broker.url}/"

    def has_records():
        if not page.reload():
            return False
        lines = page.locator(".choice").first.inner_text().split("\n")
        return "0 records" not in lines

    def has_a_delivery():
        if not page.reload():
            return False
        return page.get_by_role("link", name="1 item to feed").count() > 0

    enter(page, "root", "Make the account")
    # A reload fails while a click is still navigating.
    page.wait_for_url(home)
    eventually(has_records)
    follow(page, "This machine")
    page.get_by_label("Kind of record").select_option("memory")
    press(page, "Update the fields and the preview")
    page.get_by_label("Value", exact=True).fill("0")
    press(page, "Subscribe")
    follow(page, "Alerts")
    page.wait_for_url(home)
    eventually(has_a_delivery)
    follow(page, "1 item to feed")
    expect(page.locator("tbody")).to_contain_text("memory used_percent is above 0")


def test_tables_producers_and_queries(start, visit):
    """This covers requirements 5.5.3 and 5.5.4 of DataGrid's report D3.2."""
    broker = start()
    page = visit(broker.url)
    enter(page, "admin", "Sign in", ADMIN)
    follow(page, "Views")
    follow(page, "R-GMA")
    definition = page.get_by_label("Definition")
    definition.fill("CREATE TABLE Host (Name TEXT PRIMARY KEY, Load BLOB)")
    press(page, "Make the table")
    expect(page.get_by_role("alert")).to_contain_text("Load needs a type")
    definition.fill(definition.input_value().replace("BLOB", "REAL"))
    press(page, "Make the table")
    follow(page, "Register a producer")
    page.get_by_label("Its rows").fill("Load >= 0")
    page.get_by_label("Name", exact=True).fill("north")
    press(page, "Register")
    expect(page.get_by_role("cell", name="Load >= 0")).to_be_visible()
    inspect(page, "producers")
    follow(page, "Query")
    page.get_by_label("SQL").fill("SELECT Name, Load FROM Host")
    page.get_by_label("Rows", exact=True).select_option("continuous")
    press(page, "Run")
    expect(page.get_by_text("0 rows.")).to_be_visible()
    broker.ok(
        "POST /sql",
        {
            "sql": f"INSERT INTO Host VALUES ('{MARKUP}', 2.5), ('wn2', 0)",
            "producer": "north",
        },
    )
    press(page, "Show what has come since")
    expect(page.get_by_role("cell", name=MARKUP)).to_be_visible()
    inspect(page, "query")
    follow(page, "Tables")
    inspect(page, "tables")
    follow(page, "Host")
    page.get_by_label("Rows", exact=True).last.fill("Name = CURRENT_USER")
    press(page, "Save")
    expect(page.get_by_text("Grant 1")).to_be_visible()
    assert broker.ok("GET /tables/Host")["readers"] == [
        {"to": None, "where": "Name = CURRENT_USER", "columns": None}
    ]
    inspect(page, "table")
    press(page, "Drop the table")
    expect(page.get_by_text("No tables yet")).to_be_visible()


def test_a_sample_finds_its_recipe_and_one_click_subscribes(start, visit):
    broker = start()
    page = visit(broker.url + "/new-view")
    enter(page, "admin", "Sign in", ADMIN)
    nodes = (
        '{"nodes": [{"name": "n1", "cpus": 4, "state": ["DOWN"]}, {"name": "n2", '
        '"cpus": 4, "state": ["IDLE"]}]}'
    )
    page.get_by_label("Or paste it").fill(nodes)
    press(page, "Look at the sample")
    expect(page.get_by_text("recipe slurm-nodes")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("nodes")
    press(page, "Make the view")
    inspect(page, "recipe")
    press(page, "A node is down")
    expect(page.get_by_text("You are subscribed.")).to_be_visible()
    assert [alert["key"] for alert in broker.alerts()] == ["n1"]


def test_a_pattern_as_a_sentence_and_a_topic_with_its_messages(start, visit):
    broker = start("watch_host = false")
    post(f"{broker.url}/wsn/broker", notify("jobs", "<job id='0' state='new'/>"))
    for state in ("new", "done"):
        name = f"{state} {MARKUP}"
        xpath = f"/job[@state = '{state}']"
        broker.ok(
            "POST /subscriptions",
            {"name": name, "view": "jobs", "xpath": xpath, "key": "@id"},
        )
    page = visit(broker.url)
    enter(page, "admin", "Sign in", ADMIN)
    follow(page, "Subscriptions")
    follow(page, "New pattern")
    page.get_by_label("Name", exact=True).fill("Stuck")
    page.get_by_label("Tell me when").select_option(index=1)
    for number in (1, 2):
        page.get_by_label(f"Subscription of event {number}").select_option(index=number)
    press(page, "Save the pattern")
    expect(page.get_by_role("alert")).to_contain_text("a time of at least 1s")
    page.get_by_label("In time means").fill("1s")
    inspect(page, "pattern-editor")
    press(page, "Save the pattern")
    post(f"{broker.url}/wsn/broker", notify("jobs", "<job id='j7' state='new'/>"))
    expect(page.get_by_role("link", name="j7")).to_be_visible()
    inspect(page, "pattern")
    follow(page, "Edit")
    expect(page.get_by_label("In time means")).to_have_value("1s")
    follow(page, "Views")
    follow(page, "Topics and publishers")
    inspect(page, "topics")
    follow(page, "Messages")
    expect(page.get_by_text('id="j7"').first).to_be_visible()
    inspect(page, "messages")


def test_the_builder_says_changed_from_to(start, visit):
    def change(old, new):
        sides = f"<old><state>{old}</state></old><new><state>{new}</state></new>"
        broker.ok(
            "POST /views/db/publications",
            f'<change table="job" op="update" user="bob">{sides}</change>'.encode(),
        )

    broker = start("watch_host = false")
    broker.ok("PUT /views/db", {"mode": "stream"})
    change("new", "queued")
    page = visit(broker.url)
    enter(page, "admin", "Sign in", ADMIN)
    page.goto(f"{broker.url}/subscriptions/new?view=db")
    page.get_by_label("Field").select_option("new/state")
    page.get_by_label("Comparison").select_option(label="changed from")
    page.get_by_placeholder("anything").fill("failed")
    page.get_by_label("Value").fill("running")
    inspect(page, "builder-change")
    press(page, "Subscribe")
    eventually(lambda: broker.ok("GET /subscriptions")["items"])
    for old, new in (("queued", "failed"), ("running", "done"), ("running", "failed")):
        change(old, new)
    names = [alert["subscription"]["name"] for alert in broker.alerts()]
    assert names == ["new state changed from running to failed"]
