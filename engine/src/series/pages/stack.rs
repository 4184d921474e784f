//! What makes up a page's rows at one place, and laying it over each other.

use std::ops::Range;

use vintagedb_format::{IdList, Releases, Run};

use super::rows::{Release, RowRef};
use super::runs::{Layer, Runs};
use crate::schema::{Bundle, Image, NEWEST, Place, Places, Span};
use crate::series::ids::positions_within;
use crate::series::origin::Origin;
use crate::{Error, Result, work};

/// The vintages of a bundle that count in a read of one page.
pub(super) struct Counting {
    first_version: u64,
    reconstructed: bool,
    start: Place,
    end: Place,
    /// The first version that the read's commit lacks.
    uncommitted: u64,
    /// The versions, rising, whose own entries count instead.
    overridden: Vec<u64>,
    /// Whether none is left out.
    is_all: bool,
}

impl Counting {
    /// Those from `start` up to, but without, `end`, other than the ones at the places `own`.
    pub fn new(bundle: &Bundle, start: Place, end: Place, at: u64, own: &[Place]) -> Result<Self> {
        let mut uncommitted = u64::MAX;
        if at != NEWEST {
            let commits = bundle.commits.to_vec()?;
            let count = commits.partition_point(|commit| *commit as u64 <= at);
            uncommitted = bundle.first.version + count as u64;
        }
        // Among one bundle's vintages, places and versions rise together.
        let from_first = &own[own.partition_point(|place| *place < bundle.first)..];
        let within = from_first.iter().take_while(|place| **place <= bundle.last);
        let mut overridden: Vec<u64> = within.map(|place| place.version).collect();
        overridden.retain(|version| bundle.versions().contains(version));
        let is_in_range = start <= bundle.first && bundle.last < end;
        Ok(Self {
            first_version: bundle.first.version,
            reconstructed: bundle.reconstructed,
            start,
            end,
            uncommitted,
            is_all: is_in_range && bundle.last.version < uncommitted && overridden.is_empty(),
            overridden,
        })
    }

    /// Takes some releases into `runs`, and returns those in a span that count.
    pub fn releases(&self, all: Releases, span: Span, runs: &mut Runs) -> Result<Vec<Release>> {
        let (first_row, stamps) = all.some_stamps(|ids| positions_within(ids, span))?;
        work::count_rows(stamps.len());
        let run = runs.add_undecoded(all.into_run());
        let release = |row: usize| {
            let version = self.first_version + stamps.vintages[row] as u64;
            Release {
                as_of: stamps.as_ofs[row],
                row: RowRef {
                    id: stamps.ids.ids().at(row),
                    origin: Origin::new(version, self.reconstructed),
                    run,
                    row: (first_row + row) as u32,
                },
            }
        };
        let releases = (0..stamps.len()).map(release);
        if self.is_all {
            return Ok(releases.collect());
        }
        Ok(releases.filter(|it| self.counts(it.place())).collect())
    }

    /// Those rows of some releases in a span that count, with their ids, if they lie side by side.
    /// They do where later rows come from later vintages, as a vendor's bars do.
    fn side_by_side(&self, all: &Releases, span: Span) -> Result<Option<(Range<usize>, IdList)>> {
        let (first_row, stamps) = all.some_stamps(|ids| positions_within(ids, span))?;
        let numbers = &stamps.vintages;
        let rises = |all, pair: &[i64]| all & (pair[0] <= pair[1]);
        if !self.overridden.is_empty() || !numbers.windows(2).fold(true, rises) {
            return Ok(None);
        }
        work::count_rows(stamps.len());
        let place = |number: i64| Place {
            as_of: stamps.as_ofs[numbers.partition_point(|earlier| *earlier < number)],
            version: self.first_version + number as u64,
        };
        let start = numbers.partition_point(|number| place(*number) < self.start);
        let end = start + numbers[start..].partition_point(|number| self.counts(place(*number)));
        let ids = stamps.ids.ids().slice(start..end).to_list();
        Ok(Some((first_row + start..first_row + end, ids)))
    }

    /// The same, leaving out the vintages before and after some.
    pub fn only(&self, Places { first, last }: Places) -> Self {
        Self {
            start: self.start.max(first),
            end: self.end.min(last.next()),
            overridden: self.overridden.clone(),
            is_all: false,
            ..*self
        }
    }

    fn counts(&self, place: Place) -> bool {
        (self.start..self.end).contains(&place)
            && place.version < self.uncommitted
            && self.overridden.binary_search(&place.version).is_err()
    }
}

/// A bundle as a layer of a page.
pub(super) struct BundleLayer {
    pub releases: Releases,
    pub counting: Counting,
    pub has_revisions: bool,
}

/// Neighbouring rows of one run.
pub(crate) struct RunStretch {
    pub run: Run,
    pub rows: Range<usize>,
    pub ids: IdList,
}

/// An image if there is one, and the deltas and bundles after it.
#[derive(Default)]
pub(crate) struct Stack {
    /// Lowest first, each with its as_of. An image has the earliest of all.
    pub(super) layers: Vec<(i64, Layer)>,
    pub(super) bundles: Vec<BundleLayer>,
}

impl Stack {
    pub(super) fn push_image(&mut self, image: Image) -> Result<()> {
        let run = Run::parse(image.run.into()).map_err(Error::index)?;
        self.layers.push((i64::MIN, Layer { run, origin: None }));
        Ok(())
    }

    /// Adds a delta. One that gives every row of the last layer a new value takes that layer's place,
    /// as each forecast does with the one before.
    pub(super) fn push(&mut self, as_of: i64, layer: Layer) {
        let is_hidden = |(_, last): &mut (i64, Layer)| {
            last.run.removed_count() == 0 && layer.run.has_ids_of(&last.run)
        };
        self.layers.pop_if(is_hidden);
        self.layers.push((as_of, layer));
    }

    /// Takes the one run that is all of it, with the origin of all its rows. A run whose rows each
    /// have their own will do only if no origins are needed.
    pub fn take_only_run(&mut self, needs_origins: bool) -> Option<(Run, Option<Origin>)> {
        match (&self.layers[..], &self.bundles[..]) {
            ([(_, only)], []) if only.origin.is_some() || !needs_origins => {
                let (_, only) = self.layers.pop()?;
                Some((only.run, only.origin))
            }
            ([], [only]) if only.counting.is_all && !only.has_revisions && !needs_origins => {
                Some((self.bundles.pop()?.releases.into_run(), None))
            }
            _ => None,
        }
    }

    /// Takes the rows that it makes in a span, if they are one stretch of one bundle.
    pub fn take_only_stretch(&mut self, span: Span) -> Result<Option<RunStretch>> {
        let ([], [only]) = (&self.layers[..], &self.bundles[..]) else {
            return Ok(None);
        };
        if only.has_revisions {
            return Ok(None);
        }
        let Some((rows, ids)) = only.counting.side_by_side(&only.releases, span)? else {
            return Ok(None);
        };
        let run = self.bundles.swap_remove(0).releases.into_run();
        Ok(Some(RunStretch { run, rows, ids }))
    }

    /// The rows that it makes in a span. They point into `runs`.
    pub fn rows(self, span: Span, runs: &mut Runs) -> Result<Vec<RowRef>> {
        if self.bundles.is_empty() {
            return runs.overlay(self.layers.into_iter().map(|(_, layer)| layer), span);
        }
        // A bundle's vintages may lie between those of other layers, so each row is placed by itself.
        Ok(last_of_each_id(self.releases(span, runs)?))
    }

    /// What its layers put and remove in a span, layer by layer.
    pub(super) fn releases(self, span: Span, runs: &mut Runs) -> Result<Vec<Release>> {
        let mut releases = Vec::new();
        for (as_of, layer) in self.layers {
            let origin = layer.origin.unwrap_or(Origin::NONE);
            let change = runs.add_within(layer, span)?;
            let rows = change.into_rows(origin).into_iter();
            releases.extend(rows.map(|row| Release { row, as_of }));
        }
        for bundle in self.bundles {
            let own = bundle.counting.releases(bundle.releases, span, runs)?;
            match releases.is_empty() {
                true => releases = own,
                false => releases.extend(own),
            }
        }
        Ok(releases)
    }
}

fn last_of_each_id(mut releases: Vec<Release>) -> Vec<RowRef> {
    if releases.is_sorted_by(|release, next| release.row.id < next.row.id) {
        let rows = releases.into_iter().map(|release| release.row);
        return rows.filter(|row| !row.is_absent()).collect();
    }
    releases.sort_by_key(|release| (release.row.id, release.place()));
    let by_time = releases.chunk_by(|release, next| release.row.id == next.row.id);
    let last = by_time.map(|same| same[same.len() - 1].row);
    last.filter(|row| !row.is_absent()).collect()
}
