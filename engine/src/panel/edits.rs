//! The edits of a panel's axes and variables, and what each does to them.

use vintagedb_format::log::{
    Fill, Labels, PanelEdit, SYMBOL_AXIS, Stretches, TIME_AXIS, VariableSpec,
};
use vintagedb_format::{ColumnType, Field, Times, limits};

use super::axis::AxisState;
use super::spelling::Label;
use super::state::{Grid, PanelState, misfit};
use crate::Result;
use crate::columns::cast_word;
use crate::schema::{ColumnMap, VariableEntry};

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

impl PanelState {
    pub fn apply_all(&mut self, edits: &[PanelEdit]) -> Result<()> {
        for edit in edits {
            self.apply(edit)?;
        }
        Ok(())
    }

    pub fn apply(&mut self, edit: &PanelEdit) -> Result<()> {
        match edit {
            PanelEdit::Reset { time, symbol, grid } => self.reset(time, symbol, *grid)?,
            PanelEdit::AddTimes(times) => self.time.add(times.to_vec()?)?,
            PanelEdit::AddSymbols(labels) => self.add_labels(SYMBOL_AXIS, labels.to_vec()?)?,
            PanelEdit::OrderSymbols(order) => self.order_symbols(order)?,
            PanelEdit::KeepTimes(count) => self.time.keep(*count as usize)?,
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
        grown.add(labels)?;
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
}

#[cfg(test)]
mod tests {
    use super::*;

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
