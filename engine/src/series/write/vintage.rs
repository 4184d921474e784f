//! Deciding what becomes of a vintage: it exists, it changes nothing, or it is recorded.

use std::iter::{empty, once};

use vintagedb_format::log::{Record, Vintage};

use super::assessment::{Assessment, Purpose};
use super::compare::Baseline;
use super::slips::Findings;
use super::submission::{Clocks, Submission};
use crate::error::Remedy;
use crate::schema::{LibraryEntry, Mode, NEWEST, Place, Recorder, Symbol, Tie, Tip, VintageEntry};
use crate::series::frame::Frame;
use crate::series::options::{Outcome, Receipt, VintageOptions};
use crate::series::reader::Reader;
use crate::{ErrorKind, Result};

/// The frames that follow a vintage's first, each with later rows than the one before.
type LaterFrames<'a> = &'a mut dyn Iterator<Item = Result<Frame>>;

/// Writes a vintage that comes as one frame.
pub(crate) fn write_frame(
    recorder: &mut dyn Recorder,
    library: &LibraryEntry,
    name: &str,
    frame: Frame,
    options: &VintageOptions,
) -> Result<Receipt> {
    let now = recorder.stamp()?;
    let submission = Submission {
        library,
        name,
        options,
        tie: Tie::of(library.mode),
        now,
    };
    write_frames(recorder, submission, frame, &mut empty())
}

/// Writes a vintage whose first frame is followed by others.
pub(crate) fn write_frames(
    recorder: &mut dyn Recorder,
    submission: Submission,
    first: Frame,
    rest: LaterFrames,
) -> Result<Receipt> {
    let clocks = submission.check()?;
    let reader = Reader::new(recorder.state());
    let symbol = reader.find_symbol(submission.library, submission.name, NEWEST)?;
    let symbol = symbol.unwrap_or_default();
    let tip = reader.tip(symbol.id)?;
    let vintage = NewVintage {
        submission,
        clocks,
        symbol,
        tip,
    };
    match &vintage.find_existing(reader)?[..] {
        [] => vintage.write(recorder, first, rest),
        existing => vintage.compare_with(recorder, existing, first, rest),
    }
}

/// The record that starts a vintage.
pub(crate) fn vintage_record(vintage: Vintage, tie: Tie) -> Record {
    if tie == Tie::of(vintage.mode.into()) {
        Record::Vintage(vintage)
    } else {
        Record::FurtherVintage(vintage)
    }
}

/// A vintage that passed the checks, and its symbol as the store has it.
struct NewVintage<'a> {
    submission: Submission<'a>,
    clocks: Clocks,
    symbol: Symbol,
    tip: Tip,
}

impl NewVintage<'_> {
    fn mode(&self) -> Mode {
        self.submission.library.mode
    }

    /// The bound that takes in the vintages at its as_of.
    fn through(&self) -> Place {
        Place::after(self.clocks.as_of.nanos())
    }

    /// The stored vintages with its as_of, where they keep it from being written.
    fn find_existing(&self, reader: Reader) -> Result<Vec<VintageEntry>> {
        let before = Place::before(self.clocks.as_of.nanos());
        let is_later_than_all = self.tip.newest < Some(before);
        let Submission { tie, options, .. } = self.submission;
        if is_later_than_all || tie == Tie::LiesOver || options.force {
            return Ok(Vec::new());
        }
        reader.live_vintages(self.symbol.id, before, self.through(), NEWEST)
    }

    /// Writes nothing, and tells whether the frames are other than the vintages that exist.
    fn compare_with(
        &self,
        recorder: &mut dyn Recorder,
        existing: &[VintageEntry],
        first: Frame,
        rest: LaterFrames,
    ) -> Result<Receipt> {
        // As if reconstructed, so that only the values decide.
        let baseline = Baseline {
            mode: self.mode(),
            symbol: &self.symbol,
            before: self.through(),
            reconstructed: true,
        };
        let mut receipt = Receipt {
            outcome: Outcome::Exists,
            version: existing.last().map(|vintage| vintage.place.version),
            commit: None,
            rows_changed: 0,
            duplicates_dropped: first.duplicates_dropped as u64,
            differs: true,
        };
        let frames = once(Ok(first)).chain(rest);
        let findings = Findings::default();
        let assessment = match Assessment::new(recorder, baseline, frames, Purpose::Trial, findings)
        {
            Ok(assessment) => assessment,
            // A frame that does not even fit the symbol differs.
            Err(error) if error.kind() == ErrorKind::InvalidInput => return Ok(receipt),
            Err(error) => return Err(error),
        };
        let rows_stated: u64 = existing.iter().map(VintageEntry::rows_stated).sum();
        let states_other_rows = self.mode() == Mode::Merge && assessment.rows_stated != rows_stated;
        receipt.differs = assessment.changes_series || states_other_rows;
        receipt.duplicates_dropped = assessment.duplicates_dropped;
        Ok(receipt)
    }

    /// Records the vintage, unless it changes nothing.
    fn write(
        &self,
        recorder: &mut dyn Recorder,
        mut first: Frame,
        rest: LaterFrames,
    ) -> Result<Receipt> {
        let options = self.submission.options;
        if first.is_empty() && !options.force {
            self.check_may_be_empty()?;
            first.columns.clear();
        }
        let baseline = Baseline {
            mode: self.mode(),
            symbol: &self.symbol,
            before: Place::under(self.submission.tie, self.clocks.as_of.nanos()),
            reconstructed: options.reconstructed,
        };
        let frames = once(Ok(first)).chain(rest);
        let findings = Findings::new(self.submission, &self.tip);
        let assessment = Assessment::new(recorder, baseline, frames, Purpose::Store, findings)?;

        if let Some(warning) = assessment.findings.hidden(self.submission) {
            recorder.warn(warning);
        }
        if !assessment.changes_series && !options.force {
            return self.unchanged(Reader::new(recorder.state()), &assessment);
        }
        for warning in assessment.findings.warnings(self.submission) {
            recorder.warn(warning);
        }
        if self.clocks.as_of == self.submission.now {
            recorder.check_clock(self.submission.now);
        }
        self.record(recorder, assessment)
    }

    fn check_may_be_empty(&self) -> Result<()> {
        if self.mode() != Mode::Replace {
            return Ok(());
        }
        let error = invalid!(
            "an empty frame would hide the whole series {:?} in replace mode; set force if that \
             is meant",
            self.submission.name
        );
        Err(error.with_remedies(&[Remedy::Force]))
    }

    fn unchanged(&self, reader: Reader, assessment: &Assessment) -> Result<Receipt> {
        let in_effect =
            reader.last_live_vintage(self.symbol.id, Place::FIRST, self.through(), NEWEST)?;
        Ok(Receipt {
            outcome: Outcome::Unchanged,
            version: in_effect.map(|vintage| vintage.place.version),
            commit: None,
            rows_changed: 0,
            duplicates_dropped: assessment.duplicates_dropped,
            differs: false,
        })
    }

    fn record(&self, recorder: &mut dyn Recorder, assessment: Assessment) -> Result<Receipt> {
        let Submission {
            library,
            name,
            options,
            tie,
            ..
        } = self.submission;
        let vintage = Vintage {
            library: library.name.clone(),
            mode: library.mode.into(),
            symbol: name.into(),
            version: self.tip.next_version,
            follows: self.tip.commit,
            as_of: self.clocks.as_of.nanos(),
            fetched_at: self.clocks.fetched_at.nanos(),
            reconstructed: options.reconstructed,
            source: options.source.clone(),
            source_url: options.source_url.clone(),
            columns: assessment.columns,
        };
        recorder.record(vintage_record(vintage, tie))?;
        for rows in assessment.records {
            recorder.record(Record::Rows(rows))?;
        }
        Ok(Receipt {
            outcome: Outcome::Written,
            version: Some(self.tip.next_version),
            commit: Some(recorder.state().next_commit()),
            rows_changed: assessment.rows_changed,
            duplicates_dropped: assessment.duplicates_dropped,
            differs: false,
        })
    }
}
