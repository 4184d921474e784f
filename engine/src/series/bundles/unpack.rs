//! Reading commits as they were made, with their repacked vintages back in place.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use vintagedb_format::log::{Bundle, Data, Record, Repacked};

use super::unfold::rows_by_vintage;
use super::{ReleaseFrame, read_releases};
use crate::Result;
use crate::schema::Catalog;
use crate::storage::State;

/// Reads the records of commits. It is quickest for rising commits.
pub(crate) struct Unpacker<'a> {
    state: &'a State,
    has_rows: bool,
    /// The commits that hold vintages of the one that was read last, and of later ones.
    holders: BTreeMap<u64, RepackedRecords>,
}

/// Some records of repacked vintages.
#[derive(Default)]
struct RepackedRecords {
    packs: Vec<Pack>,
    /// By commit, and then in the order of the records.
    pieces: Vec<PackPiece>,
}

struct Pack {
    bundle: Bundle,
    /// The changed and the restated rows, once they are needed.
    rows: OnceCell<(ByVintage, Option<ByVintage>)>,
}

/// Neighbouring vintages of a pack that one bundle can stand for.
struct PackPiece {
    commit: u64,
    pack: usize,
    vintages: Range<u32>,
    fetched_at: Option<i64>,
}

/// Releases, and which of them each vintage has.
struct ByVintage {
    frame: ReleaseFrame,
    rows: Vec<Vec<usize>>,
}

impl<'a> Unpacker<'a> {
    pub fn new(state: &'a State) -> Self {
        Self {
            state,
            has_rows: true,
            holders: BTreeMap::new(),
        }
    }

    /// For a caller who needs only names and versions. The bundles that it makes have no rows.
    pub fn without_rows(state: &'a State) -> Self {
        Self {
            has_rows: false,
            ..Self::new(state)
        }
    }

    /// Visits each record of a commit. Its repacked vintages come as bundles, and those of other
    /// commits not at all.
    pub fn for_each_record(
        &mut self,
        commit: u64,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let catalog = Catalog::new(self.state);
        let state_for_rows = self.has_rows.then_some(self.state);
        self.holders = self.holders.split_off(&(commit + 1));
        catalog
            .read_commit(commit)?
            .for_each_record(|_, record| match record {
                Record::Repacked(repacked) => {
                    RepackedRecords::of(vec![repacked])?.visit(commit, state_for_rows, &mut visit)
                }
                record => visit(record),
            })?;
        for later in catalog.commit_entry(commit)?.repacked_in {
            let holder = match self.holders.entry(later) {
                Entry::Occupied(read) => read.into_mut(),
                Entry::Vacant(unread) => unread.insert(RepackedRecords::read(catalog, later)?),
            };
            holder.visit(commit, state_for_rows, &mut visit)?;
        }
        Ok(())
    }
}

impl RepackedRecords {
    fn read(catalog: Catalog, commit: u64) -> Result<Self> {
        let mut records = Vec::new();
        catalog.read_commit(commit)?.for_each_record(|_, record| {
            if let Record::Repacked(repacked) = record {
                records.push(repacked);
            }
            Ok(())
        })?;
        Self::of(records)
    }

    fn of(records: Vec<Repacked>) -> Result<Self> {
        let mut holder = Self::default();
        for (pack, record) in records.into_iter().enumerate() {
            let fetched_at = record.fetched_at.map(|it| it.to_vec()).transpose()?;
            let fetch_of = |number: usize| fetched_at.as_ref()?.get(number).copied();
            let commits = record.commits.to_vec()?.into_iter().enumerate();
            let dates = Vec::from_iter(commits.map(|(number, commit)| (commit, fetch_of(number))));
            let mut start = 0;
            for same in dates.chunk_by(PartialEq::eq) {
                let (commit, fetched_at) = same[0];
                let vintages = start..start + same.len() as u32;
                start = vintages.end;
                holder.pieces.push(PackPiece {
                    commit: commit as u64,
                    pack,
                    vintages,
                    fetched_at,
                });
            }
            holder.packs.push(Pack {
                bundle: record.bundle,
                rows: OnceCell::new(),
            });
        }
        holder.pieces.sort_by_key(|piece| piece.commit);
        Ok(holder)
    }

    /// Visits a bundle for each piece of a commit. It has rows if there is a state to read them from.
    fn visit(
        &self,
        commit: u64,
        state: Option<&State>,
        visit: &mut impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let from = &self.pieces[self.pieces.partition_point(|it| it.commit < commit)..];
        for piece in from.iter().take_while(|it| it.commit == commit) {
            visit(Record::Bundle(
                self.packs[piece.pack].bundle_of(piece, state)?,
            ))?;
        }
        Ok(())
    }
}

impl Pack {
    fn bundle_of(&self, piece: &PackPiece, state: Option<&State>) -> Result<Bundle> {
        let mut bundle = Bundle {
            fetched_at: piece.fetched_at,
            changed: Data::Inline(Vec::new()),
            restated: None,
            ..self.bundle.clone()
        };
        let mut rows = 0;
        if let Some(state) = state {
            let (changed, restated) = self.rows(state)?;
            let changed = changed.of(&piece.vintages);
            let restated = restated.as_ref().map(|it| it.of(&piece.vintages));
            let restated = restated.filter(|it| it.len() > 0);
            rows = changed.len() as u32;
            bundle.changed = Data::Inline(changed.encode()?);
            bundle.restated = restated
                .map(|it| it.encode().map(Data::Inline))
                .transpose()?;
        }
        for symbol in &mut bundle.symbols {
            symbol.version += u64::from(piece.vintages.start);
            symbol.vintages = piece.vintages.len() as u32;
            symbol.rows = rows;
        }
        Ok(bundle)
    }

    fn rows(&self, state: &State) -> Result<&(ByVintage, Option<ByVintage>)> {
        if let Some(rows) = self.rows.get() {
            return Ok(rows);
        }
        let vintages = self
            .bundle
            .symbols
            .iter()
            .map(|it| it.vintages as usize)
            .sum();
        let read = |data: &Data| -> Result<ByVintage> {
            let frame = ReleaseFrame::decode(&read_releases(state, data.clone())?)?;
            let rows = rows_by_vintage(&frame.stamps, vintages);
            Ok(ByVintage { frame, rows })
        };
        let changed = read(&self.bundle.changed)?;
        let restated = self.bundle.restated.as_ref().map(read).transpose()?;
        Ok(self.rows.get_or_init(|| (changed, restated)))
    }
}

impl ByVintage {
    /// The releases of some vintages, which it numbers from 0.
    fn of(&self, vintages: &Range<u32>) -> ReleaseFrame {
        let mut rows = self.rows[vintages.start as usize..vintages.end as usize].concat();
        rows.sort_unstable();
        let mut frame = self.frame.take(&rows);
        for number in &mut frame.stamps.vintages {
            *number -= i64::from(vintages.start);
        }
        frame
    }
}
