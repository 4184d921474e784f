//! Going through a vintage's frames, to learn what it would change.

use std::borrow::Cow;

use vintagedb_format::log::{Rows, VintageColumn};

use super::checks::check_frame;
use super::compare::Rounds;
use super::conform::Conformed;
use super::conform::conform;
use super::slips::Findings;
use super::submission::Submission;
use super::witnessed::changes_witnessed;
use crate::Result;
use crate::schema::Recorder;
use crate::series::baseline::Baseline;
use crate::series::clears::Cleared;
use crate::series::frame::Frame;
use crate::series::reader::Reader;

/// Why an assessment is made.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    /// Only to see whether it differs. Nothing is logged.
    Trial,
    /// To be recorded. What differs goes to the log at once, so that a vintage of any size needs
    /// the memory of one frame.
    Store(Submission<'a>),
}

/// A vintage whose frames were fitted to its symbol and compared with the series.
#[derive(Default)]
pub(super) struct Assessment {
    pub columns: Vec<VintageColumn>,
    /// What follows the vintage's own record. A trial has none.
    pub records: Vec<Rows>,
    pub cleared: Cleared,
    pub rows_changed: u64,
    /// The rows that it puts or retracts, changed or not.
    pub rows_stated: u64,
    pub duplicates_dropped: u64,
    /// Whether any read would show it.
    pub changes_series: bool,
    pub findings: Findings,
    puts_rows: bool,
}

impl Assessment {
    pub fn new(
        recorder: &mut dyn Recorder,
        baseline: Baseline,
        frames: impl Iterator<Item = Result<Frame>>,
        purpose: Purpose,
        findings: Findings,
    ) -> Result<Self> {
        let mut assessment = Self {
            findings,
            ..Self::default()
        };
        let mut symbol = Cow::Borrowed(baseline.symbol);
        for frame in frames {
            let frame = frame?;
            // A later frame has to fit the types of those before it too.
            if !assessment.columns.is_empty() {
                symbol.to_mut().widen(&assessment.columns);
            }
            let widened = Baseline {
                symbol: &symbol,
                ..baseline
            };
            assessment.add(recorder, widened, frame, purpose)?;
        }
        assessment.changes_series |= assessment.rows_changed > 0
            || (assessment.puts_rows && changes_columns(baseline, &assessment.columns));
        Ok(assessment)
    }

    fn add(
        &mut self,
        recorder: &mut dyn Recorder,
        baseline: Baseline,
        mut frame: Frame,
        purpose: Purpose,
    ) -> Result<()> {
        let reader = Reader::new(recorder.state());
        let Conformed {
            mut columns,
            format,
        } = conform(reader, &mut frame, baseline.symbol)?;
        recorder.check_format(format)?;
        if let Purpose::Store(submission) = purpose {
            check_frame(reader, submission, baseline, &frame)?;
        }
        for (column, earlier) in columns.iter_mut().zip(&self.columns) {
            column.beyond_float |= earlier.beyond_float;
        }
        self.columns = columns;
        self.cleared.extend(&frame.cleared);
        let mut rounds = Rounds::new(reader, baseline, &frame)?;
        self.findings.look_for_hiding(reader, baseline, &frame)?;
        self.findings.look_for_nulls(reader, baseline, &frame)?;
        self.findings.look_at(&frame, baseline.before.as_of);
        self.findings.rows_held += rounds.rows_held;
        while let Some(stretches) = rounds.next(Reader::new(recorder.state()))? {
            for stretch in stretches {
                self.rows_changed += stretch.rows_changed as u64;
                self.findings.rows_removed += stretch.rows_removed;
                if matches!(purpose, Purpose::Store(_)) {
                    self.records.push(stretch.log(recorder)?);
                }
            }
        }
        if self.rows_changed == 0 && !self.changes_series && !baseline.reconstructed {
            let reader = Reader::new(recorder.state());
            self.changes_series = changes_witnessed(reader, baseline, &frame)?;
        }

        self.rows_stated += (frame.ids().len() + frame.retracted.len()) as u64;
        self.duplicates_dropped += frame.duplicates_dropped as u64;
        self.puts_rows |= !frame.ids().is_empty();
        Ok(())
    }
}

/// Whether the series would show other columns with a vintage of these, in whatever order.
pub(crate) fn changes_columns(baseline: Baseline, columns: &[VintageColumn]) -> bool {
    let symbol = baseline.symbol;
    symbol.would_show_others(baseline.mode, baseline.before, columns)
}

/// Whether a frame with these columns is news, although it changes no row.
pub(crate) fn brings_columns(
    reader: Reader,
    baseline: Baseline,
    frame: &Frame,
    columns: &[VintageColumn],
) -> Result<bool> {
    Ok(changes_columns(baseline, columns)
        || (!baseline.reconstructed && changes_witnessed(reader, baseline, frame)?))
}
