"""The cookbook's subscriptions tell what the page prints, and nothing else.

The page is the only source. Its commands are pasted into a shell, the broker's export
of what they made goes to `xsieve test`, and the printed results are the expectations.
"""

import json
import re

from brokers import ROOT, run
from pasting import blocks, paste, sections

PAGE = (ROOT / "docs/cookbook.md").read_text()
SAMPLES = ROOT / "examples/cookbook"
DAY = "2027-01-04"
ACKNOWLEDGE = "You acknowledge it"


def subsections():
    for text in sections(PAGE, "##").values():
        yield from sections(text, "###").items()


QUESTIONS = {title: text for title, text in subsections() if title[0].isdigit()}
TIMELINES = {title: text for title, text in subsections() if title not in QUESTIONS}


def toml_table(header, fields):
    lines = [f"{name} = {json.dumps(value)}" for name, value in fields.items()]
    return "\n".join([f"[[{header}]]", *lines, ""])


def simulation(name, start, until, steps, expectations):
    """Returns one test for `xsieve test`, which fails at any notice beyond these."""
    period = {"start": f"{DAY} {start}", "until": f"{DAY} {until}"}
    tables = [toml_table("test", {"name": name, **period})]
    tables += [toml_table("test.step", step) for step in steps]
    tables += [toml_table("test.expect", notice) for notice in expectations]
    return "".join(tables)


def sample_steps():
    for path in sorted(SAMPLES.glob("*/*")):
        time = f"{DAY} {path.stem[:2]}:{path.stem[2:]}"
        yield {"at": time, "publish": path.parent.name, "file": str(path)}


def printed_notices(question):
    """Reads lines of a time, a status, a key and perhaps a message."""
    [commands] = blocks(question, "sh")
    [told] = blocks(question, "text told")
    # A subscription that only feeds a pattern comes before the one that tells.
    subscription = re.findall(r'\bname="([^"]+)"', commands)[-1]
    assert told, f"{subscription} shows nothing"
    for line in told.splitlines():
        time, status, key, *message = re.split(r"  +", line, maxsplit=3)
        status, _, severity = status.partition(", ")
        notice = {
            "at": f"{DAY} {time}",
            "to": "admin/inbox",
            "subscription": subscription,
            "status": status,
            "severity": severity or "warning",
        }
        if key != "-":
            notice["key"] = key
        if message:
            notice["message"] = message[0]
        yield notice


def table_rows(text):
    lines = [line for line in text.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def timeline_simulation(title, text):
    """Reads a table of the time, what happens, what each channel is told, and why."""
    [(_, host, *columns, _), *rows] = table_rows(text)
    steps = []
    expectations = []
    for time, happening, *cells, _ in rows:
        at = f"{DAY} {time}"
        if happening == ACKNOWLEDGE:
            steps.append({"at": at, "ack": "admin", "key": host})
        elif happening:
            data = f'<hosts><host name="{host}" {happening.strip("`")}/></hosts>'
            steps.append({"at": at, "publish": "hosts", "data": data})

        for column, cell in zip(columns, cells, strict=True):
            subscription, channel = re.fullmatch(r"(.+), to `(.+)`", column).groups()
            for status in filter(None, cell.split(", ")):
                notice = {
                    "at": at,
                    "to": f"admin/{channel}",
                    "subscription": subscription,
                    "status": status.strip("`"),
                    "key": host,
                }
                expectations.append(notice)
    return simulation(title, "12:00", "23:00", steps, expectations)


def test_the_page_has_thirty_questions_and_five_timelines():
    numbers = [int(title.split(".")[0]) for title in QUESTIONS]
    assert numbers == list(range(1, 31))
    fields = [title.split("`")[1] for title in TIMELINES]
    assert fields == ["clear", "for", "unless", "flapping", "escalate"]


def test_each_entry_and_timeline_tells_just_what_is_printed(start, tmp_path):
    broker = start("watch_host = false")
    broker.ok("PATCH /me", {"interval": "0s"})
    paste(broker, "".join(blocks(PAGE, "sh")))
    site = tmp_path / "site"
    site.mkdir()
    (site / "site.toml").write_text(broker.command("export"))

    notices = [
        notice for text in QUESTIONS.values() for notice in printed_notices(text)
    ]
    tests = [simulation("The questions", "06:00", "10:00", sample_steps(), notices)]
    tests += [timeline_simulation(title, text) for title, text in TIMELINES.items()]
    (site / "cookbook.test.toml").write_text("".join(tests))

    done = run("test", "--verbose", site)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(re.findall(r"^ok ", done.stdout, re.MULTILINE)) == len(tests)

    # An expectation is content with a part of a message, but the page prints it whole.
    for notice in notices:
        if "message" in notice:
            assert f'message="{notice["message"]}"' in done.stdout
