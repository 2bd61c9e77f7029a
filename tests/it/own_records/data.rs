//! Publications in which ada's records depend on one seed, and everybody else's on another.

use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

pub const IN_OTHERS_RECORDS: &str = "Classified";
const PUBLICATIONS: usize = 10;

pub struct Story {
    pub own_seed: u64,
    pub others_seed: u64,
}

impl Story {
    /// Gives each publication with its scope.
    pub fn publications(&self) -> Vec<(&'static str, String)> {
        let mut own = StdRng::seed_from_u64(self.own_seed);
        let mut others = StdRng::seed_from_u64(self.others_seed);
        let mut publications: Vec<(&str, String)> = Vec::new();
        for number in 0..PUBLICATIONS {
            let mut records = Vec::new();
            for key in ["own0", "own1", "own2", "own3"] {
                match own.random_range(0..6) {
                    _ if key == "own0" => records.push(record_of_ada(key, &mut own)),
                    0 => {}
                    // The key has changed hands.
                    1 => records.push(record_of_another(key, &mut others)),
                    _ => records.push(record_of_ada(key, &mut own)),
                }
            }
            // The third scope never has a record of hers.
            let scope = ["north", "north", "south", "north", "east"][number % 5];
            if scope == "east" {
                records.clear();
            }
            for key in 0..8 {
                if others.random_bool(0.5) {
                    let place = others.random_range(0..=records.len());
                    records.insert(
                        place,
                        record_of_another(&format!("other{key}"), &mut others),
                    );
                }
            }
            publications.push((scope, format!("<c site='RAL'>{}</c>", records.concat())));
        }
        publications
    }
}

fn record_of_ada(key: &str, random: &mut impl Rng) -> String {
    let load = random.random_range(1..12);
    format!(
        "<h n='{key}' of='ada' load='{load}.5'><disk free='{}'/></h>",
        load * 3
    )
}

fn record_of_another(key: &str, random: &mut impl Rng) -> String {
    let owner = ["bob", "bob,eve", "adam", ""][random.random_range(0..4)];
    let load = ["0", "7", "250", "NaN", "high"][random.random_range(0..5)];
    let field = format!("{IN_OTHERS_RECORDS}{}", random.random_range(0..3));
    let disks = "<disk free='1'/>".repeat(random.random_range(0..40));
    format!("<h n='{key}' of='{owner}' load='{load}' {field}='{field}'>{disks}</h>")
}
