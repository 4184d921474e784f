//! A header of several rows, or *levels*, as pandas writes it:
//!
//! ```text
//! Field,Close,Volume     a level
//! Name,AAA,AAA           a level
//! Date,,                 the names of the index, which are the columns in front
//! ```

use std::collections::HashMap;
use std::ops::Range;

use vintagedb::Result;

use super::Row;
use super::guess::{has_repeats, seems_units};
use super::looks::{has_digit, start_of_run};
use crate::numbers::is_missing;
use crate::reading::SymbolLevel;
use crate::sheet::{MOST_COLUMNS, folded};
use crate::times::spelling::could_be_time;

/// The name of the column that the lowest level becomes.
pub(crate) const SYMBOL: &str = "symbol";

fn time_column(data: &Row) -> Option<usize> {
    data.cells.iter().position(could_be_time)
}

/// How many columns a row names, if it has nothing but the names of an index.
pub(super) fn index_width(row: &Row, data: &Row) -> Option<usize> {
    let is_name = |cell: &&str| !is_missing(cell) && !has_digit(cell);
    let width = row.cells.iter().take_while(is_name).count();
    let is_index = row.filled().count() == width && time_column(data)? < width;
    (is_index && width < data.cells.len()).then_some(width)
}

/// The places of the levels among the first rows, if there are several.
pub(super) fn find(rows: &[&Row]) -> Option<Range<usize>> {
    let data = start_of_run(rows, could_be_time).filter(|at| *at >= 2)?;
    let [upper, lower] = [rows[data - 2], rows[data - 1]];
    let Some(index) = index_width(lower, rows[data]) else {
        return are_levels(upper, lower, rows[data]).then_some(data - 2..data);
    };
    let is_level = |at: &usize| {
        let row = rows[*at];
        row.cells.len() == rows[data].cells.len() && !row.cell(index).is_empty()
    };
    let first = (0..data - 1).rev().take_while(is_level).last()?;
    (first < data - 2).then_some(first..data - 1)
}

/// Without the names of an index, two rows are levels where neither will do by itself.
fn are_levels(upper: &Row, lower: &Row, data: &Row) -> bool {
    let is_lower_full = (1..data.cells.len()).all(|column| !lower.cell(column).is_empty());
    let has_empty_corner = upper.cell(0).is_empty();
    is_lower_full
        && has_repeats(lower)
        && !upper.cell(1).is_empty()
        && (has_repeats(upper) || (has_empty_corner && !seems_units(lower)))
}

/// The names that several levels give.
pub(super) struct Levels {
    /// Of the columns in front.
    index: Vec<String>,
    /// Of each level, from its first cell.
    titles: Vec<String>,
    /// For each level, the label of each column after the index.
    labels: Vec<Vec<String>>,
}

/// The rows that one row of a file makes, where a level names symbols.
pub(in crate::formats) struct Stack {
    /// The columns in front, which every row repeats. The column of symbols follows them.
    pub index_width: usize,
    /// Each symbol, with the file's column for each of the remaining ones.
    pub symbols: Vec<(String, Vec<Option<usize>>)>,
}

impl Levels {
    pub fn new(levels: &[&Row], index_names: Option<&Row>, data: Option<&Row>) -> Self {
        let width = levels.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let lowest = |column| levels.last().map_or("", |row| row.cell(column));
        let index = match index_names {
            Some(names) => names.filled().map(str::to_owned).collect(),
            None => {
                let time = data.and_then(time_column).unwrap_or(0);
                let columns = (0..width).take_while(|at| *at <= time || lowest(*at).is_empty());
                let name = |at| {
                    levels
                        .iter()
                        .map(|row| row.cell(at))
                        .find(|it| !it.is_empty())
                };
                Vec::from_iter(columns.map(|at| name(at).unwrap_or_default().to_owned()))
            }
        };
        // A workbook has a label only in the first of the cells that it spans.
        let spanning = |row: &&Row| {
            let mut label = "";
            let labels = (index.len()..width).map(|column| {
                if !row.cell(column).is_empty() || lowest(column).is_empty() {
                    label = row.cell(column);
                }
                label.to_owned()
            });
            labels.collect()
        };
        Self {
            titles: levels.iter().map(|row| row.cell(0).to_owned()).collect(),
            labels: levels.iter().map(spanning).collect(),
            index,
        }
    }

    /// The level that names symbols, if one is to.
    pub fn level_of_symbols(&self, wanted: &SymbolLevel) -> Option<usize> {
        match wanted {
            SymbolLevel::None => None,
            SymbolLevel::Lowest => self.labels.len().checked_sub(1),
            SymbolLevel::Titled(title) => self.titled(title),
        }
    }

    fn titled(&self, title: &str) -> Option<usize> {
        (self.titles.iter()).position(|own| folded(own) == folded(title))
    }

    /// What to say where symbols seem to stand in a level that is not read as theirs.
    pub fn warning(&self, wanted: &SymbolLevel) -> Option<String> {
        let likely = ["ticker", "symbol"].iter().find_map(|it| self.titled(it))?;
        let title = &self.titles[likely];
        let labels = &self.labels[likely];
        let taken = self.level_of_symbols(wanted);
        let has_several = labels.iter().any(|label| *label != labels[0]);
        (taken != Some(likely) && (has_several || taken.is_some())).then(|| {
            format!(
                "the header's level {title:?} is read as part of the columns' names; \
                 if it names the symbols, choose them with --symbol-column {title} alone"
            )
        })
    }

    /// For each column after the index, its labels joined with `/`. Beneath the first level, one
    /// that is the same everywhere is left out.
    fn joined(&self, without: Option<usize>) -> Vec<String> {
        let others = (0..self.labels.len()).filter(|level| Some(*level) != without);
        let mut levels = Vec::from_iter(others.map(|level| &self.labels[level]));
        let mut is_first = true;
        levels.retain(|it| std::mem::take(&mut is_first) || it.iter().any(|label| *label != it[0]));
        let name = |column: usize| {
            let labels = levels.iter().map(|labels| labels[column].as_str());
            Vec::from_iter(labels.filter(|label| !label.is_empty())).join("/")
        };
        (0..levels.first().map_or(0, |it| it.len()))
            .map(name)
            .collect()
    }

    pub fn names(&self) -> Vec<String> {
        [self.index.clone(), self.joined(None)].concat()
    }

    /// The names where one level becomes a column of symbols, and how to make their rows.
    pub fn stacked(&self, level: usize, column_name: &str) -> Result<(Vec<String>, Stack)> {
        let joined = self.joined(Some(level));
        let (names, name_places) = distinct(&joined);
        let (symbols, symbol_places) = distinct(&self.labels[level]);
        if names.len() * symbols.len() > 10 * MOST_COLUMNS {
            return Err(invalid!(
                "the header has {} symbols, which share few of their {} columns; split the file",
                symbols.len(),
                names.len()
            ));
        }
        let unplaced = |symbol: String| (symbol, vec![None; names.len()]);
        let mut symbols = Vec::from_iter(symbols.into_iter().map(unplaced));
        for (at, (symbol, name)) in symbol_places.into_iter().zip(name_places).enumerate() {
            let (symbol, sources) = &mut symbols[symbol];
            if sources[name].replace(self.index.len() + at).is_some() {
                return Err(invalid!(
                    "two columns are {:?} of {symbol:?}; rename one in the file",
                    names[name]
                ));
            }
        }
        let stack = Stack {
            index_width: self.index.len(),
            symbols,
        };
        let all = [self.index.clone(), vec![column_name.into()], names];
        Ok((all.concat(), stack))
    }
}

/// The texts without repeats, and the place of each text among those.
fn distinct(texts: &[String]) -> (Vec<String>, Vec<usize>) {
    let mut distinct = Vec::new();
    let mut places = HashMap::new();
    let mut place_of = |text| {
        *places.entry(text).or_insert_with(|| {
            distinct.push(String::clone(text));
            distinct.len() - 1
        })
    };
    let places = texts.iter().map(&mut place_of).collect();
    (distinct, places)
}
