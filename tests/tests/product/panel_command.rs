//! Panels at the command line.

use std::collections::BTreeMap;

use vintagedb_tests::files::real;

use crate::real_data::{CDC, cdc_vintages, import_cdc};
use crate::shell::Shell;

fn prices() -> Shell {
    let shell = Shell::new();
    shell.file(
        "a.csv",
        "date,symbol,close,volume\n2024-01-02,B,2.5,20\n2024-01-02,A,1.5,10\n2024-01-04,A,1.75,11\n2024-01-04,B,,21\n",
    );
    assert_eq!(
        shell.ok("panel create s.vdb p a.csv --as-of 2024-01-05"),
        "commit 1: panel \"p\" has 2 times x 2 symbols, 2 variables\n"
    );
    shell
}

fn rows(shell: &Shell, line: &str) -> String {
    shell
        .ok(&format!("panel {line} --format csv"))
        .replace("T00:00:00Z", "")
        .replace("2024-01-", "")
        .lines()
        .skip(1)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn each_operation_has_its_command() {
    let shell = prices();
    shell
        .file(
            "b.csv",
            "DATE;Symbol;Close;volume\n05.01.2024;B;3;22\n05.01.2024;A;2;12\n",
        )
        .ok("panel append s.vdb p b.csv");
    shell
        .file("c.csv", "date,symbol,close,volume\n2024-01-08,C,9,90\n")
        .refused(
            "panel append s.vdb p c.csv",
            2,
            &["\"C\"", "panel append --widen"],
        );
    shell.refused(
        "panel append s.vdb p c.csv --widen",
        2,
        &["\"volume\"", "--fill-value"],
    );
    shell.ok("panel append s.vdb p c.csv --widen --fill-value volume=0");
    assert_eq!(
        rows(&shell, "read s.vdb p --from 2024-01-05"),
        "05,A,2.0,12 05,B,3.0,22 05,C,NaN,0 08,A,NaN,0 08,B,NaN,0 08,C,9.0,90"
    );
    shell.ok("panel shorten s.vdb p 2024-01-05");
    shell.ok("panel shorten s.vdb p B --axis symbol");
    shell
        .file(
            "d.csv",
            "date,symbol,close,volume\n2024-01-03,A,1,1\n2024-01-03,B,2,2\n",
        )
        .ok("panel insert s.vdb p d.csv");
    shell
        .file(
            "e.csv",
            "date,symbol,close\n2024-01-02,A,7\n2024-01-04,B,8\n",
        )
        .ok("panel revise s.vdb p e.csv");
    assert_eq!(
        rows(&shell, "read s.vdb p --variables close --to 2024-01-04"),
        "02,A,7.0 02,B,2.5 03,A,1.0 03,B,2.0 04,A,1.75 04,B,8.0"
    );
    assert_eq!(
        rows(
            &shell,
            "resample s.vdb p --period month --how close=last,volume=sum"
        ),
        "01,A,2.0,34 01,B,3.0,65"
    );
    shell.ok("panel extend s.vdb p D --fill-value volume=-1");
    shell.ok("panel widen s.vdb p --symbols D,E,B,A --fill-value volume=-2");
    shell.ok("panel widen s.vdb p --variable halted=bool --fill-value halted=false");
    assert_eq!(
        rows(&shell, "head s.vdb p -n 3"),
        "02,D,NaN,-1,false 02,E,NaN,-2,false 02,B,2.5,20,false"
    );
    assert_eq!(
        rows(&shell, "read s.vdb p --as-of 2024-02-01 --symbols A"),
        "02,A,1.5,10 04,A,1.75,11"
    );
    assert_eq!(rows(&shell, "read s.vdb p --as-of 2024-01-01"), "");
    assert_eq!(
        shell.json("panel info s.vdb p")[2]["detail"],
        "4 labels, D to A"
    );
    assert_eq!(
        (
            &shell.json("ls s.vdb")[0]["kind"],
            &shell.json("dump s.vdb chunks")[0]["variable"]
        ),
        (&"panel".into(), &"close".into())
    );
    assert!(
        shell
            .ok("dump s.vdb log")
            .contains("widen_and_append, fill variable 1")
            && !shell.ok("dump s.vdb keys").contains("unknown")
    );

    shell.ok("panel read s.vdb p -o all.parquet");
    shell.ok("panel write s.vdb copy all.parquet");
    shell.ok("rebuild s.vdb");
    assert_eq!(
        rows(&shell, "read s.vdb copy"),
        rows(&shell, "read s.vdb p")
    );
}

#[test]
fn bad_long_files_are_refused_by_line() {
    let shell = prices();
    shell
        .file(
            "x.csv",
            "date,symbol,close\n2024-02-01,A,1\n2024-02-01,A,2\n",
        )
        .refused("panel write s.vdb q x.csv", 2, &["x.csv, line 3", "\"A\""]);
    shell
        .file("x.csv", "date,symbol,close\n2024-02-01,,1\n")
        .refused(
            "panel write new.vdb q x.csv",
            2,
            &["x.csv, line 2", "missing"],
        );
    shell
        .file("x.csv", "date,ticker,close\n2024-02-01,A,1\n")
        .refused("panel write s.vdb q x.csv", 2, &["--symbol-column"]);
    shell.refused("panel extend s.vdb q A", 3, &["no panel \"q\"", "\"p\""]);
    shell.refused("panel read s.vdb p --symbols A,Y,Z", 3, &["\"Y\", \"Z\""]);
}

#[test]
fn reconcile_removes_only_what_no_commit_names() {
    let shell = prices();
    let orphan = "000000000002-0123456789abcdef.chunk";
    shell.file(&format!("s.vdb/chunks/{orphan}"), "left by a crash");
    assert_eq!(
        shell.ok("reconcile s.vdb"),
        format!("{orphan}\nremoved 1 orphan\n")
    );
    assert!(shell.ok("verify s.vdb").contains("2 chunks"));
}

#[test]
#[ignore = "needs the real files in ../shared/data"]
fn the_cdc_admissions_pivot_to_a_full_panel() {
    let file = real(CDC);
    let shell = Shell::new();
    import_cdc(&shell, &file);
    let mut vintages = cdc_vintages(&file);
    vintages.retain(|symbol, _| symbol.starts_with("wk inc covid hosp/"));
    let symbols: Vec<String> = vintages
        .keys()
        .map(|symbol| symbol.replace(' ', "~"))
        .collect();
    assert!(
        shell
            .ok(&format!("panel pivot s.vdb hosp cdc {}", symbols.join(" ")))
            .contains("93 times x 53 symbols")
    );
    let mut expected = BTreeMap::new();
    for (symbol, vintages) in vintages {
        expected.extend(vintages.into_values().flatten().map(|(time, value)| {
            (
                (
                    vintagedb::Time::from_nanos(time).to_string(),
                    symbol.clone(),
                ),
                value,
            )
        }));
    }
    let text = |cell: &serde_json::Value| cell.as_str().unwrap().to_owned();
    let read = shell.json("panel read s.vdb hosp").into_iter().map(|row| {
        (
            (text(&row["timestamp"]), text(&row["symbol"])),
            row["observation"].as_f64(),
        )
    });
    assert_eq!(expected.len(), 93 * 53);
    assert!(read.eq(expected));
}

#[test]
fn a_zone_applies_to_the_axis_the_bounds_and_the_as_of() {
    let shell = Shell::new();
    shell.file(
        "a.csv",
        "date,symbol,px\n2024-01-31,A,1\n2024-02-01,A,2\n2024-02-02,A,4\n",
    );
    shell.ok(
        "panel write s.vdb p a.csv --tz Europe/Berlin --as-of 2024-02-02T18:00 --type px=float32",
    );
    assert!(
        shell
            .ok("panel info s.vdb p")
            .contains("as of 2024-02-02T17:00:00Z")
    );
    let prices = |line: &str| {
        shell
            .json(line)
            .iter()
            .map(|row| row["px"].to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        prices("panel resample s.vdb p --period month --how px=sum"),
        ["1.0", "6.0"]
    );
    assert_eq!(
        prices("panel read s.vdb p --from 2024-02-01 --to 2024-02-01"),
        ["2.0"]
    );
    shell
        .file("b.csv", "date,symbol,px\n2024-02-03,A,8\n")
        .ok("panel append s.vdb p b.csv");
    assert!(
        shell
            .ok("panel info s.vdb p")
            .contains("to 2024-02-02T23:00:00Z")
    );
    shell.refused(
        "panel resample s.vdb p --period month --how px=sum,px=last",
        2,
        &["two methods"],
    );
    assert!(shell.ok("panel extend s.vdb p A,~B").contains("2 symbols"));
    shell
        .file("b.csv", "date,symbol,n\n2024-01-02,A,1.5\n")
        .refused(
            "panel write s.vdb q b.csv --type n=int64",
            2,
            &["int64 cannot hold"],
        );
    shell
        .file("b.csv", "date,symbol,n\n2024-01-02,A,1\n2024-01-03,a,2\n")
        .refused(
            "panel write s.vdb q b.csv",
            2,
            &["2024-01-02T00:00:00Z for \"a\""],
        );
}
