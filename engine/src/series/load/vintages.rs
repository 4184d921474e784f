//! Writing a load's sorted rows, one vintage after another.

use vintagedb_format::Column;

use super::intake::Intake;
use super::keyed::KeyedRows;
use super::provenance::{self, Carried};
use super::sort::{Portion, Sorter};
use crate::schema::{Mode, Recorder};
use crate::series::frame::{Frame, GivenColumns};
use crate::series::options::{Receipt, VintageOptions};
use crate::series::write::{Submission, write_frames};
use crate::{ErrorKind, Result, Time, interrupt};

/// A load whose batches are all taken in.
pub(super) struct SortedLoad<'a> {
    intake: &'a Intake<'a>,
    sorter: Sorter,
    rows_done: usize,
    /// Whether the vintage that is being written has more portions.
    has_more: bool,
    /// The last valid_time that its frames so far speak for.
    reached: i64,
}

impl<'a> SortedLoad<'a> {
    pub fn new(intake: &'a Intake<'a>, sorter: Sorter) -> Self {
        Self {
            intake,
            sorter,
            rows_done: 0,
            has_more: false,
            reached: i64::MIN,
        }
    }

    /// Writes the next vintage, if there is one. A refusal names its symbol and one of its rows.
    pub fn write_next(&mut self, recorder: &mut dyn Recorder) -> Result<Option<Receipt>> {
        let Some(first) = self.sorter.next()? else {
            return Ok(None);
        };
        interrupt::progress(self.rows_done, self.intake.rows)?;
        let key = first.rows.key(0);
        let name = &self.intake.symbols.names[key.symbol as usize];
        match self.write_vintage(recorder, name, &first) {
            Ok(receipt) => Ok(Some(receipt)),
            Err(error) if error.kind() == ErrorKind::InvalidInput => {
                let row = error.row().unwrap_or(key.number as usize);
                Err(error.within(format_args!("symbol {name:?}")).at_row(row))
            }
            Err(error) => Err(error),
        }
    }

    fn write_vintage(
        &mut self,
        recorder: &mut dyn Recorder,
        name: &str,
        first: &Portion,
    ) -> Result<Receipt> {
        self.count(first);
        let options = self.options_of(&first.rows)?;
        let mut frame = self.frame_of(&first.rows)?;
        self.reached = last_time_of(first);
        frame.reach.last = self.reached;

        let submission = Submission {
            library: self.intake.library,
            name,
            options: &options,
            now: self.intake.now,
        };
        let mut rest = std::iter::from_fn(|| self.next_frame(&options).transpose());
        let receipt = write_frames(recorder, submission, frame, &mut rest)?;
        // A vintage that exists is compared only until it differs.
        for unread in rest {
            unread?;
        }
        Ok(receipt)
    }

    /// The next frame of the vintage that is being written with these options.
    fn next_frame(&mut self, options: &VintageOptions) -> Result<Option<Frame>> {
        if !self.has_more {
            return Ok(None);
        }
        let Some(portion) = self.sorter.next()? else {
            return Ok(None);
        };
        self.count(&portion);
        interrupt::progress(self.rows_done, self.intake.rows)?;
        let own_options = self.options_of(&portion.rows)?;
        let mut frame = self.frame_of(&portion.rows)?;
        if self.intake.library.mode != Mode::Degenerate && !provenance::agree(&own_options, options)
        {
            let row = portion.rows.numbers()[0] as usize;
            return Err(provenance::disagreement().at_row(row));
        }
        frame.reach.first = self.reached + 1;
        self.reached = last_time_of(&portion);
        frame.reach.last = self.reached;
        Ok(Some(frame))
    }

    fn count(&mut self, portion: &Portion) {
        self.has_more = !portion.is_last;
        self.rows_done += portion.rows.len();
    }

    fn carried_by<'r>(&self, rows: &'r KeyedRows) -> Option<Carried<'r>> {
        Carried::new(&rows.payload()[self.intake.value_names.len()..])
    }

    /// The options of the vintage that some rows belong to.
    fn options_of(&self, rows: &KeyedRows) -> Result<VintageOptions> {
        let intake = self.intake;
        let carried = self.carried_by(rows);
        let mut options = match &carried {
            Some(carried) => carried.options(rows.numbers(), intake.library.mode, &intake.given)?,
            None => intake.given.clone(),
        };
        if intake.options.as_of_column.is_some() || carried.is_some() {
            options.as_of = Some(Time::from_nanos(rows.key(0).as_of));
            options.as_of_is_date = Some(intake.has_dates);
        }
        Ok(options)
    }

    /// Some sorted rows of one vintage as a frame.
    fn frame_of(&self, rows: &KeyedRows) -> Result<Frame> {
        let names = self.intake.value_names.iter().cloned();
        let values = GivenColumns(names.zip(rows.payload().iter().cloned()).collect());
        let frame = match self.carried_by(rows).and_then(|carried| carried.retracted) {
            Some(retracted) => self.frame_of_history(&rows.times(), &values, retracted)?,
            None => Frame::whole(rows.times(), values),
        };
        Ok(frame.numbered(rows.numbers()))
    }

    fn frame_of_history(
        &self,
        times: &[i64],
        values: &GivenColumns,
        retracted: &Column,
    ) -> Result<Frame> {
        let frame = Frame::of_rows(times, values, |row| provenance::is_set(retracted, row));
        let fits_mode = match self.intake.library.mode {
            Mode::Merge => true,
            Mode::Degenerate => frame.retracted.is_empty(),
            Mode::Replace => false,
        };
        if !fits_mode {
            return Err(invalid!(
                "a history with a \"retracted\" column lists changes only; load it into a merge \
                 library"
            ));
        }
        Ok(frame)
    }
}

/// The last valid_time that a portion speaks for.
fn last_time_of(portion: &Portion) -> i64 {
    if portion.is_last {
        i64::MAX
    } else {
        portion.rows.last_key().valid_time
    }
}
