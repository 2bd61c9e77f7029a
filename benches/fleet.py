"""The workload of scale.py, cluster.py and soak.py: hosts of 500 bytes, and ten subscriptions for each."""

from collections.abc import Iterable
from random import Random

from loopback import Server

VIEW = {"split": "/c/h", "key": "@n"}
USERS, LIMITS = 100, range(1, 11)
# A host with these loads has no alert, one, and all ten.
CALM, BUSY, BURNING = 0.5, 1.5, 99.0
NEVER = {"schedule": "0 0 29 2 *"}


def host(number: int, load: float, dice: Random) -> str:
    metrics = "".join(
        f'<m name="metric_{own:02}" val="{dice.uniform(100, 999):.2f}"/>'
        for own in range(14)
    )
    return f'<h n="h{number}" load="{load}">{metrics}</h>'


def snapshot(loads: Iterable[tuple[int, float]], dice: Random) -> bytes:
    return (
        f"<c>{''.join(host(number, load, dice) for number, load in loads)}</c>".encode()
    )


def subscribe(
    server: Server, hosts: int, profile: dict[str, str], channel: dict[str, str]
) -> None:
    server.call("PUT /views/v", VIEW)
    for user in range(USERS):
        own = range(user, hosts, USERS)
        xpaths = [
            f"/c/h[@n = 'h{number}'][@load > {limit}]"
            for number in own
            for limit in LIMITS
        ]
        server.subscriber(f"u{user}", profile, channel, "v", xpaths)
