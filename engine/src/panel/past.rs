//! A panel as it was known at each of many as_ofs.
//!
//! For as long as a panel only grows and is revised, its rows and columns keep their places. So all
//! as_ofs in such a stretch share one [`Stage`]. They differ in how much of it they see, and in the
//! change at which they take its cells.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use vintagedb_format::Field;
use vintagedb_format::log::{PanelEdit, SYMBOL_AXIS};

use super::cells::{CellReader, Versions};
use super::labels::{axis_labels, quoted, respell};
use super::moment::Moment;
use super::reader::Reader;
use super::spelling::Label;
use super::state::ONLY_SLOT;
use super::time_block::Labelled;
use crate::schema::{ChangeEntry, PanelEntry, SlotsAlong, Vantage};
use crate::{Result, Time};

/// The history of one panel.
pub(crate) struct Past<'a> {
    reader: Reader<'a>,
    name: String,
    entry: PanelEntry,
    horizon: Option<Time>,
}

/// What one as_of sees.
pub(crate) struct Sight {
    /// The last change that is known.
    last: Arc<SeenChange>,
    as_of: i64,
    /// How many times are known.
    pub times: usize,
}

struct SeenChange {
    number: u64,
    entry: ChangeEntry,
    /// When each of its last times is known. It is empty where they all are.
    times_known_from: Vec<i64>,
    /// By axis and slot, when each label is known that it dates by a rule.
    labels_known_from: HashMap<(u32, u32), i64>,
}

impl Sight {
    fn new(last: Arc<SeenChange>, as_of: i64) -> Self {
        let ruled = &last.times_known_from;
        let unknown = ruled.len() - ruled.partition_point(|from| *from <= as_of);
        Self {
            times: last.entry.times as usize - unknown,
            last,
            as_of,
        }
    }

    pub fn change(&self) -> u64 {
        self.last.number
    }

    /// Whether the stage of a later sight serves this one too.
    pub fn shares_stage(&self, later: &Self) -> bool {
        self.last.entry.grown_from == later.last.entry.grown_from
    }

    /// Whether the cells that it sees are still the same at a later sight.
    pub fn shares_cells(&self, later: &Self) -> bool {
        self.last.entry.appended_from == later.last.entry.appended_from
    }

    /// Whether it has the variable and the labels of a strand.
    pub fn knows(&self, strand: &Strand) -> bool {
        let last = &self.last;
        let knows_label = |&(axis, slot): &(u32, u32)| {
            let given_out = last.entry.slots_across.get((axis - SYMBOL_AXIS) as usize);
            let from = last.labels_known_from.get(&(axis, slot));
            given_out.is_some_and(|count| slot < *count) && from.is_none_or(|it| *it <= self.as_of)
        };
        (strand.variable as u64) < last.entry.variables && strand.slots.iter().all(knows_label)
    }
}

impl<'a> Past<'a> {
    pub fn new(reader: Reader<'a>, name: &str, vantage: Vantage) -> Result<Self> {
        Ok(Self {
            entry: reader.known_panel(name, vantage)?,
            name: name.into(),
            horizon: vantage.horizon,
            reader,
        })
    }

    /// The panel as known at an as_of, or `None` before its first change.
    pub fn stage_at(&self, as_of: i64) -> Result<Option<Stage<'_>>> {
        let as_of = Some(Time::from_nanos(as_of));
        let change = self.reader.last_known_change(&self.entry, as_of)?;
        change.map(|change| self.stage(change)).transpose()
    }

    /// The panel after the last change that is known at the horizon.
    pub fn last_stage(&self) -> Result<Stage<'_>> {
        let known = self.reader.last_known_change(&self.entry, self.horizon)?;
        let change = known.unwrap_or(self.entry.latest);
        self.stage(change)
    }

    /// What each of some rising as_ofs sees. Those before the first change see nothing.
    pub fn sights(&self, as_ofs: &[i64]) -> Result<Vec<Option<Sight>>> {
        let (Some(first), Some(last)) = (as_ofs.first(), as_ofs.last()) else {
            return Ok(Vec::new());
        };
        let earliest = Some(Time::from_nanos(*first));
        let mut change = self.reader.last_known_change(&self.entry, earliest)?;
        let later = self.reader.changes_within(&self.entry, *first..=*last)?;
        let mut later = later.into_iter().peekable();
        let mut seen: Option<Arc<SeenChange>> = None;
        let mut sights = Vec::with_capacity(as_ofs.len());
        for as_of in as_ofs {
            while let Some((_, next)) = later.next_if(|(from, _)| from <= as_of) {
                change = Some(next);
            }
            if change != seen.as_ref().map(|seen| seen.number) {
                seen = change.map(|it| self.see(it, *as_of)).transpose()?;
            }
            sights.push(seen.clone().map(|seen| Sight::new(seen, *as_of)));
        }
        Ok(sights)
    }

    /// A change, for the as_ofs from one on.
    fn see(&self, number: u64, as_of: i64) -> Result<Arc<SeenChange>> {
        let panel = self.entry.id;
        let entry = self.reader.change(panel, number)?;
        (self.reader).check_change_kept(panel, &self.name, entry.commit)?;
        let times_known_from = match entry.last_as_of > as_of {
            true => self.reader.times_known_from(panel, number)?,
            false => Vec::new(),
        };
        let dates_labels = |edit: &PanelEdit| matches!(edit, PanelEdit::LabelsKnown { .. });
        let mut labels_known_from = HashMap::new();
        if entry.edits.iter().any(dates_labels) {
            let moment = self.reader.moment(self.entry.clone(), number)?;
            for (axis, labels) in self.reader.labels_known_from(&moment)?.labels {
                let slots = &moment.state.axis(axis).slots;
                let by_slot = |(position, from)| ((axis, slots[position as usize]), from);
                labels_known_from.extend(labels.into_iter().map(by_slot));
            }
        }
        Ok(Arc::new(SeenChange {
            number,
            entry,
            times_known_from,
            labels_known_from,
        }))
    }

    /// The panel after a change, for the as_ofs that see it or an earlier one that it has grown from.
    pub fn stage(&self, change: u64) -> Result<Stage<'_>> {
        let moment = self.reader.moment(self.entry.clone(), change)?;
        Ok(Stage { past: self, moment })
    }
}

/// A panel's labels and variables after one change.
pub(crate) struct Stage<'a> {
    past: &'a Past<'a>,
    moment: Moment,
}

/// One variable of a stage.
pub(crate) struct StagedVariable<'a> {
    stage: &'a Stage<'a>,
    number: usize,
    /// For each of its axes other than time, the position of each label.
    positions: Vec<HashMap<&'a str, usize>>,
}

/// The cells of a variable under one label of each axis other than time.
pub(crate) struct Strand {
    pub column: u32,
    variable: usize,
    /// Each axis, and the slot of its label.
    slots: Vec<(u32, u32)>,
}

impl Stage<'_> {
    pub fn find_variable(&self, name: &str) -> Option<StagedVariable<'_>> {
        let state = &self.moment.state;
        let number = state.variable(name)?;
        let axes = state.variables[number].columns.axes().iter();
        Some(StagedVariable {
            stage: self,
            number,
            positions: axes.map(|axis| state.axis(*axis).positions()).collect(),
        })
    }

    pub fn variable(&self, name: &str) -> Result<StagedVariable<'_>> {
        self.find_variable(name).ok_or_else(|| {
            let held = quoted(self.moment.state.variable_names());
            let panel = &self.past.name;
            not_found!("panel {panel:?} has no variable {name:?}; it has {held}")
        })
    }
}

impl StagedVariable<'_> {
    pub fn field(&self) -> &Field {
        &self.stage.moment.state.variables[self.number].spec.field
    }

    pub fn is_on_time(&self) -> bool {
        self.stage.moment.state.variables[self.number].spec.on_time
    }

    /// Refuses a variable whose rows cannot be compared with a time.
    pub fn check_has_times(&self) -> Result<()> {
        let axis = &self.stage.moment.state.time.field;
        if !self.is_on_time() || !axis.ty.is_integer() {
            return Ok(());
        }
        Err(invalid!(
            "axis {:?} of panel {:?} holds integers, and a request has a time; write the panel \
             with timestamps",
            axis.name,
            self.stage.past.name
        ))
    }

    fn axes(&self) -> &[u32] {
        self.stage.moment.state.variables[self.number]
            .columns
            .axes()
    }

    /// The names of its axes other than time and symbol.
    pub fn further_axes(&self) -> Vec<String> {
        let further = self.axes().iter().filter(|axis| **axis != SYMBOL_AXIS);
        let name = |axis: &u32| self.stage.moment.state.axis_name(*axis).to_owned();
        further.map(name).collect()
    }

    /// Its cells for a symbol and a label of each further axis, unless an axis lacks its own.
    pub fn strand(&self, symbol: &str, further: &[Label]) -> Option<Strand> {
        let state = &self.stage.moment.state;
        let mut further = further.iter();
        let mut slots = Vec::new();
        for (&number, positions) in self.axes().iter().zip(&self.positions) {
            let axis = state.axis(number);
            let label = match number {
                SYMBOL_AXIS => symbol,
                _ => further.next()?,
            };
            let position = *positions.get(label).or_else(|| {
                let respelled = respell(&axis.field, vec![label.into()]).ok()?;
                positions.get(&*respelled[0])
            })?;
            slots.push((number, axis.slots[position]));
        }
        let along = Vec::from_iter(slots.iter().map(|&(axis, slot)| SlotsAlong {
            axis,
            slots: vec![slot],
        }));
        Some(Strand {
            column: state.variables[self.number].columns.columns(&along)[0],
            variable: self.number,
            slots,
        })
    }

    /// How many of its rows lie at or before a time. One without times has a single row.
    pub fn rows_through(&self, time: i64) -> Result<usize> {
        match self.is_on_time() {
            true => self.stage.moment.state.time.count_through(time),
            false => Ok(1),
        }
    }

    /// The times and the slots of some rising stretches of its rows.
    pub fn rows(&self, stretches: &[Range<usize>]) -> Result<(Vec<i64>, Vec<u32>)> {
        if !self.is_on_time() {
            return Ok((vec![i64::MIN], ONLY_SLOT.into()));
        }
        let mut all = Labelled::default();
        for stretch in stretches {
            let part = self.stage.moment.state.time.part(stretch.clone())?;
            all.extend(&part, 0..part.len());
        }
        Ok((all.labels, all.slots))
    }

    /// The cells at these slots, at the first so many of some rising changes.
    pub fn versions(&self, changes: &[u64], rows: &[u32], columns: &[u32]) -> Result<Versions> {
        let Stage { past, moment } = self.stage;
        CellReader::new(past.reader, moment, self.number).versions(changes, rows, columns)
    }
}

/// The labels that a column names for an axis.
pub(crate) fn labels_in(array: &ArrayRef, axis: &str) -> Result<Vec<Label>> {
    Ok(axis_labels(array, axis)?.labels)
}
