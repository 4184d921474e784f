//! Deciding what becomes of a vintage: it exists, it changes nothing, or it is recorded.

use std::iter::{empty, once};

use vintagedb_format::log::{Record, Vintage};

use super::assessment::{Assessment, Purpose};
use super::checks::check_new_keys;
use super::events::{RepeatCheck, check_not_dated_back, overwritten_by};
use super::held_keys::HeldKeys;
use super::patch::patch;
use super::slips::Findings;
use super::submission::{Clocks, Submission};
use crate::error::Remedy;
use crate::schema::{Mode, NEWEST, Place, Recorder, Symbol, Tie, Tip, VintageEntry};
use crate::series::baseline::Baseline;
use crate::series::frame::Frame;
use crate::series::metadata::to_json;
use crate::series::options::{Outcome, Receipt, VintageOptions};
use crate::series::reader::Reader;
use crate::{ErrorKind, Result};

/// The frames that follow a vintage's first, each with later rows than the one before.
type LaterFrames<'a> = &'a mut dyn Iterator<Item = Result<Frame>>;

/// Writes a vintage that comes as one frame.
pub(crate) fn write_frame(
    recorder: &mut dyn Recorder,
    submission: Submission,
    frame: Frame,
) -> Result<Receipt> {
    let reader = Reader::new(recorder.state());
    let vintage = NewVintage::read(reader, submission)?;
    if vintage.mode() == Mode::Events {
        let mut check = RepeatCheck::new(
            reader,
            &vintage.symbol,
            vintage.clocks.as_of.nanos(),
            submission.options,
        );
        check.add(frame.clone())?;
        if check.is_repeat() && vintage.is_kept_unchanged(reader)? {
            return note_pull(recorder, submission);
        } else if check.is_repeat() {
            return vintage.unchanged(reader, &Assessment::default());
        }
    }
    vintage.decide(recorder, frame, &mut empty())
}

/// Writes a vintage whose first frame is followed by others. Events are stored even if they are held.
pub(crate) fn write_frames(
    recorder: &mut dyn Recorder,
    submission: Submission,
    first: Frame,
    rest: LaterFrames,
) -> Result<Receipt> {
    NewVintage::read(Reader::new(recorder.state()), submission)?.decide(recorder, first, rest)
}

/// Records the keys that a vintage brings. That vintage has to follow.
pub(crate) fn record_keys(recorder: &mut dyn Recorder, submission: Submission) -> Result<()> {
    let Some(keys) = submission.keys else {
        return Ok(());
    };
    check_new_keys(submission, keys)?;
    keys.record(recorder, submission.library, submission.name)
}

/// Writes a vintage without rows if the library keeps pulls that bring nothing new, for a pull whose
/// rows cannot be stated again.
pub(crate) fn note_pull(recorder: &mut dyn Recorder, submission: Submission) -> Result<Receipt> {
    let options = VintageOptions {
        overwrite: false,
        patch: false,
        ..submission.options.clone()
    };
    let submission = Submission {
        options: &options,
        keys: None,
        ..submission
    };
    write_frames(recorder, submission, Frame::empty(), &mut empty())
}

/// The record that starts a vintage.
pub(crate) fn vintage_record(vintage: Vintage, tie: Tie) -> Record {
    if tie == Tie::of(vintage.mode.into()) {
        Record::Vintage(vintage)
    } else {
        Record::FurtherVintage(vintage)
    }
}

/// Whether some rows of a frame may be stored beside the vintages that have its as_of.
fn may_bring_keys(submission: Submission, frame: &Frame) -> bool {
    submission.library.has_keys()
        && submission.library.mode == Mode::Merge
        && frame.cleared.span().is_none()
}

/// A vintage that passed the checks, and its symbol as the store has it.
#[derive(Clone)]
struct NewVintage<'a> {
    submission: Submission<'a>,
    clocks: Clocks,
    symbol: Symbol,
    tip: Tip,
}

impl<'a> NewVintage<'a> {
    fn read(reader: Reader, submission: Submission<'a>) -> Result<Self> {
        let clocks = submission.check()?;
        let symbol = reader
            .find_symbol(submission.library, submission.name, NEWEST)?
            .unwrap_or_default();
        let tip = reader.tip(symbol.id)?;
        Ok(Self {
            submission,
            clocks,
            symbol,
            tip,
        })
    }

    fn decide(
        &self,
        recorder: &mut dyn Recorder,
        first: Frame,
        rest: LaterFrames,
    ) -> Result<Receipt> {
        let existing = self.find_existing(Reader::new(recorder.state()))?;
        // A copy of the state makes the changes that follow dearer, so it is taken only if needed.
        let VintageOptions {
            patch, overwrite, ..
        } = self.submission.options;
        let state = (*patch || *overwrite).then(|| recorder.state().clone());
        let prepared = |frame: Frame| {
            self.check_duplicates(&frame)?;
            match &state {
                Some(state) => self.completed(Reader::new(state), frame),
                None => Ok(frame),
            }
        };
        let first = prepared(first)?;
        let rest = &mut rest.map(|frame| prepared(frame?));
        if existing.is_empty() {
            self.write(recorder, first, rest)
        } else if may_bring_keys(self.submission, &first) {
            self.write_new_keys(recorder, &existing, first, rest)
        } else {
            self.compare_with(recorder, &existing, first, rest)
        }
    }

    fn mode(&self) -> Mode {
        self.submission.library.mode
    }

    /// The bound that takes in the vintages at its as_of.
    fn through(&self) -> Place {
        Place::after(self.clocks.as_of.nanos())
    }

    /// The series with the vintages at its as_of. As if reconstructed, so that only the values decide.
    fn as_known(&self) -> Baseline<'_> {
        Baseline {
            before: self.through(),
            ..Baseline::latest(self.mode(), &self.symbol)
        }
    }

    fn check_duplicates(&self, frame: &Frame) -> Result<()> {
        match frame.first_duplicate {
            Some(duplicate) if self.submission.refuses_duplicates() => {
                self.submission.refuse(duplicate)
            }
            _ => Ok(()),
        }
    }

    /// One of its frames, with what a patch or an overwrite adds to it.
    fn completed(&self, reader: Reader, mut frame: Frame) -> Result<Frame> {
        let options = self.submission.options;
        if options.patch {
            patch(reader, self.as_known(), &mut frame)?;
        }
        if options.overwrite {
            frame.cleared = overwritten_by(&frame, options);
            if !options.force && self.tip.newest > Some(self.through()) {
                check_not_dated_back(reader, self.as_known(), &frame.cleared)?;
            }
        }
        Ok(frame)
    }

    /// Writes the rows whose keys the existing vintages lack as a further one, and compares the others.
    fn write_new_keys(
        &self,
        recorder: &mut dyn Recorder,
        existing: &[VintageEntry],
        first: Frame,
        rest: LaterFrames,
    ) -> Result<Receipt> {
        let state = recorder.state().clone();
        let mut held = HeldKeys::new(Reader::new(&state), self.as_known(), existing);
        let mut further = self.clone();
        further.submission.tie = Tie::LiesOver;
        let first = held.set_aside(first, self.tip)?;
        let mut rest = rest.map(|frame| held.set_aside(frame?, self.tip));
        let mut receipt = further.write(recorder, first, &mut rest)?;
        receipt.differs = held.differ();
        if receipt.outcome == Outcome::Unchanged && held.were_given() {
            receipt.outcome = Outcome::Exists;
        }
        Ok(receipt)
    }

    /// The stored vintages with its as_of, where they keep it from being written.
    fn find_existing(&self, reader: Reader) -> Result<Vec<VintageEntry>> {
        let before = Place::before(self.clocks.as_of.nanos());
        let is_later_than_all = self.tip.newest < Some(before);
        let Submission { tie, options, .. } = self.submission;
        if is_later_than_all || tie == Tie::LiesOver || options.force {
            return Ok(Vec::new());
        }
        reader
            .live_vintages(self.symbol.id, before, self.through(), NEWEST)
            .collect()
    }

    /// Writes nothing, and tells whether the frames are other than the vintages that exist.
    fn compare_with(
        &self,
        recorder: &mut dyn Recorder,
        existing: &[VintageEntry],
        first: Frame,
        rest: LaterFrames,
    ) -> Result<Receipt> {
        let baseline = self.as_known();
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
        let names_its_rows = self.mode() == Mode::Merge && assessment.cleared.span().is_none();
        let states_other_rows = names_its_rows && assessment.rows_stated != rows_stated;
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
        let metadata = options.metadata.as_ref().map(to_json).transpose()?;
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
        let purpose = Purpose::Store(self.submission);
        let assessment = Assessment::new(recorder, baseline, frames, purpose, findings)?;

        if let Some(warning) = assessment.findings.hidden(self.submission) {
            recorder.warn(warning);
        }
        let reader = Reader::new(recorder.state());
        if !assessment.changes_series && !options.force && !self.is_kept_unchanged(reader)? {
            return self.unchanged(reader, &assessment);
        }
        for warning in assessment.findings.warnings(self.submission) {
            recorder.warn(warning);
        }
        if self.clocks.as_of == self.submission.now {
            recorder.check_clock(self.submission.now);
        }
        let receipt = self.record(recorder, assessment)?;
        if let Some(json) = metadata {
            recorder.record(Record::VintageMetadata { json })?;
        }
        Ok(receipt)
    }

    /// Whether it is stored even if it changes nothing. A second run of one pull is not.
    fn is_kept_unchanged(&self, reader: Reader) -> Result<bool> {
        if !self.submission.settings.keep_unchanged || !self.symbol.exists() {
            return Ok(false);
        }
        let before = Place::before(self.clocks.as_of.nanos());
        let tied = reader.last_live_vintage(self.symbol.id, before, self.through(), NEWEST)?;
        Ok(tied.is_none())
    }

    fn check_may_be_empty(&self) -> Result<()> {
        if self.mode() != Mode::Replace {
            return Ok(());
        }
        let Submission { library, name, .. } = self.submission;
        let whole = match library.is_table {
            true => "table".into(),
            false => format!("series {name:?} in replace mode"),
        };
        let error =
            invalid!("an empty frame would hide the whole {whole}; set force if that is meant");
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
        record_keys(recorder, self.submission)?;
        let vintage = Vintage {
            library: library.name.clone(),
            mode: library.logged_mode(),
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
        for clears in assessment.cleared.records() {
            recorder.record(Record::Clears(clears?))?;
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
