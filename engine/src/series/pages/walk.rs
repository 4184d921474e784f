//! Going through the vintages that have a say in a page, in order.
//!
//! What a vintage has in a page may lie in entries of its own, in a bundle, or in both. A walk
//! reads each of those only when it gets there, so one that stops early costs little.

use std::collections::BTreeMap;
use std::ops::Range;

use vintagedb_format::log::Data;
use vintagedb_format::{IdList, Ids, Releases};

use super::kinds::{Deltas, Restatements};
use super::parts::Parts;
use super::reader::PageReader;
use super::rows::{Change, Release};
use super::runs::Runs;
use super::stack::Counting;
use super::traces::{Foreseen, Own, Reason, Traces};
use super::upcoming::Upcoming;
use crate::Result;
use crate::schema::keys::BundleKey;
use crate::schema::{Bundle, Clearing, Delta, Mode, NEWEST, Page, Place, Places, Restated, Span};
use crate::series::bundles::read_releases;
use crate::series::clears::Cleared;
use crate::series::origin::Origin;

/// Which vintages a walk meets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Listing {
    /// Those that change a row in its span, with just those changes.
    Changes,
    /// Those that state anything about its span in a library of this mode, with all that they state
    /// in the page. A few others may be among them.
    Statements(Mode),
}

/// Where a walk goes.
#[derive(Clone)]
pub(crate) struct Course {
    pub listing: Listing,
    pub places: Range<Place>,
    pub span: Span,
    /// The commit to read at.
    pub at: u64,
}

/// One vintage of a walk.
pub(crate) struct Step {
    pub place: Place,
    pub origin: Origin,
    pub parts: Parts,
    /// Whether its delta is a bundle's, and it has no entry that counts instead.
    pub(super) has_bundled_delta: bool,
    /// The same for its restated ids.
    pub(super) has_bundled_restated: bool,
}

pub(crate) struct Walk<'a> {
    page: PageReader<'a>,
    course: Course,
    deltas: Upcoming<'a, Option<Delta>>,
    restatements: Upcoming<'a, Option<Restated>>,
    /// After this one, a vintage's own entries are no reason to meet it.
    last_for_entries: Place,
    /// In replace mode every vintage, and whether it is reconstructed.
    replacements: Upcoming<'a, bool>,
    clearings: Upcoming<'a, Clearing>,
    /// By their first vintages.
    bundles: Upcoming<'a, Bundle>,
    foreseen: BTreeMap<Place, Foreseen>,
}

impl<'a> Walk<'a> {
    pub fn new(page: PageReader<'a>, entry: &Page, course: Course) -> Result<Self> {
        let Range { start, end } = course.places;
        let Course { span, at, .. } = course;
        let mut walk = Self {
            page,
            deltas: Upcoming::new(page.entries::<Deltas>(start, end, at))?,
            restatements: Upcoming::none(),
            last_for_entries: Place::LAST,
            replacements: Upcoming::none(),
            clearings: Upcoming::none(),
            bundles: Upcoming::new(bundles(page, entry, &course)?)?,
            foreseen: BTreeMap::new(),
            course,
        };
        let Listing::Statements(mode) = walk.course.listing else {
            return Ok(walk);
        };
        let symbol = page.id.symbol;
        if mode == Mode::Replace {
            let live = page.reader.live_vintages(symbol, start, end, at);
            let live = live.map(|it| it.map(|vintage| (vintage.place, vintage.reconstructed)));
            walk.replacements = Upcoming::new(live)?;
            return Ok(walk);
        }
        walk.restatements = Upcoming::new(page.entries::<Restatements>(start, end, at))?;
        let has_slots = |held: &Span| held.last.slot > 0;
        if let Some(span) = entry.span.filter(has_slots).and_then(|it| it.within(span)) {
            walk.clearings = Upcoming::new(page.reader.clearings(symbol, start..end, span, at))?;
        }
        Ok(walk)
    }

    /// Makes it meet a vintage even if that has no say so far.
    pub(super) fn include(&mut self, place: Place, reconstructed: bool) {
        self.foreseen.entry(place).or_default().reconstructed = reconstructed;
    }

    /// Lets it pass over the entries after a vintage, unless it has another reason to meet theirs.
    pub(super) fn skip_entries_after(&mut self, last: Place) {
        self.last_for_entries = last;
    }

    /// The next vintage. Its rows point into `runs`, which has to be the same at each call.
    pub fn next(&mut self, runs: &mut Runs) -> Result<Option<Step>> {
        self.next_up_to(Place::LAST, runs)
    }

    /// The same, unless it lies after a place.
    pub fn next_up_to(&mut self, last: Place, runs: &mut Runs) -> Result<Option<Step>> {
        loop {
            let next = self.next_place().filter(|next| *next <= last);
            if let Some((_, bundle)) = self.bundles.take_up_to(next.unwrap_or(last))? {
                self.unfold(&bundle, runs)?;
                continue;
            }
            let Some(place) = next else {
                return Ok(None);
            };
            if let Some(step) = self.step_at(place, runs)? {
                return Ok(Some(step));
            }
        }
    }

    fn next_place(&self) -> Option<Place> {
        let own = [self.deltas.place(), self.restatements.place()];
        let own = own.map(|place| place.filter(|it| *it <= self.last_for_entries));
        let foreseen = self.foreseen.keys().next().copied();
        let others = [self.replacements.place(), self.clearings.place(), foreseen];
        own.into_iter().chain(others).flatten().min()
    }

    /// Passes a vintage, and returns it unless it has nothing to do with the span.
    fn step_at(&mut self, place: Place, runs: &mut Runs) -> Result<Option<Step>> {
        let traces = self.take_traces(place)?;
        let Some(reason) = traces.reason_to_meet(self.course.span) else {
            return Ok(None);
        };
        let is_foreseen = traces.foreseen.is_some();
        Ok(Some(Step {
            place,
            origin: Origin::new(place.version, reason.reconstructed),
            has_bundled_delta: is_foreseen && traces.delta.is_absent(),
            has_bundled_restated: is_foreseen && traces.restated.is_absent(),
            parts: self.parts_of(place, traces, runs)?,
        }))
    }

    /// Takes what each of its sources has of a vintage.
    fn take_traces(&mut self, place: Place) -> Result<Traces> {
        let reason = |reconstructed| Reason { reconstructed };
        let delta = Own::of(self.deltas.take_at(place)?);
        let restated = Own::of(self.restatements.take_at(place)?);
        let foreseen = self.foreseen.remove(&place);
        let mut covering = self.replacements.take_at(place)?.map(reason);
        let mut clears = Vec::new();
        while let Some(clearing) = self.clearings.take_at(place)? {
            covering = Some(reason(clearing.reconstructed));
            clears.push(clearing.stretches);
        }
        Ok(Traces {
            delta,
            restated: restated.decoded()?,
            clears,
            covering,
            foreseen,
        })
    }

    /// What a vintage states, by its own entries or else by its bundle.
    fn parts_of(&self, place: Place, traces: Traces, runs: &mut Runs) -> Result<Parts> {
        let bundled = traces.foreseen.unwrap_or_default();
        let delta = match traces.delta {
            Own::Entry(own) => {
                runs.add_within(self.page.delta_layer(place, own)?, self.shown_span())?
            }
            Own::Cancelled => Change::default(),
            Own::Absent => Change {
                put: bundled.put,
                removed: IdList::default(),
            },
        };
        let restated = match traces.restated {
            Own::Entry(own) => own.ids,
            Own::Cancelled => IdList::default(),
            Own::Absent => bundled.restated,
        };
        Ok(Parts {
            delta,
            restated,
            cleared: Cleared::decode(&traces.clears)?,
        })
    }

    /// The ids that steps show.
    fn shown_span(&self) -> Span {
        match self.course.listing {
            Listing::Changes => self.course.span,
            Listing::Statements(_) => Span::ALL,
        }
    }

    /// Foresees those of a bundle's vintages that have to do with the span.
    fn unfold(&mut self, bundle: &Bundle, runs: &mut Runs) -> Result<()> {
        let Course {
            listing,
            ref places,
            span,
            at,
        } = self.course;
        let read = |data: &Data| read_releases(self.page.reader.state(), data.clone());
        let changed = read(&bundle.changed)?;
        let mut counting = Counting::new(bundle, places.start, places.end, at, &[])?;
        let mut restated = None;
        if listing != Listing::Changes {
            restated = bundle.restated.as_ref().map(read).transpose()?;
            let both = restated.iter().chain([&changed]);
            let Some(touching) = vintages_touching(both, &counting, span)? else {
                return Ok(());
            };
            counting = counting.only(touching);
        }
        let shown = self.shown_span();
        for release in counting.releases(changed, shown, runs)? {
            self.foresee(release).put.push(release.row);
        }
        if let Some(restated) = restated {
            for release in counting.releases(restated, shown, runs)? {
                self.foresee(release).restated.push(release.row.id);
            }
        }
        Ok(())
    }

    fn foresee(&mut self, release: Release) -> &mut Foreseen {
        let foreseen = self.foreseen.entry(release.place()).or_default();
        foreseen.reconstructed = release.row.origin.is_reconstructed();
        foreseen
    }
}

/// The ids that vintages name, which take a walk to find.
impl PageReader<'_> {
    /// Shows `visit` the ids that each live vintage in a range names here, until it returns a value.
    /// It may pass over those that name none in a span.
    pub fn find_in_statements<T>(
        self,
        page: &Page,
        places: Range<Place>,
        span: Span,
        mut visit: impl FnMut(Place, Ids) -> Option<T>,
    ) -> Result<Option<T>> {
        let course = Course {
            listing: Listing::Statements(Mode::Merge),
            places,
            span,
            at: NEWEST,
        };
        let mut walk = Walk::new(self, page, course)?;
        let runs = &mut Runs::default();
        while let Some(step) = walk.next(runs)? {
            if let Some(found) = visit(step.place, step.parts.stated_ids().ids()) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The ids that a vintage named here at a commit.
    pub fn named_by(self, page: &Page, place: Place, at: u64) -> Result<IdList> {
        let course = Course {
            listing: Listing::Statements(Mode::Merge),
            places: place..place.next(),
            span: Span::ALL,
            at,
        };
        let step = Walk::new(self, page, course)?.next(&mut Runs::default())?;
        Ok(step.map(|step| step.parts.stated_ids()).unwrap_or_default())
    }
}

/// The first and the last of the vintages that count and have a release in a span.
fn vintages_touching<'r>(
    all: impl Iterator<Item = &'r Releases>,
    counting: &Counting,
    span: Span,
) -> Result<Option<Places>> {
    let mut touching = None;
    for releases in all {
        for release in counting.releases(releases.clone(), span, &mut Runs::default())? {
            touching = Some(Places::of_one(release.place()).joined(touching));
        }
    }
    Ok(touching)
}

/// The bundles that may have a vintage on a course, each with its first.
fn bundles<'a>(
    page: PageReader<'a>,
    entry: &Page,
    course: &Course,
) -> Result<impl Iterator<Item = Result<(Place, Bundle)>> + use<'a>> {
    let Range { start, end } = course.places;
    let at = course.at;
    let mut begun = Vec::new();
    let mut later = None;
    if entry.has_bundles {
        begun = page.closed_bundles(start, start, at)?;
        let key = |first| BundleKey {
            page: page.id,
            first,
        };
        later = Some(page.index().range(key(start)..key(end)));
    }
    let later = later.into_iter().flatten().map(|found| found?.value());
    let open = entry.open_bundle_in(start, end);
    let all = begun.into_iter().map(Ok).chain(later).chain(open.map(Ok));
    let counting = all.filter(move |it| !it.as_ref().is_ok_and(|it| it.is_withdrawn(at)));
    Ok(counting.map(|bundle| bundle.map(|bundle| (bundle.first, bundle))))
}
