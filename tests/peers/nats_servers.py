"""nats-server on loopback, a cable between two of them, and a client."""

import asyncio
import json
import os
import re
import socket
import subprocess
import threading
from contextlib import suppress

import nats
from loopback import DEADLINE_SECONDS, eventually, free_port, is_listening

PROGRAM = os.environ.get("NATS_SERVER", "/usr/sbin/nats-server")


class NatsServer:
    def __init__(self, folder, domain, more=""):
        self.domain = domain
        self.port = free_port()
        self.file = folder / f"{domain}.conf"
        jetstream = f'jetstream {{ store_dir: "{folder / domain}", domain: {domain} }}'
        self.file.write_text(
            f"server_name: {domain}\n"
            f"listen: 127.0.0.1:{self.port}\n"
            f"{jetstream}\n"
            f"{more}\n"
        )
        self.url = f"nats://localhost:{self.port}"
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [PROGRAM, "-c", self.file], stderr=subprocess.DEVNULL
        )
        eventually(lambda: is_listening(self.port))

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def version(self):
        printed = subprocess.check_output([PROGRAM, "--version"], text=True)
        version = re.search(r"(\d+)\.(\d+)", printed)
        return int(version[1]), int(version[2])

    def connect(self):
        return nats.connect(self.url, connect_timeout=DEADLINE_SECONDS)

    def use(self, work):
        """Awaits `work(jetstream)`."""

        async def connected():
            async with await self.connect() as client:
                return await work(client.jetstream(timeout=DEADLINE_SECONDS))

        return asyncio.run(connected())

    def ask(self, api, request=None):
        """Calls JetStream's API in plain JSON.

        A client's types would leave out the fields that they do not know.
        """

        async def connected():
            async with await self.connect() as client:
                reply = await client.request(
                    f"$JS.API.{api}",
                    json.dumps(request or {}).encode(),
                    timeout=DEADLINE_SECONDS,
                )
                return json.loads(reply.data)

        return asyncio.run(connected())

    def messages(self, subject):
        async def read(jetstream):
            name = await jetstream.find_stream_name_by_subject(subject)
            stream = await jetstream.stream_info(name)
            numbers = range(stream.state.first_seq, stream.state.last_seq + 1)
            return [await jetstream.get_msg(name, number) for number in numbers]

        return self.use(read)


class Cable:
    """Passes connections on to a port while plugged in, and keeps all that crossed."""

    def __init__(self, target):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.ends = []
        self.wire = []
        self.target = target
        self.port = self.listener.getsockname()[1]
        self.is_plugged = True
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            near, _ = self.listener.accept()
            if not self.is_plugged:
                near.close()
                continue
            far = socket.create_connection(("127.0.0.1", self.target))
            self.ends += [near, far]
            for ends in ((near, far), (far, near)):
                threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, sink):
        crossed = bytearray()
        self.wire.append(crossed)
        with suppress(OSError):
            while data := source.recv(1 << 16):
                crossed += data
                sink.sendall(data)

    def unplug(self):
        self.is_plugged = False
        while self.ends:
            with suppress(OSError):
                self.ends.pop().shutdown(socket.SHUT_RDWR)

    def has_carried(self, text):
        return any(text.encode() in crossed for crossed in self.wire)
