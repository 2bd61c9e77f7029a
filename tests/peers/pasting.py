"""Reading a page of the manual, and running its commands as a reader would."""

import os
import re
import subprocess

from brokers import ADMIN, ROOT, XSIEVE


def blocks(text, kind):
    """Returns the fenced blocks of one kind, such as `sh`."""
    return re.findall(rf"^```{kind}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


def sections(text, marks):
    """Returns the text under each heading of one level, such as `##`, by its title."""
    parts = re.split(rf"^{marks} (.*)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def environment_for(broker):
    """A reader has `xsieve` on their path, and the broker's address and a token."""
    programs = broker.folder / "bin"
    if not programs.exists():
        programs.mkdir()
        (programs / "xsieve").symlink_to(os.path.abspath(XSIEVE))
    return {
        **os.environ,
        "PATH": f"{programs}:{os.environ['PATH']}",
        "XSIEVE_URL": broker.url,
        "XSIEVE_TOKEN": ADMIN,
    }


def paste(broker, script):
    """Runs commands in a shell that stops at a failure, and returns their output."""
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=ROOT,
        env=environment_for(broker),
        capture_output=True,
        text=True,
        check=False,
        timeout=120,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
