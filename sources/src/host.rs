//! This machine: its load, memory, disks and processes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use sysinfo::{Disks, ProcessRefreshKind, ProcessesToUpdate, System};
use xsieve_broker::{Error, Fetched, Poll, Result, Source, Span, ViewSpec};
use xsieve_formats::Markup;

const MIB: u64 = 1 << 20;

#[derive(Default)]
pub struct Host {
    /// It is kept between polls, as processor use is a difference.
    system: Arc<Mutex<Option<System>>>,
}

impl Host {
    pub fn name() -> String {
        System::host_name().unwrap_or("localhost".into())
    }

    /// The view that suits this source's documents.
    pub fn view() -> ViewSpec {
        ViewSpec {
            description: Some("This machine: load, memory, disks and processes".into()),
            split: Some("/host/*".into()),
            key: Some("normalize-space(concat(name(), ' ', @name))".into()),
            stale_after: Some(Span::minutes(5)),
            replace_illegal_characters: true,
            ..ViewSpec::default()
        }
    }
}

#[async_trait]
impl Source for Host {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let system = self.system.clone();
        let xml = crate::off_thread(move || {
            let mut system = system.lock().unwrap_or_else(PoisonError::into_inner);
            describe(&mut system).map_err(Error::unavailable_from)
        })
        .await?;
        Ok(vec![poll.data(xml, None)])
    }
}

fn describe(system: &mut Option<System>) -> Result<String, sysinfo::Error> {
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

fn space_attributes(total: u64, free: u64) -> [(&'static str, String); 3] {
    let used = total.saturating_sub(free);
    let used_percent = 100.0 * used as f64 / total.max(1) as f64;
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
    let memory = space_attributes(system.total_memory(), system.available_memory());
    write_element(xml, "memory", &memory);

    let swap = space_attributes(system.total_swap(), system.free_swap());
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
        attributes.extend(space_attributes(disk.total_space(), disk.available_space()));
        write_element(xml, "disk", &attributes);
    }
    Ok(())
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
