//! Pins: names for commits.

use std::collections::BTreeMap;

use vintagedb_format::log::Record;

use super::{Draft, Store};
use crate::error::some_of;
use crate::schema::{Catalog, Recorder, describe};
use crate::series::Unpacker;
use crate::storage::State;
use crate::{Result, Warning};

/// Whether every commit after this one only made or removed pins.
fn only_pins_follow(state: &State, commit: u64) -> Result<bool> {
    let mut unpacker = Unpacker::without_rows(state);
    for later in commit + 1..=state.head.commit {
        let mut only_pins = true;
        unpacker.for_each_record(later, |record| {
            only_pins &= matches!(record, Record::Pin { .. });
            Ok(())
        })?;
        if !only_pins {
            return Ok(false);
        }
    }
    Ok(true)
}

fn pin(draft: &mut Draft, name: &str, commit: Option<u64>) -> Result<u64> {
    let state = draft.state();
    let wanted = commit.unwrap_or(state.head.commit);
    let Some(held) = Catalog::new(state).find_pin(name)? else {
        draft.record(Record::Pin {
            name: name.into(),
            commit: Some(wanted),
        })?;
        let lacking = Catalog::new(draft.state()).discarded_at(wanted)?;
        if !lacking.is_empty() {
            let lacking = some_of(lacking.iter().map(describe));
            draft.warn(Warning::pin_lacks_history(name, wanted, &lacking));
        }
        return Ok(wanted);
    };
    // The pin's own commit comes after the one that it names, so pinning twice changes nothing.
    if held == wanted || (commit.is_none() && only_pins_follow(state, held)?) {
        return Ok(held);
    }
    Err(invalid!(
        "pin {name:?} already names commit {held}; choose another name, or remove that pin first"
    ))
}

impl Store {
    /// Names a commit, by default the newest, and returns its number. [`Store::vacuum`] and
    /// [`Store::compact`] keep all that a pin reads. If some of that is gone already, it warns.
    ///
    /// A pin never moves. To name another commit, [`Store::unpin`] it first.
    pub fn pin(&self, name: &str, commit: Option<u64>) -> Result<u64> {
        let (pinned, _own_commit) = self
            .with_transaction(|transaction| transaction.step(|draft| pin(draft, name, commit)))?;
        Ok(pinned)
    }

    /// Removes a pin.
    pub fn unpin(&self, name: &str) -> Result<u64> {
        self.record_alone(|state| {
            Catalog::new(state).pinned(name)?;
            Ok(Record::Pin {
                name: name.into(),
                commit: None,
            })
        })
    }

    /// Every pin with its commit, by name.
    pub fn pins(&self) -> Result<BTreeMap<String, u64>> {
        let pins = self.read(|view| view.catalog().pins())?;
        Ok(pins.into_iter().collect())
    }
}
