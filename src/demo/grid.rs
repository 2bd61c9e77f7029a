//! A simulated grid: made-up sites whose state is a function of time, with faults that come and go.

use serde_json::{Value, json};

pub const SITES: [&str; 6] = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Rowan"];
const ELEMENTS_AT_A_SITE: usize = 3;
const PROCESSORS: [&str; 3] = ["Xeon", "EPYC", "Neoverse"];
const ORGANISATIONS: [&str; 3] = ["astro", "bio", "climate"];
const PACKAGES: [&str; 4] = ["blast", "gromacs", "root", "wrf"];
const COMPUTING_ELEMENTS: usize = SITES.len() * ELEMENTS_AT_A_SITE;
const STORES_AT_A_SITE: usize = 2;
const STORAGE_ELEMENTS: usize = SITES.len() * STORES_AT_A_SITE;
const LINKS: usize = SITES.len() * SITES.len();

pub struct SimulatedTable {
    pub definition: &'static str,
    /// A site's name comes from its producer's predicate on this column, and is not in the rows.
    pub site_column: &'static str,
    pub producer_kind: &'static str,
    /// It gives the rows of a site at a tick.
    pub rows: fn(usize, usize) -> Vec<Value>,
}

pub const TABLES: [SimulatedTable; 5] = [
    SimulatedTable {
        definition: "CREATE TABLE ComputingElement (CEId VARCHAR(64) PRIMARY KEY, \
            Site VARCHAR(32), Status VARCHAR(16), Processor VARCHAR(32), TotalCPUs INTEGER, \
            RunningJobs INTEGER, WaitingJobs INTEGER)",
        site_column: "Site",
        producer_kind: "database",
        rows: computing_rows,
    },
    SimulatedTable {
        definition: "CREATE TABLE CEAccess (CEId VARCHAR(64), VO VARCHAR(32), Site VARCHAR(32), \
            PRIMARY KEY (CEId, VO))",
        site_column: "Site",
        producer_kind: "database",
        rows: access_rows,
    },
    SimulatedTable {
        definition: "CREATE TABLE CESoftware (CEId VARCHAR(64), Package VARCHAR(32), \
            Site VARCHAR(32), PRIMARY KEY (CEId, Package))",
        site_column: "Site",
        producer_kind: "database",
        rows: software_rows,
    },
    SimulatedTable {
        definition: "CREATE TABLE StorageElement (SEId VARCHAR(64) PRIMARY KEY, \
            Site VARCHAR(32), TotalTB INTEGER, FreeTB INTEGER)",
        site_column: "Site",
        producer_kind: "database",
        rows: storage_rows,
    },
    SimulatedTable {
        definition: "CREATE TABLE NetworkLink (SiteA VARCHAR(32), SiteB VARCHAR(32), RTTms REAL, \
            LossPercent REAL, PRIMARY KEY (SiteA, SiteB))",
        site_column: "SiteA",
        producer_kind: "circular",
        rows: network_rows,
    },
];

/// Things take turns to fail, each for `length` ticks. The first is failing at the start.
fn is_failing(thing: usize, things: usize, tick: usize, length: usize) -> bool {
    let round = tick / (2 * length);
    let is_first_half = tick % (2 * length) < length;
    is_first_half && round * 7 % things == thing
}

/// The value drifts slowly between 0 and 1.
fn tide(seed: usize, tick: usize) -> f64 {
    0.5 + 0.5 * (seed as f64 * 1.7 + tick as f64 / 25.0).sin()
}

fn host_name(prefix: &str, site: usize, element: usize) -> String {
    let site = SITES[site].to_lowercase();
    format!("{prefix}{}.{site}.example.org", element + 1)
}

fn computing_rows(site: usize, tick: usize) -> Vec<Value> {
    let mut rows = Vec::new();
    for element in 0..ELEMENTS_AT_A_SITE {
        let number = site * ELEMENTS_AT_A_SITE + element;
        let cpus = 200 * (1 + number % 5);

        let mut status = "Production";
        let mut running = cpus as f64 * (0.5 + 0.5 * tide(number, tick));
        if is_failing(number, COMPUTING_ELEMENTS, tick, 8) {
            status = "Down";
            running = 0.0;
        }

        let mut waiting = 120.0 * tide(number + 1, tick);
        let turn = (number + 4) % COMPUTING_ELEMENTS;
        if is_failing(turn, COMPUTING_ELEMENTS, tick, 14) {
            waiting += 900.0;
        }

        rows.push(json!({
            "CEId": host_name("ce", site, element),
            "Status": status,
            "Processor": PROCESSORS[(site + element) % PROCESSORS.len()],
            "TotalCPUs": cpus,
            "RunningJobs": running.floor(),
            "WaitingJobs": waiting.floor(),
        }));
    }
    rows
}

fn access_rows(site: usize, _tick: usize) -> Vec<Value> {
    let mut rows = Vec::new();
    for element in 0..ELEMENTS_AT_A_SITE {
        for index in [element, element + 1] {
            let organisation = ORGANISATIONS[index % ORGANISATIONS.len()];
            rows.push(json!({"CEId": host_name("ce", site, element), "VO": organisation}));
        }
    }
    rows
}

fn software_rows(site: usize, _tick: usize) -> Vec<Value> {
    let mut rows = Vec::new();
    for element in 0..ELEMENTS_AT_A_SITE {
        let number = site * ELEMENTS_AT_A_SITE + element;
        for index in [number, number + 1] {
            let package = PACKAGES[index % PACKAGES.len()];
            rows.push(json!({"CEId": host_name("ce", site, element), "Package": package}));
        }
    }
    rows
}

fn storage_rows(site: usize, tick: usize) -> Vec<Value> {
    let mut rows = Vec::new();
    for element in 0..STORES_AT_A_SITE {
        let number = site * STORES_AT_A_SITE + element;
        let turn = (number + 7) % STORAGE_ELEMENTS;
        let free = if is_failing(turn, STORAGE_ELEMENTS, tick, 20) {
            12.0
        } else {
            150.0 + 200.0 * tide(number, tick)
        };
        rows.push(json!({
            "SEId": host_name("se", site, element),
            "TotalTB": 500,
            "FreeTB": free.floor(),
        }));
    }
    rows
}

fn network_rows(site: usize, tick: usize) -> Vec<Value> {
    let mut rows = Vec::new();
    for (other, other_name) in SITES.iter().enumerate() {
        if other == site {
            continue;
        }
        let link = site * SITES.len() + other;
        let mut round_trip = 6.0 * site.abs_diff(other) as f64 + 4.0 * tide(link, tick);
        let mut loss_percent = 0;
        if is_failing((link + LINKS - 1) % LINKS, LINKS, tick, 5) {
            round_trip += 180.0;
            loss_percent = 12;
        }
        rows.push(json!({
            "SiteB": other_name,
            "RTTms": (10.0 * round_trip).round() / 10.0,
            "LossPercent": loss_percent,
        }));
    }
    rows
}
