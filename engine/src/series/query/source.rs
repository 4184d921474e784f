//! A library or a table as the source of features.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use vintagedb_format::{Column, ColumnType, Field};

use super::answer::SYMBOL_WORK;
use super::fields::{Showing, holds_no_values, result_fields};
use super::reading::Reading;
use super::symbols::Series;
use crate::schema::{LibraryEntry, Span};
use crate::series::reader::Reader;
use crate::series::sweep::Sweep;
use crate::{ErrorKind, Result, machine};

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

    /// Adds some symbols, and returns the position of each that the library has.
    pub fn add(&mut self, names: &[Cow<str>]) -> Result<Vec<Option<usize>>> {
        let is_new = |name: &&str| {
            !self.positions.contains_key(*name)
                && self.positions.insert((*name).into(), None).is_none()
        };
        let new: Vec<&str> = names.iter().map(AsRef::as_ref).filter(is_new).collect();
        let find = |name| self.reading.find_series(&self.library, name);
        let found = machine::map(new.clone(), new.len() * SYMBOL_WORK, find)?;
        for (name, series) in new.into_iter().zip(found) {
            if let Some(series) = series {
                self.positions.insert(name.into(), Some(self.series.len()));
                self.series.push(series);
            }
        }
        Ok(names
            .iter()
            .map(|name| self.positions[name.as_ref()])
            .collect())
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

    /// For each of some columns, the type that holds it for the symbols at these positions.
    pub fn fields(&self, positions: &[Option<usize>], columns: &[&str]) -> Vec<Result<Field>> {
        let positions = BTreeSet::from_iter(positions.iter().flatten());
        let series: Cow<[Series]> = match positions.len() == self.series.len() {
            true => self.series[..].into(),
            false => positions
                .iter()
                .map(|at| self.series[**at].clone())
                .collect(),
        };
        let mut found = foldhash::HashMap::default();
        let field = |column| {
            found
                .entry(column)
                .or_insert_with(|| self.field(&series, column))
                .clone()
        };
        columns.iter().copied().map(field).collect()
    }

    /// If none of the symbols has the column, any other may. It then holds nothing but nulls.
    fn field(&self, series: &[Series], column: &str) -> Result<Field> {
        let Reading {
            reader, selection, ..
        } = self.reading;
        let wanted = [column.to_owned()];
        let fields =
            |series| result_fields(reader, series, &selection, Showing::Ever, Some(&wanted));
        let mut found = match fields(series) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                match fields(&self.reading.many_series(&self.library, None)?) {
                    // The other symbols have it in types that clash.
                    Err(error) if error.kind() == ErrorKind::InvalidInput => vec![Field {
                        name: column.into(),
                        ty: ColumnType::Null,
                    }],
                    found => found?,
                }
            }
            found => found?,
        };
        found.pop().ok_or_else(|| holds_no_values(column))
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
        let pages = self.series[position].pages(self.reading, span, last_as_of)?;
        Ok(Sweep::new(pages.decoding(fields)))
    }
}
