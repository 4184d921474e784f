//! A panel's axes and variables at one moment, and what each edit does to them.

use std::collections::{BTreeMap, HashMap};

use bincode::{Decode, Encode};
use vintagedb_format::log::{Fill, Labels, Owner, PanelEdit, Stretches, VariableSpec};
use vintagedb_format::{ColumnType, Field, Times, limits};

use super::labels::Label;
use super::{Attributes, Axes};
use crate::Result;

/// The labels in their order, and the slot of each.
#[derive(Debug, Clone)]
pub(crate) struct AxisState<T> {
    pub field: Field,
    pub labels: Vec<T>,
    pub slots: Vec<u32>,
    pub next_slot: u32,
}

impl<T: Clone> AxisState<T> {
    fn new(field: Field) -> Self {
        Self { field, labels: Vec::new(), slots: Vec::new(), next_slot: 0 }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    fn add(&mut self, labels: Vec<T>, limit: usize) -> Result<()> {
        let next = self.next_slot.checked_add(labels.len() as u32).filter(|_| self.len() + labels.len() <= limit);
        let next =
            next.ok_or_else(|| invalid!("axis {:?} is limited to {limit} labels; use more panels", self.field.name))?;
        self.slots.extend(self.next_slot..next);
        self.labels.extend(labels);
        self.next_slot = next;
        Ok(())
    }

    fn keep(&mut self, count: u32) {
        self.labels.truncate(count as usize);
        self.slots.truncate(count as usize);
    }

    fn reorder(&mut self, positions: &[usize]) {
        self.labels = positions.iter().map(|at| self.labels[*at].clone()).collect();
        self.slots = positions.iter().map(|at| self.slots[*at]).collect();
    }
}

impl AxisState<Label> {
    pub fn positions(&self) -> HashMap<&str, usize> {
        self.labels.iter().map(|label| &**label).zip(0..).collect()
    }
}

#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct VariableState {
    pub spec: VariableSpec,
    /// What unwritten cells read as, from each symbol slot on. A time that is added has all its
    /// cells written, so the symbol alone decides.
    pub fills: Vec<(u32, Fill)>,
}

impl VariableState {
    pub fn name(&self) -> &str {
        &self.spec.field.name
    }

    pub fn ty(&self) -> &ColumnType {
        &self.spec.field.ty
    }

    pub fn axes(&self) -> Axes {
        Axes::of(self.spec.on_time, self.spec.on_symbol)
    }

    /// Which of `fills` holds at a symbol slot.
    pub fn fill_at(&self, slot: u32) -> Option<usize> {
        self.fills.partition_point(|(from, _)| *from <= slot).checked_sub(1)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct PanelState {
    pub grid: (u32, u32),
    pub time: AxisState<i64>,
    pub symbol: AxisState<Label>,
    pub variables: Vec<VariableState>,
    pub attributes: BTreeMap<Owner, String>,
}

/// A state, stored so that a read need not replay every edit.
#[derive(Encode, Decode)]
pub(crate) struct Snapshot {
    /// A reset and the labels, which leave the slots to be put right.
    edits: Vec<PanelEdit>,
    slots: [(Stretches, u32); 2],
    variables: Vec<VariableState>,
    attributes: BTreeMap<Owner, String>,
}

pub(crate) fn add_times(times: &[i64]) -> impl Iterator<Item = Result<PanelEdit>> {
    times.chunks(limits::BLOCK_ROWS).map(|times| Ok(PanelEdit::AddTimes(Times::new(times)?)))
}

pub(crate) fn add_symbols(labels: &[Label]) -> impl Iterator<Item = Result<PanelEdit>> {
    labels.chunks(limits::BLOCK_ROWS).map(|labels| Ok(PanelEdit::AddSymbols(Labels::new(labels)?)))
}

fn fits(ty: &ColumnType, fill: &Fill) -> bool {
    matches!(fill, Fill::Text(_)) == (*ty == ColumnType::Text)
}

impl Default for PanelState {
    fn default() -> Self {
        let field = |name: &str, ty| Field { name: name.into(), ty };
        let time = field("timestamp", ColumnType::Timestamp(vintagedb_format::TimeUnit::Nanosecond, None));
        Self::new(time, field("symbol", ColumnType::Text), (512, 1024))
    }
}

impl PanelState {
    fn new(time: Field, symbol: Field, grid: (u32, u32)) -> Self {
        Self {
            grid,
            time: AxisState::new(time),
            symbol: AxisState::new(symbol),
            variables: Vec::new(),
            attributes: BTreeMap::new(),
        }
    }

    /// The same axes, with no labels, variables or attributes.
    pub fn emptied(self) -> Self {
        Self::new(self.time.field, self.symbol.field, self.grid)
    }

    pub fn variable(&self, name: &str) -> Option<usize> {
        self.variables.iter().position(|variable| variable.name() == name)
    }

    pub fn attributes_of(&self, owner: Owner) -> Attributes {
        self.attributes.get(&owner).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub fn apply(&mut self, edit: &PanelEdit) -> Result<()> {
        let misfit = || invalid!("an edit does not fit the panel");
        match edit {
            PanelEdit::Reset { time, symbol, grid } => {
                if !(1..=limits::CHUNK_CELLS).contains(&(grid.0 as usize * grid.1 as usize)) {
                    return Err(invalid!(
                        "a grid of {} x {} needs 1 to {} cells; choose another",
                        grid.0,
                        grid.1,
                        limits::CHUNK_CELLS
                    ));
                }
                (time.ty.is_valid() && symbol.ty.is_valid()).then_some(()).ok_or_else(misfit)?;
                *self = Self::new(time.clone(), symbol.clone(), *grid);
            }
            PanelEdit::AddTimes(times) => {
                let held = self.time.len();
                self.time.add(times.to_vec()?, limits::TIME_LABELS)?;
                if !self.time.labels[held.saturating_sub(1)..].is_sorted() {
                    let mut order: Vec<usize> = (0..self.time.len()).collect();
                    order.sort_by_key(|at| self.time.labels[*at]);
                    self.time.reorder(&order);
                }
            }
            PanelEdit::AddSymbols(labels) => self.symbol.add(labels.to_vec()?, limits::SYMBOL_LABELS)?,
            PanelEdit::OrderSymbols(order) => {
                let mut unused = vec![true; self.symbol.len()];
                let is_new = |at: u32| unused.get_mut(at as usize).is_some_and(std::mem::take);
                (order.iter().all(is_new) && !unused.contains(&true)).then_some(()).ok_or_else(misfit)?;
                self.symbol.reorder(&order.iter().map(|at| at as usize).collect::<Vec<_>>());
            }
            PanelEdit::KeepTimes(count) => self.time.keep(*count),
            PanelEdit::KeepSymbols(count) => self.symbol.keep(*count),
            PanelEdit::AddVariable(spec) => {
                if self.variables.len() == limits::COLUMNS {
                    return Err(invalid!("a panel is limited to {} variables; use more panels", limits::COLUMNS));
                }
                let ty = &spec.field.ty;
                (ty.is_valid() && ty.words_per_row() == 1 && spec.fill.iter().all(|fill| fits(ty, fill)))
                    .then_some(())
                    .ok_or_else(misfit)?;
                self.variables.push(VariableState {
                    spec: spec.clone(),
                    fills: spec.fill.iter().map(|fill| (0, fill.clone())).collect(),
                });
            }
            PanelEdit::Fill { variable, from_slot, value } => {
                let variable = self
                    .variables
                    .get_mut(*variable as usize)
                    .filter(|variable| fits(variable.ty(), value))
                    .ok_or_else(misfit)?;
                variable.fills.retain(|(from, _)| from < from_slot);
                variable.fills.push((*from_slot, value.clone()));
            }
            PanelEdit::Attributes { owner, json } => drop(self.attributes.insert(*owner, json.clone())),
        }
        Ok(())
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        let reset =
            PanelEdit::Reset { time: self.time.field.clone(), symbol: self.symbol.field.clone(), grid: self.grid };
        Ok(Snapshot {
            edits: [Ok(reset)]
                .into_iter()
                .chain(add_times(&self.time.labels))
                .chain(add_symbols(&self.symbol.labels))
                .collect::<Result<_>>()?,
            slots: [
                (self.time.slots.iter().copied().collect(), self.time.next_slot),
                (self.symbol.slots.iter().copied().collect(), self.symbol.next_slot),
            ],
            variables: self.variables.clone(),
            attributes: self.attributes.clone(),
        })
    }

    pub fn restore(snapshot: Snapshot) -> Result<Self> {
        let mut state = Self::default();
        snapshot.edits.iter().try_for_each(|edit| state.apply(edit))?;
        let [time, symbol] = snapshot.slots.map(|(slots, next)| (slots.iter().collect(), next));
        ((state.time.slots, state.time.next_slot), (state.symbol.slots, state.symbol.next_slot)) = (time, symbol);
        Ok(Self { variables: snapshot.variables, attributes: snapshot.attributes, ..state })
    }
}
