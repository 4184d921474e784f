//! The log, record by record.

use arrow_array::RecordBatch;
use vintagedb_format::Run;
use vintagedb_format::log::{
    self, Bundle, BundledSymbol, Cells, Keys, Metadata, PanelChange, PanelEdit, Record, Rows,
    Vintage, VintageColumn,
};

use super::whereabouts;
use crate::columns::BatchBuilder;
use crate::schema::describe;
use crate::storage::log::{Commit, Head, Log, Next};
use crate::{Error, Mode, Result, Time};

struct Line {
    commit: u64,
    committed_at: Option<i64>,
    position: u64,
    record: &'static str,
    subject: Subject,
    detail: String,
}

/// What a record is about.
#[derive(Clone, Default)]
struct Subject {
    /// The library, the panel or the pin.
    name: Option<String>,
    symbol: Option<String>,
    as_of: Option<i64>,
}

/// The records up to the end of the log, or up to the damage that it returns with them.
pub(super) fn dump(log: &Log) -> Result<(RecordBatch, Option<Error>)> {
    let mut lines = Vec::new();
    let damage = add_commits(log, &mut lines).err();
    let batch = BatchBuilder::default()
        .numbers("commit", lines.iter().map(|line| line.commit))
        .times("committed_at", lines.iter().map(|line| line.committed_at))
        .numbers("position", lines.iter().map(|line| line.position))
        .texts("record", lines.iter().map(|line| line.record))
        .optional_texts("name", lines.iter().map(|line| line.subject.name.as_ref()))
        .optional_texts(
            "symbol",
            lines.iter().map(|line| line.subject.symbol.as_ref()),
        )
        .times("as_of", lines.iter().map(|line| line.subject.as_of))
        .texts("detail", lines.iter().map(|line| &line.detail))
        .finish()?;
    Ok((batch, damage))
}

fn add_commits(log: &Log, lines: &mut Vec<Line>) -> Result<()> {
    let mut head = Head::EMPTY;
    loop {
        match log.next(&head, 0)? {
            Next::Commit(commit) => {
                add_commit(log, &commit, lines)?;
                head = commit.head;
            }
            Next::Unfinished(tail) => {
                lines.push(Line {
                    commit: head.commit + 1,
                    committed_at: None,
                    position: tail.start,
                    record: "unfinished",
                    subject: Subject::default(),
                    detail: format!("{} bytes: {}", tail.end - tail.start, tail.flaw),
                });
                return Ok(());
            }
            Next::End => return Ok(()),
        }
    }
}

fn add_commit(log: &Log, commit: &Commit, lines: &mut Vec<Line>) -> Result<()> {
    commit.for_each_record(|position, record| {
        let previous = lines.last().map(|line| &line.subject);
        let line = Line {
            commit: commit.head.commit,
            committed_at: Some(commit.committed_at),
            position,
            record: kind(&record),
            subject: subject(&record, previous),
            detail: detail(log, commit, record)?,
        };
        lines.push(line);
        Ok(())
    })
}

fn kind(record: &Record) -> &'static str {
    match record {
        Record::Library { .. } | Record::KeyedLibrary { .. } => "library",
        Record::Keys(_) => "keys",
        Record::Clears(_) => "clears",
        Record::VintageMetadata { .. } | Record::Metadata(_) => "metadata",
        Record::Rename { .. } => "rename",
        Record::Vintage(_) => "vintage",
        Record::FurtherVintage(_) => "further vintage",
        Record::Bundle(_) => "bundle",
        Record::Repacked(_) => "repacked",
        Record::Rewritten { .. } => "rewritten",
        Record::Settings { .. } => "settings",
        Record::Fetch { .. } => "fetch",
        Record::Rows(_) => "rows",
        Record::Panel(_) => "panel",
        Record::Cells(_) => "cells",
        Record::Pin { .. } => "pin",
        Record::Symbology { .. } => "symbology",
        Record::Drop(_) => "drop",
        Record::Discarded { .. } => "discarded",
        Record::Revert { .. } => "revert",
    }
}

/// Rows and cells are about the same as the record before them.
fn subject(record: &Record, previous: Option<&Subject>) -> Subject {
    match record {
        Record::Bundle(bundle) | Record::Repacked(log::Repacked { bundle, .. }) => Subject {
            name: Some(bundle.library.clone()),
            symbol: match &bundle.symbols[..] {
                [only] => Some(only.name.clone()),
                _ => None,
            },
            as_of: None,
        },
        Record::Keys(keys) => Subject {
            name: Some(keys.library.clone()),
            symbol: Some(keys.symbol.clone()),
            as_of: None,
        },
        Record::Metadata(change) => Subject {
            name: Some(change.library.clone()),
            symbol: change.symbol.clone(),
            as_of: change.as_of,
        },
        Record::Library { name, .. }
        | Record::KeyedLibrary { name, .. }
        | Record::Pin { name, .. }
        | Record::Fetch { library: name, .. } => Subject {
            name: Some(name.clone()),
            ..Subject::default()
        },
        Record::Vintage(vintage) | Record::FurtherVintage(vintage) => Subject {
            name: Some(vintage.library.clone()),
            symbol: Some(vintage.symbol.clone()),
            as_of: Some(vintage.as_of),
        },
        Record::Panel(change) => Subject {
            name: Some(change.name.clone()),
            symbol: None,
            as_of: Some(change.as_of),
        },
        Record::Rows(_) | Record::Clears(_) | Record::VintageMetadata { .. } => {
            previous.cloned().unwrap_or_default()
        }
        Record::Cells(_) => Subject {
            symbol: None,
            ..previous.cloned().unwrap_or_default()
        },
        _ => Subject::default(),
    }
}

fn detail(log: &Log, commit: &Commit, record: Record) -> Result<String> {
    Ok(match record {
        Record::Library { mode, .. } => describe_mode(mode),
        Record::KeyedLibrary { mode, keys, .. } => {
            format!("{}, keys [{}]", describe_mode(mode), keys.join(", "))
        }
        Record::Keys(keys) => describe_keys(log, commit, keys)?,
        Record::Clears(clears) => format!("{} stretches of time", clears.firsts.count()),
        Record::VintageMetadata { json } | Record::Metadata(Metadata { json, .. }) => json,
        Record::Rename { target, to } => format!("{} to {to:?}", describe(&target)),
        Record::Vintage(vintage) | Record::FurtherVintage(vintage) => describe_vintage(&vintage),
        Record::Bundle(bundle) => describe_bundle(&bundle),
        Record::Repacked(repacked) => {
            let first = repacked.commits.to_vec()?.first().copied().unwrap_or(0);
            format!(
                "from commit {first} on: {}",
                describe_bundle(&repacked.bundle)
            )
        }
        Record::Rewritten { through, .. } => format!("through commit {through}"),
        Record::Settings { target, json } => format!("{}: {json}", describe(&target)),
        Record::Fetch { fetched_at, .. } => format!("fetched {}", Time::from_nanos(fetched_at)),
        Record::Rows(rows) => describe_rows(log, commit, rows)?,
        Record::Panel(change) => describe_change(&change),
        Record::Cells(cells) => describe_cells(&cells),
        Record::Pin { commit: None, .. } => "removed".into(),
        Record::Pin {
            commit: Some(commit),
            ..
        }
        | Record::Revert { commit } => format!("commit {commit}"),
        Record::Symbology { toml } => format!("{} bytes", toml.len()),
        Record::Drop(target) => describe(&target),
        Record::Discarded { target, from, to } => {
            format!("{}, from commit {from} until {to}", describe(&target))
        }
    })
}

fn describe_mode(mode: log::Mode) -> String {
    match mode {
        log::Mode::Table => "a table".into(),
        _ => format!("{} mode", Mode::from(mode)),
    }
}

fn describe_keys(log: &Log, commit: &Commit, keys: Keys) -> Result<String> {
    let place = whereabouts::of_data(&keys.run);
    let count = Run::parse(log.bytes(keys.run, commit.head.end)?)?.rows();
    let typed: Vec<String> = keys
        .fields
        .iter()
        .map(|key| format!("{}: {}", key.name, key.ty))
        .collect();
    Ok(format!("{count} new of [{}]; {place}", typed.join(", ")))
}

fn describe_vintage(vintage: &Vintage) -> String {
    let mut facts = vec![
        format!("version {}", vintage.version),
        format!("fetched {}", Time::from_nanos(vintage.fetched_at)),
    ];
    let sources = [&vintage.source, &vintage.source_url];
    facts.extend(describe_contents(
        &vintage.columns,
        vintage.reconstructed,
        sources,
    ));
    facts.join(", ")
}

fn describe_contents(
    columns: &[VintageColumn],
    reconstructed: bool,
    sources: [&Option<String>; 2],
) -> Vec<String> {
    let typed = |column: &VintageColumn| format!("{}: {}", column.field.name, column.field.ty);
    let columns: Vec<String> = columns.iter().map(typed).collect();
    let mut facts = vec![format!("columns [{}]", columns.join(", "))];
    if reconstructed {
        facts.push("reconstructed".into());
    }
    facts.extend(
        sources
            .into_iter()
            .flatten()
            .map(|source| format!("from {source}")),
    );
    facts
}

fn describe_bundle(bundle: &Bundle) -> String {
    let part = |symbol: &BundledSymbol| {
        let BundledSymbol {
            name,
            version,
            vintages,
            rows,
            ..
        } = symbol;
        format!("{name:?} ({vintages} vintages from version {version}, {rows} changed)")
    };
    let mut facts: Vec<String> = bundle.symbols.iter().map(part).collect();
    let fetched_at = bundle.fetched_at.map(Time::from_nanos);
    facts.extend(fetched_at.map(|time| format!("fetched {time}")));
    let sources = [&bundle.source, &bundle.source_url];
    facts.extend(describe_contents(
        &bundle.columns,
        bundle.reconstructed,
        sources,
    ));
    let mut places = vec![whereabouts::of_data(&bundle.changed)];
    let restated = bundle.restated.as_ref().map(whereabouts::of_data);
    places.extend(restated.map(|place| format!("restated in {place}")));
    format!("{}; {}", facts.join(", "), places.join(", "))
}

fn describe_rows(log: &Log, commit: &Commit, rows: Rows) -> Result<String> {
    let restated = rows.restated.count();
    let Some(data) = rows.changed else {
        return Ok(format!("{restated} restated"));
    };
    let place = whereabouts::of_data(&data);
    let run = Run::parse(log.bytes(data, commit.head.end)?)?;
    let changed = run.rows();
    let removed = run.removed_count();
    Ok(format!(
        "{changed} changed, {removed} removed, {restated} restated; {place}"
    ))
}

fn describe_change(change: &PanelChange) -> String {
    let mut facts = vec![change.operation.clone()];
    facts.extend(change.edits.iter().map(describe_edit));
    facts.join(", ")
}

fn describe_edit(edit: &PanelEdit) -> String {
    match edit {
        PanelEdit::Reset { time, symbol, grid } => {
            format!(
                "reset to {} x {} on a grid of {} x {}",
                time.name, symbol.name, grid.0, grid.1
            )
        }
        PanelEdit::AddTimes(times) => format!("add {} times", times.count()),
        PanelEdit::AddSymbols(labels) => format!("add {} symbols", labels.count()),
        PanelEdit::OrderSymbols(_) => "reorder the symbols".into(),
        PanelEdit::KeepTimes(count) => format!("keep {count} times"),
        PanelEdit::KeepSymbols(count) => format!("keep {count} symbols"),
        PanelEdit::AddVariable(spec) => format!("add {}: {}", spec.field.name, spec.field.ty),
        PanelEdit::Fill {
            variable,
            from_column,
            ..
        } => format!("fill variable {variable} from column {from_column}"),
        PanelEdit::Widen { variable, ty } => format!("widen variable {variable} to {ty}"),
        PanelEdit::TimesKnown(from) => format!("date {} times", from.count()),
        PanelEdit::LabelsKnown { axis, from, .. } => {
            format!("date {} labels of axis {axis}", from.count())
        }
        PanelEdit::AddAxis(field) => format!("add the axis {}: {}", field.name, field.ty),
        PanelEdit::AddLabels { axis, labels } => {
            format!("add {} labels to axis {axis}", labels.count())
        }
        PanelEdit::KeepLabels { axis, count } => format!("keep {count} labels of axis {axis}"),
        PanelEdit::AddFurtherVariable { spec, dims } => format!(
            "add {}: {} on the axes {dims:?}",
            spec.field.name, spec.field.ty
        ),
        PanelEdit::Attributes { owner, .. } => format!("set the attributes of {owner:?}"),
    }
}

fn describe_cells(cells: &Cells) -> String {
    let rows = cells.rows.count();
    let columns = cells.columns.count();
    let place = whereabouts::of_chunk(&cells.chunk);
    format!("variable {}, {rows} x {columns}; {place}", cells.variable)
}
