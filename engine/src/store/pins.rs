//! Pins: names for commits.

use std::collections::BTreeMap;

use vintagedb_format::key::Key;
use vintagedb_format::log::Record;

use crate::catalog::check_name;
use crate::error::some_of;
use crate::view::{NEWEST, View};
use crate::{At, Result, Store};

impl View {
    pub fn pins(&self) -> Result<Vec<(String, u64)>> {
        self.named(Key::new(b'n'), NEWEST)
    }

    fn find_pin(&self, name: &str) -> Result<Option<u64>> {
        self.lookup(Key::new(b'n'), name, NEWEST)
    }

    pub fn pinned(&self, name: &str) -> Result<u64> {
        let Some(commit) = self.find_pin(name)? else {
            let pins = some_of(self.pins()?.iter().map(|(name, _)| format!("{name:?}")));
            return Err(not_found!("there is no pin {name:?}; the pins are: {pins}"));
        };
        Ok(commit)
    }

    pub fn apply_pin(&mut self, name: &str, commit: Option<u64>) -> Result<()> {
        check_name("pin", name)?;
        if matches!(At::from(name), At::Commit(_)) {
            return Err(invalid!("{name:?} would read as a commit's number; give the pin a name with a letter in it"));
        }
        commit.map(|commit| self.commit_entry(commit)).transpose()?;
        self.bind(Key::new(b'n'), name, commit.as_ref());
        Ok(())
    }
}

impl Store {
    /// Names a commit, by default the newest, and returns its number. [`Store::compact`] keeps all that a pin reads.
    ///
    /// A pin never moves. To name another commit, [`Store::unpin`] it first.
    pub fn pin(&self, name: &str, commit: Option<u64>) -> Result<u64> {
        let pin = |transaction: &mut crate::Transaction| {
            let (held, wanted) = (transaction.view.find_pin(name)?, commit.unwrap_or(transaction.view.head.commit));
            match held {
                None => transaction.record(Record::Pin { name: name.into(), commit: Some(wanted) }).map(|()| wanted),
                // The pin's own commit comes after the one that it names, so pinning twice changes nothing.
                Some(held) if held == wanted || (commit.is_none() && transaction.view.only_pins_follow(held)?) => {
                    Ok(held)
                }
                Some(held) => Err(invalid!(
                    "pin {name:?} already names commit {held}; choose another name, or remove that pin first"
                )),
            }
        };
        Ok(self.with_transaction(|transaction| transaction.step(pin))?.0)
    }

    /// Removes a pin.
    pub fn unpin(&self, name: &str) -> Result<u64> {
        self.record_alone(|view| view.pinned(name).map(|_| Record::Pin { name: name.into(), commit: None }))
    }

    /// Every pin with its commit, by name.
    pub fn pins(&self) -> Result<BTreeMap<String, u64>> {
        self.shared.read(View::pins).map(BTreeMap::from_iter)
    }
}

impl View {
    fn only_pins_follow(&self, commit: u64) -> Result<bool> {
        let mut only_pins = true;
        for later in commit + 1..=self.head.commit {
            self.read_commit(later)?.for_each_record(|_, record| {
                only_pins &= matches!(record, Record::Pin { .. });
                Ok(())
            })?;
            if !only_pins {
                break;
            }
        }
        Ok(only_pins)
    }
}
