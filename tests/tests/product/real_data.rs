//! Real public files against their known answers.

use std::collections::BTreeMap;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;
use vintagedb::Store;
use vintagedb_tests::files::{contents, real, size};
use vintagedb_tests::frames::{as_of, cells, nanos};

use crate::shell::Shell;

pub const CDC: &str = "vintages/cdc_covidhub_time-series.parquet";

pub fn import_cdc(shell: &Shell, file: &Path) -> String {
    shell.ok(&format!(
        "import s.vdb cdc {} --symbol-column target,location --time-column target_end_date \
         --as-of-column as_of",
        file.display()
    ))
}

fn floats(array: &ArrayRef) -> Vec<Option<f64>> {
    array.as_primitive::<Float64Type>().iter().collect()
}

/// Each symbol's values, by as_of and then valid_time.
pub type Vintages = BTreeMap<String, BTreeMap<i64, BTreeMap<i64, Option<f64>>>>;

pub fn cdc_vintages(file: &Path) -> Vintages {
    let mut vintages = Vintages::new();
    for batch in ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(file).unwrap())
        .unwrap()
        .build()
        .unwrap()
    {
        let batch: RecordBatch = batch.unwrap();
        let times = |name: &str| {
            nanos(
                &arrow_cast::cast(
                    &batch[name],
                    &DataType::Timestamp(TimeUnit::Nanosecond, None),
                )
                .unwrap(),
            )
        };
        let (targets, locations, as_ofs, valid_times) = (
            cells(&batch["target"]),
            cells(&batch["location"]),
            times("as_of"),
            times("target_end_date"),
        );
        for (row, value) in floats(&batch["observation"]).into_iter().enumerate() {
            let symbol = format!(
                "{}/{}",
                targets[row].as_ref().unwrap(),
                locations[row].as_ref().unwrap()
            );
            vintages
                .entry(symbol)
                .or_default()
                .entry(as_ofs[row])
                .or_default()
                .insert(valid_times[row], value);
        }
    }
    vintages
}

#[test]
#[ignore = "needs the real files in ../shared/data"]
fn the_cdc_file_reads_back_at_every_as_of() {
    let file = real(CDC);
    let shell = Shell::new();
    assert_eq!(
        import_cdc(&shell, &file),
        "commit 1: 7166 vintages written, 102 unchanged, 0 existing, in 105 symbols; 31583 rows \
         changed\n"
    );
    assert!(size(&shell.path("s.vdb")) < 3_000_000);
    let before = contents(&shell.path("s.vdb"));
    assert!(
        import_cdc(&shell, &file)
            .starts_with("nothing to commit: 0 vintages written, 102 unchanged, 7166 existing")
    );
    assert!(contents(&shell.path("s.vdb")) == before);

    let library = Store::open(shell.path("s.vdb"))
        .unwrap()
        .library("cdc")
        .unwrap();
    for (symbol, vintages) in cdc_vintages(&file) {
        let mut known = BTreeMap::new();
        for (time, rows) in vintages {
            for (time, rows) in [(time - 1, BTreeMap::new()), (time, rows)] {
                known.extend(rows);
                let read = library.read_as_of(&symbol, &as_of(time)).unwrap();
                assert!(
                    nanos(&read["valid_time"])
                        .into_iter()
                        .zip(floats(&read["observation"]))
                        .eq(known.clone()),
                    "{symbol} as of {time}"
                );
            }
        }
    }
    let week = |as_of: &str| {
        shell.json(&format!(
            "read s.vdb cdc wk~inc~covid~hosp/US --from 2024-12-28 --to 2024-12-28 {as_of}"
        ))
    };
    assert_eq!(week("--as-of 2025-01-01").len(), 0);
    assert_eq!(
        ["--as-of 2025-01-02", "--as-of 2025-01-08", ""]
            .map(|as_of| week(as_of)[0]["observation"].as_f64().unwrap()),
        [13570.0, 14125.0, 14547.0]
    );
}

#[test]
#[ignore = "needs the real files in ../shared/data"]
fn the_alfred_history_equals_the_publishers_answer() {
    let names = [
        "all_releases_pull1",
        "all_releases_pull2",
        "known_by_2019-01-01",
    ];
    let [first, second, answer] =
        names.map(|name| real(&format!("vintages/alfred_GDP_{name}.json")));
    let shell = Shell::new();
    let import = |file: &Path| {
        shell.ok(&format!(
            "import s.vdb fred {} --symbol GDP --time-column date --as-of-column realtime_start \
             --columns value",
            file.display()
        ))
    };
    assert!(import(&first).starts_with("commit 1: 393 vintages written"));
    assert!(import(&second).starts_with("commit 2: 2 vintages written"));

    let answer: Value = serde_json::from_slice(&std::fs::read(answer).unwrap()).unwrap();
    let current = answer["observations"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|record| record["realtime_end"] == "2019-01-01");
    let expected: Vec<_> = current
        .map(|record| {
            (
                format!("{}T00:00:00Z", record["date"].as_str().unwrap()),
                record["value"].as_str().unwrap().parse().ok(),
            )
        })
        .collect();
    let read = shell.json("read s.vdb fred GDP --as-of 2019-01-01");
    assert_eq!(expected.len(), 291);
    assert_eq!(
        read.iter()
            .map(|row| (
                row["valid_time"].as_str().unwrap().to_owned(),
                row["value"].as_f64()
            ))
            .collect::<Vec<_>>(),
        expected
    );
}
