//! Observations from files: saved replies, ZIP files of them, and tables.

mod table;
mod units;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use vintagedb::{Result, Store, Time};
use vintagedb_tables::Reading;

use crate::document::archive;
use crate::observations::Recording;
use crate::points::Points;
use crate::{Document, Mapping, Values, Zone, xml};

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

/// Whether a file starts as XML does, or is a ZIP of XML. A pipe is taken for a table, since it can be read only once.
fn holds_replies(path: &Path) -> bool {
    let mut start = Vec::new();
    if !path.is_file() || File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)).is_err() {
        return false;
    }
    if archive::is_zip(&start) {
        return archive::holds_documents(path);
    }
    String::from_utf8_lossy(&start).trim_start_matches('\u{feff}').trim_start().starts_with('<')
}

impl Load {
    fn replies(&self, path: &Path) -> Result<Values> {
        let bytes = vintagedb_tables::read_bytes(path, xml::MOST_BYTES)?;
        match Document::parse(&bytes, &self.zone).map_err(|error| error.within(path.display()))? {
            Document::Data { values, .. } => Ok(values),
            Document::NoData => Ok(Values::default()),
            Document::Refusal(_) => {
                Err(invalid!("{} holds a refusal by the service in place of data; fetch it again", path.display()))
            }
        }
    }

    fn file(&self, path: &Path) -> Result<Values> {
        let values = if holds_replies(path) { self.replies(path)? } else { self.table(path)? };
        self.check_usable(&values).map_err(|error| error.within(path.display()))?;
        Ok(values)
    }

    /// Refuses values that are all in another currency or unit.
    fn check_usable(&self, values: &Values) -> Result<()> {
        let notices = values.passed_over.notices(&self.zone);
        if values.points.0.is_empty() && !notices.is_empty() {
            return Err(invalid!("no value can be stored: {}", notices.join(". ")));
        }
        Ok(())
    }

    /// Reads the files. Where several have a value for one time, the first counts.
    pub fn read(&self) -> Result<Values> {
        if self.backfill && self.as_of.is_some() {
            return Err(invalid!("a backfill sets each day's as_of itself; leave out one of the two"));
        }
        let mut values = Values::default();
        for path in vintagedb_tables::expand(&self.files)? {
            values.add_all(self.file(&path)?);
        }
        values.settle();
        self.check_usable(&values)?;
        if values.points.0.is_empty() {
            return Err(not_found!(
                "the files hold no day-ahead value at all for {}: no matching data, or only another auction's",
                self.zone
            ));
        }
        Ok(values)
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
