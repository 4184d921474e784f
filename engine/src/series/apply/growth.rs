//! Letting a symbol's last bundle grow, so that a row a day does not cost an entry a day.
//!
//! A small bundle takes in the next small one. Once it is small no longer, the bundle before it
//! takes it in. So most days encode a few rows again, and a page ends up as a single bundle.

use vintagedb_format::Numbers;
use vintagedb_format::log::Data;

use crate::Result;
use crate::schema::{Bundle, BundledVintages, PageId, Place, Tip};
use crate::series::bundles::{ReleaseFrame, overlapping, read_releases};
use crate::series::pages::{PageReader, has_revisions};
use crate::series::reader::Reader;
use crate::storage::State;

/// The bundles that a new one joins, first to last, each with the rows that its page has of it.
pub(super) struct Growth(Vec<(BundledVintages, Data)>);

/// Whether a bundle is held in the index, and can stand in one entry with the next.
fn can_join(earlier: &BundledVintages, later: &BundledVintages) -> bool {
    let bundle = &earlier.bundle;
    matches!(bundle.changed, Data::Inline(_))
        && bundle.restated.is_none()
        && bundle.withdrawn_by.is_none()
        && bundle.last.version + 1 == later.bundle.first.version
        && bundle.last < later.bundle.first
        && bundle.reconstructed == later.bundle.reconstructed
        && earlier.fetched_at.is_some() == later.fetched_at.is_some()
        && earlier.source == later.source
        && earlier.source_url == later.source_url
        && earlier.columns == later.columns
}

impl Growth {
    /// What a new bundle, all of whose rows go into one page, should join. `tip` is its symbol's.
    pub fn find(
        reader: Reader,
        page: PageId,
        tip: Tip,
        new: &BundledVintages,
    ) -> Result<Option<Self>> {
        let tuning = reader.state().tuning();
        let small = tuning.small_bundle_rows;
        let comes_last = tip.newest.is_some_and(|newest| newest < new.bundle.first);
        if !comes_last || new.bundle.rows >= small || new.bundle.restated.is_some() {
            return Ok(None);
        }
        let mut joined = Vec::<(BundledVintages, Data)>::new();
        let mut rows = new.bundle.rows;
        for earlier in overlapping(reader.entries(), page.symbol, Place::FIRST, Place::LAST) {
            let earlier = earlier?;
            let own_rows = earlier.bundle.rows;
            let fits = match joined.last() {
                None => own_rows < small && can_join(&earlier, new),
                Some((next, _)) => {
                    rows + own_rows <= tuning.growing_page_rows && can_join(&earlier, next)
                }
            };
            if !fits {
                break;
            }
            let Some(data) = whole_in_page(reader, page, &earlier.bundle)? else {
                break;
            };
            rows += own_rows;
            joined.push((earlier, data));
            if rows < small || joined.len() == 2 {
                break;
            }
        }
        joined.reverse();
        Ok((!joined.is_empty()).then_some(Self(joined)))
    }

    /// Where the bundles start.
    pub fn firsts(&self) -> Vec<Place> {
        self.0.iter().map(|(entry, _)| entry.bundle.first).collect()
    }

    /// One entry for them and the new bundle, whose rows these are.
    pub fn taking_in(
        self,
        state: &State,
        new: BundledVintages,
        new_rows: ReleaseFrame,
    ) -> Result<BundledVintages> {
        let first = self
            .0
            .first()
            .map_or(new.bundle.first, |(it, _)| it.bundle.first);
        let mut all = Joined::default();
        for (entry, data) in self.0 {
            let releases = read_releases(state, data)?;
            all.add(&entry, ReleaseFrame::decode(&releases)?)?;
        }
        all.add(&new, new_rows)?;
        let frame = ReleaseFrame::concatenated(&all.frames)?.sorted();
        let bundle = Bundle {
            first,
            changed: Data::Inline(frame.encode()?),
            rows: frame.len(),
            has_revisions: has_revisions(&frame.stamps),
            commits: Numbers::new(&all.commits)?,
            ..new.bundle
        };
        let fetched_at = new.fetched_at.map(|_| Numbers::new(&all.fetched_at));
        Ok(BundledVintages {
            bundle,
            fetched_at: fetched_at.transpose()?,
            ..new
        })
    }
}

/// The rows of a bundle, if they all lie in this page.
fn whole_in_page(reader: Reader, page: PageId, bundle: &Bundle) -> Result<Option<Data>> {
    let piece = PageReader::new(reader, page).bundle(bundle.first)?;
    let whole = piece.filter(|piece| piece.rows == bundle.rows);
    Ok(whole.map(|whole| whole.changed))
}

/// Bundles that follow each other, with their vintages numbered through.
#[derive(Default)]
struct Joined {
    frames: Vec<ReleaseFrame>,
    commits: Vec<i64>,
    fetched_at: Vec<i64>,
}

impl Joined {
    fn add(&mut self, entry: &BundledVintages, mut frame: ReleaseFrame) -> Result<()> {
        for number in &mut frame.stamps.vintages {
            *number += self.commits.len() as i64;
        }
        self.frames.push(frame);
        self.commits.extend(entry.bundle.commits.to_vec()?);
        if let Some(times) = &entry.fetched_at {
            self.fetched_at.extend(times.to_vec()?);
        }
        Ok(())
    }
}
