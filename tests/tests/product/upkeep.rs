//! Pins, drops, backups and compaction.

use std::sync::Arc;

use arrow_array::{ArrayRef, FixedSizeListArray, Float64Array, StringArray};
use fastrand::Rng;
use proptest::prelude::*;
use vintagedb::{
    CompactOptions, ErrorKind, Mode, PanelOptions, PanelReadOptions, ReadOptions, Store, Time,
};
use vintagedb_tests::files::{contents, scratch, size};
use vintagedb_tests::frames::*;
use vintagedb_tests::series_model::{AS_OFS, SYMBOLS};
use vintagedb_tests::{panel_model, seeded, series_model, tiny};

use crate::command::filled;
use crate::panel::days;

/// Every symbol and the panel at some as_ofs, at one commit. `None` stands for "not found".
fn answers(store: &Store, commit: u64) -> Vec<Option<arrow_array::RecordBatch>> {
    let found = |read: vintagedb::Result<_>| {
        read.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::NotFound, "{error}"))
            .ok()
    };
    let mut answers = Vec::new();
    for time in [2, AS_OFS / 2, i64::MAX] {
        let options = as_of(time).at_commit(commit).provenance(true);
        answers.extend(SYMBOLS.map(|(library, symbol, _)| {
            found(
                store
                    .library(library)
                    .and_then(|library| library.read_as_of(symbol, &options)),
            )
        }));
        answers.push(found(
            store
                .panel("p")
                .read(
                    &PanelReadOptions::new()
                        .at_commit(commit)
                        .as_of(Time::from_nanos(time)),
                )
                .and_then(|read| read.to_long()),
        ));
    }
    answers
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn a_compacted_store_answers_as_its_original_or_not_at_all(
        seed: u64,
        steps in 1..40,
        discards: bool,
    ) {
        let (dir, mut random) = (scratch(), Rng::with_seed(seed));
        let store = tiny().open(dir.path().join("0")).unwrap();
        let (mut series, mut panel) = (
            series_model::Model::create(&store).unwrap(),
            panel_model::Model::default(),
        );
        for step in 0..steps {
            let (mut transaction, next) = (
                store.transaction().unwrap(),
                store.last_commit().unwrap() + 1,
            );
            match random.u8(0..20) {
                0..6 => (0..random.u8(1..3))
                    .for_each(|_| panel.operate(&mut transaction, &mut random, next)),
                6 => panel.revert(&mut transaction, next),
                _ => {}
            }
            match (transaction.commit().unwrap(), random.u8(0..24)) {
                (Some(_), _) => {}
                (_, 0 | 1) => _ = store.pin(&format!("pin {step}"), None).unwrap(),
                (_, 2) if store.drop_symbol("merge", "b").is_ok() => {
                    series.symbols[1].vintages.clear()
                }
                (_, 3) if store.drop_panel("p").is_ok() => panel.changes.clear(),
                _ => series.write_or_revert(&store, &mut random, 1 + seed as usize % 3),
            }
        }
        let (options, commits) = (
            CompactOptions::new().discard_replaced_cells(discards),
            store.last_commit().unwrap(),
        );
        let (pins, mut copy) = (store.pins().unwrap(), store.clone());
        for name in ["1", "2"] {
            copy.compact(dir.path().join(name), &options).unwrap();
            copy = tiny().open(dir.path().join(name)).unwrap();
            prop_assert_eq!(
                (copy.verify().unwrap().commits, &copy.pins().unwrap()),
                (commits, &pins)
            );
            for commit in 1..=commits {
                let is_promised = pins.iter().any(|(_, pinned)| *pinned == commit)
                    || (commit == commits && !discards);
                for (at, (answer, original)) in answers(&copy, commit)
                    .into_iter()
                    .zip(answers(&store, commit))
                    .enumerate()
                {
                    let must_answer = is_promised
                        || (commit == commits && at % 5 != 4)
                        || (commit == commits && at == 14);
                    prop_assert!(
                        answer == original || (answer.is_none() && !must_answer),
                        "commit {}, answer {}: {:?} {:?}",
                        commit,
                        at,
                        answer,
                        original
                    );
                }
            }
        }
    }
}

#[test]
fn compact_frees_what_was_dropped_reverted_or_replaced() {
    let (dir, mut random) = (scratch(), Rng::with_seed(1));
    let store = Store::open(dir.path().join("s")).unwrap();
    let library = store.create_library("l", Mode::Merge).unwrap();
    let mut noise = || {
        (0..12_500)
            .map(|time| (time, f64::from_bits(random.u64(..) >> 2)))
            .collect::<Vec<_>>()
    };
    for symbol in ["kept", "dropped", "reverted"] {
        library
            .commit_vintage(symbol, &values(&noise()), &known_at(0))
            .unwrap();
    }
    store.revert(4).unwrap();
    store.drop_symbol("l", "dropped").unwrap();
    let [first, second] = [(); 2].map(|()| {
        days(
            0..12_500,
            &["A"],
            &noise().iter().map(|row| row.1).collect::<Vec<_>>(),
        )
    });
    store
        .panel("p")
        .write(&first, &PanelOptions::new())
        .unwrap();
    store
        .panel("p")
        .revise(&second, &PanelOptions::new())
        .unwrap();
    let before = contents(store.path());
    // Each of the five sets of noise takes 100 KB.
    for (name, discards, sets) in [("plain", false, 3), ("flat", true, 2)] {
        store
            .compact(
                dir.path().join(name),
                &CompactOptions::new().discard_replaced_cells(discards),
            )
            .unwrap();
        assert_eq!(size(&dir.path().join(name)) / 100_000, sets);
    }
    let flat = Store::open(dir.path().join("flat")).unwrap();
    assert!(
        flat.library("l")
            .unwrap()
            .read_many(None, &ReadOptions::new().at_commit(4))
            .unwrap_err()
            .message()
            .contains("discarded by compact")
    );
    assert_eq!(
        (
            flat.revert(8).unwrap_err().kind(),
            flat.panel("p").read(&PanelReadOptions::new()).unwrap()
        ),
        (ErrorKind::InvalidInput, second)
    );
    assert!(contents(store.path()) == before);
}

#[test]
fn the_commands_pin_drop_and_copy() {
    let shell = filled();
    assert_eq!(
        [shell.ok("pin s.vdb paper"), shell.ok("pin s.vdb paper")],
        ["pin \"paper\" names commit 1\n"; 2]
    );
    assert!(
        shell
            .ok("backup s.vdb b.vdb")
            .contains("at commit 2: copied 2 commits")
    );
    assert_eq!(
        shell.ok("drop s.vdb macro a"),
        "commit 3: dropped symbol \"a\"\n"
    );
    assert!(
        shell
            .ok("backup s.vdb b.vdb")
            .contains("at commit 3: copied 1 commit")
    );
    assert!(
        shell
            .ok("backup s.vdb b.vdb")
            .contains("copied 0 commits, 0 bytes")
    );
    assert_eq!(
        contents(&shell.path("b.vdb/log")),
        contents(&shell.path("s.vdb/log"))
    );
    shell.refused("pin s.vdb paper", 2, &["already names commit 1"]);
    shell.refused("pin s.vdb 2024", 2, &["letter"]);
    shell.refused("read s.vdb macro a", 3, &["no symbol"]);
    shell.refused("read s.vdb macro a --at-commit thesis", 3, &["\"paper\""]);
    shell.refused("compact s.vdb b.vdb", 2, &["exists"]);
    shell.refused("backup s.vdb s.vdb/copy", 2, &["outside"]);
    shell.ok("compact s.vdb c.vdb");
    assert_eq!(shell.json("read c.vdb macro a --at-commit paper").len(), 2);
    shell.refused("backup s.vdb c.vdb", 2, &["not a backup of this store"]);
    shell.ok("drop b.vdb macro");
    shell.ok("pin s.vdb paper --remove");
    shell.refused("backup s.vdb b.vdb", 2, &["written to since"]);
    assert!(
        shell
            .ok("compact s.vdb d.vdb")
            .contains("discarded 2 vintages")
            && shell.json("pin d.vdb").is_empty()
    );
    shell.refused("read d.vdb macro a --at-commit 1", 3, &["discarded"]);
    assert_eq!(shell.ok("salvage s.vdb e.vdb"), "e.vdb is at commit 4\n");
    assert!(
        shell
            .ok(
                "import b.vdb macro r.csv --symbol-column id --as-of-column released --mode replace"
            )
            .contains("3 vintages written")
    );
}

#[test]
fn a_backup_beside_an_open_transaction_has_the_commits_before_it() {
    let (dir, store, library) = crate::series::library(Mode::Merge);
    library
        .commit_vintage("a", &values(&[(1, 1.0)]), &known_at(0))
        .unwrap();
    let (mut transaction, copy) = (store.transaction().unwrap(), scratch());
    transaction
        .commit_vintage(
            "l",
            "a",
            &values(
                &(0..9000)
                    .map(|time| (time, (time as f64).sqrt()))
                    .collect::<Vec<_>>(),
            ),
            &known_at(1),
        )
        .unwrap();
    assert_eq!(
        Store::open(dir.path())
            .unwrap()
            .backup(copy.path())
            .unwrap()
            .commits,
        2
    );
    transaction.commit().unwrap();
    assert_eq!(
        (
            store.backup(copy.path()).unwrap().commits_copied,
            Store::open(copy.path()).unwrap().verify().unwrap().commits
        ),
        (1, 3)
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let (_dir, store, library) = crate::series::library(Mode::Merge);
    let one = || Arc::new(Float64Array::from(vec![1.0])) as ArrayRef;
    let titles: Vec<String> = (0..4097).map(|at| at.to_string()).collect();
    let list = FixedSizeListArray::from_iter_primitive::<arrow_array::types::Float64Type, _, _>(
        [Some(vec![None; 4097])],
        4097,
    );
    let texts = |rows: usize, len: usize| {
        Arc::new(StringArray::from_iter_values(
            (0..rows).map(|row| format!("{row:04}{}", "x".repeat(len - 4))),
        )) as ArrayRef
    };
    for (frame, limit) in [
        (
            frame([0], titles.iter().map(|title| (title.as_str(), one()))),
            "4096",
        ),
        (frame([0], [("n".repeat(256).as_str(), one())]), "255"),
        (frame([0], [("list", Arc::new(list) as ArrayRef)]), "4096"),
        (frame([0], [("text", texts(1, (1 << 20) + 1))]), "1048576"),
        (frame(0..257, [("text", texts(257, 1 << 20))]), "268435456"),
    ] {
        let error = library
            .commit_vintage("a", &frame, &known_at(0))
            .unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.message().contains(limit),
            "{error}"
        );
    }
    assert_eq!(store.last_commit().unwrap(), 1);
}

#[test]
fn a_handle_on_a_store_that_was_swapped_out_touches_nothing() {
    type Copy = fn(&Store, &std::path::Path);
    let backup: Copy = |store, path| _ = store.backup(path).unwrap();
    let compact: Copy = |store, path| _ = store.compact(path, &CompactOptions::new()).unwrap();
    for (copy, steps_before) in [backup, compact]
        .into_iter()
        .flat_map(|copy| [0, 1, 2].map(|steps| (copy, steps)))
    {
        let dir = scratch();
        let [path, new, old] = ["s", "new", "old"].map(|name| dir.path().join(name));
        let (store, long) = (
            tiny().open(&path).unwrap(),
            Vec::from_iter((0..900).map(|time| (time, (time as f64).sqrt()))),
        );
        let library = store.create_library("l", Mode::Merge).unwrap();
        library
            .commit_vintage("a", &values(&[(1, 1.0)]), &known_at(0))
            .unwrap();
        copy(&store, &new);
        library
            .commit_vintage("a", &values(&[(1, 2.0)]), &known_at(1))
            .unwrap();
        let mut transaction = (steps_before > 0).then(|| store.transaction().unwrap());
        if let Some(transaction) = transaction.as_mut().filter(|_| steps_before > 1) {
            transaction
                .commit_vintage("l", "b", &values(&long), &known_at(2))
                .unwrap();
        }
        std::fs::rename(&path, &old)
            .and_then(|()| std::fs::rename(&new, &path))
            .unwrap();
        let before = contents(&path);
        let mut errors = Vec::from_iter(transaction.map(|mut transaction| {
            transaction
                .commit_vintage("l", "c", &values(&long), &known_at(2))
                .and_then(|_| transaction.commit())
                .unwrap_err()
        }));
        errors.push(library.read_as_of("a", &ReadOptions::new()).unwrap_err());
        errors.push(
            library
                .commit_vintage("a", &values(&[(1, 3.0)]), &known_at(2))
                .unwrap_err(),
        );
        assert!(
            errors
                .iter()
                .all(|error| error.message().contains("open the store again")),
            "{errors:?}"
        );
        drop((library, store));
        assert!(contents(&path) == before);
        assert_eq!(
            [&path, &old].map(|path| tiny().open(path).unwrap().verify().unwrap().commits),
            [2, 3]
        );
    }
}

#[test]
fn a_backup_keeps_its_chunk_file_when_the_original_is_cut_short() {
    let (dir, copy) = (scratch(), scratch());
    let store = Store::open(dir.path()).unwrap();
    store
        .panel("p")
        .write(
            &days([0, 1], &["A"], &[0.0, 1.0]),
            &PanelOptions::new().grid((2, 1)),
        )
        .unwrap();
    store.backup(copy.path()).unwrap();
    let (name, bytes) = contents(&dir.path().join("chunks")).pop_first().unwrap();
    std::fs::write(
        dir.path().join("chunks").join(&name),
        &bytes[..bytes.len() - 1],
    )
    .unwrap();
    assert_eq!(
        Store::open(dir.path())
            .unwrap()
            .backup(copy.path())
            .unwrap_err()
            .kind(),
        ErrorKind::Corrupt
    );
    assert_eq!(
        std::fs::read(copy.path().join("chunks").join(name)).unwrap(),
        bytes
    );
}
