//! Neighbouring labels of a time axis, which are read from the index only if they are needed.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use vintagedb_format::{Field, Times};

use super::labels::fits_axis;
use crate::schema::keys::TimesKey;
use crate::schema::{Entries, PanelId, StoredTimes, TimesName, TimesOutline};
use crate::storage::State;
use crate::{Error, Result, work};

/// Rising labels, and the slot of each.
#[derive(Clone, Default)]
pub(super) struct Labelled {
    pub labels: Vec<i64>,
    pub slots: Vec<u32>,
}

impl Labelled {
    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Adds some of another's, which lie after all of these.
    pub fn extend(&mut self, other: &Self, positions: Range<usize>) {
        self.labels.extend(&other.labels[positions.clone()]);
        self.slots.extend(&other.slots[positions]);
    }

    pub fn part(&self, positions: Range<usize>) -> Self {
        let mut part = Self::default();
        part.extend(self, positions);
        part
    }

    /// These and some others in one order, unless a label is in both.
    pub fn merged(&self, others: &Self) -> Option<Self> {
        let mut all = Self::default();
        let mut done = 0;
        for (at, label) in others.labels.iter().enumerate() {
            let before = self.labels.binary_search(label).err()?;
            all.extend(self, done..before);
            all.extend(others, at..at + 1);
            done = before;
        }
        all.extend(self, done..self.len());
        Some(all)
    }

    pub fn encode(&self) -> Result<StoredTimes> {
        Ok(StoredTimes {
            labels: Times::new(&self.labels)?,
            slots: self.slots.iter().copied().collect(),
        })
    }
}

/// Where the stored blocks of an axis are.
pub(super) struct Source {
    pub state: State,
    pub panel: PanelId,
}

/// It has at least one label.
#[derive(Clone)]
pub(super) struct TimeBlock {
    pub outline: TimesOutline,
    /// `None` where the index lacks it.
    pub name: Option<TimesName>,
    content: OnceLock<Arc<Labelled>>,
}

impl TimeBlock {
    /// `None` where there is no label.
    pub fn new(content: Labelled, axis: &Field) -> Option<Self> {
        work::count_rows(content.len());
        let outline = TimesOutline {
            len: content.len() as u32,
            first: *content.labels.first()?,
            last: *content.labels.last()?,
            least_slot: *content.slots.iter().min()?,
            greatest_slot: *content.slots.iter().max()?,
            fits_type: fits_axis(axis, &content.labels),
        };
        Some(Self {
            outline,
            name: None,
            content: Arc::new(content).into(),
        })
    }

    pub fn stored((outline, name): (TimesOutline, TimesName)) -> Self {
        Self {
            outline,
            name: Some(name),
            content: OnceLock::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.outline.len as usize
    }

    pub fn content(&self, source: Option<&Source>) -> Result<&Labelled> {
        if let Some(content) = self.content.get() {
            return Ok(content);
        }
        let read = source.map(|source| self.read(source)).transpose()?;
        let read = read
            .flatten()
            .filter(|it| it.len() == self.len() && it.slots.len() == self.len());
        let read = read.ok_or_else(|| Error::index("a panel lacks some of its times"))?;
        Ok(self.content.get_or_init(|| read.into()))
    }

    fn read(&self, source: &Source) -> Result<Option<Labelled>> {
        let Some(TimesName { change, number }) = self.name else {
            return Ok(None);
        };
        let key = TimesKey {
            panel: source.panel,
            change,
            number,
        };
        let Some(stored) = Entries::new(&source.state).get(&key)? else {
            return Ok(None);
        };
        work::count_rows(self.len());
        let mut slots = Vec::with_capacity(self.len());
        for &(first, count) in stored.slots.pairs() {
            slots.extend(first..first.saturating_add(count));
        }
        let labels = stored.labels.to_vec().map_err(Error::index)?;
        Ok(Some(Labelled { labels, slots }))
    }
}
