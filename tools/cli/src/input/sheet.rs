//! A table as its files give it, and where each row came from.

use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, LargeStringArray, new_null_array};
use arrow_schema::DataType;
use vintagedb::{Error, Result};

/// More columns than any table has. It stops a file that is no table before it fills memory.
pub(super) const MOST_COLUMNS: usize = 100_000;

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub array: ArrayRef,
    /// Whether the cells are text whose type is still to be found, as in CSV.
    pub is_untyped: bool,
}

impl Column {
    pub(super) fn untyped(name: String, mut cells: LargeStringBuilder) -> Self {
        Self { name, array: Arc::new(cells.finish()), is_untyped: true }
    }

    /// The cells, if they are text of any kind.
    pub(super) fn texts(&self) -> Option<LargeStringArray> {
        let ty = match self.array.data_type() {
            DataType::Dictionary(_, values) => values,
            ty => ty,
        };
        let texts = ty.is_string().then(|| arrow_cast::cast(&self.array, &DataType::LargeUtf8).ok())??;
        Some(texts.as_string().clone())
    }
}

/// The rows that one file gave.
#[derive(Debug, Clone, Default)]
pub(super) struct Origin {
    pub file: String,
    pub rows: usize,
    /// The line of each row, in a text file.
    pub lines: Option<Vec<u64>>,
    /// Whether its cells are separated by semicolons, which hints at decimal commas.
    pub has_semicolons: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Sheet {
    pub columns: Vec<Column>,
    pub(super) origins: Vec<Origin>,
}

/// A name without the letter case and the spacing that people vary.
fn folded(name: &str) -> String {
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

/// The type in which the parts of one column from several files are joined.
fn joint_type(name: &str, parts: &[&Column]) -> Result<DataType> {
    let mut types = parts
        .iter()
        .filter(|part| part.array.logical_null_count() < part.array.len())
        .map(|part| part.array.data_type());
    let first = types.next().unwrap_or(parts[0].array.data_type());
    types.try_fold(first.clone(), |joint, ty| match (&joint, ty) {
        _ if joint == *ty => Ok(joint),
        _ if parts.iter().any(|part| part.is_untyped) || (joint.is_string() && ty.is_string()) => {
            Ok(DataType::LargeUtf8)
        }
        _ if joint.is_signed_integer() && ty.is_signed_integer() => Ok(DataType::Int64),
        _ if joint.is_floating() && ty.is_floating() => Ok(DataType::Float64),
        _ => Err(invalid!("column {name:?} is {joint} in one file and {ty} in another; import them one by one")),
    })
}

impl Sheet {
    pub(super) fn new(columns: Vec<Column>, origin: Origin) -> Result<Self> {
        let mut seen = std::collections::HashSet::new();
        match columns.iter().find(|column| !seen.insert(&column.name)) {
            Some(twice) => Err(invalid!("two columns are named {:?}; rename one in the file", twice.name)),
            None => Ok(Self { columns, origins: vec![origin] }),
        }
    }

    pub(super) fn name_file(&mut self, name: String) {
        self.origins.iter_mut().for_each(|origin| origin.file = name.clone());
    }

    /// The sheets one after another, matched by column name. A column that a file lacks is null in its rows.
    pub(super) fn join(mut sheets: Vec<Self>) -> Result<Self> {
        if sheets.len() == 1 {
            return Ok(sheets.swap_remove(0));
        }
        let mut names = Vec::<&str>::new();
        for column in sheets.iter().flat_map(|sheet| &sheet.columns) {
            if position(names.iter().copied(), &column.name).is_none() {
                names.push(&column.name);
            }
        }
        let join = |name: &str| {
            let parts: Vec<Option<&Column>> =
                sheets.iter().map(|sheet| sheet.find(name).map(|at| &sheet.columns[at])).collect();
            let held: Vec<&Column> = parts.iter().flatten().copied().collect();
            let ty = joint_type(name, &held)?;
            let part = |(part, sheet): (&Option<&Column>, &Self)| match part {
                Some(part) if part.array.logical_null_count() < part.array.len() => arrow_cast::cast(&part.array, &ty),
                _ => Ok(new_null_array(&ty, sheet.rows())),
            };
            let arrays = parts.iter().zip(&sheets).map(part).collect::<Result<Vec<_>, _>>()?;
            let array = arrow_select::concat::concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
            Ok(Column {
                name: name.into(),
                array,
                is_untyped: ty == DataType::LargeUtf8 && held.iter().any(|part| part.is_untyped),
            })
        };
        let columns = names.into_iter().map(join).collect::<Result<_>>()?;
        Ok(Self { columns, origins: sheets.into_iter().flat_map(|sheet| sheet.origins).collect() })
    }

    pub fn rows(&self) -> usize {
        self.origins.iter().map(|origin| origin.rows).sum()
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

    /// The error, with the file and the line or row that it is about.
    pub fn blame(&self, row: Option<usize>, error: Error) -> Error {
        let error = Error::new(error.kind(), error.message());
        let Some(mut row) = row else {
            let more = if self.origins.len() > 1 { " and the other files" } else { "" };
            return error.within(format_args!("{}{more}", self.origins.first().map_or("", |origin| &origin.file)));
        };
        for origin in &self.origins {
            match &origin.lines {
                _ if row >= origin.rows => row -= origin.rows,
                Some(lines) => return error.within(format_args!("{}, line {}", origin.file, lines[row])),
                None => return error.within(format_args!("{}, row {}", origin.file, row + 1)),
            }
        }
        error
    }

    /// An error about one cell.
    pub(super) fn blame_cell(&self, column: usize, row: usize, error: Error) -> Error {
        self.blame(Some(row), error.within(format_args!("column {:?}", self.columns[column].name)))
    }
}
