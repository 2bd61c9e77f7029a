"""Prosody on loopback, and a person who chats through it."""

import asyncio
import subprocess
import threading

import slixmpp
from brokers import QUICK_RETRIES
from loopback import eventually, free_port, is_listening

ROOM_WAS_MADE = 201


class Prosody:
    def __init__(self, folder, certificate):
        self.port = free_port()
        self.crt = certificate[0]
        self.file = folder / "prosody.cfg.lua"
        self.file.write_text(f"""
            run_as_root = true
            daemonize = false
            data_path = "{folder}"
            log = {{ error = "*console" }}
            interfaces = {{ "127.0.0.1" }}
            c2s_ports = {{ {self.port} }}
            c2s_require_encryption = false
            modules_enabled = {{ "roster", "saslauth", "tls", "ping" }}
            modules_disabled = {{ "s2s" }}
            certificates = "{self.crt.parent}"
            authentication = "internal_hashed"
            VirtualHost "localhost"
            Component "rooms.localhost" "muc"
            Component "closed.localhost" "muc"
            restrict_room_creation = true""")
        for name in ("alerts", "ada"):
            command = ["prosodyctl", "--config", self.file]
            command += ["register", name, "localhost", "right"]
            subprocess.run(command, check=True, capture_output=True)
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            ["prosody", "--config", self.file], stdout=subprocess.DEVNULL
        )
        eventually(lambda: is_listening(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def config(self, password="right", tls="starttls"):
        account = f"jid = 'alerts@localhost'\npassword = '{password}'"
        return (
            f"{QUICK_RETRIES}[xmpp]\n"
            f"{account}\n"
            "host = '127.0.0.1'\n"
            f"port = {self.port}\n"
            f"tls = '{tls}'"
        )


class Person:
    def __init__(self, prosody):
        self.heard = []
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()
        asyncio.run_coroutine_threadsafe(self.arrive(prosody), self.loop).result(30)

    async def arrive(self, prosody):
        self.client = slixmpp.ClientXMPP("ada@localhost", "right")
        self.client.enable_direct_tls = False
        self.client.ssl_context.load_verify_locations(prosody.crt)
        self.client.register_plugin("xep_0045")
        self.client.add_event_handler(
            "message", lambda message: self.heard.append(message["body"])
        )
        self.client.connect("127.0.0.1", prosody.port)
        await self.client.wait_until("session_start")
        self.client.send_presence()

    def enter(self, room):
        """Enters a room, and returns whether that made it.

        A new room is then unlocked, as a chat program would do.
        """

        async def enter():
            rooms = self.client.plugin["xep_0045"]
            presence, *_ = await rooms.join_muc_wait(
                slixmpp.JID(room), "ada", maxchars=0
            )
            is_new = ROOM_WAS_MADE in presence["muc"]["status_codes"]
            if is_new:
                form = self.client.plugin["xep_0004"].make_form("submit")
                await rooms.set_room_config(slixmpp.JID(room), form)
            return is_new

        return asyncio.run_coroutine_threadsafe(enter(), self.loop).result(30)

    def say(self, to, text, kind="chat"):
        self.loop.call_soon_threadsafe(
            lambda: self.client.send_message(to, text, mtype=kind)
        )

    def hears(self, part):
        found = eventually(lambda: [text for text in self.heard if part in text])
        return found[0]
