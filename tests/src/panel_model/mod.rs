//! Random operations on a panel and on a dense model, with every read compared.

pub mod model;
mod operations;
mod windows;

use fastrand::Rng;
use vintagedb::{Dataset, ErrorKind, PanelOptions, PanelReadOptions, Store, Time, Transaction};

use crate::files::scratch;
use crate::frames::{cells, nanos};
use model::{Dense, FURTHER, VARIABLES, further_of};
use operations::{Operation, Outcome};
use windows::{dataset, part_of, spelled};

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
        let as_of = latest.map_or(0, |change| change.as_of) + random.i64(0..2);
        let kind = random.u8(0..if latest.is_some() { 28 } else { 2 });
        let kept = latest.filter(|_| kind >= 2);
        let held = kept.map(|change| change.dense.clone()).unwrap_or_default();
        let grid = (random.u32(1..6), random.u32(1..5) * random.u32(1..4));
        let operation = Operation {
            panel: transaction.panel("p"),
            random,
            held: &held,
            options: PanelOptions::new()
                .as_of(Time::from_nanos(as_of))
                .grid(grid),
        };
        let Outcome { done, expected } = match kind {
            0 | 1 => operation.replace(),
            2..=7 => operation.append(),
            8..=11 => operation.widen_and_append(),
            12 | 13 => operation.insert(),
            14..=16 => operation.revise(),
            17..=20 => operation.extend(),
            21 => operation.widen_data_vars(),
            22 | 23 => operation.append_again(),
            _ => operation.shorten(),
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
        let known = self.counted(at).rfind(|change| change.as_of <= as_of);
        let known = known.map(|change| change.dense.clone()).unwrap_or_default();
        let start = random.i64(0..50);
        let end = start + random.i64(0..30);
        let mut part = Dense {
            times: known.times.clone(),
            ..part_of(random, &known)
        };
        part.times.retain(|time| (start..=end).contains(time));
        part.variables.retain(|_| random.bool());
        let names = part
            .variables
            .iter()
            .map(|variable| VARIABLES[variable.id].0);
        let mut options = options
            .as_of(Time::from_nanos(as_of))
            .start(Time::from_nanos(start))
            .end(Time::from_nanos(end))
            .symbols(spelled(&part.symbols))
            .variables(names);
        for (axis, labels) in FURTHER.iter().zip(&part.further) {
            options = options.select_labels(*axis, labels.clone());
        }
        assert_holds(&store.panel("p").read(&options).unwrap(), &part);
    }
}

/// A read may lack a further axis that none of its variables lies on.
pub fn assert_holds(read: &Dataset, dense: &Dense) {
    assert_eq!(nanos(&read.time.labels), dense.times);
    let expected = dataset(dense, false);
    assert_eq!(read.symbol, expected.symbol);
    for (at, axis) in expected.further.iter().enumerate() {
        let is_used = dense
            .variables
            .iter()
            .any(|variable| further_of(variable.id).contains(&at));
        let own = read.further.iter().find(|own| own.name == axis.name);
        assert!(
            own == Some(axis) || (own.is_none() && !is_used),
            "{own:?} is not {axis:?}"
        );
    }
    let shapes = |dataset: &Dataset| {
        let shape = |variable: &vintagedb::Variable| {
            (
                variable.name.clone(),
                variable.place(),
                variable.values.data_type().clone(),
                cells(&variable.values),
            )
        };
        Vec::from_iter(dataset.variables.iter().map(shape))
    };
    assert_eq!(shapes(read), shapes(&expected));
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
