//! The yardsticks: the floor, medians and memory.

use std::hint::black_box;

use quick_xml::events::Event;

use crate::BenchResult;

/// One bare quick-xml pass that visits every attribute.
pub fn floor(input: &str) -> BenchResult<()> {
    let mut reader = quick_xml::Reader::from_str(input);
    loop {
        match reader.read_event()? {
            Event::Start(tag) | Event::Empty(tag) => {
                for attribute in tag.attributes() {
                    black_box(attribute?);
                }
            }
            Event::Eof => return Ok(()),
            other => drop(black_box(other)),
        }
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// A reading of resident memory, in which the allocator's overhead counts too.
pub struct Heap {
    bytes: i64,
}

impl Heap {
    pub fn now() -> BenchResult<Self> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:"))
            .ok_or("no RssAnon")?;
        let kilobytes: i64 = line.trim().trim_end_matches(" kB").parse()?;
        Ok(Self {
            bytes: kilobytes * 1024,
        })
    }

    pub fn growth(&self) -> BenchResult<i64> {
        Ok(Self::now()?.bytes - self.bytes)
    }
}
