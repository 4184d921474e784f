//! An extract reads as the snapshot that it was taken from.

use arrow_array::RecordBatch;
use fastrand::Rng;
use proptest::prelude::*;
use vintagedb::{
    CompactOptions, ErrorKind, ExtractOptions, PanelOptions, PanelReadOptions, ReadOptions,
    Snapshot, SnapshotOptions, Store, Time,
};
use vintagedb_tests::any_store::{AnyStore, KINDS, LAST_AS_OF};
use vintagedb_tests::files::scratch;
use vintagedb_tests::frames::*;
use vintagedb_tests::seeded;

use crate::snapshots::{known_by, spelled};

/// What an extract keeps: all but the numbers of commits and versions.
fn contents(then: &Snapshot) -> Vec<String> {
    let rows = |mut batch: RecordBatch| {
        batch.remove_column(batch.schema().index_of("version").unwrap());
        let rows = (0..batch.num_rows()).map(|row| {
            let cells = batch
                .columns()
                .iter()
                .map(|it| cells(&it.slice(row, 1)).remove(0));
            let named = names(&batch).into_iter().zip(cells);
            std::collections::BTreeMap::from_iter(named)
        });
        Vec::from_iter(rows.map(|row| format!("{row:?}")))
    };
    let all = ReadOptions::new().provenance(true);
    let mut contents = Vec::new();
    for library in then.libraries().unwrap() {
        for symbol in library.symbols().unwrap() {
            let history = library.history(&symbol, &all).unwrap();
            let as_ofs = nanos(&library.vintages(&symbol, &all).unwrap()["as_of"]);
            contents.push(format!("{as_ofs:?}"));
            // Keys get their types from the first row.
            if history.num_rows() == 0 && !library.keys().is_empty() {
                continue;
            }
            contents.push(format!("{:?}", names(&history)));
            contents.push(format!("{} {} {symbol}", library.name(), library.mode()));
            contents.extend(rows(history));
            contents.extend(rows(library.read_as_of(&symbol, &all).unwrap()));
            let witnessed = all.clone().exclude_reconstructed(true);
            contents.extend(rows(library.read_as_of(&symbol, &witnessed).unwrap()));
            contents.push(format!("{:?}", library.metadata(Some(&symbol), &all)));
        }
    }
    for table in then.tables().unwrap() {
        contents.push(format!(
            "{} {:?} {:?}",
            table.name(),
            table.key(),
            table.metadata(&all)
        ));
        contents.push(spelled(table.read(&ReadOptions::new()).unwrap()));
        contents.extend(rows(
            table.vintages(&all).unwrap().project(&[0, 1]).unwrap(),
        ));
    }
    for panel in then.panels().unwrap() {
        contents.push(format!(
            "{:?}",
            panel
                .read(&PanelReadOptions::new())
                .unwrap()
                .to_long()
                .map(spelled)
        ));
    }
    contents
}

fn assert_same_contents(extract: &Snapshot, source: &Snapshot) {
    let [own, expected] = [extract, source].map(contents);
    let same = own
        .iter()
        .zip(&expected)
        .take_while(|(it, other)| it == other)
        .count();
    let context = &expected[same.saturating_sub(2)..same];
    assert_eq!(
        own.get(same),
        expected.get(same),
        "in {extract:?}, after {context:?}"
    );
}

proptest! {
    #![proptest_config(seeded(75))]

    #[test]
    fn an_extract_reads_as_its_snapshot_at_every_as_of(seed: u64, kind in 0..KINDS, limit in 0..LAST_AS_OF) {
        let dir = scratch();
        let mut random = Rng::with_seed(seed);
        let AnyStore { store, .. } = AnyStore::new(&dir.path().join("all"), kind, &mut random);
        let last = store.last_commit().unwrap();
        prop_assume!(last > 0);
        let commit = SnapshotOptions::new().at_commit(random.u64(last.div_ceil(2)..=last));
        let at = |store: &Store, options: &SnapshotOptions, limit| {
            store.at(&options.clone().as_of(Time::from_nanos(limit))).unwrap()
        };
        let then = at(&store, &commit, limit);
        then.extract(dir.path().join("part"), &ExtractOptions::new()).unwrap();
        let part = Store::open(dir.path().join("part")).unwrap();
        part.verify().unwrap();
        let newest = SnapshotOptions::new();
        assert_same_contents(&part.at(&newest).unwrap(), &then);
        for earlier in 0..limit {
            assert_same_contents(&at(&part, &newest, earlier), &at(&store, &commit, earlier));
        }
    }
}

#[test]
fn an_extract_does_not_pass_off_discarded_cells_as_fills() {
    let (_dir, store, panel) = crate::panel::new_panel();
    let at = |as_of| PanelOptions::new().as_of(Time::from_nanos(as_of));
    panel
        .write(&crate::panel::days([1], &["a"], &[1.0]), &at(1))
        .unwrap();
    panel
        .revise(&crate::panel::days([1], &["a"], &[2.0]), &at(2))
        .unwrap();
    let other = scratch();
    let (flat, part) = (other.path().join("flat"), other.path().join("part"));
    store
        .compact(&flat, &CompactOptions::new().discard_replaced_cells(true))
        .unwrap();
    let flat = Store::open(flat).unwrap();
    let refused = known_by(&flat, 1).extract(&part, &ExtractOptions::new());
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::NotFound);
    known_by(&flat, 2)
        .extract(&part, &ExtractOptions::new())
        .unwrap();
    let part = Store::open(part).unwrap().panel("p");
    let read = |as_of| part.read(&PanelReadOptions::new().as_of(Time::from_nanos(as_of)));
    assert_eq!(
        read(2).unwrap(),
        panel.read(&PanelReadOptions::new()).unwrap()
    );
    assert_eq!(read(1).unwrap_err().kind(), ErrorKind::NotFound);
}
