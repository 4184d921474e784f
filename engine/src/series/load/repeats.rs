//! Leaving out a load's batches of events that their symbols already hold.

use std::collections::HashSet;

use vintagedb_format::RowId;

use super::given::{Given, frame_of};
use super::pass::LoadPass;
use super::rows::LoadRows;
use super::sort::Sorter;
use crate::schema::{Mode, NEWEST, Symbol};
use crate::series::frame::Frame;
use crate::series::reader::Reader;
use crate::series::write::{HeldBatches, RepeatCheck};
use crate::{ErrorKind, Result, interrupt};

/// The batches of a load that were held.
#[derive(Default)]
pub(super) struct Repeats {
    pub count: u64,
    /// The symbol and the as_of of each, if the library keeps pulls that bring nothing.
    pub pulls: Vec<(u64, i64)>,
}

/// The rows that are left, and the batches that were held.
pub(super) fn leave_out(
    reader: Reader,
    pass: &LoadPass,
    mut sorter: Sorter,
) -> Result<(Sorter, Repeats)> {
    let mut sieve = Sieve {
        reader,
        pass,
        kept: Sorter::for_store(reader.state()),
        repeats: Repeats::default(),
        answered: HashSet::new(),
    };
    if pass.mode() != Mode::Events || pass.options.force || !sieve.may_meet_held_events()? {
        return Ok((sorter, sieve.repeats));
    }
    loop {
        interrupt::check()?;
        if !pass.options.overwrite
            && let Some(rows) = sorter.next_whole_vintages(1, usize::MAX)?.pop()
        {
            sieve.add_whole_batches(rows)?;
        } else if !sieve.add_next_batch(&mut sorter)? {
            return Ok((sieve.kept, sieve.repeats));
        }
    }
}

struct Sieve<'a> {
    reader: Reader<'a>,
    pass: &'a LoadPass<'a>,
    kept: Sorter,
    repeats: Repeats,
    /// The symbol and the version of each held batch that a batch of the load has repeated. It
    /// answers for no other.
    answered: HashSet<(u64, u64)>,
}

impl Sieve<'_> {
    fn symbol(&self, number: u64) -> Result<Symbol> {
        let library = self.pass.intake.terms.library;
        Ok(self
            .reader
            .find_symbol(library, self.pass.name(number), NEWEST)?
            .unwrap_or_default())
    }

    fn note_repeat(&mut self, symbol: u64, as_of: i64) {
        self.repeats.count += 1;
        if self.pass.intake.terms.settings.keep_unchanged {
            self.repeats.pulls.push((symbol, as_of));
        }
    }

    fn may_meet_held_events(&self) -> Result<bool> {
        let Some((earliest, _)) = self.pass.intake.times.range() else {
            return Ok(false);
        };
        for number in 0..self.pass.symbols_in_load() as u64 {
            if self
                .reader
                .tip(self.symbol(number)?.id)?
                .reaches(RowId::first_at(earliest))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes in some batches of one symbol, with one read of what it holds.
    fn add_whole_batches(&mut self, rows: LoadRows) -> Result<()> {
        let number = rows.key(0).symbol;
        let symbol = self.symbol(number)?;
        let given = match Given::fitted(self.reader, self.pass.intake, &rows, &symbol) {
            Err(error) if error.kind() == ErrorKind::InvalidInput => return self.kept.add(rows),
            fitted => fitted?,
        };
        let mut held = HeldBatches::read(
            self.reader,
            &symbol,
            given.span().whole_times(),
            &given.frame,
        )?;
        let carried = self.pass.carried_by(&rows);
        let mut kept = Vec::new();
        for of_as_of in given.vintages() {
            let batches = match &carried {
                Some(carried) => carried.rows_by_version(of_as_of),
                None => vec![of_as_of.collect()],
            };
            for batch in batches {
                let is_event =
                    |row: &usize| !carried.as_ref().is_some_and(|it| it.is_retracted(*row));
                let events: Vec<usize> = batch.iter().copied().filter(is_event).collect();
                let mut equal = std::iter::from_fn(|| held.take_equal(&given.frame, &events));
                match equal.any(|version| self.answered.insert((number, version))) {
                    true => self.note_repeat(number, given.as_ofs[batch[0]]),
                    false => kept.extend(batch),
                }
            }
        }
        if kept.is_empty() {
            return Ok(());
        }
        self.kept.add(rows.take(&kept)?)
    }

    /// Takes in the next batch, which may be larger than memory. Returns false if there is none.
    fn add_next_batch(&mut self, sorter: &mut Sorter) -> Result<bool> {
        let Some(mut portion) = sorter.next()? else {
            return Ok(false);
        };
        let first = portion.rows.key(0);
        let symbol = self.symbol(first.symbol)?;
        let mut check = RepeatCheck::new(self.reader, &symbol, first.as_of, &self.pass.options);
        let mut aside = Sorter::for_store(self.reader.state());
        loop {
            check.add(self.events_of(&portion.rows)?)?;
            aside.add(portion.rows)?;
            let next = if portion.is_last {
                None
            } else {
                sorter.next()?
            };
            let Some(next) = next else { break };
            portion = next;
        }
        let mut equal = check.equal_versions();
        let is_repeat = match self.pass.options.overwrite {
            true => check.is_repeat(),
            false => equal.any(|version| self.answered.insert((first.symbol, version))),
        };
        if is_repeat {
            self.note_repeat(first.symbol, first.as_of);
            return Ok(true);
        }
        while let Some(rows) = aside.next_block()? {
            self.kept.add(rows)?;
        }
        Ok(true)
    }

    /// Some rows, without those that stand for a removal in a history.
    fn events_of(&self, rows: &LoadRows) -> Result<Frame> {
        let Some(carried) = self.pass.carried_by(rows) else {
            return Ok(frame_of(self.pass.intake, rows));
        };
        let events: Vec<usize> = (0..rows.len())
            .filter(|row| !carried.is_retracted(*row))
            .collect();
        Ok(frame_of(self.pass.intake, &rows.take(&events)?))
    }
}
