//! Observations from files: saved XML replies, and tables.

mod table;

use std::path::{Path, PathBuf};

use vintagedb::{Result, Store, Time};
use vintagedb_tables::Reading;

use crate::observations::Recording;
use crate::points::Points;
use crate::{Document, Mapping, Zone, xml};

pub struct Load {
    pub zone: Zone,
    pub files: Vec<PathBuf>,
    /// For tables. The default is the portal's headers, and columns that are named as the inputs are.
    pub mappings: Vec<Mapping>,
    pub time_column: Option<String>,
    pub reading: Reading,
    pub backfill: bool,
    pub as_of: Option<Time>,
}

pub struct Loaded {
    pub commit: Option<u64>,
    /// Hourly values that were new or revised.
    pub values_stored: u64,
}

impl Load {
    fn file(&self, path: &Path) -> Result<Points> {
        let mut start = Vec::new();
        let _ = std::fs::File::open(path).map(|file| {
            std::io::Read::read_to_end(&mut std::io::Read::take(file, if path.is_file() { 256 } else { 0 }), &mut start)
        });
        if !String::from_utf8_lossy(&start).trim_start_matches('\u{feff}').trim_start().starts_with('<') {
            return self.table(path);
        }
        match Document::parse(&vintagedb_tables::read_bytes(path, xml::MOST_BYTES)?, &self.zone)
            .map_err(|error| error.within(path.display()))?
        {
            Document::Data { points, .. } => Ok(points),
            Document::NoData => Ok(Points::default()),
            Document::Refusal(_) => {
                Err(invalid!("{} is a refusal by the service, and holds no data; fetch it again", path.display()))
            }
        }
    }

    /// Reads the files. Where several have a value for one time, the first counts.
    pub fn read(&self) -> Result<Points> {
        if self.backfill && self.as_of.is_some() {
            return Err(invalid!("a backfill sets each day's as_of itself; leave out one of the two"));
        }
        let mut points = Points::default();
        for path in vintagedb_tables::expand(&self.files)? {
            points.add_all(self.file(&path)?);
        }
        if points.0.is_empty() {
            return Err(not_found!(
                "the files hold no day-ahead value at all for {}: no matching data, or only another auction's",
                self.zone
            ));
        }
        Ok(points)
    }

    /// Stores what was read, in one commit.
    pub fn commit(&self, store: &Store, points: &Points) -> Result<Loaded> {
        let recording = Recording {
            store,
            zone: &self.zone,
            backfill: self.backfill,
            as_of: self.as_of,
            source: "file".into(),
            source_url: None,
        };
        recording.commit(points).map(|(values_stored, commit)| Loaded { commit, values_stored })
    }
}
