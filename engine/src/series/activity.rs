//! The newest that a symbol has, and how it differs from what it was at an earlier commit.

use std::collections::BTreeSet;
use std::ops::Range;

use vintagedb_format::{Column, ColumnType, Field, RowId};

use super::cursor::last_values;
use super::ids::union;
use super::query::common_type;
use super::reader::Reader;
use super::selected::Selected;
use super::selection::Selection;
use crate::Result;
use crate::activity::{Counts, Difference, Latest};
use crate::columns::cast;
use crate::schema::{Mode, NEWEST, Place, Span, Symbol, SymbolId, VintageEntry};

/// What the commits since some commit did to one symbol.
#[derive(Default)]
pub(crate) struct Touch {
    /// The first version that they stored.
    pub first_version: Option<u64>,
    /// The versions that they reverted.
    pub reverted: Vec<Range<u64>>,
    /// Whether they also reverted versions that a vacuum has left out.
    pub has_reverts: bool,
}

/// A symbol as one commit shows it, if it exists there.
#[derive(Clone, Copy)]
struct SymbolAtCommit<'a> {
    symbol: Option<&'a Symbol>,
    at: u64,
}

impl Reader<'_> {
    pub fn latest(self, symbol: &Symbol, mode: Mode) -> Result<Latest> {
        let Some(last) = self.last_live_vintage(symbol.id, Place::FIRST, Place::LAST, NEWEST)?
        else {
            return Ok(Latest::default());
        };
        // A rule may have dated a later write before it.
        let written_later = self.last_written_after(symbol.id, last.place.version)?;
        Ok(Latest {
            valid_time: match mode {
                Mode::Replace => last.extent.map(|extent| extent.last.time),
                _ => self.last_time(symbol, mode)?,
            },
            as_of: Some(last.place.as_of),
            fetched_at: Some(last.fetched_at).max(written_later.map(|it| it.fetched_at)),
        })
    }

    /// The last pages may have lost all their rows to a revert or a retraction.
    fn last_time(self, symbol: &Symbol, mode: Mode) -> Result<Option<i64>> {
        let mut end = RowId::MAX;
        while let Some((id, page)) = self.page_covering(symbol.id, end)? {
            if let Some(span) = page.span {
                let selection = Selection::plain(span, Place::LAST, NEWEST);
                if let Some(time) = last_values(self, symbol, mode, selection)?.times()?.pop() {
                    return Ok(Some(time));
                }
            }
            if id.start == RowId::MIN {
                break;
            }
            end = id.start.previous();
        }
        Ok(None)
    }

    /// How the newest rows of a symbol differ from those at the commit `since`. It is `then` there,
    /// and `now` unless it was dropped.
    pub fn difference(
        self,
        mode: Mode,
        since: u64,
        (then, now): (Option<&Symbol>, Option<&Symbol>),
        touch: &Touch,
    ) -> Result<Difference> {
        let mut difference = Difference::default();
        let (symbol, spans) = match (then, now) {
            (_, Some(now)) => (
                now.id,
                self.stated(now.id, mode, since, touch, &mut difference)?,
            ),
            (Some(then), None) => (then.id, vec![Span::ALL]),
            (None, None) => (SymbolId::UNBORN, Vec::new()),
        };
        difference.is_rewritten |= now.is_none() || touch.has_reverts;
        let old = SymbolAtCommit {
            symbol: then,
            at: since,
        };
        let new = SymbolAtCommit {
            symbol: now,
            at: NEWEST,
        };
        let mut counts = Counts::default();
        for span in merged(spans) {
            for (_, page) in self.pages(symbol, span)? {
                if let Some(span) = page.span.and_then(|held| held.within(span)) {
                    let sides = [old, new].map(|side| side.rows(self, mode, span));
                    let [old_rows, new_rows] = sides;
                    compare(
                        (old, &old_rows?),
                        (new, &new_rows?),
                        &mut counts,
                        &mut difference,
                    )?;
                }
            }
        }
        difference.counts = Some(counts);
        Ok(difference)
    }

    /// The spans in which a symbol may have changed. It notes what rewrote the past.
    fn stated(
        self,
        symbol: SymbolId,
        mode: Mode,
        since: u64,
        touch: &Touch,
        difference: &mut Difference,
    ) -> Result<Vec<Span>> {
        let mut spans = Vec::new();
        let mut rewriting = Vec::new();
        let end = self.bound_at(symbol, Place::LAST, since)?;
        let last = self.last_live_vintage(symbol, Place::FIRST, end, since)?;
        let mut newest = last.map(|vintage| vintage.place.as_of);
        let first_version = touch.first_version.unwrap_or(u64::MAX);
        for vintage in self.vintages_from(symbol, first_version, |_| true)? {
            spans.extend(vintage.span);
            let as_of = Some(vintage.place.as_of);
            rewriting.extend((as_of <= newest).then_some(vintage));
            newest = newest.max(as_of);
        }
        for versions in &touch.reverted {
            let is_own = |vintage: &VintageEntry| vintage.place.version < versions.end;
            rewriting.extend(self.vintages_from(symbol, versions.start, is_own)?);
        }
        for vintage in &rewriting {
            difference.is_rewritten = true;
            for span in vintage.span.iter() {
                difference.note_time(span.first.time);
                difference.note_time(span.last.time);
            }
            // It may have replaced those with its as_of, or have brought them back.
            let as_of = vintage.place.as_of;
            for tied in self.vintages(symbol, Place::before(as_of), Place::after(as_of)) {
                spans.extend(tied?.span);
            }
        }
        if mode == Mode::Replace && !rewriting.is_empty() {
            spans.push(Span::ALL);
        }
        Ok(spans)
    }
}

impl SymbolAtCommit<'_> {
    fn rows(self, reader: Reader, mode: Mode, span: Span) -> Result<Selected> {
        let selection = Selection::plain(span, Place::LAST, self.at);
        let rows = |symbol| last_values(reader, symbol, mode, selection);
        self.symbol.map_or(Ok(Selected::default()), rows)
    }

    fn fields(self) -> Vec<Field> {
        self.symbol.map(Symbol::fields).unwrap_or_default()
    }
}

/// The same ids, in spans that do not overlap.
fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_unstable_by_key(|span| span.first);
    spans.dedup_by(|next, last| {
        let overlaps = next.overlaps(*last);
        *last = last.joined(overlaps.then_some(*next));
        overlaps
    });
    spans
}

fn compare(
    (old, old_rows): (SymbolAtCommit, &Selected),
    (new, new_rows): (SymbolAtCommit, &Selected),
    counts: &mut Counts,
    difference: &mut Difference,
) -> Result<()> {
    let old_ids = old_rows.ids()?;
    let new_ids = new_rows.ids()?;
    if old_ids.is_empty() || new_ids.is_empty() {
        counts.removed += old_ids.len() as u64;
        counts.added += new_ids.len() as u64;
        for times in [old_ids.ids().times(), new_ids.ids().times()] {
            let ends = times.first().into_iter().chain(times.last());
            ends.for_each(|time| difference.note_time(*time));
        }
        return Ok(());
    }
    let pairs = column_pairs((&old.fields(), old_rows), (&new.fields(), new_rows))?;
    for id in union(&[old_ids.ids(), new_ids.ids()]).ids().iter() {
        let is_same = |at, row| pairs.iter().all(|(old, new)| are_same(old, at, new, row));
        match (old_ids.ids().position(id), new_ids.ids().position(id)) {
            (Some(at), Some(row)) if is_same(at, row) => continue,
            (Some(_), Some(_)) => counts.revised += 1,
            (Some(_), None) => counts.removed += 1,
            (None, _) => counts.added += 1,
        }
        difference.note_time(id.time);
    }
    Ok(())
}

fn are_same(old: &Column, at: usize, new: &Column, row: usize) -> bool {
    (old.ty == new.ty || old.is_null(at) || new.is_null(row)) && old.same(at, new, row)
}

/// Each column of either side with its match, in one type where there is one for both.
fn column_pairs(
    old: (&[Field], &Selected),
    new: (&[Field], &Selected),
) -> Result<Vec<(Column, Column)>> {
    let column = |(fields, rows): (&[Field], &Selected), name: &str| {
        let field = fields.iter().find(|field| field.name == name);
        field.map_or(Ok(Column::all_null(ColumnType::Null, rows.len())), |it| {
            rows.column(it)
        })
    };
    let names = BTreeSet::from_iter(old.0.iter().chain(new.0).map(|field| &field.name));
    let pair = |name: &String| {
        let (old, new) = (column(old, name)?, column(new, name)?);
        let ty = common_type(&old.ty, &new.ty).unwrap_or(new.ty.clone());
        Ok((
            cast(&old, &ty).unwrap_or(old),
            cast(&new, &ty).unwrap_or(new),
        ))
    };
    names.into_iter().map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_that_overlap_become_one() {
        let spans = [(5, 9), (1, 2), (2, 3), (6, 7)].map(|(a, b)| Span::of_times(a, b));
        assert_eq!(
            merged(spans.into()),
            [Span::of_times(1, 3), Span::of_times(5, 9)]
        );
    }
}
