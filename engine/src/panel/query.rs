//! Reading a panel by label.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use vintagedb_format::Field;
use vintagedb_format::log::{Owner, SYMBOL_AXIS};

use super::cells::{CellReader, decoded_cells};
use super::choice::Choice;
use super::dataset::{Axes, Axis, Dataset, Variable};
use super::missing::with_missing_cells;
use super::moment::Moment;
use super::options::PanelReadOptions;
use super::reader::Reader;
use super::resample::{self, Grouping, Groups, Method, Rules, Tallies};
use super::state::{ONLY_SLOT, axis_owner};
use super::time_block::Labelled;
use super::{clock, combinations, labels};
use crate::columns::to_arrow;
use crate::schema::{SlotsAlong, Vantage, VariableEntry};
use crate::storage::State;
use crate::{Result, Time, machine};

/// Cells of one variable that a resample has in memory at once.
const RESAMPLED_CELLS: usize = 1 << 22;

/// A panel without its cells.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PanelInfo {
    /// Its labels and attributes. Each variable has an empty array of its type.
    pub outline: Dataset,
    /// Times and symbols in a chunk.
    pub grid: (u32, u32),
    /// The as_of of its last change.
    pub as_of: Time,
    /// The commit of its last change.
    pub commit: u64,
}

/// One read of a panel.
pub(crate) struct Query<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) moment: Arc<Moment>,
    pub(super) choice: Choice,
    /// The chosen times.
    pub(super) times: Labelled,
    pub(super) zoneless: bool,
}

impl<'a> Query<'a> {
    /// The options' commit is in the vantage already.
    pub fn new(
        state: &'a State,
        name: &str,
        options: &PanelReadOptions,
        vantage: Vantage,
    ) -> Result<Self> {
        let reader = Reader::new(state);
        let entry = reader.known_panel(name, vantage)?;
        let as_of = vantage.as_of(options.as_of);
        let known = reader.last_known_change(&entry, as_of)?;
        let change = match known {
            Some(change) => change,
            None => {
                let history = reader.change(entry.id, entry.latest)?.history;
                let first = (history.max(1)..).find(|change| entry.counts(*change));
                first.unwrap_or(entry.latest)
            }
        };
        let mut moment = reader.moment(entry, change)?;
        if let Some(as_of) = as_of {
            reader.leave_out_later(&mut moment, as_of.nanos())?;
        }
        if let Some(zone) = &options.tz {
            clock::set_zone(&mut moment.state.time.field, zone)?;
        }
        let choice = if known.is_some() {
            reader.check_change_kept(moment.entry.id, name, moment.commit)?;
            Choice::new(&moment.state, name, options)?
        } else {
            // Before its first as_of a panel has axes, as it first had them, and nothing else.
            moment.state = moment.state.emptied();
            Choice::nothing(&moment.state)
        };
        Ok(Self {
            times: moment.state.time.part(choice.times.clone())?,
            reader,
            moment: Arc::new(moment),
            choice,
            zoneless: options.zoneless,
        })
    }

    pub fn read(self) -> Result<Dataset> {
        self.dataset(|variable| self.values(variable))
    }

    /// The same, with NaN and the empty text as null.
    pub(super) fn read_with_nulls(self) -> Result<Dataset> {
        self.dataset(|variable| {
            let cells = self.cells(variable);
            let column = cells.column(self.row_slots(variable), &self.columns(variable))?;
            to_arrow(&with_missing_cells(column))
        })
    }

    pub fn info(self) -> Result<PanelInfo> {
        Ok(PanelInfo {
            outline: self.dataset(|variable| self.cells(variable).array(&[], &[]))?,
            grid: self.moment.state.grid.pair(),
            as_of: Time::from_nanos(self.moment.as_of),
            commit: self.moment.commit,
        })
    }

    /// The first rows of the long frame.
    pub fn head(mut self, rows: usize) -> Result<RecordBatch> {
        self.choice.narrow_to_rows(rows);
        self.times = self.times.part(0..self.choice.times.len());
        let long = self.read()?.to_long()?;
        Ok(long.slice(0, rows.min(long.num_rows())))
    }

    /// Groups the time labels, and reduces each variable on the time axis by its method.
    pub fn resample(self, grouping: &Grouping, how: &[(&str, Method)]) -> Result<Dataset> {
        let state = &self.moment.state;
        let methods = resample::methods(state, &self.choice.variables, how)?;
        let groups = Groups::new(&state.time.field, &self.times.labels, grouping)?;
        let values = |variable| match methods.get(&variable) {
            Some(method) => self.reduced(variable, *method, &groups),
            None => self.values(variable),
        };
        let mut dataset = self.dataset(values)?;
        dataset.time.labels = self.time_array(&groups.axis, &groups.labels, true)?;
        Ok(dataset)
    }

    fn cells(&self, variable: usize) -> CellReader<'_> {
        CellReader::new(self.reader, &self.moment, variable)
    }

    fn row_slots(&self, variable: usize) -> &[u32] {
        let state = &self.moment.state;
        if !state.variables[variable].spec.on_time {
            return ONLY_SLOT;
        }
        &self.times.slots
    }

    fn columns(&self, variable: usize) -> Vec<u32> {
        let state = &self.moment.state;
        let along = |&axis: &u32| {
            let slots = &state.axis(axis).slots;
            let slots = self.choice.across[&axis]
                .iter()
                .map(|at| slots[*at])
                .collect();
            SlotsAlong { axis, slots }
        };
        let map = &state.variables[variable].columns;
        map.columns(&Vec::from_iter(map.axes().iter().map(along)))
    }

    /// The chosen cells of a variable.
    fn values(&self, variable: usize) -> Result<ArrayRef> {
        let columns = self.columns(variable);
        self.cells(variable)
            .array(self.row_slots(variable), &columns)
    }

    /// The chosen cells of a variable on the time axis, with a row for each group.
    fn reduced(&self, variable: usize, method: Method, groups: &Groups) -> Result<ArrayRef> {
        let field = &self.moment.state.variables[variable].spec.field;
        let columns = self.columns(variable);
        let mut tallies = Tallies::new(
            field,
            method,
            Rules::Stored,
            groups.labels.len(),
            columns.len(),
        )?;
        let height = (RESAMPLED_CELLS / columns.len().max(1)).max(1);
        let blocks = self.row_slots(variable).chunks(height);
        for (rows, group_of_row) in blocks.zip(groups.of_time.chunks(height)) {
            let cells = self.cells(variable).column(rows, &columns)?;
            tallies.add(&cells, group_of_row);
        }
        tallies.finish()
    }

    /// The chosen times, as the read asks to see them.
    pub(super) fn time_labels(&self) -> Result<ArrayRef> {
        let axis = &self.moment.state.time;
        self.time_array(&axis.field, &self.times.labels, axis.fits_type())
    }

    /// Some of an axis's time labels, as the read asks to see them.
    fn time_array(&self, axis: &Field, labels: &[i64], others_fit: bool) -> Result<ArrayRef> {
        let labels = labels::time_array(axis, labels, others_fit)?;
        if self.zoneless {
            clock::zoneless(&labels, &axis.name)
        } else {
            Ok(labels)
        }
    }

    /// The chosen labels and the attributes, with a variable's values from `values`.
    fn dataset(&self, values: impl Fn(usize) -> Result<ArrayRef> + Sync) -> Result<Dataset> {
        let state = &self.moment.state;
        let choice = &self.choice;
        let time = Axis {
            name: state.time.field.name.clone(),
            labels: self.time_labels()?,
            attributes: state.attributes_of(Owner::TimeAxis),
        };
        let further = choice.across.keys().filter(|axis| **axis != SYMBOL_AXIS);
        let width =
            combinations::count(choice.across.values().map(Vec::len)).min(u32::MAX as usize);
        let work = decoded_cells(self.times.len(), width).saturating_mul(choice.variables.len());
        let variable = |at| Ok(self.variable(at, values(at)?));
        Ok(Dataset {
            time,
            symbol: self.axis(SYMBOL_AXIS)?,
            further: further
                .map(|axis| self.axis(*axis))
                .collect::<Result<_>>()?,
            variables: machine::map(choice.variables.clone(), work, variable)?,
            attributes: state.attributes_of(Owner::Panel),
            is_long: false,
            known_from: None,
        })
    }

    pub(super) fn axis(&self, number: u32) -> Result<Axis> {
        let state = &self.moment.state;
        let axis = state.axis(number);
        Ok(Axis {
            name: axis.name().into(),
            labels: labels::label_array(&axis.field, &axis.labels, &self.choice.across[&number])?,
            attributes: state.attributes_of(axis_owner(number)),
        })
    }

    fn variable(&self, variable: usize, values: ArrayRef) -> Variable {
        let state = &self.moment.state;
        let VariableEntry { spec, dims, .. } = &state.variables[variable];
        let name = |axis: &u32| state.axis_name(*axis).to_owned();
        Variable {
            name: spec.field.name.clone(),
            axes: Axes::of(spec),
            further: dims
                .iter()
                .filter(|axis| **axis > SYMBOL_AXIS)
                .map(name)
                .collect(),
            dims: dims.iter().map(name).collect(),
            values,
            is_coordinate: spec.is_coordinate,
            attributes: state.attributes_of(Owner::Variable(variable as u32)),
        }
    }
}
