//! One engine's sums, kept in a private file between commands. Deleting it costs only time.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::sums::{Adder, Callers, Part, Sum};
use super::{Records, hash};
use crate::error::{Error, Result};
use crate::sys::files;

/// Raise it when the file's layout, or the meaning of a sum, changes.
const FORMAT: u32 = 2;
const MAX_THREADS: usize = 4;
/// Fewer parts than this are not worth a thread.
const PARTS_PER_THREAD: usize = 16;

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    /// One fingerprint of all the records, if the engine's files give one cheaply.
    pub stamp: Option<u64>,
    pub callers: Callers,
    /// In the order of the records' fingerprints.
    pub parts: Vec<Part>,
}

impl Cache {
    /// Empty if the file is missing, or has another [`header`].
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = match std::fs::read(path) {
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {
                return Ok(Self::default());
            }
            read => read?,
        };
        let damaged = || Error::new("it is damaged");
        let (found, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
        if *found != header() {
            return Ok(Self::default());
        }
        match rest.split_last_chunk() {
            Some((body, sum)) if *sum == checksum(body) => Ok(postcard::from_bytes(body)?),
            _ => Err(damaged()),
        }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let body = postcard::to_stdvec(self)?;
        let bytes = [&header()[..], &body, &checksum(&body)].concat();
        files::create_private_dir(path.parent().expect("it is in the user's folder"))?;
        // Renaming over an existing file forces a flush to disk, which a cache does not need.
        let _ = std::fs::remove_file(path);
        files::write_private(path, bytes)
    }

    /// Reads the parts that are new or changed, and forgets those that are gone. True if anything changed.
    pub fn refresh(&mut self, records: &impl Records) -> Result<bool> {
        let fingerprints = records.fingerprints();
        self.parts.retain(|part| !part.has_failed);
        let cached = self.parts.iter().map(|part| &part.fingerprint);
        if cached.eq(&fingerprints) {
            return Ok(false);
        }
        let present: HashSet<_> = fingerprints.iter().collect();
        let known = std::mem::take(&mut self.parts).into_iter();
        let known = known.filter(|part| part.relies_on.iter().all(|it| present.contains(it)));
        let mut known: HashMap<_, _> = known.map(|part| (part.fingerprint, part)).collect();
        let mut missing = Vec::new();
        for (index, &fingerprint) in fingerprints.iter().enumerate() {
            if !known.contains_key(&fingerprint) {
                missing.push(index);
            }
            let part = known.remove(&fingerprint).unwrap_or_default();
            self.parts.push(Part {
                fingerprint,
                ..part
            });
        }
        self.read(records, &missing, i64::MIN)?;
        Ok(true)
    }

    /// The indexes of the few parts in which one sum has calls on both sides of `moment`.
    pub fn across(&self, moment: i64) -> Vec<usize> {
        let spans_it = |sum: &Sum| sum.first < moment && moment <= sum.last;
        let indexes = 0..self.parts.len();
        indexes
            .filter(|index| self.parts[*index].sums.iter().any(spans_it))
            .collect()
    }

    /// Sums the parts at `indexes` anew, leaving out calls made before `since`.
    pub fn read(&mut self, records: &impl Records, indexes: &[usize], since: i64) -> Result<()> {
        if indexes.is_empty() {
            return Ok(());
        }
        let next = AtomicUsize::new(0);
        let work = || -> Result<(Vec<(usize, Part)>, Callers)> {
            let (mut read, mut adder, mut done) = (records.reader()?, Adder::new(since), vec![]);
            while let Some(&index) = indexes.get(next.fetch_add(1, Ordering::Relaxed)) {
                read(index, &mut adder);
                done.push((index, adder.finish(self.parts[index].fingerprint)));
            }
            Ok((done, adder.callers))
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = (indexes.len() / PARTS_PER_THREAD).min(cores.min(MAX_THREADS));
        let shares: Vec<_> = std::thread::scope(|scope| {
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let failed = |_| Err(Error::new("a reader of usage crashed"));
            let others = others
                .into_iter()
                .map(|it| it.join().unwrap_or_else(failed));
            [work()].into_iter().chain(others).collect()
        });
        for share in shares {
            let (done, callers) = share?;
            self.callers.extend(callers);
            for (index, part) in done {
                self.parts[index] = part;
            }
        }
        Ok(())
    }

    /// Every sum, with a copied call counted once: in its original part, or else in the earliest.
    pub fn sums(&self) -> impl Iterator<Item = (&Part, &Sum)> {
        let mut seen = HashSet::new();
        let sums = self.parts.iter();
        let sums = sums.flat_map(|part| part.sums.iter().map(move |sum| (part, sum)));
        let copies = sums.clone().filter(|(_, sum)| sum.is_copy);
        let sums = sums.filter(|(_, sum)| !sum.is_copy).chain(copies);
        sums.filter(move |(_, sum)| sum.identity.is_none_or(|call| seen.insert(call)))
    }
}

/// A hash of what the sums depend on. That includes the time zone, as they are cut at local midnights.
fn header() -> [u8; 8] {
    let zone = TimeZone::system();
    let offset = zone.to_offset(Timestamp::now()).seconds();
    let version = env!("CARGO_PKG_VERSION");
    hash((FORMAT, version, zone.iana_name(), offset)).to_le_bytes()
}

fn checksum(body: &[u8]) -> [u8; 8] {
    hash(body).to_le_bytes()
}
