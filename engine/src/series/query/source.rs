//! A library or a table as the source of features.

use std::sync::Arc;

use vintagedb_format::{Column, Field};

use super::fields::{Showing, result_fields};
use super::reading::Reading;
use super::symbols::Series;
use crate::schema::{LibraryEntry, Span};
use crate::series::reader::Reader;
use crate::series::sweep::Sweep;
use crate::{ErrorKind, Result};

/// The symbols that some requests name, as known by the last of them.
pub(crate) struct Source<'a> {
    reading: Reading<'a>,
    library: LibraryEntry,
    series: Vec<Series>,
    /// The position of each name that was added, or `None` where the library lacks it.
    positions: foldhash::HashMap<String, Option<usize>>,
}

impl<'a> Source<'a> {
    pub(super) fn new(reading: Reading<'a>, library: LibraryEntry) -> Self {
        Self {
            reading,
            library,
            series: Vec::new(),
            positions: foldhash::HashMap::default(),
        }
    }

    pub fn library(&self) -> &LibraryEntry {
        &self.library
    }

    pub fn reader(&self) -> Reader<'a> {
        self.reading.reader
    }

    /// Adds a symbol and returns its position, unless the library lacks it.
    pub fn add(&mut self, name: &str) -> Result<Option<usize>> {
        if let Some(position) = self.positions.get(name) {
            return Ok(*position);
        }
        let found = self.reading.find_series(&self.library, name)?;
        let position = found.is_some().then_some(self.series.len());
        self.series.extend(found);
        self.positions.insert(name.into(), position);
        Ok(position)
    }

    /// How many symbols were added.
    pub fn len(&self) -> usize {
        self.series.len()
    }

    /// Whether anything of a symbol is known by the last request.
    pub fn is_known(&self, position: usize) -> bool {
        let before = self.reading.selection.before;
        self.series[position].symbol.shown(before).is_some()
    }

    /// A column in the type that holds it for all added symbols. If none of them has it, any other
    /// symbol may.
    pub fn field(&self, column: &str) -> Result<Field> {
        let Reading {
            reader, selection, ..
        } = self.reading;
        let wanted = [column.to_owned()];
        let fields =
            |series| result_fields(reader, series, &selection, Showing::Ever, Some(&wanted));
        let mut found = match fields(&self.series) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                fields(&self.reading.many_series(&self.library, None)?)?
            }
            found => found?,
        };
        found.pop().ok_or_else(|| {
            invalid!(
                "{column:?} tells rows apart, and holds none of their values; take another column"
            )
        })
    }

    /// The slot of the keys in each of some rows, or `None` where the symbol has no such keys.
    pub fn slots(
        &self,
        position: usize,
        keys: &[(String, Column)],
        rows: &[usize],
    ) -> Result<Vec<Option<u64>>> {
        self.series[position].slots(self.reading.reader, keys, rows)
    }

    /// Starts a pass over these columns of a symbol's rows in a span, as known up to an as_of.
    pub fn sweep(
        &self,
        position: usize,
        fields: Arc<[Field]>,
        span: Span,
        last_as_of: i64,
    ) -> Result<Sweep> {
        let sweep = self.series[position].sweep(self.reading, span, last_as_of)?;
        Ok(sweep.decoding(fields))
    }
}
