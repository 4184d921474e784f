//! Where rows came from, so that a message can name their place.

use std::fmt::{self, Display};

use vintagedb::Error;

/// What a file's users count to find a place in it.
#[derive(Debug, Clone, Copy)]
pub(crate) enum LineUnit {
    Line,
    Row,
}

impl Display for LineUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Line => "line",
            Self::Row => "row",
        })
    }
}

/// Where the rows of one file came from.
#[derive(Debug, Clone)]
pub(crate) struct Origin {
    pub file: String,
    /// How the file was understood.
    pub format: String,
    pub unit: LineUnit,
    pub lines: Vec<u64>,
    /// Whether its cells are separated by semicolons, which hints at decimal commas.
    pub has_semicolons: bool,
    /// Whether a level of its header has become a column of symbols.
    pub is_stacked: bool,
    /// What its reader left out, or may have misread.
    pub warnings: Vec<String>,
    /// What may help where its columns are not those that were expected.
    pub advice: Option<&'static str>,
    /// The line right after its heading, and the flags that would pass over it.
    pub first_row: Option<(u64, String)>,
}

impl Origin {
    pub fn new(format: &str, unit: LineUnit, lines: Vec<u64>) -> Self {
        Self {
            file: String::new(),
            format: format.into(),
            unit,
            lines,
            has_semicolons: false,
            is_stacked: false,
            warnings: Vec::new(),
            advice: None,
            first_row: None,
        }
    }

    /// Of rows that have no lines.
    pub fn counted(format: &str, before: usize, rows: usize) -> Self {
        let first = before as u64 + 1;
        let last = (before + rows) as u64;
        Self::new(format, LineUnit::Row, (first..=last).collect())
    }

    /// An error about the columns, with the advice on those.
    pub fn advised(&self, message: impl Display) -> Error {
        match self.advice {
            Some(advice) => invalid!("{message}; {advice}"),
            None => invalid!("{message}"),
        }
    }
}
