//! Keys, events and tables against their model, and that none of them leaks.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use fastrand::Rng;
use proptest::prelude::*;
use vintagedb::{LoadOptions, Mode};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::{as_of, frame, instants};
use vintagedb_tests::shapes_model::model::NEWEST;
use vintagedb_tests::shapes_model::{self, LAST, Reader, SHAPES};
use vintagedb_tests::{seeded, tiny};

proptest! {
    #![proptest_config(seeded(45))]

    #[test]
    fn random_commits_of_each_shape_read_as_the_model_does(
        // Keys in merge mode and events have the most ways to be written.
        shape in prop::sample::select([&SHAPES[..], &SHAPES[..2], &SHAPES[..2]].concat()),
        seeds in prop::collection::vec(any::<u64>().no_shrink(), 1..50),
    ) {
        shapes_model::run(shape, &seeds);
    }

    #[test]
    fn nothing_after_a_time_changes_what_any_shape_showed_at_it(
        seed: u64,
        shape in prop::sample::select(&SHAPES[..]),
        limit in 0..LAST - 1,
    ) {
        let dir = scratch();
        let mut random = Rng::with_seed(seed);
        let store = tiny().open(dir.path().join("0")).unwrap();
        let mut symbol = shapes_model::create(&store, shape);
        while store.last_commit().unwrap() < 8 || symbol.known(limit).is_empty() {
            shapes_model::change(&store, &mut symbol, &mut random, 0..limit + 2);
        }
        let pinned = store.pin("before", None).unwrap();
        let everything = |store, symbol: &_, at| Reader { store, symbol, at }.everything(limit).unwrap();
        let before = everything(&store, &symbol, NEWEST);
        for _ in 0..8 {
            shapes_model::change(&store, &mut symbol, &mut random, limit + 1..LAST);
            prop_assert_eq!(&everything(&store, &symbol, NEWEST), &before);
            let later = symbol.vintages.iter().rfind(|it| it.commit > pinned && it.ended_by.is_none());
            if let Some(commit) = later.map(|it| it.commit).filter(|_| random.u8(0..4) == 0) {
                symbol.end(Some(commit), store.revert(commit).unwrap());
            }
        }
        store.compact(dir.path().join("1"), &Default::default()).unwrap();
        let compacted = tiny().open(dir.path().join("1")).unwrap();
        compacted.rebuild().unwrap();
        for at in [pinned, NEWEST] {
            prop_assert_eq!(&everything(&compacted, &symbol, at), &before);
        }
    }
}

#[test]
fn a_held_batch_of_events_answers_for_one_batch_of_a_load_of_any_size() {
    for events in [2, 12, 100] {
        let dir = scratch();
        let store = tiny().open(dir.path()).unwrap();
        let library = store.create_library("l", Mode::Events).unwrap();
        let batch = |as_of| {
            let columns = [("published", instants(vec![as_of; events]))];
            let lots: ArrayRef = Arc::new(Int64Array::from_iter_values(0..events as i64));
            Ok(frame(
                0..events as i64,
                columns.into_iter().chain([("lots", lots)]),
            ))
        };
        let options = LoadOptions::new().symbol("a").as_of_column("published");
        let load = |as_ofs: &[i64]| {
            let batches = || as_ofs.iter().copied().map(batch);
            let done = store.with_transaction(|it| it.load_batches("l", batches(), &options));
            done.unwrap().0.written
        };
        assert_eq!(
            [load(&[1]), load(&[2, 3, 4]), load(&[5, 6, 7])],
            [1, 2, 0],
            "{events} events"
        );
        assert_eq!(
            library.read_as_of("a", &as_of(9)).unwrap().num_rows(),
            3 * events
        );
    }
}
