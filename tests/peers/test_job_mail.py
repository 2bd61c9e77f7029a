"""Job mail for a whole site, as the manual sets it up."""

import getpass
import json
import os
import re

import requests
from brokers import ROOT, link_in
from browsing import accessibility_faults, follow, inspect, press
from databases import Mariadb
from loopback import eventually
from playwright.sync_api import expect
from slurm import running_slurm

MANUAL = (ROOT / "docs/owners.md").read_text()
EXAMPLE = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
COMMAND = re.search(r"xsieve (views suggestions jobs .*)", MANUAL)[1].split()


def example_for(mailbox):
    """Returns the manual's configuration, with a relay on loopback."""
    relay = f'host = "localhost"\nport = {mailbox.controller.port}'
    return EXAMPLE.replace('host = "mail.example.org"', relay)


def ended_job(number, user, state="COMPLETED"):
    return {
        "job_id": number,
        "name": f"secret-of-{user}",
        "user": user,
        "state": {"current": [state]},
        "time": {"elapsed": 600},
    }


class Cluster:
    """The manual's example, with an `sacct` that prints what it is given."""

    def __init__(self, start, mailboxes, certificate, folder):
        crt, _, context = certificate
        self.mailbox = mailboxes(tls_context=context, require_starttls=True)
        self.jobs = folder / "jobs.json"
        self.jobs.write_text('{"jobs": []}')
        sacct = folder / "sacct"
        sacct.write_text(f"#!/bin/sh\ncat {self.jobs}\n")
        sacct.chmod(0o755)
        self.broker = start(
            example_for(self.mailbox) + 'every = "1s"',
            PATH=f"{folder}:{os.environ['PATH']}",
            SSL_CERT_FILE=str(crt),
        )

    def end(self, jobs):
        draft = self.jobs.with_suffix(".new")
        draft.write_text(json.dumps({"jobs": jobs}))
        draft.replace(self.jobs)


def test_800_people_each_get_one_email_about_their_own_jobs(
    start, mailboxes, certificate, tmp_path
):
    assert len(EXAMPLE.splitlines()) + 2 < 20
    cluster = Cluster(start, mailboxes, certificate, tmp_path)
    broker = cluster.broker
    broker.command(*COMMAND)
    people = [f"user{number}" for number in range(800)]
    cluster.end([ended_job(n, people[n % 800]) for n in range(10_000, 12_400)])

    messages = cluster.mailbox.messages
    eventually(lambda: len(messages) >= 800, seconds=200)
    eventually(lambda: not broker.ok("GET /deliveries?all=true&state=pending")["items"])
    assert sorted(message["To"] for message in messages) == sorted(
        f"{name}@example.org" for name in people
    )
    for message in messages:
        name = message["To"].split("@")[0]
        assert message["Subject"].endswith("My job has ended: 3 completed")
        for kind in ["plain", "html"]:
            text = message.get_body(kind).get_content()
            assert re.findall(r"secret-of-(\w+)", text) == [name] * 3

    [subscription] = broker.items("/subscriptions")
    totals = subscription["for_owners"]["totals"]
    assert (totals["people"], totals["alerts"], totals["waiting"]) == (800, 2400, 0)


def test_a_researcher_opts_out_signs_in_by_a_link_and_opts_in(
    start, mailboxes, certificate, tmp_path, visit
):
    cluster = Cluster(start, mailboxes, certificate, tmp_path)
    broker = cluster.broker
    admin = visit(broker.url)
    admin.get_by_label("Name").fill("admin")
    admin.get_by_label("Password").fill("the-admin-token")
    press(admin, "Sign in")
    admin.goto(f"{broker.url}/views/jobs")
    inspect(admin, "view-with-owners")
    press(admin, "Subscribe all owners to “My job has ended”")
    expect(admin.get_by_role("status")).to_have_text("All owners are subscribed.")
    cluster.end([ended_job(1, "ada", "FAILED"), ended_job(2, "root")])

    opt_out = link_in(cluster.mailbox.text(0), "opt-out")
    # A mail scanner follows the link, which must change nothing.
    assert "Stop hearing of this?" in requests.get(opt_out).text
    page = visit(opt_out)
    press(page, "Opt out")
    expect(page.get_by_role("heading")).to_have_text("You have opted out")
    admin.reload()
    expect(admin.get_by_text("is a system's name")).to_be_visible()
    inspect(admin, "totals-for-owners")

    follow(page, "Go to your subscriptions")
    page.get_by_label("Your login or your address").fill("ada@example.org")
    inspect(page, "login-with-links")
    press(page, "Email me a link")
    link = link_in(cluster.mailbox.text(1), "sign-in")
    assert requests.get(link).ok
    page.goto(link)
    assert accessibility_faults(page) == []
    press(page, "Sign in")
    page.goto(f"{broker.url}/views/jobs")
    expect(page.get_by_text("secret-of-ada").first).to_be_visible()
    assert "secret-of-root" not in page.content()
    expect(page.get_by_role("button", name="My job has ended")).to_have_count(0)
    inspect(page, "own-records")

    follow(page, "Subscriptions")
    follow(page, "My job has ended")
    press(page, "Tell me again")
    expect(page.get_by_label("ada@example.org")).to_be_checked()
    inspect(page, "subscription-for-owners")
    assert requests.get(link).status_code == 404


def test_the_command_line_chooses_channels_and_opts_out(start):
    broker = start("watch_host = false")
    broker.command("views", "add", "name=jobs", "recipe=slurm-jobs")
    broker.command(*COMMAND)
    for name in ["first", "second"]:
        broker.command("channels", "add", "kind=feed", f"name={name}")

    def told_on(verb, *channels):
        arguments = ["subscriptions", verb, "My job has ended", *channels, "--json"]
        return len(json.loads(broker.command(*arguments))["for_owners"]["told_on"])

    assert told_on("choose", "second") == 1
    assert told_on("opt-out") == 0
    assert told_on("opt-in") == 1
    assert told_on("choose") == 2


def test_jobs_of_a_real_slurm_are_told_with_what_they_used(start, mailbox):
    """The jobs run as whoever runs the tests, who gets an account of that name."""
    database = Mariadb()
    try:
        with running_slurm(database.new_database()) as slurm:
            outputs = run_jobs(slurm)
    finally:
        database.close()

    broker = start(mailbox.config())
    user = broker.ok("POST /users", {"name": getpass.getuser(), "role": "admin"})
    broker.ok("PATCH /me", {"interval": "0s"}, user["token"])
    email = {"kind": "email", "address": "me@example.org"}
    broker.ok("POST /channels", email, user["token"])
    texts = []
    for recipe, output in outputs.items():
        broker.ok(f"PUT /views/{recipe}", {"recipe": recipe, "readers": []})
        broker.ok(f"POST /views/{recipe}/suggestions?audience=owners")
        broker.ok(f"POST /views/{recipe}/publications", output.encode())
        texts.append(mailbox.text(len(texts)))

    from_squeue, from_sacct = texts
    assert "“bad” failed, exit code 3, ran " in from_squeue
    used = r"memory 2\d\d MiB of 1 GiB, CPU \d+% of 2 cores"
    assert re.search(
        rf"“fit” completed, exit code 0, ran \d+s of 10m, {used}", from_sacct
    )
    assert "“bad” failed, exit code 0" not in from_sacct
    for text in texts:
        assert "“killed” failed, signal 9" in text
        assert re.search(
            r"\(scan\): 1 failed, 9 completed; .* “scan” task 3 failed", text
        )


def run_jobs(slurm):
    """Returns what each recipe's command prints, once they have all ended."""
    hold_memory = "import time; held = b'x' * (200 << 20); time.sleep(4)"
    asked = ["--mem=1G", "--cpus-per-task=2", "--time=10"]
    slurm.submit("fit", f'python3 -c "{hold_memory}"', *asked)
    slurm.submit("bad", "exit 3")
    slurm.submit("killed", "kill -9 $$")
    slurm.submit("scan", "test $SLURM_ARRAY_TASK_ID != 3", "--array=0-9")

    sacct = json.loads(re.search(r"command = (.*)", EXAMPLE)[1])

    def accounted():
        output = slurm(*sacct)
        jobs = json.loads(output)["jobs"]
        has_all = len(jobs) == 13 and all(job["steps"] for job in jobs)
        return output if has_all else None

    from_sacct = eventually(accounted, seconds=120)
    from_squeue = slurm("squeue", "--json", "--states=all")
    return {"slurm-jobs": from_squeue, "slurm-accounting": from_sacct}
