//! Reading what one page holds.

use vintagedb_format::Run;

use super::kinds::{Deltas, EntryKind, Slot};
use super::rows::{Release, RowRef};
use super::runs::{Layer, Runs};
use super::stack::{BundleLayer, Counting, Stack};
use crate::Result;
use crate::schema::keys::{BundleKey, FootprintKey, ImageKey, PageKey};
use crate::schema::{Bundle, Delta, Entries, Found, Image, Page, PageId, Place, Span};
use crate::series::bundles::{overlapping, read_releases};
use crate::series::origin::Origin;
use crate::series::reader::Reader;
use crate::series::selection::Selection;

/// Reads one page. A range of vintages goes from `start` up to, but without, `end`, and `at` is the
/// commit to read at.
#[derive(Clone, Copy)]
pub(crate) struct PageReader<'a> {
    pub(super) reader: Reader<'a>,
    pub(super) id: PageId,
}

impl<'a> PageReader<'a> {
    pub fn new(reader: Reader<'a>, id: PageId) -> Self {
        Self { reader, id }
    }

    pub(super) fn index(self) -> Entries<'a> {
        Entries::new(self.reader.state())
    }

    pub fn page(self) -> Result<Page> {
        Ok(self
            .index()
            .get(&PageKey { page: self.id })?
            .unwrap_or_default())
    }

    /// The rows in a span as known before a bound. They point into `runs`.
    pub fn rows(self, page: &Page, wanted: Selection, runs: &mut Runs) -> Result<Vec<RowRef>> {
        self.stack(page, wanted)?.rows(wanted.span, runs)
    }

    /// What makes up those rows.
    pub fn stack(self, page: &Page, wanted: Selection) -> Result<Stack> {
        let mut stack = Stack::default();
        let mut start = Place::FIRST;
        if page.has_images
            && let Some((place, image)) = self.image_before(wanted.before, wanted.at)?
        {
            stack.push_image(image)?;
            start = place.next();
        }
        self.add_layers(&mut stack, page, start, wanted, Stack::push)?;
        Ok(stack)
    }

    /// Each value that a row in the span takes from a vintage on, and each removal, as they are
    /// stored. They point into `runs`.
    pub fn releases(
        self,
        page: &Page,
        start: Place,
        wanted: Selection,
        runs: &mut Runs,
    ) -> Result<Vec<Release>> {
        let mut stack = Stack::default();
        let push = |stack: &mut Stack, as_of, layer| stack.layers.push((as_of, layer));
        self.add_layers(&mut stack, page, start, wanted, push)?;
        stack.releases(wanted.span, runs)
    }

    /// Adds the bundles and, by `push`, the deltas from a vintage on.
    fn add_layers(
        self,
        stack: &mut Stack,
        page: &Page,
        start: Place,
        wanted: Selection,
        push: impl Fn(&mut Stack, i64, Layer),
    ) -> Result<()> {
        let Selection {
            before, at, span, ..
        } = wanted;
        if page.newest() < Some(start) {
            return Ok(());
        }
        let mut overridden = Vec::new();
        if page.has_deltas {
            for entry in self.entries::<Deltas>(start, before, at) {
                let (place, delta) = entry?;
                overridden.push(place);
                if let Some(delta) = delta.filter(|delta| delta.span.overlaps(span)) {
                    push(stack, place.as_of, self.delta_layer(place, delta)?);
                }
            }
        }
        for bundle in self.bundles(page, start, before, at)? {
            stack.bundles.push(BundleLayer {
                counting: Counting::new(&bundle, start, before, at, &overridden)?,
                has_revisions: bundle.has_revisions,
                releases: read_releases(self.reader.state(), bundle.changed)?,
            });
        }
        Ok(())
    }

    /// The bundles that may have a vintage in a range, by their first.
    fn bundles(self, page: &Page, start: Place, end: Place, at: u64) -> Result<Vec<Bundle>> {
        let mut bundles = Vec::new();
        if page.has_bundles {
            bundles = self.closed_bundles(start, end, at)?;
        }
        bundles.extend(page.open_bundle_in(start, end));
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

    pub(super) fn delta_layer(self, place: Place, delta: Delta) -> Result<Layer> {
        let run = Run::parse(self.reader.state().bytes(delta.run)?)?;
        Ok(Layer::delta(
            run,
            Origin::new(place.version, delta.reconstructed),
        ))
    }

    /// The entry of one kind that holds for each vintage in a range which has any. It is `None`
    /// where it is cancelled, and a bundle then has no say about that vintage either.
    pub(super) fn entries<K: EntryKind>(
        self,
        start: Place,
        end: Place,
        at: u64,
    ) -> impl Iterator<Item = Result<(Place, Option<K::Entry>)>> + use<'a, K> {
        let bound = |place| K::key(self.id, Slot { place, commit: 0 });
        let mut all = self.index().range::<K::Key, _>(bound(start)..bound(end));
        // A vintage's entries come oldest first, so only the next vintage's tell which one holds.
        let mut latest: Option<(Place, Found<K::Key>)> = None;
        let mut next = move || {
            for found in all.by_ref() {
                let found = found?;
                let Slot { place, commit } = K::slot(&found.key()?);
                if commit <= at
                    && let Some((earlier, holding)) = latest.replace((place, found))
                    && earlier != place
                {
                    return Ok(Some((earlier, holding.value()?)));
                }
            }
            let last = latest.take();
            last.map(|(place, found)| Ok((place, found.value()?)))
                .transpose()
        };
        std::iter::from_fn(move || next().transpose())
    }

    /// A place, `start` or later, after which no vintage names an id of a span in an entry of its own,
    /// unless it is bundled, clears times or states the whole series.
    pub(super) fn last_naming(self, span: Span, start: Place) -> Result<Place> {
        let page = self.id;
        let key = |first| FootprintKey { page, first };
        for found in self.index().range_back(key(Place::FIRST)..key(Place::LAST)) {
            let footprint = found?.value()?;
            if footprint.span.overlaps(span) || footprint.newest < start {
                return Ok(footprint.newest.max(start));
            }
        }
        Ok(start)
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

    /// The images from a vintage on.
    pub(super) fn images_from(
        self,
        start: Place,
    ) -> impl Iterator<Item = Result<(Place, Found<ImageKey>)>> + use<'a> {
        let later = self.image_key(start)..self.image_key(Place::LAST);
        self.index().range(later).map(|found| {
            let found = found?;
            Ok((found.key()?.place, found))
        })
    }

    fn image_key(self, place: Place) -> ImageKey {
        ImageKey {
            page: self.id,
            place,
        }
    }
}
