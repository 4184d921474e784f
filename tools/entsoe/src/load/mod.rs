//! Observations from files: saved replies, ZIP files of them, and tables.

mod headers;
mod periods;
mod table;
mod units;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use vintagedb::{Result, Store, Time};
use vintagedb_tables::Reading;

use crate::document::{Document, archive};
use crate::input::Mapping;
use crate::observations::{Recorded, Recording};
use crate::points::Points;
use crate::values::Values;
use crate::xml;
use crate::zones::Zone;

pub struct Load {
    pub zone: Zone,
    pub files: Vec<PathBuf>,
    /// For tables. The default is the portal's headers, and columns that are named as the inputs
    /// are.
    pub mappings: Vec<Mapping>,
    pub time_column: Option<String>,
    pub reading: Reading,
    pub backfill: bool,
    pub as_of: Option<Time>,
}

impl Load {
    /// Reads the files. Where several have a value for one time, the first counts.
    pub fn read(&self) -> Result<Values> {
        if self.backfill && self.as_of.is_some() {
            return Err(invalid!(
                "a backfill sets each day's as_of itself; leave out one of the two"
            ));
        }
        let mut values = Values::default();
        for path in vintagedb_tables::expand(&self.files)? {
            values.add_all(self.read_file(&path)?);
        }
        values.settle();
        self.check_usable(&values)?;
        if values.points.is_empty() {
            return Err(not_found!(
                "the files hold no day-ahead value at all for {}: \
                 no matching data, or only another auction's",
                self.zone
            ));
        }
        Ok(values)
    }

    /// Stores what was read, in one commit.
    pub fn commit(&self, store: &Store, points: &Points) -> Result<Recorded> {
        let recording = Recording {
            store,
            zone: &self.zone,
            backfill: self.backfill,
            as_of: self.as_of,
            source: "file",
            source_url: None,
        };
        recording.commit(points)
    }

    fn read_file(&self, path: &Path) -> Result<Values> {
        let values = if holds_replies(path) {
            self.read_replies(path)?
        } else {
            table::read(self, path)?
        };
        self.check_usable(&values)
            .map_err(|error| error.within(path.display()))?;
        Ok(values)
    }

    fn read_replies(&self, path: &Path) -> Result<Values> {
        let bytes = vintagedb_tables::read_bytes(path, xml::MOST_BYTES)?;
        let document =
            Document::parse(&bytes, &self.zone).map_err(|error| error.within(path.display()))?;
        match document {
            Document::Data { values, .. } => Ok(values),
            Document::NoData => Ok(Values::default()),
            Document::Refusal(_) => Err(invalid!(
                "{} holds a refusal by the service in place of data; fetch it again",
                path.display()
            )),
        }
    }

    /// Refuses values that are all in another currency or unit.
    fn check_usable(&self, values: &Values) -> Result<()> {
        let notices = values.passed_over.notices(&self.zone);
        if values.points.is_empty() && !notices.is_empty() {
            return Err(invalid!("no value can be stored: {}", notices.join(". ")));
        }
        Ok(())
    }
}

/// Whether a file starts as XML does, or is a ZIP of XML.
fn holds_replies(path: &Path) -> bool {
    // A pipe is taken for a table, since it can be read only once.
    if !path.is_file() {
        return false;
    }
    let Ok(start) = first_bytes(path) else {
        return false;
    };
    if archive::is_zip(&start) {
        return archive::holds_documents(path);
    }
    let text = String::from_utf8_lossy(&start);
    let after_byte_order_mark = text.trim_start_matches('\u{feff}');
    after_byte_order_mark.trim_start().starts_with('<')
}

fn first_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(256).read_to_end(&mut bytes)?;
    Ok(bytes)
}
