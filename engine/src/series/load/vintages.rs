//! Writing a load's sorted rows, one vintage after another.

use vintagedb_format::{Ids, RowId};

use super::pass::LoadPass;
use super::plan::{Plan, Planner};
use super::provenance::{self, Carried};
use super::rounds::{Round, plan_round, symbols_in_frame, take_round};
use super::rows::LoadRows;
use super::sort::{Portion, Sorter};
use crate::schema::{Mode, Recorder, Span, Tie};
use crate::series::clears::Cleared;
use crate::series::frame::Frame;
use crate::series::given_columns::GivenColumns;
use crate::series::options::{LoadReceipt, Outcome, Receipt, VintageOptions};
use crate::series::reader::Reader;
use crate::series::write::{Submission, given_as_of, replacing_held_events, write_frames};
use crate::{Error, ErrorKind, Result, interrupt, machine};

/// A load whose batches are all taken in.
pub(super) struct SortedLoad<'a> {
    pass: &'a LoadPass<'a>,
    sorter: Sorter,
    receipt: LoadReceipt,
    rows_done: usize,
    /// Whether the vintage that is being written has more portions.
    has_more: bool,
    /// The last valid_time that its frames so far speak for.
    reached: i64,
}

/// A refusal with the symbol that it is about, and this row unless it names its own.
pub(super) fn about_symbol(error: Error, name: &str, row: u64) -> Error {
    if error.kind() != ErrorKind::InvalidInput {
        return error;
    }
    let row = error.row().unwrap_or(row as usize);
    error.within(format_args!("symbol {name:?}")).at_row(row)
}

impl<'a> SortedLoad<'a> {
    pub fn new(pass: &'a LoadPass<'a>, sorter: Sorter) -> Self {
        Self {
            pass,
            sorter,
            receipt: LoadReceipt::default(),
            rows_done: 0,
            has_more: false,
            reached: i64::MIN,
        }
    }

    /// Writes all vintages.
    pub fn write(mut self, recorder: &mut dyn Recorder) -> Result<LoadReceipt> {
        let may_bundle = self.pass.can_bundle() && recorder.format()? > 1;
        let in_frame = symbols_in_frame(self.pass.symbols_in_load()) as u64;
        let mut round = None;
        loop {
            if may_bundle {
                self.write_rounds(recorder)?;
            }
            let Some(first) = self.sorter.next()? else {
                break;
            };
            // Vintages that are in no round end their frames as often.
            let own_round = first.rows.key(0).symbol / in_frame;
            if round.replace(own_round).is_some_and(|it| it != own_round) {
                recorder.end_frame()?;
            }
            self.write_singly(recorder, &first)?;
        }
        let LoadPass {
            intake, options, ..
        } = self.pass;
        let is_known_now =
            !self.pass.has_own_as_ofs && given_as_of(self.pass.mode(), options).is_none();
        if is_known_now && self.receipt.written > 0 {
            recorder.check_clock(intake.terms.now);
        }
        Ok(self.receipt)
    }

    /// Writes rounds for as long as whole vintages come next.
    fn write_rounds(&mut self, recorder: &mut dyn Recorder) -> Result<()> {
        let pass = self.pass;
        let symbol_of = |rows: &LoadRows| rows.key(0).symbol;
        let mut planned = Vec::new();
        let mut last_symbol = None;
        loop {
            let next = take_round(pass, &mut self.sorter)?;
            // A symbol's rows are planned only once all its earlier ones are recorded.
            if next.is_empty() || next.first().map(symbol_of) == last_symbol {
                self.record_round(recorder, std::mem::take(&mut planned))?;
            }
            if next.is_empty() {
                return Ok(());
            }
            last_symbol = next.last().map(symbol_of);
            let state = recorder.state().clone();
            let plan = move || plan_round(pass, &state, next);
            planned = match planned.is_empty() {
                true => plan()?,
                false => machine::meanwhile(plan, || self.record_round(recorder, planned))?,
            };
        }
    }

    fn record_round(
        &mut self,
        recorder: &mut dyn Recorder,
        planned: Vec<(Plan, LoadRows)>,
    ) -> Result<()> {
        if planned.is_empty() {
            return Ok(());
        }
        interrupt::progress(self.rows_done, self.pass.intake.rows)?;
        let mut round = Round::new(self.pass);
        for (mut plan, mut rest) in planned {
            loop {
                self.carry_out(recorder, &mut round, plan)?;
                if rest.is_empty() {
                    break;
                }
                // The symbol's later vintages are compared with what was just written.
                round.flush(recorder)?;
                plan = Planner::new(Reader::new(recorder.state()), self.pass).plan(&mut rest)?;
            }
        }
        round.finish(recorder)
    }

    fn carry_out(
        &mut self,
        recorder: &mut dyn Recorder,
        round: &mut Round,
        plan: Plan,
    ) -> Result<()> {
        match plan {
            Plan::Bundled(bundled) => {
                self.rows_done += bundled.rows;
                self.receipt += round.record(recorder, *bundled)?;
            }
            Plan::Singly(mut rest) => {
                while !rest.is_empty() {
                    let first = rest.key(0);
                    let rows = rest.take_while(|key| key.shares_vintage(first));
                    self.write_singly(
                        recorder,
                        &Portion {
                            rows,
                            is_last: true,
                        },
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Writes the vintage that starts with a portion. A refusal names its symbol and a row.
    fn write_singly(&mut self, recorder: &mut dyn Recorder, first: &Portion) -> Result<()> {
        interrupt::progress(self.rows_done, self.pass.intake.rows)?;
        let key = first.rows.key(0);
        let written = self.write_versions(recorder, first);
        written.map_err(|error| about_symbol(error, self.pass.name(key.symbol), key.number))
    }

    /// Writes the rows of one symbol and as_of: one vintage, unless they come from a history that
    /// has further ones at that as_of.
    fn write_versions(&mut self, recorder: &mut dyn Recorder, first: &Portion) -> Result<()> {
        let tied_as_ofs = &self.pass.intake.options.tied_as_ofs;
        let has_format_2 = recorder.format()? > 1;
        let is_tied = has_format_2 && tied_as_ofs.contains(&first.rows.key(0).as_of);
        if !first.is_last && (is_tied || self.has_several_origins(first)) {
            let whole = self.with_other_portions(first)?;
            return self.write_versions(recorder, &whole);
        }
        let has_further = matches!(self.pass.mode(), Mode::Merge | Mode::Events) && has_format_2;
        // Bars of one instant become one vintage, unless that would blur where they came from.
        let would_blur = self.pass.mode() == Mode::Degenerate && self.has_several_origins(first);
        let may_be_several = first.is_last && (is_tied || has_further || would_blur);
        let carried = self.pass.carried_by(&first.rows).filter(|_| may_be_several);
        let versions = carried
            .map(|it| it.rows_by_version(0..first.rows.len()))
            .unwrap_or_default();
        let mut tie = self.pass.tie;
        if versions.len() < 2 {
            let receipt = self.write_vintage(recorder, first, tie)?;
            self.receipt.count(&receipt);
            return Ok(());
        }
        for (done, rows) in versions.iter().enumerate() {
            let portion = Portion {
                rows: first.rows.take(rows)?,
                is_last: true,
            };
            let receipt = self.write_vintage(recorder, &portion, tie)?;
            if receipt.outcome == Outcome::Exists {
                self.receipt.existing += (versions.len() - done) as u64;
                break;
            }
            self.receipt.count(&receipt);
            tie = Tie::LiesOver;
        }
        Ok(())
    }

    fn has_several_origins(&self, portion: &Portion) -> bool {
        let carried = self.pass.carried_by(&portion.rows);
        carried.is_some_and(|it| !it.have_one_origin())
    }

    /// All rows of the symbol and as_of that a portion starts.
    fn with_other_portions(&mut self, first: &Portion) -> Result<Portion> {
        let mut all = vec![first.rows.clone()];
        while let Some(Portion { rows, is_last }) = self.sorter.next()? {
            all.push(rows);
            if is_last {
                break;
            }
        }
        Ok(Portion {
            rows: LoadRows::sorted(all)?,
            is_last: true,
        })
    }

    fn write_vintage(
        &mut self,
        recorder: &mut dyn Recorder,
        first: &Portion,
        tie: Tie,
    ) -> Result<Receipt> {
        self.count(first);
        let options = self.options_of(&first.rows)?;
        let pass = self.pass;
        let state = pass.replaces_events.then(|| recorder.state().clone());
        let submission = Submission {
            tie,
            ..pass.submission(first.rows.key(0).symbol, &options)
        };
        let completed = |frame| match &state {
            Some(state) => replacing_held_events(Reader::new(state), submission, frame),
            None => Ok(frame),
        };
        let mut frame = completed(self.frame_of(&first.rows)?)?;
        self.reached = last_time_of(first);
        frame.reach.last = RowId::last_at(self.reached);
        let mut rest = std::iter::from_fn(|| self.next_frame(&options).transpose())
            .map(|frame| completed(frame?));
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
        interrupt::progress(self.rows_done, self.pass.intake.rows)?;
        let own_options = self.options_of(&portion.rows)?;
        let mut frame = self.frame_of(&portion.rows)?;
        if !provenance::agree(&own_options, options) || self.has_several_origins(&portion) {
            let row = portion.rows.numbers()[0] as usize;
            return Err(provenance::disagreement().at_row(row));
        }
        frame.reach = Span::of_times(self.reached + 1, last_time_of(&portion));
        self.reached = frame.reach.last.time;
        Ok(Some(frame))
    }

    fn count(&mut self, portion: &Portion) {
        self.has_more = !portion.is_last;
        self.rows_done += portion.rows.len();
    }

    /// The options of the vintage that some rows belong to.
    fn options_of(&self, rows: &LoadRows) -> Result<VintageOptions> {
        let options = self.pass.options_of(rows)?;
        Ok(self.pass.dated(options, rows.key(0).as_of))
    }

    /// Some sorted rows of one vintage as a frame.
    fn frame_of(&self, rows: &LoadRows) -> Result<Frame> {
        let values = self.pass.values_of(rows)?;
        let frame = match self
            .pass
            .carried_by(rows)
            .filter(|carried| carried.retracted.is_some())
        {
            Some(carried) => self.frame_of_history(rows.ids().get(), &values, &carried)?,
            None => Frame::whole(rows.ids(), values),
        };
        Ok(frame.numbered(&rows.numbers()))
    }

    fn frame_of_history(
        &self,
        ids: Ids,
        values: &GivenColumns,
        carried: &Carried,
    ) -> Result<Frame> {
        let mut frame = Frame::of_rows(ids, values, |row| carried.is_retracted(row));
        match self.pass.mode() {
            Mode::Merge => {}
            Mode::Degenerate if frame.retracted.is_empty() => {}
            // Events are only ever removed with all others of their time.
            Mode::Events => {
                frame.cleared = Cleared::times(std::mem::take(&mut frame.retracted).into_parts().0)
            }
            Mode::Replace if self.pass.intake.terms.library.is_table => frame.is_change = true,
            Mode::Replace | Mode::Degenerate => {
                return Err(invalid!(
                    "a history with a \"retracted\" column lists changes only; load it into a merge library"
                ));
            }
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
