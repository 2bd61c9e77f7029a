//! The counters in Linux's `/proc` that sysinfo does not give. Another system has none of them.

use std::path::Path;

/// A file that is absent holds no counters.
pub(super) fn read(name: &str) -> String {
    std::fs::read_to_string(Path::new("/proc").join(name)).unwrap_or_default()
}

fn numbers_in(text: &str) -> Option<Vec<u64>> {
    let words = text.split_whitespace();
    words.map(|word| word.parse().ok()).collect()
}

/// Gives the rest of the line that starts with this word.
fn line_of<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    let mut lines = text.lines().filter_map(|line| line.split_once(' '));
    let (_, rest) = lines.find(|(first, _)| *first == word)?;
    Some(rest)
}

/// Gives one counter of `/proc/vmstat`.
pub(super) fn memory_counter(vmstat: &str, name: &str) -> Option<u64> {
    line_of(vmstat, name)?.parse().ok()
}

/// The time of all processors since the machine started.
#[derive(Clone, Copy, Default)]
pub(super) struct CpuTicks {
    iowait: u64,
    total: u64,
}

impl CpuTicks {
    /// Reads `/proc/stat`.
    pub fn parse(stat: &str) -> Option<Self> {
        let ticks = numbers_in(line_of(stat, "cpu")?)?;
        Some(Self {
            iowait: *ticks.get(4)?,
            // The later columns are guests' time, which the first two include.
            total: ticks.iter().take(8).sum(),
        })
    }

    /// The kernel's count of iowait can fall, which `rate()` would take for a reset. So the share
    /// is worked out here.
    pub fn iowait_percent_since(self, earlier: Self) -> f64 {
        let iowait = self.iowait.saturating_sub(earlier.iowait);
        let total = self.total.saturating_sub(earlier.total);
        100.0 * iowait.min(total) as f64 / total.max(1) as f64
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct Drive<'t> {
    pub name: &'t str,
    /// The reads and writes that are complete.
    pub operations: u64,
    /// How long those took together.
    pub wait_ms: u64,
    pub in_progress: u64,
}

impl<'t> Drive<'t> {
    /// Reads a line of `/proc/diskstats`.
    pub fn parse(line: &'t str) -> Option<Self> {
        let name = line.split_whitespace().nth(2)?;
        let (_, counters) = line.split_once(name)?;
        let counters = numbers_in(counters)?;
        let [reads, _, _, read_ms, writes, _, _, write_ms, in_progress] =
            *counters.first_chunk()?;
        Some(Self {
            name,
            operations: reads.saturating_add(writes),
            wait_ms: read_ms.saturating_add(write_ms),
            in_progress,
        })
    }

    /// Partitions, images, disks in memory and drives for removable media are not.
    pub fn is_whole_disk(&self) -> bool {
        let kind = self.name.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_virtual = ["loop", "ram", "zram", "sr", "fd"].contains(&kind);
        !is_virtual && Path::new("/sys/block").join(self.name).exists()
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct Interface<'t> {
    pub name: &'t str,
    /// Those in both directions, with the faulty ones.
    pub packets: u64,
    pub errors: u64,
}

impl<'t> Interface<'t> {
    /// Reads a line of `/proc/net/dev`.
    pub fn parse(line: &'t str) -> Option<Self> {
        let (name, counters) = line.rsplit_once(':')?;
        let counters = numbers_in(counters)?;
        let (received, sent) = counters.split_at_checked(8)?;
        let both_ways = |column: usize| received[column].checked_add(*sent.get(column)?);

        let errors = both_ways(2)?;
        Some(Self {
            name: name.trim(),
            packets: both_ways(1)?.saturating_add(errors),
            errors,
        })
    }

    /// Loopback has no errors, and containers' links come and go.
    pub fn is_worth_watching(&self) -> bool {
        self.name != "lo" && !self.name.starts_with("veth")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn iowait_is_a_share_of_the_time_between_two_polls_even_if_its_count_falls() {
        let ticks = |stat| CpuTicks::parse(stat).unwrap();
        let first = ticks("cpu  100 0 50 800 50 0 0 0 70 0\ncpu0 1 1 1 1 1 1 1 1 1 1\n");
        let second = ticks("cpu  150 0 50 900 100 0 0 0 120 0\n");
        let third = ticks("cpu  150 0 50 1000 99 0 0 0 120 0\n");
        assert_eq!(second.iowait_percent_since(first), 25.0);
        assert_eq!(third.iowait_percent_since(second), 0.0);
        assert!(CpuTicks::parse("").is_none());
    }

    #[test]
    fn a_counter_of_memory_goes_by_its_whole_name() {
        let vmstat = "pgmajfault_s 1\npgmajfault 8065\n";
        assert_eq!(memory_counter(vmstat, "pgmajfault"), Some(8065));
        assert_eq!(memory_counter(vmstat, "oom_kill"), None);
    }

    #[test]
    fn a_drive_adds_its_reads_and_writes() {
        let expected = Drive {
            name: "sda",
            operations: 30,
            wait_ms: 700,
            in_progress: 2,
        };
        let line = "   8       0 sda 10 1 80 300 20 1 160 400 2 650 700 0 0 0 0";
        assert_eq!(Drive::parse(line), Some(expected));
        assert_eq!(Drive::parse("   8       1 sda1 10 80 20 160"), None);
    }

    #[test]
    fn an_interface_adds_both_directions() {
        let expected = Interface {
            name: "eth0",
            packets: 155,
            errors: 5,
        };
        let line = "  eth0:9000 100 2 7 0 0 0 0 4000 50 3 7 0 0 0 0";
        assert_eq!(Interface::parse(line), Some(expected));
        assert_eq!(Interface::parse("Inter-|   Receive   |  Transmit"), None);
    }
}
