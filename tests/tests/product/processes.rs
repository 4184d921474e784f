//! Real processes: writers and vacuums that are killed or take turns, and readers beside them.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use vintagedb::{Mode, OpenOptions};
use vintagedb_tests::crash::is_soak;
use vintagedb_tests::files::{contents, scratch};

use crate::shell::Shell;

const WORKER: &str = env!("CARGO_BIN_EXE_store-worker");

fn writer(store: &Path, commits: u64) -> Child {
    Command::new(WORKER)
        .arg("write")
        .arg(store)
        .arg(commits.to_string())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Waits for a writer, and returns the commits that it acknowledged.
fn acknowledged(writer: Child) -> Vec<u64> {
    let output = writer.wait_with_output().unwrap();
    assert!(
        output.status.success() || output.status.signal() == Some(9),
        "{:?}",
        output.status
    );
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|line| line.parse().unwrap())
        .collect()
}

/// A worker that answers each line with a commit.
struct Worker(Child, BufReader<ChildStdout>);

impl Worker {
    fn new(command: Command, store: &Path) -> Self {
        Self::in_role("read", command, store)
    }

    fn in_role(role: &str, mut command: Command, store: &Path) -> Self {
        let mut child = command
            .arg(role)
            .arg(store)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        Self(child, answers)
    }

    /// The newest commit, which the reader has found whole.
    fn check(&mut self, reopens: bool) -> u64 {
        let mut line = String::new();
        writeln!(
            self.0.stdin.as_mut().unwrap(),
            "{}",
            if reopens { "reopen" } else { "" }
        )
        .unwrap();
        self.1.read_line(&mut line).unwrap();
        line.trim().parse().expect("the reader has failed")
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

#[test]
fn a_writer_that_is_killed_at_random_loses_nothing_and_upsets_no_reader() {
    let (mut random, rounds, mut commits, checks) = (
        fastrand::Rng::with_seed(vintagedb_tests::first_seed() + 9),
        if is_soak() { 10 } else { 1 },
        0,
        AtomicU64::new(0),
    );
    for _ in 0..rounds {
        // On a real disk, where a sync takes long enough to be hit.
        let dir = tempfile::tempdir().unwrap();
        let (store, is_done) = (dir.path(), AtomicBool::new(false));
        let known = AtomicU64::new(acknowledged(writer(store, 1))[0]);
        std::thread::scope(|scope| {
            let read = |reopens| {
                let mut reader = Worker::new(Command::new(WORKER), store);
                while !is_done.load(Ordering::SeqCst) {
                    let least = known.load(Ordering::SeqCst);
                    assert!(reader.check(reopens) >= least);
                    checks.fetch_add(1, Ordering::Relaxed);
                    std::thread::sleep(Duration::from_millis(2));
                }
            };
            [false, true]
                .into_iter()
                .for_each(|reopens| drop(scope.spawn(move || read(reopens))));
            let killing = scope.spawn(|| {
                for _ in 0..50 {
                    // Without an index the next writer spends its short life in recovery.
                    (random.u8(0..12) == 0).then(|| std::fs::remove_dir_all(store.join("index")));
                    let mut child = writer(store, u64::MAX);
                    std::thread::sleep(Duration::from_micros(
                        random.u64(0..[15_000, 120_000][random.clone().usize(0..2)]),
                    ));
                    child.kill().unwrap();
                    let new = acknowledged(child);
                    assert!(
                        new.iter()
                            .all(|commit| *commit > known.load(Ordering::SeqCst))
                    );
                    known.fetch_max(new.last().copied().unwrap_or(0), Ordering::SeqCst);
                }
            });
            let killed = killing.join();
            is_done.store(true, Ordering::SeqCst);
            killed.unwrap();
        });
        let last = acknowledged(writer(store, 1))[0];
        assert!(
            last > known.into_inner()
                && Worker::new(Command::new(WORKER), store).check(false) == last
        );
        assert!(
            !contents(store)
                .keys()
                .any(|name| name.to_str().unwrap().contains("tmp")),
            "a dead writer's files are left"
        );
        assert_eq!(
            vintagedb::Store::open(store)
                .unwrap()
                .verify()
                .unwrap()
                .commits,
            last
        );
        commits += last;
    }
    println!(
        "{} kills, {commits} commits, {checks:?} checks by readers",
        rounds * 50
    );
}

/// Kills a process that vacuums again and again, and returns how many vacuums it had finished.
fn kill_a_vacuum(store: &Path, random: &mut fastrand::Rng) -> usize {
    let mut command = Command::new(WORKER);
    let mut child = command
        .arg("vacuum")
        .arg(store)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut finished = BufReader::new(child.stdout.take().unwrap()).lines();
    // The first vacuum shows how long one takes, so that the kill falls anywhere in the second.
    let start = Instant::now();
    finished.next().expect("the vacuum has failed").unwrap();
    std::thread::sleep(start.elapsed().mul_f64(random.f64()));
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(9));
    1 + finished.count()
}

#[test]
fn a_vacuum_that_is_killed_at_random_loses_nothing_and_upsets_nobody() {
    let mut random = fastrand::Rng::with_seed(vintagedb_tests::first_seed());
    let (rounds, kills) = (if is_soak() { 100 } else { 2 }, 5);
    let (mut vacuums, mut commits, checks) = (0, 0, AtomicU64::new(0));
    for _ in 0..rounds {
        let dir = tempfile::tempdir().unwrap();
        let (store, is_done) = (dir.path(), AtomicBool::new(false));
        let known = AtomicU64::new(acknowledged(writer(store, 5))[4]);
        let keep_asking = |role, reopens| {
            let mut worker = Worker::in_role(role, Command::new(WORKER), store);
            while !is_done.load(Ordering::SeqCst) {
                let least = known.load(Ordering::SeqCst);
                let commit = worker.check(reopens);
                assert!(commit >= least + u64::from(role != "read"));
                known.fetch_max(commit, Ordering::SeqCst);
                checks.fetch_add(u64::from(role == "read"), Ordering::Relaxed);
                std::thread::sleep(Duration::from_millis(30));
            }
        };
        std::thread::scope(|scope| {
            for (role, reopens) in [("write-on-demand", false), ("read", false), ("read", true)] {
                scope.spawn(move || keep_asking(role, reopens));
            }
            let killing = || {
                (0..kills)
                    .map(|_| kill_a_vacuum(store, &mut random))
                    .sum::<usize>()
            };
            let finished = catch_unwind(AssertUnwindSafe(killing));
            is_done.store(true, Ordering::SeqCst);
            vacuums += finished.unwrap();
        });
        let last = known.into_inner();
        assert_eq!(Worker::new(Command::new(WORKER), store).check(false), last);
        let opened = vintagedb::Store::open(store).unwrap();
        opened.reconcile_orphans().unwrap();
        assert_eq!(opened.verify().unwrap().commits, last);
        assert!(!store.join("vacuum").exists());
        commits += last;
    }
    let kills = rounds * kills;
    println!(
        "{kills} kills, {vacuums} whole vacuums, {commits} commits, {checks:?} checks by readers"
    );
}

#[test]
fn four_writers_take_turns_and_lose_nothing() {
    let (dir, each) = (scratch(), if is_soak() { 500 } else { 60 });
    let store = dir.path().join("new");
    let mut all: Vec<u64> = [(); 4]
        .map(|()| writer(&store, each))
        .into_iter()
        .flat_map(acknowledged)
        .collect();
    all.sort_unstable();
    assert_eq!(all, (1..=4 * each).collect::<Vec<_>>());
    assert_eq!(
        Worker::new(Command::new(WORKER), &store).check(false),
        4 * each
    );
}

#[test]
fn a_reader_needs_no_permission_to_write_and_sees_each_commit() {
    let dir = scratch();
    let (store, worker) = (dir.path().join("s"), dir.path().join("worker"));
    let chmod = |mode: &str| {
        assert!(
            Command::new("chmod")
                .args(["-R", mode])
                .arg(dir.path())
                .status()
                .unwrap()
                .success()
        )
    };
    assert!(
        Command::new("cp")
            .arg(WORKER)
            .arg(&worker)
            .status()
            .unwrap()
            .success()
    );
    acknowledged(writer(&store, 30));
    for has_index in [true, false] {
        (!has_index).then(|| std::fs::remove_dir_all(store.join("index")).unwrap());
        chmod("a=rX");
        let (mut command, before) = (Command::new(&worker), contents(&store));
        // Permissions do not bind root.
        if store.metadata().unwrap().uid() == 0 {
            command.uid(65534).gid(65534);
        }
        let mut reader = Worker::new(command, &store);
        let seen = reader.check(false);
        assert!(contents(&store) == before);
        chmod("u+w");
        assert_eq!(
            (
                acknowledged(writer(&store, 40))[39],
                reader.check(false),
                reader.check(true)
            ),
            (seen + 40, seen + 40, seen + 40)
        );
    }
}

#[test]
fn an_idle_handle_locks_nobody_out() {
    let shell = Shell::new();
    let notebook = OpenOptions::new()
        .timeout(Duration::ZERO)
        .open(shell.path("s.vdb"))
        .unwrap();
    notebook.create_library("own", Mode::Merge).unwrap();
    shell
        .file("x.csv", "valid_time,n\n2024-01-01,1\n")
        .ok("import s.vdb cron x.csv --symbol a --timeout 0");
    assert_eq!(notebook.library("cron").unwrap().symbols().unwrap(), ["a"]);
    let transaction = notebook.transaction().unwrap();
    shell.refused(
        "reconcile s.vdb --timeout 0",
        4,
        &[&std::process::id().to_string()],
    );
    let waiting = shell
        .command("import s.vdb cron x.csv --symbol b")
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    drop(transaction);
    assert!(waiting.wait_with_output().unwrap().status.success());
    assert_eq!(notebook.last_commit().unwrap(), 3);
}
