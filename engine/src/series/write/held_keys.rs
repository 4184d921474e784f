//! The keys that the vintages at one as_of state. A frame with that as_of can add only others.

use foldhash::HashMap;

use super::compare::compare;
use super::conform::fits;
use crate::Result;
use crate::schema::{Place, Span, Tip, VintageEntry};
use crate::series::baseline::Baseline;
use crate::series::frame::Frame;
use crate::series::pages::PageReader;
use crate::series::reader::Reader;

pub(super) struct HeldKeys<'a> {
    reader: Reader<'a>,
    /// The series with those vintages.
    baseline: Baseline<'a>,
    existing: &'a [VintageEntry],
    /// How many rows they state of each slot. It is read when it is first needed.
    stated: Option<HashMap<u64, usize>>,
    /// How many rows the frames have of each of those slots.
    given: HashMap<u64, usize>,
    has_other_values: bool,
}

impl<'a> HeldKeys<'a> {
    pub fn new(reader: Reader<'a>, baseline: Baseline<'a>, existing: &'a [VintageEntry]) -> Self {
        Self {
            reader,
            baseline,
            existing,
            stated: None,
            given: HashMap::default(),
            has_other_values: false,
        }
    }

    /// Compares a frame's rows that have held keys, and returns the others.
    pub fn set_aside(&mut self, frame: Frame, tip: Tip) -> Result<Frame> {
        let slots = || {
            frame
                .ids()
                .slots()
                .iter()
                .chain(frame.retracted.ids().slots())
        };
        if slots().all(|slot| *slot > tip.last_slot) {
            return Ok(frame);
        }
        let stated = match self.stated.take() {
            Some(stated) => stated,
            None => self.count_stated()?,
        };
        for slot in slots().filter(|slot| stated.contains_key(slot)) {
            *self.given.entry(*slot).or_default() += 1;
        }
        let held = frame.filter(|id| stated.contains_key(&id.slot));
        self.has_other_values |= !held.is_empty() && self.changes_rows(held)?;
        let new = frame.filter(|id| !stated.contains_key(&id.slot));
        self.stated = Some(stated);
        Ok(new)
    }

    fn changes_rows(&self, mut frame: Frame) -> Result<bool> {
        Ok(!fits(self.reader, &mut frame, self.baseline.symbol)?
            || compare(self.reader, self.baseline, &frame)?.changes_rows())
    }

    fn count_stated(&self) -> Result<HashMap<u64, usize>> {
        let mut counts = HashMap::default();
        let Some(span) = Span::around(self.existing.iter().map(|vintage| vintage.span)) else {
            return Ok(counts);
        };
        let before = self.baseline.before;
        for (id, page) in self.reader.pages(self.baseline.symbol.id, span)? {
            let at_as_of = Place::before(before.as_of)..before;
            PageReader::new(self.reader, id).find_in_statements(
                &page,
                at_as_of,
                span,
                |_, ids| {
                    ids.slots()
                        .iter()
                        .for_each(|slot| *counts.entry(*slot).or_default() += 1);
                    None::<()>
                },
            )?;
        }
        Ok(counts)
    }

    /// Whether any row had held keys.
    pub fn were_given(&self) -> bool {
        !self.given.is_empty()
    }

    /// Whether those rows are other than the stored ones.
    pub fn differ(&self) -> bool {
        let stated = |slot| self.stated.as_ref()?.get(slot);
        self.has_other_values
            || self
                .given
                .iter()
                .any(|(slot, count)| stated(slot) != Some(count))
    }
}
