//! Rows as their files give them, and where each came from.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, LargeStringArray, TimestampNanosecondArray};
use arrow_schema::DataType;
use vintagedb::internals::without_row;
use vintagedb::{Error, ErrorKind, Result};

use crate::evidence::Evidence;
pub(crate) use crate::origin::{LineUnit, Origin};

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
    pub(crate) release: Option<Arc<Release>>,
}

/// What the row of release dates says of a column.
#[derive(Debug)]
pub(crate) struct Release {
    /// Its header as written, which several columns may share.
    pub header: String,
    pub line: u64,
    pub cell: Option<String>,
}

impl Column {
    /// A column in the type that its file gives it.
    pub(crate) fn typed(name: String, array: ArrayRef) -> Self {
        Self {
            name,
            array,
            is_untyped: false,
            is_absent: false,
            evidence: Arc::default(),
            release: None,
        }
    }

    /// A column of text whose type is still to be found.
    pub(crate) fn untyped(name: String, texts: LargeStringArray) -> Self {
        Self {
            is_untyped: true,
            ..Self::typed(name, Arc::new(texts))
        }
    }

    /// The cells, if they are text of any kind.
    pub(crate) fn texts(&self) -> Option<LargeStringArray> {
        let ty = match self.array.data_type() {
            DataType::Dictionary(_, values) => values,
            ty => ty,
        };
        if ty.is_string() { self.spelled() } else { None }
    }

    /// The cells as text, whatever their type.
    pub(crate) fn spelled(&self) -> Option<LargeStringArray> {
        let texts = arrow_cast::cast(&self.array, &DataType::LargeUtf8).ok()?;
        Some(texts.as_string().clone())
    }

    /// Whether any cell is not null.
    pub(crate) fn has_values(&self) -> bool {
        self.array.logical_null_count() < self.array.len()
    }

    /// Whether its type is one of dates or timestamps.
    pub(crate) fn has_time_type(&self) -> bool {
        matches!(
            self.array.data_type(),
            DataType::Timestamp(..) | DataType::Date32 | DataType::Date64
        )
    }
}

/// Rows of a table: a piece of one file, or all of several.
#[derive(Debug, Clone)]
pub struct Sheet {
    pub columns: Vec<Column>,
    /// There is at least one.
    pub(crate) origins: Vec<Origin>,
    /// Those of its rows, once they are read. They help to place its other times.
    pub(crate) valid_times: Option<TimestampNanosecondArray>,
}

/// A name without the letter case and the spacing that people vary.
pub(crate) fn folded(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-'], "_")
}

/// The position of a name among others: the same name, or else the only one that differs in case
/// or spacing.
pub fn position<'a>(names: impl Iterator<Item = &'a str> + Clone, wanted: &str) -> Option<usize> {
    if let Some(exact) = names.clone().position(|name| name == wanted) {
        return Some(exact);
    }
    let wanted = folded(wanted);
    let mut alike = names.enumerate().filter(|(_, name)| folded(name) == wanted);
    let (first, _) = alike.next()?;
    if alike.next().is_some() {
        None
    } else {
        Some(first)
    }
}

/// One cell as text, which is empty for a null.
pub(crate) fn cell_text(array: &ArrayRef, row: usize) -> String {
    arrow_cast::display::array_value_to_string(array, row).unwrap_or_default()
}

impl Sheet {
    pub(crate) fn new(columns: Vec<Column>, origin: Origin) -> Result<Self> {
        let mut seen = HashSet::new();
        for Column { name, .. } in &columns {
            if !seen.insert(name) {
                let twice = format!("two columns are named {name:?}; rename one in the file");
                return Err(origin.advised(twice));
            }
        }
        Ok(Self::of_origins(columns, vec![origin]))
    }

    pub(crate) fn of_origins(columns: Vec<Column>, origins: Vec<Origin>) -> Self {
        Self {
            columns,
            origins,
            valid_times: None,
        }
    }

    /// A piece of one file, in parts of at most so many rows.
    pub(crate) fn slices(mut self, most_rows: usize) -> Vec<Self> {
        if self.rows() <= most_rows {
            return vec![self];
        }
        let lines = std::mem::take(&mut self.origin_mut().lines);
        let slice = |(start, lines): (usize, &[u64])| {
            let mut part = self.clone();
            part.origin_mut().lines = lines.into();
            for column in &mut part.columns {
                column.array = column.array.slice(start, lines.len());
            }
            part
        };
        let starts = (0..).step_by(most_rows);
        starts.zip(lines.chunks(most_rows)).map(slice).collect()
    }

    /// The origin of its first rows.
    pub(crate) fn origin(&self) -> &Origin {
        &self.origins[0]
    }

    pub(crate) fn origin_mut(&mut self) -> &mut Origin {
        &mut self.origins[0]
    }

    pub fn rows(&self) -> usize {
        self.origins.iter().map(|origin| origin.lines.len()).sum()
    }

    /// The file of its first rows.
    pub fn file(&self) -> &str {
        &self.origin().file
    }

    /// How that file was understood.
    pub fn format(&self) -> &str {
        &self.origin().format
    }

    /// The rows that are marked.
    pub(crate) fn filter(mut self, kept: Vec<bool>) -> Result<Self> {
        let mut marks = kept.iter();
        for origin in &mut self.origins {
            origin.lines.retain(|_| marks.next() == Some(&true));
        }
        let kept = BooleanArray::from(kept);
        for column in &mut self.columns {
            column.array = arrow_select::filter::filter(&column.array, &kept)?;
        }
        Ok(self)
    }

    /// Whether a column holds dates without a time of day.
    pub fn holds_dates(&self, at: usize) -> bool {
        let Column {
            array, evidence, ..
        } = &self.columns[at];
        matches!(array.data_type(), DataType::Date32 | DataType::Date64)
            || (evidence.is_mostly_times() && !evidence.times.has_instants)
    }

    /// One cell as text, which is empty for a null.
    pub fn cell(&self, column: usize, row: usize) -> String {
        cell_text(&self.columns[column].array, row)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        position(self.columns.iter().map(|column| column.name.as_str()), name)
    }

    /// The column that a flag names.
    pub fn require(&self, name: &str, flag: &str) -> Result<usize> {
        if let Some(at) = self.find(name) {
            return Ok(at);
        }
        let names = self.names();
        Err(self.complain_of_columns(format!(
            "there is no column {name:?} for {flag}; the columns are {names}"
        )))
    }

    /// The column that a flag names, if it was given.
    pub(crate) fn require_if_named(&self, name: Option<&str>, flag: &str) -> Result<Option<usize>> {
        name.map(|name| self.require(name, flag)).transpose()
    }

    /// The columns that a flag names.
    pub(crate) fn require_all(&self, names: &[String], flag: &str) -> Result<Vec<usize>> {
        names.iter().map(|name| self.require(name, flag)).collect()
    }

    /// The first column names, for a message.
    pub fn names(&self) -> String {
        const SHOWN: usize = 20;
        let quoted = |column: &Column| format!("{:?}", column.name);
        let mut shown: Vec<String> = self.columns.iter().take(SHOWN).map(quoted).collect();
        if self.columns.len() > SHOWN {
            shown.push("...".into());
        }
        shown.join(", ")
    }

    /// An error about the files as a whole.
    pub fn complain(&self, message: impl Into<String>) -> Error {
        self.blame(None, Error::new(ErrorKind::InvalidInput, message))
    }

    /// The same where the columns may be other than expected, since the file was misunderstood.
    pub(crate) fn complain_of_columns(&self, message: String) -> Error {
        self.blame(None, self.origin().advised(message))
    }

    fn line_of(&self, mut row: usize) -> Option<(&Origin, u64)> {
        for origin in &self.origins {
            if let Some(line) = origin.lines.get(row) {
                return Some((origin, *line));
            }
            row -= origin.lines.len();
        }
        None
    }

    /// The file of a row, with its line or row there.
    pub fn place(&self, row: Option<usize>) -> String {
        match row.and_then(|row| self.line_of(row)) {
            Some((origin, line)) => format!("{}, {} {line}", origin.file, origin.unit),
            None => self.file().into(),
        }
    }

    /// The error, with the file and the line or row that it is about.
    pub fn blame(&self, row: Option<usize>, error: Error) -> Error {
        without_row(error).within(self.place(row))
    }

    /// An error about one cell.
    pub fn blame_cell(&self, column: usize, row: usize, mut error: Error) -> Error {
        if let Some((origin, line)) = self.line_of(row)
            && let Some((first, flags)) = &origin.first_row
            && line == *first
            && !self.cell(column, row).starts_with(char::is_numeric)
        {
            error = invalid!("{error}; if this {} is no data, give {flags}", origin.unit);
        }
        let name = &self.columns[column].name;
        self.blame(Some(row), error.within(format_args!("column {name:?}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reading;
    use crate::testing::sheet_of;

    #[test]
    fn a_name_matches_exactly_or_else_alone() {
        let names = ["Valid Time", "GDP", "gdp"];
        let find = |wanted| position(names.into_iter(), wanted);
        assert_eq!(
            ["valid_time", "gdp", "Gdp"].map(find),
            [Some(0), Some(2), None]
        );
    }

    #[test]
    fn a_row_keeps_its_line_when_others_are_dropped() -> Result<()> {
        let sheet = sheet_of(&Reading::default(), "a,b\n1,2\n\n3,4\n")?;
        let sheet = sheet.filter(vec![false, true])?;
        assert!(sheet.place(Some(0)).ends_with(", line 4"));
        assert_eq!(sheet.place(Some(1)), sheet.file());
        Ok(())
    }
}
