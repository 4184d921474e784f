//! A store with a random history of any one shape, for properties that hold of them all.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use fastrand::Rng;
use vintagedb::{Axes, Dataset, ErrorKind, Known, PanelOptions, PanelReadOptions, Store, Time};

use crate::frames::{instants, nanos};
use crate::shapes_model::{self, SHAPES, model::Symbol};
use crate::{panel_model, series_model, tiny};

/// How many kinds of store there are.
pub const KINDS: usize = 12;
/// Nearly all that such a store holds is known by then.
pub const LAST_AS_OF: i64 = 12;

enum Writer {
    Series(series_model::Model, usize),
    Shape(Symbol),
    Panel(panel_model::Model),
    RuledPanel,
}

pub struct AnyStore {
    pub store: Store,
    writer: Writer,
}

impl AnyStore {
    pub fn new(path: &Path, kind: usize, random: &mut Rng) -> Self {
        let store = tiny().open(path).unwrap();
        let writer = match kind {
            0..3 => Writer::Series(series_model::Model::create(&store).unwrap(), kind + 1),
            3..9 => Writer::Shape(shapes_model::create(&store, SHAPES[kind - 3])),
            9 => Writer::Panel(panel_model::Model::default()),
            _ => Writer::RuledPanel,
        };
        let mut made = Self { store, writer };
        for _ in 0..random.u8(4..16) {
            made.change(random);
        }
        made
    }

    /// One write, revert or rename, which may be refused.
    pub fn change(&mut self, random: &mut Rng) {
        let store = &self.store;
        match &mut self.writer {
            Writer::Series(model, favourite) => model.write_or_revert(store, random, *favourite),
            Writer::Shape(symbol) => {
                shapes_model::change(store, symbol, random, 0..shapes_model::LAST)
            }
            Writer::Panel(model) => {
                let commit = store.last_commit().unwrap() + 1;
                let mut transaction = store.transaction().unwrap();
                match random.u8(0..10) {
                    0 => model.revert(&mut transaction, commit),
                    steps => (0..=steps / 8)
                        .for_each(|_| model.operate(&mut transaction, random, commit)),
                }
                transaction.commit().unwrap();
            }
            Writer::RuledPanel => change_by_rule(store, random),
        }
    }
}

/// Mostly adds times that a rule dates, with symbols that get their first value late or never.
fn change_by_rule(store: &Store, random: &mut Rng) {
    let panel = store.panel("p");
    let held = panel.info(&PanelReadOptions::new()).ok();
    let last = held.and_then(|it| nanos(&it.outline.time.labels).pop());
    let replaces = last.is_none() || random.u8(0..12) == 0;
    let first = last.filter(|_| !replaces).map_or(0, |last| last + 1);
    let times = first..first + random.i64(1..4);
    let mut symbols = vec!["a", "b", "c", "d", "e", "f"];
    random.shuffle(&mut symbols);
    symbols.truncate(random.usize(1..4));

    let cells = times.clone().count() * symbols.len();
    let x = (0..cells).map(|_| {
        if random.bool() {
            f64::NAN
        } else {
            random.f64()
        }
    });
    let x: ArrayRef = Arc::new(Float64Array::from_iter_values(x));
    let fill = random.i64(-2..0);
    let n = (0..cells).map(|_| if random.u8(0..4) > 0 { fill } else { 7 });
    let n: ArrayRef = Arc::new(Int64Array::from_iter_values(n));
    let mut window = Dataset::new(
        instants(times.clone()),
        Arc::new(StringArray::from(symbols)) as ArrayRef,
    )
    .with("x", Axes::Both, x);
    let mut options = PanelOptions::new().grid((2, 2));
    if random.u8(0..3) > 0 {
        window = window.with("n", Axes::Both, n);
        options = options.fill_value("n", fill);
    }
    options = match random.u8(0..6) {
        0 => options.as_of(Time::from_nanos(times.end)),
        _ => options.known("1ns after".parse::<Known>().unwrap()),
    };
    let done = match replaces {
        true => panel.write(&window, &options),
        false => panel.widen_and_append(&window, &options),
    };
    // A replacement without a rule may not lie before the last change.
    assert!(
        done.as_ref()
            .err()
            .is_none_or(|it| it.kind() == ErrorKind::InvalidInput),
        "{done:?}"
    );
}
