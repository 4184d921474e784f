//! Rounds: the next few symbols of a load, planned on all cores while the last are recorded.

use vintagedb_format::log::{Bundle, BundledSymbol, Data, Record};

use super::pass::LoadPass;
use super::plan::{BundleHeading, Bundled, NewBundle, NewReleases, Plan, Planner};
use super::rows::LoadRows;
use super::sort::Sorter;
use crate::schema::Recorder;
use crate::series::bundles::ReleaseFrame;
use crate::series::options::LoadReceipt;
use crate::series::reader::Reader;
use crate::series::write::record_keys;
use crate::storage::State;
use crate::{Result, machine};

/// A large load has at least this many rounds. No frame of the log holds records of two, so damage
/// to one frame concerns only a small part of the load's symbols.
const LEAST_ROUNDS: usize = 32;
/// A load of no more symbols than this is one round, and pays for no further frame.
const LEAST_SYMBOLS: usize = 16;
/// A round takes no further symbol once it has this many rows, which bounds its memory.
const MOST_ROWS: usize = 1 << 20;
/// Planning a symbol is about as much work as handling this many values, besides its own.
pub(super) const SYMBOL_WORK: usize = 512;

/// The rows of the next round, symbol by symbol. There are none where no whole vintage comes next.
pub(super) fn take_round(pass: &LoadPass, sorter: &mut Sorter) -> Result<Vec<LoadRows>> {
    sorter.next_whole_vintages(symbols_in_frame(pass.symbols_in_load()), MOST_ROWS)
}

/// How many of a commit's symbols may share a frame of the log.
pub(crate) fn symbols_in_frame(symbols: usize) -> usize {
    (symbols / LEAST_ROUNDS).max(LEAST_SYMBOLS)
}

/// A plan for the first vintages of each symbol of a round, and the rows that the plan leaves.
pub(super) fn plan_round(
    pass: &LoadPass,
    state: &State,
    symbols: Vec<LoadRows>,
) -> Result<Vec<(Plan, LoadRows)>> {
    let work = symbols.iter().map(|rows| SYMBOL_WORK + rows.values()).sum();
    let planner = Planner::new(Reader::new(state), pass);
    machine::map(symbols, work, |mut rows| {
        Ok((planner.plan(&mut rows)?, rows))
    })
}

/// Small bundles of symbols with the same heading, which wait to be recorded as one.
#[derive(Default)]
struct Shared {
    heading: BundleHeading,
    symbols: Vec<BundledSymbol>,
    frames: Vec<ReleaseFrame>,
    rows: usize,
}

pub(super) struct Round<'a> {
    pass: &'a LoadPass<'a>,
    shared: Shared,
}

impl<'a> Round<'a> {
    pub fn new(pass: &'a LoadPass<'a>) -> Self {
        Self {
            pass,
            shared: Shared::default(),
        }
    }

    /// Records a symbol's bundles, or keeps a small one for [`Self::flush`].
    pub fn record(&mut self, recorder: &mut dyn Recorder, bundled: Bundled) -> Result<LoadReceipt> {
        let Bundled {
            tip,
            heading,
            mut receipt,
            ..
        } = bundled;
        let submission = self.pass.submission(bundled.symbol, &self.pass.options);
        let name = submission.name;
        if !bundled.bundles.is_empty() {
            record_keys(recorder, submission)?;
        }
        let commit = recorder.state().next_commit();
        let mut version = tip.next_version;
        let mut follows = tip.commit;
        for NewBundle {
            vintages,
            rows,
            releases,
        } in bundled.bundles
        {
            let symbol = BundledSymbol {
                name: name.into(),
                version,
                follows,
                vintages,
                rows,
            };
            match releases {
                NewReleases::Few(frame) => self.share(recorder, symbol, &heading, frame)?,
                NewReleases::Encoded { changed, restated } => {
                    let changed = recorder.data(changed)?;
                    let restated = restated.map(|bytes| recorder.data(bytes)).transpose()?;
                    recorder.record(self.bundle(
                        vec![symbol],
                        heading.clone(),
                        changed,
                        restated,
                    ))?;
                }
            }
            version += u64::from(vintages);
            follows = commit;
            receipt.commit = Some(commit);
        }
        for warning in bundled.warnings {
            recorder.warn(warning);
        }
        Ok(receipt)
    }

    fn share(
        &mut self,
        recorder: &mut dyn Recorder,
        symbol: BundledSymbol,
        heading: &BundleHeading,
        frame: ReleaseFrame,
    ) -> Result<()> {
        let is_full = self.shared.rows >= recorder.state().tuning().page_rows;
        if is_full || self.shared.heading != *heading {
            self.flush(recorder)?;
            self.shared.heading = heading.clone();
        }
        self.shared.rows += frame.len();
        self.shared.symbols.push(symbol);
        self.shared.frames.push(frame);
        Ok(())
    }

    /// Records the small bundles that wait.
    pub fn flush(&mut self, recorder: &mut dyn Recorder) -> Result<()> {
        let shared = std::mem::take(&mut self.shared);
        if shared.symbols.is_empty() {
            return Ok(());
        }
        let changed = recorder.data(ReleaseFrame::concatenated(&shared.frames)?.encode()?)?;
        recorder.record(self.bundle(shared.symbols, shared.heading, changed, None))
    }

    pub fn finish(mut self, recorder: &mut dyn Recorder) -> Result<()> {
        self.flush(recorder)?;
        if self.pass.symbols_in_load() > LEAST_SYMBOLS {
            recorder.end_frame()?;
        }
        Ok(())
    }

    fn bundle(
        &self,
        symbols: Vec<BundledSymbol>,
        heading: BundleHeading,
        changed: Data,
        restated: Option<Data>,
    ) -> Record {
        let intake = self.pass.intake;
        let fetched_at = heading.fetched_at.unwrap_or(intake.terms.now);
        Record::Bundle(Bundle {
            library: intake.terms.library.name.clone(),
            mode: intake.terms.library.mode.into(),
            symbols,
            fetched_at: (!intake.terms.library.mode.is_dated_by_fetch())
                .then_some(fetched_at.nanos()),
            reconstructed: heading.reconstructed,
            source: heading.source,
            source_url: heading.source_url,
            columns: heading.columns,
            changed,
            restated,
        })
    }
}
