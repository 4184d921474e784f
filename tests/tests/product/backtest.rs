//! The backtest's questions: clock changes, routing and curves.

use vintagedb::{Ahead, Mode, ReadOptions, Time, VintageOptions};
use vintagedb_tests::frames::*;

use crate::command::filled;

#[test]
fn a_clock_time_on_the_day_before_follows_both_clock_changes() {
    const HOUR: i64 = 3_600_000_000_000;
    let (_dir, _, library) = crate::series::library(Mode::Merge);
    // Every half hour a vintage restates five days, each row with that vintage's own as_of in hours
    // from the start.
    let cutoffs = |start: &str, ahead: &str| {
        let start = time(start).nanos();
        let rows = |value: f64| {
            values(
                &(0..120)
                    .map(|hour| (start + hour * HOUR, value))
                    .collect::<Vec<_>>(),
            )
        };
        for step in 0..240 {
            library
                .commit_vintage(
                    &start.to_string(),
                    &rows(step as f64 / 2.0),
                    &VintageOptions::new().as_of(Time::from_nanos(start + step * HOUR / 2)),
                )
                .unwrap();
        }
        let read = pairs(
            &library
                .read_ahead(
                    &start.to_string(),
                    &ahead.parse().unwrap(),
                    &ReadOptions::new(),
                )
                .unwrap(),
        );
        read.chunk_by(|row, next| row.1 == next.1)
            .map(|day| (day.len(), day[0].1))
            .take(3)
            .collect::<Vec<_>>()
    };
    // Each start is 00:00 in Berlin, two days before the change. The pairs are a day's hours and
    // its cutoff.
    let (spring, autumn) = ("2024-03-28T23:00Z", "2024-10-24T22:00Z");
    assert_eq!(
        cutoffs(spring, "12:00 Europe/Berlin the day before"),
        [(24, 12.0), (23, 36.0), (24, 59.0)]
    );
    assert_eq!(
        cutoffs(autumn, "12:00 Europe/Berlin the day before"),
        [(24, 12.0), (25, 36.0), (24, 61.0)]
    );
    assert_eq!(cutoffs(spring, "02:30 Europe/Berlin")[2], (24, 49.5));
    assert_eq!(cutoffs(autumn, "02:30 Europe/Berlin")[2], (24, 50.5));
    assert_eq!(
        cutoffs(autumn, "24 hours ahead"),
        [(1, 0.0), (1, 1.0), (1, 2.0)]
    );
    assert!(
        ["-1h", "noon", "12:00 Mars/Base", "1 month"]
            .iter()
            .all(|text| text.parse::<Ahead>().is_err())
    );
}

#[test]
fn the_commands_answer_the_same_questions() {
    let shell = filled();
    let column = |line: &str, name: &str| {
        shell
            .json(line)
            .iter()
            .map(|row| row[name].to_string())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(column("history s.vdb macro a", "value"), "1.5 1.25 null");
    assert_eq!(
        column("read s.vdb macro a --first-release", "value"),
        "1.5 null"
    );
    assert_eq!(
        column("diff s.vdb macro a --since 2024-03-01", "change"),
        "\"revised\" \"added\""
    );
    shell.file(
        "q.csv",
        "Symbol,As_Of,note\nb,2024-03-01,x\na,2024-02-01,y\na,2024-03-01,z\n",
    );
    assert_eq!(column("join s.vdb macro q.csv", "value"), "7.0 null 1.5");
    assert_eq!(
        column("join s.vdb macro q.csv --tolerance 30d", "value"),
        "null null null"
    );
    shell
        .file("q.csv", "symbol,as_of\na,2024-03-01\n,2024-03-01\n")
        .refused("join s.vdb macro q.csv", 2, &["q.csv, line 3"]);
}

#[test]
fn an_instrument_id_stands_for_a_library_and_a_symbol() {
    let shell = filled();
    let toml = "curves.all = ['M.B', 'M.LATE', 'M.A', 'M.X.new', 'M.NEVER']\nrules = [{ prefix = 'M.', library = 'macro', lowercase = true }, \
                { prefix = 'M.X.', library = 'other' }]\n[instruments]\n'M.A' = { library = 'macro', symbol = 'b' }\n'M.B' = { library = 'macro', symbol = 'a' }\n";
    shell.file("s.toml", toml).ok("symbology s.vdb s.toml");
    assert_eq!(
        (shell.ok("symbology s.vdb"), shell.ok("read s.vdb M.A")),
        (toml.into(), shell.ok("read s.vdb macro b"))
    );
    shell
        .file("x.csv", "valid_time,value\n2024-01-01,3\n")
        .ok("import s.vdb M.LATE x.csv --as-of 2024-06-01T10:00Z");
    shell.ok("import s.vdb M.X.new x.csv --as-of 2024-01-02T10:00Z");
    let symbols = |line: &str| {
        shell
            .json(line)
            .iter()
            .map(|row| row["symbol"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        (
            symbols("curve s.vdb all"),
            symbols("curve s.vdb all --as-of 2024-03-01")
        ),
        ("a a late b new".into(), "a b new".into())
    );
    assert_eq!(
        (
            symbols("ls s.vdb other"),
            shell.json("vintages s.vdb M.B").len()
        ),
        ("new".into(), 2)
    );
    assert!(
        shell
            .ok("retract s.vdb M.LATE 2024-01-01")
            .contains("1 row retracted")
    );
    shell.refused("curve s.vdb none", 3, &["\"all\""]);
    shell.file("s.toml", "\n[[rules]]\nprefx = 'A'\n").refused(
        "symbology s.vdb s.toml",
        2,
        &["s.toml", "line 3", "prefx"],
    );
    shell
        .file("s.toml", "curves.x = ['A']\n")
        .refused("symbology s.vdb s.toml", 2, &["\"A\""]);
}

#[test]
fn a_pin_reads_a_library_and_a_panel_that_were_dropped() {
    let shell = filled();
    shell
        .file("q.csv", "symbol,as_of\na,2024-03-01\n")
        .ok("panel pivot s.vdb wide macro");
    shell.ok("pin s.vdb paper");
    let lines = [
        "read s.vdb macro",
        "read s.vdb macro a",
        "history s.vdb macro a",
        "vintages s.vdb macro a",
        "diff s.vdb macro a --since 2024-03-01",
        "join s.vdb macro q.csv",
        "plot s.vdb macro a",
        "plot s.vdb wide",
        "panel read s.vdb wide",
    ];
    let before = lines.map(|line| shell.ok(line));
    shell.ok("drop s.vdb macro");
    shell.ok("drop s.vdb --panel wide");
    assert_eq!(
        lines.map(|line| shell.ok(&format!("{line} --at-commit paper"))),
        before
    );
    assert!(
        shell
            .ok("export s.vdb macro out --at-commit paper")
            .contains("4 rows")
    );
    shell.ok("panel pivot s.vdb wide macro --at-commit paper");
    assert_eq!(shell.ok("panel read s.vdb wide"), before[8]);
    shell.refused(
        "read s.vdb macro a",
        3,
        &["dropped it", "earlier commit or pin"],
    );
}

#[test]
fn a_library_at_a_commit_reads_that_commit_and_takes_no_writes() {
    let (_dir, store, library) = crate::series::library(Mode::Merge);
    library
        .commit_vintage("a", &values(&[(1, 1.0)]), &known_at(5))
        .unwrap();
    store.pin("paper", None).unwrap();
    store.drop_library("l").unwrap();
    let new = store.create_library("l", Mode::Replace).unwrap();
    new.commit_vintage("b", &values(&[(1, 2.0)]), &known_at(5))
        .unwrap();

    let pinned = store.library_at("l", Some(&"paper".into())).unwrap();
    assert_eq!(
        (pinned.mode(), pinned.symbols().unwrap()),
        (Mode::Merge, vec!["a".to_owned()])
    );
    assert_eq!(
        pairs(&pinned.read_as_of("a", &ReadOptions::new()).unwrap()),
        [(1, 1.0)]
    );
    let refused = pinned
        .commit_vintage("a", &values(&[(1, 3.0)]), &known_at(6))
        .unwrap_err();
    assert_eq!(refused.kind(), vintagedb::ErrorKind::InvalidInput);
}
