//! Reading what one page holds.

use std::collections::BTreeMap;

use vintagedb_format::Run;

use super::kinds::{Deltas, EntryKind, Restatements, Slot};
use super::rows::{Change, Origin, RowRef};
use super::runs::{Layer, Runs};
use super::steps::{DecodedStep, Step};
use crate::schema::keys::{ImageKey, PageKey};
use crate::schema::{Delta, Entries, Image, Mode, Page, PageId, Place, Restated};
use crate::series::reader::Reader;
use crate::{Error, Result};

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

    pub(super) fn page(self) -> Result<Page> {
        Ok(self
            .index()
            .get(&PageKey { page: self.id })?
            .unwrap_or_default())
    }

    /// The rows as known before a bound. They point into `runs`.
    pub fn rows(self, page: &Page, before: Place, at: u64, runs: &mut Runs) -> Result<Vec<RowRef>> {
        runs.overlay(self.layers(page, before, at)?)
    }

    /// What makes up the rows as known before a bound: an image if there is one, then deltas.
    pub fn layers(self, page: &Page, before: Place, at: u64) -> Result<Vec<Layer>> {
        let mut layers = Vec::new();
        let mut start = Place::FIRST;
        if page.has_images
            && let Some((place, image)) = self.image_before(before, at)?
        {
            let run = Run::parse(image.run.into()).map_err(Error::index)?;
            layers.push(Layer { run, origin: None });
            start = place.next();
        }
        for (place, delta) in self.entries::<Deltas>(start, before, at)? {
            layers.push(self.delta_layer(place, delta)?);
        }
        Ok(layers)
    }

    fn delta_layer(self, place: Place, delta: Delta) -> Result<Layer> {
        let run = Run::parse(self.reader.state().bytes(delta.run)?)?;
        Ok(Layer::delta(
            run,
            Origin::new(place.version, delta.reconstructed),
        ))
    }

    /// The vintages in a range that state something here.
    pub fn steps(
        self,
        mode: Mode,
        start: Place,
        end: Place,
        at: u64,
    ) -> Result<BTreeMap<Place, Step>> {
        let mut steps = BTreeMap::<Place, Step>::new();
        if mode == Mode::Replace {
            for vintage in self.reader.live_vintages(self.id.symbol, start, end, at)? {
                steps.entry(vintage.place).or_default().reconstructed = vintage.reconstructed;
            }
        }
        for (place, restated) in self.entries::<Restatements>(start, end, at)? {
            let Restated {
                reconstructed,
                times,
            } = restated;
            steps.insert(
                place,
                Step {
                    reconstructed,
                    delta: None,
                    restated: Some(times),
                },
            );
        }
        for (place, delta) in self.entries::<Deltas>(start, end, at)? {
            let step = steps.entry(place).or_default();
            step.reconstructed = delta.reconstructed;
            step.delta = Some(delta);
        }
        Ok(steps)
    }

    /// A step's delta and restated times. Its rows point into `runs`.
    pub fn decode_step(self, place: Place, step: Step, runs: &mut Runs) -> Result<DecodedStep> {
        let delta = match step.delta {
            Some(delta) => runs.add(self.delta_layer(place, delta)?)?,
            None => Change::default(),
        };
        let restated = match step.restated {
            Some(times) => times.to_vec()?,
            None => Vec::new(),
        };
        Ok(DecodedStep { delta, restated })
    }

    /// The entry of one kind that holds for each vintage in a range.
    pub(super) fn entries<K: EntryKind>(
        self,
        start: Place,
        end: Place,
        at: u64,
    ) -> Result<Vec<(Place, K::Entry)>> {
        let bound = |place| K::key(self.id, Slot { place, commit: 0 });
        let mut holding = Vec::<(Place, K::Entry)>::new();
        for found in self.index().range::<K::Key, _>(bound(start)..bound(end)) {
            let found = found?;
            let Slot { place, commit } = K::slot(&found.key()?);
            if commit > at {
                continue;
            }
            holding.pop_if(|(earlier, _)| *earlier == place);
            if let Some(entry) = found.value()? {
                holding.push((place, entry));
            }
        }
        Ok(holding)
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
