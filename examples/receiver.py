"""Receives xsieve's webhooks, and prints a line for each item of a report.

    WEBHOOK_SECRET=whsec_... python3 receiver.py --port 9000

It listens on this machine only. To take calls from another, put a proxy with TLS before it.
"""

import argparse
import base64
import hmac
import json
import os
import sys
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

TOLERANCE_SECONDS = 5 * 60
MAX_BODY_BYTES = 16 * 1024 * 1024
REMEMBERED_IDS = 100_000


def handle_report(report: dict[str, Any]) -> None:
    """Put your own work here. If it raises, xsieve sends the report again."""
    for item in report["items"]:
        fields = {name: item.get(name) for name in ("status", "view", "scope", "key")}
        print(json.dumps(fields), flush=True)


def is_signed(key: bytes, content: bytes, signatures: str) -> bool:
    """There are two signatures while a secret is being replaced, and either will do."""
    expected = b"v1," + base64.b64encode(hmac.digest(key, content, "sha256"))
    # The time that `==` takes would show how much of a guess is right.
    return any(
        hmac.compare_digest(expected, signature)
        for signature in signatures.encode().split()
    )


def is_recent(timestamp: str) -> bool:
    try:
        return abs(int(time.time()) - int(timestamp)) <= TOLERANCE_SECONDS
    except ValueError:
        return False


class Receiver(HTTPServer):
    """It takes one call at a time, so a repeat cannot overtake the first attempt."""

    def __init__(self, port: int, key: bytes) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.key = key
        # Unlike a set, a dictionary knows which of its keys is the oldest.
        self.handled_ids: dict[str, None] = {}

    def remember(self, report_id: str) -> None:
        self.handled_ids[report_id] = None
        if len(self.handled_ids) > REMEMBERED_IDS:
            oldest = next(iter(self.handled_ids))
            del self.handled_ids[oldest]


class Handler(BaseHTTPRequestHandler):
    server: Receiver
    # A caller that stalls must not hold up the others for ever.
    timeout = 10

    def do_POST(self) -> None:
        status, words = self.receive()
        reply = words.encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def receive(self) -> tuple[HTTPStatus, str]:
        """Returns the reply, which xsieve shows in its list of deliveries."""
        try:
            length = int(self.headers.get("Content-Length", ""))
        except ValueError:
            return HTTPStatus.LENGTH_REQUIRED, "Content-Length is no number"
        if not 0 <= length <= MAX_BODY_BYTES:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "the length is out of range"
        body = self.rfile.read(length)

        report_id = self.headers.get("webhook-id", "")
        timestamp = self.headers.get("webhook-timestamp", "")
        signatures = self.headers.get("webhook-signature", "")
        content = f"{report_id}.{timestamp}.".encode() + body
        if not is_signed(self.server.key, content, signatures):
            return HTTPStatus.UNAUTHORIZED, "the signature is wrong"
        if not is_recent(timestamp):
            return HTTPStatus.UNAUTHORIZED, "the timestamp is too far from now"

        # A repeat is a success too, or xsieve would go on sending it.
        if report_id in self.server.handled_ids:
            return HTTPStatus.OK, "handled before"
        handle_report(json.loads(body))
        self.server.remember(report_id)
        return HTTPStatus.OK, "handled"


def key_from_environment() -> bytes:
    secret = os.environ.get("WEBHOOK_SECRET", "")
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if not key or not secret.startswith("whsec_"):
        sys.exit("Set WEBHOOK_SECRET to the channel's secret, which starts with whsec_")
    return key


def main() -> None:
    parser = argparse.ArgumentParser(description="Receives xsieve's webhooks.")
    parser.add_argument("--port", type=int, default=9000)
    arguments = parser.parse_args()
    with Receiver(arguments.port, key_from_environment()) as receiver:
        receiver.serve_forever()


if __name__ == "__main__":
    main()
