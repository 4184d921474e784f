//! Lists of rising valid_times.

use std::ops::Range;

use crate::schema::Span;
use crate::time::between;

/// The times that are in any of the lists, rising.
pub(super) fn union(lists: &[&[i64]]) -> Vec<i64> {
    let mut all = lists.concat();
    if lists.iter().filter(|list| !list.is_empty()).count() > 1 {
        all.sort();
        all.dedup();
    }
    all
}

/// The positions of the times that lie in a span.
pub(super) fn positions_within(times: &[i64], span: Span) -> Range<usize> {
    between(times, span.first, span.last)
}

/// The times that lie in a span.
pub(super) fn times_within(times: &[i64], span: Span) -> &[i64] {
    &times[positions_within(times, span)]
}

/// How many of the times lie outside a span. Without a span, all do.
pub(super) fn count_outside(times: &[i64], span: Option<Span>) -> usize {
    let inside = span.map_or(0, |span| positions_within(times, span).len());
    times.len() - inside
}

/// The span of some times, of which there is at least one.
pub(super) fn span_of(times: &[i64]) -> Span {
    Span {
        first: times[0],
        last: times[times.len() - 1],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_union_has_each_time_once() {
        assert_eq!(union(&[&[1, 4], &[], &[2, 4, 9]]), [1, 2, 4, 9]);
    }

    #[test]
    fn the_ends_of_a_span_are_inside_it() {
        let times = [1, 2, 4, 9];
        let span = Span { first: 2, last: 4 };
        assert_eq!(times_within(&times, span), [2, 4]);
        assert_eq!(count_outside(&times, Some(span)), 2);
        assert_eq!(count_outside(&times, None), 4);
    }
}
