//! Adding a vintage's rows to the pages in which they belong.

use vintagedb_format::{IdList, Ids};

use super::edit::Editor;
use super::images;
use super::kinds::Deltas;
use super::runs::Runs;
use super::split::{split_if_large, split_page};
use super::stretch::Stretch;
use super::task::{Action, Edit, LoggedRun};
use crate::Result;
use crate::schema::{Debt, Delta, Mode, NEWEST, Page, PageId, Place, Places, Span};
use crate::series::ids::{count_outside, ids_within, span_of};
use crate::series::reader::Reader;
use crate::series::selection::Selection;

/// What one `Rows` record states.
pub(crate) struct Addition<'a> {
    pub place: Place,
    pub reconstructed: bool,
    pub changed: Option<&'a LoggedRun>,
    /// That of the ids which `changed` puts or removes.
    pub changed_span: Option<Span>,
    pub restated: Ids<'a>,
    /// The ids that it changes or restates.
    pub stated: Ids<'a>,
    /// Whether a later vintage may have a say in a page where it has no entry: by stating the whole
    /// series, or by clearing times.
    pub may_be_overruled: bool,
}

impl Editor<'_, '_> {
    pub fn add(&mut self, addition: &Addition) -> Result<()> {
        let mut rest = addition.stated;
        while !rest.is_empty() {
            let Stretch { id, page, len } = self.make_room(rest)?;
            let (own, later) = rest.split_at(len);
            self.add_to_page(id, page, own, addition)?;
            rest = later;
        }
        Ok(())
    }

    /// The page for the first of these ids, and how many of them go there. Times beyond either
    /// end of a full page get a new one.
    pub(super) fn make_room(&mut self, ids: Ids) -> Result<Stretch> {
        let reader = Reader::new(self.pages.state());
        let mut stretch = Stretch::first_of(reader, self.symbol, ids)?;
        let Some(held) = stretch.page.span else {
            return Ok(stretch);
        };
        if !stretch.overflows(self.pages.tuning()) {
            return Ok(stretch);
        }
        let added = span_of(ids.slice(0..stretch.len));
        if added.first > held.last
            && let Some(newest) = stretch.page.newest()
        {
            let mut full = std::mem::take(&mut stretch.page);
            // A page that grew by small appends is done growing, and one image serves it from now
            // on.
            let tuning = self.pages.tuning();
            if images::cost(full.debt, tuning) > 2 * full.rows + tuning.delta_cost_rows {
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

    /// Adds what is stated about `ids`, which all belong in one page.
    fn add_to_page(
        &mut self,
        id: PageId,
        mut page: Page,
        ids: Ids,
        addition: &Addition,
    ) -> Result<()> {
        let Addition {
            place,
            reconstructed,
            changed,
            ..
        } = *addition;
        let span = span_of(ids);
        let places = Places::of_one(place);
        let comes_last = page.newest() < Some(place) && !addition.may_be_overruled;
        page.rows += count_outside(ids, page.span);
        page.span = Some(span.joined(page.span));
        page.note(places, reconstructed);
        if self.mode != Mode::Replace {
            self.pages.leave_footprint(id, place, span)?;
        }
        if comes_last && ids.len() == addition.stated.len() {
            return self.append(id, page, addition);
        }
        let restated = ids_within(addition.restated, span);
        let edit = Edit {
            places,
            span,
            action: Action::Add {
                reconstructed,
                changed,
                restated,
            },
        };
        self.edit(id, page, vec![edit])
    }

    /// The usual case: nothing lies after the vintage in this page, so its run goes in as it is.
    fn append(&mut self, id: PageId, mut page: Page, addition: &Addition) -> Result<()> {
        let Addition {
            place,
            reconstructed,
            restated,
            ..
        } = *addition;
        if !restated.is_empty() {
            self.pages
                .put_restated(id, place, reconstructed, restated)?;
        }
        let mut imaged = IdList::default();
        if let Some(LoggedRun { run, data }) = addition.changed {
            let delta = Delta {
                reconstructed,
                rows: run.rows() + run.removed_count(),
                span: addition.changed_span.unwrap_or(Span::ALL),
                run: data.clone(),
            };
            let debt = Debt::of_layer(delta.rows);
            self.pages.put_entry::<Deltas>(id, place, Some(delta));
            page.has_deltas = true;
            imaged = images::write_if_due(&mut self.pages, id, &mut page, place, debt)?;
            if run.rows() == 0 && self.mode == Mode::Replace && self.is_empty(id, &page)? {
                page.emptied_by = Some(self.pages.state().next_commit());
            }
        }
        self.pages.put_page(id, &page);
        split_if_large(&mut self.pages, id, imaged.ids())
    }

    fn is_empty(&self, id: PageId, page: &Page) -> Result<bool> {
        let all = Selection::plain(Span::ALL, Place::LAST, NEWEST);
        let rows = self.pages.read(id).rows(page, all, &mut Runs::default())?;
        Ok(rows.is_empty())
    }
}
