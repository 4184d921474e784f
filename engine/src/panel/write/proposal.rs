//! What an operation will do to a panel, worked out in full before anything is written.

use vintagedb_format::log::{Fill, Owner, PanelEdit, SYMBOL_AXIS, TIME_AXIS, VariableSpec};
use vintagedb_format::{ColumnType, Field, limits};

use super::chunks::Block;
use crate::error::Remedy;
use crate::panel::cells::CellReader;
use crate::panel::dataset::Variable;
use crate::panel::edits::edits_adding_labels;
use crate::panel::fill::natural_fill;
use crate::panel::known::KnownFrom;
use crate::panel::labels::quoted;
use crate::panel::moment::Moment;
use crate::panel::options::PanelOptions;
use crate::panel::reader::Reader;
use crate::panel::spelling::Label;
use crate::panel::state::PanelState;
use crate::{Attributes, Error, Result};

/// Whether an operation writes all the cells that it adds to a variable, or some read as a fill.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coverage {
    Whole,
    Partial,
}

/// An operation that is being worked out.
pub(super) struct Proposal<'a> {
    reader: Reader<'a>,
    options: &'a PanelOptions,
    /// The cells that the operation builds on, and a state with the edits so far.
    moment: Moment,
    edits: Vec<PanelEdit>,
    blocks: Vec<Block>,
    /// When a rule says that the first of it is known.
    ruled_as_of: Option<i64>,
    /// The variables that a later change of the same operation adds.
    postponed: Vec<String>,
    /// By variable, fills as another store has them. They count before those of the options.
    pub carried_fills: Vec<(String, Fill)>,
}

/// An operation that is ready to be recorded.
pub(super) struct Proposed {
    /// The panel after the edits.
    pub state: PanelState,
    pub edits: Vec<PanelEdit>,
    pub blocks: Vec<Block>,
    /// When a rule says that the first of it is known.
    pub ruled_as_of: Option<i64>,
}

impl<'a> Proposal<'a> {
    pub fn new(reader: Reader<'a>, moment: Moment, options: &'a PanelOptions) -> Self {
        Self {
            reader,
            options,
            moment,
            edits: Vec::new(),
            blocks: Vec::new(),
            ruled_as_of: None,
            postponed: Vec::new(),
            carried_fills: Vec::new(),
        }
    }

    /// The panel with the edits so far.
    pub fn state(&self) -> &PanelState {
        &self.moment.state
    }

    /// Whether there is a panel, and the operation does not replace it.
    pub fn builds_on_panel(&self) -> bool {
        self.moment.entry.exists()
    }

    /// When the last of the panel that it builds on became known.
    pub fn last_as_of(&self) -> Option<i64> {
        self.builds_on_panel().then_some(self.moment.as_of)
    }

    /// When the labels of the last change that it builds on are known, other than its times.
    pub fn labels_known_from(&self) -> Result<KnownFrom> {
        if !self.builds_on_panel() {
            return Ok(KnownFrom::default());
        }
        self.reader.labels_known_from(&self.moment)
    }

    /// Says when the times and symbols that it adds are known.
    pub fn date(&mut self, known: &KnownFrom) -> Result<()> {
        self.ruled_as_of = known.times.first().copied();
        known
            .edits()?
            .into_iter()
            .try_for_each(|edit| self.edit(edit))
    }

    /// Notes a variable that a later change of the same operation adds.
    pub fn postpone(&mut self, variable: &str) {
        self.postponed.push(variable.into());
    }

    /// What a variable's cells read as without this operation's blocks.
    pub fn held_cells(&self, variable: usize) -> CellReader<'_> {
        CellReader::new(self.reader, &self.moment, variable)
    }

    pub fn edit(&mut self, edit: PanelEdit) -> Result<()> {
        self.moment.state.apply(&edit)?;
        self.edits.push(edit);
        Ok(())
    }

    /// Leaves nothing to record.
    pub fn take_back_edits(&mut self) {
        self.edits.clear();
    }

    pub fn add_block(&mut self, block: Block) {
        self.blocks.push(block);
    }

    pub fn reset(&mut self, time: Field, symbol: Field) -> Result<()> {
        let grid = self.options.grid.unwrap_or(self.state().grid.pair());
        self.edit(PanelEdit::Reset { time, symbol, grid })
    }

    /// Lays attributes over those that their owner has.
    pub fn add_attributes(&mut self, owner: Owner, given: &Attributes) -> Result<()> {
        if given.is_empty() {
            return Ok(());
        }
        let mut all = self.state().attributes_of(owner);
        all.extend(given.clone());
        let json = serde_json::Value::Object(all).to_string();
        let limit = limits::ATTRIBUTE_BYTES;
        if json.len() > limit || serde_json::from_str::<Attributes>(&json).is_err() {
            return Err(invalid!(
                "attributes are limited to {limit} bytes and 127 levels; store the rest as data"
            ));
        }
        if self.state().attributes.get(&owner) == Some(&json) {
            return Ok(());
        }
        self.edit(PanelEdit::Attributes { owner, json })
    }

    /// Adds a further axis, and returns its number.
    pub fn add_axis(&mut self, field: Field) -> Result<u32> {
        let name = &field.name;
        if self.state().variable(name).is_some() || name == self.state().time.name() {
            return Err(invalid!(
                "the panel has a variable or times named {name:?}; give the axis another name"
            ));
        }
        let number = self.state().axes().end;
        self.edit(PanelEdit::AddAxis(field))?;
        Ok(number)
    }

    /// Adds labels at the end of an axis. `coverage` is asked by the name of a variable.
    pub fn add_labels(
        &mut self,
        axis: u32,
        labels: &[Label],
        coverage: impl Fn(&PanelState, &str) -> Coverage,
    ) -> Result<()> {
        if labels.is_empty() {
            return Ok(());
        }
        for variable in 0..self.state().variables.len() {
            let coverage = coverage(self.state(), self.state().variables[variable].name());
            self.set_fill_of_new_labels(variable, axis, coverage)?;
        }
        for edit in edits_adding_labels(axis, labels) {
            self.edit(edit?)?;
        }
        Ok(())
    }

    fn set_fill_of_new_labels(
        &mut self,
        variable: usize,
        axis: u32,
        coverage: Coverage,
    ) -> Result<()> {
        let fill = self.fill(variable)?;
        let state = self.state();
        let held = &state.variables[variable];
        if !held.dims.contains(&axis) {
            return Ok(());
        }
        let Some(value) = fill else {
            let gains_cells = held
                .dims
                .iter()
                .all(|other| *other == axis || state.axis_len(*other) > 0);
            if gains_cells && coverage == Coverage::Partial {
                return Err(self.no_fill(variable));
            }
            return Ok(());
        };
        if held.fills.last().is_some_and(|(_, last)| *last == value) {
            return Ok(());
        }
        let from_column = held.columns.count();
        self.edit(PanelEdit::Fill {
            variable: variable as u32,
            from_column,
            value,
        })
    }

    /// Adds a variable that reads as its fill, unless this call writes all its cells.
    pub fn add_variable(
        &mut self,
        variable: &Variable,
        dims: Vec<u32>,
        ty: &ColumnType,
        coverage: Coverage,
    ) -> Result<()> {
        let name = &variable.name;
        let state = self.state();
        if name == state.time.name() || state.axis_named(name).is_some() {
            return Err(invalid!(
                "{name:?} names an axis of the panel; give the variable another name"
            ));
        }
        let number = state.variables.len();
        let has_cells = dims.iter().all(|axis| state.axis_len(*axis) > 0);
        let needs_fill = coverage == Coverage::Partial && has_cells;

        let ty = match ty {
            ColumnType::Null => ColumnType::FLOAT64,
            ty => ty.clone(),
        };
        let field = Field {
            name: name.clone(),
            ty,
        };
        let fill = self.given_fill(&field)?.or_else(|| natural_fill(&field.ty));
        let has_fill = fill.is_some();
        let spec = VariableSpec {
            field,
            on_time: dims.contains(&TIME_AXIS),
            on_symbol: dims.contains(&SYMBOL_AXIS),
            is_coordinate: variable.is_coordinate,
            fill,
        };
        if dims.iter().any(|axis| *axis > SYMBOL_AXIS) {
            self.edit(PanelEdit::AddFurtherVariable { spec, dims })?;
        } else {
            self.edit(PanelEdit::AddVariable(spec))?;
        }
        if needs_fill && !has_fill {
            return Err(self.no_fill(number));
        }
        self.add_attributes(Owner::Variable(number as u32), &variable.attributes)
    }

    /// The fill that the options give for a variable. The last entry counts.
    fn given_fill(&self, field: &Field) -> Result<Option<Fill>> {
        if let Some((_, fill)) = self.carried_fills.iter().find(|it| it.0 == field.name) {
            return Ok(Some(fill.clone()));
        }
        let mut given = self.options.fill_values.iter().flatten();
        let Some((name, value)) = given.rfind(|(name, _)| *name == field.name) else {
            return Ok(None);
        };
        let is_too_long =
            |fill: &Fill| matches!(fill, Fill::Text(text) if text.len() > limits::CELL_BYTES);
        match value.as_fill(&field.ty) {
            Some(fill) if !is_too_long(&fill) => Ok(Some(fill)),
            _ => Err(invalid!(
                "the fill value {value} does not fit variable {name:?}, which is {}; give one \
                 that does",
                field.ty
            )),
        }
    }

    /// What the cells that this call adds to a variable read as.
    pub fn fill(&self, variable: usize) -> Result<Option<Fill>> {
        let spec = &self.state().variables[variable].spec;
        // Integers that have widened to floats can hold NaN.
        let own = || spec.fill.clone().or_else(|| natural_fill(&spec.field.ty));
        Ok(self.given_fill(&spec.field)?.or_else(own))
    }

    /// The error for a variable that lacks a fill, which names all others that may need one too.
    pub fn no_fill(&self, variable: usize) -> Error {
        let variables = &self.state().variables;
        let mut names = vec![variables[variable].name()];
        for (later, held) in variables.iter().enumerate().skip(variable + 1) {
            if held.spec.on_time && held.dims.len() > 1 && matches!(self.fill(later), Ok(None)) {
                names.push(held.name());
            }
        }
        let error = invalid!(
            "this adds cells without a value to {}, and integers and bools have no fill value of \
             their own; give fill_values",
            quoted(names)
        );
        error.with_remedies(&[Remedy::FillValues])
    }

    pub fn finish(self) -> Result<Proposed> {
        self.check_fill_names()?;
        Ok(Proposed {
            state: self.moment.state,
            edits: self.edits,
            blocks: self.blocks,
            ruled_as_of: self.ruled_as_of,
        })
    }

    /// Refuses a fill value for a variable that is not there, which is most likely a slip.
    fn check_fill_names(&self) -> Result<()> {
        let given = self.options.fill_values.iter().flatten();
        let names = given.map(|(name, _)| name);
        let names = names.filter(|name| !self.postponed.contains(name));
        let unknown = self.state().unknown_variables(names.map(String::as_str));
        if unknown.is_empty() {
            return Ok(());
        }
        let error = invalid!(
            "fill_values names {}, and the variables are {}; correct the name",
            quoted(unknown),
            quoted(self.state().variable_names())
        );
        Err(error.with_remedies(&[Remedy::FillValues]))
    }
}
