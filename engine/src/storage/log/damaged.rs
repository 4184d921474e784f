//! Reading what is left of a damaged log.

use std::path::Path;
use std::sync::Arc;

use vintagedb_format::log::{FrameKind, SegmentHeader, StoreId};

use super::lenient::Lenient;
use super::remains::{Flaw, Remains};
use super::segment::{Segment, segment_bases};
use super::segments::Segments;
use super::{Anchor, DIR, Log};
use crate::process::{Mutex, RwLock};
use crate::storage::disk::Disk;
use crate::{Result, Tuning, interrupt};

impl Log {
    /// Opens whatever segments there are, and reads past bad sectors. `noted` is the store that the index names, in case every
    /// header is damaged.
    pub fn open_damaged(
        disk: Arc<dyn Disk>,
        root: &Path,
        noted: Option<StoreId>,
        tuning: &Tuning,
    ) -> Result<Self> {
        let disk = Lenient::zeroing_bad_sectors(disk);
        let dir = root.join(DIR);
        let mut segments = Segments::new(tuning.open_segments);
        let mut claims = Vec::new();
        for base in segment_bases(&dir)? {
            if let Some(segment) = Segment::open(&*disk, &dir, base)? {
                claims.extend(Claim::read(&segment)?);
                segments.add(segment);
            }
        }
        Ok(Self {
            id: likeliest_store(&claims, noted),
            disk,
            anchor: Anchor::of(&dir),
            dir,
            passed: Mutex::default(),
            segments: RwLock::new(segments),
        })
    }

    /// Visits what is left of each commit, in order, and returns what lies after the last frame.
    pub fn for_each_remains(
        &self,
        mut visit: impl FnMut(Remains) -> Result<()>,
    ) -> Result<Vec<Flaw>> {
        let bases = self.segments.read().bases().clone();
        let mut open: Option<Remains> = None;
        let mut last_closed = 0;
        // The flaws since the last frame, and where the next one should start.
        let mut passed = Vec::new();
        let mut position = 0;
        for base in bases {
            let segment = &self.segment_at(base)?;
            passed.extend(self.flaws_before(segment, position));
            position = segment.first_frame();
            let end = segment.end()?;
            while let Some(frame) = self.find_later_frame(segment, position, end, last_closed)? {
                interrupt::check()?;
                passed.extend(Flaw::of_gap(segment, position..frame.position));
                let number = frame.header.commit;
                if let Some(mut earlier) = open.take_if(|it| it.number != number) {
                    earlier.is_followed = true;
                    last_closed = earlier.number;
                    visit(earlier)?;
                }
                let remains = open.get_or_insert_with(|| Remains::new(number, segment, position));
                remains.add(frame, std::mem::take(&mut passed))?;
                if frame.header.kind == FrameKind::Closing {
                    last_closed = number;
                }
                position = frame.end();
            }
            passed.extend(Flaw::of_gap(segment, position..end));
            position = end;
        }
        open.map_or(Ok(()), visit)?;
        Ok(passed)
    }

    /// What is amiss with the start of a segment, given where the one before it ends.
    fn flaws_before(&self, segment: &Segment, end_before: u64) -> Vec<Flaw> {
        let is_sound = |it: SegmentHeader| it.store == self.id && it.base == segment.base;
        let mut flaws = Vec::new();
        if end_before != segment.base {
            flaws.push(Flaw::new(
                segment,
                segment.base,
                "the bytes before this file are missing",
            ));
        }
        if !segment.header().is_ok_and(is_sound) {
            flaws.push(Flaw::new(segment, segment.base, "its header is damaged"));
        }
        flaws
    }
}

/// The store that a segment's header seems to name.
struct Claim {
    store: StoreId,
    is_sound: bool,
}

impl Claim {
    /// `None` where the file is shorter than a header.
    fn read(segment: &Segment) -> Result<Option<Self>> {
        let bytes = segment
            .read(segment.base, SegmentHeader::LEN)?
            .unwrap_or_default();
        let Some(header) = bytes.first_chunk() else {
            return Ok(None);
        };
        let store = SegmentHeader::guess_store(header)
            .map_err(|error| corrupt!("{}: {error}", segment.path.display()))?;
        let is_sound = SegmentHeader::decode(header).is_ok();
        Ok(Some(Self { store, is_sound }))
    }
}

/// A sound header is believed first, then the index, and last a damaged header.
fn likeliest_store(claims: &[Claim], noted: Option<StoreId>) -> StoreId {
    if let Some(sound) = claims.iter().find(|claim| claim.is_sound) {
        return sound.store;
    }
    let guessed = claims.first().map(|claim| claim.store);
    noted.or(guessed).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(byte: u8, is_sound: bool) -> Claim {
        Claim {
            store: [byte; 16],
            is_sound,
        }
    }

    #[test]
    fn the_best_evidence_names_the_store() {
        let noted = Some([9; 16]);
        assert_eq!(
            likeliest_store(&[claim(1, false), claim(2, true)], noted),
            [2; 16]
        );
        assert_eq!(likeliest_store(&[claim(1, false)], noted), [9; 16]);
        assert_eq!(likeliest_store(&[claim(1, false)], None), [1; 16]);
        assert_eq!(likeliest_store(&[], None), [0; 16]);
    }
}
