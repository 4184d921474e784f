//! What an operation will do to a panel, worked out in full before anything is written.

use arrow_buffer::NullBuffer;
use vintagedb_format::log::{Fill, Owner, PanelEdit, VariableSpec};
use vintagedb_format::{Column, ColumnType, Field, limits};

use super::history::Moment;
use super::labels::{self, Label, quoted};
use super::state::{PanelState, add_symbols, add_times};
use super::value::{fill_column, natural_fill};
use super::window::{Given, Window};
use super::{Attributes, Axes, PanelOptions, Variable};
use crate::view::View;
use crate::{ErrorKind, Result};

/// Cells to write: a value for each of these row and column slots, row by row.
pub(crate) struct Block {
    pub variable: usize,
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Column,
}

pub(super) struct Plan<'a> {
    options: &'a PanelOptions,
    /// The panel with the edits so far.
    pub state: PanelState,
    pub edits: Vec<PanelEdit>,
    pub blocks: Vec<Block>,
}

/// The picked cells of a column, null where there is no pick.
pub(super) fn gather(column: &Column, picks: impl Iterator<Item = Option<usize>>) -> Column {
    let cell =
        |pick: Option<usize>| pick.filter(|at| !column.is_null(*at)).map_or((0, false), |at| (column.words[at], true));
    let (words, given): (Vec<u64>, Vec<bool>) = picks.map(cell).unzip();
    Column {
        words: words.into(),
        nulls: Some(NullBuffer::from(given)).filter(|nulls| nulls.null_count() > 0),
        ..column.clone()
    }
}

/// The column with each null replaced by the cell of `under` that `pick` gives for it.
fn laid_over(column: Column, under: &Column, pick: impl Fn(usize) -> usize) -> Column {
    let shift = if column.ty == ColumnType::Text { column.texts.len() as u64 } else { 0 };
    let word =
        |(at, word): (usize, &u64)| if column.is_null(at) { under.words[pick(at)].wrapping_add(shift) } else { *word };
    let texts = column.texts.iter().chain(under.texts.iter()).cloned().collect();
    Column { texts, ..Column::new(column.ty.clone(), column.words.iter().enumerate().map(word).collect::<Vec<_>>()) }
}

fn has_nulls(column: &Column) -> bool {
    column.nulls.as_ref().is_some_and(|nulls| nulls.null_count() > 0)
}

impl<'a> Plan<'a> {
    pub fn new(state: PanelState, options: &'a PanelOptions) -> Self {
        Self { options, state, edits: Vec::new(), blocks: Vec::new() }
    }

    pub fn edit(&mut self, edit: PanelEdit) -> Result<()> {
        self.state.apply(&edit)?;
        self.edits.push(edit);
        Ok(())
    }

    pub fn reset(&mut self, time: Field, symbol: Field) -> Result<()> {
        self.edit(PanelEdit::Reset { time, symbol, grid: self.options.grid.unwrap_or(self.state.grid) })
    }

    fn given_fill(&self, field: &Field) -> Result<Option<Fill>> {
        let Some((name, value)) = self.options.fill_values.iter().flatten().rfind(|(name, _)| *name == field.name)
        else {
            return Ok(None);
        };
        let fill = value
            .as_fill(&field.ty)
            .filter(|fill| !matches!(fill, Fill::Text(text) if text.len() > limits::CELL_BYTES));
        fill.map(Some).ok_or_else(|| {
            invalid!("the fill value {value} does not fit variable {name:?}, which is {}; give one that does", field.ty)
        })
    }

    /// What the cells that this call adds to a variable read as.
    fn fill(&self, variable: usize) -> Result<Option<Fill>> {
        let spec = &self.state.variables[variable].spec;
        Ok(self.given_fill(&spec.field)?.or_else(|| spec.fill.clone()))
    }

    /// The error for a variable that lacks a fill, which names all others that may need one too.
    fn no_fill(&self, variable: usize) -> crate::Error {
        let lacks = |at: &usize| {
            *at == variable
                || (*at > variable
                    && self.state.variables[*at].axes() == Axes::Both
                    && matches!(self.fill(*at), Ok(None)))
        };
        let names = quoted((0..self.state.variables.len()).filter(lacks).map(|at| self.state.variables[at].name()));
        invalid!(
            "this adds cells without a value to {names}, and integers and bools have no fill value of their own; give fill_values"
        )
    }

    /// Refuses a fill value for a variable that is not there, which is most likely a slip.
    pub fn check_fill_names(&self) -> Result<()> {
        let names = self.options.fill_values.iter().flatten().map(|(name, _)| name);
        let unknown: Vec<&String> = names.filter(|name| self.state.variable(name).is_none()).collect();
        if unknown.is_empty() {
            return Ok(());
        }
        Err(invalid!(
            "fill_values names {}, and the variables are {}; correct the name",
            quoted(unknown),
            quoted(self.state.variables.iter().map(|variable| variable.name()))
        ))
    }

    /// Lays attributes over those that their owner has.
    pub fn attributes(&mut self, owner: Owner, given: &Attributes) -> Result<()> {
        if given.is_empty() {
            return Ok(());
        }
        let mut all = self.state.attributes_of(owner);
        all.extend(given.clone());
        let json = serde_json::Value::Object(all).to_string();
        if json.len() > limits::ATTRIBUTE_BYTES || serde_json::from_str::<Attributes>(&json).is_err() {
            return Err(invalid!(
                "attributes are limited to {} bytes and 127 levels; store the rest as data",
                limits::ATTRIBUTE_BYTES
            ));
        }
        if self.state.attributes.get(&owner) == Some(&json) {
            Ok(())
        } else {
            self.edit(PanelEdit::Attributes { owner, json })
        }
    }

    /// Adds symbols at the end. `is_written` tells the variables whose new cells this call writes anyway.
    pub fn add_symbols(&mut self, labels: &[Label], is_written: impl Fn(&str) -> bool) -> Result<()> {
        let from_slot = self.state.symbol.next_slot;
        for at in (0..self.state.variables.len()).filter(|_| !labels.is_empty()) {
            let variable = &self.state.variables[at];
            let has_new_cells = !is_written(variable.name()) && (!variable.spec.on_time || self.state.time.len() > 0);
            match self.fill(at)? {
                _ if !variable.spec.on_symbol => {}
                Some(value) if variable.fills.last().map(|(_, last)| last) != Some(&value) => {
                    self.edit(PanelEdit::Fill { variable: at as u32, from_slot, value })?
                }
                None if has_new_cells => return Err(self.no_fill(at)),
                _ => {}
            }
        }
        add_symbols(labels).try_for_each(|edit| self.edit(edit?))
    }

    /// Adds a variable that reads as its fill, unless this call writes all its cells.
    pub fn add_variable(&mut self, variable: &Variable, ty: &ColumnType, is_written: bool) -> Result<()> {
        let (name, axes) = (&variable.name, variable.axes);
        if [&self.state.time.field.name, &self.state.symbol.field.name].contains(&name) {
            return Err(invalid!("{name:?} names an axis of the panel; give the variable another name"));
        }
        let field =
            Field { name: name.clone(), ty: if *ty == ColumnType::Null { ColumnType::FLOAT64 } else { ty.clone() } };
        let fill = self.given_fill(&field)?.or_else(|| natural_fill(&field.ty));
        let (at, lacks_fill) = (self.state.variables.len(), fill.is_none());
        self.edit(PanelEdit::AddVariable(VariableSpec {
            field,
            on_time: axes.has_time(),
            on_symbol: axes.has_symbol(),
            is_coordinate: variable.is_coordinate,
            fill,
        }))?;
        let (rows, columns) = axes.shape(self.state.time.len(), self.state.symbol.len());
        if lacks_fill && !is_written && rows * columns > 0 {
            return Err(self.no_fill(at));
        }
        self.attributes(Owner::Variable(at as u32), &variable.attributes)
    }

    /// Adds the window's times, and writes every cell of them. The panel has all the window's symbols and variables.
    pub fn add_window(&mut self, window: &Window) -> Result<()> {
        let first_slot = self.state.time.next_slot;
        add_times(&window.times).try_for_each(|edit| self.edit(edit?))?;
        let rows: Vec<u32> = (first_slot..self.state.time.next_slot).collect();
        let width = window.symbols.len();
        // For each of the panel's symbols, its column in the window.
        let picks = (window.symbols != self.state.symbol.labels).then(|| {
            let mut picks = vec![None; self.state.symbol.len()];
            let positions = self.state.symbol.positions();
            window.symbols.iter().enumerate().for_each(|(column, label)| picks[positions[&**label]] = Some(column));
            picks
        });
        for (variable, given) in self.given(window).into_iter().filter(|(_, given)| given.axes.has_time()) {
            let mut values = Column { ty: self.state.variables[variable].ty().clone(), ..given.column.clone() };
            if let Some(picks) = picks.as_ref().filter(|_| given.axes.has_symbol()) {
                values = gather(
                    &values,
                    (0..rows.len()).flat_map(|row| picks.iter().map(move |pick| Some(row * width + (*pick)?))),
                );
            }
            if has_nulls(&values) {
                let lacking = || {
                    let (cell, width) =
                        ((0..values.rows()).find(|at| values.is_null(*at)).unwrap_or(0), values.rows() / rows.len());
                    let time = labels::time_value(&self.state.time.field, window.times[cell / width]);
                    let symbol =
                        given.axes.has_symbol().then(|| format!(" for {:?}", self.state.symbol.labels[cell % width]));
                    self.no_fill(variable).within(format_args!("no value at {time}{}", symbol.unwrap_or_default()))
                };
                let fill = fill_column(&values.ty, &self.fill(variable)?.ok_or_else(lacking)?);
                values = laid_over(values, &fill, |_| 0);
            }
            let columns = if given.axes.has_symbol() { self.state.symbol.slots.clone() } else { vec![0] };
            self.blocks.push(Block { variable, rows: rows.clone(), columns, values });
        }
        Ok(())
    }

    /// The window's variables, each with its number in the panel.
    fn given<'w>(&self, window: &'w Window) -> Vec<(usize, &'w Given<'w>)> {
        window.variables.iter().filter_map(|given| Some((self.state.variable(given.name())?, given))).collect()
    }

    /// Writes the window's cells over those at its labels, for the variables that `is_chosen` picks.
    /// `held` is the panel before this operation, unless the operation empties it.
    pub fn overwrite(
        &mut self,
        view: &View,
        held: Option<&Moment>,
        window: &Window,
        is_chosen: impl Fn(Axes) -> bool,
    ) -> Result<()> {
        let chosen: Vec<_> = self.given(window).into_iter().filter(|(_, given)| is_chosen(given.axes)).collect();
        if chosen.is_empty() {
            return Ok(());
        }
        let (time, symbol, positions) = (&self.state.time, &self.state.symbol, self.state.symbol.positions());
        let rows: Vec<u32> =
            window.times.iter().filter_map(|label| Some(time.slots[time.labels.binary_search(label).ok()?])).collect();
        let columns: Vec<u32> = window.symbols.iter().map(|label| symbol.slots[positions[&**label]]).collect();
        // Panel ids start at 1, so a default moment has no cells but its fills.
        let moment = Moment { state: self.state.clone(), ..held.cloned().unwrap_or_default() };
        for (variable, given) in chosen {
            let (rows, columns) = (
                if given.axes.has_time() { rows.clone() } else { vec![0] },
                if given.axes.has_symbol() { columns.clone() } else { vec![0] },
            );
            let old = match view.read_column(&moment, variable, &rows, &columns) {
                // Cells that salvage gave up can be written again, as long as all of them are given.
                Err(error) if error.kind() == ErrorKind::NotFound && !has_nulls(&given.column) => {
                    self.blocks.push(Block { variable, rows, columns, values: given.column.clone() });
                    continue;
                }
                old => old?,
            };
            let values = laid_over(Column { ty: old.ty.clone(), ..given.column.clone() }, &old, |at| at);
            let is_same = |at| {
                if old.ty == ColumnType::Text {
                    old.text(at) == values.text(at)
                } else {
                    old.words[at] == values.words[at]
                }
            };
            if !(0..values.rows()).all(is_same) {
                self.blocks.push(Block { variable, rows, columns, values });
            }
        }
        Ok(())
    }

    /// Takes in the attributes of a window and of all its parts.
    pub fn window_attributes(&mut self, window: &Window) -> Result<()> {
        let dataset = window.dataset;
        let owners = [
            (Owner::Panel, &dataset.attributes),
            (Owner::TimeAxis, &dataset.time.attributes),
            (Owner::SymbolAxis, &dataset.symbol.attributes),
        ];
        let variables =
            self.given(window).into_iter().map(|(at, given)| (Owner::Variable(at as u32), &given.variable.attributes));
        owners.into_iter().chain(variables).try_for_each(|(owner, attributes)| self.attributes(owner, attributes))
    }

    /// Adds the symbols and variables of a window that the panel lacks.
    pub fn widen_for(&mut self, window: &Window, sorts: bool) -> Result<()> {
        if window.symbols != self.state.symbol.labels {
            let held = self.state.symbol.positions();
            let mut new: Vec<Label> =
                window.symbols.iter().filter(|label| !held.contains_key(&***label)).cloned().collect();
            if sorts {
                labels::sort(&self.state.symbol.field, &mut new);
            }
            let is_whole = |given: &Given| !given.axes.has_time() && !has_nulls(&given.column);
            self.add_symbols(&new, |name| {
                window.variables.iter().any(|given| given.name() == name && is_whole(given))
            })?;
        }
        let has_all_symbols = window.symbols.len() == self.state.symbol.len();
        for given in &window.variables {
            if self.state.variable(given.name()).is_none() {
                let is_written = !given.axes.has_time()
                    && !has_nulls(&given.column)
                    && (has_all_symbols || !given.axes.has_symbol());
                self.add_variable(given.variable, &given.column.ty, is_written)?;
            }
        }
        Ok(())
    }
}
