//! Where some bytes are stored, in words.

use vintagedb_format::log::{ChunkPlace, Data};

pub(super) fn of_data(data: &Data) -> String {
    match data {
        Data::Inline(bytes) => format!("{} bytes inline", bytes.len()),
        Data::Blob { position, len } => format!("{len} bytes at log position {position}"),
    }
}

pub(super) fn of_chunk(chunk: &ChunkPlace) -> String {
    match chunk {
        ChunkPlace::Lost => "lost".into(),
        ChunkPlace::Log(data) => of_data(data),
        ChunkPlace::File {
            file, offset, len, ..
        } => format!("{len} bytes at offset {offset} of {}", file.name()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunk_in_the_log_is_found_by_its_position() {
        let chunk = ChunkPlace::Log(Data::Blob {
            position: 64,
            len: 9,
        });
        assert_eq!(of_chunk(&chunk), "9 bytes at log position 64");
        assert_eq!(of_chunk(&ChunkPlace::Lost), "lost");
    }
}
