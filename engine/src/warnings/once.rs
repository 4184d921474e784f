//! Giving each warning once, however often its occasion comes.

use std::collections::{HashMap, HashSet};

use vintagedb_format::log::StoreId;

use super::{Warning, WarningKind};
use crate::process::{Mutex, ProcessLocal};

/// Lost or hidden rows are told of for this many symbols of a library.
const MOST_SYMBOLS: usize = 10;

/// The warnings that were given, by kind and subject, and then by symbol.
#[derive(Default)]
struct Given(HashMap<(WarningKind, String), HashSet<String>>);

impl Given {
    /// Notes a warning, and says whether it tells anything new.
    fn admit(&mut self, warning: &Warning) -> bool {
        let occasion = (warning.kind, warning.subject.clone());
        let symbols = self.0.entry(occasion).or_default();
        symbols.len() < MOST_SYMBOLS && symbols.insert(warning.symbol.clone())
    }
}

/// The warnings that wait to be taken from one open store.
#[derive(Default)]
pub(crate) struct Warnings(Mutex<Vec<Warning>>);

impl Warnings {
    /// Adds a warning, unless this process has had its like of this store. A loop may open the
    /// store in each turn.
    pub fn add(&self, store: StoreId, warning: Warning) {
        static GIVEN: ProcessLocal<Mutex<HashMap<StoreId, Given>>> = ProcessLocal::new();
        let given = GIVEN.get(Mutex::default);
        let is_new = given.lock().entry(store).or_default().admit(&warning);
        if is_new {
            self.0.lock().push(warning);
        }
    }

    /// Adds warnings about one result, however often their like was given. Each takes the place of
    /// one about its subject that still waits.
    pub fn add_each_time(&self, warnings: Vec<Warning>) {
        let mut waiting = self.0.lock();
        for warning in warnings {
            waiting.retain(|it| (it.kind, &it.subject) != (warning.kind, &warning.subject));
            waiting.push(warning);
        }
    }

    pub fn take(&self) -> Vec<Warning> {
        std::mem::take(&mut self.0.lock())
    }
}

/// The warnings of one change, which count only if it succeeds.
#[derive(Default)]
pub(crate) struct Pending {
    warnings: Vec<Warning>,
    given: Given,
}

impl Pending {
    /// Keeps only what is new, so that a load of a million vintages holds a few.
    pub fn add(&mut self, warning: Warning) {
        if self.given.admit(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn take(&mut self) -> Vec<Warning> {
        std::mem::take(self).warnings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropped_rows_are_told_once_for_each_of_a_librarys_first_symbols() {
        let dropped =
            |library, n: usize| Warning::most_rows_dropped(library, &n.to_string(), 9, 10);
        let mut pending = Pending::default();
        for n in 0..50 {
            pending.add(dropped("prices", n));
            pending.add(dropped("prices", n));
        }
        pending.add(dropped("rates", 0));

        let mut expected: Vec<_> = (0..MOST_SYMBOLS).map(|n| dropped("prices", n)).collect();
        expected.push(dropped("rates", 0));
        assert_eq!(pending.take(), expected);
    }
}
