"""A clock that stands still for a broker, until the test moves it."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

MINUTE_ZERO = datetime(2030, 1, 1, 14, tzinfo=UTC)


def libfaketime():
    return str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")))


class MovedClock:
    def __init__(self, folder, minute=0):
        self.file = folder / "clock"
        self.go_to(minute)
        self.environment = {
            "TZ": "UTC",
            "LD_PRELOAD": libfaketime(),
            "FAKETIME_TIMESTAMP_FILE": str(self.file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }

    def go_to(self, minute):
        time = MINUTE_ZERO + timedelta(minutes=minute)
        upcoming = self.file.with_name("upcoming")
        upcoming.write_text(f"{time:%Y-%m-%d %H:%M:%S}")
        upcoming.replace(self.file)
