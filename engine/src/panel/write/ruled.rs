//! Dating the times and symbols of a window by a rule.

use std::collections::BTreeMap;

use vintagedb_format::{Column, ColumnType};

use super::proposal::Proposal;
use super::window::Window;
use crate::columns::zone_of;
use crate::error::without_row;
use crate::panel::dataset::Axes;
use crate::panel::known::KnownFrom;
use crate::panel::value::{fill_column, natural_fill};
use crate::time::TimesSeen;
use crate::{Known, Result, Time};

/// A rule, and what bounds the times that it gives.
#[derive(Clone, Copy)]
pub(super) struct Dating<'a> {
    pub known: &'a Known,
    /// Nothing is known later than the call that brings it.
    pub now: Time,
}

pub(super) struct Dated {
    pub known: KnownFrom,
    /// The panel's previous change, where that is later than the rule's first time.
    pub held_back_to: Option<Time>,
}

impl Dating<'_> {
    /// When the times and symbols of a window are known. The proposal has them all added, the
    /// symbols from the position `first_new` on.
    pub fn date(self, proposal: &Proposal, window: &Window, first_new: usize) -> Result<Dated> {
        let earliest = proposal.last_as_of().unwrap_or(i64::MIN);
        let mut times = self.by_rule(proposal, window)?;
        let held_back_to = (times[0] < earliest).then_some(Time::from_nanos(earliest));
        let mut latest = earliest;
        for time in &mut times {
            latest = latest.max((*time).min(self.now.nanos()));
            *time = latest;
        }

        // A symbol waits for its first value, even one that a later call brings.
        let called_at = latest.max(self.now.nanos());
        let mut waiting = BTreeMap::from_iter(proposal.known_from()?.symbols);
        let new = first_new as u32..proposal.state().symbol.len() as u32;
        waiting.extend(new.map(|position| (position, called_at)));
        waiting.retain(|_, from| *from > times[0]);
        let values = cell_values(proposal, window)?;
        let positions = proposal.state().symbol.positions();
        let width = window.symbols.len();
        for (column, label) in window.symbols.iter().enumerate() {
            let has_value =
                |row: &usize| values.iter().any(|it| it.has_value(row * width + column));
            if let Some(from) = waiting.get_mut(&(positions[&**label] as u32))
                && let Some(row) = (0..times.len()).find(has_value)
            {
                *from = times[row].min(*from);
            }
        }
        waiting.retain(|_, from| *from > times[0]);
        let symbols = waiting.into_iter().collect();
        Ok(Dated {
            known: KnownFrom { times, symbols },
            held_back_to,
        })
    }

    fn by_rule(self, proposal: &Proposal, window: &Window) -> Result<Vec<i64>> {
        if let Some(settled) = &window.dataset.known_from {
            return Ok(settled.clone());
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
        Ok(window.times.iter().map(|time| schedule.at(*time)).collect())
    }
}

/// The cells that a window gives for a variable on both axes.
struct CellValues {
    cells: Column,
    /// What stands for no value in it, each as one cell.
    fills: Vec<Column>,
}

impl CellValues {
    fn has_value(&self, cell: usize) -> bool {
        let is_fill = |fill: &Column| self.cells.same(cell, fill, 0);
        !self.cells.is_null(cell) && !self.fills.iter().any(is_fill)
    }
}

fn cell_values(proposal: &Proposal, window: &Window) -> Result<Vec<CellValues>> {
    let mut all = Vec::new();
    for (variable, given) in window.numbered_variables(proposal.state()) {
        let ty = &given.column.ty;
        if given.axes == Axes::Both && *ty != ColumnType::Null {
            let fills = proposal.fill(variable)?.into_iter().chain(natural_fill(ty));
            all.push(CellValues {
                cells: given.column.clone(),
                fills: fills.map(|fill| fill_column(ty, &fill)).collect(),
            });
        }
    }
    Ok(all)
}
