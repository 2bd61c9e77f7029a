"""Jabber, at a real Prosody, with slixmpp as the person."""

import asyncio
import re
import subprocess
import threading

import pytest
import requests
import slixmpp
from conftest import QUICK_RETRIES, eventually, free_port, is_listening, link_in

ROOM = "ops@rooms.localhost"


class Prosody:
    def __init__(self, folder, certificate):
        self.port, self.crt, self.file = free_port(), certificate[0], folder / "prosody.cfg.lua"
        self.file.write_text(f"""
            run_as_root = true; daemonize = false; data_path = "{folder}"; log = {{ error = "*console" }}
            interfaces = {{ "127.0.0.1" }}; c2s_ports = {{ {self.port} }}; c2s_require_encryption = false
            modules_enabled = {{ "roster", "saslauth", "tls", "ping" }}; modules_disabled = {{ "s2s" }}
            certificates = "{self.crt.parent}"; authentication = "internal_hashed"
            VirtualHost "localhost"
            Component "rooms.localhost" "muc"
            muc_room_locking = false""")
        for name in ("alerts", "ada"):
            command = ["prosodyctl", "--config", self.file, "register", name, "localhost", "right"]
            subprocess.run(command, check=True, capture_output=True)
        self.start()

    def start(self):
        self.process = subprocess.Popen(["prosody", "--config", self.file], stdout=subprocess.DEVNULL)
        eventually(lambda: is_listening(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def config(self, password="right", tls="starttls"):
        account = f"jid = 'alerts@localhost'\npassword = '{password}'"
        return f"{QUICK_RETRIES}[xmpp]\n{account}\nhost = '127.0.0.1'\nport = {self.port}\ntls = '{tls}'"


class Person:
    def __init__(self, prosody):
        self.heard, self.loop = [], asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self.arrive(prosody), self.loop).result(30)

    async def arrive(self, prosody):
        self.client = slixmpp.ClientXMPP("ada@localhost", "right")
        self.client.enable_direct_tls = False
        self.client.ssl_context.load_verify_locations(prosody.crt)
        self.client.register_plugin("xep_0045")
        self.client.add_event_handler("message", lambda message: self.heard.append(message["body"]))
        self.client.connect("127.0.0.1", prosody.port)
        await self.client.wait_until("session_start")
        self.client.send_presence()
        await self.client.plugin["xep_0045"].join_muc_wait(slixmpp.JID(ROOM), "ada", maxchars=0)

    def say(self, to, text, kind="chat"):
        self.loop.call_soon_threadsafe(lambda: self.client.send_message(to, text, mtype=kind))

    def hears(self, part):
        return eventually(lambda: next((text for text in self.heard if part in text), None))


@pytest.fixture
def prosody(tmp_path, certificate):
    server = Prosody(tmp_path, certificate)
    yield server
    server.kill()


@pytest.mark.parametrize(
    ("address", "form", "reply_to", "kind"),
    [("ada@localhost", "direct", "alerts@localhost", "chat"), (ROOM, "room", ROOM, "groupchat")],
)
def test_a_reply_acknowledges(start, prosody, address, form, reply_to, kind):
    ada, broker = Person(prosody), start(prosody.config(), SSL_CERT_FILE=str(prosody.crt))
    token = broker.ok("POST /users", {"name": "ada"})["token"]
    broker.subscribe({"kind": "xmpp", "address": address, "format": form}, token)
    requests.post(link_in(ada.hears("/confirm/"), "confirm")).raise_for_status()
    broker.publish("wn03")
    code = re.search(r"wn03: load = 9 .*\[ack (\w+)\]", ada.hears("wn03"))[1]
    ada.say(reply_to, "ack 00000", kind)
    ada.hears("No open alert")
    ada.say(reply_to, f"ACK {code} looking", kind)
    ada.hears("Acknowledged Load: wn03")
    assert broker.ok("GET /alerts", token=token)["items"][0]["acknowledgement"]["comment"].startswith("looking")


def test_it_recovers_after_the_server_is_killed(start, prosody):
    broker = start(prosody.config(tls="none"))
    broker.subscribe({"kind": "xmpp", "address": "ada@localhost"})
    broker.publish("first")
    broker.delivery(lambda delivery: delivery["state"] == "delivered")
    prosody.kill()
    broker.publish("first", "second")
    broker.delivery(lambda delivery: delivery["state"] == "pending" and delivery["attempts"])
    prosody.start()
    Person(prosody).hears("second")


def test_a_wrong_password_certificate_or_address_is_a_clear_error(start, prosody):
    def reply(config, address="ada@localhost", **environment):
        broker = start(config, **environment)
        return broker.ok(f"POST /channels/{broker.subscribe({'kind': 'xmpp', 'address': address})['id']}/test")[
            "attempts"
        ][0]["reply"]

    assert "check xmpp.password" in reply(prosody.config("wrong"), SSL_CERT_FILE=str(prosody.crt))
    assert "certificate" in reply(prosody.config())
    assert "bounced" in reply(prosody.config(tls="none"), "nobody@localhost")
