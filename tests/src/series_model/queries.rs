//! The backtest's questions, each answered from the model's plain reads and compared.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use fastrand::Rng;
use vintagedb::{JoinOptions, Library, ReadOptions, ReleaseOptions, Time};

use super::check::plain;
use super::model::{Row, Symbol, Vintage, overlay};
use super::{AS_OFS, TIMES};
use crate::frames::{as_of, instants, nanos};

/// Each row's cells that are not null, from the columns with this ending.
fn rows(batch: &RecordBatch, ending: &str) -> Vec<Row> {
    let mut rows = vec![Row::new(); batch.num_rows()];
    for name in ["x", "n", "s"]
        .into_iter()
        .filter(|name| batch.column_by_name(&format!("{name}{ending}")).is_some())
    {
        rows.iter_mut()
            .zip(plain(batch, &format!("{name}{ending}")))
            .for_each(|(row, cell)| row.extend(cell.map(|cell| (name, cell))));
    }
    rows
}

fn timed(batch: &RecordBatch) -> Vec<(i64, Row)> {
    nanos(&batch["valid_time"])
        .into_iter()
        .zip(rows(batch, ""))
        .collect()
}

/// A history's valid_times and as_ofs, each with its row unless that is removed.
fn changes(history: &RecordBatch) -> Vec<(i64, i64, Option<Row>)> {
    let held = rows(history, "")
        .into_iter()
        .zip(plain(history, "retracted"))
        .map(|(row, retracted)| (retracted.unwrap() == "false").then_some(row));
    nanos(&history["valid_time"])
        .into_iter()
        .zip(nanos(&history["as_of"]))
        .zip(held)
        .map(|((time, as_of), row)| (time, as_of, row))
        .collect()
}

/// The rows after some vintages, each with the version that gave it its value.
type State = BTreeMap<i64, (Row, u64)>;

/// The questions that count a row which a vintage only repeats. `states` begin before the first.
fn check_stated(
    library: &Library,
    name: &str,
    options: &ReadOptions,
    live: &[&Vintage],
    states: &[State],
) {
    let mut stated = Vec::new();
    for time in 0..TIMES {
        let steps = live.iter().zip(states.windows(2));
        for (vintage, pair) in steps.skip_while(|(_, pair)| !pair[1].contains_key(&time)) {
            let row = vintage.rows.get(&time).cloned();
            if row.is_some() || (pair[0].contains_key(&time) && !pair[1].contains_key(&time)) {
                stated.push((time, vintage.as_of, row.flatten()));
            }
        }
    }
    let history = library.history(name, &options.clone().stated(true));
    assert_eq!(changes(&history.unwrap()), stated);

    let instants = stated.chunk_by(|it, next| (it.0, it.1) == (next.0, next.1));
    let releases = instants.filter_map(|same| same.last().filter(|it| it.2.is_some()));
    let releases: Vec<_> = releases.collect();
    for (n, lag) in [(1, 1), (2, 3)] {
        let mut expected = Vec::new();
        let mut earlier = Vec::new();
        for of_time in releases.chunk_by(|it, next| it.0 == next.0) {
            if let Some((time, as_of, Some(row))) = of_time.get(n - 1) {
                let known = &states[live.partition_point(|vintage| vintage.as_of <= *as_of)];
                let lagged = known.range(..=time).nth_back(lag);
                expected.push((*time, row.clone()));
                earlier.push(lagged.map_or(Row::new(), |(_, (row, _))| row.clone()));
            }
        }
        let asked = ReleaseOptions::new().n(n).lags([lag]).read(options.clone());
        let found = library.release(name, &asked).unwrap();
        assert_eq!(timed(&found), expected);
        assert_eq!(rows(&found, &format!("_lag{lag}")), earlier);
    }
}

/// Asks every question at one random as_of, with or without the reconstructed vintages.
pub fn check(
    library: &Library,
    name: &str,
    symbol: &Symbol,
    commit: Option<u64>,
    random: &mut Rng,
) {
    let (limit, witnessed_only) = (random.i64(0..AS_OFS), random.bool());
    let options = commit.into_iter().fold(
        as_of(limit).exclude_reconstructed(witnessed_only),
        ReadOptions::at_commit,
    );
    let mut live = symbol.live(limit, commit.unwrap_or(u64::MAX));
    live.retain(|vintage| !(witnessed_only && vintage.reconstructed));
    let over = |vintages: &[&Vintage]| -> State {
        overlay(symbol.mode, vintages.iter().copied())
            .rows
            .into_iter()
            .map(|(time, (row, from))| (time, (row.clone(), from.version)))
            .collect()
    };
    let states: Vec<_> = (0..=live.len()).map(|count| over(&live[..count])).collect();
    let known = |as_of: i64| &states[live.partition_point(|vintage| vintage.as_of <= as_of)];
    let row_at =
        |time: i64, as_of: i64| known(as_of).get(&time).map(|(row, _)| (time, row.clone()));
    let each_time =
        |row: &dyn Fn(i64) -> Option<(i64, Row)>| (0..TIMES).filter_map(row).collect::<Vec<_>>();

    assert_eq!(
        timed(&library.read_as_of(name, &options).unwrap()),
        each_time(&|time| row_at(time, limit))
    );
    let ahead = random.i64(0..15);
    let read = library
        .read_ahead(name, &Duration::from_nanos(ahead as u64).into(), &options)
        .unwrap();
    assert_eq!(timed(&read), each_time(&|time| row_at(time, time - ahead)));
    let first = |time| {
        live.iter()
            .zip(&states[1..])
            .find(|(_, state)| state.contains_key(&time))
            .and_then(|(vintage, _)| row_at(time, vintage.as_of))
    };
    assert_eq!(
        timed(&library.first_release(name, &options).unwrap()),
        each_time(&first)
    );

    let mut expected = Vec::new();
    for time in 0..TIMES {
        let changes = states
            .windows(2)
            .zip(&live)
            .filter(|(pair, _)| pair[0].get(&time) != pair[1].get(&time));
        expected.extend(changes.map(|(pair, vintage)| {
            (
                time,
                vintage.as_of,
                pair[1].get(&time).map(|(row, _)| row.clone()),
            )
        }));
    }
    assert_eq!(changes(&library.history(name, &options).unwrap()), expected);
    if random.u8(0..5) == 0 {
        check_stated(library, name, &options, &live, &states);
    }

    let since = random.i64(-1..=limit);
    let diff = library
        .diff(name, Time::from_nanos(since), &options)
        .unwrap();
    let sides = plain(&diff, "change")
        .into_iter()
        .zip(rows(&diff, "_old").into_iter().zip(rows(&diff, "_new")));
    let found =
        nanos(&diff["valid_time"])
            .into_iter()
            .zip(sides)
            .map(|(time, (change, (old, new)))| {
                (
                    (change.as_deref() != Some("added")).then_some((time, old)),
                    (change.as_deref() != Some("removed")).then_some((time, new)),
                )
            });
    let expected = (0..TIMES)
        .map(|time| (row_at(time, since), row_at(time, limit)))
        .filter(|(old, new)| old != new);
    assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());

    let requests: Vec<(i64, i64)> = (0..12)
        .map(|_| (random.i64(-1..AS_OFS), random.i64(-1..=TIMES)))
        .collect();
    let (kind, reach) = (random.u8(0..3), random.i64(0..40));
    let mut columns = vec![
        (
            "symbol",
            Arc::new(StringArray::from(vec![name; 12])) as ArrayRef,
        ),
        ("as_of", instants(requests.iter().map(|request| request.0))),
    ];
    columns.extend((kind < 2).then(|| {
        (
            "valid_time",
            instants(requests.iter().map(|request| request.1)),
        )
    }));
    let mut join = JoinOptions::new()
        .matching(if kind == 1 {
            vintagedb::Match::Backward
        } else {
            vintagedb::Match::Exact
        })
        .read(options.provenance(true));
    join.tolerance = (kind > 0 && reach < TIMES).then(|| Duration::from_nanos(reach as u64));
    let joined = library
        .asof_join(&RecordBatch::try_from_iter(columns).unwrap(), &join)
        .unwrap();
    let expected = requests.iter().map(|(as_of, time)| {
        let time = if kind == 2 { *as_of } else { *time };
        let found = known(*as_of)
            .range(time - if kind == 0 { 0 } else { reach }..=time)
            .next_back();
        found.map_or((Row::new(), None), |(_, (row, version))| {
            (row.clone(), Some(version.to_string()))
        })
    });
    assert_eq!(
        rows(&joined, "")
            .into_iter()
            .zip(plain(&joined, "version"))
            .collect::<Vec<_>>(),
        expected.collect::<Vec<_>>()
    );
}
