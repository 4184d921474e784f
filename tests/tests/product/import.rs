//! Files as people save them give the result of a clean one, or a message that names the cause.

use crate::shell::Shell;

fn imported(bytes: impl AsRef<[u8]>, flags: &str) -> String {
    let shell = Shell::new();
    shell
        .file("x.csv", bytes)
        .ok(&format!("import s.vdb l x.csv {flags}"));
    shell.ok("read s.vdb l --format csv")
}

#[test]
fn every_spelling_gives_the_same_series() {
    let clean = "valid_time,price\n2024-01-02,1234.5\n2024-01-13,\n2024-02-01,-0.25\n";
    let utf16: Vec<u8> = [0xfeff]
        .into_iter()
        .chain(clean.encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect();
    let expected = "valid_time,symbol,price\n2024-01-02T00:00:00Z,a,1234.5\n2024-01-13T00:00:00Z,a,\n2024-02-01T00:00:00Z,a,-0.25\n";
    assert_eq!(imported(utf16, "--symbol a"), expected);
    for text in [
        clean,
        "\u{feff}Valid Time , price\r\n2024-01-02 , \
         1234.5\r\n\r\n2024-01-13\r\n,\r\n2024-02-01,-.25",
        "Prices, \
         daily\nExported,2024-03-01\n\ndate,price,\n1/2/2024,\"1,234.5\",\n1/13/2024,#N/A,\n2/1/2024,-0.25,\n",
        "sep=;\rTag;price\r02.01.2024;1.234,5\r13.01.2024;-\r01.02.2024;-0,25\r",
        "day\tprice\n2 Jan 2024\t1 234.5\nJanuary 13, 2024 12 a.m. UTC\t.\n2024/02/01 00:00 - \
         2024/02/02 00:00\t-2.5e-1\n",
        r#"{"data": [{"date": "2024-01-02", "price": 1234.5}, {"date": "2024-01-13"}, {"price": "-0.25", "date": "2024-02-01"}]}"#,
    ] {
        assert_eq!(imported(text, "--symbol a"), expected, "{text}");
    }
}

#[test]
fn what_is_ambiguous_names_the_flag_that_settles_it() {
    let (shell, import) = (Shell::new(), "import s.vdb l x.csv --symbol a");
    shell
        .file("x.csv", "day,n\n01/02/2024,1\n")
        .refused(import, 2, &["line 2", "--date-format"]);
    shell
        .file("x.csv", "day;n\n2024-01-02;1,234\n")
        .refused(import, 2, &["line 2", "--decimal"]);
    shell
        .file(
            "x.csv",
            "day,n\n2024-01-01,1\n2024-01-02,2\n2024-01-03,3x\n",
        )
        .refused(import, 2, &["line 4", "\"n\"", "--text"]);
    shell
        .file(
            "x.csv",
            "day,n\n2024-01-01,0.5\n2024-01-02,9007199254740993\n",
        )
        .refused(import, 2, &["line 3", "rounded"]);
    shell
        .file("x.csv", "day,end,n\n2024-01-01,2024-01-02,1\n")
        .refused(import, 2, &["--time-column"]);
    shell
        .file("x.csv", "day,n\n2024-01-01,1,5\n2024-01-02,2\n")
        .refused(import, 2, &["line 2 has 3 cells"]);
    shell
        .file("x.csv", "day,n\n2024-01-01,\"a\n2024-01-02,b\n")
        .refused(import, 2, &["line 2", "quote"]);
    shell
        .file("x.csv", b"day,n\n2024-01-01,\xe9\n")
        .refused(import, 2, &["--encoding"]);
    assert!(
        imported("day,n\n01/02/24,1\n", "--symbol a --date-format %d/%m/%y")
            .contains("2024-02-01T00:00:00Z,a,1")
    );
}

#[test]
fn codes_stay_text() {
    let read = imported(
        "id,day,zip\nNA,2024-01-01,01\n007,2024-01-01,10\n",
        "--symbol-column ID",
    );
    assert_eq!(
        read,
        "valid_time,symbol,zip\n2024-01-01T00:00:00Z,007,10\n2024-01-01T00:00:00Z,NA,01\n"
    );
}

#[test]
fn a_header_in_another_case_is_the_stored_column() {
    let shell = Shell::new();
    shell
        .file("a.csv", "day,price,zip\n2024-01-01,1,01\n")
        .ok("import s.vdb l a.csv --symbol a");
    shell
        .file("b.csv", "DAY,PRICE,Zip\n2024-01-02,2,10\n")
        .ok("import s.vdb l b.csv --symbol a");
    assert_eq!(
        shell.ok("read s.vdb l a --format csv"),
        "valid_time,price,zip\n2024-01-01T00:00:00Z,1,01\n2024-01-02T00:00:00Z,2,10\n"
    );
}

#[test]
fn the_hour_that_autumn_repeats_is_not_lost() {
    let read = imported(
        "t,a,b\n2022-10-30 02:00,1,3\n2022-10-30 02:00,2,4.5\n",
        "--wide --tz Europe/Paris",
    );
    let expected = "2022-10-30T00:00:00Z,a,1.0\n2022-10-30T01:00:00Z,a,2.0\n2022-10-30T00:00:00Z,b,3.0\n2022-10-30T01:00:00Z,b,4.5\n";
    assert_eq!(read, format!("valid_time,symbol,value\n{expected}"));
}

#[test]
fn several_files_make_one_vintage() {
    let shell = Shell::new();
    shell
        .file("a.csv", "day,n\n2024-01-01,1\n")
        .file("b.json", r#"[{"day": "2024-01-02", "n": 2.5}]"#)
        .file("c.csv", "day,n\n2024-01-03,1\nsoon,2\n");
    shell.refused(
        "import s.vdb l a.csv b.json c.csv --symbol a",
        2,
        &["c.csv, line 3"],
    );
    assert!(
        shell
            .ok("import s.vdb l a.csv b.json --symbol a")
            .starts_with("commit 1: 1 vintage written")
    );
    assert_eq!(shell.json("read s.vdb l a")[1]["n"], 2.5);
}

#[test]
fn keys_that_join_to_one_symbol_are_refused() {
    let shell = Shell::new();
    shell.file(
        "x.csv",
        "day,a,b,n\n2024-01-05,x/y,z,1\n2024-01-05,x,y/z,2\n",
    );
    shell.refused(
        "import s.vdb l x.csv --symbol-column a,b",
        2,
        &["line 3", "x/y/z"],
    );
}

#[test]
fn a_damaged_parquet_or_arrow_file_is_never_a_panic() {
    let shell = crate::command::filled();
    for name in ["x.parquet", "x.arrow"] {
        shell.ok(&format!("read s.vdb macro -o {name}"));
        let sound = std::fs::read(shell.path(name)).unwrap();
        for at in (8..sound.len()).step_by(11) {
            let mut bytes = sound.clone();
            bytes[at] ^= 0x15;
            let ran = shell.file(name, bytes).run(&format!(
                "import s.vdb copy {name} --symbol-column symbol --dry-run"
            ));
            assert!(
                [0, 2].contains(&ran.status) && !ran.err.contains("panicked"),
                "byte {at} of {name}: {}",
                ran.err
            );
        }
    }
}

#[test]
fn no_row_is_lost_as_a_title_and_no_as_of_is_half_read() {
    let (shell, rows) = (Shell::new(), "2024-01-02,2\n2024-01-03,3\n2024-01-04,4\n");
    let import = "import s.vdb l x.csv --symbol a";
    shell
        .file("x.csv", format!("date,v\n2024-01-01,1\ndate,v\n{rows}"))
        .refused(import, 2, &["line 3"]);
    shell
        .file("x.csv", format!("2024-01-0x,1\n{rows}"))
        .refused(import, 2, &["line 1"]);
    for name in [
        "g_25-01-2024_10h.csv",
        "g_2024-03-05T1330+0100.csv",
        "g_2024-03-05_1.30_PM.csv",
    ] {
        shell.file(name, rows).refused(
            &format!("import s.vdb l {name} --symbol a --as-of-from-name"),
            2,
            &["FORMAT"],
        );
    }
    shell
        .file("x.csv", "time,a,v\n1700000000,20240105,1\n")
        .ok(&format!("{import} --epoch s --as-of-column a"));
    assert_eq!(
        shell.json("vintages s.vdb l a")[0]["as_of"],
        "2024-01-05T00:00:00Z"
    );
}
