//! Random windows, and the datasets that say the same to the engine.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, StringArray};
use fastrand::Rng;
use vintagedb::{Dataset, Value};

use super::model::{Dense, FURTHER, VARIABLES, Variable, further_of};
use crate::frames::instants;

pub fn array(id: usize, cells: impl Iterator<Item = Option<String>>) -> ArrayRef {
    use arrow_schema::DataType::*;
    let types = [
        Float64, Float32, Int16, Utf8, Int64, Utf8, Float64, Float64, Int16, Float32, Int64, Utf8,
    ];
    arrow_cast::cast(&cells.collect::<StringArray>(), &types[id]).unwrap()
}

pub fn spelled(symbols: &[i64]) -> Vec<Value> {
    symbols
        .iter()
        .map(|symbol| symbol.to_string().into())
        .collect()
}

/// With `turned`, each variable has its further axes in reverse.
pub fn dataset(window: &Dense, turned: bool) -> Dataset {
    let symbols = StringArray::from_iter_values(window.symbols.iter().map(i64::to_string));
    let mut dataset = Dataset::new(instants(window.times.clone()), Arc::new(symbols));
    for (name, labels) in FURTHER.iter().zip(&window.further) {
        dataset = dataset.with_axis(*name, Arc::new(Int64Array::from(labels.clone())));
    }
    for Variable { id, cells, .. } in &window.variables {
        let mut further = further_of(*id).to_vec();
        if turned {
            further.reverse();
        }
        let labels = window.labels_along(*id, &further);
        let values = array(*id, labels.iter().map(|label| cells.get(label).cloned()));
        let variable = vintagedb::Variable::new(VARIABLES[*id].0, VARIABLES[*id].1, values);
        dataset
            .variables
            .push(variable.on(further.iter().map(|axis| FURTHER[*axis])));
    }
    dataset
}

/// These labels with cells for some variables, of which now and then one is not given.
pub fn with_cells(random: &mut Rng, labels: Dense, ids: &[usize]) -> Dense {
    let mut window = Dense {
        variables: Vec::new(),
        ..labels
    };
    let has_gaps = random.u8(0..4) == 0;
    for &id in ids {
        let labels = some(random, window.labels(id), if has_gaps { 6 } else { 8 });
        let cells = labels
            .into_iter()
            .map(|label| (label, random.u8(0..90).to_string()));
        window.variables.push(Variable {
            id,
            fill: None,
            cells: cells.collect(),
        });
    }
    window
}

/// Some of a panel's labels, all but the times in any order, with its variables.
pub fn part_of(random: &mut Rng, held: &Dense) -> Dense {
    let mut part = held.clone();
    part.times = some(random, part.times, 5);
    for labels in part.further.iter_mut().chain([&mut part.symbols]) {
        *labels = some(random, labels.clone(), 6);
        random.shuffle(labels);
    }
    part
}

pub fn some<T: Copy>(random: &mut Rng, items: impl IntoIterator<Item = T>, in_eight: u8) -> Vec<T> {
    items
        .into_iter()
        .filter(|_| random.u8(0..8) < in_eight)
        .collect()
}

/// Some of these labels, in any order.
pub fn any_of(random: &mut Rng, labels: std::ops::Range<i64>) -> Vec<i64> {
    let mut labels = some(random, labels, 4);
    random.shuffle(&mut labels);
    labels
}
