//! Splitting a page, with all its history, so that none grows without bound.

use vintagedb_format::log::Data;
use vintagedb_format::{Field, Run, Times};

use super::{Delta, Page, PageEntry, PageId, Restated};
use crate::Result;
use crate::index::decode;
use crate::series::Place;
use crate::series::frame::union;
use crate::time::between;
use crate::view::View;

/// A page that the split makes, and the last time that it covers.
struct Part {
    id: PageId,
    last: i64,
    page: Page,
}

/// An entry that can be cut at a page's bounds.
trait Divisible: PageEntry + Clone {
    fn times(&self, view: &View) -> Result<Vec<i64>>;
    fn between(&self, view: &View, first: i64, last: i64) -> Result<Self>;
}

impl Divisible for Restated {
    fn times(&self, _: &View) -> Result<Vec<i64>> {
        Ok(self.times.to_vec()?)
    }

    fn between(&self, _: &View, first: i64, last: i64) -> Result<Self> {
        let times = self.times.to_vec()?;
        Ok(Self { times: Times::new(&times[between(&times, first, last)])?, ..*self })
    }
}

impl Divisible for Delta {
    fn times(&self, view: &View) -> Result<Vec<i64>> {
        let run = Run::parse(view.bytes(self.run.clone())?)?;
        Ok(union(&[&run.times()?, &run.removed()?]))
    }

    // The run keeps its own types: it may belong to a commit at which the symbol had others.
    fn between(&self, view: &View, first: i64, last: i64) -> Result<Self> {
        let run = Run::parse(view.bytes(self.run.clone())?)?;
        let (times, removed) = (run.times()?, run.removed()?);
        let (rows, removed) = (between(&times, first, last), &removed[between(&removed, first, last)]);
        let mut columns = Vec::new();
        for name in run.names() {
            columns.extend(run.column(name)?.map(|column| (name, column.slice(rows.clone()))));
        }
        let run = Run::encode(&times[rows.clone()], removed, columns.iter().map(|(name, column)| (*name, column)))?;
        Ok(Self { rows: rows.len() + removed.len(), run: Data::Inline(run), ..*self })
    }
}

impl View {
    /// Splits a page that was seen to hold these times, if they are too many.
    pub(super) fn split_if_large(&mut self, id: PageId, times: &[i64], fields: &[Field]) -> Result<()> {
        let rows = self.tuning().page_rows;
        if times.len() <= 2 * rows {
            return Ok(());
        }
        self.split_page(id, &times.iter().copied().step_by(rows).skip(1).collect::<Vec<_>>(), fields)
    }

    /// Starts a new page at each of these times.
    pub(super) fn split_page(&mut self, id: PageId, starts: &[i64], fields: &[Field]) -> Result<()> {
        let lasts = starts.iter().map(|start| start - 1).chain([i64::MAX]);
        let part =
            |(start, last): (&i64, i64)| Part { id: PageId { start: *start, ..id }, last, page: Page::default() };
        let mut parts: Vec<Part> = [id.start].iter().chain(starts).zip(lasts).map(part).collect();
        self.delete_images(id, Place::FIRST, Place::LAST)?;
        self.deal_out::<Delta>(id, &mut parts)?;
        self.deal_out::<Restated>(id, &mut parts)?;
        for Part { id, mut page, .. } in parts {
            self.renew_images(id, &mut page, Place::FIRST, fields)?;
            self.put_page(id, &page);
        }
        Ok(())
    }

    /// Moves a page's entries of one kind into its parts.
    fn deal_out<T: Divisible>(&mut self, id: PageId, parts: &mut [Part]) -> Result<()> {
        // The last vintage that each part got rows of. A later entry of that vintage has to cancel them.
        let mut given = vec![None; parts.len()];
        for (key, value) in self.index.scan_prefix(T::TABLE, id.key(T::LETTER)).collect::<Result<Vec<_>>>()? {
            let (place, mut rest) = PageId::read_place(&key)?;
            let (commit, entry) = (rest.number()?, decode::<Option<T>>(&value)?);
            let times = entry.as_ref().map_or(Ok(Vec::new()), |entry| entry.times(self))?;
            self.index.delete(T::TABLE, key);
            for (Part { id, last, page }, given) in parts.iter_mut().zip(&mut given) {
                let here = &times[between(&times, id.start, *last)];
                let share = match (&entry, here) {
                    (Some(entry), [first, ..]) => {
                        let span = page.span.unwrap_or((i64::MAX, i64::MIN));
                        page.rows = here.len().max(page.rows + here.len() - between(here, span.0, span.1).len());
                        page.span = Some((span.0.min(*first), span.1.max(here[here.len() - 1])));
                        (page.newest, *given) = (page.newest.max(Some(place)), Some(place));
                        Some(if here.len() == times.len() {
                            entry.clone()
                        } else {
                            entry.between(self, id.start, *last)?
                        })
                    }
                    _ if *given == Some(place) => None,
                    _ => continue,
                };
                self.index.put(T::TABLE, place.key(id.key(T::LETTER)).number(commit), &share);
            }
        }
        Ok(())
    }
}
