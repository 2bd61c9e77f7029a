//! This machine: its load, memory, disks and processes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use quick_xml::escape::escape;
use sysinfo::{Disks, ProcessRefreshKind, ProcessesToUpdate, System};
use xsieve_broker::{Fetched, Poll, Source, Span, ViewSpec};

const MIB: u64 = 1 << 20;

#[derive(Default)]
pub struct Host {
    /// Kept between polls, as processor use is a difference.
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

fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}", 100.0 * part as f64 / whole.max(1) as f64)
}

fn element(xml: &mut String, name: &str, attributes: &[(&str, String)]) {
    xml.extend(["  <", name]);
    attributes
        .iter()
        .for_each(|(name, value)| xml.extend([" ", name, "=\"", &escape(value), "\""]));
    xml.push_str("/>\n");
}

fn describe(system: &mut Option<System>) -> Result<String, sysinfo::Error> {
    let system = match system {
        Some(system) => system,
        None => system.insert(System::new()?),
    };
    system.refresh_memory();
    system.refresh_cpu_usage();
    system.refresh_processes_specifics(
        ProcessesToUpdate::All,
        true,
        ProcessRefreshKind::nothing().with_cpu().with_memory(),
    );
    let mut xml = format!(
        "<host name=\"{}\">\n",
        escape(System::host_name().unwrap_or_default())
    );
    let (load, two_places) = (System::load_average()?, |value: f64| format!("{value:.2}"));
    let cpus = system.cpus().len().to_string();
    element(
        &mut xml,
        "load",
        &[
            ("one", two_places(load.one)),
            ("five", two_places(load.five)),
            ("fifteen", two_places(load.fifteen)),
            ("cpus", cpus),
        ],
    );
    let space = |total: u64, free: u64| {
        [
            ("used_percent", percent(total.saturating_sub(free), total)),
            ("free_mib", (free / MIB).to_string()),
            ("total_mib", (total / MIB).to_string()),
        ]
    };
    element(
        &mut xml,
        "memory",
        &space(system.total_memory(), system.available_memory()),
    );
    element(
        &mut xml,
        "swap",
        &space(system.total_swap(), system.free_swap()),
    );
    let disks = Disks::new_with_refreshed_list()?;
    let by_mount: BTreeMap<_, _> = disks
        .iter()
        .filter(|disk| disk.total_space() > 0)
        .map(|disk| (disk.mount_point(), disk))
        .collect();
    for (mount, disk) in by_mount {
        let name = [("name", mount.to_string_lossy().into_owned())];
        element(
            &mut xml,
            "disk",
            &[
                &name[..],
                &space(disk.total_space(), disk.available_space()),
            ]
            .concat(),
        );
    }
    // By name, so that a restarted daemon keeps its key. Kernel threads have no memory, and
    // arguments may hold secrets.
    let mut programs: BTreeMap<String, (u64, f32, u64)> = BTreeMap::new();
    for process in system
        .processes()
        .values()
        .filter(|process| process.thread_kind().is_none() && process.memory() > 0)
    {
        let (count, cpu, memory) = programs
            .entry(process.name().to_string_lossy().into_owned())
            .or_default();
        (*count, *cpu, *memory) = (
            *count + 1,
            *cpu + process.cpu_usage(),
            *memory + process.memory(),
        );
    }
    for (name, (count, cpu, memory)) in programs {
        let figures = [
            ("name", name),
            ("count", count.to_string()),
            ("cpu_percent", format!("{cpu:.1}")),
            ("memory_mib", (memory / MIB).to_string()),
        ];
        element(&mut xml, "process", &figures);
    }
    Ok(xml + "</host>\n")
}

#[async_trait]
impl Source for Host {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let system = self.system.clone();
        let describe = move || {
            describe(&mut system.lock().unwrap_or_else(PoisonError::into_inner))
                .map_err(|error| error.to_string())
        };
        Ok(vec![poll.data(crate::off_thread(describe).await?, None)])
    }
}
