//! Rows as their files give them, and where each came from.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, LargeStringArray};
use arrow_schema::DataType;
use vintagedb::{Error, Result};

use crate::evidence::Evidence;

/// More columns than any table has. It stops a file that is no table before it fills memory.
pub(crate) const MOST_COLUMNS: usize = 100_000;

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub array: ArrayRef,
    /// Whether the cells are text whose type is still to be found, as in CSV.
    pub is_untyped: bool,
    /// Whether other files have the column, and this one has not.
    pub is_absent: bool,
    /// What the column's text shows, in all the files.
    pub(crate) evidence: Arc<Evidence>,
}

impl Column {
    pub(crate) fn new(name: String, array: ArrayRef, is_untyped: bool) -> Self {
        Self { name, array, is_untyped, is_absent: false, evidence: Arc::default() }
    }

    /// The cells, if they are text of any kind.
    pub(crate) fn texts(&self) -> Option<LargeStringArray> {
        let ty = match self.array.data_type() {
            DataType::Dictionary(_, values) => values,
            ty => ty,
        };
        let texts = ty.is_string().then(|| arrow_cast::cast(&self.array, &DataType::LargeUtf8).ok())??;
        Some(texts.as_string().clone())
    }
}

/// Rows of one file.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub file: String,
    /// How the file was understood.
    pub format: String,
    /// What `lines` count: lines or rows.
    pub unit: &'static str,
    pub lines: Vec<u64>,
    /// Whether its cells are separated by semicolons, which hints at decimal commas.
    pub has_semicolons: bool,
    /// What its reader left out, or may have misread.
    pub warning: Option<String>,
}

impl Origin {
    /// Of rows that have no lines.
    pub fn counted(format: &str, before: usize, rows: usize) -> Self {
        let lines = (before as u64 + 1..=(before + rows) as u64).collect();
        Self { file: String::new(), format: format.into(), unit: "row", lines, has_semicolons: false, warning: None }
    }
}

#[derive(Debug, Clone)]
pub struct Sheet {
    pub columns: Vec<Column>,
    pub(crate) origins: Vec<Origin>,
}

/// A name without the letter case and the spacing that people vary.
pub(crate) fn folded(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-'], "_")
}

/// The position of a name among others: the same name, or else the only one that differs in case or spacing.
pub fn position<'a>(names: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<usize> {
    names.clone().position(|name| name == wanted).or_else(|| {
        let wanted = folded(wanted);
        let mut alike = names.enumerate().filter(|(_, name)| folded(name) == wanted);
        alike.next().filter(|_| alike.next().is_none()).map(|(at, _)| at)
    })
}

impl Sheet {
    pub(crate) fn new(columns: Vec<Column>, origin: Origin) -> Result<Self> {
        let mut seen = std::collections::HashSet::new();
        match columns.iter().find(|column| !seen.insert(&column.name)) {
            Some(twice) => Err(invalid!("two columns are named {:?}; rename one in the file", twice.name)),
            None => Ok(Self { columns, origins: vec![origin] }),
        }
    }

    /// The sheet of one file, with what its reader has to tell.
    pub(crate) fn with_warning(mut self, warning: Option<String>) -> Self {
        self.origins[0].warning = warning;
        self
    }

    pub fn rows(&self) -> usize {
        self.origins.iter().map(|origin| origin.lines.len()).sum()
    }

    /// The file of its first rows.
    pub fn file(&self) -> &str {
        self.origins.first().map_or("", |origin| &origin.file)
    }

    /// How that file was understood.
    pub fn format(&self) -> &str {
        self.origins.first().map_or("", |origin| &origin.format)
    }

    /// The rows that are marked.
    pub(crate) fn filter(mut self, kept: Vec<bool>) -> Result<Self> {
        let mut marks = kept.iter();
        self.origins.iter_mut().for_each(|origin| origin.lines.retain(|_| marks.next() == Some(&true)));
        let kept = BooleanArray::from(kept);
        for column in &mut self.columns {
            column.array = arrow_select::filter::filter(&column.array, &kept)?;
        }
        Ok(self)
    }

    /// Whether a column holds dates without a time of day.
    pub fn holds_dates(&self, at: usize) -> bool {
        let Column { array, evidence, .. } = &self.columns[at];
        matches!(array.data_type(), DataType::Date32 | DataType::Date64)
            || (evidence.is_mostly_times() && !evidence.has_instants)
    }

    /// One cell as text, which is empty for a null.
    pub fn cell(&self, column: usize, row: usize) -> String {
        arrow_cast::display::array_value_to_string(&self.columns[column].array, row).unwrap_or_default()
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        position(self.columns.iter().map(|column| column.name.as_str()), name)
    }

    /// The column that a flag names.
    pub fn require(&self, name: &str, flag: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            self.complain(format!("there is no column {name:?} for {flag}; the columns are {}", self.names()))
        })
    }

    /// The first column names, for a message.
    pub fn names(&self) -> String {
        let shown: Vec<String> = self.columns.iter().take(20).map(|column| format!("{:?}", column.name)).collect();
        shown.join(", ") + if self.columns.len() > shown.len() { ", ..." } else { "" }
    }

    /// An error about the files as a whole.
    pub fn complain(&self, message: impl Into<String>) -> Error {
        self.blame(None, Error::new(vintagedb::ErrorKind::InvalidInput, message))
    }

    /// The file of a row, with its line or row there.
    pub fn place(&self, row: Option<usize>) -> String {
        let mut lines = self.origins.iter().flat_map(|origin| origin.lines.iter().map(move |line| (origin, line)));
        match row.and_then(|row| lines.nth(row)) {
            Some((origin, line)) => format!("{}, {} {line}", origin.file, origin.unit),
            None => self.file().into(),
        }
    }

    /// The error, with the file and the line or row that it is about.
    pub fn blame(&self, row: Option<usize>, error: Error) -> Error {
        Error::new(error.kind(), error.message()).within(self.place(row))
    }

    /// An error about one cell.
    pub fn blame_cell(&self, column: usize, row: usize, error: Error) -> Error {
        self.blame(Some(row), error.within(format_args!("column {:?}", self.columns[column].name)))
    }
}
