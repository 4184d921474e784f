//! The values of the entries about panels. `panel/` explains how they work together.

use std::collections::BTreeMap;

use bincode::{Decode, Encode};
use vintagedb_format::key::{Key, KeyReader};
use vintagedb_format::log::{Cells, Fill, Owner, PanelEdit, Stretches, VariableSpec};
use vintagedb_format::{ColumnType, Times};

use super::parts::{Part, StoredPart};
use super::{ColumnMap, PanelId, Shown};
use crate::Result;

/// A panel's entry in the catalog.
#[derive(Debug, Clone, Default, Encode, Decode)]
pub(crate) struct PanelEntry {
    pub id: PanelId,
    /// The number of changes, reverted ones included.
    pub changes: u64,
    /// The last change that is not reverted, or 0 where there is none.
    pub latest: u64,
    /// Rising.
    pub reverted: Vec<u64>,
    /// The last commit that changed the panel.
    pub commit: u64,
}

impl PanelEntry {
    pub fn exists(&self) -> bool {
        self.latest > 0
    }

    /// Whether a change was made and not reverted.
    pub fn counts(&self, change: u64) -> bool {
        change <= self.latest && self.reverted.binary_search(&change).is_err()
    }
}

#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct ChangeEntry {
    pub commit: u64,
    pub as_of: i64,
    /// When its last time is known. It is later than the as_of only under a rule.
    pub last_as_of: i64,
    /// The ruled replacement that started its history, or 0. Reads see no change before that one.
    pub history: u64,
    /// The change that it builds on, or 0.
    pub parent: u64,
    /// The last change that emptied the panel.
    pub epoch: u64,
    /// The last change at which the axes were stored whole, or the epoch.
    pub base: u64,
    /// The earliest change after which the panel has only had times appended, up to this one.
    pub appended_from: u64,
    /// The earliest change after which it has only grown at its ends, or had cells written again.
    pub grown_from: u64,
    /// How many times the panel has after it.
    pub times: u64,
    /// How many slots each other axis has given out by then.
    pub slots_across: Vec<u32>,
    /// How many variables it has then.
    pub variables: u64,
    /// How many of the last times on the axis a rule dates. Other entries say when each is known.
    pub ruled_times: u64,
    /// Its other edits. Where the axes are stored whole, only those that say when labels are known.
    pub edits: Vec<PanelEdit>,
}

/// A square of a panel's grid, for one variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Square {
    pub variable: u32,
    pub down: u32,
    pub across: u32,
}

impl Part for Square {
    fn write(&self, key: Key) -> Key {
        key.number(self.variable.into())
            .number(self.down.into())
            .number(self.across.into())
    }
}

impl StoredPart for Square {
    fn read(key: &mut KeyReader) -> Result<Self> {
        Ok(Self {
            variable: key.number()? as u32,
            down: key.number()? as u32,
            across: key.number()? as u32,
        })
    }

    fn show(self, _: &'static str, shown: &mut Vec<(&'static str, Shown)>) {
        u64::from(self.variable).show("variable", shown);
        u64::from(self.down).show("down", shown);
        u64::from(self.across).show("across", shown);
    }
}

/// Cells, with the type that their variable had when they were written.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct LayerEntry {
    pub cells: Cells,
    pub ty: ColumnType,
}

/// A panel's variable, without its cells.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct VariableEntry {
    pub spec: VariableSpec,
    /// The numbers of its axes, in the order shown.
    pub dims: Vec<u32>,
    pub columns: ColumnMap,
    /// What unwritten cells read as, from each column on. A time that is added has all its cells
    /// written, so the column alone decides.
    pub fills: Vec<(u32, Fill)>,
    /// Whether it once had a narrower type.
    pub is_widened: bool,
}

impl VariableEntry {
    pub fn name(&self) -> &str {
        &self.spec.field.name
    }

    pub fn ty(&self) -> &ColumnType {
        &self.spec.field.ty
    }

    /// Which of `fills` holds in a column.
    pub fn fill_at(&self, column: u32) -> Option<usize> {
        self.fills
            .partition_point(|(from, _)| *from <= column)
            .checked_sub(1)
    }
}

/// The slots of one axis.
#[derive(Encode, Decode)]
pub(crate) struct StoredSlots {
    /// The slot of each label, in the labels' order.
    pub slots: Stretches,
    pub next_slot: u32,
}

/// Neighbouring labels of a time axis, and their slots.
#[derive(Encode, Decode)]
pub(crate) struct StoredTimes {
    pub labels: Times,
    pub slots: Stretches,
}

/// What can be told of such a block without reading it.
#[derive(Debug, Clone, Copy, Encode, Decode)]
pub(crate) struct TimesOutline {
    pub len: u32,
    pub first: i64,
    pub last: i64,
    pub least_slot: u32,
    pub greatest_slot: u32,
    /// Whether the axis's own type holds all its labels.
    pub fits_type: bool,
}

/// The change that stored a block of times, and its number among that change's blocks.
#[derive(Debug, Clone, Copy, Encode, Decode)]
pub(crate) struct TimesName {
    pub change: u64,
    pub number: u64,
}

/// A panel's axes and variables, stored whole so that a read need not replay every edit.
#[derive(Encode, Decode)]
pub(crate) struct StoredAxes {
    /// A reset and the labels other than times, which leave the slots to be put right.
    pub edits: Vec<PanelEdit>,
    /// The blocks of the time axis, in order.
    pub times: Vec<(TimesOutline, TimesName)>,
    pub next_time_slot: u32,
    /// Those of the symbol axis, and of each further one.
    pub across: Vec<StoredSlots>,
    pub variables: Vec<VariableEntry>,
    pub attributes: BTreeMap<Owner, String>,
}
