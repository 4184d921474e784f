//! A panel the naive way: every cell, by label.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use vintagedb::Axes;

/// The variables that the random operations draw from: name, axes, and the fill that its type has
/// by nature.
pub const VARIABLES: [(&str, Axes, Option<&str>); 7] = [
    ("float", Axes::Both, Some("NaN")),
    ("single", Axes::Both, Some("NaN")),
    ("integer", Axes::Both, None),
    ("text", Axes::Both, Some("")),
    ("daily", Axes::Time, None),
    ("sector", Axes::Symbol, Some("")),
    ("scalar", Axes::Neither, Some("NaN")),
];

/// A cell's time and symbol, each 0 where its variable lacks that axis.
pub type Label = (i64, i64);
/// By position in [`VARIABLES`], the fill values of a call.
pub type Fills = BTreeMap<usize, String>;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Variable {
    pub id: usize,
    pub fill: Option<String>,
    pub cells: BTreeMap<Label, String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Dense {
    pub times: Vec<i64>,
    pub symbols: Vec<i64>,
    pub variables: Vec<Variable>,
}

impl Dense {
    /// The labels of a variable's cells, row by row.
    pub fn labels(&self, id: usize) -> Vec<Label> {
        let along = |is_on: bool, labels: &[i64]| if is_on { labels.to_vec() } else { vec![0] };
        let (times, symbols) = (
            along(VARIABLES[id].1.has_time(), &self.times),
            along(VARIABLES[id].1.has_symbol(), &self.symbols),
        );
        times
            .iter()
            .flat_map(|time| symbols.iter().map(|symbol| (*time, *symbol)))
            .collect()
    }

    pub fn has(&self, id: usize) -> bool {
        self.variables.iter().any(|variable| variable.id == id)
    }

    /// Takes in the labels, variables and cells of `window`, and fills each cell that is left
    /// without a value. `None` where one has no fill.
    pub fn merged(&self, window: &Dense, sorts: bool, fills: &Fills) -> Option<Dense> {
        let mut after = self.clone();
        after.times.extend(
            window
                .times
                .iter()
                .filter(|time| !self.times.contains(time)),
        );
        after.times.sort_unstable();
        after.symbols.extend(
            window
                .symbols
                .iter()
                .filter(|symbol| !self.symbols.contains(symbol)),
        );
        if sorts {
            after.symbols[self.symbols.len()..].sort_unstable();
        }
        for given in &window.variables {
            if !self.has(given.id) {
                let fill = fills
                    .get(&given.id)
                    .cloned()
                    .or(VARIABLES[given.id].2.map(Into::into));
                after.variables.push(Variable {
                    id: given.id,
                    fill,
                    cells: BTreeMap::new(),
                });
            }
            after
                .variables
                .iter_mut()
                .find(|held| held.id == given.id)?
                .cells
                .extend(given.cells.clone());
        }
        for at in 0..after.variables.len() {
            for label in after.labels(after.variables[at].id) {
                let Variable { id, fill, cells } = &mut after.variables[at];
                if let Entry::Vacant(cell) = cells.entry(label) {
                    cell.insert(fills.get(id).or(fill.as_ref())?.clone());
                }
            }
        }
        Some(after)
    }

    /// Forgets the cells whose labels are gone.
    pub fn trimmed(mut self) -> Self {
        for at in 0..self.variables.len() {
            let labels = self.labels(self.variables[at].id);
            self.variables[at]
                .cells
                .retain(|label, _| labels.contains(label));
        }
        self
    }
}
