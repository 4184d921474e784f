//! How large a store will be once it is compacted, from the sizes of its records alone.

use std::collections::HashMap;

use vintagedb_format::log::{Bundle, Cells, ChunkPlace, Data, Mode, Record, Target};
use vintagedb_format::wire;

use super::Compaction;
use super::gaps::Gaps;
use super::series::is_stub;
use super::survey::{Kind, Survey};
use crate::panel::added_times;
use crate::schema::NEWEST;
use crate::storage::disk;
use crate::store::View;
use crate::upkeep::rewrite::{Item, for_each_logged_item, symbol_target};
use crate::{Result, interrupt};

pub(in crate::upkeep) struct Estimate<'a> {
    source: &'a View,
    survey: &'a Survey<'a>,
    gaps: Gaps,
    /// Of the log and the chunks. Repacking mostly frees more than this counts.
    freed: u64,
    /// By their last names, the bytes and the cells of the panels' flattened changes.
    flattened: HashMap<String, (u64, u64)>,
}

impl<'a> Estimate<'a> {
    pub fn of(source: &'a View, survey: &'a Survey<'a>) -> Result<Self> {
        let mut estimate = Self {
            source,
            survey,
            gaps: Gaps::default(),
            freed: 0,
            flattened: HashMap::new(),
        };
        for commit in 1..=source.commit() {
            interrupt::check()?;
            let logged = source.catalog().read_commit(commit)?;
            for_each_logged_item(&logged, |item| estimate.add(commit, &item))?;
        }
        for (name, (bytes, cells)) in std::mem::take(&mut estimate.flattened) {
            let replaced = cells.saturating_sub(estimate.cells_of(&name)?);
            estimate.freed += share(bytes, replaced, cells);
        }
        Ok(estimate)
    }

    pub fn report(&self) -> Compaction {
        self.gaps.report(self.source.commit())
    }

    /// About how many bytes of log and chunks will be left.
    pub fn bytes_left(&self) -> Result<u64> {
        let state = self.source.state();
        let files = self.source.panels().chunk_files()?.into_iter();
        let chunks = files.map(|file| disk::bytes_in(&state.files.chunks.path(file)));
        Ok((state.head.end + chunks.sum::<u64>()).saturating_sub(self.freed))
    }

    fn add(&mut self, commit: u64, item: &Item) -> Result<()> {
        match &item.head {
            Record::Bundle(bundle) => self.add_bundle(bundle, &[commit as i64]),
            Record::Repacked(it) => self.add_bundle(&it.bundle, &it.commits.to_vec()?),
            _ => item
                .target()
                .map_or(Ok(()), |it| self.add_item(commit, &it, item)),
        }
    }

    fn add_item(&mut self, commit: u64, target: &Target, item: &Item) -> Result<()> {
        let records = || item.additions.iter().chain([&item.head]);
        let kind = Kind::of(item);
        if self.survey.gap(target, commit, kind)?.is_some() {
            let is_stub = matches!(&item.head, Record::Vintage(it) if is_stub(it));
            self.gaps
                .count(target, (kind == Kind::Change && !is_stub).into());
            self.freed += records().map(stored_bytes).sum::<u64>();
            return Ok(());
        }
        match (&item.head, self.survey.flattening(target, commit)?) {
            (Record::Panel(_), Some(unpinned)) => {
                self.gaps
                    .count(target, (commit < unpinned.last_commit).into());
                let last_name = self.survey.fate(target, commit).last_name;
                let (bytes, cells) = self.flattened.entry(last_name).or_default();
                *bytes += records().map(stored_bytes).sum::<u64>();
                *cells += records().map(cell_count).sum::<u64>();
            }
            // The cells of an append's seal are stored twice.
            (Record::Panel(change), _) if added_times(change) > 0 => {
                let is_seal = |it: &&Record| matches!(it, Record::Cells(cells) if cells.seals);
                self.freed += records().filter(is_seal).map(stored_bytes).sum::<u64>();
            }
            (Record::Vintage(vintage), _)
                if !matches!(vintage.mode, Mode::Replace | Mode::Table) =>
            {
                let is_small = |data: &Data| matches!(data, Data::Inline(_));
                if records().flat_map(Record::data).all(is_small) {
                    self.freed += wire::encode(&item.head).len() as u64;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// `commits` has that of each vintage, or one for all.
    fn add_bundle(&mut self, bundle: &Bundle, commits: &[i64]) -> Result<()> {
        let bytes = bundle
            .restated
            .iter()
            .chain([&bundle.changed])
            .map(data_bytes)
            .sum();
        let all_rows = bundle.symbols.iter().map(|it| u64::from(it.rows)).sum();
        for symbol in &bundle.symbols {
            let target = symbol_target(&bundle.library, &symbol.name);
            let mut ended = 0;
            for commit in commits {
                ended += u64::from(
                    self.survey
                        .gap(&target, *commit as u64, Kind::Change)?
                        .is_some(),
                );
            }
            let part = |whole: u32| share(whole.into(), ended, commits.len() as u64);
            self.gaps.count(&target, part(symbol.vintages));
            self.freed += share(bytes, part(symbol.rows), all_rows);
        }
        Ok(())
    }

    /// How many cells a panel has now.
    fn cells_of(&self, name: &str) -> Result<u64> {
        let entry = self.source.catalog().panel(name, NEWEST)?;
        let state = self.source.panels().last_moment(entry)?.state;
        let columns = state
            .variables
            .iter()
            .map(|it| u64::from(it.columns.count()));
        Ok(state.time.len() as u64 * columns.sum::<u64>())
    }
}

fn share(whole: u64, part: u64, of: u64) -> u64 {
    (u128::from(whole) * u128::from(part) / u128::from(of.max(1))) as u64
}

fn data_bytes(data: &Data) -> u64 {
    match data {
        Data::Inline(bytes) => bytes.len() as u64,
        Data::Blob { len, .. } => (*len).into(),
    }
}

/// The size of the rows or cells that a record names.
fn stored_bytes(record: &Record) -> u64 {
    match record {
        Record::Cells(Cells {
            chunk: ChunkPlace::File { len, .. },
            ..
        }) => (*len).into(),
        _ => record.data().into_iter().map(data_bytes).sum(),
    }
}

fn cell_count(record: &Record) -> u64 {
    match record {
        Record::Cells(cells) => (cells.rows.count() * cells.columns.count()) as u64,
        _ => 0,
    }
}
