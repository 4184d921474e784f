//! Dating the times and other labels of a window by a rule.

use std::collections::{BTreeMap, HashMap};

use vintagedb_format::{Column, ColumnType};

use super::given::Given;
use super::proposal::Proposal;
use super::window::Window;
use crate::columns::zone_of;
use crate::error::without_row;
use crate::panel::combinations::{count, strides};
use crate::panel::fill::{fill_column, natural_fill};
use crate::panel::known::KnownFrom;
use crate::panel::spelling::Label;
use crate::time::TimesSeen;
use crate::{Known, Result, Time, Warning};

/// A rule, and what bounds the times that it gives.
#[derive(Clone, Copy)]
pub(super) struct Dating<'a> {
    pub known: &'a Known,
    /// Nothing is known later than the call that brings it.
    pub now: Time,
}

pub(super) struct Dated {
    pub known: KnownFrom,
    pub doubts: Doubts,
}

/// Where a rule may not have done what was meant.
#[derive(Default)]
pub(super) struct Doubts {
    /// The panel's previous change, where that is later than the rule's first time.
    held_back_to: Option<Time>,
    shown_by_zero: Option<ShownByZero>,
    /// A time that follows the rule's time of day, and so is known before it comes.
    known_early: Option<Time>,
}

impl Doubts {
    pub fn warnings(self, panel: &str) -> impl Iterator<Item = Warning> {
        let of_zero = |it: ShownByZero| Warning::zeros_show_label(panel, &it.variable, &it.label);
        let warnings = [
            (self.held_back_to).map(|previous| Warning::times_held_back(panel, previous)),
            self.shown_by_zero.map(of_zero),
            (self.known_early).map(|time| Warning::times_known_early(panel, time)),
        ];
        warnings.into_iter().flatten()
    }
}

/// A label that shows from a time at which all it has is a 0 in a variable without a fill.
struct ShownByZero {
    variable: String,
    label: String,
}

impl Dating<'_> {
    /// When the labels of a window are known. The proposal has them all added, to axes that had these
    /// lengths before.
    pub fn date(
        self,
        proposal: &Proposal,
        window: &Window,
        lengths_before: &BTreeMap<u32, usize>,
    ) -> Result<Dated> {
        let earliest = proposal.last_as_of().unwrap_or(i64::MIN);
        let (mut times, known_early) = self.by_rule(proposal, window)?;
        let held_back_to = (times[0] < earliest).then_some(Time::from_nanos(earliest));
        let mut latest = earliest;
        for time in &mut times {
            latest = latest.max((*time).min(self.now.nanos()));
            *time = latest;
        }

        // A label waits for its first value, even one that a later call brings.
        let called_at = latest.max(self.now.nanos());
        let state = proposal.state();
        let firsts = Firsts::of(proposal, window)?;
        let mut shown_by_zero = None;
        let mut labels = proposal.labels_known_from()?.labels;
        for axis in state.axes() {
            let mut waiting = BTreeMap::from_iter(labels.remove(&axis).unwrap_or_default());
            let new = lengths_before.get(&axis).copied().unwrap_or(0)..state.axis(axis).len();
            waiting.extend(new.map(|position| (position as u32, called_at)));
            for (position, from) in &mut waiting {
                let label = &state.axis(axis).labels[*position as usize];
                if let Some(first) = firsts.by_label.get(&(axis, label)) {
                    *from = times[first.row].min(*from);
                    shown_by_zero = shown_by_zero.or_else(|| firsts.shown_by_zero(first, label));
                }
            }
            waiting.retain(|_, from| *from > times[0]);
            labels.insert(axis, waiting.into_iter().collect());
        }
        Ok(Dated {
            known: KnownFrom { times, labels },
            doubts: Doubts {
                held_back_to,
                shown_by_zero,
                known_early,
            },
        })
    }

    /// The rule's time for each of a window's, and the first that it unwittingly shows early.
    fn by_rule(self, proposal: &Proposal, window: &Window) -> Result<(Vec<i64>, Option<Time>)> {
        if let Some(settled) = &window.dataset.known_from {
            return Ok((settled.clone(), None));
        }
        let axis = &proposal.state().time.field;
        if axis.ty.is_integer() {
            return Err(invalid!(
                "axis {:?} holds integers, from which a rule cannot count; give an as_of in place \
                 of known",
                axis.name
            ));
        }
        let seen = TimesSeen::of(&window.times, zone_of(&axis.ty)?);
        let schedule = self.known.schedule(&seen).map_err(without_row)?;
        let times = Vec::from_iter(window.times.iter().map(|time| schedule.at(*time)));
        if !schedule.may_be_early() {
            return Ok((times, None));
        }
        let early = (window.times.iter().zip(&times)).find(|(time, known)| known < time);
        let early = early.map(|(time, _)| Time::from_nanos(*time));
        Ok((times, early))
    }
}

/// A label that the panel's last change keeps back past an as_of. Only a ruled change goes on doing so.
pub(super) fn label_waiting_after(proposal: &Proposal, as_of: Time) -> Result<Option<String>> {
    for (axis, labels) in proposal.labels_known_from()?.labels {
        if let Some((position, _)) = labels.iter().find(|(_, from)| *from > as_of.nanos()) {
            let label = &proposal.state().axis(axis).labels[*position as usize];
            return Ok(Some(label.to_string()));
        }
    }
    Ok(None)
}

/// The first of a window's rows in which a label has a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct First<'w> {
    row: usize,
    /// The variable, where that value is a 0 which may stand for none. Any other value comes first.
    zero_in: Option<&'w str>,
}

struct Firsts<'w> {
    /// By axis and label.
    by_label: HashMap<(u32, &'w Label), First<'w>>,
    /// Whether some variable can say that it has no value. Only beside that is a 0 suspect.
    has_fills: bool,
}

impl<'w> Firsts<'w> {
    fn of(proposal: &Proposal, window: &'w Window) -> Result<Self> {
        let mut firsts = Self {
            by_label: HashMap::new(),
            has_fills: false,
        };
        for (variable, given) in window.numbered_variables(proposal.state()) {
            if given.has_time() && given.column.ty != ColumnType::Null {
                firsts.add(proposal, window, variable, given)?;
            }
        }
        Ok(firsts)
    }

    fn add(
        &mut self,
        proposal: &Proposal,
        window: &'w Window,
        variable: usize,
        given: &'w Given,
    ) -> Result<()> {
        let cells = &given.column;
        let fills = proposal
            .fill(variable)?
            .into_iter()
            .chain(natural_fill(&cells.ty));
        let fills: Vec<Column> = fills.map(|fill| fill_column(&cells.ty, &fill)).collect();
        self.has_fills |= !fills.is_empty();
        let has_value =
            |cell| !cells.is_null(cell) && !fills.iter().any(|fill| cells.same(cell, fill, 0));

        let axes = window.axes_of(given, proposal.state());
        let lengths: Vec<usize> = axes.iter().map(|(_, own)| own.labels.len()).collect();
        let strides = strides(&lengths);
        let width = count(lengths);
        for column in 0..width {
            let Some(row) = (0..window.times.len()).find(|row| has_value(row * width + column))
            else {
                continue;
            };
            let is_zero = fills.is_empty() && cells.words[row * width + column] == 0;
            let own = First {
                row,
                zero_in: is_zero.then(|| given.name()),
            };
            for ((axis, labelled), stride) in axes.iter().zip(&strides) {
                let label = &labelled.labels[column / stride % labelled.labels.len()];
                let first = self.by_label.entry((*axis, label)).or_insert(own);
                *first = own.min(*first);
            }
        }
        Ok(())
    }

    fn shown_by_zero(&self, first: &First, label: &Label) -> Option<ShownByZero> {
        let variable = first.zero_in.filter(|_| self.has_fills)?;
        Some(ShownByZero {
            variable: variable.into(),
            label: label.to_string(),
        })
    }
}
