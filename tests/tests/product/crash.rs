//! Power cuts, I/O errors and full disks, at every operation of a mixed workload.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use vintagedb::internals::open_options;
use vintagedb::{ErrorKind, Store};
use vintagedb_tests::crash::disk::{Fault, RecordingDisk};
use vintagedb_tests::crash::workload::{BACKUP, Copied, MAIN, STEPS, digest, step};
use vintagedb_tests::crash::{is_soak, power};
use vintagedb_tests::files::{contents, lay_out, scratch};
use vintagedb_tests::first_seed;
use vintagedb_tests::{tiny, tiny_tuning};

/// How things stood when a step returned.
#[derive(Clone, Default)]
struct Mark {
    operations: usize,
    /// The acknowledged commit of each store, by its directory.
    commits: BTreeMap<String, u64>,
    index: BTreeMap<PathBuf, Vec<u8>>,
}

struct Run {
    dir: tempfile::TempDir,
    disk: RecordingDisk,
    marks: Vec<Mark>,
    /// The digest after each commit, from 0.
    digests: Vec<String>,
}

/// Runs the workload to its end or its first error.
fn run(seed: u64, fault: Option<Fault>) -> Run {
    let dir = scratch();
    let (root, disk) = (dir.path().to_owned(), RecordingDisk::new(dir.path(), fault));
    let options = open_options(tiny_tuning(), Arc::new(disk.clone()));
    let mut run = Run {
        dir,
        disk,
        marks: vec![Mark::default()],
        digests: vec!["{}".into()],
    };
    let Ok(store) = options.open(root.join(MAIN)) else {
        return run;
    };
    for number in 0..STEPS {
        let tried_before = run.disk.0.lock().unwrap().tried;
        let copied = match step(&store, &root, seed, number) {
            Ok(copied) => copied,
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Io, "{error}");
                // A failed copy spoils only the copy. Any other failure ends this handle's writes,
                // even that of a rollback in an earlier step, which had no way to return an error.
                let refusal = store.transaction().err();
                let is_copy = [5, 12, 15, 17].contains(&number);
                let was_full = matches!(fault, Some(Fault::Full(at)) if at < tried_before);
                assert!(
                    refusal.is_some() != is_copy || (is_copy && was_full),
                    "seed {seed}, {fault:?}: {error}, and then {refusal:?}"
                );
                break;
            }
        };
        let (mut commits, commit) = (
            run.marks.last().unwrap().commits.clone(),
            store.last_commit().unwrap(),
        );
        commits.insert(MAIN.into(), commit);
        match copied {
            Copied::Nothing => {}
            Copied::Backup => _ = commits.insert(BACKUP.into(), commit),
            Copied::Compacted(name) => _ = commits.insert(name, commit),
        }
        if fault.is_none_or(|fault| fault == Fault::LogNeverSynced) {
            run.digests
                .resize_with(commit as usize + 1, || digest(&store).unwrap());
            (number % 4 == 0).then(|| store.rebuild().unwrap());
        }
        run.marks.push(Mark {
            operations: run.disk.recorded(),
            commits,
            index: contents(&root.join(MAIN).join("index")),
        });
    }
    run
}

/// Checks that each store under `root` has every acknowledged commit and no part of another, and
/// takes a new one.
fn check(root: &Path, acknowledged: &Mark, digests: &[String], writes: bool) -> Result<(), String> {
    for name in [MAIN, BACKUP, "compacted"] {
        let (least, path) = (
            acknowledged.commits.get(name).copied().unwrap_or(0),
            root.join(name),
        );
        let store: Store = match tiny().create(name == MAIN).open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound && least == 0 => continue,
            store => store.map_err(|error| format!("{name}: {error}"))?,
        };
        let (commit, main) = (
            store.last_commit().unwrap(),
            acknowledged.commits.get(MAIN).copied().unwrap_or(0),
        );
        let least = if name == "compacted" && least == 0 {
            main
        } else {
            least
        };
        if !(least..=main + 1).contains(&commit)
            || digest(&store).map_err(|error| error.to_string())? != digests[commit as usize]
        {
            return Err(format!(
                "{name} is at commit {commit}, and {least} was acknowledged"
            ));
        }
        if writes && name == MAIN {
            store
                .backup(root.join(BACKUP))
                .map_err(|error| format!("a backup after the crash: {error}"))?;
            store
                .create_library("after the crash", vintagedb::Mode::Merge)
                .unwrap();
            store.reconcile_orphans().unwrap();
            assert_eq!(store.verify().unwrap().commits, commit + 1);
        }
    }
    Ok(())
}

/// Cuts the power after this many operations, with the index as it was at some earlier time, or
/// gone.
fn check_cut(
    run: &Run,
    digests: &[String],
    operations: usize,
    random: &mut Rng,
) -> Result<(), String> {
    let (image, state) = (scratch(), run.disk.0.lock().unwrap());
    power::cut(
        &state.operations[..operations],
        &state.directories,
        random,
        image.path(),
    );
    let marks = &run.marks[..run
        .marks
        .partition_point(|mark| mark.operations <= operations)];
    if random.bool() {
        lay_out(
            &image.path().join(MAIN).join("index"),
            &marks[random.usize(..marks.len())].index,
        );
    }
    check(
        image.path(),
        marks.last().unwrap(),
        digests,
        random.u8(0..16) == 0,
    )
    .map_err(|flaw| format!("after {operations} operations: {flaw}"))
}

#[test]
fn a_power_cut_at_any_operation_loses_no_acknowledged_commit() {
    let (mut points, mut seed) = (0, first_seed());
    while points < if is_soak() { 10_000 } else { 250 } {
        let (run, mut random) = (run(seed, None), Rng::with_seed(seed));
        for operations in (0..=run.disk.recorded()).step_by(if is_soak() { 1 } else { 5 }) {
            assert_eq!(
                check_cut(&run, &run.digests, operations, &mut random),
                Ok(()),
                "seed {seed}"
            );
            points += 1;
        }
        seed += 1;
    }
    println!(
        "{points} power cuts in the workloads of the seeds {:?}",
        first_seed()..seed
    );
}

#[test]
fn without_the_logs_sync_the_same_check_fails() {
    let (run, mut random) = (run(0, Some(Fault::LogNeverSynced)), Rng::with_seed(0));
    let failures = run
        .marks
        .iter()
        .filter(|mark| check_cut(&run, &run.digests, mark.operations, &mut random).is_err())
        .count();
    println!("{failures} of {} cuts lose a commit", run.marks.len());
    assert!(failures > 0);
}

#[test]
fn an_error_or_a_full_disk_at_any_operation_loses_no_acknowledged_commit() {
    let (seeds, mut faults) = (if is_soak() { 2 } else { 1 }, 0);
    for seed in (first_seed()..).take(seeds) {
        let (clean, mut random) = (run(seed, None), Rng::with_seed(seed));
        let tried = clean.disk.0.lock().unwrap().tried;
        for fault in (0..tried)
            .step_by(if is_soak() { 1 } else { 17 })
            .flat_map(|at| [Fault::Error(at), Fault::Full(at)])
        {
            let failed = run(seed, Some(fault));
            assert_eq!(
                check_cut(&failed, &clean.digests, failed.disk.recorded(), &mut random),
                Ok(()),
                "seed {seed}, {fault:?}, then a power cut"
            );
            assert_eq!(
                check(
                    failed.dir.path(),
                    failed.marks.last().unwrap(),
                    &clean.digests,
                    random.u8(0..4) == 0
                ),
                Ok(()),
                "seed {seed}, {fault:?}"
            );
            faults += 1;
        }
    }
    println!("{faults} faults in {seeds} workloads");
}
