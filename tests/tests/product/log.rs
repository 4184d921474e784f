//! The log as the one commit point.

use std::path::PathBuf;
use std::sync::Arc;

use vintagedb::internals::{OsDisk, Tuning, open_options};
use vintagedb::{Mode, ReadOptions, Store};
use vintagedb_tests::files::{contents, lay_out, scratch};
use vintagedb_tests::frames::*;
use vintagedb_tests::{tiny, tiny_tuning};

pub const FIRST_SEGMENT: &str = "log/0000000000000000.vlog";

/// Sets two symbols to one value, in one commit of several frames.
fn commit_both(store: &Store, as_of: i64) -> Option<u64> {
    let mut transaction = store.transaction().unwrap();
    transaction.create_library("l", Mode::Merge).unwrap();
    for symbol in ["a", "b"] {
        let rows = [0, 1, 2].map(|time| (time, as_of as f64 + 1.0 / (3 + time * time) as f64));
        transaction
            .commit_vintage("l", symbol, &values(&rows), &known_at(as_of))
            .unwrap();
    }
    transaction.commit().unwrap()
}

#[test]
fn a_log_cut_at_any_byte_of_its_last_commit_reopens_to_the_commit_before() {
    let options = open_options(
        Tuning {
            segment_bytes: u64::MAX,
            ..tiny_tuning()
        },
        Arc::new(OsDisk),
    );
    let (dir, segment) = (scratch(), PathBuf::from(FIRST_SEGMENT));
    let read = |store: &Store| {
        store
            .library("l")
            .unwrap()
            .read_many(None, &ReadOptions::new())
            .unwrap()
    };
    let [(oldest, _), (before, expected), (whole, _)] = [1, 2, 3].map(|as_of| {
        let store = options.clone().open(dir.path()).unwrap();
        commit_both(&store, as_of);
        let known = read(&store);
        drop(store);
        (contents(dir.path()), known)
    });
    let (start, log) = (before[&segment].len(), &whole[&segment]);
    for len in start..log.len() {
        for mut files in [Default::default(), oldest.clone(), before.clone()] {
            let cut = scratch();
            files.insert(segment.clone(), log[..len].to_vec());
            lay_out(cut.path(), &files);
            let store = options.clone().open(cut.path()).unwrap();
            assert_eq!(
                (store.last_commit().unwrap(), &read(&store)),
                (2, &expected),
                "cut at {len}"
            );
            assert_eq!(
                store
                    .take_notices()
                    .iter()
                    .any(|notice| notice.contains("torn tail")),
                len > start
            );
            if len % 16 == 0 {
                assert_eq!(commit_both(&store, 4), Some(3));
                assert_eq!(store.verify().unwrap().commits, 3);
            }
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_keeps_few_of_many_segments_open() {
    let dir = scratch();
    let log = dir.path().canonicalize().unwrap().join("log");
    let store = tiny().open(dir.path()).unwrap();
    let library = store.create_library("l", Mode::Merge).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let rows = Vec::from_iter((0..600).map(|time| (time, random.f64())));
    for (as_of, rows) in (0..).zip(rows.chunks(30)) {
        library
            .commit_vintage("a", &values(rows), &known_at(as_of))
            .unwrap();
    }
    assert_eq!(pairs(&library.read_as_of("a", &as_of(99)).unwrap()), rows);
    store.verify().unwrap();

    let descriptors = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
    let files = descriptors.filter_map(|it| std::fs::read_link(it.path()).ok());
    assert!(std::fs::read_dir(&log).unwrap().count() > 8);
    assert_eq!(files.filter(|file| file.starts_with(&log)).count(), 3);
}
