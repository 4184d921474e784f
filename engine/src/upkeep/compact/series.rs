//! What `compact` makes of vintages.

use std::collections::BTreeSet;

use vintagedb_format::log::{Bundle, Record, Target, Vintage};
use vintagedb_format::{IdList, Run};

use super::gaps::Gaps;
use super::repacks;
use super::survey::{Kind, Survey};
use crate::Result;
use crate::schema::{Catalog, Recorder, SymbolId, Tie};
use crate::series::{self, BundlePart, Repacker, Small, Statement, Unfolded, Unpacker};
use crate::storage::State;
use crate::store::{Draft, View};
use crate::upkeep::rewrite::{
    Item, copy_head, copy_parts, copy_statement, copy_unchanged, for_each_item, symbol_id,
    symbol_target,
};

/// A stub lies before every real vintage, so that it keeps none from being the newest.
const STUB_AS_OF: i64 = i64::MIN + 1;

/// Its calls return whether they have kept anything that a revert can undo.
pub(super) struct SeriesCopier<'a> {
    source: &'a View,
    survey: &'a Survey<'a>,
    pub packs: Repacker,
}

impl<'a> SeriesCopier<'a> {
    pub fn new(source: &'a View, survey: &'a Survey<'a>) -> Self {
        Self {
            source,
            survey,
            packs: Repacker::default(),
        }
    }

    pub fn copy_vintage(
        &mut self,
        draft: &mut Draft,
        gaps: &mut Gaps,
        commit: u64,
        item: Item,
    ) -> Result<bool> {
        let source = self.source.state();
        let (vintage, tie) = match &item.head {
            Record::Vintage(vintage) => (vintage, Tie::of(vintage.mode.into())),
            Record::FurtherVintage(vintage) => (vintage, Tie::LiesOver),
            _ => return Ok(false),
        };
        let target = symbol_target(&vintage.library, &vintage.symbol);
        if let Some(gap) = self.survey.gap(&target, commit, Kind::Change)? {
            if !is_stub(vintage) {
                gaps.note(draft, target, gap, 1)?;
            }
            return self.keep_version(draft, commit, vintage.clone());
        }
        let lacks_its_base = gaps.lacks_its_base(&target, commit);
        let small = || Small::of_vintage(source, vintage, &item.additions);
        if self.pack(draft, &target, (!lacks_its_base).then_some(small))? {
            return Ok(true);
        }
        match lacks_its_base {
            true => self.restate(draft, commit, vintage.clone(), tie, item.additions)?,
            false => copy_unchanged(draft, source, item)?,
        }
        Ok(true)
    }

    /// Keeps the symbols of a bundle together, but for those that are left out, repacked or written
    /// anew.
    pub fn copy_bundle(
        &mut self,
        draft: &mut Draft,
        gaps: &mut Gaps,
        commit: u64,
        bundle: &Bundle,
    ) -> Result<bool> {
        let source = self.source.state();
        let mut is_any_kept = false;
        let mut unchanged = Vec::new();
        for part in BundlePart::all_of(source, bundle)? {
            let target = symbol_target(&bundle.library, &part.symbol.name);
            if let Some(gap) = self.survey.gap(&target, commit, Kind::Change)? {
                gaps.note(draft, target, gap, part.symbol.vintages.into())?;
                is_any_kept |= self.keep_version(draft, commit, part.last_vintage())?;
                continue;
            }
            is_any_kept = true;
            let lacks_its_base = gaps.lacks_its_base(&target, commit);
            let small = || Small::of_part(source, &part);
            if self.pack(draft, &target, (!lacks_its_base).then_some(small))? {
                continue;
            }
            if !lacks_its_base || lies_over_nothing(draft.state(), &part)? {
                unchanged.push(part);
                continue;
            }
            for Unfolded { vintage, rows } in part.unfold()? {
                self.restate(
                    draft,
                    commit,
                    vintage,
                    Tie::LiesOver,
                    vec![Record::Rows(rows)],
                )?;
            }
        }
        copy_parts(draft, source, &unchanged)?;
        Ok(is_any_kept)
    }

    /// Adds vintages to their symbol's pack if `read_small` finds them small, and returns whether it
    /// did. Otherwise it logs that pack, which has to come before them.
    fn pack(
        &mut self,
        draft: &mut Draft,
        target: &Target,
        read_small: Option<impl FnOnce() -> Result<Option<Small>>>,
    ) -> Result<bool> {
        if let Some(read_small) = read_small
            && repacks(draft)?
            && let Some(small) = read_small()?
            && self.packs.add(draft, small)?
        {
            return Ok(true);
        }
        self.packs.flush(draft, target)?;
        Ok(false)
    }

    /// Where a vintage that is left out is its symbol's last, logs a *stub* of it: a vintage with its
    /// version and nothing else. So that number is never given again.
    fn keep_version(&mut self, draft: &mut Draft, commit: u64, vintage: Vintage) -> Result<bool> {
        let target = symbol_target(&vintage.library, &vintage.symbol);
        let id = id_at(self.source.state(), &target, commit)?.unwrap_or_default();
        let is_last = self.source.series().tip(id)?.next_version == vintage.version + 1;
        if !is_last || self.survey.fate(&target, commit).dropped_by.is_some() {
            return Ok(false);
        }
        let stub = Vintage {
            as_of: STUB_AS_OF,
            fetched_at: STUB_AS_OF,
            source: None,
            source_url: None,
            columns: Vec::new(),
            ..vintage
        };
        self.packs.flush(draft, &target)?;
        copy_head(draft, self.source.state(), Record::Vintage(stub))?;
        Ok(true)
    }

    /// Writes a vintage by what it states, where the rows that it restated may have been discarded.
    fn restate(
        &self,
        draft: &mut Draft,
        commit: u64,
        vintage: Vintage,
        tie: Tie,
        additions: Vec<Record>,
    ) -> Result<()> {
        let source = self.source.state();
        let is_rows = |record: &Record| matches!(record, Record::Rows(_));
        let (rows, others) = additions.into_iter().partition(is_rows);
        let statement = Statement {
            vintage,
            tie,
            ids: stated_ids(source, rows)?,
            others,
        };
        copy_statement(draft, source, commit, statement)
    }

    /// Logs the packs of the symbols that a commit wrote to.
    pub fn flush_symbols_of(&mut self, draft: &mut Draft, commit: u64) -> Result<()> {
        let mut ids = BTreeSet::new();
        let mut unpacker = Unpacker::without_rows(self.source.state());
        let records = |visit: &mut dyn FnMut(_) -> _| unpacker.for_each_record(commit, visit);
        for_each_item(records, |item| {
            for target in item.targets() {
                ids.extend(id_at(draft.state(), &target, commit)?);
            }
            Ok(())
        })?;
        self.packs.flush_symbols(draft, &ids)
    }
}

/// The id of the symbol that a target named at a commit.
fn id_at(state: &State, target: &Target, commit: u64) -> Result<Option<SymbolId>> {
    let Target::Symbol { library, symbol } = target else {
        return Ok(None);
    };
    let Some(library) = Catalog::new(state).find_library(library, commit)? else {
        return Ok(None);
    };
    let symbol = series::Reader::new(state).find_symbol(&library, symbol, commit)?;
    Ok(symbol.map(|symbol| symbol.id))
}

/// Its gap was noted by the compaction that made it.
pub(super) fn is_stub(vintage: &Vintage) -> bool {
    vintage.as_of == STUB_AS_OF && vintage.columns.is_empty()
}

/// Whether a part of a bundle means the same in a store, whatever was left out of it.
fn lies_over_nothing(state: &State, part: &BundlePart) -> Result<bool> {
    let symbol = symbol_id(state, &part.record.library, &part.symbol.name)?;
    let pages = series::Reader::new(state).pages(symbol, part.span())?;
    Ok(!part.restates() && pages.is_empty())
}

/// The ids that a vintage's records of rows restate, change or remove, in order.
fn stated_ids(source: &State, records: Vec<Record>) -> Result<IdList> {
    let mut ids = Vec::new();
    for record in records {
        let Record::Rows(rows) = record else { continue };
        ids.extend(rows.restated.to_ids()?.ids().iter());
        if let Some(data) = rows.changed {
            let run = Run::parse(source.bytes(data)?)?;
            ids.extend(run.ids()?.ids().iter());
            ids.extend(run.removed()?.ids().iter());
        }
    }
    ids.sort_unstable();
    Ok(ids.into_iter().collect())
}
