//! The panel workload from Rust: 2,520 days x 3,000 symbols x 5 float64 of generated prices.

use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use arrow_array::{ArrayRef, Float64Array, StringArray, TimestampNanosecondArray};
use vintagedb::{Axes, Dataset, PanelOptions, PanelReadOptions, Store, Time};

const DAYS: usize = 2520;
const APPENDED_DAYS: usize = 100;
const SYMBOLS: usize = 3000;
const DAY_NANOS: i64 = 86_400_000_000_000;

/// Random walks rounded to cents. A third of the symbols list late, and are NaN until then.
fn prices(seed: u64) -> ArrayRef {
    let (mut listing, mut random) = (fastrand::Rng::with_seed(0), fastrand::Rng::with_seed(seed));
    let mut symbols: Vec<(usize, f64)> = (0..SYMBOLS)
        .map(|at| (if at % 3 == 0 { listing.usize(..DAYS) } else { 0 }, 10.0 + 190.0 * listing.f64()))
        .collect();
    let mut cells = Vec::with_capacity((DAYS + APPENDED_DAYS) * SYMBOLS);
    for day in 0..DAYS + APPENDED_DAYS {
        for (listed, price) in &mut symbols {
            let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
            *price *= (0.02 * normal).exp();
            cells.push(if day < *listed { f64::NAN } else { (*price * 100.0).round() / 100.0 });
        }
    }
    Arc::new(Float64Array::from(cells))
}

fn window(variables: &[ArrayRef], days: Range<usize>) -> Dataset {
    let times = TimestampNanosecondArray::from_iter_values(days.clone().map(|day| day as i64 * DAY_NANOS));
    let symbols = StringArray::from_iter_values((0..SYMBOLS).map(|at| format!("S{at:04}")));
    let named = ["open", "high", "low", "close", "vwap"].into_iter().zip(variables);
    named.fold(Dataset::new(Arc::new(times), Arc::new(symbols)), |dataset, (name, cells)| {
        dataset.with(name, Axes::Both, cells.slice(days.start * SYMBOLS, days.len() * SYMBOLS))
    })
}

/// Prints the median time of some calls.
fn measure<T>(name: &str, calls: usize, mut call: impl FnMut(usize) -> vintagedb::Result<T>) -> vintagedb::Result<()> {
    let mut times = Vec::new();
    for round in 0..calls {
        let start = Instant::now();
        let _result = call(round)?;
        times.push(start.elapsed());
    }
    times.sort();
    println!("{name:<40}{:>10.2} ms", times[calls / 2].as_secs_f64() * 1e3);
    Ok(())
}

fn bytes(path: &Path) -> std::io::Result<u64> {
    if path.is_dir() {
        std::fs::read_dir(path)?.map(|entry| bytes(&entry?.path())).sum()
    } else {
        Ok(path.metadata()?.len())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let variables: Vec<ArrayRef> = (1..=5).map(prices).collect();
    let (history, options, all) = (window(&variables, 0..DAYS), PanelOptions::new(), PanelReadOptions::new());
    let dir = tempfile::tempdir()?;
    let stores = (0..5).map(|round| Store::open(dir.path().join(round.to_string()))).collect::<Result<Vec<_>, _>>()?;
    measure("write", stores.len(), |round| stores[round].panel("prices").write(&history, &options))?;
    drop(stores);
    println!("{:<40}{:>10.2} MB", "disk", bytes(&dir.path().join("0"))? as f64 / 1e6);

    let panel = Store::open(dir.path().join("0"))?.panel("prices");
    let one_symbol = |round: usize| panel.read(&all.clone().symbols([format!("S{:04}", round * 59 % SYMBOLS)]));
    let day = |round: usize| Time::from_nanos((round * 49 % DAYS) as i64 * DAY_NANOS);
    measure("read all", 7, |_| panel.read(&all))?;
    measure("one symbol's history", 51, one_symbol)?;
    measure("one day", 51, |round| panel.read(&all.clone().start(day(round)).end(day(round))))?;
    let days: Vec<Dataset> = (DAYS..DAYS + APPENDED_DAYS).map(|day| window(&variables, day..day + 1)).collect();
    measure("append a day", days.len(), |round| panel.append(&days[round], &options))?;
    measure("one symbol's history, after the appends", 51, one_symbol)?;
    if panel.read(&all)? != window(&variables, 0..DAYS + APPENDED_DAYS) {
        return Err("the panel does not read back as it was written".into());
    }
    Ok(())
}
