//! Reading what is left of a damaged log.

use std::path::Path;
use std::sync::Arc;

use vintagedb_format::log::{Closing, FrameKind, SegmentHeader, StoreId};

use super::commit::Commit;
use super::segment::{PlacedHeader, Segment, segment_bases};
use super::segments::Segments;
use super::{Anchor, DIR, Head, Log};
use crate::process::{Mutex, RwLock};
use crate::storage::disk::Disk;
use crate::{Result, Tuning};

impl Log {
    /// Opens whatever segments there are. `noted` is the store that the index names, in case every
    /// header is damaged.
    pub fn open_damaged(
        disk: Arc<dyn Disk>,
        root: &Path,
        noted: Option<StoreId>,
        tuning: &Tuning,
    ) -> Result<Self> {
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

    /// Visits each commit that can be read, in order. Returns the last commit of which any frame is
    /// left.
    pub fn for_each_readable_commit(
        &self,
        mut visit: impl FnMut(&Commit) -> Result<()>,
    ) -> Result<u64> {
        let bases = self.segments.read().bases().clone();
        let mut last_closed = 0;
        let mut last_seen = 0;
        for base in bases {
            let segment = &self.segment_at(base)?;
            let end = segment.end()?;
            let mut position = segment.first_frame();
            let mut frames = Vec::<PlacedHeader>::new();
            while let Some(frame) = self.find_later_frame(segment, position, end, last_closed)? {
                let number = frame.header.commit;
                let follows_gap = frame.position != position;
                let starts_commit = frames
                    .last()
                    .is_some_and(|last| last.header.commit != number);
                if follows_gap || starts_commit {
                    frames.clear();
                }
                frames.push(frame);
                position = frame.end();
                last_seen = last_seen.max(number);
                if frame.header.kind == FrameKind::Closing {
                    if let Some(commit) = readable_commit(segment, std::mem::take(&mut frames))? {
                        visit(&commit)?;
                    }
                    last_closed = number;
                }
            }
        }
        Ok(last_seen)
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

/// The commit that a closing frame ends, if all its frames are there and its records decode. Its
/// blobs are not checked.
fn readable_commit(segment: &Arc<Segment>, frames: Vec<PlacedHeader>) -> Result<Option<Commit>> {
    let (Some(first), Some(last)) = (frames.first(), frames.last()) else {
        return Ok(None);
    };
    let Ok(closing_payload) = segment.payload(last)? else {
        return Ok(None);
    };
    let Ok((closing, _)) = Closing::decode(&closing_payload) else {
        return Ok(None);
    };
    if last.position - first.position != closing.bytes_before {
        return Ok(None);
    }
    let commit = Commit {
        head: Head {
            commit: last.header.commit,
            closing: last.position,
            end: last.end(),
            chain: 0,
        },
        committed_at: closing.committed_at,
        segment: segment.clone(),
        frames,
        closing_payload,
    };
    let records_decode = commit.for_each_record(|_, _| Ok(())).is_ok();
    Ok(records_decode.then_some(commit))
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
