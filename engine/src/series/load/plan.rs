//! Working out the bundles for one symbol's rows. It only reads, so many symbols are planned at once.
//!
//! A plan gives what writing the same vintages one by one would give. Whatever is unusual, a
//! refusal included, is left to that way.

use std::ops::Range;

use vintagedb_format::log::VintageColumn;
use vintagedb_format::{Column, Releases, Stamps};

use super::appended;
use super::compared::Compared;
use super::given::Given;
use super::pass::LoadPass;
use super::provenance::Carried;
use super::rows::LoadRows;
use super::verdicts::{Fate, HeldHistory, Verdict};
use crate::columns::latest_instant;
use crate::schema::{Mode, NEWEST, Place, Symbol, Tip};
use crate::series::baseline::Baseline;
use crate::series::bundles::ReleaseFrame;
use crate::series::held::HeldRows;
use crate::series::ids::ranges_of_equals;
use crate::series::options::LoadReceipt;
use crate::series::reader::Reader;
use crate::series::selection::Question;
use crate::series::write::{brings_columns, dating_warnings, nulled_columns, surely_pass};
use crate::{Result, Time, Tuning, Warning};

/// A plan covers about this many rows at most, which bounds its memory.
const MOST_ROWS: usize = 1 << 18;

/// What to do with the first vintages of one symbol's rows.
pub(super) enum Plan {
    /// Write them one by one.
    Singly(LoadRows),
    Bundled(Box<Bundled>),
}

/// Vintages that are compared, and encoded where they change anything.
pub(super) struct Bundled {
    pub symbol: u64,
    /// How many of the load's rows they have.
    pub rows: usize,
    pub tip: Tip,
    pub heading: BundleHeading,
    pub bundles: Vec<NewBundle>,
    pub receipt: LoadReceipt,
    pub warnings: Vec<Warning>,
}

/// What all vintages of one record have in common.
#[derive(Clone, Default, PartialEq)]
pub(super) struct BundleHeading {
    pub columns: Vec<VintageColumn>,
    pub fetched_at: Option<Time>,
    pub reconstructed: bool,
    pub source: Option<String>,
    pub source_url: Option<String>,
}

pub(super) struct NewBundle {
    pub vintages: u32,
    pub rows: u32,
    pub releases: NewReleases,
}

/// The rows of a bundle that is yet to be recorded.
pub(super) enum NewReleases {
    Encoded {
        changed: Vec<u8>,
        restated: Option<Vec<u8>>,
    },
    /// So few that they are better stored with those of other symbols.
    Few(ReleaseFrame),
}

#[derive(Clone, Copy)]
pub(super) struct Planner<'a> {
    reader: Reader<'a>,
    pass: &'a LoadPass<'a>,
}

/// What comparing the first vintages came to.
enum PlanOutcome {
    /// This many rows are to be written one vintage at a time.
    Singly(usize),
    Done(Box<Compared>),
    /// Every row is new, and has a later id than the one before.
    Appended(Box<Given>),
}

/// Compared vintages, shared out among the bundles that are to hold them.
struct SharedOut {
    given: Given,
    /// The changed rows and the restated ones of each bundle.
    parts: Vec<(ReleaseFrame, Stamps)>,
    receipt: LoadReceipt,
    warnings: Vec<Warning>,
}

impl<'a> Planner<'a> {
    pub fn new(reader: Reader<'a>, pass: &'a LoadPass<'a>) -> Self {
        Self { reader, pass }
    }

    fn tuning(&self) -> &Tuning {
        self.reader.state().tuning()
    }

    /// Takes one or more whole vintages off the front of one symbol's rows, and plans them.
    pub fn plan(&self, rows: &mut LoadRows) -> Result<Plan> {
        match self.pass.carried_by(rows) {
            Some(carried) => self.plan_carrying(rows, &carried),
            None => self.plan_alike(rows),
        }
    }

    /// A bundle has one provenance, so it ends where the rows carry another.
    fn plan_carrying(&self, rows: &mut LoadRows, carried: &Carried) -> Result<Plan> {
        let as_ofs = rows.as_ofs();
        let mut vintages = ranges_of_equals(&as_ofs).peekable();
        let first_len = vintages.peek().map_or(0, |first| first.len());
        let alike = vintages.take_while(|vintage| {
            self.fits_bundle(vintage) && carried.are_like_first(vintage.clone(), self.pass.mode())
        });
        let len = alike.last().map_or(0, |last| last.end);
        if len <= first_len {
            return Ok(Plan::Singly(rows.take_first(first_len)));
        }
        let pass = LoadPass {
            options: self.pass.options_of(&rows.first(first_len))?,
            ..*self.pass
        };
        let mut unplanned = rows.first(len);
        let plan = Planner::new(self.reader, &pass).plan_alike(&mut unplanned)?;
        rows.take_first(len - unplanned.len());
        Ok(plan)
    }

    /// Whether the vintage with these of a symbol's rows is small and early enough for a plan.
    fn fits_bundle(&self, vintage: &Range<usize>) -> bool {
        vintage.len() <= self.tuning().bundled_rows && vintage.start < MOST_ROWS
    }

    /// As [`Self::plan`], where the options of the pass hold for all rows.
    fn plan_alike(&self, rows: &mut LoadRows) -> Result<Plan> {
        let number = rows.key(0).symbol;
        let terms = &self.pass.intake.terms;
        let symbol = self
            .reader
            .find_symbol(terms.library, self.pass.name(number), NEWEST)?;
        let symbol = symbol.unwrap_or_default();
        let tip = self.reader.tip(symbol.id)?;
        let shared = match self.compare(rows, &symbol, tip)? {
            PlanOutcome::Singly(len) => return Ok(Plan::Singly(rows.take_first(len))),
            PlanOutcome::Done(compared) => self.share_out_compared(number, *compared),
            PlanOutcome::Appended(given) => self.share_out_appended(*given),
        };
        let len = shared.given.len();
        // A bundle has no vintage that changes nothing.
        if terms.settings.keep_unchanged && shared.receipt.unchanged > 0 {
            return Ok(Plan::Singly(rows.take_first(len)));
        }
        rows.take_first(len);
        Ok(Plan::Bundled(self.encode(number, tip, shared)?.into()))
    }

    fn share_out_compared(&self, symbol: u64, mut compared: Compared) -> SharedOut {
        let library = &self.pass.intake.terms.library.name;
        let nulled =
            |column: &String| Warning::column_nulled(library, self.pass.name(symbol), column);
        let warnings = compared.nulled_columns.iter().map(nulled).collect();
        let parts = compared.share_out(self.tuning());
        SharedOut {
            given: compared.given,
            parts,
            receipt: compared.receipt,
            warnings,
        }
    }

    fn share_out_appended(&self, given: Given) -> SharedOut {
        let frames = appended::frames(&given, self.tuning().page_rows);
        let parts = frames.into_iter().map(|frame| (frame, Stamps::default()));
        SharedOut {
            given,
            parts: parts.collect(),
            receipt: LoadReceipt::default(),
            warnings: Vec::new(),
        }
    }

    fn encode(&self, symbol: u64, tip: Tip, shared: SharedOut) -> Result<Bundled> {
        let mut bundled = Bundled {
            symbol,
            rows: shared.given.len(),
            tip,
            heading: self.heading(shared.given.columns),
            bundles: Vec::with_capacity(shared.parts.len()),
            receipt: shared.receipt,
            warnings: shared.warnings,
        };
        let is_only_part = shared.parts.len() == 1;
        for (changed, restated) in shared.parts {
            self.add_bundle(&mut bundled, changed, &restated, is_only_part)?;
        }
        Ok(bundled)
    }

    fn compare(&self, rows: &LoadRows, symbol: &Symbol, tip: Tip) -> Result<PlanOutcome> {
        let as_ofs = rows.as_ofs();
        let mut vintages = ranges_of_equals(&as_ofs).peekable();
        let first_len = vintages.peek().map_or(0, |first| first.len());
        let is_later = |as_of: i64| tip.newest < Some(Place::under(self.pass.tie, as_of));
        let are_later = is_later(as_ofs[0]);
        let alike = vintages.take_while(|vintage| {
            self.fits_bundle(vintage) && is_later(as_ofs[vintage.start]) == are_later
        });
        let len = alike.last().map_or(0, |last| last.end);
        // One earlier vintage is not worth reading the symbol's history for.
        if len == 0 || (len == first_len && !are_later) {
            return Ok(PlanOutcome::Singly(first_len));
        }
        let Some(given) = self.acceptable(&rows.first(len), symbol) else {
            return Ok(PlanOutcome::Singly(len));
        };
        let baseline = Baseline {
            mode: self.pass.mode(),
            symbol,
            before: Place::LAST,
            reconstructed: self.pass.options.reconstructed,
        };
        if are_later {
            self.compare_later(given, baseline, tip, first_len)
        } else {
            self.compare_earlier(given, baseline, rows)
        }
    }

    /// The rows in their symbol's types, unless a write might refuse any of their vintages.
    fn acceptable(&self, rows: &LoadRows, symbol: &Symbol) -> Option<Given> {
        let last = rows.last_key();
        let options = self.pass.dated(self.pass.options.clone(), last.as_of);
        let submission = self.pass.submission(last.symbol, &options);
        submission.check().ok()?;
        // Bars and events have one time, so a fetched_at fits only one of their vintages.
        let has_one_as_of = rows.key(0).as_of == last.as_of;
        let is_one_fetch = self.pass.mode().is_dated_by_fetch() && options.fetched_at.is_some();
        if is_one_fetch && !has_one_as_of {
            return None;
        }
        let given = Given::fitted(self.reader, self.pass.intake, rows, symbol).ok()?;
        let is_refused =
            submission.refuses_duplicates() && (0..given.len()).any(|row| given.is_superseded(row));
        let baseline = Baseline::latest(self.pass.mode(), symbol);
        (!is_refused && surely_pass(submission, baseline, &given.frame)).then_some(given)
    }

    /// Compares vintages that lie after all that the symbol has.
    fn compare_later(
        &self,
        given: Given,
        baseline: Baseline,
        tip: Tip,
        first_len: usize,
    ) -> Result<PlanOutcome> {
        let mut held = HeldRows::default();
        if self.pass.mode() != Mode::Events && tip.reaches(given.span().first) {
            held = given.held(self.reader, baseline, Question::Last)?;
        }

        if given.ids_rise && held.is_empty() {
            return Ok(PlanOutcome::Appended(given.into()));
        }
        let mut compared = Compared::new(given);
        compared.find_restated(&held, baseline.reconstructed);
        compared.nulled_columns = nulled_columns(self.reader, baseline, &compared.given.frame)?;
        let Compared { given, fates, .. } = &compared;
        if !fates[..first_len].contains(&Fate::Changes)
            && brings_columns(
                self.reader,
                baseline,
                &given.frame.slice(0..first_len),
                &given.columns,
            )?
        {
            return Ok(PlanOutcome::Singly(first_len));
        }
        Ok(PlanOutcome::Done(compared.into()))
    }

    /// Compares vintages that lie before the symbol's newest, as those of a file loaded again do.
    fn compare_earlier(
        &self,
        given: Given,
        baseline: Baseline,
        rows: &LoadRows,
    ) -> Result<PlanOutcome> {
        let held = given.held(self.reader, baseline, Question::All)?;
        let past = HeldHistory {
            reader: self.reader,
            baseline,
            tie: self.pass.tie,
            given: &given,
            provenance: held.provenance(self.reader)?,
            held,
        };
        let verdicts = past.leading_verdicts()?;
        let judged: Vec<_> = given.vintages().zip(verdicts).collect();
        let len = judged.last().map_or(0, |(last, _)| last.end);
        if matches!(judged.first(), Some((_, Verdict::Backfill))) {
            return Ok(PlanOutcome::Singly(len));
        }
        let mut compared = Compared::new(Given::fitted(
            self.reader,
            self.pass.intake,
            &rows.first(len),
            baseline.symbol,
        )?);
        for (vintage, verdict) in judged {
            match verdict {
                // The verdicts end before any backfill.
                Verdict::Fresh | Verdict::Backfill => continue,
                Verdict::Unchanged => compared.receipt.unchanged += 1,
                Verdict::Exists { differs } => {
                    compared.receipt.existing += 1;
                    compared.receipt.differing += u64::from(differs);
                }
            }
            compared.fates[vintage].fill(Fate::Dropped);
        }
        compared.find_restated(&HeldRows::default(), baseline.reconstructed);
        Ok(PlanOutcome::Done(compared.into()))
    }

    fn heading(&self, columns: Vec<VintageColumn>) -> BundleHeading {
        let options = &self.pass.options;
        BundleHeading {
            columns,
            fetched_at: options.fetched_at,
            reconstructed: options.reconstructed,
            source: options.source.clone(),
            source_url: options.source_url.clone(),
        }
    }

    fn add_bundle(
        &self,
        bundled: &mut Bundled,
        changed: ReleaseFrame,
        restated: &Stamps,
        is_only: bool,
    ) -> Result<()> {
        let rows = changed.len();
        let last_vintage = changed.stamps.vintages.iter().copied().max();
        let vintages = last_vintage.map_or(0, |last| last as u32 + 1);
        bundled.receipt.written += u64::from(vintages);
        bundled.receipt.rows_changed += rows as u64;
        let warnings = self.warnings(bundled.symbol, &changed);
        bundled.warnings.extend(warnings);
        let is_few = is_only && restated.is_empty() && rows < self.tuning().small_bundle_rows;
        let releases = if is_few {
            NewReleases::Few(changed)
        } else {
            let restated = (!restated.is_empty()).then(|| Releases::encode(restated, []));
            NewReleases::Encoded {
                changed: changed.encode()?,
                restated: restated.transpose()?,
            }
        };
        bundled.bundles.push(NewBundle {
            vintages,
            rows: rows as u32,
            releases,
        });
        Ok(())
    }

    /// The warnings that the vintages of some changed rows deserve.
    fn warnings(&self, symbol: u64, changed: &ReleaseFrame) -> Vec<Warning> {
        let as_ofs = &changed.stamps.as_ofs;
        let earliest = as_ofs.iter().copied().min().unwrap_or(0);
        let options = self.pass.dated(self.pass.options.clone(), earliest);
        let mut warnings = dating_warnings(self.pass.submission(symbol, &options));
        let is_after = |column: &Column, as_of: i64| latest_instant(column) > Some(as_of.into());
        for (name, column) in changed.named_columns() {
            let is_after_own = |row: usize| is_after(&column.slice(row..row + 1), as_ofs[row]);
            if is_after(column, earliest) && (0..as_ofs.len()).any(is_after_own) {
                warnings.push(Warning::later_times(
                    &self.pass.intake.terms.library.name,
                    name,
                ));
            }
        }
        warnings
    }
}
