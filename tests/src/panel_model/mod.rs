//! Random operations on a panel and on a dense model, with every read compared.

pub mod model;

use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray};
use arrow_schema::DataType;
use fastrand::Rng;
use vintagedb::{
    Axes, Dataset, ErrorKind, PanelOptions, PanelReadOptions, Store, Time, Transaction, Value,
};

use crate::files::scratch;
use crate::frames::{cells, instants, nanos};
use model::{Dense, Fills, VARIABLES, Variable};

fn array(id: usize, cells: impl Iterator<Item = Option<String>>) -> ArrayRef {
    use DataType::*;
    arrow_cast::cast(
        &cells.collect::<StringArray>(),
        &[Float64, Float32, Int16, Utf8, Int64, Utf8, Float64][id],
    )
    .unwrap()
}

fn spelled(symbols: &[i64]) -> Vec<Value> {
    symbols
        .iter()
        .map(|symbol| symbol.to_string().into())
        .collect()
}

fn dataset(window: &Dense) -> Dataset {
    let symbols = StringArray::from_iter_values(window.symbols.iter().map(i64::to_string));
    window.variables.iter().fold(
        Dataset::new(instants(window.times.clone()), Arc::new(symbols)),
        |dataset, Variable { id, cells, .. }| {
            dataset.with(
                VARIABLES[*id].0,
                VARIABLES[*id].1,
                array(
                    *id,
                    window
                        .labels(*id)
                        .iter()
                        .map(|label| cells.get(label).cloned()),
                ),
            )
        },
    )
}

/// A window on these labels, with now and then a cell that is not given.
fn window(
    random: &mut Rng,
    times: Vec<i64>,
    symbols: Vec<i64>,
    ids: impl IntoIterator<Item = usize>,
) -> Dense {
    let (mut window, has_gaps) = (
        Dense {
            times,
            symbols,
            variables: Vec::new(),
        },
        random.u8(0..4) == 0,
    );
    for id in ids {
        let labels = some(random, window.labels(id), if has_gaps { 6 } else { 8 });
        let cells = labels
            .into_iter()
            .map(|label| (label, random.u8(0..90).to_string()));
        window.variables.push(Variable {
            id,
            fill: None,
            cells: cells.collect(),
        });
    }
    window
}

fn some<T: Copy>(random: &mut Rng, items: impl IntoIterator<Item = T>, in_eight: u8) -> Vec<T> {
    items
        .into_iter()
        .filter(|_| random.u8(0..8) < in_eight)
        .collect()
}

fn shuffled(random: &mut Rng, mut items: Vec<i64>) -> Vec<i64> {
    random.shuffle(&mut items);
    items
}

/// One change that counts or counted.
#[derive(Debug, Clone)]
pub struct Change {
    pub commit: u64,
    pub as_of: i64,
    pub dense: Dense,
    pub reverted_by: Option<u64>,
}

/// What the panel `p` should hold.
#[derive(Debug, Clone, Default)]
pub struct Model {
    pub changes: Vec<Change>,
}

impl Model {
    pub fn counted(&self, at: u64) -> impl DoubleEndedIterator<Item = &Change> {
        self.changes.iter().filter(move |change| {
            change.commit <= at && change.reverted_by.is_none_or(|by| by > at)
        })
    }

    /// One random operation, as part of the transaction that makes this commit.
    pub fn operate(&mut self, transaction: &mut Transaction, random: &mut Rng, commit: u64) {
        let latest = self.counted(u64::MAX).next_back();
        let (held, as_of) = (
            latest
                .map(|change| change.dense.clone())
                .unwrap_or_default(),
            latest.map_or(0, |change| change.as_of) + random.i64(0..2),
        );
        let (held_ids, last) = (
            held.variables
                .iter()
                .map(|variable| variable.id)
                .collect::<Vec<_>>(),
            held.times.last().copied().unwrap_or(20),
        );
        let kind = if latest.is_none() {
            random.u8(0..2)
        } else {
            random.u8(0..24)
        };
        let new_ids = some(
            random,
            (0..VARIABLES.len()).filter(|id| kind < 2 || !held.has(*id)),
            if kind < 2 { 5 } else { 2 },
        );
        let ids = match kind {
            0 | 1 => new_ids.clone(),
            8..=11 | 19 => [&held_ids[..], &new_ids].concat(),
            _ => held_ids.clone(),
        };
        let fills: Fills = some(random, ids.clone(), 5)
            .into_iter()
            .map(|id| (id, random.u8(90..99).to_string()))
            .collect();
        let options = PanelOptions::new()
            .as_of(Time::from_nanos(as_of))
            .grid((random.u32(1..6), random.u32(1..5)));
        let options = fills.iter().fold(options, |options, (id, fill)| {
            options.fill_value(VARIABLES[*id].0, fill)
        });
        let (later, any_symbols) = (
            some(random, last + 1..last + 9, if kind < 2 { 6 } else { 2 }),
            some(random, 5..14, 4),
        );
        let (any_symbols, mut panel) = (shuffled(random, any_symbols), transaction.panel("p"));
        let (done, expected) = match kind {
            0 | 1 => {
                let window = window(random, later, any_symbols, ids);
                let done = if kind == 0 {
                    panel.write(&dataset(&window), &options)
                } else {
                    panel.create(&dataset(&window), &options)
                };
                (done, Dense::default().merged(&window, kind == 1, &fills))
            }
            2..=7 => {
                // One in six departs from the panel in a way that append refuses.
                let flaw = if kind == 2 { random.u8(0..3) } else { 9 };
                let times = if flaw == 0 {
                    vec![last - random.i64(0..2), last + 1]
                } else {
                    later
                };
                let symbols = if flaw == 1 {
                    any_symbols
                } else {
                    held.symbols.clone()
                };
                let window = window(
                    random,
                    times,
                    symbols,
                    ids.iter().copied().skip(usize::from(flaw == 2)),
                );
                let is_sound = (flaw != 0 || held.times.is_empty())
                    && window.symbols == held.symbols
                    && ids
                        .iter()
                        .all(|id| window.has(*id) || !VARIABLES[*id].1.has_time());
                (
                    panel.append(&dataset(&window), &options),
                    held.merged(&window, false, &fills).filter(|_| is_sound),
                )
            }
            8..=11 => {
                let window = window(random, later, any_symbols, ids);
                (
                    panel.widen_and_append(&dataset(&window), &options),
                    held.merged(&window, true, &fills),
                )
            }
            12 | 13 => {
                let times = some(
                    random,
                    (last - 25..last + 2).filter(|time| !held.times.contains(time)),
                    1,
                );
                let window = window(random, times, held.symbols.clone(), ids);
                (
                    panel.insert(&dataset(&window), &options),
                    held.merged(&window, false, &fills),
                )
            }
            14..=16 => {
                let (times, symbols, ids) = (
                    some(random, held.times.clone(), 5),
                    some(random, held.symbols.clone(), 6),
                    some(random, ids, 5),
                );
                let symbols = shuffled(random, symbols);
                let window = window(random, times, symbols, ids);
                (
                    panel.revise(&dataset(&window), &options),
                    held.merged(&window, false, &fills),
                )
            }
            17 => (
                panel.extend_symbol_axis(&spelled(&any_symbols), &options),
                held.merged(&window(random, Vec::new(), any_symbols, []), false, &fills),
            ),
            18 => {
                let wider = held.merged(
                    &window(random, Vec::new(), any_symbols.clone(), []),
                    false,
                    &fills,
                );
                let symbols = shuffled(
                    random,
                    held.symbols
                        .iter()
                        .copied()
                        .chain(
                            any_symbols
                                .into_iter()
                                .filter(|symbol| !held.symbols.contains(symbol)),
                        )
                        .collect(),
                );
                (
                    panel.widen_symbol_axis(&spelled(&symbols), &options),
                    wider.map(|wider| Dense { symbols, ..wider }),
                )
            }
            19 => {
                let variables = ids.iter().map(|id| {
                    vintagedb::Variable::new(
                        VARIABLES[*id].0,
                        VARIABLES[*id].1,
                        array(*id, std::iter::empty()),
                    )
                });
                let empty = Dense {
                    variables: ids
                        .iter()
                        .map(|id| Variable {
                            id: *id,
                            ..Variable::default()
                        })
                        .collect(),
                    ..Dense::default()
                };
                (
                    panel.widen_data_vars(&variables.collect::<Vec<_>>(), &options),
                    held.merged(&empty, false, &fills),
                )
            }
            20 if !held.symbols.is_empty() => {
                let symbols = held.symbols[..random.usize(1..=held.symbols.len())].to_vec();
                (
                    panel.shorten_axis(
                        &spelled(&symbols)[symbols.len() - 1],
                        Some("symbol"),
                        &options,
                    ),
                    Some(
                        Dense {
                            symbols,
                            ..held.clone()
                        }
                        .trimmed(),
                    ),
                )
            }
            _ => {
                let kept = last - random.i64(-1..6);
                let times = held
                    .times
                    .iter()
                    .copied()
                    .filter(|time| *time <= kept)
                    .collect();
                (
                    panel.shorten_axis(&Time::from_nanos(kept).into(), None, &options),
                    Some(
                        Dense {
                            times,
                            ..held.clone()
                        }
                        .trimmed(),
                    ),
                )
            }
        };
        let outcome = expected
            .as_ref()
            .map(|dense| (kind < 2 || *dense != held).then_some(commit))
            .ok_or(ErrorKind::InvalidInput);
        assert_eq!(
            done.clone().map_err(|error| error.kind()),
            outcome,
            "operation {kind}: {done:?}"
        );
        self.changes.extend(
            expected
                .filter(|_| outcome != Ok(None))
                .map(|dense| Change {
                    commit,
                    as_of,
                    dense,
                    reverted_by: None,
                }),
        );
    }

    /// Reverts the panel's latest commit, as the transaction that makes this commit.
    pub fn revert(&mut self, transaction: &mut Transaction, commit: u64) {
        let Some(latest) = self
            .counted(u64::MAX)
            .next_back()
            .map(|change| change.commit)
        else {
            return;
        };
        if let Some(earlier) = self.counted(u64::MAX).find(|change| change.commit < latest) {
            assert_eq!(
                transaction.revert(earlier.commit).unwrap_err().kind(),
                ErrorKind::InvalidInput
            );
        }
        transaction.revert(latest).unwrap();
        self.changes
            .iter_mut()
            .filter(|change| change.commit == latest)
            .for_each(|change| change.reverted_by = Some(commit));
    }

    /// Compares the whole panel, and a random part of it at a random as_of, at one commit or at the
    /// newest.
    pub fn check(&self, store: &Store, commit: Option<u64>, random: &mut Rng) {
        let (at, options) = (
            commit.unwrap_or(u64::MAX),
            commit
                .into_iter()
                .fold(PanelReadOptions::new(), PanelReadOptions::at_commit),
        );
        let Some(latest) = self.counted(at).next_back() else {
            return assert_eq!(
                store.panel("p").read(&options).unwrap_err().kind(),
                ErrorKind::NotFound
            );
        };
        assert_holds(&store.panel("p").read(&options).unwrap(), &latest.dense);
        let as_of = random.i64(-1..=latest.as_of);
        let mut part = self
            .counted(at)
            .rfind(|change| change.as_of <= as_of)
            .map(|change| change.dense.clone())
            .unwrap_or_default();
        let (start, len) = (random.i64(0..50), random.i64(0..30));
        part.times
            .retain(|time| (start..=start + len).contains(time));
        part.symbols = some(random, part.symbols, 5);
        random.shuffle(&mut part.symbols);
        part.variables.retain(|_| random.bool());
        let options = options
            .as_of(Time::from_nanos(as_of))
            .start(Time::from_nanos(start))
            .end(Time::from_nanos(start + len));
        let options = options.symbols(spelled(&part.symbols)).variables(
            part.variables
                .iter()
                .map(|variable| VARIABLES[variable.id].0),
        );
        assert_holds(&store.panel("p").read(&options).unwrap(), &part);
    }
}

pub fn assert_holds(read: &Dataset, dense: &Dense) {
    assert_eq!(nanos(&read.time.labels), dense.times);
    assert_eq!(
        cells(&read.symbol.labels),
        dense
            .symbols
            .iter()
            .map(|symbol| Some(symbol.to_string()))
            .collect::<Vec<_>>()
    );
    let shape = |variable: &vintagedb::Variable| {
        (
            variable.name.clone(),
            variable.axes,
            variable.values.data_type().clone(),
            cells(&variable.values),
        )
    };
    let expected: Vec<(String, Axes, DataType, _)> =
        dataset(dense).variables.iter().map(shape).collect();
    assert_eq!(
        read.variables.iter().map(shape).collect::<Vec<_>>(),
        expected
    );
}

/// Runs a step for each seed, and compares all that can be read.
pub fn run(seeds: &[u64]) {
    let dir = scratch();
    let open = || crate::tiny().open(dir.path()).unwrap();
    let (mut store, mut model, mut commits) = (open(), Model::default(), 0);
    for seed in seeds {
        let mut random = Rng::with_seed(*seed);
        let (mut transaction, before) = (store.transaction().unwrap(), model.clone());
        match random.u8(0..12) {
            0 => model.revert(&mut transaction, commits + 1),
            steps => (0..1 + steps / 10)
                .for_each(|_| model.operate(&mut transaction, &mut random, commits + 1)),
        }
        if random.u8(0..12) == 0 {
            drop(transaction);
            model = before;
        } else {
            commits = transaction.commit().unwrap().unwrap_or(commits);
        }
        match random.u8(0..50) {
            0 => {
                drop(store);
                store = open();
            }
            1 => assert_eq!(store.rebuild().unwrap(), commits),
            _ => {}
        }
        model.check(&store, None, &mut random);
    }
    (1..=commits).for_each(|commit| model.check(&store, Some(commit), &mut Rng::with_seed(commit)));
    assert_eq!(
        (
            store.verify().unwrap().commits,
            store.reconcile_orphans().unwrap()
        ),
        (commits, Vec::new())
    );
}
