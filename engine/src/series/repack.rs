//! Gathering the small vintages of many commits, to log each symbol's as one bundle.
//!
//! A symbol's vintages wait in a *pack* for as long as they only add to its end. Whoever logs anything
//! else that concerns the symbol has to flush its pack first.

use std::collections::{BTreeMap, BTreeSet};

use vintagedb_format::log::{
    self, Bundle, BundledSymbol, Data, Record, Repacked, Target, Vintage, VintageColumn,
};
use vintagedb_format::{IdList, Numbers, Run, Stamps, limits};

use super::apply::only_adds_rows;
use super::bundles::{BundlePart, JOINED_WORDS, ReleaseFrame};
use super::load::symbols_in_frame;
use super::reader::Reader;
use crate::Result;
use crate::schema::{Mode, NEWEST, Place, Recorder, SymbolId};
use crate::storage::State;

/// So many frames of a pack are joined at a time, since each costs more memory than a few rows.
const LOOSE_FRAMES: usize = 16;
/// All packs together may hold this many times the words that a load sorts in memory.
const SORTS_OF_MEMORY: usize = 4;

/// What all vintages of a pack have in common.
#[derive(Clone, PartialEq)]
struct PackHeading {
    mode: log::Mode,
    reconstructed: bool,
    source: Option<String>,
    source_url: Option<String>,
    columns: Vec<VintageColumn>,
}

/// One or more vintages of one symbol that a bundle can hold.
pub(crate) struct Small {
    library: String,
    symbol: String,
    heading: PackHeading,
    first: Place,
    as_ofs: Vec<i64>,
    /// `None` where each was fetched at its own as_of.
    fetched_at: Option<i64>,
    changed: ReleaseFrame,
    restated: Stamps,
}

impl Small {
    /// A vintage with the records that add to it, unless it is large or does more than put rows.
    pub fn of_vintage(
        state: &State,
        vintage: &Vintage,
        additions: &[Record],
    ) -> Result<Option<Self>> {
        let mut ids = IdList::default();
        let mut restated = IdList::default();
        let mut frames = Vec::new();
        for record in additions {
            let Record::Rows(rows) = record else {
                return Ok(None);
            };
            restated.extend(rows.restated.to_ids()?.ids());
            let Some(data) = &rows.changed else { continue };
            let run = Run::parse(state.files.log.copied(data.clone())?)?;
            if run.removed_count() > 0 || ids.len() + run.rows() > state.tuning().bundled_rows {
                return Ok(None);
            }
            ids.extend(run.ids()?.ids());
            frames.push(ReleaseFrame::of_run(
                &run,
                stamps(run.ids()?, vintage.as_of),
            )?);
        }
        let is_whole_series = Mode::from(vintage.mode) == Mode::Replace;
        if is_whole_series || ids.is_empty() || restated.len() > state.tuning().page_rows {
            return Ok(None);
        }
        let Vintage { as_of, version, .. } = *vintage;
        Ok(Some(Self {
            library: vintage.library.clone(),
            symbol: vintage.symbol.clone(),
            heading: PackHeading {
                mode: vintage.mode,
                reconstructed: vintage.reconstructed,
                source: vintage.source.clone(),
                source_url: vintage.source_url.clone(),
                columns: vintage.columns.clone(),
            },
            first: Place { as_of, version },
            as_ofs: vec![as_of],
            fetched_at: Some(vintage.fetched_at),
            changed: ReleaseFrame::concatenated(&frames)?,
            restated: stamps(restated, as_of),
        }))
    }

    /// A part of a bundle, unless it is large enough as it is.
    pub fn of_part(state: &State, part: &BundlePart) -> Result<Option<Self>> {
        if part.stamps().len() > state.tuning().bundled_rows {
            return Ok(None);
        }
        let record = part.record;
        Ok(Some(Self {
            library: record.library.clone(),
            symbol: part.symbol.name.clone(),
            heading: PackHeading {
                mode: record.mode,
                reconstructed: record.reconstructed,
                source: record.source.clone(),
                source_url: record.source_url.clone(),
                columns: record.columns.clone(),
            },
            first: part.first(),
            as_ofs: part.as_ofs.clone(),
            fetched_at: record.fetched_at,
            changed: part.frame()?,
            restated: part.restated.clone(),
        }))
    }

    /// About how much memory its rows take.
    fn words(&self) -> usize {
        self.changed.words() + 4 * (self.changed.len() + self.restated.len())
    }
}

fn stamps(ids: IdList, as_of: i64) -> Stamps {
    Stamps {
        as_ofs: vec![as_of; ids.len()],
        vintages: vec![0; ids.len()],
        ids,
    }
}

/// The vintages of one symbol that wait.
struct Pack {
    symbol: SymbolId,
    heading: PackHeading,
    first_version: u64,
    /// For each vintage.
    as_ofs: Vec<i64>,
    fetched_at: Vec<i64>,
    commits: Vec<i64>,
    /// The changed rows: those that are joined, and the latest.
    joined: Vec<ReleaseFrame>,
    loose: Vec<ReleaseFrame>,
    restated: Stamps,
    rows: usize,
    words: usize,
}

impl Pack {
    /// An empty one for some vintages, if they only add to the end of their symbol.
    fn starting_with(reader: Reader, small: &Small) -> Result<Option<Self>> {
        let library = reader.catalog().library(&small.library, NEWEST)?;
        let Some(symbol) = reader.find_symbol(&library, &small.symbol, NEWEST)? else {
            return Ok(None);
        };
        let tip = reader.tip(symbol.id)?;
        if !only_adds_rows(&symbol, tip, small.first, &small.heading.columns) {
            return Ok(None);
        }
        Ok(Some(Self {
            symbol: symbol.id,
            heading: small.heading.clone(),
            first_version: small.first.version,
            as_ofs: Vec::new(),
            fetched_at: Vec::new(),
            commits: Vec::new(),
            joined: Vec::new(),
            loose: Vec::new(),
            restated: Stamps::default(),
            rows: 0,
            words: 0,
        }))
    }

    fn can_take(&self, small: &Small, page_rows: usize) -> bool {
        self.heading == small.heading
            && small.first.version == self.first_version + self.as_ofs.len() as u64
            && self.as_ofs.last() < Some(&small.first.as_of)
            && self.rows + small.changed.len() <= page_rows
            && self.restated.len() + small.restated.len() <= limits::BLOCK_ROWS
            && self.words < JOINED_WORDS
    }

    fn add(&mut self, mut small: Small, commit: u64) -> Result<()> {
        self.rows += small.changed.len();
        self.words += small.words();
        let earlier = self.as_ofs.len() as i64;
        for stamps in [&mut small.changed.stamps, &mut small.restated] {
            stamps.vintages.iter_mut().for_each(|it| *it += earlier);
        }
        for as_of in small.as_ofs {
            self.as_ofs.push(as_of);
            self.fetched_at.push(small.fetched_at.unwrap_or(as_of));
            self.commits.push(commit as i64);
        }
        self.restated.extend(&small.restated);
        self.loose.push(small.changed);
        if self.loose.len() == LOOSE_FRAMES {
            let loose = std::mem::take(&mut self.loose);
            self.joined.push(ReleaseFrame::concatenated(&loose)?);
        }
        Ok(())
    }

    fn record(mut self, recorder: &mut dyn Recorder, library: String, name: String) -> Result<()> {
        self.joined.append(&mut self.loose);
        let changed = ReleaseFrame::concatenated(&self.joined)?.sorted();
        let restated = ReleaseFrame {
            stamps: self.restated,
            columns: Vec::new(),
        };
        let mut log = |frame: ReleaseFrame| -> Result<Data> { recorder.data(frame.encode()?) };
        let changed = log(changed)?;
        let restated = (restated.len() > 0).then(|| log(restated.sorted()));
        let symbol = BundledSymbol {
            name,
            version: self.first_version,
            follows: Reader::new(recorder.state()).tip(self.symbol)?.commit,
            vintages: self.as_ofs.len() as u32,
            rows: self.rows as u32,
        };
        let fetched_at = (self.fetched_at != self.as_ofs).then(|| Numbers::new(&self.fetched_at));
        recorder.record(Record::Repacked(Repacked {
            bundle: Bundle {
                library,
                mode: self.heading.mode,
                symbols: vec![symbol],
                fetched_at: None,
                reconstructed: self.heading.reconstructed,
                source: self.heading.source,
                source_url: self.heading.source_url,
                columns: self.heading.columns,
                changed,
                restated: restated.transpose()?,
            },
            commits: Numbers::new(&self.commits)?,
            fetched_at: fetched_at.transpose()?,
        }))
    }
}

/// The packs that wait, by library and symbol.
#[derive(Default)]
pub(crate) struct Repacker {
    packs: BTreeMap<(String, String), Pack>,
    words: usize,
}

impl Repacker {
    /// Takes some vintages of the commit that is being made. Where it returns false, the caller is
    /// to log them.
    pub fn add(&mut self, recorder: &mut dyn Recorder, small: Small) -> Result<bool> {
        let tuning = *recorder.state().tuning();
        let names = (small.library.clone(), small.symbol.clone());
        let held = self.packs.get(&names);
        if !held.is_some_and(|pack| pack.can_take(&small, tuning.page_rows)) {
            self.flush_one(recorder, &names)?;
            let new = Pack::starting_with(Reader::new(recorder.state()), &small)?;
            self.packs.extend(new.map(|pack| (names.clone(), pack)));
        }
        let Some(pack) = self.packs.get_mut(&names) else {
            return Ok(false);
        };
        self.words += small.words();
        pack.add(small, recorder.state().next_commit())?;
        if self.words > SORTS_OF_MEMORY * tuning.sort_words {
            self.flush_all(recorder)?;
        }
        Ok(true)
    }

    /// Logs the pack of a symbol, or those of a library.
    pub fn flush(&mut self, recorder: &mut dyn Recorder, target: &Target) -> Result<()> {
        match target {
            Target::Symbol { library, symbol } => {
                self.flush_one(recorder, &(library.clone(), symbol.clone()))
            }
            Target::Library(name) => self.flush_if(recorder, |library, _| library == name),
            Target::Panel(_) => Ok(()),
        }
    }

    /// Logs the packs of the symbols with these ids.
    pub fn flush_symbols(
        &mut self,
        recorder: &mut dyn Recorder,
        symbols: &BTreeSet<SymbolId>,
    ) -> Result<()> {
        self.flush_if(recorder, |_, pack| symbols.contains(&pack.symbol))
    }

    pub fn flush_all(&mut self, recorder: &mut dyn Recorder) -> Result<()> {
        self.flush_if(recorder, |_, _| true)
    }

    fn flush_if(
        &mut self,
        recorder: &mut dyn Recorder,
        is_due: impl Fn(&str, &Pack) -> bool,
    ) -> Result<()> {
        let due = self
            .packs
            .iter()
            .filter(|(names, pack)| is_due(&names.0, pack));
        let due = Vec::from_iter(due.map(|(names, _)| names.clone()));
        for round in due.chunks(symbols_in_frame(due.len())) {
            for names in round {
                self.flush_one(recorder, names)?;
            }
            if round.len() < due.len() {
                recorder.end_frame()?;
            }
        }
        Ok(())
    }

    fn flush_one(&mut self, recorder: &mut dyn Recorder, names: &(String, String)) -> Result<()> {
        let Some(((library, name), pack)) = self.packs.remove_entry(names) else {
            return Ok(());
        };
        self.words -= pack.words;
        pack.record(recorder, library, name)
    }
}
