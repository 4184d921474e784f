//! Damage to a closed store: right answers or a `Corrupt` error, and what salvage makes of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use vintagedb::{ErrorKind, Mode, PanelOptions, PanelReadOptions, ReadOptions, Store};
use vintagedb_tests::crash::is_soak;
use vintagedb_tests::crash::workload::{MAIN, STEPS, digest, step};
use vintagedb_tests::files::{contents, lay_out, scratch};
use vintagedb_tests::first_seed;
use vintagedb_tests::frames::*;
use vintagedb_tests::tiny;

use crate::log::FIRST_SEGMENT;
use crate::panel::days;

type Files = BTreeMap<PathBuf, Vec<u8>>;

/// A closed store's files, its digest and its newest commit. With an odd seed it has been vacuumed.
fn closed_store(seed: u64) -> (Files, String, u64) {
    let dir = scratch();
    let store = tiny().open(dir.path().join(MAIN)).unwrap();
    for number in 0..STEPS {
        step(&store, dir.path(), seed, number).unwrap();
        if seed % 2 == 1 && number == STEPS * 3 / 4 {
            store.vacuum(&Default::default()).unwrap();
        }
    }
    let (known, commit) = (digest(&store).unwrap(), store.last_commit().unwrap());
    drop(store);
    (contents(&dir.path().join(MAIN)), known, commit)
}

fn laid_out(files: &Files) -> tempfile::TempDir {
    let dir = scratch();
    lay_out(dir.path(), files);
    dir
}

#[test]
fn a_flipped_bit_gives_right_answers_or_corrupt() {
    let (mut right, mut refused) = (0, 0);
    for seed in (first_seed()..).take(if is_soak() { 10 } else { 1 }) {
        let ((files, known, commit), mut random) = (closed_store(seed), Rng::with_seed(seed));
        for _ in 0..if is_soak() { 1000 } else { 400 } {
            let (mut files, part) = (
                files.clone(),
                ["log", "chunks", "index"][random.usize(0..3)],
            );
            let mut bytes: Vec<&mut u8> = files
                .iter_mut()
                .filter(|(name, _)| name.starts_with(part))
                .flat_map(|(_, bytes)| bytes)
                .collect();
            let at = random.usize(..bytes.len());
            *bytes[at] ^= 1 << random.u8(0..8);
            let (dir, place) = (
                laid_out(&files),
                format!("seed {seed}, byte {at} of {part}"),
            );
            let store = tiny().read_only(true).open(dir.path());
            match store
                .clone()
                .and_then(|store| Ok((digest(&store)?, store.last_commit()?)))
            {
                Ok(answer) => {
                    assert_eq!((&answer.0, answer.1), (&known, commit), "{place}");
                    right += 1;
                }
                Err(error) if error.kind() == ErrorKind::Corrupt && part != "index" => refused += 1,
                Err(error) => panic!("{place}: {error}"),
            }
            if part != "index" {
                assert_eq!(
                    store.and_then(|store| store.verify()).unwrap_err().kind(),
                    ErrorKind::Corrupt,
                    "{place}"
                );
            }
        }
    }
    println!("{right} flips gave right answers and {refused} were refused");
}

#[test]
fn salvage_of_any_flip_is_sound_and_says_so_if_it_lacks_anything() {
    let ((files, known, commit), mut random) = (
        closed_store(first_seed() + 3),
        Rng::with_seed(first_seed() + 3),
    );
    for round in 0..if is_soak() { 300 } else { 40 } {
        let mut files = files.clone();
        let mut bytes: Vec<&mut u8> = files
            .iter_mut()
            .filter(|(name, _)| !name.starts_with("index"))
            .flat_map(|(_, bytes)| bytes)
            .collect();
        let at = random.usize(..bytes.len());
        *bytes[at] ^= u8::from(round > 0) << random.u8(0..8);
        // An index is evidence, and without any the last commit would pass for a torn tail.
        files.retain(|name, _| round % 2 == 0 || name.components().count() < 3);
        let (dir, out) = (laid_out(&files), scratch());
        let done = Store::salvage(dir.path(), out.path().join("new")).unwrap();
        let store = Store::open(out.path().join("new")).unwrap();
        assert_eq!(
            (done.commits, store.verify().unwrap().commits),
            (commit, commit),
            "byte {at}"
        );
        assert!(
            !done.losses.is_empty() || digest(&store).unwrap() == known,
            "byte {at}"
        );
        assert!(contents(dir.path()) == files && (round > 0 || done.losses.is_empty()));
    }
}

/// A store whose commits 2 to 5 each write one vintage, and the size of its log after each commit.
fn five_commits(dir: &Path) -> Vec<usize> {
    let store = Store::open(dir).unwrap();
    let library = store.create_library("l", Mode::Merge).unwrap();
    let size = || std::fs::metadata(dir.join(FIRST_SEGMENT)).unwrap().len() as usize;
    let mut ends = vec![40, size()];
    for (symbol, as_of, rows) in [
        ("a", 1, &[(1, 1.0)][..]),
        ("a", 2, &[(1, 1.0), (2, 2.0)]),
        ("b", 2, &[(1, 5.0)]),
        ("a", 3, &[(3, 3.0)]),
    ] {
        library
            .commit_vintage(symbol, &values(rows), &known_at(as_of))
            .unwrap();
        ends.push(size());
    }
    ends
}

fn edit(path: PathBuf, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = std::fs::read(&path).unwrap();
    change(&mut bytes);
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn damage_to_an_acknowledged_commit_is_refused_and_nothing_is_cut() {
    // With the index gone, later commits are the evidence. For the last commit it is the index.
    for (commit, keeps_index, cuts) in [
        (3, false, false),
        (5, true, false),
        (5, true, true),
        (4, true, true),
    ] {
        let dir = scratch();
        let ends = five_commits(dir.path());
        edit(dir.path().join(FIRST_SEGMENT), |log| {
            if cuts {
                log.truncate(ends[commit - 1])
            } else {
                log[ends[commit] - 1] ^= 1
            }
        });
        (!keeps_index).then(|| std::fs::remove_dir_all(dir.path().join("index")).unwrap());
        let before = contents(dir.path());
        let error = Store::open(dir.path()).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Corrupt
                && error
                    .message()
                    .contains(&format!("{FIRST_SEGMENT} at offset {}", ends[commit - 1])),
            "{error}"
        );
        assert!(contents(dir.path()) == before);
    }
}

#[test]
fn verify_names_what_a_damaged_commit_wrote_and_salvage_keeps_the_rest() {
    let (dir, out) = (scratch(), scratch());
    let ends = five_commits(dir.path());
    edit(dir.path().join(FIRST_SEGMENT), |log| {
        [1, 2].iter().for_each(|commit| log[ends[*commit] - 1] ^= 1)
    });
    let with_index = scratch();
    let done = Store::salvage(dir.path(), with_index.path()).unwrap();
    assert_eq!(done.losses, [""; 0]);
    let rescued = Store::open(with_index.path())
        .unwrap()
        .library("l")
        .unwrap();
    assert_eq!(
        pairs(&rescued.read_many(None, &ReadOptions::new()).unwrap()),
        [(1, 1.0), (2, 2.0), (3, 3.0), (1, 5.0)]
    );

    let mut files = contents(dir.path());
    files.retain(|name, _| !name.starts_with("index"));
    let done = Store::salvage(laid_out(&files).path(), out.path()).unwrap();
    assert!(
        done.losses.len() == 2
            && done.losses[0].starts_with("commits 1 to 2")
            && done.losses[1].contains("commit 3, version 1"),
        "{done:?}"
    );
    let rescued = Store::open(out.path()).unwrap().library("l").unwrap();
    assert_eq!(
        pairs(&rescued.read_many(None, &ReadOptions::new()).unwrap()),
        [(3, 3.0), (1, 5.0)]
    );
    edit(dir.path().join(FIRST_SEGMENT), |log| log[ends[1] - 1] ^= 1);
    assert!(
        Store::open(dir.path())
            .unwrap()
            .verify()
            .unwrap_err()
            .message()
            .contains("commit 2 wrote to symbol \"a\"")
    );
}

#[test]
fn salvage_gives_up_only_the_damaged_chunk_and_revise_mends_it() {
    let (dir, out) = (scratch(), scratch());
    let options = PanelOptions::new().grid((2, 1));
    Store::open(dir.path())
        .unwrap()
        .panel("p")
        .write(&days([-1, 0, 1], &["A"], &[0.0, 1.0, 2.0]), &options)
        .unwrap();
    edit(
        dir.path()
            .join("chunks")
            .join(contents(&dir.path().join("chunks")).pop_first().unwrap().0),
        |file| *file.last_mut().unwrap() ^= 1,
    );
    assert_eq!(
        Store::open(dir.path())
            .unwrap()
            .backup(scratch().path())
            .unwrap_err()
            .kind(),
        ErrorKind::Corrupt
    );
    assert!(
        Store::salvage(dir.path(), out.path()).unwrap().losses[0]
            .contains("variable \"x\", times 1970-01-02T00:00:00Z, symbols \"A\"")
    );
    let (panel, all) = (
        Store::open(out.path()).unwrap().panel("p"),
        PanelReadOptions::new(),
    );
    assert_eq!(
        (
            panel.read(&all).unwrap_err().kind(),
            panel.read(&all.clone().end("1970-01-01")).unwrap()
        ),
        (ErrorKind::NotFound, days([-1, 0], &["A"], &[0.0, 1.0]))
    );
    panel
        .revise(&days([0], &["A"], &[9.0]), &options)
        .and(panel.revise(&days([0], &["A"], &[1.0]), &options))
        .unwrap();
    let (flat, discarding) = (
        scratch(),
        vintagedb::CompactOptions::new().discard_replaced_cells(true),
    );
    Store::open(out.path())
        .unwrap()
        .compact(flat.path(), &discarding)
        .unwrap();
    assert_eq!(
        Store::open(flat.path())
            .unwrap()
            .panel("p")
            .read(&all)
            .unwrap_err()
            .kind(),
        ErrorKind::NotFound
    );
    panel
        .append(&days([2], &["A"], &[3.0]), &options)
        .and(panel.revise(&days([1], &["A"], &[2.0]), &options))
        .unwrap();
    assert_eq!(
        panel.read(&all).unwrap(),
        days(-1..3, &["A"], &[0.0, 1.0, 2.0, 3.0])
    );
}

#[test]
fn a_missing_foreign_or_damaged_index_is_rebuilt_with_a_notice() {
    let ((files, known, _), (other, ..)) = (closed_store(4), closed_store(2));
    let (index, rest): (Files, Files) = files
        .into_iter()
        .partition(|(name, _)| name.starts_with("index"));
    let is_table = |name: &PathBuf| name.extension().is_some_and(|ending| ending == "sst");
    let foreign = other
        .into_iter()
        .filter(|(name, _)| name.starts_with("index"))
        .collect();
    let without_tables = index
        .clone()
        .into_iter()
        .filter(|(name, _)| !is_table(name))
        .collect();
    let mut zeroed = index;
    zeroed
        .iter_mut()
        .filter(|(name, _)| is_table(name))
        .for_each(|(_, bytes)| bytes[..20].fill(0));
    let cases = [Files::new(), foreign, without_tables, zeroed];
    for (case, index) in cases.into_iter().enumerate() {
        let dir = laid_out(&rest.clone().into_iter().chain(index).collect());
        for notices in [1, 0] {
            let store = tiny().open(dir.path()).unwrap();
            assert_eq!(digest(&store).unwrap(), known);
            assert_eq!(
                store
                    .take_notices()
                    .iter()
                    .filter(|notice| notice.contains("rebuilt from the log"))
                    .count(),
                notices,
                "case {case}"
            );
        }
    }
}

#[test]
fn a_missing_segment_or_chunk_file_is_corrupt() {
    let (files, ..) = closed_store(1);
    // A segment of 40 bytes has a header and no commit yet.
    for (name, _) in files.iter().filter(|(name, bytes)| {
        (name.starts_with("log") && bytes.len() > 40) || name.starts_with("chunks")
    }) {
        let dir = laid_out(
            &files
                .clone()
                .into_iter()
                .filter(|(other, _)| other != name)
                .collect(),
        );
        assert_eq!(
            tiny()
                .open(dir.path())
                .and_then(|store| store.verify())
                .unwrap_err()
                .kind(),
            ErrorKind::Corrupt,
            "{name:?}"
        );
    }
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let dir = scratch();
    five_commits(dir.path());
    edit(dir.path().join(FIRST_SEGMENT), |log| {
        log[8] += 1;
        let checksum = crc32fast::hash(&log[..36]);
        log[36..40].copy_from_slice(&checksum.to_le_bytes());
    });
    let before = contents(dir.path());
    for error in [
        Store::open(dir.path()).unwrap_err(),
        Store::salvage(dir.path(), scratch().path()).unwrap_err(),
    ] {
        assert!(
            error.kind() == ErrorKind::Corrupt && error.message().contains("upgrade"),
            "{error}"
        );
    }
    assert!(contents(dir.path()) == before);
}

#[test]
fn an_open_handle_stops_where_a_newer_release_has_begun_a_segment() {
    let dir = scratch();
    five_commits(dir.path());
    let (store, log) = (
        Store::open(dir.path()).unwrap(),
        std::fs::read(dir.path().join(FIRST_SEGMENT)).unwrap(),
    );
    let mut header = [&log[..28], &(log.len() as u64).to_le_bytes()].concat();
    header[8] += 1;
    header.extend(crc32fast::hash(&header).to_le_bytes());
    std::fs::write(
        dir.path().join(format!("log/{:016x}.vlog", log.len())),
        header,
    )
    .unwrap();
    let before = contents(&dir.path().join("log"));
    for error in [
        store.last_commit().unwrap_err(),
        store.create_library("more", Mode::Merge).unwrap_err(),
        Store::salvage(dir.path(), scratch().path()).unwrap_err(),
    ] {
        assert!(
            error.kind() == ErrorKind::Corrupt && error.message().contains("upgrade"),
            "{error}"
        );
    }
    assert!(contents(&dir.path().join("log")) == before);
}

/// Salvages a store after damaging the end of its log as it was when `damaged` was called.
fn salvaged(
    work: impl FnOnce(Store, &mut dyn FnMut(&Store)) -> Store,
) -> (tempfile::TempDir, vintagedb::Panel) {
    let (dir, mut end) = (scratch(), 0);
    let mut damaged = |store: &Store| {
        end = std::fs::metadata(store.path().join(FIRST_SEGMENT))
            .unwrap()
            .len() as usize
    };
    let path = work(Store::open(dir.path().join("s")).unwrap(), &mut damaged)
        .path()
        .to_owned();
    edit(path.join(FIRST_SEGMENT), |log| log[end - 1] ^= 1);
    Store::salvage(path, dir.path().join("new")).unwrap();
    let panel = Store::open(dir.path().join("new")).unwrap().panel("p");
    (dir, panel)
}

#[test]
fn salvage_invents_no_cells() {
    let (options, all, day) = (PanelOptions::new(), PanelReadOptions::new(), |day: i64| {
        days([day], &["A"], &[day as f64])
    });
    let (_dir, panel) = salvaged(|store, damaged| {
        let panel = store.panel("p");
        panel
            .write(&day(1), &options)
            .and(panel.append(&day(2), &options))
            .unwrap();
        damaged(&store);
        store
            .revert(panel.write(&day(3), &options).unwrap().unwrap())
            .unwrap();
        panel.append(&day(4), &options).unwrap();
        store
    });
    assert_eq!(panel.read(&all).unwrap(), day(1));

    let (_dir, panel) = salvaged(|store, damaged| {
        store
            .panel("p")
            .write(&day(1), &options)
            .and(
                store
                    .panel("p")
                    .revise(&days([1], &["A"], &[9.0]), &options),
            )
            .unwrap();
        let flat = store.path().with_file_name("flat");
        store
            .compact(
                &flat,
                &vintagedb::CompactOptions::new().discard_replaced_cells(true),
            )
            .unwrap();
        Store::open(flat).inspect(damaged).unwrap()
    });
    assert_eq!(
        [
            panel.read(&all).err(),
            panel.append(&day(2), &options).err()
        ]
        .map(|error| error.unwrap().kind()),
        [ErrorKind::NotFound; 2]
    );
}
