//! This machine: its load, memory, disks, network and processes.

mod kernel;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use sysinfo::{Disks, ProcessRefreshKind, ProcessesToUpdate, System};
use xsieve_broker::{Error, Fetched, Poll, Result, Source, Span, ViewSpec};
use xsieve_formats::Markup;

use kernel::{CpuTicks, Drive, Interface};

const MIB: u64 = 1 << 20;

#[derive(Default)]
pub struct Host {
    last_poll: Arc<Mutex<LastPoll>>,
}

/// It is kept between polls, as processor use is a difference.
#[derive(Default)]
struct LastPoll {
    system: Option<System>,
    ticks: CpuTicks,
}

impl Host {
    pub fn name() -> String {
        System::host_name().unwrap_or("localhost".into())
    }

    /// The view that suits this source's documents.
    pub fn view() -> ViewSpec {
        ViewSpec {
            recipe: Some("host".into()),
            stale_after: Some(Span::minutes(5)),
            ..ViewSpec::default()
        }
    }
}

#[async_trait]
impl Source for Host {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let last_poll = self.last_poll.clone();
        let xml = crate::off_thread(move || {
            let mut last_poll = last_poll.lock().unwrap_or_else(PoisonError::into_inner);
            describe(&mut last_poll).map_err(Error::unavailable_from)
        })
        .await?;
        Ok(vec![poll.data(xml, None)])
    }
}

fn describe(last_poll: &mut LastPoll) -> Result<String, sysinfo::Error> {
    let LastPoll { system, ticks } = last_poll;
    let system = match system {
        Some(system) => system,
        None => system.insert(System::new()?),
    };
    let figures = ProcessRefreshKind::nothing().with_cpu().with_memory();
    system.refresh_memory();
    system.refresh_cpu_usage();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, figures);

    let name = System::host_name().unwrap_or_default();
    let mut xml = Markup::default();
    xml.open("host").attribute("name", &name).text("\n");
    write_load(&mut xml, system)?;
    write_memory(&mut xml, system);
    write_disks(&mut xml)?;
    write_programs(&mut xml, system);
    write_cpu(&mut xml, system, ticks);
    write_kernel(&mut xml)?;
    write_drives(&mut xml);
    write_interfaces(&mut xml);
    xml.close().text("\n");
    Ok(xml.finish())
}

/// Each element has a line of its own, as people read these documents.
fn write_element(xml: &mut Markup, name: &str, attributes: &[(&str, String)]) {
    xml.text("  ").open(name);
    for (name, value) in attributes {
        xml.attribute(name, value);
    }
    xml.close().text("\n");
}

/// As in `df`, what is `reserved` counts as neither used nor free.
fn space_attributes(total: u64, free: u64, reserved: u64) -> [(&'static str, String); 3] {
    let usable = total.saturating_sub(reserved);
    let used_percent = 100.0 * usable.saturating_sub(free) as f64 / usable.max(1) as f64;
    [
        ("used_percent", format!("{used_percent:.1}")),
        ("free_mib", (free / MIB).to_string()),
        ("total_mib", (total / MIB).to_string()),
    ]
}

fn write_load(xml: &mut Markup, system: &System) -> Result<(), sysinfo::Error> {
    let load = System::load_average()?;
    let attributes = [
        ("one", format!("{:.2}", load.one)),
        ("five", format!("{:.2}", load.five)),
        ("fifteen", format!("{:.2}", load.fifteen)),
        ("cpus", system.cpus().len().to_string()),
    ];
    write_element(xml, "load", &attributes);
    Ok(())
}

fn write_memory(xml: &mut Markup, system: &System) {
    let memory = space_attributes(system.total_memory(), system.available_memory(), 0);
    write_element(xml, "memory", &memory);

    let swap = space_attributes(system.total_swap(), system.free_swap(), 0);
    write_element(xml, "swap", &swap);
}

fn write_disks(xml: &mut Markup) -> Result<(), sysinfo::Error> {
    let disks = Disks::new_with_refreshed_list()?;
    let by_mount: BTreeMap<_, _> = disks
        .iter()
        .filter(|disk| disk.total_space() > 0)
        .map(|disk| (disk.mount_point(), disk))
        .collect();

    for (mount, disk) in by_mount {
        let mut attributes = vec![("name", mount.to_string_lossy().into_owned())];
        let reserved = reserved_bytes(mount);
        attributes.extend(space_attributes(
            disk.total_space(),
            disk.available_space(),
            reserved,
        ));
        attributes.push(("device", disk.name().to_string_lossy().into_owned()));
        attributes.push(("read_only", disk.is_read_only().to_string()));
        if let Some(percent) = inodes_used_percent(mount) {
            attributes.push(("inodes_used_percent", format!("{percent:.1}")));
        }
        write_element(xml, "disk", &attributes);
    }
    Ok(())
}

/// The free space that only root may use.
#[cfg(unix)]
fn reserved_bytes(mount: &Path) -> u64 {
    let Ok(figures) = rustix::fs::statvfs(mount) else {
        return 0;
    };
    let blocks = figures.f_bfree.saturating_sub(figures.f_bavail);
    blocks.saturating_mul(figures.f_frsize)
}

#[cfg(not(unix))]
fn reserved_bytes(_: &Path) -> u64 {
    0
}

/// Some filesystems, such as Btrfs, have no fixed number of inodes.
#[cfg(unix)]
fn inodes_used_percent(mount: &Path) -> Option<f64> {
    let figures = rustix::fs::statvfs(mount).ok()?;
    if figures.f_files == 0 {
        return None;
    }
    let used = figures.f_files.saturating_sub(figures.f_ffree);
    Some(100.0 * used as f64 / figures.f_files as f64)
}

#[cfg(not(unix))]
fn inodes_used_percent(_: &Path) -> Option<f64> {
    None
}

/// The shares are of the time since the last poll.
fn write_cpu(xml: &mut Markup, system: &System, last_ticks: &mut CpuTicks) {
    let mut attributes = vec![("busy_percent", format!("{:.1}", system.global_cpu_usage()))];
    if let Some(ticks) = CpuTicks::parse(&kernel::read("stat")) {
        let percent = ticks.iowait_percent_since(*last_ticks);
        attributes.push(("iowait_percent", format!("{percent:.1}")));
        *last_ticks = ticks;
    }
    write_element(xml, "cpu", &attributes);
}

fn write_kernel(xml: &mut Markup) -> Result<(), sysinfo::Error> {
    let mut attributes = vec![("uptime_seconds", System::uptime()?.to_string())];
    let vmstat = kernel::read("vmstat");
    for (attribute, counter) in [
        ("major_faults_total", "pgmajfault"),
        ("oom_kills_total", "oom_kill"),
    ] {
        if let Some(count) = kernel::memory_counter(&vmstat, counter) {
            attributes.push((attribute, count.to_string()));
        }
    }
    write_element(xml, "kernel", &attributes);
    Ok(())
}

fn write_drives(xml: &mut Markup) {
    let diskstats = kernel::read("diskstats");
    let drives = diskstats.lines().filter_map(Drive::parse);
    for drive in drives.filter(Drive::is_whole_disk) {
        let attributes = [
            ("name", drive.name.into()),
            ("operations_total", drive.operations.to_string()),
            ("wait_ms_total", drive.wait_ms.to_string()),
            ("in_progress", drive.in_progress.to_string()),
        ];
        write_element(xml, "drive", &attributes);
    }
}

fn write_interfaces(xml: &mut Markup) {
    let devices = kernel::read("net/dev");
    let interfaces = devices.lines().filter_map(Interface::parse);
    for interface in interfaces.filter(Interface::is_worth_watching) {
        let attributes = [
            ("name", interface.name.into()),
            ("packets_total", interface.packets.to_string()),
            ("errors_total", interface.errors.to_string()),
        ];
        write_element(xml, "interface", &attributes);
    }
}

/// What all the processes of one name use together.
#[derive(Default)]
struct ProgramUsage {
    processes: u64,
    cpu_percent: f32,
    memory_bytes: u64,
}

/// Processes go by name, so that a restarted daemon keeps its key. Their arguments are left out,
/// as those may hold secrets.
fn write_programs(xml: &mut Markup, system: &System) {
    let mut programs: BTreeMap<String, ProgramUsage> = BTreeMap::new();
    for process in system.processes().values() {
        // The kernel's threads have no memory.
        if process.thread_kind().is_some() || process.memory() == 0 {
            continue;
        }
        let name = process.name().to_string_lossy().into_owned();
        let usage = programs.entry(name).or_default();
        usage.processes += 1;
        usage.cpu_percent += process.cpu_usage();
        usage.memory_bytes += process.memory();
    }

    for (name, usage) in programs {
        let attributes = [
            ("name", name),
            ("count", usage.processes.to_string()),
            ("cpu_percent", format!("{:.1}", usage.cpu_percent)),
            ("memory_mib", (usage.memory_bytes / MIB).to_string()),
        ];
        write_element(xml, "process", &attributes);
    }
}
