//! A panel's axes and variables at one moment, and what each edit does to them.

use std::collections::BTreeMap;

use vintagedb_format::log::{
    Fill, Labels, Owner, PanelEdit, SYMBOL_AXIS, Stretches, TIME_AXIS, VariableSpec,
};
use vintagedb_format::{ColumnType, Field, Times, limits};

use super::axis::AxisState;
use super::dataset::Attributes;
use super::labels::{Label, quoted};
use super::value::ZONELESS_NANOS;
use crate::columns::cast_word;
use crate::schema::{ColumnMap, SlotsAlong, StoredAxes, VariableEntry};
use crate::{Error, Result};

/// The time slots of a variable that lacks that axis.
pub(super) const ONLY_SLOT: &[u32] = &[0];

/// The time slots and the columns in one square.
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

/// All of a panel but its cells.
#[derive(Debug, Clone)]
pub(crate) struct PanelState {
    pub grid: Grid,
    pub time: AxisState<i64>,
    /// The axes that run across a row of cells: the symbol axis, and then each further one.
    across: Vec<AxisState<Label>>,
    pub variables: Vec<VariableEntry>,
    pub attributes: BTreeMap<Owner, String>,
}

/// The edits that add these times.
pub(super) fn edits_adding_times(times: &[i64]) -> impl Iterator<Item = Result<PanelEdit>> {
    let blocks = times.chunks(limits::BLOCK_ROWS);
    blocks.map(|times| Ok(PanelEdit::AddTimes(Times::new(times)?)))
}

/// The edits that add these labels to an axis other than time.
pub(super) fn edits_adding_labels(
    axis: u32,
    labels: &[Label],
) -> impl Iterator<Item = Result<PanelEdit>> {
    labels.chunks(limits::BLOCK_ROWS).map(move |labels| {
        let labels = Labels::new(labels)?;
        Ok(match axis {
            SYMBOL_AXIS => PanelEdit::AddSymbols(labels),
            _ => PanelEdit::AddLabels { axis, labels },
        })
    })
}

/// What the attributes of an axis other than time belong to.
pub(super) fn axis_owner(axis: u32) -> Owner {
    match axis {
        SYMBOL_AXIS => Owner::SymbolAxis,
        _ => Owner::FurtherAxis(axis),
    }
}

/// Those of the time and the symbol axis that a variable lies on.
fn plain_dims(spec: &VariableSpec) -> Vec<u32> {
    let time = spec.on_time.then_some(TIME_AXIS);
    time.into_iter()
        .chain(spec.on_symbol.then_some(SYMBOL_AXIS))
        .collect()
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

fn check_width(variable: &VariableEntry) -> Result<()> {
    if variable.columns.is_within_limit() {
        return Ok(());
    }
    Err(invalid!(
        "variable {:?} is limited to {} cells for each time, counting labels that were cut; use more panels",
        variable.name(),
        limits::VARIABLE_COLUMNS
    ))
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
            across: vec![AxisState::new(symbol)],
            variables: Vec::new(),
            attributes: BTreeMap::new(),
        }
    }

    /// The same axes, with no labels, variables or attributes.
    pub fn emptied(self) -> Self {
        let across = self
            .across
            .into_iter()
            .map(|axis| AxisState::new(axis.field));
        Self {
            grid: self.grid,
            time: AxisState::new(self.time.field),
            across: across.collect(),
            ..Self::default()
        }
    }

    pub fn symbol(&self) -> &AxisState<Label> {
        self.axis(SYMBOL_AXIS)
    }

    /// An axis other than time, which the panel has.
    pub fn axis(&self, axis: u32) -> &AxisState<Label> {
        &self.across[(axis - SYMBOL_AXIS) as usize]
    }

    pub fn axis_mut(&mut self, axis: u32) -> Result<&mut AxisState<Label>> {
        let at = axis.checked_sub(SYMBOL_AXIS).ok_or_else(misfit)?;
        self.across.get_mut(at as usize).ok_or_else(misfit)
    }

    /// The numbers of the axes other than time.
    pub fn axes(&self) -> std::ops::Range<u32> {
        SYMBOL_AXIS..SYMBOL_AXIS + self.across.len() as u32
    }

    pub fn has_further_axes(&self) -> bool {
        self.across.len() > 1
    }

    /// The number of the axis of this name, unless that is the time axis.
    pub fn axis_named(&self, name: &str) -> Option<u32> {
        self.axes().find(|axis| self.axis(*axis).name() == name)
    }

    /// The name of any axis.
    pub fn axis_name(&self, axis: u32) -> &str {
        match axis {
            TIME_AXIS => self.time.name(),
            _ => self.axis(axis).name(),
        }
    }

    /// The number of labels on any axis.
    pub fn axis_len(&self, axis: u32) -> usize {
        match axis {
            TIME_AXIS => self.time.len(),
            _ => self.axis(axis).len(),
        }
    }

    /// The names of all axes, for a message.
    pub fn quoted_axes(&self) -> String {
        quoted((TIME_AXIS..self.axes().end).map(|axis| self.axis_name(axis)))
    }

    /// Some labels of an axis and what they are, for a message.
    pub fn named_labels<'l>(
        &self,
        axis: u32,
        labels: impl IntoIterator<Item = &'l Label>,
    ) -> String {
        match axis {
            SYMBOL_AXIS => format!("symbols {}", quoted(labels)),
            _ => format!("{:?} labels {}", self.axis(axis).name(), quoted(labels)),
        }
    }

    /// The time slots of all of a variable's cells.
    pub fn rows(&self, variable: usize) -> &[u32] {
        if self.variables[variable].spec.on_time {
            &self.time.slots
        } else {
            ONLY_SLOT
        }
    }

    /// The columns of all of a variable's cells.
    pub fn columns(&self, variable: usize) -> Vec<u32> {
        self.columns_along(variable, self.variables[variable].columns.axes())
    }

    /// The same, with the variable's axes in this order.
    pub fn columns_along(&self, variable: usize, axes: &[u32]) -> Vec<u32> {
        let along = |&axis: &u32| SlotsAlong {
            axis,
            slots: self.axis(axis).slots.clone(),
        };
        self.variables[variable]
            .columns
            .columns(&Vec::from_iter(axes.iter().map(along)))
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
            PanelEdit::AddSymbols(labels) => self.add_labels(SYMBOL_AXIS, labels.to_vec()?)?,
            PanelEdit::OrderSymbols(order) => self.order_symbols(order)?,
            PanelEdit::KeepTimes(count) => self.time.keep(*count),
            PanelEdit::KeepSymbols(count) => self.axis_mut(SYMBOL_AXIS)?.keep(*count),
            PanelEdit::AddAxis(field) => self.add_axis(field)?,
            PanelEdit::AddLabels { axis, labels } => self.add_labels(*axis, labels.to_vec()?)?,
            PanelEdit::KeepLabels { axis, count } => self.axis_mut(*axis)?.keep(*count),
            PanelEdit::AddVariable(spec) => self.add_variable(spec, plain_dims(spec))?,
            PanelEdit::AddFurtherVariable { spec, dims } => {
                self.add_variable(spec, dims.clone())?
            }
            PanelEdit::Fill {
                variable,
                from_column,
                value,
            } => self.set_fill(*variable, *from_column, value)?,
            PanelEdit::Attributes { owner, json } => {
                self.attributes.insert(*owner, json.clone());
            }
            PanelEdit::Widen { variable, ty } => self.widen(*variable, ty)?,
            // They concern only reads of their own change.
            PanelEdit::TimesKnown(_) | PanelEdit::LabelsKnown { .. } => {}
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

    fn add_axis(&mut self, field: &Field) -> Result<()> {
        let limit = limits::FURTHER_AXES;
        if self.across.len() > limit {
            return Err(invalid!(
                "a panel is limited to {limit} axes besides time and symbol; join some, or use more panels"
            ));
        }
        if !field.ty.is_valid() || field.ty.words_per_row() != 1 {
            return Err(misfit());
        }
        self.across.push(AxisState::new(field.clone()));
        Ok(())
    }

    fn add_labels(&mut self, axis: u32, labels: Vec<Label>) -> Result<()> {
        let grown = self.axis_mut(axis)?;
        grown.add(labels, limits::SYMBOL_LABELS)?;
        let slots = grown.next_slot;
        for variable in &mut self.variables {
            variable.columns.grow(axis, slots);
            check_width(variable)?;
        }
        Ok(())
    }

    /// The order has to list each position once.
    fn order_symbols(&mut self, order: &Stretches) -> Result<()> {
        let mut is_listed = vec![false; self.symbol().len()];
        let mut positions = Vec::with_capacity(self.symbol().len());
        for position in order.iter().map(|position| position as usize) {
            if is_listed.get(position) != Some(&false) {
                return Err(misfit());
            }
            is_listed[position] = true;
            positions.push(position);
        }
        if positions.len() < self.symbol().len() {
            return Err(misfit());
        }
        self.axis_mut(SYMBOL_AXIS)?.reorder(&positions);
        Ok(())
    }

    fn add_variable(&mut self, spec: &VariableSpec, dims: Vec<u32>) -> Result<()> {
        let limit = limits::COLUMNS;
        if self.variables.len() == limit {
            return Err(invalid!(
                "a panel is limited to {limit} variables; use more panels"
            ));
        }
        let ty = &spec.field.ty;
        let is_storable = ty.is_valid() && ty.words_per_row() == 1;
        if !is_storable || spec.fill.as_ref().is_some_and(|fill| !fits(ty, fill)) {
            return Err(misfit());
        }
        let fills = spec.fill.iter().map(|fill| (0, fill.clone())).collect();
        let variable = VariableEntry {
            spec: spec.clone(),
            columns: self.column_map(spec, &dims)?,
            dims,
            fills,
            is_widened: false,
        };
        check_width(&variable)?;
        self.variables.push(variable);
        Ok(())
    }

    /// `dims` has to list each axis of the variable once.
    fn column_map(&self, spec: &VariableSpec, dims: &[u32]) -> Result<ColumnMap> {
        let mut sorted = dims.to_vec();
        sorted.sort_unstable();
        let plain = &sorted[..sorted.partition_point(|axis| *axis <= SYMBOL_AXIS)];
        let is_sound = plain == plain_dims(spec)
            && sorted
                .iter()
                .chain([&self.axes().end])
                .is_sorted_by(|axis, next| axis < next);
        if !is_sound {
            return Err(misfit());
        }
        let further = dims.iter().copied().filter(|axis| *axis > SYMBOL_AXIS);
        let axes: Vec<u32> = further
            .chain(spec.on_symbol.then_some(SYMBOL_AXIS))
            .collect();
        let sides = axes.iter().map(|axis| self.axis(*axis).next_slot).collect();
        Ok(ColumnMap::new(axes, sides))
    }

    fn set_fill(&mut self, variable: u32, from_column: u32, fill: &Fill) -> Result<()> {
        let variable = self
            .variables
            .get_mut(variable as usize)
            .ok_or_else(misfit)?;
        if !fits(variable.ty(), fill) {
            return Err(misfit());
        }
        variable.fills.retain(|(from, _)| *from < from_column);
        variable.fills.push((from_column, fill.clone()));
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
            symbol: self.symbol().field.clone(),
            grid: self.grid.pair(),
        }];
        let further = self.across.iter().skip(1);
        edits.extend(further.map(|axis| PanelEdit::AddAxis(axis.field.clone())));
        let labels = self
            .axes()
            .flat_map(|axis| edits_adding_labels(axis, &self.axis(axis).labels));
        for edit in edits_adding_times(&self.time.labels).chain(labels) {
            edits.push(edit?);
        }
        Ok(StoredAxes {
            edits,
            time: self.time.stored_slots(),
            across: self.across.iter().map(AxisState::stored_slots).collect(),
            variables: self.variables.clone(),
            attributes: self.attributes.clone(),
        })
    }

    pub fn from_stored(stored: StoredAxes) -> Result<Self> {
        let mut state = Self::default();
        state.apply_all(&stored.edits)?;
        state.time.restore_slots(&stored.time);
        for (axis, slots) in state.across.iter_mut().zip(&stored.across) {
            axis.restore_slots(slots);
        }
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
        state
            .add_labels(SYMBOL_AXIS, vec!["a".into(), "b".into()])
            .unwrap();
        for order in [vec![0], vec![0, 0], vec![0, 2], vec![1, 0, 1]] {
            assert!(state.order_symbols(&order.into_iter().collect()).is_err());
        }
        state.order_symbols(&[1, 0].into_iter().collect()).unwrap();
        assert_eq!(state.symbol().labels.join(" "), "b a");
        assert_eq!(state.symbol().slots, [1, 0]);
    }
}
