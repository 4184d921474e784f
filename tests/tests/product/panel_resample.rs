//! A panel's cells, grouped by time.

use std::sync::Arc;

use arrow_array::*;
use vintagedb::{Axes, Dataset, Grouping, Method, PanelReadOptions};
use vintagedb_tests::frames::*;

use crate::panel::{DAY, days, floats, joined, new_panel, plain, texts};

#[test]
fn resample_skips_nan_and_passes_other_variables_through() {
    let (_dir, _, panel) = new_panel();
    let nan = f64::NAN;
    let dataset = days(
        [29, 30, 31, 32],
        &["A", "B"],
        &[3.0, nan, 1.0, nan, nan, 5.0, 2.0, 6.0],
    )
    .with("sector", Axes::Symbol, texts(&["oil", "gas"]));
    panel
        .write(
            &dataset.with(
                "n",
                Axes::Time,
                Arc::new(Int8Array::from(vec![100, 100, -1, 2])),
            ),
            &plain(),
        )
        .unwrap();
    let (month, all) = (Grouping::Period("month".into()), PanelReadOptions::new());
    for (method, x, n) in [
        ("first", "3.0 NaN 2.0 5.0", "100 -1"),
        ("last", "1.0 NaN 2.0 6.0", "100 2"),
        ("min", "1.0 NaN 2.0 5.0", "100 -1"),
        ("max", "3.0 NaN 2.0 6.0", "100 2"),
        ("mean", "2.0 NaN 2.0 5.5", "100.0 0.5"),
        ("sum", "4.0 0.0 2.0 11.0", "200 1"),
        ("count", "2 0 1 2", "2 2"),
    ] {
        let method: Method = method.parse().unwrap();
        let read = panel
            .resample(&month, &[("x", method), ("n", method)], &all)
            .unwrap();
        assert_eq!(
            read.variables
                .iter()
                .map(|variable| joined(&variable.values))
                .collect::<Vec<_>>(),
            [x, "oil gas", n]
        );
        assert_eq!(nanos(&read.time.labels), [0, 31 * DAY]);
    }
    let how = [("x", Method::Sum), ("n", Method::Sum)];
    let mapping = |len| Grouping::Mapping {
        from: instants((29..29 + len).map(|day| day * DAY)),
        to: instants((0..len).map(|day| day % 2)),
    };
    assert_eq!(
        joined(&panel.resample(&mapping(4), &how, &all).unwrap().variables[2].values),
        "99 102"
    );
    assert!(
        panel
            .resample(&mapping(3), &how, &all)
            .unwrap_err()
            .message()
            .contains("1970-02-02T00:00:00Z have no group")
    );
    assert!(
        panel
            .resample(&month, &how[..1], &all)
            .unwrap_err()
            .message()
            .contains("\"n\" have no method")
    );
}

#[test]
fn periods_follow_the_calendar_of_the_axis() {
    let (_dir, _, panel) = new_panel();
    let start = time("2024-10-26T22:00Z").nanos();
    let hours =
        TimestampNanosecondArray::from_iter_values((0..27).map(|hour| start + hour * DAY / 24))
            .with_timezone("Europe/Berlin");
    panel
        .write(
            &Dataset::new(Arc::new(hours), texts(&["A"])).with("x", Axes::Both, floats([1.0; 27])),
            &plain(),
        )
        .unwrap();
    let counts = |period: &str| {
        panel
            .resample(
                &Grouping::Period(period.into()),
                &[("x", Method::Count)],
                &PanelReadOptions::new(),
            )
            .map(|read| joined(&read.variables[0].values))
    };
    assert_eq!(
        ["day", "week", "quarter"].map(|period| counts(period).unwrap()),
        ["25 2", "25 2", "27"]
    );
    assert_eq!(
        ["hour", "15min"].map(|period| counts(period).unwrap().split(' ').count()),
        [27, 27]
    );
    assert!(counts("7h").is_err() && counts("1m").is_err());
}
