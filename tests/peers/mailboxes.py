"""An SMTP server on loopback that keeps what it receives."""

import email
import email.policy

from aiosmtpd.controller import Controller
from loopback import DEADLINE_SECONDS, eventually, free_port


class Mailbox:
    """An SMTP server. It answers with `refusals` first."""

    def __init__(self, **options):
        self.messages = []
        self.refusals = []
        self.clients = set()
        self.controller = Controller(
            self,
            hostname="127.0.0.1",
            port=free_port(),
            ready_timeout=DEADLINE_SECONDS,
            **options,
        )
        self.controller.start()

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(
            envelope.content, policy=email.policy.default
        )
        self.messages.append(message)
        self.clients.add(session.peer)
        if self.refusals:
            return self.refusals.pop(0)
        return "250 OK"

    def config(self, tls="none"):
        return (
            "[smtp]\n"
            "host = 'localhost'\n"
            f"port = {self.controller.port}\n"
            f"tls = '{tls}'\n"
            "from = 'xsieve <x@example.org>'\n"
        )

    def wait(self, number):
        return eventually(lambda: self.messages[number:])[0]

    def text(self, number):
        return self.wait(number).get_body("plain").get_content()
