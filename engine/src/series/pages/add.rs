//! Adding a vintage's rows to the pages in which they belong.

use super::edit::{Edit, Editor, LoggedRun};
use super::images;
use super::kinds::Deltas;
use super::split::{split_if_large, split_page};
use super::stretch::Stretch;
use crate::Result;
use crate::schema::{Delta, Mode, Page, PageId};
use crate::series::reader::Reader;
use crate::series::times::{count_outside, span_of, times_within};

/// What one `Rows` record states.
pub(crate) struct Addition<'a> {
    pub changed: Option<&'a LoggedRun>,
    pub restated: &'a [i64],
    /// The times that it changes or restates.
    pub stated: &'a [i64],
    /// Whether no vintage of the symbol lies after this one.
    pub is_newest: bool,
}

impl Editor<'_, '_> {
    pub fn add(&mut self, addition: &Addition) -> Result<()> {
        let mut rest = addition.stated;
        while !rest.is_empty() {
            let Stretch { id, page, len } = self.make_room(rest)?;
            self.add_to_page(id, page, &rest[..len], addition)?;
            rest = &rest[len..];
        }
        Ok(())
    }

    /// The page for the first of these times, and how many of them go there. Times beyond either
    /// end of a full page get a new one.
    pub(super) fn make_room(&mut self, times: &[i64]) -> Result<Stretch> {
        let reader = Reader::new(self.pages.state());
        let mut stretch = Stretch::first_of(reader, self.symbol, times)?;
        let Some(held) = stretch.page.span else {
            return Ok(stretch);
        };
        if !stretch.overflows(self.pages.tuning()) {
            return Ok(stretch);
        }
        let added = span_of(&times[..stretch.len]);
        if added.first > held.last
            && let Some(newest) = stretch.page.newest
        {
            let mut full = std::mem::take(&mut stretch.page);
            // A page that grew by small appends is done growing, and one image serves it from now
            // on.
            if full.debt > 2 * full.rows + self.pages.tuning().delta_cost_rows {
                images::write(&mut self.pages, stretch.id, &mut full, newest)?;
                self.pages.put_page(stretch.id, &full);
            }
            stretch.id.start = added.first;
        } else if added.last < held.first {
            split_page(&mut self.pages, stretch.id, &[held.first])?;
            stretch.page = self.pages.read(stretch.id).page()?;
        }
        Ok(stretch)
    }

    /// Adds what is stated about `times`, which all belong in one page.
    fn add_to_page(
        &mut self,
        id: PageId,
        mut page: Page,
        times: &[i64],
        addition: &Addition,
    ) -> Result<()> {
        let span = span_of(times);
        // In replace mode a later vintage states the page even without an entry in it.
        let comes_last =
            page.newest < Some(self.place) && (addition.is_newest || self.mode != Mode::Replace);
        page.rows += count_outside(times, page.span);
        page.span = Some(span.joined(page.span));
        page.newest = page.newest.max(Some(self.place));

        let changed = addition.changed;
        let restated = times_within(addition.restated, span);
        let is_whole = times.len() == addition.stated.len();
        if comes_last && is_whole {
            return self.append(id, page, changed, restated);
        }
        self.edit(
            id,
            page,
            Edit::Add {
                changed,
                restated,
                span,
                is_whole,
            },
        )
    }

    /// The usual case: nothing lies after the vintage in this page, so its run goes in as it is.
    fn append(
        &mut self,
        id: PageId,
        mut page: Page,
        changed: Option<&LoggedRun>,
        restated: &[i64],
    ) -> Result<()> {
        if !restated.is_empty() {
            self.put_restated(id, self.place, self.origin(), restated)?;
        }
        let mut imaged = Vec::new();
        if let Some(LoggedRun { run, data }) = changed {
            let delta = Delta {
                reconstructed: self.reconstructed,
                rows: run.rows() + run.removed_count(),
                run: data.clone(),
            };
            let cost = images::cost(delta.rows, self.pages.tuning());
            self.pages.put_entry::<Deltas>(id, self.place, Some(delta));
            page.has_deltas = true;
            imaged = images::write_if_due(&mut self.pages, id, &mut page, self.place, cost)?;
        }
        self.pages.put_page(id, &page);
        split_if_large(&mut self.pages, id, &imaged)
    }
}
