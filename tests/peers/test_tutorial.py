"""The tutorial's commands work as written, and print what it shows."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from brokers import ROOT, XSIEVE
from loopback import DEADLINE_SECONDS, eventually, free_port, is_listening

TUTORIAL = ROOT / "docs/tutorial.md"
BROKER_PORT = "8480"
MAIL_PORT = "2525"

# A block of commands, and the block of output that follows it unless it prints nothing.
STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)

# The tutorial cuts secrets short with an ellipsis.
MASKS = [
    (r"\b(al|ch|sub|tok)_[0-9a-z]{13}\b", r"\1_ID"),
    (r"\bxs_\S+", "xs_SECRET"),
    (r"(http://\S+/)[\w.-]{20,}", r"\1…"),
    (r"\d{4}-\d\d-\d\d ", "DATE "),
    (r"\d\d:\d\d:\d\d CES?T", "TIME_IN_ROME"),
    # A column is as wide as the name of the zone's season.
    (r"(?<=\S) +", " "),
]


def masked(text):
    for pattern, replacement in MASKS:
        text = re.sub(pattern, replacement, text)
    return text.strip()


class Shell:
    """One shell for all steps, as a reader has."""

    def __init__(self, folder):
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("XSIEVE")
        }
        programs = folder / "bin"
        programs.mkdir()
        (programs / "xsieve").symlink_to(Path(XSIEVE).resolve())
        environment["PATH"] = f"{programs}{os.pathsep}{environment['PATH']}"

        self.output = folder / "output"
        self.status = folder / "status"
        empty = folder / "empty"
        empty.mkdir()
        self.process = subprocess.Popen(
            ["bash", "-o", "pipefail"],
            cwd=empty,
            env=environment,
            stdin=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, commands):
        """Returns the exit status, and all that was printed on either stream."""
        self.status.write_text("")
        self.output.unlink(missing_ok=True)
        self.process.stdin.write(
            f"{{\n{commands}}} < /dev/null > '{self.output}' 2>&1\n"
            f"echo $? > '{self.status}'\n"
        )
        self.process.stdin.flush()
        status = eventually(self.status.read_text)
        return int(status), self.output.read_text()

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    shell.close()


def steps(mail_port):
    ports = {BROKER_PORT: str(free_port()), MAIL_PORT: str(mail_port)}
    either = rf"\b({BROKER_PORT}|{MAIL_PORT})\b"
    text = re.sub(either, lambda port: ports[port[0]], TUTORIAL.read_text())
    found = STEP.findall(text)
    assert len(found) == text.count("```sh")
    assert sum(1 for _, shown in found if shown) == text.count("```text")
    return found


def test_each_step_of_the_tutorial_prints_what_it_shows(shell):
    mails = 0
    mail_port = free_port()
    for commands, shown in steps(mail_port):
        status, printed = shell.run(commands)

        # A reader takes longer over the next steps than the mail server takes to start.
        if "aiosmtpd" in commands:
            eventually(lambda: is_listening(mail_port))

        # An email takes a moment, and looking for it again changes nothing.
        if commands == "lastmail\n":
            mails += 1
            deadline = time.monotonic() + DEADLINE_SECONDS
            while masked(printed) != masked(shown) and time.monotonic() < deadline:
                status, printed = shell.run(commands)

        assert masked(printed) == masked(shown), commands
        assert status == 0, commands
    assert mails == 2
