//! Labels that keep the rows of a table without a key in their order.
//!
//! A row that the table already holds keeps its label, and so is not stored again. Labels lie far
//! apart, which leaves room for new rows between them.

use foldhash::HashMap;

use crate::Result;
use crate::schema::{Mode, NEWEST, Place, Span};
use crate::series::baseline::Baseline;
use crate::series::frame::{Frame, fingerprint};
use crate::series::held::HeldRows;
use crate::series::reader::Reader;
use crate::series::selection::Question;
use crate::series::write::{Submission, fields_to_compare, fits};

/// The distance between the labels of rows that are added at either end.
const GAP: i64 = 1 << 24;

/// Where labels run out, rows get new ones until they lie this far apart.
const LEAST_NEW_GAP: i64 = 1 << 12;

/// A held row that a new one equals.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Pair {
    held: usize,
    new: usize,
}

/// The frame with a label as each row's time.
pub(super) fn labelled(reader: Reader, submission: Submission, mut frame: Frame) -> Result<Frame> {
    let as_of = submission.check()?.as_of.nanos();
    let symbol = reader
        .find_symbol(submission.library, submission.name, NEWEST)?
        .unwrap_or_default();
    let mut held = HeldRows::default();
    if fits(reader, &mut frame, &symbol)? {
        let baseline = Baseline {
            before: Place::after(as_of),
            ..Baseline::latest(Mode::Replace, &symbol)
        };
        held = HeldRows::read(
            reader,
            baseline,
            Span::ALL,
            Question::Last,
            &fields_to_compare(&frame, baseline),
        )?;
    }
    // Two rows that only share a fingerprint are stored as a revision, which is right too.
    let held_rows: Vec<u64> = (0..held.ids().len())
        .map(|row| held.fingerprint(&[row]))
        .collect();
    let new_rows: Vec<u64> = (0..frame.ids().len())
        .map(|row| fingerprint(frame.values(), row..row + 1))
        .collect();
    let kept = longest_rising(&equal_pairs(&held_rows, &new_rows));
    frame.ids.times = labels(held.ids().times(), &kept, new_rows.len()).into();
    Ok(frame)
}

/// Pairs new rows with held ones that equal them, in the order of the new.
///
/// A row that the table holds several times is found by its neighbour: the one before it, or else
/// the one after it.
fn equal_pairs(held: &[u64], new: &[u64]) -> Vec<Pair> {
    let mut found = find_forwards(held, new);
    find_backwards(held, new, &mut found);
    let pair = |(new, held): (usize, Option<usize>)| Some(Pair { held: held?, new });
    found.into_iter().enumerate().filter_map(pair).collect()
}

/// The position of each row, or `None` for one that comes several times.
fn only_positions(rows: &[u64]) -> HashMap<u64, Option<usize>> {
    let mut positions = HashMap::default();
    for (position, row) in rows.iter().enumerate() {
        positions
            .entry(*row)
            .and_modify(|only| *only = None)
            .or_insert(Some(position));
    }
    positions
}

/// For each new row, the held one that equals it: the next in turn, or else the only one.
fn find_forwards(held: &[u64], new: &[u64]) -> Vec<Option<usize>> {
    let positions = only_positions(held);
    let mut found = Vec::with_capacity(new.len());
    let mut expected = 0;
    for row in new {
        let position = match held.get(expected) == Some(row) {
            true => Some(expected),
            false => positions.get(row).copied().flatten(),
        };
        expected = position.unwrap_or(expected) + 1;
        found.push(position);
    }
    found
}

/// Gives each new row the held one just before that of its successor, where the two are equal.
fn find_backwards(held: &[u64], new: &[u64], found: &mut [Option<usize>]) {
    let mut after = held.len();
    for (row, position) in new.iter().zip(found).rev() {
        let before = after.checked_sub(1);
        if before.is_some_and(|before| held[before] == *row) {
            *position = before;
        }
        after = position.or(before).unwrap_or(0);
    }
}

/// As many of the pairs as possible whose held rows rise.
fn longest_rising(pairs: &[Pair]) -> Vec<Pair> {
    // For each length, the pair that ends the best chain of it; and for each pair, the one before it.
    let mut ends = Vec::<usize>::new();
    let mut before = Vec::with_capacity(pairs.len());
    for (position, pair) in pairs.iter().enumerate() {
        let len = match ends.last() {
            Some(last) if pairs[*last].held < pair.held => ends.len(),
            _ => ends.partition_point(|end| pairs[*end].held < pair.held),
        };
        before.push(ends[..len].last().copied());
        match ends.get_mut(len) {
            Some(end) => *end = position,
            None => ends.push(position),
        }
    }
    let chain = std::iter::successors(ends.last().copied(), |position| before[*position]);
    let mut rising: Vec<Pair> = chain.map(|position| pairs[position]).collect();
    rising.reverse();
    rising
}

/// A rising label for each of `rows` new rows. Those that are kept have the label of their held row,
/// unless the rows before them need the room.
fn labels(held: &[i64], kept: &[Pair], rows: usize) -> Vec<i64> {
    let mut labels = Vec::with_capacity(rows);
    let mut next_held = 0;
    let mut least_gap = 1;
    for pair in kept {
        let freed = &held[next_held..pair.held];
        if fill(
            &mut labels,
            pair.new,
            freed,
            Some(held[pair.held]),
            least_gap,
        ) {
            labels.push(held[pair.held]);
            next_held = pair.held + 1;
            least_gap = 1;
        } else {
            least_gap = LEAST_NEW_GAP;
        }
    }
    fill(&mut labels, rows, &held[next_held..], None, 1);
    labels
}

/// Labels the rows up to `end` below a bound. They take those of the rows that they replace, if
/// there are enough. Returns false where there is no room.
fn fill(
    labels: &mut Vec<i64>,
    end: usize,
    freed: &[i64],
    bound: Option<i64>,
    least_gap: i64,
) -> bool {
    let count = end - labels.len();
    if let Some(enough) = freed.get(..count) {
        labels.extend(enough);
        return true;
    }
    let steps = count as i64 + 1;
    let (start, step) = match (labels.last(), bound) {
        (Some(last), Some(bound)) => (*last, bound.saturating_sub(*last) / steps),
        (None, Some(bound)) => (bound.saturating_sub(steps * GAP), GAP),
        (last, None) => (last.copied().unwrap_or(0), GAP),
    };
    if step >= least_gap {
        labels.extend((1..steps).map(|number| start.saturating_add(number * step)));
    }
    step >= least_gap
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The labels of new rows, where the held ones are 10 apart.
    fn relabelled(held: &str, new: &str) -> Vec<i64> {
        let [held, new] = [held, new].map(|rows| Vec::from_iter(rows.bytes().map(u64::from)));
        let old: Vec<i64> = (1..=held.len() as i64).map(|row| 10 * row).collect();
        labels(&old, &longest_rising(&equal_pairs(&held, &new)), new.len())
    }

    #[test]
    fn rows_that_stay_keep_their_labels() {
        assert_eq!(relabelled("abcd", "abxd"), [10, 20, 30, 40]);
        assert_eq!(relabelled("abcd", "axbd"), [10, 15, 20, 40]);
        assert_eq!(relabelled("abcd", "dabc"), [10 - GAP, 10, 20, 30]);
        assert_eq!(relabelled("aabaa", "abaa"), [20, 30, 40, 50]);
        assert_eq!(relabelled("aaaa", "aaaaa").len(), 5);
    }

    #[test]
    fn rows_that_come_in_at_one_place_seldom_move_the_others() {
        let mut held = vec![GAP, 2 * GAP, 3 * GAP];
        let mut moved = 0;
        for _ in 0..500 {
            let pair = |held| Pair {
                held,
                new: held + usize::from(held > 0),
            };
            let kept: Vec<Pair> = (0..held.len()).map(pair).collect();
            let new = labels(&held, &kept, held.len() + 1);
            moved += kept
                .iter()
                .filter(|it| new[it.new] != held[it.held])
                .count();
            held = new;
        }
        assert!(moved < 500 * 20, "{moved}");
    }

    #[test]
    fn labels_always_rise() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut rows =
                |most| String::from_iter((0..random.usize(..most)).map(|_| random.char('a'..'f')));
            let (held, new) = (rows(6), rows(40));
            let labels = relabelled(&held, &new);
            assert_eq!(labels.len(), new.len());
            assert!(
                labels.is_sorted_by(|label, next| label < next),
                "{held} {new}"
            );
        }
    }
}
