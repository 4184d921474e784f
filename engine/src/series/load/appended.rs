//! The usual load: rows that rise in as_of and id, and are all new, so that none needs comparing.

use std::ops::Range;

use vintagedb_format::{Column, Stamps};

use super::given::Given;
use crate::series::bundles::ReleaseFrame;

/// The rows as frames of whole vintages, of about a page each.
pub(super) fn frames(given: &Given, page_rows: usize) -> Vec<ReleaseFrame> {
    let as_ofs = &given.as_ofs;
    let mut frames = Vec::new();
    let mut start = 0;
    while start < given.len() {
        let mut end = given.len().min(start + page_rows);
        if let Some(next) = as_ofs.get(end) {
            // Back to the start of the vintage that is cut, or on to its end if it is the first.
            let is_first = as_ofs[start] == *next;
            end = as_ofs.partition_point(|as_of| as_of < next || (is_first && as_of == next));
        }
        frames.push(frame(given, start..end));
        start = end;
    }
    frames
}

fn frame(given: &Given, rows: Range<usize>) -> ReleaseFrame {
    let as_ofs = &given.as_ofs[rows.clone()];
    let mut vintages = vec![0; as_ofs.len()];
    let mut number = 0;
    for (vintage, pair) in vintages[1..].iter_mut().zip(as_ofs.windows(2)) {
        number += i64::from(pair[0] != pair[1]);
        *vintage = number;
    }
    let slice = |(name, column): &(String, Column)| (name.clone(), column.slice(rows.clone()));
    ReleaseFrame {
        columns: given.frame.columns.iter().map(slice).collect(),
        stamps: Stamps {
            ids: given.ids().slice(rows).to_list(),
            as_ofs: as_ofs.to_vec(),
            vintages,
        },
    }
}
