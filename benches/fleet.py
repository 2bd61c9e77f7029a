"""The workload of costs.py, scale.py, cluster.py and soak.py.

It has hosts of 500 bytes, and ten subscriptions for each.
"""

from collections.abc import Iterable
from random import Random

from loopback import Server

VIEW = {"split": "/c/h", "key": "@n"}
USERS = 100
LIMITS = range(1, 11)
# A host with these loads has no alert, one, and all ten.
CALM = 0.5
BUSY = 1.5
BURNING = 99.0
NEVER = {"schedule": "0 0 29 2 *"}


def host(number: int, load: float, dice: Random) -> str:
    metrics = ""
    for metric in range(14):
        metrics += f'<m name="metric_{metric:02}" val="{dice.uniform(100, 999):.2f}"/>'
    return f'<h n="h{number}" load="{load}">{metrics}</h>'


def snapshot(loads: Iterable[tuple[int, float]], dice: Random) -> bytes:
    hosts = "".join(host(number, load, dice) for number, load in loads)
    return f"<c>{hosts}</c>".encode()


def xpaths_of(hosts: Iterable[int]) -> list[str]:
    return [
        f"/c/h[@n = 'h{number}'][@load > {limit}]"
        for number in hosts
        for limit in LIMITS
    ]


def subscribe(
    server: Server,
    hosts: int,
    profile: dict[str, str],
    channel: dict[str, str],
    mode: str = "snapshot",
) -> None:
    server.call("PUT /views/v", {**VIEW, "mode": mode})
    for user in range(USERS):
        xpaths = xpaths_of(range(user, hosts, USERS))
        server.subscriber(f"u{user}", profile, channel, "v", xpaths)
