//! Checking that a vacuum's new store answers as the old one does, before that is deleted.

use vintagedb_format::log::Target;

use crate::schema::{LibraryEntry, NEWEST, describe};
use crate::store::View;
use crate::upkeep::rewrite::symbol_target;
use crate::{Result, interrupt, machine};

/// Comparing a symbol is about as much work as handling this many values, at least.
const SYMBOL_WORK: usize = 1 << 14;

/// Compares the whole history of every series, and every panel as it is now. Both views are of the
/// same commit.
pub(super) fn check(old: &View, new: &View) -> Result<()> {
    for library in old.catalog().libraries(NEWEST)? {
        check_library(old, new, &library)?;
    }
    for (name, entry) in old.catalog().panels(NEWEST)? {
        let own = old.panels().last_moment(entry)?;
        let twin = new
            .panels()
            .last_moment(new.catalog().panel(&name, NEWEST)?)?;
        let agrees = old.panels().agrees(&own, new.panels(), &twin)?;
        insist(agrees, Target::Panel(name))?;
    }
    Ok(())
}

fn check_library(old: &View, new: &View, library: &LibraryEntry) -> Result<()> {
    interrupt::check()?;
    let own = old.series().symbols(library, NEWEST)?;
    let twins = new
        .series()
        .symbols(&new.catalog().library(&library.name, NEWEST)?, NEWEST)?;
    let has_same_names = own.iter().map(|it| &it.0).eq(twins.iter().map(|it| &it.0));
    insist(has_same_names, Target::Library(library.name.clone()))?;
    let work = own.len() * SYMBOL_WORK;
    let pairs = own.into_iter().zip(twins).collect();
    machine::map(pairs, work, |((name, symbol), (_, twin))| {
        let agrees = old
            .series()
            .agrees(&symbol, library.mode, new.series(), &twin)?;
        insist(agrees, symbol_target(&library.name, &name))
    })?;
    Ok(())
}

fn insist(agrees: bool, target: Target) -> Result<()> {
    if agrees {
        return Ok(());
    }
    Err(corrupt!(
        "the vacuum's copy of {} differs from it, so nothing was changed; run `vintagedb verify`, \
         and please report this if the store is sound",
        describe(&target)
    ))
}
