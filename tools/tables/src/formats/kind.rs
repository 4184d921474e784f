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
    (
        b"\xd0\xcf\x11\xe0",
        "this is an old or a locked Excel file; save it as xlsx or CSV",
    ),
    (
        b"PARE",
        "this Parquet file is encrypted, which is not supported; save it without encryption",
    ),
    (
        b"FEA1",
        "this is Feather version 1, which is not supported; save it as version 2, or as Parquet",
    ),
    (
        b"\x28\xb5\x2f\xfd",
        "this file is packed with zstd, and only gzip and zip are supported; unpack it",
    ),
    (
        b"\xfd7zXZ\0",
        "this file is packed with xz, and only gzip and zip are supported; unpack it",
    ),
    (
        b"\x04\x22\x4d\x18",
        "this file is packed with lz4, and only gzip and zip are supported; unpack it",
    ),
    (
        b"7z\xbc\xaf\x27\x1c",
        "this file is packed with 7-Zip, and only gzip and zip are supported; unpack it",
    ),
    (
        b"BZh",
        "this file is packed with bzip2, and only gzip and zip are supported; unpack it",
    ),
];

/// Whether the bytes could start a text. A header such as `PARENT,CHILD` starts as an encrypted
/// Parquet file does.
fn could_be_text(start: &[u8]) -> bool {
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let has_control = start.iter().any(is_control);
    // An error without a length is a letter that the eight bytes cut in two.
    let is_malformed = str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
    let has_bzip2_block = start.ends_with(b"1AY&");
    !has_control && !is_malformed && !has_bzip2_block
}

impl Kind {
    /// The kind of a file that starts with these eight bytes.
    pub fn of(start: &[u8]) -> Result<Self> {
        if could_be_text(start) {
            return Ok(Self::Text);
        }
        for (magic, refusal) in UNSUPPORTED {
            if start.starts_with(magic) {
                return Err(invalid!("{refusal}"));
            }
        }
        for (magic, kind) in SUPPORTED {
            if start.starts_with(magic) {
                return Ok(kind);
            }
        }
        Ok(Self::Text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::refusal;

    #[test]
    fn a_header_may_start_as_another_format_does() -> Result<()> {
        assert_eq!(Kind::of(b"PARENT,C")?, Kind::Text);
        assert_eq!(Kind::of(b"PAR1\x15\x04\x15\x10")?, Kind::Parquet);
        assert!(refusal(Kind::of(b"BZh91AY&")).contains("bzip2"));
        Ok(())
    }
}
