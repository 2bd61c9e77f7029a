"""Made-up machines, and what node_exporter would say of them minute by minute."""

from collections import Counter

GIB = 2**30
CORES = 4
HEALTHY = {
    "memory used": 0.4,
    "swap size": 8 * GIB,
    "swap used": 0.1,
    "load per core": 0.5,
    "busy": 0.3,
    "iowait": 0.01,
    "major faults a second": 2,
    "kills a minute": 0,
    "/var used": 0.5,
    "/var inodes": 0.2,
    "/data used": 0.4,
    "/data growth an hour": 0,
    "sda operations a second": 50,
    "sda latency": 0.004,
    "sda in progress": 0,
    "eth0 errors": 0,
    "cron failed": 0,
    "md1 active": 2,
    "temp1": 55,
    "temp2": 40,
    "offset": 0.001,
    "synchronised": 1,
    # A scrape is "good", "lost" on its way, or finds the machine "off".
    "scrape": "good",
    "failed collectors": (),
}


def series(metric, **labels):
    """Names a series in a way that can be a key."""
    return metric, tuple(labels.items())


def series_text(metric, labels):
    pairs = ",".join(f'{name}="{value}"' for name, value in labels)
    return f"{metric}{{{pairs}}}"


def exposition(samples):
    lines = [f"{series_text(*name)} {value}\n" for name, value in samples.items()]
    return "".join(lines).encode()


def filesystem(mountpoint, device, fstype, used, inodes=0.2, readonly=0):
    """Root has 5 GiB beside the 100 that users have."""
    labels = {"device": device, "fstype": fstype, "mountpoint": mountpoint}
    available = round(100 * GIB * (1 - used))
    values = {
        "size_bytes": 105 * GIB,
        "free_bytes": available + 5 * GIB,
        "avail_bytes": available,
        "files": 1_000_000,
        "files_free": round(1_000_000 * (1 - inodes)),
        "readonly": readonly,
    }
    return {
        series(f"node_filesystem_{name}", **labels): value
        for name, value in values.items()
    }


def raid(device, active):
    return {
        series("node_md_disks_required", device=device): 2,
        series("node_md_disks", device=device, state="active"): active,
        series("node_md_disks", device=device, state="failed"): 2 - active,
    }


class Machine:
    """Each change is `(from a minute, until a minute, settings)`."""

    def __init__(self, *changes, first_minute=0):
        self.changes = changes
        self.first_minute = first_minute

    def settings_at(self, minute):
        settings = dict(HEALTHY)
        for start, end, changed in self.changes:
            assert set(changed) <= set(HEALTHY)
            if start <= minute < end:
                settings.update(changed)
        return settings

    def scrapes(self, last_minute):
        """Gives each minute's samples, or else "lost" or "off".

        Before minute 0 there is a scrape every five minutes.
        """
        self.counters = Counter({series("node_vmstat_oom_kill"): 3})
        self.booted = self.first_minute - 10_000
        self.growth = 0
        scrapes = {}
        for minute in range(self.first_minute, last_minute + 1):
            now = self.settings_at(minute)
            if now["scrape"] == "off":
                self.counters.clear()
                self.booted = minute
            else:
                self.count_a_minute(now)

            if now["scrape"] != "good":
                scrapes[minute] = now["scrape"]
            elif minute >= 0 or minute % 5 == 0:
                scrapes[minute] = self.samples(minute, now)
        return scrapes

    def count_a_minute(self, now):
        def add(metric, per_second, **labels):
            self.counters[series(metric, **labels)] += 60 * per_second

        shares = {
            "user": now["busy"] - 0.02,
            "system": 0.02,
            "iowait": now["iowait"],
            "idle": 1 - now["busy"] - now["iowait"],
        }
        for cpu in range(CORES):
            for mode, share in shares.items():
                add("node_cpu_seconds_total", share, cpu=cpu, mode=mode)
        add("node_vmstat_pgmajfault", now["major faults a second"])
        add("node_vmstat_oom_kill", now["kills a minute"] / 60)

        # The loop device is always slow.
        sda = ("sda", now["sda operations a second"], now["sda latency"])
        for device, operations, latency in [sda, ("loop0", 10, 0.9)]:
            for kind in ["read", "write"]:
                count = operations / 2
                add(f"node_disk_{kind}s_completed_total", count, device=device)
                add(
                    f"node_disk_{kind}_time_seconds_total",
                    count * latency,
                    device=device,
                )

        # Nothing ever crosses eth1.
        for device, packets in [("eth0", 1000), ("eth1", 0)]:
            errors = packets * now["eth0 errors"]
            for way in ["receive", "transmit"]:
                add(f"node_network_{way}_packets_total", packets, device=device)
                add(f"node_network_{way}_errs_total", errors, device=device)

        if now["/data growth an hour"]:
            self.growth += now["/data growth an hour"] / 60
        else:
            self.growth = 0

    def samples(self, minute, now):
        wobble = 0.02 * (minute % 3 - 1)
        of_the_host = {
            "node_time_seconds": 1e9 + 60 * minute,
            "node_boot_time_seconds": 1e9 + 60 * self.booted,
            "node_load5": CORES * (now["load per core"] + wobble),
            "node_memory_MemTotal_bytes": 64 * GIB,
            "node_memory_MemAvailable_bytes": 64 * GIB * (1 - now["memory used"]),
            "node_memory_SwapTotal_bytes": now["swap size"],
            "node_memory_SwapFree_bytes": now["swap size"] * (1 - now["swap used"]),
            "node_timex_offset_seconds": now["offset"],
            "node_timex_sync_status": now["synchronised"],
            "node_timex_maxerror_seconds": 0.02 if now["synchronised"] else 16,
        }
        samples = {series(metric): value for metric, value in of_the_host.items()}
        samples |= self.counters
        samples |= self.storage(now)

        for state, value in [("failed", 1), ("active", 0)]:
            unit = series("node_systemd_unit_state", name="cron.service", state=state)
            samples[unit] = int(value == now["cron failed"])

        # Only the first sensor knows its critical temperature.
        for sensor, critical in [("temp1", 100), ("temp2", 0)]:
            labels = {"chip": "coretemp", "sensor": sensor}
            samples[series("node_hwmon_temp_celsius", **labels)] = now[sensor]
            samples[series("node_hwmon_temp_crit_celsius", **labels)] = critical
        package = {"chip": "coretemp", "label": "Package 0", "sensor": "temp1"}
        samples[series("node_hwmon_sensor_label", **package)] = 1

        return {
            (metric, labels): value
            for (metric, labels), value in samples.items()
            if not metric.startswith(now["failed collectors"])
        }

    def storage(self, now):
        data_used = now["/data used"] + self.growth
        return {
            **filesystem(
                "/var", "/dev/md0", "ext4", now["/var used"], now["/var inodes"]
            ),
            **filesystem("/data", "/dev/md1", "xfs", data_used),
            # These are full by design.
            **filesystem("/tmp", "tmpfs", "tmpfs", 0.99, 0.99),
            **filesystem("/image", "/dev/loop0", "ext4", 0.99, 0.99),
            **filesystem("/archive", "/dev/sdb1", "ext4", 0.99, 0.99, readonly=1),
            **raid("md0", 2),
            **raid("md1", now["md1 active"]),
            series("node_disk_io_now", device="sda"): now["sda in progress"],
        }
