//! Running an operation on a panel, and saying what came of it.

use vintagedb::{Panel, PanelReadOptions, Result, Store};

use crate::commands::access::Writer;
use crate::console::{counted, say};

/// Runs one operation on a panel of a store that exists.
pub fn change(
    store: &Writer,
    name: &str,
    operation: impl FnOnce(&Store, &Panel) -> Result<Option<u64>>,
) -> Result<()> {
    let outcome = store.with(|store| {
        let panel = store.panel(name);
        let commit = operation(store, &panel)?;
        report(&panel, commit)
    })?;
    say(outcome);
    Ok(())
}

/// Says what a panel has become.
pub fn report(panel: &Panel, commit: Option<u64>) -> Result<String> {
    let Some(commit) = commit else {
        return Ok("nothing to commit: the panel is unchanged".into());
    };
    let name = panel.name();
    let outline = panel
        .info(&PanelReadOptions::new().at_commit(commit))?
        .outline;
    let times = counted(outline.time.labels.len() as u64, "time");
    let mut across = counted(outline.symbol.labels.len() as u64, "symbol");
    for axis in &outline.further {
        across += &format!(" x {} {}", axis.labels.len(), axis.name);
    }
    let variables = counted(outline.variables.len() as u64, "variable");
    Ok(format!(
        "commit {commit}: panel {name:?} has {times} x {across}, {variables}"
    ))
}
