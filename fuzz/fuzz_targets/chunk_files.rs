//! Chunks. The checksums are mended, so that the input reaches the directory's checks and the
//! tiles' decoders.
#![no_main]

use vintagedb_format::{Chunk, ColumnType};

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

fn mend(bytes: &mut [u8]) -> Option<()> {
    let along = |at| Some(number(bytes, at)?.div_ceil(number(bytes, at + 8)?.max(1)));
    let directory = along(0)?
        .checked_mul(along(4)?)?
        .checked_mul(8)?
        .checked_add(16)?;
    number(bytes, directory)?;
    let mut start = directory + 4;
    for entry in (16..directory).step_by(8) {
        let end = number(bytes, entry)?;
        let checksum = crc32fast::hash(bytes.get(start..end).unwrap_or_default());
        bytes[entry + 4..entry + 8].copy_from_slice(&checksum.to_le_bytes());
        start = end;
    }
    let checksum = crc32fast::hash(&bytes[..directory]);
    bytes[directory..directory + 4].copy_from_slice(&checksum.to_le_bytes());
    Some(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    mend(&mut bytes);
    let Ok(chunk) = Chunk::parse(bytes.into()) else {
        return;
    };
    let _ = chunk.check_tiles();
    for (down, across) in chunk.shape().each_tile() {
        let (rows, columns) = chunk.shape().tile(down, across);
        for ty in [ColumnType::FLOAT64, ColumnType::INT64, ColumnType::Text] {
            if let Ok(cells) = chunk.tile(down, across, &ty, Vec::new()) {
                assert_eq!(cells.finish().rows(), rows.len() * columns.len());
            }
        }
    }
});
