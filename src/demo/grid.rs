//! A simulated grid: made-up sites whose state is a function of time, with faults that come and go.

use serde_json::{Value, json};

pub const SITES: [&str; 6] = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Rowan"];
const ELEMENTS_AT_A_SITE: usize = 3;
const PROCESSORS: [&str; 3] = ["Xeon", "EPYC", "Neoverse"];
const ORGANISATIONS: [&str; 3] = ["astro", "bio", "climate"];
const PACKAGES: [&str; 4] = ["blast", "gromacs", "root", "wrf"];

/// Each with the column that names its site, and its kind of producer.
pub const TABLES: [(&str, &str, &str); 5] = [
    (
        "CREATE TABLE ComputingElement (CEId VARCHAR(64) PRIMARY KEY, Site VARCHAR(32), Status VARCHAR(16), \
         Processor VARCHAR(32), TotalCPUs INTEGER, RunningJobs INTEGER, WaitingJobs INTEGER)",
        "Site",
        "database",
    ),
    (
        "CREATE TABLE CEAccess (CEId VARCHAR(64), VO VARCHAR(32), Site VARCHAR(32), PRIMARY KEY (CEId, VO))",
        "Site",
        "database",
    ),
    (
        "CREATE TABLE CESoftware (CEId VARCHAR(64), Package VARCHAR(32), Site VARCHAR(32), PRIMARY KEY (CEId, Package))",
        "Site",
        "database",
    ),
    (
        "CREATE TABLE StorageElement (SEId VARCHAR(64) PRIMARY KEY, Site VARCHAR(32), TotalTB INTEGER, FreeTB INTEGER)",
        "Site",
        "database",
    ),
    (
        "CREATE TABLE NetworkLink (SiteA VARCHAR(32), SiteB VARCHAR(32), RTTms REAL, LossPercent REAL, PRIMARY KEY (SiteA, SiteB))",
        "SiteA",
        "circular",
    ),
];

/// Things take turns to fail, each for `length` ticks. The first is failing at the start.
fn is_failing(thing: usize, things: usize, tick: usize, length: usize) -> bool {
    tick % (2 * length) < length && tick / (2 * length) * 7 % things == thing
}

/// Between 0 and 1, slowly.
fn tide(seed: usize, tick: usize) -> f64 {
    0.5 + 0.5 * (seed as f64 * 1.7 + tick as f64 / 25.0).sin()
}

/// A site's rows of each table, in the order of [`TABLES`]. The site's own name comes from the
/// producer's predicate.
pub fn rows(site: usize, tick: usize) -> [Vec<Value>; 5] {
    let [
        mut computing,
        mut access,
        mut software,
        mut storage,
        mut network,
    ]: [Vec<Value>; 5] = Default::default();
    let (domain, elements) = (
        format!("{}.example.org", SITES[site].to_lowercase()),
        SITES.len() * ELEMENTS_AT_A_SITE,
    );
    for own in 0..ELEMENTS_AT_A_SITE {
        let (number, id) = (
            site * ELEMENTS_AT_A_SITE + own,
            format!("ce{}.{domain}", own + 1),
        );
        let (is_down, cpus) = (
            is_failing(number, elements, tick, 8),
            200 * (1 + number % 5),
        );
        let backlog = if is_failing((number + 4) % elements, elements, tick, 14) {
            900.0
        } else {
            0.0
        };
        computing.push(json!({
            "CEId": id, "Status": if is_down { "Down" } else { "Production" }, "Processor": PROCESSORS[(site + own) % 3],
            "TotalCPUs": cpus, "RunningJobs": if is_down { 0.0 } else { (cpus as f64 * (0.5 + 0.5 * tide(number, tick))).floor() },
            "WaitingJobs": (backlog + 120.0 * tide(number + 1, tick)).floor(),
        }));
        access
            .extend((0..2).map(|more| json!({"CEId": id, "VO": ORGANISATIONS[(own + more) % 3]})));
        software.extend(
            (0..2).map(|more| json!({"CEId": id, "Package": PACKAGES[(number + more) % 4]})),
        );
    }
    for own in 0..2 {
        let number = 2 * site + own;
        let free = if is_failing((number + 7) % 12, 12, tick, 20) {
            12.0
        } else {
            150.0 + 200.0 * tide(number, tick)
        };
        storage.push(json!({"SEId": format!("se{}.{domain}", own + 1), "TotalTB": 500, "FreeTB": free.floor()}));
    }
    for other in (0..SITES.len()).filter(|other| *other != site) {
        let (link, is_lossy) = (
            site * SITES.len() + other,
            is_failing((site * SITES.len() + other + 35) % 36, 36, tick, 5),
        );
        let time = 6.0 * site.abs_diff(other) as f64
            + 4.0 * tide(link, tick)
            + if is_lossy { 180.0 } else { 0.0 };
        network.push(json!({"SiteB": SITES[other], "RTTms": (10.0 * time).round() / 10.0, "LossPercent": if is_lossy { 12 } else { 0 }}));
    }
    [computing, access, software, storage, network]
}
