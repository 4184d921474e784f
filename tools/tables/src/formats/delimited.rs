//! CSV and its relatives: finding the separator, and counting lines.

use std::collections::HashMap;
use std::ops::Range;

use csv::{ReaderBuilder, StringRecord};
use vintagedb::Result;

use super::Pieces;
use super::builder::SheetBuilder;
use super::failures::empty;
use super::heading::{Heading, Row, SAMPLE_ROWS, is_blank};
use super::text::Text;
use crate::Reading;
use crate::sheet::{LineUnit, Sheet};

const LONGEST_ROW_BYTES: usize = 128 << 20;
/// The later wins a tie. The comma loses any, since it is also a decimal mark.
const SEPARATORS: [u8; 4] = [b',', b'|', b';', b'\t'];
const LINE_ENDS: [char; 2] = ['\n', '\r'];

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

/// The first rows that hold anything.
fn sample(text: &str, separator: u8) -> Vec<StringRecord> {
    let records = reader(text, separator).into_records().map_while(Result::ok);
    records
        .filter(|record| !is_blank(record))
        .take(SAMPLE_ROWS)
        .collect()
}

/// How well a separator suits a text. Only the rows that it splits count.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    rows_of_one_width: usize,
    rows: usize,
}

fn score(text: &str, separator: u8) -> Score {
    let mut rows_by_width = HashMap::<usize, usize>::new();
    for record in sample(text, separator) {
        if record.len() > 1 {
            *rows_by_width.entry(record.len()).or_default() += 1;
        }
    }
    Score {
        rows_of_one_width: rows_by_width.values().copied().max().unwrap_or(0),
        rows: rows_by_width.values().sum(),
    }
}

/// The separator that gives most rows one width above 1, or else the comma.
fn separator(text: &str) -> u8 {
    let mut best = b',';
    let mut best_score = Score::default();
    for separator in SEPARATORS {
        let score = score(text, separator);
        if score.rows > 0 && score >= best_score {
            best = separator;
            best_score = score;
        }
    }
    best
}

/// How many lines end in a range of a text, with `\n`, `\r\n` or `\r`.
fn line_ends(text: &str, range: Range<usize>) -> u64 {
    let bytes = text.as_bytes();
    let count = |end: u8| {
        bytes[range.clone()]
            .iter()
            .filter(|byte| **byte == end)
            .count()
    };
    let mut ends = count(b'\n');
    if count(b'\r') > 0 {
        let is_lone_return = |at: &usize| bytes[*at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
        ends += range.filter(is_lone_return).count();
    }
    ends as u64
}

/// Where a record starts. The parser gives the offset at which it began to look for it.
fn record_start(text: &str, record: &StringRecord) -> usize {
    let offset = record
        .position()
        .map_or(0, |position| position.byte() as usize);
    let rest = &text.as_bytes()[offset..];
    let skipped = rest.iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
    offset + skipped.count()
}

/// The parser takes all that follows an open quote for one cell of the last record.
fn has_open_quote(last: &StringRecord, its_text: &str) -> bool {
    last.as_slice().contains(LINE_ENDS) && its_text.matches('"').count() % 2 == 1
}

struct DelimitedFile {
    text: Text,
    separator: u8,
    builder: SheetBuilder,
    /// The line on which the held text starts.
    line: u64,
}

impl DelimitedFile {
    fn next_piece(&mut self) -> Result<Option<Sheet>> {
        if self.text.has_ended && self.text.held.is_empty() {
            return Ok(None);
        }
        let taken_bytes = self.take_rows()?;
        self.text.held.drain(..taken_bytes);
        if !self.text.has_ended && !self.builder.is_full() {
            self.read_on()?;
        }
        self.builder.finish().map(Some)
    }

    /// Takes the whole rows that are held, and tells how many bytes they have.
    fn take_rows(&mut self) -> Result<usize> {
        let text = &self.text.held;
        let content_end = text.trim_end_matches(LINE_ENDS).len();
        let mut reader = reader(text, self.separator);
        let mut record = StringRecord::new();
        let mut start = 0;
        while reader
            .read_record(&mut record)
            .map_err(|error| invalid!("{error}"))?
        {
            let previous_start = start;
            start = record_start(text, &record);
            self.line += line_ends(text, previous_start..start);

            let is_last = reader.position().byte() as usize >= content_end;
            let may_be_cut = is_last && !self.text.has_ended;
            if may_be_cut || self.builder.is_full() {
                return Ok(start);
            }
            if is_last && has_open_quote(&record, &text[start..]) {
                return Err(invalid!(
                    "line {} opens a quote that is never closed; close it",
                    self.line
                ));
            }
            if !is_blank(&record) {
                self.builder.push(self.line, &record)?;
                if is_last {
                    self.builder.warn_if_footer();
                }
            }
        }
        Ok(if self.text.has_ended {
            text.len()
        } else {
            start
        })
    }

    fn read_on(&mut self) -> Result<()> {
        if self.text.held.len() > LONGEST_ROW_BYTES {
            return Err(invalid!(
                "line {} starts a row of more than 128 MiB; look for a quote that is never closed",
                self.line
            ));
        }
        self.text.read_on()
    }
}

/// Whether enough is held to look for the separator and the header.
fn holds_sample(text: &Text) -> bool {
    text.has_ended
        || text.held.len() >= LONGEST_ROW_BYTES
        || text.held.matches(LINE_ENDS).nth(4 * SAMPLE_ROWS).is_some()
}

/// Lets go of so many lines, or of all where there are fewer.
fn drop_lines(text: &mut Text, count: u64) -> Result<()> {
    let mut start = 0;
    let mut dropped = 0;
    while dropped < count {
        let rest = &text.held[start..];
        // A line feed may yet follow a carriage return.
        let is_settled = |at: &usize| text.has_ended || at + 1 < rest.len();
        if let Some(at) = rest.find(LINE_ENDS).filter(is_settled) {
            start += at + if rest[at..].starts_with("\r\n") { 2 } else { 1 };
            dropped += 1;
        } else if text.has_ended {
            text.held.clear();
            return Ok(());
        } else {
            let unsettled = usize::from(rest.ends_with(LINE_ENDS));
            text.held.drain(..text.held.len() - unsettled);
            start = 0;
            text.read_on()?;
        }
    }
    text.held.drain(..start);
    Ok(())
}

/// The first rows that hold anything, of a text that starts on this line.
fn first_rows(text: &str, separator: u8, mut number: u64) -> Vec<Row> {
    let mut previous_start = 0;
    let numbered = |cells| {
        let start = record_start(text, &cells);
        number += line_ends(text, previous_start..start);
        previous_start = start;
        Row { number, cells }
    };
    sample(text, separator).into_iter().map(numbered).collect()
}

pub(super) fn open(mut text: Text, reading: &Reading) -> Result<Pieces> {
    let line = reading.first_line();
    drop_lines(&mut text, line - 1)?;
    while !holds_sample(&text) {
        text.read_on()?;
    }
    let separator = separator(&text.held);
    let rows = first_rows(&text.held, separator, line);
    let Some(width) = rows.iter().map(|row| row.cells.len()).max() else {
        return Err(empty("the file", LineUnit::Line, reading));
    };
    let heading = Heading::find(&rows, width, LineUnit::Line, reading)?;
    let format = format!("text separated by {:?}", separator as char);
    let mut builder = SheetBuilder::new(heading, &format, LineUnit::Line, reading);
    builder.origin_mut().has_semicolons = separator == b';';
    let mut file = DelimitedFile {
        text,
        separator,
        builder,
        line,
    };
    Ok(Box::new(move || file.next_piece()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_comma_loses_a_tie() {
        assert_eq!(separator("a,b\n1,2\n"), b',');
        assert_eq!(separator("a;1,5\nb;2,5\n"), b';');
        assert_eq!(separator("alone\n1\n"), b',');
    }

    #[test]
    fn every_kind_of_line_end_counts_once() {
        assert_eq!(line_ends("a\nb\r\nc\rd", 0..8), 3);
        assert_eq!(line_ends("a\r\n", 0..2), 0);
    }
}
