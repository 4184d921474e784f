//! How much memory a row of a Parquet file takes. The file may hold it in far fewer bytes, since it
//! stores a text that is repeated only once.

use std::fs::File;
use std::sync::Arc;

use parquet::basic::Type;
use parquet::column::page::{Page, PageReader};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use vintagedb::Result;

use super::columnar::PARQUET;
use super::failures::{check_expansion, io_failure, unreadable};

const WORD_BYTES: u64 = 8;
const LONGEST_ROW_BYTES: u64 = 128 << 20;

fn size(stated: i64) -> u64 {
    stated.max(0).unsigned_abs()
}

/// The length of the longest text in a chunk's dictionary, or 0 without one.
fn longest_text(file: &Arc<File>, chunk: &ColumnChunkMetaData, rows: u64) -> Result<u64> {
    let failed = |error| unreadable(PARQUET, error);
    let mut pages =
        SerializedPageReader::new(file.clone(), chunk, rows as usize, None).map_err(failed)?;
    let first = pages.peek_next_page().map_err(failed)?;
    if !first.is_some_and(|page| page.is_dict) {
        return Ok(0);
    }
    let Some(Page::DictionaryPage { buf, .. }) = pages.get_next_page().map_err(failed)? else {
        return Ok(0);
    };
    // Each text follows its length.
    let mut rest = &buf[..];
    let mut longest = 0;
    while let Some((len, after)) = rest.split_first_chunk() {
        let len = u32::from_le_bytes(*len);
        longest = longest.max(len);
        rest = after.get(len as usize..).unwrap_or_default();
    }
    Ok(longest.into())
}

/// What one column adds to a row, in a group of so many rows.
fn cell_bytes(file: &Arc<File>, chunk: &ColumnChunkMetaData, rows: u64) -> Result<u64> {
    let mut value_bytes = WORD_BYTES.max(size(chunk.column_descr().type_length().into()));
    if chunk.column_type() == Type::BYTE_ARRAY {
        check_expansion(
            format_args!("column {:?}", chunk.column_path().string()),
            size(chunk.compressed_size()),
            size(chunk.uncompressed_size()),
            "save the file in smaller row groups",
        )?;
        value_bytes += longest_text(file, chunk, rows)?;
    }
    let values = size(chunk.num_values()).div_ceil(rows);
    let plain = chunk.unencoded_byte_array_data_bytes().unwrap_or(0);
    let mean = size(plain.max(chunk.uncompressed_size())) / rows;
    Ok(values.saturating_mul(value_bytes).max(mean))
}

/// About the most that a row takes.
pub(super) fn row_bytes(file: &File, metadata: &ParquetMetaData) -> Result<usize> {
    let file = Arc::new(file.try_clone().map_err(io_failure)?);
    let mut most = WORD_BYTES;
    for group in metadata.row_groups().iter().filter(|it| it.num_rows() > 0) {
        let mut bytes = 0_u64;
        for chunk in group.columns() {
            bytes = bytes.saturating_add(cell_bytes(&file, chunk, size(group.num_rows()))?);
        }
        most = most.max(bytes);
    }
    if most > LONGEST_ROW_BYTES {
        return Err(invalid!(
            "a row unpacks to more than 128 MiB; save the file without its longest lists or texts"
        ));
    }
    Ok(most as usize)
}
