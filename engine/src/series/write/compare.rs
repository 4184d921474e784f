//! Comparing a frame with the series as known before it, and encoding what differs.

use std::collections::BTreeSet;

use vintagedb_format::RowId;
use vintagedb_format::log::Rows;
use vintagedb_format::{Column, Field, Run, Times};
use vintagedb_format::{IdList, Ids};

use crate::schema::{Mode, NEWEST, Recorder, Span};
use crate::series::baseline::Baseline;
use crate::series::cursor::last_values;
use crate::series::frame::Frame;
use crate::series::ids::SharedIds;
use crate::series::ids::{positions_within, span_of, union};
use crate::series::pages::{PageReader, RowRef, Runs, Stretch};
use crate::series::reader::Reader;
use crate::series::selection::Selection;
use crate::{Result, machine};

/// A round ends once it has this many values, and enough stretches for the cores to share.
const ROUND_VALUES: usize = 1 << 20;
const ROUND_STRETCHES: usize = 16;

/// How a frame differs from a series.
#[derive(Default)]
pub(crate) struct Difference {
    pub(in crate::series) stretches: Vec<StretchDifference>,
}

impl Difference {
    pub(super) fn changes_rows(&self) -> bool {
        self.stretches
            .iter()
            .any(|stretch| stretch.rows_changed > 0)
    }
}

/// What a frame says about one stretch of one page.
pub(crate) struct StretchDifference {
    /// The rows that it puts and removes, as a run.
    changed: Option<Vec<u8>>,
    pub rows_changed: usize,
    pub rows_removed: usize,
    restated: Times,
}

impl StretchDifference {
    /// Logs the changed rows, and returns the record that names them.
    pub fn log(self, recorder: &mut dyn Recorder) -> Result<Rows> {
        let changed = self.changed.map(|run| recorder.data(run)).transpose()?;
        Ok(Rows {
            changed,
            restated: self.restated,
        })
    }
}

/// How a frame that is fitted to its symbol differs from the series.
pub(crate) fn compare(reader: Reader, baseline: Baseline, frame: &Frame) -> Result<Difference> {
    let mut rounds = Rounds::new(reader, baseline, frame)?;
    let mut difference = Difference::default();
    while let Some(stretches) = rounds.next(reader)? {
        difference.stretches.extend(stretches);
    }
    Ok(difference)
}

/// A comparison that gives its result a few megabytes at a time, so that the disk can take each
/// part while the next is encoded.
pub(super) struct Rounds<'a> {
    baseline: Baseline<'a>,
    frame: &'a Frame,
    fields: Vec<Field>,
    /// The frame's ids with those that it removes, if it removes any.
    with_removed: Option<IdList>,
    /// How many of those ids were compared.
    done: usize,
    /// In replace mode, the rows that the series had.
    pub rows_held: usize,
}

impl<'a> Rounds<'a> {
    pub fn new(reader: Reader, baseline: Baseline<'a>, frame: &'a Frame) -> Result<Self> {
        let others = removed_unless_put(reader, baseline, frame)?;
        Ok(Self {
            baseline,
            frame,
            fields: fields_to_compare(frame, baseline),
            with_removed: (!others.is_empty()).then(|| union(&[frame.ids(), others.ids()])),
            done: 0,
            rows_held: if frame.is_change { 0 } else { others.len() },
        })
    }

    /// Those of the next stretches about which the frame has something to say.
    pub fn next(&mut self, reader: Reader) -> Result<Option<Vec<StretchDifference>>> {
        let stated = self.with_removed.as_ref();
        let stated = stated.map_or_else(|| self.frame.ids(), IdList::ids);
        let (_, mut rest) = stated.split_at(self.done);
        let mut stretches = Vec::new();
        let mut values = 0;
        while !rest.is_empty() && (values < ROUND_VALUES || stretches.len() < ROUND_STRETCHES) {
            let stretch = Stretch::first_of(reader, self.baseline.symbol.id, rest)?;
            let (ids, later) = rest.split_at(stretch.len);
            self.done += ids.len();
            values += ids.len() * (1 + self.fields.len());
            stretches.push((stretch, ids));
            rest = later;
        }
        if stretches.is_empty() {
            return Ok(None);
        }
        let comparison = StretchComparer {
            reader,
            baseline: self.baseline,
            frame: self.frame,
            fields: &self.fields,
        };
        let mut stretches = machine::map(stretches, values, |(stretch, ids)| {
            comparison.of_stretch(&stretch, ids)
        })?;
        stretches.retain(|stretch| stretch.rows_changed + stretch.restated.count() > 0);
        Ok(Some(stretches))
    }
}

/// The ids that are absent after a frame, unless it has a row for them.
fn removed_unless_put(reader: Reader, baseline: Baseline, frame: &Frame) -> Result<IdList> {
    let Baseline {
        mode,
        symbol,
        before,
        ..
    } = baseline;
    let held_in =
        |span| last_values(reader, symbol, mode, Selection::plain(span, before, NEWEST))?.ids();
    if mode == Mode::Replace && !frame.is_change {
        return held_in(frame.reach);
    }
    let Some(span) = frame.cleared.span() else {
        return Ok(frame.retracted.clone());
    };
    let held = held_in(span)?;
    let cleared: IdList = held
        .ids()
        .iter()
        .filter(|id| frame.cleared.contains(id.time))
        .collect();
    Ok(union(&[cleared.ids(), frame.retracted.ids()]))
}

/// The frame's columns in their order and types, and then the others that the series shows.
pub(crate) fn fields_to_compare(frame: &Frame, baseline: Baseline) -> Vec<Field> {
    let given: BTreeSet<&String> = frame.column_names().collect();
    let own = frame.columns.iter().map(|(name, column)| Field {
        name: name.clone(),
        ty: column.ty.clone(),
    });
    let shown = baseline.symbol.each_shown(baseline.before);
    let stored = shown.map(|column| &column.field);
    let others = stored.filter(|field| !given.contains(&field.name));
    own.chain(others.cloned()).collect()
}

struct StretchComparer<'a> {
    reader: Reader<'a>,
    baseline: Baseline<'a>,
    frame: &'a Frame,
    fields: &'a [Field],
}

impl StretchComparer<'_> {
    fn of_stretch(&self, stretch: &Stretch, stated: Ids) -> Result<StretchDifference> {
        let span = span_of(stated);
        let mut given = GivenRows::within(self.frame, span);
        let mut runs = Runs::default();
        let held = self.page_rows(stretch, span, &mut runs)?;

        let mut verdicts = Verdicts::default();
        let is_all_new = held.is_empty() && stated.len() <= given.len();
        if !is_all_new {
            verdicts = Verdicts::by_ids(stated, given.ids.get(), &held, self.baseline);
            let differs = self.differ(&given, &verdicts.suspects, &runs)?;
            verdicts.settle_suspects(&differs);
            given.keep(&mut verdicts.changed);
        }

        let Verdicts {
            removed,
            mut restated,
            ..
        } = verdicts;
        if self.baseline.mode == Mode::Replace {
            restated.clear();
        }
        restated.sort_unstable();
        let restated = Times::of_ids(IdList::from_iter(restated).ids())?;
        let rows_changed = given.len() + removed.len();
        let changed = (rows_changed > 0).then(|| given.encode(removed.ids()));
        Ok(StretchDifference {
            changed: changed.transpose()?,
            rows_changed,
            rows_removed: removed.len(),
            restated,
        })
    }

    /// The rows of a stretch's page that lie in a span.
    fn page_rows(&self, stretch: &Stretch, span: Span, runs: &mut Runs) -> Result<Vec<RowRef>> {
        if !stretch.page.overlaps(span) {
            return Ok(Vec::new());
        }
        let page = PageReader::new(self.reader, stretch.id);
        let wanted = Selection::plain(span, self.baseline.before, NEWEST);
        page.rows(&stretch.page, wanted, runs)
    }

    /// For each suspect, whether its values differ. A column that the frame lacks is null in it.
    fn differ(&self, given: &GivenRows, suspects: &[Suspect], runs: &Runs) -> Result<Vec<bool>> {
        let held_rows: Vec<RowRef> = suspects.iter().map(|suspect| suspect.held).collect();
        let held_columns = runs.columns(&held_rows, self.fields)?;
        let mut differs = vec![false; suspects.len()];
        // `fields` starts with the frame's columns, in their order.
        for (position, held) in held_columns.iter().enumerate() {
            let column = given.columns.get(position);
            for (row, (suspect, differs)) in suspects.iter().zip(&mut differs).enumerate() {
                if *differs {
                    continue;
                }
                *differs = match column {
                    Some((_, column)) => !column.same(suspect.given, held, row),
                    None => !held.is_null(row),
                };
            }
        }
        Ok(differs)
    }
}

/// The rows that a frame puts in one stretch.
struct GivenRows<'a> {
    ids: SharedIds,
    columns: Vec<(&'a str, Column)>,
}

impl<'a> GivenRows<'a> {
    fn within(frame: &'a Frame, span: Span) -> Self {
        let rows = positions_within(frame.ids(), span);
        let columns = frame
            .columns
            .iter()
            .map(|(name, column)| (name.as_str(), column.slice(rows.clone())))
            .collect();
        Self {
            ids: frame.ids.slice(rows),
            columns,
        }
    }

    fn len(&self) -> usize {
        self.ids.times.len()
    }

    /// Keeps only these rows, which may come in any order.
    fn keep(&mut self, rows: &mut [usize]) {
        if rows.len() == self.len() {
            return;
        }
        rows.sort_unstable();
        self.ids = self.ids.get().take(rows.iter().copied()).into();
        for (_, column) in &mut self.columns {
            *column = column.take(rows);
        }
    }

    fn encode(&self, removed: Ids) -> Result<Vec<u8>> {
        let columns = self.columns.iter().map(|(name, column)| (*name, column));
        Ok(Run::encode(self.ids.get(), removed, columns)?)
    }
}

/// A given row that may only repeat the held row of its id.
struct Suspect {
    given: usize,
    held: RowRef,
}

/// What each stated id of a stretch does to the series.
#[derive(Default)]
struct Verdicts {
    /// The given rows that are new or revised.
    changed: Vec<usize>,
    removed: IdList,
    restated: Vec<RowId>,
    /// The given rows on which only their values can decide.
    suspects: Vec<Suspect>,
}

impl Verdicts {
    /// What can be told without a look at any value. `put` are the given rows' ids.
    fn by_ids(stated: Ids, put: Ids, held: &[RowRef], baseline: Baseline) -> Self {
        let can_repeat = |held: &RowRef| baseline.reconstructed || !held.origin.is_reconstructed();
        let mut verdicts = Self::default();
        let mut held = held.iter().peekable();
        let mut given = 0;
        for id in stated.iter() {
            while held.next_if(|row| row.id < id).is_some() {}
            let is_put = given < put.len() && put.at(given) == id;
            match held.next_if(|row| row.id == id) {
                Some(&held) if is_put && can_repeat(&held) => {
                    verdicts.suspects.push(Suspect { given, held })
                }
                _ if is_put => verdicts.changed.push(given),
                Some(_) => verdicts.removed.push(id),
                None => verdicts.restated.push(id),
            }
            given += usize::from(is_put);
        }
        verdicts
    }

    /// Counts each suspect as changed or as restated.
    fn settle_suspects(&mut self, differs: &[bool]) {
        for (suspect, differs) in self.suspects.drain(..).zip(differs) {
            if *differs {
                self.changed.push(suspect.given);
            } else {
                self.restated.push(suspect.held.id);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::{Place, Symbol};
    use crate::series::ids::tests::plain;
    use crate::series::origin::Origin;

    #[test]
    fn a_witnessed_frame_repeats_only_witnessed_rows() {
        let row = |time, reconstructed| RowRef {
            id: RowId::first_at(time),
            origin: Origin::new(0, reconstructed),
            run: 0,
            row: 0,
        };
        let held = [row(1, false), row(2, true), row(4, false)];
        let baseline = Baseline {
            mode: Mode::Merge,
            symbol: &Symbol::default(),
            before: Place::LAST,
            reconstructed: false,
        };
        let mut verdicts =
            Verdicts::by_ids(plain(&[1, 2, 3, 4, 5]), plain(&[1, 2, 3]), &held, baseline);
        verdicts.settle_suspects(&[false]);
        assert_eq!(verdicts.changed, [1, 2]);
        assert_eq!(verdicts.removed.ids().times(), [4]);
        assert_eq!(verdicts.restated, [5, 1].map(RowId::first_at));
    }
}
