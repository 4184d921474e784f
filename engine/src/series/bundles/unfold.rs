//! Taking a bundle's record apart: into its symbols, and into the vintages that it stands for.

use vintagedb_format::log::{Bundle, BundledSymbol, Data, Rows, Vintage};
use vintagedb_format::{Ids, Releases, Run, Stamps, Times};

use super::{ReleaseFrame, read_releases};
use crate::Result;
use crate::schema::{Place, Span};

use crate::series::ids::span_of;
use crate::storage::State;

/// Where a symbol's changed rows are.
enum Changed {
    /// In bytes of their own, of which only the stamps are decoded.
    Own(Data, Releases, Stamps),
    /// Cut out of those of many symbols.
    Cut(ReleaseFrame),
}

/// What a bundle's record holds of one symbol, checked.
pub(crate) struct BundlePart<'a> {
    pub record: &'a Bundle,
    pub symbol: &'a BundledSymbol,
    changed: Changed,
    pub(in crate::series) restated: Stamps,
    /// The as_of of each vintage.
    pub as_ofs: Vec<i64>,
}

/// One vintage of a bundle, as records of its own.
pub(crate) struct Unfolded {
    pub vintage: Vintage,
    pub rows: Rows,
}

impl<'a> BundlePart<'a> {
    /// Refuses a record that no writer would have logged.
    pub fn all_of(state: &State, record: &'a Bundle) -> Result<Vec<Self>> {
        let releases = read_releases(state, record.changed.clone())?;
        let counts = record.symbols.iter().map(|symbol| symbol.rows as usize);
        let is_shared = record.symbols.len() != 1;
        if counts.sum::<usize>() != releases.run().rows()
            || (is_shared && record.restated.is_some())
        {
            return Err(invalid!("a bundle's rows do not fit its symbols"));
        }
        if let [symbol] = &record.symbols[..] {
            let restated = match &record.restated {
                Some(data) => read_releases(state, data.clone())?.stamps()?,
                None => Stamps::default(),
            };
            let stamps = releases.stamps()?;
            let changed = Changed::Own(record.changed.clone(), releases, stamps);
            return Ok(vec![Self::new(record, symbol, changed, restated)?]);
        }
        let mut names = foldhash::HashSet::default();
        if !record.symbols.iter().all(|it| names.insert(&it.name)) {
            return Err(invalid!("a bundle names a symbol twice"));
        }
        let all = ReleaseFrame::decode(&releases)?;
        let mut parts = Vec::with_capacity(record.symbols.len());
        let mut start = 0;
        for symbol in &record.symbols {
            let end = start + symbol.rows as usize;
            let changed = Changed::Cut(all.slice(start..end));
            parts.push(Self::new(record, symbol, changed, Stamps::default())?);
            start = end;
        }
        Ok(parts)
    }

    fn new(
        record: &'a Bundle,
        symbol: &'a BundledSymbol,
        changed: Changed,
        restated: Stamps,
    ) -> Result<Self> {
        let mut part = Self {
            record,
            symbol,
            changed,
            restated,
            as_ofs: Vec::new(),
        };
        let as_ofs = as_of_of_each(part.stamps(), symbol.vintages as usize);
        match as_ofs {
            Some(as_ofs) if fit(part.stamps(), &as_ofs) && fit(&part.restated, &as_ofs) => {
                part.as_ofs = as_ofs;
                Ok(part)
            }
            _ => Err(invalid!(
                "the bundled vintages of {:?} are out of order",
                symbol.name
            )),
        }
    }

    /// The stamps of the changed rows.
    pub(in crate::series) fn stamps(&self) -> &Stamps {
        match &self.changed {
            Changed::Own(_, _, stamps) => stamps,
            Changed::Cut(frame) => &frame.stamps,
        }
    }

    /// The changed rows.
    pub(in crate::series) fn frame(&self) -> Result<ReleaseFrame> {
        match &self.changed {
            Changed::Own(_, releases, _) => ReleaseFrame::decode(releases),
            Changed::Cut(frame) => Ok(frame.clone()),
        }
    }

    /// The changed rows, as bytes of their own.
    pub(in crate::series) fn data(&self) -> Result<Data> {
        match &self.changed {
            Changed::Own(data, ..) => Ok(data.clone()),
            Changed::Cut(frame) => Ok(Data::Inline(frame.encode()?)),
        }
    }

    fn place(&self, number: usize) -> Place {
        Place {
            as_of: self.as_ofs[number],
            version: self.symbol.version.saturating_add(number as u64),
        }
    }

    pub(in crate::series) fn first(&self) -> Place {
        self.place(0)
    }

    pub(in crate::series) fn last(&self) -> Place {
        self.place(self.as_ofs.len() - 1)
    }

    /// Whether it states any row to be as it was, and so builds on what came before it.
    pub fn restates(&self) -> bool {
        !self.restated.is_empty()
    }

    /// The ids that it changes.
    pub fn span(&self) -> Span {
        span_of(self.stamps().ids.ids())
    }

    /// The changed rows of some parts of one record, encoded as one.
    pub fn encode_together(parts: &[Self]) -> Result<Vec<u8>> {
        let frames: Vec<ReleaseFrame> = parts.iter().map(Self::frame).collect::<Result<_>>()?;
        ReleaseFrame::concatenated(&frames)?.encode()
    }

    /// The further vintages that it stands for, with their rows inline.
    pub fn unfold(&self) -> Result<Vec<Unfolded>> {
        let frame = self.frame()?;
        let changed = rows_by_vintage(&frame.stamps, self.as_ofs.len());
        let restated = rows_by_vintage(&self.restated, self.as_ofs.len());
        let mut all = Vec::with_capacity(changed.len());
        for (number, (changed, restated)) in changed.iter().zip(restated).enumerate() {
            let own = frame.take(changed);
            let run = Run::encode(own.stamps.ids.ids(), Ids::default(), own.named_columns())?;
            let restated = self.restated.take(restated.into_iter());
            all.push(Unfolded {
                vintage: self.vintage(number),
                rows: Rows {
                    changed: Some(Data::Inline(run)),
                    restated: Times::of_ids(restated.ids.ids())?,
                },
            });
        }
        Ok(all)
    }

    pub fn last_vintage(&self) -> Vintage {
        self.vintage(self.as_ofs.len() - 1)
    }

    fn vintage(&self, number: usize) -> Vintage {
        let Place { as_of, version } = self.place(number);
        let record = self.record;
        Vintage {
            library: record.library.clone(),
            mode: record.mode,
            symbol: self.symbol.name.clone(),
            version,
            follows: self.symbol.follows,
            as_of,
            fetched_at: record.fetched_at.unwrap_or(as_of),
            reconstructed: record.reconstructed,
            source: record.source.clone(),
            source_url: record.source_url.clone(),
            columns: record.columns.clone(),
        }
    }
}

/// The as_of of each vintage, if there are any, each has a row, and they rise.
fn as_of_of_each(stamps: &Stamps, vintages: usize) -> Option<Vec<i64>> {
    if !(1..=stamps.len()).contains(&vintages) {
        return None;
    }
    // No as_of is this early, so it marks a vintage without a row.
    let mut as_ofs = vec![i64::MIN; vintages];
    for (number, as_of) in stamps.vintages.iter().zip(&stamps.as_ofs) {
        *as_ofs.get_mut(*number as usize)? = *as_of;
    }
    (as_ofs[0] > i64::MIN && Ids::new(&as_ofs, &[]).is_rising()).then_some(as_ofs)
}

/// Whether each stamp has its vintage's as_of, and they rise by id and vintage.
fn fit(stamps: &Stamps, as_ofs: &[i64]) -> bool {
    let agrees = |(number, as_of): (&i64, &i64)| as_ofs.get(*number as usize) == Some(as_of);
    let keys = stamps.ids.ids().iter().zip(&stamps.vintages);
    stamps.vintages.iter().zip(&stamps.as_ofs).all(agrees)
        && (stamps.ids.ids().is_rising() || keys.is_sorted_by(|key, next| key < next))
}

pub(super) fn rows_by_vintage(stamps: &Stamps, vintages: usize) -> Vec<Vec<usize>> {
    let mut rows = vec![Vec::new(); vintages];
    for (row, number) in stamps.vintages.iter().enumerate() {
        rows[*number as usize].push(row);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_sound(rows: &[(i64, i64, i64)], vintages: usize) -> bool {
        let mut stamps = Stamps::default();
        for &(time, as_of, vintage) in rows {
            stamps.ids.push(vintagedb_format::RowId::first_at(time));
            stamps.as_ofs.push(as_of);
            stamps.vintages.push(vintage);
        }
        as_of_of_each(&stamps, vintages).is_some_and(|as_ofs| fit(&stamps, &as_ofs))
    }

    #[test]
    fn each_vintage_has_rows_and_one_as_of_after_the_last() {
        assert!(is_sound(&[(1, 10, 0), (1, 20, 1), (2, 10, 0)], 2));
        assert!(!is_sound(&[], 0));
        assert!(!is_sound(&[(1, 10, 0), (2, 10, 0)], 2));
        assert!(!is_sound(&[(1, 10, 0), (2, 20, 0)], 1));
        assert!(!is_sound(&[(1, 20, 0), (2, 10, 1)], 2));
        assert!(!is_sound(&[(2, 10, 0), (1, 20, 1)], 2));
        assert!(!is_sound(&[(1, 10, -1)], 1));
    }
}
