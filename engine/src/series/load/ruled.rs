//! A load with a rule in place of an as_of.
//!
//! Each row is dated first. Then two passes write them as further vintages: one those that the rule
//! dates, as reconstructed, and one those that are known from the fetch, as witnessed.

use vintagedb_format::log::Record;

use super::dating::{Dater, Dating};
use super::fetches::Fetches;
use super::intake::Intake;
use super::pass::LoadPass;
use super::rounds::SYMBOL_WORK;
use super::rows::LoadRows;
use super::sort::Sorter;
use super::vintages::{SortedLoad, about_symbol};
use crate::schema::{LibraryEntry, Mode, Recorder, Tie};
use crate::series::ids::ranges_of_equals;
use crate::series::options::{LoadOptions, LoadReceipt, VintageOptions};
use crate::series::reader::Reader;
use crate::series::write::Terms;
use crate::time::check_not_future;
use crate::{Known, Result, Time, Warning, interrupt, machine};

/// Refuses what does not go with a rule, or goes only with one.
pub(super) fn check_options(library: &LibraryEntry, options: &LoadOptions) -> Result<()> {
    let given = options.vintage.as_ref();
    let refusal = match options.known {
        None if options.backfill => {
            "backfill is for a load with a rule; give known, or leave it out"
        }
        None => return Ok(()),
        Some(_) if options.as_of_column.is_some() || given.is_some_and(|it| it.as_of.is_some()) => {
            "known gives each row its as_of; leave out either known, or the as_of and its column"
        }
        Some(_) if given.is_some_and(|it| it.force) => {
            "force would date a revision back, which known never does; leave it out, or revert \
             the earlier load"
        }
        Some(_) if given.is_some_and(|it| it.metadata.is_some()) => {
            "metadata is kept with one vintage, and known makes many; set it for the symbol or the library"
        }
        Some(_) if library.mode == Mode::Replace => {
            return Err(invalid!(
                "library {:?} is in replace mode, where each vintage is the whole series, so rows \
                 cannot be known one by one; leave out known, or use a merge library",
                library.name
            ));
        }
        Some(_) => return Ok(()),
    };
    Err(invalid!("{refusal}"))
}

/// Writes a load whose rows are all in the sorter.
pub(super) fn write(
    recorder: &mut dyn Recorder,
    intake: &Intake,
    sorter: Sorter,
    known: &Known,
) -> Result<LoadReceipt> {
    let Terms { library, now, .. } = intake.terms;
    let fetched_at = intake.given.fetched_at.unwrap_or(now);
    check_not_future(fetched_at, now, intake.given.allow_future)
        .map_err(|error| error.within("fetched_at"))?;
    let reader = Reader::new(recorder.state());
    let fetches = Fetches::read(reader, library.id, fetched_at.nanos())?;
    let dater = Dater {
        reader,
        intake,
        schedule: &known.schedule(&intake.times)?,
        fetches: &fetches,
        fetched_at: fetched_at.nanos(),
    };
    let sorted = Sorted::of_all(&dater, sorter)?;
    let receipt = sorted.write(recorder, intake, fetched_at)?;
    // Even a fetch that brings nothing shows that a row which comes later is late.
    let is_news = receipt.written > 0 || !fetches.is_noted(recorder.state())?;
    if intake.rows > 0 && is_news {
        recorder.record(Record::Fetch {
            library: library.name.clone(),
            fetched_at: fetched_at.nanos(),
        })?;
    }
    Ok(receipt)
}

/// What gave the rows of a pass their as_ofs.
#[derive(Clone, Copy, PartialEq)]
enum DatedBy {
    Rule,
    Fetch,
}

fn pass<'a>(intake: &'a Intake<'a>, fetched_at: Time, dated_by: DatedBy) -> LoadPass<'a> {
    let by_rule = dated_by == DatedBy::Rule;
    let given = &intake.given;
    let options = VintageOptions {
        fetched_at: (!intake.terms.library.mode.is_dated_by_fetch()).then_some(fetched_at),
        // A row that the rule dates was never held, and has nothing to take over.
        patch: given.patch && !by_rule,
        reconstructed: by_rule || given.reconstructed,
        is_marked: true,
        as_of_is_date: Some(false),
        ..given.clone()
    };
    LoadPass {
        intake,
        options,
        tie: Tie::LiesOver,
        has_own_as_ofs: true,
        replaces_events: intake.terms.library.mode == Mode::Events && !by_rule,
    }
}

/// The dated rows, on their way to the two passes.
struct Sorted {
    by_rule: Sorter,
    by_fetch: Sorter,
    receipt: LoadReceipt,
    late: Noted,
    dated_back: Noted,
    early: Noted,
}

/// Rows to warn of.
#[derive(Default)]
struct Noted {
    rows: u64,
    /// The symbol and valid_time of one of them.
    first: Option<(u64, Time)>,
}

impl Noted {
    fn add(&mut self, block: &LoadRows, row: usize) {
        let key = block.key(row);
        self.rows += 1;
        self.first
            .get_or_insert((key.symbol, Time::from_nanos(key.valid_time)));
    }

    fn warning(
        &self,
        intake: &Intake,
        make: fn(&str, u64, &str, Time) -> Warning,
    ) -> Option<Warning> {
        let (symbol, time) = self.first?;
        let name = &intake.symbols.names[symbol as usize];
        Some(make(&intake.terms.library.name, self.rows, name, time))
    }
}

impl Sorted {
    fn new(dater: &Dater) -> Self {
        let state = dater.reader.state();
        Self {
            by_rule: Sorter::for_store(state),
            by_fetch: Sorter::for_store(state),
            receipt: LoadReceipt::default(),
            late: Noted::default(),
            dated_back: Noted::default(),
            early: Noted::default(),
        }
    }

    /// Dates all rows of a load. Their sorter is freed before any of them is written.
    fn of_all(dater: &Dater, mut sorter: Sorter) -> Result<Self> {
        let mut sorted = Self::new(dater);
        while let Some(block) = sorter.next_block()? {
            interrupt::check()?;
            sorted.add(dater, block)?;
        }
        Ok(sorted)
    }

    /// Makes the two passes, and warns of how rows were dated.
    fn write(
        self,
        recorder: &mut dyn Recorder,
        intake: &Intake,
        fetched_at: Time,
    ) -> Result<LoadReceipt> {
        let mut receipt = self.receipt;
        let mut write = |sorter, dated_by| {
            SortedLoad::new(&pass(intake, fetched_at, dated_by), sorter).write(recorder)
        };
        receipt += write(self.by_rule, DatedBy::Rule)?;
        let by_fetch = write(self.by_fetch, DatedBy::Fetch)?;
        let has_rows_by_fetch = by_fetch.written > 0;
        receipt += by_fetch;

        let library = &intake.terms.library.name;
        let of_date = Warning::of_fetch_date(library, fetched_at, intake.given.as_of_is_date);
        let warnings = [
            of_date.filter(|_| has_rows_by_fetch),
            self.late.warning(intake, Warning::late_rows),
            self.dated_back.warning(intake, Warning::rows_dated_back),
            self.early.warning(intake, Warning::rows_known_early),
        ];
        for warning in warnings.into_iter().flatten() {
            recorder.warn(warning);
        }
        Ok(receipt)
    }

    /// Dates some rows, which are in order of symbol and id.
    fn add(&mut self, dater: &Dater, block: LoadRows) -> Result<()> {
        let mut as_ofs = machine::zeroed(block.len())?;
        let datings = date_by_symbol(dater, block.clone(), &mut as_ofs)?;
        let is_by_rule = |all: bool, dating: &Dating| all & (*dating == Dating::ByRule);
        if datings.iter().flatten().fold(true, is_by_rule) {
            return self.by_rule.add(block.with_as_ofs(as_ofs));
        }
        let mut start = 0;
        for own in &datings {
            self.count_unchanged(own, &as_ofs[start..start + own.len()]);
            start += own.len();
        }
        let mut by_rule = Vec::new();
        let mut by_fetch = Vec::new();
        for (row, dating) in datings.into_iter().flatten().enumerate() {
            match dating {
                Dating::ByRule | Dating::DatedBack | Dating::Early => by_rule.push(row),
                Dating::ByFetch | Dating::Late => {
                    as_ofs[row] = dater.fetched_at;
                    by_fetch.push(row);
                }
                Dating::Held => {}
                Dating::Superseded => self.receipt.duplicates_dropped += 1,
            }
            match dating {
                Dating::Late => self.late.add(&block, row),
                Dating::DatedBack => self.dated_back.add(&block, row),
                Dating::Early => self.early.add(&block, row),
                _ => {}
            }
        }
        let block = block.with_as_ofs(as_ofs);
        for (sorter, rows) in [(&mut self.by_rule, by_rule), (&mut self.by_fetch, by_fetch)] {
            if !rows.is_empty() {
                sorter.add(block.take(&rows)?)?;
            }
        }
        Ok(())
    }

    /// Counts each time of the rule whose rows are all held as a vintage that changes nothing.
    fn count_unchanged(&mut self, datings: &[Dating], rule_times: &[i64]) {
        if !datings.contains(&Dating::Held) {
            return;
        }
        let is_news = |dating: &Dating| !matches!(dating, Dating::Held | Dating::Superseded);
        let vintages = ranges_of_equals(rule_times);
        let unchanged = vintages.filter(|rows| !datings[rows.clone()].iter().any(is_news));
        self.receipt.unchanged += unchanged.count() as u64;
    }
}

/// Fills in the rule's time for each row, and returns the datings of each symbol's.
fn date_by_symbol(
    dater: &Dater,
    mut rest: LoadRows,
    mut rule_times: &mut [i64],
) -> Result<Vec<Vec<Dating>>> {
    let work = rest.values();
    let mut symbols = Vec::new();
    while !rest.is_empty() {
        let symbol = rest.key(0).symbol;
        let rows = rest.take_while(|key| key.symbol == symbol);
        let own_times = rule_times.split_off_mut(..rows.len()).unwrap_or_default();
        symbols.push((rows, own_times));
    }
    let work = work + symbols.len() * SYMBOL_WORK;
    machine::map(symbols, work, |(rows, rule_times)| {
        let first = rows.key(0);
        let name = &dater.intake.symbols.names[first.symbol as usize];
        let dated = dater.date(name, &rows, rule_times);
        dated.map_err(|error| about_symbol(error, name, first.number))
    })
}
