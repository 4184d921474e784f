//! The command line: its results, its errors and its exit statuses.

use std::process::Stdio;

use serde_json::json;
use vintagedb::Store;

use crate::shell::Shell;

const IMPORT: &str = "import s.vdb macro r.csv --symbol-column id --as-of-column released";

/// A store with one commit of three vintages.
pub fn filled() -> Shell {
    let shell = Shell::new();
    let rows = "id,month,released,value\na,2024-01-01,2024-02-15T13:30Z,1.5\nb,2024-01-01,2024-02-15T13:30Z,7\n\
                a,2024-01-01,2024-03-15T13:30Z,1.25\na,2024-02-01T06:00,2024-03-15T13:30Z,\n";
    assert_eq!(
        shell.file("r.csv", rows).ok(IMPORT),
        "commit 1: 3 vintages written, 0 unchanged, 0 existing, in 2 symbols; 4 rows changed\n"
    );
    shell
}

#[test]
fn results_print_in_each_format() {
    let shell = filled();
    assert_eq!(
        shell.ok("read s.vdb macro a --format csv"),
        "valid_time,value\n2024-01-01T00:00:00Z,1.25\n2024-02-01T06:00:00Z,\n"
    );
    assert_eq!(
        shell.ok("read s.vdb macro a --as-of 2024-03-15"),
        "valid_time            value\n2024-01-01T00:00:00Z    1.5\n"
    );
    assert_eq!(
        shell.json("read s.vdb macro --from 2024-02-01 --to 2024-02-01"),
        [json!({"valid_time": "2024-02-01T06:00:00Z", "symbol": "a", "value": null})]
    );
    assert_eq!(shell.json("read s.vdb macro a --as-of 2024-02").len(), 1);
    assert_eq!(
        shell.ok("read s.vdb macro a --as-of 2020-01-01 --format csv"),
        "valid_time,value\n"
    );
    assert_eq!(shell.json("ls s.vdb")[0]["mode"], "merge");
    assert_eq!(shell.json("ls s.vdb macro")[0]["vintages"], 2);
    assert_eq!(shell.json("vintages s.vdb macro a")[1]["rows_changed"], 2);
}

#[test]
fn what_read_writes_imports_back_with_its_provenance() {
    let shell = filled();
    for extension in ["csv", "json", "parquet", "arrow"] {
        shell.ok(&format!("read s.vdb macro --provenance -o out.{extension}"));
        shell.ok(&format!(
            "import s.vdb {extension} out.{extension} --symbol-column symbol"
        ));
        assert_eq!(
            shell.json(&format!("vintages s.vdb {extension} a"))[0]["as_of"],
            "2024-03-15T13:30:00Z"
        );
        assert_eq!(
            shell.ok(&format!("read s.vdb {extension}")),
            shell.ok("read s.vdb macro")
        );
    }
}

#[test]
fn retract_revert_and_at_commit_work_together() {
    let shell = filled();
    assert_eq!(
        shell.ok("retract s.vdb macro a 2024-01-01 --as-of 2024-04-01T10:00Z"),
        "commit 2: 1 row retracted\n"
    );
    assert_eq!(shell.json("read s.vdb macro a").len(), 1);
    assert_eq!(shell.ok("revert s.vdb 2"), "commit 3: reverted commit 2\n");
    assert_eq!(
        (
            shell.json("read s.vdb macro a").len(),
            shell.json("read s.vdb macro a --at-commit 2").len()
        ),
        (2, 1)
    );
    shell.refused("revert s.vdb 2", 2, &["already reverted"]);
    shell.refused("revert s.vdb 9", 3, &["no commit 9"]);
    assert_eq!(
        shell.json("dump s.vdb vintages --library macro --symbol a")[2]["status"],
        "reverted"
    );
    assert!(
        shell.ok("rebuild s.vdb").contains("3 commits")
            && shell.ok("verify s.vdb").starts_with("ok: 3 commits")
    );
}

#[test]
fn dump_decodes_every_part_and_reads_the_log_without_the_index() {
    let shell = filled();
    let rows = shell.json("dump s.vdb rows");
    assert_eq!(
        (rows.len(), &rows[1]["values"], &rows[1]["as_of"]),
        (4, &json!("value=1.25"), &json!("2024-03-15T13:30:00Z"))
    );
    let first_page = "symbol=macro:a valid_time=start";
    assert!(shell.ok("dump s.vdb keys").contains(first_page));
    assert_eq!(shell.json("dump s.vdb stats")[0]["count"], 1);
    let log = shell.json("dump s.vdb log");
    assert_eq!(
        log.iter()
            .map(|line| line["record"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["library", "bundle"]
    );
    let detail = log[1]["detail"].as_str().unwrap();
    assert!(
        detail.contains("\"a\" (2 vintages from version 0, 3 changed)"),
        "{detail}"
    );
    std::fs::remove_dir_all(shell.path("s.vdb/index")).unwrap();
    assert_eq!(shell.json("dump s.vdb log"), log);
    assert!(!shell.path("s.vdb/index").exists());
    assert!(
        shell
            .run("read s.vdb macro a")
            .err
            .contains("rebuilt from the log")
    );
}

#[test]
fn bad_input_names_its_place_and_changes_nothing() {
    let shell = filled();
    for store in ["s.vdb", "new.vdb"] {
        let import = format!("import {store} macro x.csv --symbol a");
        shell.file("x.csv", "name,value\nx,1\n").refused(
            &import,
            2,
            &["x.csv", "valid_time", "--time-column"],
        );
        shell
            .file("x.csv", "valid_time,value\n2024-01-01,1\n\n,2\n")
            .refused(&import, 2, &["x.csv, line 4", "\"valid_time\"", "missing"]);
        shell
            .file("x.csv", "valid_time,value\n,2\n2024-01-01,1\n")
            .refused(&import, 2, &["x.csv, line 2", "missing"]);
        shell
            .file("x.csv", "valid_time,value\n2024-01-01,1\n9999-01-01,2\n")
            .refused(&import, 2, &["x.csv, line 3", "2262"]);
        shell
            .file("x.csv", "valid_time,source\n2024-01-01,x\n")
            .refused(&import, 2, &["\"source\"", "--rename"]);
        shell.file("x.csv", "valid_time,v\n2024-01-01,1\n").refused(
            &format!("{import} --as-of 2200-01-01"),
            2,
            &["--allow-future"],
        );
        shell.refused(
            &format!("import {store} macro absent.csv --symbol a"),
            3,
            &["absent.csv"],
        );
        shell.refused(&format!("{import} --dry-run"), 0, &[]);
    }
    shell.file("x.csv", "valid_time,value\n2024-01-01,\n2024-01-02,high\n");
    shell.refused(
        "import s.vdb macro x.csv --symbol a",
        2,
        &["x.csv, line 3", "\"value\"", "float64", "text"],
    );
    shell.refused(
        "import s.vdb macro x.csv --symbol c --mode replace",
        2,
        &["merge mode"],
    );
    shell.refused("read s.vdb macro c", 3, &["no symbol \"c\"", "\"a\""]);
    shell.refused(
        "read s.vdb macro a --columns price",
        3,
        &["\"price\"", "\"value\""],
    );
    shell.refused("read s.vdb micro a", 3, &["\"macro\""]);
    shell.refused("read s.vdb macro a --as-of yesterday", 2, &["not a time"]);
    for line in [
        "read new.vdb macro a",
        "ls new.vdb",
        "dump new.vdb",
        "verify new.vdb",
        "rebuild new.vdb",
        "revert new.vdb 1",
    ] {
        shell.refused(line, 3, &["no store"]);
    }
    assert!(!shell.path("new.vdb").exists());
}

#[test]
fn a_second_writer_is_told_who_holds_the_store() {
    let shell = filled();
    let _transaction = Store::open(shell.path("s.vdb"))
        .unwrap()
        .transaction()
        .unwrap();
    shell.refused(
        &format!("{IMPORT} --force --timeout 0.05"),
        4,
        &[&format!("process {}", std::process::id())],
    );
    assert_eq!(shell.json("read s.vdb macro a").len(), 2);
}

#[test]
fn slips_are_warned_of() {
    let shell = filled();
    shell.file("x.csv", "valid_time,value,until\n2024-01-01,9,9999-12-31\n");
    let warnings = shell
        .run("import s.vdb macro x.csv --symbol c --as-of 2024-02-01")
        .err;
    assert!(
        ["--reconstructed", "--as-of-time", "\"until\""]
            .iter()
            .all(|words| warnings.contains(words)),
        "{warnings}"
    );
    let careful = "import s.vdb macro x.csv --symbol d --as-of 2024-02-01 --as-of-time 08:30~America/New_York --reconstructed=false --columns value";
    assert_eq!(shell.run(careful).err, "");
    assert_eq!(
        shell.json("vintages s.vdb macro d")[0]["as_of"],
        "2024-02-01T13:30:00Z"
    );
    assert_eq!(shell.run(careful).err, "");
    assert!(
        shell
            .file("x.csv", "valid_time,value\n2024-01-01,8\n")
            .run(careful)
            .err
            .contains("different content")
    );
}

#[test]
fn text_stays_text() {
    let shell = Shell::new();
    shell
        .file(
            "x.csv",
            "valid_time,=note,n\n2024-01-01,=1+1,-5\n2024-01-02,a\u{1b}[2Jb,-6\n",
        )
        .ok("import s.vdb l x.csv --symbol a");
    assert!(
        shell
            .ok("read s.vdb l a --format csv")
            .starts_with("valid_time,'=note,n\n2024-01-01T00:00:00Z,'=1+1,-5\n")
    );
    assert!(
        shell
            .ok("read s.vdb l a --format csv --raw")
            .contains(",=1+1,")
    );
    assert!(!shell.ok("read s.vdb l a").contains('\u{1b}'));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let shell = Shell::new();
    let rows: String = (0..20_000)
        .map(|row| format!("2024-01-01T00:00:00.{row:06}Z,{row}\n"))
        .collect();
    shell
        .file("x.csv", format!("valid_time,n\n{rows}"))
        .ok("import s.vdb l x.csv --symbol a");
    for format in ["table", "csv", "json"] {
        let mut child = shell
            .command(&format!("read s.vdb l a --format {format}"))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for name in ["bash", "zsh", "fish"] {
        let script = Shell::new().ok(&format!("completions {name}"));
        assert!(
            ["salvage", "as-of-column", "fill-value"]
                .iter()
                .all(|word| script.contains(word)),
            "{name}"
        );
    }
}

/// The command rewords the engine's advice by its phrases, so each of those is provoked here.
#[test]
fn the_engines_advice_is_given_in_flags() {
    let shell = Shell::new();
    let import = |text: &str, flags: &str, advice: &str| {
        shell.file("x.csv", text).refused(
            &format!("import s.vdb l x.csv --symbol a {flags}"),
            2,
            &[advice],
        );
    };
    shell
        .file("x.csv", "valid_time,x\n2024-01-01,1\n")
        .ok("import s.vdb l x.csv --symbol a --mode replace");
    import(
        "valid_time,x\n2024-01-01,2\n",
        "--as-of 2200-01-01",
        "--allow-future",
    );
    import(
        "valid_time,x\n2024-01-01,high\n",
        "",
        "another name with --rename",
    );
    import(
        "valid_time,version\n2024-01-01,1\n",
        "",
        "rename the column with --rename",
    );
    import("valid_time,version\n2024-01-01,1\n", "", "--as-of-column");

    let panel = |rows: &str, command: &str, advice: &str| {
        shell
            .file("p.csv", format!("timestamp,symbol,{rows}\n"))
            .refused(&format!("panel {command}"), 2, &[advice]);
    };
    shell
        .file("p.csv", "timestamp,symbol,n\n2024-01-01,A,1\n")
        .ok("panel write s.vdb p p.csv");
    panel(
        "n\n2024-01-02,B,1",
        "append s.vdb p p.csv",
        "`panel append --widen`",
    );
    panel(
        "n\n2024-01-01,A,2",
        "append s.vdb p p.csv",
        "`panel shorten`",
    );
    panel(
        "n\n2024-01-01,B,1",
        "revise s.vdb p p.csv",
        "`panel extend`",
    );
    panel(
        "m\n2024-01-01,A,1",
        "revise s.vdb p p.csv",
        "`panel widen --variable`",
    );
    panel(
        "n\n2024-01-02,A,18446744073709551615",
        "append s.vdb p p.csv",
        "--type NAME=TYPE",
    );
    panel(
        "n\n2024-01-02,A,1",
        "append s.vdb p p.csv --as-of 2200-01-01",
        "--allow-future",
    );
    panel("n", "extend s.vdb p B", "give --fill-value");
    panel(
        "n",
        "extend s.vdb p B --fill-value n=0 --fill-value m=0",
        "--fill-value names",
    );
}
