//! Memory and disk, read as a night goes on.

use std::path::Path;
use std::time::Instant;

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::support::World;

const MB: f64 = 1e6;
/// What the ledger, the traces and git may keep of one issue.
const RECORD_MB: f64 = 0.1;

/// The watcher and what it has started.
pub struct Family {
    system: System,
    watcher: Pid,
}

impl Family {
    pub fn of(watcher: u32) -> Self {
        let mut system = System::new();
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_memory();
        let wanted = wanted.with_cmd(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let watcher = Pid::from_u32(watcher);
        Self { system, watcher }
    }

    pub fn servers(&self) -> impl Iterator<Item = &Process> {
        self.system.processes().values().filter(|process| {
            process.parent() == Some(self.watcher) && process.cmd().contains(&"serve".into())
        })
    }
}

/// In megabytes.
struct Reading {
    ended: usize,
    watcher: f64,
    opencode: f64,
    /// The ledger, the traces and git's objects.
    records: f64,
    /// Checkouts, OpenCode's data and temporary files.
    scratch: f64,
}

pub struct Gauges {
    began: Instant,
    readings: Vec<Reading>,
}

fn size(folder: &Path) -> f64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    let files =
        entries.filter_map(|entry| entry.metadata().ok().filter(std::fs::Metadata::is_file));
    files.map(|about| about.len()).sum::<u64>() as f64 / MB
}

impl Gauges {
    pub fn new() -> Self {
        println!("seconds  issues  memory: watcher  OpenCode  disk: records  scratch (MB)");
        Self {
            began: Instant::now(),
            readings: Vec::new(),
        }
    }

    pub fn read(&mut self, world: &World, watcher: u32, ended: usize) {
        let family = Family::of(watcher);
        let log = size(&world.home.join("watch.log"));
        let reading = Reading {
            ended,
            watcher: family.system.process(family.watcher).unwrap().memory() as f64 / MB,
            opencode: family.servers().map(Process::memory).sum::<u64>() as f64 / MB,
            records: size(&world.project),
            scratch: size(&world.home) + size(world.env["TMPDIR"].as_ref()) - log,
        };
        println!(
            "{:7}  {ended:6}  {:15.0}  {:8.0}  {:13.1}  {:7.1}",
            self.began.elapsed().as_secs(),
            reading.watcher,
            reading.opencode,
            reading.records,
            reading.scratch
        );
        self.readings.push(reading);
    }

    /// The second half of the night takes little more than the first did, but for its records.
    pub fn expect_level(&self) {
        let (early, late) = self.readings.split_at(self.readings.len() / 2);
        let expect = |name: &str, gauge: fn(&Reading) -> f64, slack: f64| {
            let [early, late] = [early, late].map(|half| half.iter().map(gauge).fold(0., f64::max));
            assert!(
                late <= early * 1.25 + slack,
                "{name} grew from {early:.1} MB to {late:.1} MB"
            );
        };
        expect("the watcher", |reading| reading.watcher, 5.);
        expect("OpenCode", |reading| reading.opencode, 200.);
        expect("scratch space", |reading| reading.scratch, 3.);
        let (half, end) = (&late[0], &late[late.len() - 1]);
        let each = (end.records - half.records) / (end.ended - half.ended) as f64;
        assert!(each < RECORD_MB, "each issue left {each:.2} MB of records");
    }
}
