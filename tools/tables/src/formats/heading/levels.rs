//! A header of several rows, or *levels*, as pandas writes it:
//!
//! ```text
//! Field,Close,Volume     a level
//! Name,AAA,AAA           a level
//! Date,,                 the names of the index: the columns that belong to no symbol
//! ```

use std::collections::HashMap;
use std::ops::Range;

use vintagedb::Result;

use super::Row;
use super::guess::{has_repeats, seems_units};
use super::looks::{Look, is_value, look, start_of_run};
use crate::numbers::{could_be_number, is_missing};
use crate::reading::SymbolLevel;
use crate::sheet::{MOST_COLUMNS, folded};
use crate::times::spelling::could_be_time;

/// The name of the column that the lowest level becomes.
pub(crate) const SYMBOL: &str = "symbol";
/// What a level of symbols is usually called.
const SYMBOL_TITLES: [&str; 2] = ["ticker", SYMBOL];

/// Where no cell is a time on its face, a first one may be a year or a count.
fn time_column(data: Option<&Row>) -> Option<usize> {
    let Some(data) = data else { return Some(0) };
    let found = data.cells.iter().position(could_be_time);
    found.or(could_be_number(data.cell(0)).then_some(0))
}

/// Whether a row has nothing but the names of an index. `lowest` is the level above it.
pub(super) fn names_index(row: &Row, lowest: &Row, data: Option<&Row>) -> bool {
    let Some(time) = time_column(data) else {
        return false;
    };
    let is_name = |column| !is_missing(row.cell(column)) && look(row.cell(column)) == Look::Words;
    let may_be_named = |column| column == 0 || column == time || lowest.cell(column).is_empty();
    let fits = |column| row.cell(column).is_empty() || (is_name(column) && may_be_named(column));
    is_name(time) && (0..row.cells.len()).all(fits) && first_label(lowest, row).is_some()
}

/// The first column that the lowest level names, and the index does not.
fn first_label(lowest: &Row, index_names: &Row) -> Option<usize> {
    let is_label = |at: &usize| !lowest.cell(*at).is_empty() && index_names.cell(*at).is_empty();
    (0..lowest.cells.len()).find(is_label)
}

/// The places of the levels among the first rows, if there are several.
pub(super) fn find(rows: &[&Row]) -> Option<Range<usize>> {
    let data = start_of_run(rows, could_be_time).or_else(|| start_of_run(rows, is_value));
    let data = data.or((rows.len() == 3 && has_repeats(rows[0])).then_some(3))?;
    let first_data = rows.get(data).copied();
    let [.., upper, lower] = rows[..data] else {
        return None;
    };
    let has_index_names = names_index(lower, upper, first_data);
    let (end, labelled) = match has_index_names {
        true => (data - 1, first_label(upper, lower)?),
        false => (data, time_column(first_data)? + 1),
    };
    let is_level = |at: &usize| {
        let row = rows[*at];
        row.cells.len() == lower.cells.len() && !row.cell(labelled).is_empty()
    };
    let first = (0..end).rev().take_while(is_level).last()?;
    let are_several = first + 2 <= end && (has_index_names || are_levels(upper, lower, labelled));
    are_several.then_some(first..end)
}

/// Without the names of an index, two rows are levels where neither will do by itself. Their labels
/// start in this column.
fn are_levels(upper: &Row, lower: &Row, labelled: usize) -> bool {
    let is_full = |row: &Row| (labelled..row.cells.len()).all(|at| !row.cell(at).is_empty());
    let corner = folded(lower.cell(labelled - 1));
    if !is_full(lower) {
        return false;
    }
    if has_repeats(upper) {
        return has_repeats(lower) || corner.is_empty();
    }
    let is_unnamed = upper.cell(0).is_empty() && (corner.is_empty() || !is_full(upper));
    let is_titled = SYMBOL_TITLES.contains(&corner.as_str());
    has_repeats(lower) && (is_titled || (is_unnamed && !seems_units(lower)))
}

/// The names that several levels give.
pub(super) struct Levels {
    /// The columns of the index, with their names.
    index: Vec<(usize, String)>,
    /// The other columns.
    labelled: Vec<usize>,
    /// Of each level, from its cell in the index.
    titles: Vec<String>,
    /// For each level, the label of each of the other columns.
    labels: Vec<Vec<String>>,
}

/// The rows that one row of a file makes, where a level names symbols.
pub(in crate::formats) struct Stack {
    /// The file's columns that every row repeats. The column of symbols follows them.
    pub index: Vec<usize>,
    /// Each symbol, with the file's column for each of the remaining ones.
    pub symbols: Vec<(String, Vec<Option<usize>>)>,
}

impl Levels {
    pub fn new(levels: &[&Row], index_names: Option<&Row>, data: Option<&Row>) -> Self {
        let width = levels.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let time = time_column(data).unwrap_or(0);
        let stated = |column| index_names.map_or("", |row| row.cell(column));
        let lowest = |column| levels.last().map_or("", |row| row.cell(column));
        let is_in_front = |at| at == time || (at < time && time + 1 < width);
        let is_index =
            |at: &usize| is_in_front(*at) || !stated(*at).is_empty() || lowest(*at).is_empty();
        let (index, labelled): (Vec<usize>, Vec<usize>) = (0..width).partition(is_index);
        let named = |at: usize| {
            let mut cells = index_names.iter().chain(levels).map(|row| row.cell(at));
            (
                at,
                cells.find(|it| !it.is_empty()).unwrap_or_default().into(),
            )
        };
        // A workbook has a label only in the first of the cells that it spans.
        let spanning = |row: &&Row| {
            let mut label = "";
            let labels = labelled.iter().map(|column| {
                if !row.cell(*column).is_empty() {
                    label = row.cell(*column);
                }
                label.to_owned()
            });
            labels.collect()
        };
        let corner = index.first().copied().unwrap_or(0);
        Self {
            titles: levels.iter().map(|row| row.cell(corner).into()).collect(),
            labels: levels.iter().map(spanning).collect(),
            index: index.into_iter().map(named).collect(),
            labelled,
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

    /// What to say where the wrong level may be taken for the symbols.
    pub fn warning(&self, wanted: &SymbolLevel) -> Option<String> {
        let Some(likely) = SYMBOL_TITLES.iter().find_map(|it| self.titled(it)) else {
            let level = self.level_of_symbols(wanted)?;
            let [first, others @ ..] = &self.labels[level][..] else {
                return None;
            };
            let is_lone = self.titles[level].is_empty() && others.iter().all(|it| it == first);
            return is_lone.then(|| {
                format!(
                    "the header's lowest row makes {first:?} the one symbol; if that is a unit, \
                     name the row above it alone with --header-row"
                )
            });
        };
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

    /// For each column outside the index, its labels joined with `/`. Beneath the first level, one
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
        let labelled = self.labelled.iter().copied().zip(self.joined(None));
        let mut all = Vec::from_iter(labelled.chain(self.index.clone()));
        all.sort();
        all.into_iter().map(|(_, name)| name).collect()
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
            if sources[name].replace(self.labelled[at]).is_some() {
                return Err(invalid!(
                    "two columns are {:?} of {symbol:?}; rename one in the file",
                    names[name]
                ));
            }
        }
        let (index, index_names) = self.index.iter().cloned().unzip();
        let stack = Stack { index, symbols };
        let all = [index_names, vec![column_name.into()], names];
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
