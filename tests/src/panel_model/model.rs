//! A panel the naive way: every cell, by label.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use vintagedb::Axes;

/// The variables that the random operations draw from: name, axes, and the fill that its type has
/// by nature.
pub const VARIABLES: [(&str, Axes, Option<&str>); 12] = [
    ("float", Axes::Both, Some("NaN")),
    ("single", Axes::Both, Some("NaN")),
    ("integer", Axes::Both, None),
    ("text", Axes::Both, Some("")),
    ("daily", Axes::Time, None),
    ("sector", Axes::Symbol, Some("")),
    ("scalar", Axes::Neither, Some("NaN")),
    ("cube", Axes::Both, Some("NaN")),
    ("deep", Axes::Both, None),
    ("mean", Axes::Time, Some("NaN")),
    ("mask", Axes::Symbol, None),
    ("title", Axes::Neither, Some("")),
];

/// The further axes. A panel has both or neither.
pub const FURTHER: [&str; 2] = ["member", "lead"];

/// The further axes that a variable lies on.
pub fn further_of(id: usize) -> &'static [usize] {
    match VARIABLES[id].0 {
        "cube" | "title" => &[0],
        "deep" | "mean" => &[0, 1],
        "mask" => &[1],
        _ => &[],
    }
}

/// A cell's time, symbol, member and lead, each 0 where its variable lacks that axis.
pub type Label = [i64; 4];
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
    pub further: Vec<Vec<i64>>,
    pub variables: Vec<Variable>,
}

impl Dense {
    /// The labels of a variable's cells, row by row.
    pub fn labels(&self, id: usize) -> Vec<Label> {
        self.labels_along(id, further_of(id))
    }

    /// The same, with its further axes in this order.
    pub fn labels_along(&self, id: usize, further: &[usize]) -> Vec<Label> {
        let mut axes = Vec::from_iter(VARIABLES[id].1.has_time().then_some((0, &self.times)));
        axes.extend(
            further
                .iter()
                .filter_map(|axis| Some((2 + axis, self.further.get(*axis)?))),
        );
        axes.extend(VARIABLES[id].1.has_symbol().then_some((1, &self.symbols)));
        let mut all = vec![[0; 4]];
        for (axis, labels) in axes {
            for mut label in std::mem::take(&mut all) {
                for own in labels {
                    label[axis] = *own;
                    all.push(label);
                }
            }
        }
        all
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
        after
            .further
            .resize(self.further.len().max(window.further.len()), Vec::new());
        for (held, given) in after.further.iter_mut().zip(&window.further) {
            let new: Vec<i64> = given
                .iter()
                .copied()
                .filter(|label| !held.contains(label))
                .collect();
            held.extend(new);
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
            let labels = BTreeSet::from_iter(self.labels(self.variables[at].id));
            self.variables[at]
                .cells
                .retain(|label, _| labels.contains(label));
        }
        self
    }
}
