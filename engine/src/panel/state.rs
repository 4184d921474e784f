//! A panel's axes and variables at one moment, and what each edit does to them.

use std::collections::{BTreeMap, HashMap};

use vintagedb_format::log::{Fill, Labels, Owner, PanelEdit, Stretches, VariableSpec};
use vintagedb_format::{ColumnType, Field, Times, limits};

use super::dataset::Attributes;
use super::labels::Label;
use super::value::ZONELESS_NANOS;
use crate::columns::cast_word;
use crate::schema::{StoredAxes, StoredSlots, VariableEntry};
use crate::{Error, Result};

/// The slots of a variable along an axis that it lacks.
pub(super) const ONLY_SLOT: &[u32] = &[0];

/// The slots in one square, along each axis.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Grid {
    pub times: u32,
    pub symbols: u32,
}

impl Grid {
    pub fn cells(self) -> usize {
        self.times as usize * self.symbols as usize
    }

    /// As the log and the public types have it.
    pub fn pair(self) -> (u32, u32) {
        (self.times, self.symbols)
    }
}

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
        Self {
            field,
            labels: Vec::new(),
            slots: Vec::new(),
            next_slot: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    fn add(&mut self, labels: Vec<T>, limit: usize) -> Result<()> {
        let has_room = self.len() + labels.len() <= limit;
        let next_slot = self.next_slot.checked_add(labels.len() as u32);
        let Some(next_slot) = next_slot.filter(|_| has_room) else {
            return Err(invalid!(
                "axis {:?} is limited to {limit} labels; use more panels",
                self.field.name
            ));
        };
        self.slots.extend(self.next_slot..next_slot);
        self.labels.extend(labels);
        self.next_slot = next_slot;
        Ok(())
    }

    pub(super) fn keep(&mut self, count: u32) {
        self.labels.truncate(count as usize);
        self.slots.truncate(count as usize);
    }

    pub(super) fn reorder(&mut self, positions: &[usize]) {
        self.labels = positions
            .iter()
            .map(|at| self.labels[*at].clone())
            .collect();
        self.slots = positions.iter().map(|at| self.slots[*at]).collect();
    }

    fn stored_slots(&self) -> StoredSlots {
        StoredSlots {
            slots: self.slots.iter().copied().collect(),
            next_slot: self.next_slot,
        }
    }

    fn restore_slots(&mut self, stored: &StoredSlots) {
        self.slots = stored.slots.iter().collect();
        self.next_slot = stored.next_slot;
    }
}

impl AxisState<i64> {
    pub fn slot_of(&self, label: i64) -> Option<u32> {
        let position = self.labels.binary_search(&label).ok()?;
        Some(self.slots[position])
    }
}

impl AxisState<Label> {
    pub fn positions(&self) -> HashMap<&str, usize> {
        self.labels.iter().map(|label| &**label).zip(0..).collect()
    }
}

/// All of a panel but its cells.
#[derive(Debug, Clone)]
pub(crate) struct PanelState {
    pub grid: Grid,
    pub time: AxisState<i64>,
    pub symbol: AxisState<Label>,
    pub variables: Vec<VariableEntry>,
    pub attributes: BTreeMap<Owner, String>,
}

/// The edits that add these times.
pub(super) fn edits_adding_times(times: &[i64]) -> impl Iterator<Item = Result<PanelEdit>> {
    let blocks = times.chunks(limits::BLOCK_ROWS);
    blocks.map(|times| Ok(PanelEdit::AddTimes(Times::new(times)?)))
}

/// The edits that add these symbols.
pub(super) fn edits_adding_symbols(labels: &[Label]) -> impl Iterator<Item = Result<PanelEdit>> {
    let blocks = labels.chunks(limits::BLOCK_ROWS);
    blocks.map(|labels| Ok(PanelEdit::AddSymbols(Labels::new(labels)?)))
}

pub(super) fn is_reset(edit: &PanelEdit) -> bool {
    matches!(edit, PanelEdit::Reset { .. })
}

pub(super) fn is_number(ty: &ColumnType) -> bool {
    ty.is_integer() || matches!(ty, ColumnType::Float(_))
}

fn fits(ty: &ColumnType, fill: &Fill) -> bool {
    matches!(fill, Fill::Text(_)) == (*ty == ColumnType::Text)
}

fn misfit() -> Error {
    invalid!("an edit does not fit the panel")
}

impl Default for PanelState {
    fn default() -> Self {
        let time = Field {
            name: "timestamp".into(),
            ty: ZONELESS_NANOS,
        };
        let symbol = Field {
            name: "symbol".into(),
            ty: ColumnType::Text,
        };
        let grid = Grid {
            times: 512,
            symbols: 1024,
        };
        Self::new(time, symbol, grid)
    }
}

impl PanelState {
    fn new(time: Field, symbol: Field, grid: Grid) -> Self {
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

    /// The number of the variable of this name.
    pub fn variable(&self, name: &str) -> Option<usize> {
        self.variables
            .iter()
            .position(|variable| variable.name() == name)
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(VariableEntry::name)
    }

    /// Those of the names that no variable has.
    pub fn unknown_variables<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<&'n str> {
        names.filter(|name| self.variable(name).is_none()).collect()
    }

    pub fn attributes_of(&self, owner: Owner) -> Attributes {
        let Some(json) = self.attributes.get(&owner) else {
            return Attributes::new();
        };
        serde_json::from_str(json).unwrap_or_default()
    }

    pub fn apply_all(&mut self, edits: &[PanelEdit]) -> Result<()> {
        for edit in edits {
            self.apply(edit)?;
        }
        Ok(())
    }

    pub fn apply(&mut self, edit: &PanelEdit) -> Result<()> {
        match edit {
            PanelEdit::Reset { time, symbol, grid } => self.reset(time, symbol, *grid)?,
            PanelEdit::AddTimes(times) => self.add_times(times.to_vec()?)?,
            PanelEdit::AddSymbols(labels) => {
                self.symbol.add(labels.to_vec()?, limits::SYMBOL_LABELS)?
            }
            PanelEdit::OrderSymbols(order) => self.order_symbols(order)?,
            PanelEdit::KeepTimes(count) => self.time.keep(*count),
            PanelEdit::KeepSymbols(count) => self.symbol.keep(*count),
            PanelEdit::AddVariable(spec) => self.add_variable(spec)?,
            PanelEdit::Fill {
                variable,
                from_slot,
                value,
            } => self.set_fill(*variable, *from_slot, value)?,
            PanelEdit::Attributes { owner, json } => {
                self.attributes.insert(*owner, json.clone());
            }
            PanelEdit::Widen { variable, ty } => self.widen(*variable, ty)?,
            // They concern only reads of their own change.
            PanelEdit::TimesKnown(_) | PanelEdit::SymbolsKnown { .. } => {}
        }
        Ok(())
    }

    fn reset(&mut self, time: &Field, symbol: &Field, (times, symbols): (u32, u32)) -> Result<()> {
        let grid = Grid { times, symbols };
        let limit = limits::CHUNK_CELLS;
        if !(1..=limit).contains(&grid.cells()) {
            return Err(invalid!(
                "a grid of {times} x {symbols} needs 1 to {limit} cells; choose another"
            ));
        }
        if !time.ty.is_valid() || !symbol.ty.is_valid() {
            return Err(misfit());
        }
        *self = Self::new(time.clone(), symbol.clone(), grid);
        Ok(())
    }

    fn add_times(&mut self, times: Vec<i64>) -> Result<()> {
        let last_held = self.time.len().saturating_sub(1);
        self.time.add(times, limits::TIME_LABELS)?;
        if !self.time.labels[last_held..].is_sorted() {
            let mut order: Vec<usize> = (0..self.time.len()).collect();
            order.sort_by_key(|at| self.time.labels[*at]);
            self.time.reorder(&order);
        }
        Ok(())
    }

    /// The order has to list each position once.
    fn order_symbols(&mut self, order: &Stretches) -> Result<()> {
        let mut is_listed = vec![false; self.symbol.len()];
        let mut positions = Vec::with_capacity(self.symbol.len());
        for position in order.iter().map(|position| position as usize) {
            if is_listed.get(position) != Some(&false) {
                return Err(misfit());
            }
            is_listed[position] = true;
            positions.push(position);
        }
        if positions.len() < self.symbol.len() {
            return Err(misfit());
        }
        self.symbol.reorder(&positions);
        Ok(())
    }

    fn add_variable(&mut self, spec: &VariableSpec) -> Result<()> {
        let limit = limits::COLUMNS;
        if self.variables.len() == limit {
            return Err(invalid!(
                "a panel is limited to {limit} variables; use more panels"
            ));
        }
        let ty = &spec.field.ty;
        let is_storable = ty.is_valid() && ty.words_per_row() == 1 && ty.format() == 1;
        if !is_storable || spec.fill.as_ref().is_some_and(|fill| !fits(ty, fill)) {
            return Err(misfit());
        }
        let fills = spec.fill.iter().map(|fill| (0, fill.clone())).collect();
        self.variables.push(VariableEntry {
            spec: spec.clone(),
            fills,
            is_widened: false,
        });
        Ok(())
    }

    fn set_fill(&mut self, variable: u32, from_slot: u32, fill: &Fill) -> Result<()> {
        let variable = self
            .variables
            .get_mut(variable as usize)
            .ok_or_else(misfit)?;
        if !fits(variable.ty(), fill) {
            return Err(misfit());
        }
        variable.fills.retain(|(from, _)| *from < from_slot);
        variable.fills.push((from_slot, fill.clone()));
        Ok(())
    }

    fn widen(&mut self, variable: u32, ty: &ColumnType) -> Result<()> {
        let variable = self
            .variables
            .get_mut(variable as usize)
            .ok_or_else(misfit)?;
        let from = std::mem::replace(&mut variable.spec.field.ty, ty.clone());
        if !ty.is_valid() || !is_number(&from) || !is_number(ty) {
            return Err(misfit());
        }
        variable.is_widened = true;
        let fills = variable.fills.iter_mut().map(|(_, fill)| fill);
        for fill in fills.chain(&mut variable.spec.fill) {
            if let Fill::Word(word) = fill {
                let name = &variable.spec.field.name;
                let lost = || invalid!("variable {name:?} has a fill value that {ty} would round");
                *word = cast_word(*word, &from, ty).ok_or_else(lost)?;
            }
        }
        Ok(())
    }

    pub fn to_stored(&self) -> Result<StoredAxes> {
        let mut edits = vec![PanelEdit::Reset {
            time: self.time.field.clone(),
            symbol: self.symbol.field.clone(),
            grid: self.grid.pair(),
        }];
        let times = edits_adding_times(&self.time.labels);
        let symbols = edits_adding_symbols(&self.symbol.labels);
        for edit in times.chain(symbols) {
            edits.push(edit?);
        }
        Ok(StoredAxes {
            edits,
            time: self.time.stored_slots(),
            symbol: self.symbol.stored_slots(),
            variables: self.variables.clone(),
            attributes: self.attributes.clone(),
        })
    }

    pub fn from_stored(stored: StoredAxes) -> Result<Self> {
        let mut state = Self::default();
        state.apply_all(&stored.edits)?;
        state.time.restore_slots(&stored.time);
        state.symbol.restore_slots(&stored.symbol);
        state.variables = stored.variables;
        state.attributes = stored.attributes;
        Ok(state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_keep_their_slots_and_no_slot_is_used_twice() {
        let mut state = PanelState::default();
        state.add_times(vec![10, 30, 40]).unwrap();
        state.apply(&PanelEdit::KeepTimes(2)).unwrap();
        state.add_times(vec![20]).unwrap();
        let restored = PanelState::from_stored(state.to_stored().unwrap()).unwrap();
        for time in [state.time, restored.time] {
            assert_eq!(time.labels, [10, 20, 30]);
            assert_eq!(time.slots, [0, 3, 1]);
            assert_eq!(time.next_slot, 4);
        }
    }

    #[test]
    fn an_order_lists_each_symbol_once() {
        let mut state = PanelState::default();
        state.symbol.add(vec!["a".into(), "b".into()], 2).unwrap();
        for order in [vec![0], vec![0, 0], vec![0, 2], vec![1, 0, 1]] {
            assert!(state.order_symbols(&order.into_iter().collect()).is_err());
        }
        state.order_symbols(&[1, 0].into_iter().collect()).unwrap();
        assert_eq!(state.symbol.labels.join(" "), "b a");
        assert_eq!(state.symbol.slots, [1, 0]);
    }
}
