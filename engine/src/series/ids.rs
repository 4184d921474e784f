//! Lists of rising ids.

use std::ops::Range;

use arrow_buffer::ScalarBuffer;
use vintagedb_format::{IdList, Ids};

use crate::schema::Span;

/// The ids that are in any of the lists, each once and rising. A list may repeat some.
pub(super) fn union(lists: &[Ids]) -> IdList {
    let mut all = IdList::default();
    lists.iter().for_each(|list| all.extend(*list));
    if all.ids().is_rising() {
        return all;
    }
    let mut ids = Vec::from_iter(all.ids().iter());
    // A list may repeat each id many times in a row, and those need no sorting.
    ids.dedup();
    ids.sort();
    ids.dedup();
    ids.into_iter().collect()
}

/// The positions of the ids that lie in a span.
pub(super) fn positions_within(ids: Ids, span: Span) -> Range<usize> {
    let start = ids.count_before(span.first);
    start..ids.count_through(span.last).max(start)
}

/// The ids that lie in a span.
pub(super) fn ids_within(ids: Ids, span: Span) -> Ids {
    ids.slice(positions_within(ids, span))
}

/// The same ids, with others in place of those that lie in a span.
pub(super) fn spliced(ids: Ids, span: Span, others: Ids) -> IdList {
    let replaced = positions_within(ids, span);
    let mut all = ids.slice(0..replaced.start).to_list();
    all.extend(others);
    all.extend(ids.slice(replaced.end..ids.len()));
    all
}

/// How many of the ids lie outside a span. Without a span, all do.
pub(super) fn count_outside(ids: Ids, span: Option<Span>) -> usize {
    let inside = span.map_or(0, |span| positions_within(ids, span).len());
    ids.len() - inside
}

/// The span of some ids, of which there is at least one.
pub(super) fn span_of(ids: Ids) -> Span {
    Span {
        first: ids.at(0),
        last: ids.at(ids.len() - 1),
    }
}

/// The positions of each stretch of equal values.
pub(super) fn ranges_of_equals(values: &[i64]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    values
        .chunk_by(|value, next| value == next)
        .map(move |equal| {
            start += equal.len();
            start - equal.len()..start
        })
}

/// Some ids that share their memory with the caller's frame, or with a load's sorted rows.
#[derive(Clone)]
pub(crate) struct SharedIds {
    pub times: ScalarBuffer<i64>,
    /// Empty where all are 0.
    pub slots: ScalarBuffer<u64>,
}

impl SharedIds {
    pub fn new(times: ScalarBuffer<i64>, slots: Vec<u64>) -> Self {
        let slots = slots.into();
        Self { times, slots }
    }

    pub fn get(&self) -> Ids<'_> {
        Ids::new(&self.times, &self.slots)
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let slots = if self.slots.is_empty() {
            0..0
        } else {
            rows.clone()
        };
        Self {
            times: self.times.slice(rows.start, rows.len()),
            slots: self.slots.slice(slots.start, slots.len()),
        }
    }
}

impl From<IdList> for SharedIds {
    fn from(list: IdList) -> Self {
        let (times, slots) = list.into_parts();
        Self::new(times.into(), slots)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// The ids of rows without slots.
    pub fn plain(times: &[i64]) -> Ids<'_> {
        Ids::new(times, &[])
    }

    #[test]
    fn a_union_has_each_id_once() {
        let all = union(&[plain(&[1, 4]), plain(&[]), plain(&[2, 4, 9])]);
        assert_eq!(all.ids().times(), [1, 2, 4, 9]);
    }

    #[test]
    fn the_ends_of_a_span_are_inside_it() {
        let ids = plain(&[1, 2, 4, 9]);
        let span = Span::of_times(2, 4);
        assert_eq!(ids_within(ids, span).times(), [2, 4]);
        assert_eq!(count_outside(ids, Some(span)), 2);
        assert_eq!(count_outside(ids, None), 4);
    }
}
