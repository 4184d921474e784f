//! Which format a file has, by its first bytes.

use vintagedb::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Workbook,
    Parquet,
    ArrowFile,
    ArrowStream,
    Text,
}

const SUPPORTED: [(&[u8], Kind); 4] = [
    (b"PK\x03\x04", Kind::Workbook),
    (b"PAR1", Kind::Parquet),
    (b"ARROW1", Kind::ArrowFile),
    (b"\xff\xff\xff\xff", Kind::ArrowStream),
];

/// Sound files that are not read, and what to say of each.
const UNSUPPORTED: [(&[u8], &str); 8] = [
    (b"\xd0\xcf\x11\xe0", "this is an old or a locked Excel file; save it as xlsx or CSV"),
    (b"PARE", "this Parquet file is encrypted, which is not supported; save it without encryption"),
    (b"FEA1", "this is Feather version 1, which is not supported; save it as version 2, or as Parquet"),
    (b"\x28\xb5\x2f\xfd", "this file is packed with zstd, and only gzip is supported; unpack it"),
    (b"\xfd7zXZ\0", "this file is packed with xz, and only gzip is supported; unpack it"),
    (b"\x04\x22\x4d\x18", "this file is packed with lz4, and only gzip is supported; unpack it"),
    (b"7z\xbc\xaf\x27\x1c", "this file is packed with 7-Zip, and only gzip is supported; unpack it"),
    (b"BZh", "this file is packed with bzip2, and only gzip is supported; unpack it"),
];

/// Whether the bytes could start a text. A header such as `PARENT,CHILD` starts as an encrypted Parquet file does.
fn could_be_text(start: &[u8]) -> bool {
    let has_control = start.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    let is_cut_or_whole_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    // bzip2's first block starts with these letters.
    !has_control && is_cut_or_whole_utf8 && !start.ends_with(b"1AY&")
}

impl Kind {
    /// The kind of a file that starts with these eight bytes.
    pub fn of(start: &[u8]) -> Result<Self> {
        if could_be_text(start) {
            return Ok(Self::Text);
        }
        if let Some((_, refusal)) = UNSUPPORTED.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(invalid!("{refusal}"));
        }
        Ok(SUPPORTED.iter().find(|(magic, _)| start.starts_with(magic)).map_or(Self::Text, |(_, kind)| *kind))
    }
}
