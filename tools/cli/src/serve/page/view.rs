//! What the page shows of a symbol, a table or a panel.

use std::collections::BTreeSet;

use arrow_array::ArrayRef;
use serde::Serialize;
use serde_json::Value;
use vintagedb::{Attributes, Result};
use vintagedb_plot::Picture;

use super::Commit;
use super::history::History;
use super::sheet::{Sheet, exact};
use crate::serve::body::Rows;

/// A list to choose from has no more values. Others are typed.
const MOST_VALUES: usize = 2000;

/// A symbol, a table or a panel, as an address chooses it.
pub trait Subject {
    fn view(&self, commit: Commit) -> Result<View>;
    fn picture(&self) -> Result<Picture>;
    /// All that a download holds.
    fn rows(&self) -> Result<Rows>;
}

#[derive(Default, Serialize)]
pub struct View {
    pub commit: Commit,
    /// Those that are shown, which the address may have left open.
    pub symbols: Vec<String>,
    pub history: History,
    /// The columns that can be plotted, or a panel's variables.
    pub columns: Vec<String>,
    pub column: Option<String>,
    /// The pictures that there are of it.
    pub plots: Vec<&'static str>,
    pub filters: Vec<Filter>,
    pub sheet: Sheet,
    pub notes: Vec<String>,
    pub unit: Option<String>,
    pub metadata: Vec<(String, String)>,
}

/// A library that has no symbol to show.
pub struct EmptyLibrary;

const NO_SYMBOLS: &str = "The library has no symbols yet. Add some with `vintagedb import`.";

impl Subject for EmptyLibrary {
    fn view(&self, commit: Commit) -> Result<View> {
        Ok(View {
            commit,
            notes: vec![NO_SYMBOLS.into()],
            ..View::default()
        })
    }

    fn picture(&self) -> Result<Picture> {
        Err(not_found!("{NO_SYMBOLS}"))
    }

    fn rows(&self) -> Result<Rows> {
        Err(not_found!("{NO_SYMBOLS}"))
    }
}

/// The choice of a key's value, or of a label on a further axis.
#[derive(Serialize)]
pub struct Filter {
    name: String,
    values: Vec<String>,
    has_more: bool,
    /// `None` where all are shown, which only a key allows.
    chosen: Option<String>,
}

impl Filter {
    pub fn new(name: &str, mut values: Vec<String>, chosen: Option<&str>) -> Self {
        let has_more = values.len() > MOST_VALUES;
        values.truncate(MOST_VALUES);
        Self {
            name: name.into(),
            values,
            has_more,
            chosen: chosen.map(Into::into),
        }
    }

    /// With each value of a key's column once, in their order.
    pub fn of_key(name: &str, column: &ArrayRef, chosen: Option<&str>) -> Result<Self> {
        let mut values = Vec::from_iter(BTreeSet::from_iter(exact(column)?.into_iter().flatten()));
        if column.data_type().is_integer() {
            values.sort_by_key(|value| value.parse::<i128>().ok());
        }
        Ok(Self::new(name, values, chosen))
    }
}

/// Metadata as pairs of texts.
pub fn listed(metadata: &Attributes) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    metadata
        .iter()
        .map(|(key, value)| (key.clone(), text(value)))
        .collect()
}

/// What `unit` or `units` says, as a text or as an object with a text for each column.
pub fn unit_of(metadata: &Attributes, column: Option<&String>) -> Option<String> {
    let unit = metadata.get("unit").or(metadata.get("units"))?;
    let own = column.and_then(|column| unit.get(column));
    own.unwrap_or(unit).as_str().map(Into::into)
}
