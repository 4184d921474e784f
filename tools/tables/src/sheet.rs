//! Rows as their files give them, and where each came from.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, LargeStringArray};
use arrow_schema::DataType;
use vintagedb::internals::without_row;
use vintagedb::{Error, ErrorKind, Result};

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
    /// A column in the type that its file gives it.
    pub(crate) fn typed(name: String, array: ArrayRef) -> Self {
        Self {
            name,
            array,
            is_untyped: false,
            is_absent: false,
            evidence: Arc::default(),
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

/// What a file's users count to find a place in it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum LineUnit {
    Line,
    Row,
}

impl LineUnit {
    fn word(self) -> &'static str {
        match self {
            Self::Line => "line",
            Self::Row => "row",
        }
    }
}

/// Where the rows of one file came from.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub file: String,
    /// How the file was understood.
    pub format: String,
    unit: LineUnit,
    lines: Vec<u64>,
    /// Whether its cells are separated by semicolons, which hints at decimal commas.
    pub has_semicolons: bool,
    /// What its reader left out, or may have misread.
    pub warning: Option<String>,
}

impl Origin {
    pub fn new(format: &str, unit: LineUnit, lines: Vec<u64>) -> Self {
        Self {
            file: String::new(),
            format: format.into(),
            unit,
            lines,
            has_semicolons: false,
            warning: None,
        }
    }

    /// Of rows that have no lines.
    pub fn counted(format: &str, before: usize, rows: usize) -> Self {
        let first = before as u64 + 1;
        let last = (before + rows) as u64;
        Self::new(format, LineUnit::Row, (first..=last).collect())
    }
}

/// Rows of a table: a piece of one file, or all of several.
#[derive(Debug, Clone)]
pub struct Sheet {
    pub columns: Vec<Column>,
    /// There is at least one.
    pub(crate) origins: Vec<Origin>,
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
                return Err(invalid!(
                    "two columns are named {name:?}; rename one in the file"
                ));
            }
        }
        Ok(Self {
            columns,
            origins: vec![origin],
        })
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
        Err(self.complain(format!(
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

    /// The file of a row, with its line or row there.
    pub fn place(&self, row: Option<usize>) -> String {
        let Some(mut row) = row else {
            return self.file().into();
        };
        for origin in &self.origins {
            if let Some(line) = origin.lines.get(row) {
                return format!("{}, {} {line}", origin.file, origin.unit.word());
            }
            row -= origin.lines.len();
        }
        self.file().into()
    }

    /// The error, with the file and the line or row that it is about.
    pub fn blame(&self, row: Option<usize>, error: Error) -> Error {
        without_row(error).within(self.place(row))
    }

    /// An error about one cell.
    pub fn blame_cell(&self, column: usize, row: usize, error: Error) -> Error {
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
