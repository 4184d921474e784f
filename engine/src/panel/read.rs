//! Reading a panel by label.

use std::ops::Range;

use arrow_array::ArrayRef;
use vintagedb_format::Field;
use vintagedb_format::log::{Owner, Target};

use super::clock;
use super::history::Moment;
use super::labels::{self, quoted};
use super::{Axis, Dataset, PanelReadOptions, Variable};
use crate::view::View;
use crate::{Period, Result, machine};

/// The part of a panel that a read asks for, by position.
pub(super) struct Choice {
    pub moment: Moment,
    pub times: Range<usize>,
    pub symbols: Vec<usize>,
    pub variables: Vec<usize>,
    pub zoneless: bool,
}

impl Choice {
    pub fn new(view: &View, name: &str, options: &PanelReadOptions) -> Result<Self> {
        let zoneless = options.zoneless;
        let zoned = |mut moment: Moment| {
            options.tz.as_ref().map_or(Ok(()), |zone| clock::set_zone(&mut moment.state.time.field, zone))?;
            Ok::<_, crate::Error>(moment)
        };
        let (at, target) = (view.resolve(options.at_commit.as_ref())?, || Target::Panel(name.into()));
        view.check_kept(target, at)?;
        let entry = view.panel(name, at)?;
        let change = options.as_of.map_or(Ok(Some(entry.latest)), |as_of| view.change_as_of(&entry, as_of))?;
        let Some(change) = change else {
            // Before its first as_of a panel has axes, as it first had them, and nothing else.
            let first = (1..).find(|change| entry.counts(*change)).unwrap_or(entry.latest);
            let mut moment = zoned(view.moment(entry, first)?)?;
            moment.state = moment.state.emptied();
            return Ok(Self { moment, times: 0..0, symbols: Vec::new(), variables: Vec::new(), zoneless });
        };
        let moment = zoned(view.moment(entry, change)?)?;
        view.check_kept(target, moment.commit)?;
        let (time, symbol, state) = (&moment.state.time, &moment.state.symbol, &moment.state);

        let first = options
            .start
            .as_ref()
            .map_or(Ok(i64::MIN), |start| labels::time_bound(&time.field, start, Period::start))?;
        let last =
            options.end.as_ref().map_or(Ok(i64::MAX), |end| labels::time_bound(&time.field, end, Period::end))?;
        if first > last {
            return Err(invalid!("the range starts after its end; swap the two"));
        }
        let times = crate::time::between(&time.labels, first, last);
        let mut symbols: Vec<usize> = (0..symbol.len()).collect();
        if let Some(wanted) = &options.symbols {
            let (wanted, positions) = (labels::spelled(&symbol.field, wanted)?, symbol.positions());
            labels::check_unique(&wanted)?;
            symbols = wanted.iter().map(|label| positions.get(&**label).copied()).collect::<Option<_>>().ok_or_else(
                || {
                    not_found!(
                        "panel {name:?} has no symbols {}{}",
                        quoted(wanted.iter().filter(|label| !positions.contains_key(&***label))),
                        options.as_of.map(|as_of| format!(" as of {as_of}")).unwrap_or_default()
                    )
                },
            )?;
        }
        let mut variables: Vec<usize> = (0..state.variables.len()).collect();
        if let Some(wanted) = &options.variables {
            let mut chosen =
                wanted.iter().map(|name| state.variable(name)).collect::<Option<Vec<_>>>().ok_or_else(|| {
                    let (unknown, held) = (
                        wanted.iter().filter(|name| state.variable(name).is_none()),
                        state.variables.iter().map(|held| held.name()),
                    );
                    not_found!("panel {name:?} has no variables {}; it has {}", quoted(unknown), quoted(held))
                })?;
            chosen.extend(variables.into_iter().filter(|at| state.variables[*at].spec.is_coordinate));
            let mut seen = std::collections::HashSet::new();
            chosen.retain(|at| seen.insert(*at));
            variables = chosen;
        }
        Ok(Self { moment, times, symbols, variables, zoneless })
    }

    /// The slots of a variable's rows and columns, for some of the chosen times.
    pub fn slots(&self, variable: usize, times: Range<usize>) -> (&[u32], Vec<u32>) {
        let (state, spec) = (&self.moment.state, &self.moment.state.variables[variable].spec);
        let columns =
            if spec.on_symbol { self.symbols.iter().map(|at| state.symbol.slots[*at]).collect() } else { vec![0] };
        (if spec.on_time { &state.time.slots[times] } else { &[0] }, columns)
    }

    /// Some of an axis's time labels, as the read asks to see them.
    pub fn time_array(&self, axis: &Field, all: &[i64], positions: Range<usize>) -> Result<ArrayRef> {
        let labels = labels::time_array(axis, all, positions)?;
        if self.zoneless { clock::zoneless(&labels, &axis.name) } else { Ok(labels) }
    }

    /// The chosen labels and the attributes, with a variable's values from `values`.
    pub fn dataset(&self, values: impl Fn(usize) -> Result<ArrayRef> + Sync) -> Result<Dataset> {
        let state = &self.moment.state;
        let (time, symbol) = (&state.time, &state.symbol);
        let axis =
            |name: &String, labels, owner| Axis { name: name.clone(), labels, attributes: state.attributes_of(owner) };
        let variable = |at: usize| {
            let (held, attributes) = (&state.variables[at], state.attributes_of(Owner::Variable(at as u32)));
            Ok(Variable {
                is_coordinate: held.spec.is_coordinate,
                attributes,
                ..Variable::new(held.name(), held.axes(), values(at)?)
            })
        };
        let work =
            self.times.len().next_multiple_of(64) * self.symbols.len().next_multiple_of(64) * self.variables.len();
        Ok(Dataset {
            time: axis(
                &time.field.name,
                self.time_array(&time.field, &time.labels, self.times.clone())?,
                Owner::TimeAxis,
            ),
            symbol: axis(
                &symbol.field.name,
                labels::symbol_array(&symbol.field, &symbol.labels, &self.symbols)?,
                Owner::SymbolAxis,
            ),
            variables: machine::map(self.variables.clone(), work, variable)?,
            attributes: state.attributes_of(Owner::Panel),
            is_long: false,
        })
    }

    pub fn read(&self, view: &View) -> Result<Dataset> {
        self.dataset(|variable| {
            let (rows, columns) = self.slots(variable, self.times.clone());
            view.read_array(&self.moment, variable, rows, &columns)
        })
    }
}
