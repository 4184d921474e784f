//! Reading what one page holds.

use std::collections::BTreeMap;
use std::ops::Range;

use vintagedb_format::log::Data;
use vintagedb_format::{IdList, Ids, Run};

use super::kinds::{Deltas, EntryKind, Restatements, Slot};
use super::rows::{Change, Origin, RowRef};
use super::runs::{Layer, Runs};
use super::stack::{BundleLayer, Counting, Release, Stack};
use super::steps::{DecodedStep, Held, Listing, Step};
use crate::schema::keys::{BundleKey, ImageKey, PageKey};
use crate::schema::{Bundle, Delta, Entries, Image, Mode, NEWEST, Page, PageId, Place, Span};
use crate::series::bundles::{overlapping, read_releases};
use crate::series::clears::Cleared;
use crate::series::reader::Reader;
use crate::{Error, Result};

/// The entries of one kind that single vintages have in a page.
pub(super) struct OwnEntries<T> {
    /// The one that holds for each vintage, unless it is cancelled.
    pub holding: Vec<(Place, T)>,
    /// The vintages that have one, even a cancelled one. A bundle has no say about them.
    pub places: Vec<Place>,
}

/// Reads one page. A range of vintages goes from `start` up to, but without, `end`, and `at` is the
/// commit to read at.
#[derive(Clone, Copy)]
pub(crate) struct PageReader<'a> {
    reader: Reader<'a>,
    id: PageId,
}

impl<'a> PageReader<'a> {
    pub fn new(reader: Reader<'a>, id: PageId) -> Self {
        Self { reader, id }
    }

    fn index(self) -> Entries<'a> {
        Entries::new(self.reader.state())
    }

    pub fn page(self) -> Result<Page> {
        Ok(self
            .index()
            .get(&PageKey { page: self.id })?
            .unwrap_or_default())
    }

    /// The rows as known before a bound. They point into `runs`.
    pub fn rows(self, page: &Page, before: Place, at: u64, runs: &mut Runs) -> Result<Vec<RowRef>> {
        self.stack(page, before, at)?.rows(Span::ALL, runs)
    }

    /// What makes up the rows as known before a bound.
    pub fn stack(self, page: &Page, before: Place, at: u64) -> Result<Stack> {
        let mut stack = Stack::default();
        let mut start = Place::FIRST;
        if page.has_images
            && let Some((place, image)) = self.image_before(before, at)?
        {
            let run = Run::parse(image.run.into()).map_err(Error::index)?;
            stack.layers.push((i64::MIN, Layer { run, origin: None }));
            start = place.next();
        }
        let mut overridden = Vec::new();
        if page.has_deltas {
            let deltas = self.entries::<Deltas>(start, before, at)?;
            for (place, delta) in deltas.holding {
                let layer = self.delta_layer(place, delta)?;
                stack.push(place.as_of, layer);
            }
            overridden = deltas.places;
        }
        for bundle in self.bundles(page, start, before, at)? {
            stack.bundles.push(BundleLayer {
                counting: Counting::new(&bundle, start, before, at, &overridden)?,
                has_revisions: bundle.has_revisions,
                releases: read_releases(self.reader.state(), bundle.changed)?,
            });
        }
        Ok(stack)
    }

    /// The bundles that may have a vintage in a range, by their first.
    fn bundles(self, page: &Page, start: Place, end: Place, at: u64) -> Result<Vec<Bundle>> {
        let mut bundles = Vec::new();
        if page.has_bundles {
            bundles = self.closed_bundles(start, end, at)?;
        }
        let open = page.open.iter().map(|open| &open.bundle);
        bundles.extend(open.filter(|open| open.overlaps(start, end)).cloned());
        Ok(bundles)
    }

    /// The same, without the one that the page's own entry may hold.
    pub(super) fn closed_bundles(self, start: Place, end: Place, at: u64) -> Result<Vec<Bundle>> {
        let bundles = overlapping(self.index(), self.id, start, end);
        let mut bundles: Vec<Bundle> = bundles.collect::<Result<_>>()?;
        bundles.retain(|bundle| !bundle.is_withdrawn(at));
        bundles.reverse();
        Ok(bundles)
    }

    /// The bundle that starts with a vintage.
    pub fn bundle(self, first: Place) -> Result<Option<Bundle>> {
        let page = self.id;
        self.index().get(&BundleKey { page, first })
    }

    fn delta_layer(self, place: Place, delta: Delta) -> Result<Layer> {
        let run = Run::parse(self.reader.state().bytes(delta.run)?)?;
        Ok(Layer::delta(
            run,
            Origin::new(place.version, delta.reconstructed),
        ))
    }

    /// The vintages in a range that have a say here. The rows of bundled ones point into `runs`.
    pub fn steps(
        self,
        page: &Page,
        listing: Listing,
        range: Range<Place>,
        at: u64,
        runs: &mut Runs,
    ) -> Result<BTreeMap<Place, Step>> {
        let Range { start, end } = range;
        let mut steps = BTreeMap::<Place, Step>::new();
        if listing == Listing::Statements(Mode::Replace) {
            for vintage in self.reader.live_vintages(self.id.symbol, start, end, at)? {
                step_of(&mut steps, vintage.place, vintage.reconstructed);
            }
        }
        let bundles = self.bundles(page, start, end, at)?;

        let deltas = self.entries::<Deltas>(start, end, at)?;
        for bundle in &bundles {
            let counting = Counting::new(bundle, start, end, at, &deltas.places)?;
            for own in self
                .by_vintage(&bundle.changed, &counting, runs)?
                .chunk_by(share_vintage)
            {
                let rows = own.iter().map(|release| release.row).collect();
                let step = step_of(&mut steps, own[0].place(), bundle.reconstructed);
                step.delta = Some(Held::Bundled(rows));
            }
        }
        for (place, delta) in deltas.holding {
            let step = step_of(&mut steps, place, delta.reconstructed);
            step.delta = Some(Held::Own(delta));
        }
        if listing == Listing::Changes {
            return Ok(steps);
        }

        let restatements = self.entries::<Restatements>(start, end, at)?;
        for bundle in &bundles {
            let Some(data) = &bundle.restated else {
                continue;
            };
            let counting = Counting::new(bundle, start, end, at, &restatements.places)?;
            for own in self
                .by_vintage(data, &counting, runs)?
                .chunk_by(share_vintage)
            {
                let ids = own.iter().map(|release| release.row.id).collect();
                let step = step_of(&mut steps, own[0].place(), bundle.reconstructed);
                step.restated = Some(Held::Bundled(ids));
            }
        }
        for (place, restated) in restatements.holding {
            let step = step_of(&mut steps, place, restated.reconstructed);
            step.restated = Some(Held::Own(restated.ids));
        }
        if let Some(span) = page.span.filter(|span| span.last.slot > 0) {
            for (place, clearing) in self
                .reader
                .clearings(self.id.symbol, start..end, span, at)?
            {
                let step = step_of(&mut steps, place, clearing.reconstructed);
                step.clears.push(clearing.stretches);
            }
        }
        Ok(steps)
    }

    /// Those of some releases that count, by vintage and then by id.
    fn by_vintage(self, data: &Data, counting: &Counting, runs: &mut Runs) -> Result<Vec<Release>> {
        let releases = read_releases(self.reader.state(), data.clone())?;
        let mut releases = counting.releases(releases, Span::ALL, runs)?;
        releases.sort_by_key(|release| release.row.origin.version());
        Ok(releases)
    }

    /// A step's delta and restated ids. Its rows point into the `runs` that it was listed with.
    pub fn decode_step(self, place: Place, step: Step, runs: &mut Runs) -> Result<DecodedStep> {
        let delta = match step.delta {
            Some(Held::Own(delta)) => runs.add(self.delta_layer(place, delta)?)?,
            Some(Held::Bundled(put)) => Change {
                put,
                removed: IdList::default(),
            },
            None => Change::default(),
        };
        let restated = match step.restated {
            Some(Held::Own(ids)) => ids.to_ids()?,
            Some(Held::Bundled(ids)) => ids,
            None => IdList::default(),
        };
        let cleared = Cleared::decode(&step.clears)?;
        Ok(DecodedStep {
            delta,
            restated,
            cleared,
        })
    }

    /// Shows `visit` the ids that each live vintage in a range names here, until it returns a value.
    pub fn find_in_statements<T>(
        self,
        page: &Page,
        range: Range<Place>,
        mut visit: impl FnMut(Place, Ids) -> Option<T>,
    ) -> Result<Option<T>> {
        let runs = &mut Runs::default();
        let listing = Listing::Statements(Mode::Merge);
        for (place, step) in self.steps(page, listing, range, NEWEST, runs)? {
            let stated = self.decode_step(place, step, runs)?.stated_ids();
            if let Some(found) = visit(place, stated.ids()) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The entries of one kind that the vintages in a range have.
    pub(super) fn entries<K: EntryKind>(
        self,
        start: Place,
        end: Place,
        at: u64,
    ) -> Result<OwnEntries<K::Entry>> {
        let bound = |place| K::key(self.id, Slot { place, commit: 0 });
        let mut holding = Vec::<(Place, K::Entry)>::new();
        let mut places = Vec::new();
        for found in self.index().range::<K::Key, _>(bound(start)..bound(end)) {
            let found = found?;
            let Slot { place, commit } = K::slot(&found.key()?);
            if commit > at {
                continue;
            }
            if places.last() != Some(&place) {
                places.push(place);
            }
            holding.pop_if(|(earlier, _)| *earlier == place);
            if let Some(entry) = found.value()? {
                holding.push((place, entry));
            }
        }
        Ok(OwnEntries { holding, places })
    }

    /// The last image before a bound.
    pub(super) fn image_before(self, before: Place, at: u64) -> Result<Option<(Place, Image)>> {
        let earlier = self.image_key(Place::FIRST)..self.image_key(before);
        for found in self.index().range_back(earlier) {
            let found = found?;
            let image = found.value()?;
            if image.commit <= at {
                return Ok(Some((found.key()?.place, image)));
            }
        }
        Ok(None)
    }

    /// The vintages in a range that have an image.
    pub(super) fn image_places(
        self,
        start: Place,
        end: Place,
    ) -> impl Iterator<Item = Result<Place>> + use<'a> {
        let images = self
            .index()
            .range(self.image_key(start)..self.image_key(end));
        images.map(|found| Ok(found?.key()?.place))
    }

    fn image_key(self, place: Place) -> ImageKey {
        ImageKey {
            page: self.id,
            place,
        }
    }
}

fn step_of(steps: &mut BTreeMap<Place, Step>, place: Place, reconstructed: bool) -> &mut Step {
    let step = steps.entry(place).or_default();
    step.reconstructed = reconstructed;
    step
}

fn share_vintage(release: &Release, other: &Release) -> bool {
    release.row.origin == other.row.origin
}
