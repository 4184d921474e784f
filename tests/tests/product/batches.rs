//! A read in batches, in partitions or from its end has the rows of the whole read.

use std::time::Duration;

use arrow_array::RecordBatch;
use fastrand::Rng;
use proptest::prelude::*;
use vintagedb::internals::{self, Asked, DiffScan, Scan};
use vintagedb::{Batches, Library, PanelReadOptions, ReadOptions, Result, Time};
use vintagedb_tests::any_store::{AnyStore, KINDS, LAST_AS_OF};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::*;
use vintagedb_tests::seeded;

use crate::snapshots::{all_batches, spelled};

proptest! {
    #![proptest_config(seeded(75))]

    #[test]
    fn batches_have_the_rows_of_the_whole_read(seed: u64, kind in 0..KINDS) {
        let dir = scratch();
        let mut random = Rng::with_seed(seed);
        let AnyStore { store, .. } = AnyStore::new(dir.path(), kind, &mut random);
        let limit = random.i64(0..2 * LAST_AS_OF);
        let options = as_of(limit).provenance(random.bool()).exclude_reconstructed(random.bool());
        let same = |batches: Result<Batches>, whole: Result<RecordBatch>| {
            assert_eq!(all_batches(batches).map(spelled).ok(), whole.map(spelled).ok());
        };
        for library in store.libraries().unwrap() {
            let ranged = options.clone().start(Time::from_nanos(2)).end(Time::from_nanos(random.i64(2..20)));
            for options in [options.clone(), options.clone().ahead(Duration::from_nanos(1)), ranged] {
                same(library.batches(None, &options), library.read_many(None, &options));
                check_partitions(&library, &options, random.usize(1..12));
                check_tail(internals::scan(&library, None, Asked::Known, &options), &mut random);
                for symbol in library.symbols().unwrap() {
                    let scan = |asked| internals::scan_one(&library, &symbol, asked, &options)?.batches();
                    same(scan(Asked::History), library.history(&symbol, &options));
                    check_tail(internals::scan_one(&library, &symbol, Asked::History, &options), &mut random);
                    check_diff(&library, &symbol, &options, &mut random);
                    same(scan(Asked::FirstRelease), library.first_release(&symbol, &options));
                }
            }
        }
        for table in store.tables().unwrap() {
            same(table.batches(&options), table.read(&options));
            check_tail(internals::scan_table(&table, Asked::Known, &options), &mut random);
            same(internals::scan_table(&table, Asked::History, &options).unwrap().batches(), table.history(&options));
        }
        for panel in store.panels().unwrap() {
            let options = PanelReadOptions::new().as_of(Time::from_nanos(limit));
            same(panel.batches(&options), panel.read(&options).unwrap().to_long());
            check_tail(internals::scan_panel(&panel, &options), &mut random);
        }
    }
}

fn check_tail(scan: Result<Scan>, random: &mut Rng) {
    let Ok(scan) = scan else { return };
    let whole = all_batches(scan.batches()).unwrap();
    let count = whole.num_rows();
    let rows = random.usize(..count + 2);
    let last = whole.slice(count.saturating_sub(rows), rows.min(count));
    assert_eq!(scan.count_up_to(rows).unwrap(), last.num_rows());
    assert_eq!(
        spelled(all_batches(scan.tail(rows)).unwrap()),
        spelled(last)
    );
    assert_eq!(
        spelled(all_batches(scan.trickle()).unwrap()),
        spelled(whole)
    );
}

fn check_diff(library: &Library, symbol: &str, options: &ReadOptions, random: &mut Rng) {
    let since = Time::from_nanos(random.i64(0..LAST_AS_OF));
    let scan = DiffScan::new(library, symbol, since, options);
    let Ok(whole) = library.diff(symbol, since, options) else {
        return assert!(scan.is_err());
    };
    let backwards = DiffScan::new(library, symbol, since, options).unwrap();
    let mut parts: Vec<_> = backwards.into_backwards().map(Result::unwrap).collect();
    parts.reverse();
    let joined = arrow_select::concat::concat_batches(&whole.schema(), &parts).unwrap();
    assert_eq!(spelled(joined), spelled(whole.clone()));

    let rows = random.usize(..=whole.num_rows());
    let parts = scan.unwrap().into_tail(Some(rows)).unwrap();
    let parts: Vec<_> = parts.map(Result::unwrap).collect();
    let joined = arrow_select::concat::concat_batches(&whole.schema(), &parts).unwrap();
    assert_eq!(
        spelled(joined),
        spelled(whole.slice(whole.num_rows() - rows, rows))
    );
}

fn check_partitions(library: &Library, options: &ReadOptions, rows: usize) {
    let Ok(scan) = internals::scan(library, None, Asked::Known, options) else {
        return;
    };
    let read = |partition| {
        let narrowing = internals::Narrowing {
            partition: Some(partition),
            ..Default::default()
        };
        all_batches(scan.narrowed(&narrowing)).unwrap()
    };
    let parts = Vec::from_iter(scan.partitions(rows).unwrap().into_iter().map(read));
    let joined = arrow_select::concat::concat_batches(scan.schema(), &parts).unwrap();
    assert_eq!(
        spelled(joined),
        spelled(library.read_many(None, options).unwrap())
    );
}
