//! Reading what is left of a damaged log.

use std::path::Path;
use std::sync::Arc;

use vintagedb_format::log::{Closing, FrameHeader, FrameKind, SegmentHeader, StoreId};

use super::reader::payload;
use super::{Commit, DIR, Head, Log, Segment, open_segment, segment_bases};
use crate::Result;
use crate::disk::Disk;
use crate::process::RwLock;

impl Log {
    /// Opens whatever segments there are. `noted` is the store that the index names, in case every header is damaged.
    pub fn open_damaged(disk: Arc<dyn Disk>, root: &Path, noted: Option<StoreId>) -> Result<Self> {
        let (dir, mut segments, mut ids) = (root.join(DIR), Vec::new(), Vec::new());
        for base in segment_bases(&dir)? {
            let Some(segment) = open_segment(&*disk, &dir, base)? else { continue };
            if let Some(header) = segment.read(base, SegmentHeader::LEN)?.as_deref().and_then(<[u8]>::first_chunk) {
                let id = SegmentHeader::guess_store(header)
                    .map_err(|error| corrupt!("{}: {error}", segment.path.display()))?;
                ids.push((id, SegmentHeader::decode(header).is_ok()));
            }
            segments.push((base, Arc::new(segment)));
        }
        let sound = ids.iter().find(|(_, is_sound)| *is_sound).map(|(id, _)| *id);
        let id = sound.or(noted).or(ids.first().map(|(id, _)| *id)).unwrap_or_default();
        Ok(Self { id, disk, dir, first: Default::default(), segments: RwLock::new(segments.into_iter().collect()) })
    }

    /// The commit that a closing frame ends, if all its frames are there and its records decode. Its blobs are not checked.
    fn readable(&self, segment: &Arc<Segment>, frames: &[(u64, FrameHeader)]) -> Result<Option<Commit>> {
        let (Some((start, _)), Some((position, header))) = (frames.first(), frames.last()) else { return Ok(None) };
        let Ok(closing_payload) = payload(segment, *position, header)? else { return Ok(None) };
        let Ok((Closing { committed_at, bytes_before, .. }, _)) = Closing::decode(&closing_payload) else {
            return Ok(None);
        };
        let head = Head { commit: header.commit, closing: *position, end: position + header.frame_len(), chain: 0 };
        let commit = Commit { head, committed_at, segment: segment.clone(), frames: frames.to_vec(), closing_payload };
        Ok((position - start == bytes_before && commit.for_each_record(|_, _| Ok(())).is_ok()).then_some(commit))
    }

    /// Visits each commit that can be read, in order. Returns the last commit of which any frame is left.
    pub fn for_each_readable_commit(&self, mut visit: impl FnMut(&Commit) -> Result<()>) -> Result<u64> {
        let (segments, mut closed, mut seen) = (self.segments.read().clone(), 0, 0);
        for segment in segments.values() {
            let (mut position, end, mut frames) =
                (segment.base + SegmentHeader::LEN as u64, segment.end()?, Vec::<(u64, FrameHeader)>::new());
            while let Some((found, header)) = self.find_later_frame(segment, position, end, closed)? {
                if found != position || frames.last().is_some_and(|(_, last)| last.commit != header.commit) {
                    frames.clear();
                }
                frames.push((found, header));
                (position, seen) = (found + header.frame_len(), seen.max(header.commit));
                if header.kind == FrameKind::Closing {
                    self.readable(segment, &std::mem::take(&mut frames))?.map_or(Ok(()), |commit| visit(&commit))?;
                    closed = header.commit;
                }
            }
        }
        Ok(seen)
    }
}
