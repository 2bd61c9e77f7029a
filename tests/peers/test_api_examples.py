"""The examples of the API's page work as written, with curl and the example receiver."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import requests
from brokers import ROOT
from loopback import eventually, free_port, is_listening
from pasting import blocks, environment_for, paste, sections
from standardwebhooks import Webhook

PAGE = sections((ROOT / "docs/api.md").read_text(), "##")
CURL = PAGE["Examples with curl"]
WEBHOOKS = PAGE["Receiving webhooks"]
RECEIVER = [sys.executable, ROOT / "examples/receiver.py"]
SECRET = "whsec_" + "A" * 32
OTHER_SECRET = "whsec_" + "B" * 32
BODY = '{"items": [{"status": "matched", "key": "wn03"}]}'
END_OF_EXAMPLE = "--- end of example ---"


def json_values(text):
    """Reads values that follow one another."""
    values = []
    while text := text.lstrip():
        value, end = json.JSONDecoder().raw_decode(text)
        values.append(value)
        text = text[end:]
    return values


def assert_fits(printed, real):
    """The page may leave out an object's fields, and write `…` for any text."""
    if isinstance(printed, dict):
        for name, value in printed.items():
            assert_fits(value, real[name])
    elif isinstance(printed, list):
        for printed_item, real_item in zip(printed, real, strict=True):
            assert_fits(printed_item, real_item)
    elif isinstance(printed, str):
        pattern = ".+".join(map(re.escape, printed.split("…")))
        assert re.fullmatch(pattern, real, re.DOTALL)
    else:
        assert printed == real


def check_curl_examples(broker):
    """Runs them in one shell, and compares each output with the block below it."""
    example = r"^```sh\n(.*?)^```\n(?:```(json|text)\n(.*?)^```)?"
    examples = re.findall(example, CURL, re.DOTALL | re.MULTILINE)
    assert len(examples) == CURL.count("```sh")

    script = "".join(f"{code}echo {END_OF_EXAMPLE}\n" for code, _, _ in examples)
    *outputs, _ = paste(broker, script).split(f"{END_OF_EXAMPLE}\n")
    for (_, kind, printed), output in zip(examples, outputs, strict=True):
        if kind == "json":
            assert_fits(json_values(printed), json_values(output))
        else:
            assert output == printed


@contextmanager
def receiving(command, port, environment, output):
    """Runs a receiver, and gives a function that returns the lines it has printed."""
    with output.open("w") as file:
        process = subprocess.Popen(
            command, cwd=ROOT, env=environment, stdout=file, start_new_session=True
        )
    try:
        eventually(lambda: is_listening(port))
        yield lambda: output.read_text().splitlines()
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_the_examples_work_as_written_and_reach_the_receiver(start, tmp_path):
    [configuration] = blocks(WEBHOOKS, "toml")
    broker = start(f"watch_host = false\n{configuration}")
    check_curl_examples(broker)

    port = free_port()
    starting, subscribing = blocks(WEBHOOKS, "sh")
    command = ["bash", "-ec", starting.replace("9000", str(port))]
    environment = environment_for(broker)
    [printed] = blocks(WEBHOOKS, "text")
    with receiving(command, port, environment, tmp_path / "output") as lines:
        paste(broker, subscribing)
        eventually(lambda: sorted(lines()) == printed.splitlines())

        # A replay has the same id, and after a rotation it has two signatures.
        def replies():
            delivery = broker.delivery(lambda it: it["channel_label"] == "receiver")
            return delivery["id"], [
                attempt["reply"] for attempt in delivery["attempts"]
            ]

        eventually(lambda: replies()[1])
        broker.command("channels", "rotate", "receiver")
        broker.command("deliveries", "--retry", replies()[0])
        eventually(lambda: any("handled before" in reply for reply in replies()[1]))
        assert sorted(lines()) == printed.splitlines()


def signed(secret=SECRET, age=timedelta(0)):
    """Returns the headers that the standard's own library gives to `BODY`."""
    time = datetime.now(UTC) - age
    return {
        "webhook-id": "msg_1",
        "webhook-timestamp": str(int(time.timestamp())),
        "webhook-signature": Webhook(secret).sign("msg_1", time, BODY),
    }


def test_the_receiver_takes_only_what_is_signed_and_recent_and_only_once(tmp_path):
    port = free_port()
    command = [*RECEIVER, "--port", str(port)]
    environment = {**os.environ, "WEBHOOK_SECRET": SECRET}

    def post(headers, body=BODY):
        url = f"http://127.0.0.1:{port}/"
        reply = requests.post(url, body, headers=headers, timeout=60)
        return reply.status_code, reply.text

    forged = (401, "the signature is wrong")
    untimely = (401, "the timestamp is too far from now")
    with receiving(command, port, environment, tmp_path / "output") as lines:
        assert post({}) == forged
        assert post(signed(OTHER_SECRET)) == forged
        assert post(signed(), BODY.replace("wn03", "wn04")) == forged
        assert post({**signed(), "webhook-id": "msg_2"}) == forged
        assert post({**signed(), "webhook-signature": "v1,é"}) == forged
        assert post(signed(age=timedelta(minutes=6))) == untimely
        assert post(signed(age=timedelta(minutes=-7))) == untimely
        assert lines() == []

        # The refused calls had this id too, and must not have used it up.
        assert post(signed(age=timedelta(minutes=3))) == (200, "handled")
        assert post(signed()) == (200, "handled before")
        assert [json.loads(line)["key"] for line in lines()] == ["wn03"]


@pytest.mark.parametrize("secret", ["", "null", "whsec_", "whsec_?"])
def test_the_receiver_does_not_start_without_a_secret(secret):
    done = subprocess.run(
        [*RECEIVER, "--port", "0"],
        env={**os.environ, "WEBHOOK_SECRET": secret},
        capture_output=True,
        text=True,
        check=False,
        timeout=60,
    )
    assert done.returncode == 1
    assert "Set WEBHOOK_SECRET" in done.stderr
