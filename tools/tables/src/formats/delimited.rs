//! CSV and its relatives: finding the separator, and counting lines.

use std::collections::HashMap;

use csv::StringRecord;
use vintagedb::Result;

use super::Pieces;
use super::rows::{Rows, SAMPLE_ROWS, header_row, is_blank};
use super::text::Text;
use crate::Sheet;

const LONGEST_ROW_BYTES: usize = 128 << 20;
/// Short rows under a wide header make more cells than bytes. A piece ends at this many.
const PIECE_CELLS: usize = 8 << 20;

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn sample(text: &str, separator: u8) -> Vec<StringRecord> {
    reader(text, separator)
        .into_records()
        .map_while(Result::ok)
        .filter(|record| !is_blank(record))
        .take(SAMPLE_ROWS)
        .collect()
}

/// The separator that gives most rows one width above 1. On a tie the comma loses, since it is also a decimal mark.
fn separator(text: &str) -> u8 {
    let score = |separator: &u8| {
        let mut widths = HashMap::<usize, usize>::new();
        sample(text, *separator)
            .iter()
            .filter(|record| record.len() > 1)
            .for_each(|record| *widths.entry(record.len()).or_default() += 1);
        (widths.values().copied().max().unwrap_or(0), widths.values().sum::<usize>())
    };
    let best = [b',', b'|', b';', b'\t']
        .map(|separator| (score(&separator), separator))
        .into_iter()
        .max_by_key(|(score, _)| *score);
    best.filter(|(score, _)| score.0 > 0).map_or(b',', |(_, separator)| separator)
}

fn line_ends(text: &[u8], range: std::ops::Range<usize>) -> u64 {
    let count = |end: u8| text[range.clone()].iter().filter(|byte| **byte == end).count();
    let is_alone = |at: &usize| text[*at] == b'\r' && text.get(at + 1) != Some(&b'\n');
    (count(b'\n') + if count(b'\r') == 0 { 0 } else { range.clone().filter(is_alone).count() }) as u64
}

/// Where the record starts that the parser began to look for at this offset.
fn record_start(text: &str, record: &StringRecord) -> usize {
    let offset = record.position().map_or(0, |position| position.byte() as usize);
    offset + text.as_bytes()[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count()
}

struct Delimited {
    text: Text,
    separator: u8,
    rows: Rows,
    /// How many of the rows that are still to come are titles or the header.
    above: usize,
    /// The line on which the held text starts.
    line: u64,
}

impl Delimited {
    /// Takes the whole rows that are held.
    fn take_rows(&mut self) -> Result<()> {
        let (text, mut record) = (&self.text.held, StringRecord::new());
        let (mut reader, mut taken, last_letter) =
            (reader(text, self.separator), 0, text.trim_end_matches(['\r', '\n']).len());
        loop {
            let is_record = reader.read_record(&mut record).map_err(|error| invalid!("{error}"))?;
            let (start, is_last) = (record_start(text, &record), reader.position().byte() as usize >= last_letter);
            if !is_record {
                taken = if self.text.has_ended { text.len() } else { taken };
                break;
            }
            self.line += line_ends(text.as_bytes(), taken..start);
            taken = start;
            if (is_last && !self.text.has_ended) || self.rows.cells() >= PIECE_CELLS {
                break;
            }
            // The parser takes all that follows an open quote for one cell.
            if is_last && record.as_slice().contains(['\n', '\r']) && text[start..].matches('"').count() % 2 == 1 {
                return Err(invalid!("line {} opens a quote that is never closed; close it", self.line));
            }
            match (is_blank(&record), self.above) {
                (true, _) => {}
                (false, 0) => self.rows.push(self.line, &record)?,
                (false, _) => self.above -= 1,
            }
        }
        self.text.held.drain(..taken);
        Ok(())
    }

    fn next(&mut self) -> Result<Option<Sheet>> {
        if self.text.has_ended && self.text.held.is_empty() {
            return Ok(None);
        }
        self.take_rows()?;
        if !self.text.has_ended && self.rows.cells() < PIECE_CELLS {
            if self.text.held.len() > LONGEST_ROW_BYTES {
                return Err(invalid!(
                    "line {} starts a row of more than 128 MiB; look for a quote that is never closed",
                    self.line
                ));
            }
            self.text.read_on()?;
        }
        self.rows.finish("line", self.separator == b';').map(Some)
    }
}

pub(super) fn open(mut text: Text) -> Result<Pieces> {
    while !text.has_ended
        && text.held.len() < LONGEST_ROW_BYTES
        && text.held.matches(['\n', '\r']).nth(4 * SAMPLE_ROWS).is_none()
    {
        text.read_on()?;
    }
    let separator = separator(&text.held);
    let first = sample(&text.held, separator);
    let widest = first.iter().map(StringRecord::len).max().ok_or_else(|| invalid!("the file is empty"))?;
    let (header, format) = (header_row(&first), format!("text separated by {:?}", separator as char));
    let rows = match header.map(|at| &first[at]) {
        Some(names) => {
            let line = 1 + line_ends(text.held.as_bytes(), 0..record_start(&text.held, names));
            Rows::new(names.iter(), format, Some(line))?
        }
        None => Rows::new(std::iter::repeat_n("", widest), format, None)?,
    };
    let mut file = Delimited { text, separator, rows, above: header.map_or(0, |at| at + 1), line: 1 };
    Ok(Box::new(move || file.next()))
}
