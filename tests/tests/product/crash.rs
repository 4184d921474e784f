//! Power cuts, I/O errors and full disks, at every operation of a mixed workload.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use vintagedb::internals::{open_options, repair_with};
use vintagedb::{ErrorKind, Mode, OpenOptions, Result, Store, VacuumOptions};
use vintagedb_tests::crash::disk::{Fault, RecordingDisk};
use vintagedb_tests::crash::workload::{BACKUP, Copied, MAIN, STEPS, digest, step};
use vintagedb_tests::crash::{is_soak, on_all_cores, power};
use vintagedb_tests::files::{contents, lay_out, scratch};
use vintagedb_tests::{first_seed, tiny, tiny_tuning};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Step {
    Work(u64),
    Vacuum,
    /// Damages a byte that the backup has, and repairs it.
    Repair,
}

impl Step {
    /// The workload compacts in its step 15, and backs up in the others.
    fn touches_a_copy(self) -> bool {
        matches!(self, Self::Work(5 | 12 | 15 | 17) | Self::Repair)
    }
}

/// One of the backups follows a vacuum.
fn plan() -> Vec<Step> {
    let upkeep_after = |number| match number {
        9 | 18 => Some(Step::Vacuum),
        7 | 13 => Some(Step::Repair),
        _ => None,
    };
    let with_upkeep = |number| [Some(Step::Work(number)), upkeep_after(number)];
    (0..STEPS).flat_map(with_upkeep).flatten().collect()
}

/// How things stood when a step returned.
#[derive(Clone, Default)]
struct Mark {
    operations: usize,
    /// The acknowledged commit of each store, by its directory.
    commits: BTreeMap<String, u64>,
    index: BTreeMap<PathBuf, Vec<u8>>,
}

struct Run {
    seed: u64,
    dir: tempfile::TempDir,
    disk: RecordingDisk,
    /// One before the first step, and one after each that has returned.
    marks: Vec<Mark>,
    /// The digest after each commit, from 0.
    digests: Vec<String>,
}

impl Run {
    /// Runs the workload to its end or its first error.
    fn new(seed: u64, fault: Option<Fault>) -> Self {
        let dir = scratch();
        let mut run = Self {
            seed,
            disk: RecordingDisk::new(dir.path(), fault),
            dir,
            marks: vec![Mark::default()],
            digests: vec!["{}".into()],
        };
        let Ok(store) = run.options().open(run.dir.path().join(MAIN)) else {
            return run;
        };
        for next in plan() {
            let tried_before = run.tried();
            match run.take(&store, next) {
                Ok(copied) => run.mark(&store, copied, fault),
                Err(error) => {
                    assert_eq!(
                        error.kind(),
                        ErrorKind::Io,
                        "seed {seed}, {fault:?}: {error}"
                    );
                    let was_full = matches!(fault, Some(Fault::Full(at)) if at < tried_before);
                    assert!(
                        is_left_as_it_should_be(&store, next, was_full),
                        "seed {seed}, {fault:?}: {error}"
                    );
                    break;
                }
            }
        }
        run
    }

    fn options(&self) -> OpenOptions {
        open_options(tiny_tuning(), Arc::new(self.disk.clone()))
    }

    fn tried(&self) -> usize {
        self.disk.0.lock().unwrap().tried
    }

    fn take(&self, store: &Store, next: Step) -> Result<Copied> {
        let discarding = VacuumOptions::new().discard_replaced_cells(self.seed & 2 == 0);
        match next {
            Step::Work(number) => return step(store, self.dir.path(), self.seed, number),
            Step::Vacuum => _ = store.vacuum(&discarding)?,
            Step::Repair => self.damage_and_repair()?,
        }
        Ok(Copied::Nothing)
    }

    fn damage_and_repair(&self) -> Result<()> {
        /// A file of this size is a segment without commits.
        const HEADER: usize = 40;
        let [main, backup] = [MAIN, BACKUP].map(|name| self.dir.path().join(name));
        let mut files = contents(&backup);
        files.retain(|name, bytes| !name.starts_with("index") && bytes.len() > HEADER);
        let mut random = Rng::with_seed(self.seed + self.marks.len() as u64);
        let Some((name, bytes)) = random.choice(files) else {
            return Ok(());
        };
        let sound = std::fs::read(main.join(&name)).unwrap();
        self.disk
            .flip(&main.join(&name), random.u64(..bytes.len() as u64));
        assert_eq!(
            repair_with(&main, &backup, self.options())?.places_mended,
            1
        );
        assert_eq!(std::fs::read(main.join(&name)).unwrap(), sound);
        Ok(())
    }

    fn mark(&mut self, store: &Store, copied: Copied, fault: Option<Fault>) {
        let commit = store.last_commit().unwrap();
        let mut commits = self.marks.last().unwrap().commits.clone();
        commits.insert(MAIN.into(), commit);
        match copied {
            Copied::Nothing => {}
            Copied::Backup => _ = commits.insert(BACKUP.into(), commit),
            Copied::Compacted(name) => _ = commits.insert(name, commit),
        }
        if !matches!(fault, Some(Fault::Error(_) | Fault::Full(_))) {
            let known = digest(store).unwrap();
            self.digests.resize(commit as usize + 1, known.clone());
            assert_eq!(known, self.digests[commit as usize], "seed {}", self.seed);
            (self.marks.len() % 4 == 1).then(|| store.rebuild().unwrap());
        }
        self.marks.push(Mark {
            operations: self.disk.recorded(),
            commits,
            index: contents(&self.dir.path().join(MAIN).join("index")),
        });
    }

    /// Cuts the power after this many operations, and checks what is left.
    fn check_cut(
        &self,
        digests: &[String],
        operations: usize,
        random: &mut Rng,
    ) -> Result<(), String> {
        let image = scratch();
        let state = self.disk.0.lock().unwrap();
        power::cut(
            &state.operations[..operations],
            &state.directories,
            random,
            image.path(),
        );
        let marks = self
            .marks
            .partition_point(|mark| mark.operations <= operations);
        lay_out(
            &image.path().join(MAIN).join("index"),
            &self.index_left(marks, random),
        );
        check(
            image.path(),
            &self.marks[..marks],
            digests,
            random.u8(0..16) == 0,
        )
        .map_err(|flaw| format!("after {operations} operations: {flaw}"))
    }

    /// The index as it was at one of the first marks, or gone, and perhaps with its files cut.
    fn index_left(&self, marks: usize, random: &mut Rng) -> BTreeMap<PathBuf, Vec<u8>> {
        let from = [0, random.usize(..marks), marks - 1][random.usize(0..3)];
        let mut files = self.marks[from].index.clone();
        // A vacuum moves its index in before its log.
        if plan().get(marks - 1) == Some(&Step::Vacuum) && random.bool() {
            let new = self
                .marks
                .get(marks)
                .into_iter()
                .flat_map(|mark| mark.index.clone());
            files.extend(new.filter(|(name, _)| name.components().count() > 1));
        }
        if random.bool() {
            power::cut_index(&mut files, random);
        }
        files
    }
}

/// A failed copy spoils only the copy. A failed write ends this handle's writes, and so does the
/// failure of a rollback in an earlier step, which had no way to return an error.
fn is_left_as_it_should_be(store: &Store, failed: Step, was_full: bool) -> bool {
    let takes_writes = || store.transaction().is_ok();
    match failed {
        Step::Vacuum => store.last_commit().is_ok(),
        Step::Repair => true,
        _ if failed.touches_a_copy() => was_full || takes_writes(),
        Step::Work(_) => !takes_writes(),
    }
}

/// Checks that each store under `root` has every commit that the last mark acknowledges and no part
/// of another. With `goes_on`, the main one also has to take more work.
fn check(root: &Path, marks: &[Mark], digests: &[String], goes_on: bool) -> Result<(), String> {
    let acknowledged = |name: &str| marks.last().unwrap().commits.get(name).copied();
    let main = acknowledged(MAIN).unwrap_or(0);
    let under_way = plan().get(marks.len() - 1).copied();
    if under_way == Some(Step::Repair) {
        let repaired = repair_with(&root.join(MAIN), &root.join(BACKUP), tiny());
        repaired.map_err(|error| format!("a second repair: {error}"))?;
    }
    // The copies are left alone by the other steps, so there a sample is enough.
    let has_copied = under_way.is_some_and(Step::touches_a_copy);
    let copies = [BACKUP, "compacted"].into_iter();
    for name in copies.filter(|_| has_copied || goes_on).chain([MAIN]) {
        let least = acknowledged(name).unwrap_or(0);
        let store: Store = match tiny().create(name == MAIN).open(root.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound && least == 0 => continue,
            store => store.map_err(|error| format!("{name}: {error}"))?,
        };
        let commit = store.last_commit().unwrap();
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
        if goes_on && name == MAIN {
            let verified = go_on(&store, root).map_err(|error| format!("afterwards: {error}"))?;
            assert_eq!(verified, commit + 1);
        }
    }
    Ok(())
}

fn go_on(store: &Store, root: &Path) -> Result<u64> {
    store.backup(root.join(BACKUP))?;
    store.create_library("after the crash", Mode::Merge)?;
    store.reconcile_orphans()?;
    assert!(!store.path().join("vacuum").exists());
    Ok(store.verify()?.commits)
}

#[test]
fn a_power_cut_at_any_operation_loses_no_acknowledged_commit() {
    let (wanted, stride) = if is_soak() { (100_000, 1) } else { (1, 7) };
    let (points, seeds) = on_all_cores(wanted, |seed| {
        let (run, mut random) = (Run::new(seed, None), Rng::with_seed(seed));
        let cuts = (0..=run.disk.recorded()).step_by(stride);
        for operations in cuts.clone() {
            let checked = run.check_cut(&run.digests, operations, &mut random);
            assert_eq!(checked, Ok(()), "seed {seed}");
        }
        cuts.count()
    });
    println!("{points} power cuts in the workloads of the seeds {seeds:?}");
}

#[test]
fn without_the_sync_of_the_log_or_of_a_vacuums_swap_the_same_check_fails() {
    for fault in [Fault::LogNeverSynced, Fault::ExchangeNeverSynced] {
        let (run, mut random) = (Run::new(0, Some(fault)), Rng::with_seed(0));
        let cuts = run.marks[10..].iter().flat_map(|mark| [mark.operations; 2]);
        let fails = |at: &usize| run.check_cut(&run.digests, *at, &mut random).is_err();
        let failures = cuts.clone().filter(fails).count();
        println!("{fault:?}: {failures} of {} cuts fail", cuts.count());
        assert!(failures > 0);
    }
}

#[test]
fn an_error_or_a_full_disk_at_any_operation_loses_no_acknowledged_commit() {
    let (seed, stride) = (first_seed(), if is_soak() { 1 } else { 47 });
    let clean = Run::new(seed, None);
    let places = clean.tried().div_ceil(stride);
    on_all_cores(places, |turn| {
        let mut random = Rng::with_seed(turn);
        let at = (turn - seed) as usize * stride;
        for fault in [Fault::Error(at), Fault::Full(at)] {
            let failed = Run::new(seed, Some(fault));
            let cut = failed.check_cut(&clean.digests, failed.disk.recorded(), &mut random);
            assert_eq!(cut, Ok(()), "seed {seed}, {fault:?}, then a power cut");
            let goes_on = random.u8(0..4) == 0;
            let left = check(failed.dir.path(), &failed.marks, &clean.digests, goes_on);
            assert_eq!(left, Ok(()), "seed {seed}, {fault:?}");
        }
        1
    });
    println!("an error and a full disk at each of {places} operations");
}
