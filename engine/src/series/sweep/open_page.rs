//! A page whose rows follow a rising as_of.

use std::sync::Arc;

use vintagedb_format::Field;

use crate::schema::Place;
use crate::series::pages::{Release, Runs};
use crate::series::revisions::PageHistory;
use crate::series::selected::Block;
use crate::{Result, work};

pub(super) struct OpenPage {
    pub releases: Vec<Release>,
    pub runs: Runs,
    /// A row for each release.
    pub block: Arc<Block>,
    /// The positions of the releases that are not yet known, the next one last.
    waiting: Vec<u32>,
    known: Known,
}

/// The rows of a page at one as_of, as the positions of their releases, in the order of their ids.
enum Known {
    Together(Vec<u32>),
    BySlot(foldhash::HashMap<u64, Vec<u32>>),
}

impl OpenPage {
    /// With `is_by_keys`, the rows of each slot are kept apart.
    pub fn new(history: PageHistory, fields: &[Field], is_by_keys: bool) -> Result<Self> {
        let PageHistory { releases, runs } = history;
        work::count_pages(fields.len());
        let times: Vec<i64> = releases.iter().map(|it| it.row.id.time).collect();
        let block = Block {
            times: times.into(),
            columns: runs.columns_of(&releases, fields)?,
        };
        Ok(Self {
            known: match is_by_keys {
                true => Known::BySlot(foldhash::HashMap::default()),
                false => Known::Together(Vec::with_capacity(releases.len())),
            },
            waiting: latest_first(&releases),
            releases,
            runs,
            block: block.into(),
        })
    }

    /// The known rows of a slot, by their positions in the block.
    pub fn known(&self, slot: u64) -> &[u32] {
        match &self.known {
            Known::Together(rows) => rows,
            Known::BySlot(by_slot) => by_slot.get(&slot).map_or(&[], Vec::as_slice),
        }
    }

    /// How many of them lie at or before a time.
    pub fn count_through(&self, slot: u64, time: i64) -> usize {
        let is_in_time = |row: &u32| self.block.times[*row as usize] <= time;
        match self.known(slot) {
            all @ [.., newest] if is_in_time(newest) => all.len(),
            all => all.partition_point(is_in_time),
        }
    }

    /// The as_of of the first release that is not yet known.
    pub fn next_as_of(&self) -> Option<i64> {
        Some(self.releases[*self.waiting.last()? as usize].as_of)
    }

    /// Takes in the releases up to an as_of, and notes the slot and the time of each in `changed`.
    /// `resized` hears of each slot whose number of rows may have changed, and of that number.
    pub fn advance_to(
        &mut self,
        as_of: i64,
        changed: Option<&mut Vec<(u64, i64)>>,
        mut resized: impl FnMut(u64, usize),
    ) {
        let releases = &self.releases[..];
        let id_of = |position: &u32| releases[*position as usize].row.id;
        let is_later = |position: &u32| releases[*position as usize].as_of > as_of;
        let later = self
            .waiting
            .iter()
            .rposition(is_later)
            .map_or(0, |at| at + 1);
        let due = self.waiting[later..].iter().rev();
        match &mut self.known {
            Known::Together(rows) => {
                apply_all(rows, releases, due.clone());
                resized(0, rows.len());
                if let Some(changed) = changed {
                    changed.extend(due.map(|at| (0, id_of(at).time)));
                }
            }
            Known::BySlot(by_slot) => {
                for at in due.clone() {
                    let rows = by_slot.entry(id_of(at).slot).or_default();
                    let before = rows.len();
                    apply(rows, releases, *at);
                    if rows.len() != before {
                        resized(id_of(at).slot, rows.len());
                    }
                }
                if let Some(changed) = changed {
                    changed.extend(due.map(id_of).map(|id| (id.slot, id.time)));
                }
            }
        }
        self.waiting.truncate(later);
    }
}

/// The positions of some releases, from the latest vintage's to the earliest's.
///
/// They are stored by id, which is mostly the order of their vintages too. So only those that came
/// late, as restatements do, are sorted, and then merged among the others.
fn latest_first(releases: &[Release]) -> Vec<u32> {
    let mut in_order = Vec::with_capacity(releases.len());
    let mut late = Vec::new();
    let mut earliest = Place::LAST;
    for (position, release) in releases.iter().enumerate().rev() {
        if release.turn() <= earliest {
            earliest = release.turn();
            in_order.push(position as u32);
        } else {
            late.push(position as u32);
        }
    }
    if late.is_empty() {
        return in_order;
    }
    let place_of = |position: &u32| releases[*position as usize].turn();
    late.sort_by_key(|position| std::cmp::Reverse(place_of(position)));
    let mut all = Vec::with_capacity(releases.len());
    let mut rest = &in_order[..];
    for together in late.chunk_by(|one, next| place_of(one) == place_of(next)) {
        let later = rest.partition_point(|other| place_of(other) >= place_of(&together[0]));
        all.extend(&rest[..later]);
        all.extend(together);
        rest = &rest[later..];
    }
    all.extend(rest);
    all
}

/// Makes the releases at some positions count.
///
/// Most need no search: they add a row after all others, or revise the next row of a stretch.
fn apply_all<'a>(
    rows: &mut Vec<u32>,
    releases: &[Release],
    positions: impl Iterator<Item = &'a u32>,
) {
    let last_time = |rows: &[u32]| rows.last().map(|at| releases[*at as usize].row.id.time);
    let mut last = last_time(rows).unwrap_or(i64::MIN);
    let mut next = 0;
    for position in positions {
        let row = &releases[*position as usize].row;
        let is_revised = |held: &u32| releases[*held as usize].row.id == row.id && !row.is_absent();
        if row.id.time > last && !row.is_absent() {
            rows.push(*position);
            last = row.id.time;
        } else if rows.get(next).is_some_and(is_revised) {
            rows[next] = *position;
            next += 1;
        } else {
            next = apply(rows, releases, *position) + 1;
            last = last_time(rows).unwrap_or(i64::MIN);
        }
    }
}

/// Makes the release at a position count among some known rows, and returns its place there.
fn apply(rows: &mut Vec<u32>, releases: &[Release], position: u32) -> usize {
    let row = &releases[position as usize].row;
    let id_of = |held: &u32| releases[*held as usize].row.id;
    let place = match rows.last() {
        Some(last) if id_of(last) >= row.id => rows.binary_search_by_key(&row.id, id_of),
        _ => Err(rows.len()),
    };
    match (place, row.is_absent()) {
        (Ok(at), false) => rows[at] = position,
        (Ok(at), true) => drop(rows.remove(at)),
        (Err(at), false) => rows.insert(at, position),
        (Err(_), true) => {}
    }
    place.unwrap_or_else(|at| at)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::origin::Origin;
    use crate::series::pages::testing::change;

    /// The known rows after two vintages, the second of which also removes some times.
    fn known_after(first: &[i64], second: &[i64], removed: &[i64]) -> Vec<u32> {
        let rows = [change(0, first, &[]), change(1, second, removed)]
            .into_iter()
            .flat_map(|change| change.into_rows(Origin::NONE));
        let releases = Vec::from_iter(rows.map(|row| Release { row, as_of: 0 }));
        let mut known = Vec::new();
        apply_all(
            &mut known,
            &releases,
            Vec::from_iter(0..releases.len() as u32).iter(),
        );
        known
    }

    #[test]
    fn releases_append_revise_insert_and_remove() {
        assert_eq!(known_after(&[1, 3, 5], &[2, 3], &[1, 9]), [3, 4, 2]);
    }

    #[test]
    fn a_stretch_of_revisions_may_skip_or_remove_its_next_row() {
        assert_eq!(known_after(&[1, 2, 3, 4], &[1, 2, 4], &[]), [4, 5, 2, 6]);
        assert_eq!(known_after(&[1, 2, 3, 4], &[1, 2], &[3]), [4, 5, 3]);
    }

    #[test]
    fn restatements_are_merged_among_the_first_releases() {
        let row = change(0, &[1], &[]).put[0];
        let releases = [1, 9, 2, 4, 3, 5].map(|as_of| Release { row, as_of });
        assert_eq!(latest_first(&releases), [1, 5, 3, 4, 2, 0]);
    }
}
