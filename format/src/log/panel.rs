//! The records of panels.
//!
//! Each label takes the next *slot* of its axis when it is added, and keeps it. Cells are stored by
//! slot, so reordering, inserting and dropping labels move no cell, and a dropped slot is never
//! used again. A variable's *columns* are its symbol slots or, where it lies on further axes, the
//! combinations of slots on all its axes but time.

use bincode::{Decode, Encode};

use super::Data;
use crate::{Column, ColumnType, Field, Numbers, Result, Times, ensure};

/// The number of the time axis, where a record names an axis by number.
pub const TIME_AXIS: u32 = 0;
/// The number of the symbol axis. Further axes take the next numbers, as they are added.
pub const SYMBOL_AXIS: u32 = 1;

/// A list of slots or positions, as stretches of a first number and a count.
#[derive(Debug, Clone, Default, PartialEq, Eq, Encode, Decode)]
pub struct Stretches(Vec<(u32, u32)>);

impl Stretches {
    /// How many numbers there are.
    pub fn count(&self) -> usize {
        self.0.iter().map(|(_, count)| *count as usize).sum()
    }

    /// The numbers.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0
            .iter()
            .flat_map(|(first, count)| *first..first.saturating_add(*count))
    }

    /// The first number and the count of each stretch.
    pub fn pairs(&self) -> &[(u32, u32)] {
        &self.0
    }
}

impl FromIterator<u32> for Stretches {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        let mut stretches = Vec::<(u32, u32)>::new();
        for number in numbers {
            match stretches.last_mut() {
                Some((first, count)) if first.checked_add(*count) == Some(number) => *count += 1,
                _ => stretches.push((number, 1)),
            }
        }
        Self(stretches)
    }
}

/// Labels of any axis but time, spelled as texts.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub struct Labels {
    count: u32,
    block: Vec<u8>,
}

impl Labels {
    /// Encodes up to [`crate::limits::BLOCK_ROWS`] labels.
    pub fn new(labels: &[std::sync::Arc<str>]) -> Result<Self> {
        let mut block = Vec::new();
        Column::of_texts(labels.iter().cloned()).encode(&mut block)?;
        Ok(Self {
            count: labels.len() as u32,
            block,
        })
    }

    /// How many labels there are.
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// The labels.
    pub fn to_vec(&self) -> Result<Vec<std::sync::Arc<str>>> {
        let column = Column::decode(&self.block, &ColumnType::Text, self.count())?;
        ensure(column.nulls.is_none(), "a label is null")?;
        Ok(column
            .words
            .iter()
            .map(|at| column.texts[*at as usize].clone())
            .collect())
    }
}

/// One cell's value.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub enum Fill {
    Word(u64),
    Text(String),
}

/// A variable as it is created.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub struct VariableSpec {
    pub field: Field,
    pub on_time: bool,
    pub on_symbol: bool,
    pub is_coordinate: bool,
    /// The fill value that a later operation uses unless it is given another.
    pub fill: Option<Fill>,
}

/// What a set of attributes belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
#[allow(missing_docs)]
pub enum Owner {
    Panel,
    TimeAxis,
    SymbolAxis,
    Variable(u32),
    FurtherAxis(u32),
}

/// One step in changing a panel's axes and variables.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub enum PanelEdit {
    /// Empties the panel. The fields name the axes and the types of their labels; the grid counts
    /// slots.
    Reset {
        time: Field,
        symbol: Field,
        grid: (u32, u32),
    },
    /// Adds labels, each at its place in the rising order.
    AddTimes(Times),
    /// Adds labels at the end.
    AddSymbols(Labels),
    /// Lists the present positions of the symbols in their new order.
    OrderSymbols(Stretches),
    /// Keeps this many labels from the start.
    KeepTimes(u32),
    KeepSymbols(u32),
    /// Adds a variable. Variables are numbered from 0 after a reset.
    AddVariable(VariableSpec),
    /// Sets what a variable's unwritten cells read as, from a column on.
    Fill {
        variable: u32,
        from_column: u32,
        value: Fill,
    },
    /// Replaces attributes with this JSON object.
    Attributes {
        owner: Owner,
        json: String,
    },
    /// Says from when the next of the times that this change adds are known.
    TimesKnown(Numbers),
    /// Hides the labels at these positions, as they are after this change, until these instants.
    LabelsKnown {
        axis: u32,
        positions: Stretches,
        from: Numbers,
    },
    /// Gives a variable a type that holds all its values.
    Widen {
        variable: u32,
        ty: ColumnType,
    },
    /// Adds a further axis, without labels.
    AddAxis(Field),
    /// As `AddSymbols` and `KeepSymbols`, for a further axis.
    AddLabels {
        axis: u32,
        labels: Labels,
    },
    KeepLabels {
        axis: u32,
        count: u32,
    },
    /// Adds a variable that lies on further axes. `dims` has all its axes, in the order shown.
    AddFurtherVariable {
        spec: VariableSpec,
        dims: Vec<u32>,
    },
}

impl PanelEdit {
    /// The first version of the format that has this edit.
    pub fn format(&self) -> u32 {
        match self {
            Self::AddVariable(spec) => spec.field.ty.format(),
            Self::Attributes {
                owner: Owner::FurtherAxis(_),
                ..
            }
            | Self::TimesKnown(_)
            | Self::LabelsKnown { .. }
            | Self::Widen { .. }
            | Self::AddAxis(_)
            | Self::AddLabels { .. }
            | Self::KeepLabels { .. }
            | Self::AddFurtherVariable { .. } => 2,
            Self::Reset { .. }
            | Self::AddTimes { .. }
            | Self::AddSymbols { .. }
            | Self::OrderSymbols { .. }
            | Self::KeepTimes { .. }
            | Self::KeepSymbols { .. }
            | Self::Fill { .. }
            | Self::Attributes {
                owner: Owner::Panel | Owner::TimeAxis | Owner::SymbolAxis | Owner::Variable(_),
                ..
            } => 1,
        }
    }
}

/// One operation on one panel. Its cells follow in [`Cells`] records.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub struct PanelChange {
    pub name: String,
    /// The last commit before this record to change the panel, or 0.
    pub follows: u64,
    pub as_of: i64,
    /// What the caller called it. For people only.
    pub operation: String,
    pub edits: Vec<PanelEdit>,
}

/// A chunk file, by the commit that wrote it and a random number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub struct FileId(pub u64, pub u64);

impl FileId {
    /// The file's name in `chunks/`.
    pub fn name(self) -> String {
        format!("{:012}-{:016x}.chunk", self.0, self.1)
    }
}

/// Where a [`crate::Chunk`] is.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub enum ChunkPlace {
    Log(Data),
    /// `checksum` is that of the chunk's directory, which ties the file to the record.
    File {
        file: FileId,
        offset: u64,
        len: u32,
        checksum: u32,
    },
    /// Salvage found it damaged. Reading its cells is an error.
    Lost,
}

/// Cells of one variable, inside one square of the grid, for the panel change that came last in the
/// commit.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub struct Cells {
    pub variable: u32,
    /// The chunk's time slots and columns, rising. A variable off the time axis has the one slot 0,
    /// and one off all other axes the one column 0.
    pub rows: Stretches,
    pub columns: Stretches,
    /// Whether it has every cell of its square that the panel still shows, so that earlier ones can
    /// be skipped.
    pub seals: bool,
    pub chunk: ChunkPlace,
}
