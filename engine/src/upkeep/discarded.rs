//! History that `compact` left out. A read that would need it is not found, and never answered from what is left.

use vintagedb_format::key::Key;
use vintagedb_format::log::Target;

use crate::Result;
use crate::catalog::describe;
use crate::index::{Table, decode};
use crate::view::{NEWEST, View};

fn key(target: &Target) -> Key {
    match target {
        Target::Library(library) => Key::new(b'x').name(library),
        Target::Symbol { library, symbol } => Key::new(b'x').name(library).name(symbol),
        Target::Panel(name) => Key::new(b'y').name(name),
    }
}

impl View {
    pub fn apply_discarded(&mut self, target: Target, from: u64, to: u64) {
        self.index.put(Table::Catalog, key(&target).number(from).number(to), &(target, from, to));
    }

    /// Refuses to read a target at a commit for which it was discarded. A library stands for all its symbols.
    pub fn check_kept(&self, target: impl FnOnce() -> Target, at: u64) -> Result<()> {
        if at == NEWEST {
            return Ok(());
        }
        for entry in self.index.scan_prefix(Table::Catalog, key(&target())) {
            let (target, from, to) = decode::<(Target, u64, u64)>(&entry?.1)?;
            if (from..to).contains(&at) {
                let target = describe(&target);
                return Err(not_found!(
                    "{target} as it was at commit {at} was discarded by compact; read it from commit {to} on, or from the original store"
                ));
            }
        }
        Ok(())
    }
}
