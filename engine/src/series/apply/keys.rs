//! Giving slots to a symbol's new keys, and checking the slots of its rows.

use std::ops::Range;

use vintagedb_format::log::{Data, Keys};
use vintagedb_format::{Ids, Run, limits};

use super::Applier;
use super::tip::symbol_and_tip;
use crate::Result;
use crate::schema::keys::KeysKey;
use crate::schema::{KeyBook, LibraryEntry, Mode, NEWEST, Symbol, SymbolId};
use crate::series::keys::{KeyRows, is_key_type, starts_book};

impl Applier<'_> {
    pub fn keys(&mut self, record: Keys) -> Result<()> {
        let reader = self.reader();
        let library = reader.catalog().library(&record.library, NEWEST)?;
        let (held, _) = symbol_and_tip(reader, &library, &record.symbol)?;
        let run = Run::parse(reader.state().bytes(record.run.clone())?)?;
        let new = KeyRows::decode(&run, &record.fields)?;
        let mut symbol = self.held_or_new(&held)?;
        let first = new.slots.start;
        let mut book = match symbol.keys.take() {
            Some(book) if !starts_book(first) => book,
            held if starts_book(first) && (held.is_none() || !symbol.exists()) => KeyBook {
                fields: record.fields.clone(),
                slots: first..first,
            },
            _ => return Err(misfit()),
        };
        let names = record.fields.iter().map(|field| &field.name);
        let fits = book.slots.end == first
            && book.fields == record.fields
            && names.eq(&library.keys)
            && book.fields.iter().all(|field| is_key_type(&field.ty))
            && new.slots.end - book.slots.start <= limits::KEYS;
        if !fits {
            return Err(misfit());
        }
        book.slots.end = new.slots.end;
        self.put_keys(symbol.id, &book, new, record.run)?;
        symbol.keys = Some(book);
        self.bind(&library, record.symbol, held.as_ref(), Some(symbol))
    }

    /// A few keys join the entry before them, so that a key a day does not cost an entry a day.
    fn put_keys(
        &mut self,
        symbol: SymbolId,
        book: &KeyBook,
        new: KeyRows,
        run: Data,
    ) -> Result<()> {
        let key = |first_slot| KeysKey { symbol, first_slot };
        let reader = self.reader();
        let few = reader.state().tuning().growing_page_rows as u64;
        let near = book.slots.start.max(new.slots.end.saturating_sub(few));
        let before = reader
            .entries()
            .range_back(key(near)..key(new.slots.start))
            .next();
        let Some(before) = before.transpose()? else {
            self.entries.put(&key(new.slots.start), &run);
            return Ok(());
        };
        let earlier = Run::parse(reader.state().bytes(before.value()?)?)?;
        let joined = KeyRows::concatenated(&[KeyRows::decode(&earlier, &book.fields)?, new]);
        self.entries
            .put(&before.key()?, &Data::Inline(joined.encode(&book.fields)?));
        Ok(())
    }
}

fn misfit() -> crate::Error {
    invalid!("keys do not follow those that their symbol has")
}

/// Which slots the rows of a symbol may have.
pub(super) fn allowed_slots(library: &LibraryEntry, symbol: &Symbol) -> Range<u64> {
    match &symbol.keys {
        Some(book) => book.slots.clone(),
        None if library.has_keys() => 0..0,
        None if library.mode == Mode::Events => 1..u64::MAX / 2,
        None => 0..1,
    }
}

pub(super) fn check_slots(allowed: &Range<u64>, ids: Ids) -> Result<()> {
    let slots = if ids.slots().is_empty() {
        &[0]
    } else {
        ids.slots()
    };
    if slots
        .iter()
        .fold(true, |all, slot| all & allowed.contains(slot))
    {
        return Ok(());
    }
    Err(invalid!("rows have keys that their symbol lacks"))
}
