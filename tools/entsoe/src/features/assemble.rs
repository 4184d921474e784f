//! The features themselves: which hours get a row, and each row's columns.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, Float64Array};

use super::built::{Column, Content, Features};
use super::cycles::{CYCLES, utc_clock};
use super::inputs::{Inputs, Quantity};
use super::report::Report;
use super::timeline::Cell;
use super::{Build, FAR_LAGS, LAGS, requests};
use crate::calendar::Hours;
use crate::columns::instants;
use crate::input::Input;

const LAGGED_PRICE: &str = "lagged_price";

pub(super) fn features(build: &Build, inputs: &Inputs, hours: Hours) -> Features {
    let mut report = Report {
        hours: hours.count(),
        unreported: inputs.unreported.map(Input::name),
        ..Report::default()
    };
    let rows = choose_rows(build, inputs, hours, &mut report);
    let complete: Vec<bool> = rows.iter().map(|row| row.is_complete).collect();
    let complete = BooleanArray::from(complete);
    report.complete = complete.true_count();

    let far_lags: &[usize] = if build.cutoff.is_some() {
        &FAR_LAGS
    } else {
        &[]
    };
    let mut assembly = Assembly {
        inputs,
        has_cutoff: build.cutoff.is_some(),
        rows,
        columns: Vec::new(),
        report,
    };
    assembly.add_inputs();
    assembly.add_lags(LAGGED_PRICE, Quantity::Input(Input::Price), far_lags);
    assembly.add_lags("lagged_residual_load", Quantity::ResidualLoad, far_lags);
    assembly.add_calendar();
    assembly.add_labels(&build.distinct_horizons());
    Features {
        columns: assembly.columns,
        complete,
        hours,
        report: assembly.report,
    }
}

/// An hour that gets a row.
struct Row {
    time: i64,
    /// In the timelines.
    position: usize,
    is_complete: bool,
}

/// Without a cutoff, a row needs its price and price lags, and is complete with the forecasts.
/// Under a cutoff, every hour is a complete row.
fn choose_rows(build: &Build, inputs: &Inputs, hours: Hours, report: &mut Report) -> Vec<Row> {
    let mut rows = Vec::new();
    for (time, position) in hours.each().zip(build.longest_lag()..) {
        if build.cutoff.is_some() {
            rows.push(Row {
                time,
                position,
                is_complete: true,
            });
            continue;
        }
        if let Some(column) = lacking_price(inputs, position) {
            report.skip(column);
            continue;
        }
        let lacking = lacking_forecast(inputs, position);
        if let Some(forecast) = lacking {
            report.skip(forecast.name());
        }
        rows.push(Row {
            time,
            position,
            is_complete: lacking.is_none(),
        });
    }
    rows
}

/// The column of prices that an hour lacks: its own, or else the lags.
fn lacking_price(inputs: &Inputs, position: usize) -> Option<&'static str> {
    let lacks = |lag: usize| {
        inputs
            .value(Input::Price, Cell::Latest(position - lag))
            .is_none()
    };
    if lacks(0) {
        Some(Input::Price.name())
    } else if (1..=LAGS).any(lacks) {
        Some(LAGGED_PRICE)
    } else {
        None
    }
}

fn lacking_forecast(inputs: &Inputs, position: usize) -> Option<Input> {
    let is_lacking = |forecast: &Input| inputs.amount(*forecast, Cell::Latest(position)).is_none();
    Input::FORECASTS.into_iter().find(is_lacking)
}

/// The columns so far, in their order.
struct Assembly<'a> {
    inputs: &'a Inputs,
    has_cutoff: bool,
    rows: Vec<Row>,
    columns: Vec<Column>,
    report: Report,
}

impl Assembly<'_> {
    /// The hour, and what is of that hour. Its price is a target, so no cutoff hides it.
    fn add_inputs(&mut self) {
        let valid_times = instants(self.rows.iter().map(|row| row.time));
        self.add("valid_time", Content::Plain(valid_times));
        self.add(Input::Price.name(), Content::Plain(self.price_after(0)));
        for forecast in Input::FORECASTS {
            self.add_known(forecast.name(), Quantity::Input(forecast), 0);
        }
        self.add_known("residual_load", Quantity::ResidualLoad, 0);
    }

    fn add_lags(&mut self, name: &str, quantity: Quantity, far_lags: &[usize]) {
        let mut lags = Vec::new();
        for lag in 1..=LAGS {
            lags.push(self.known(&format!("{name}_{lag}"), quantity, lag));
        }
        self.add(name, Content::Lags(lags));
        for lag in far_lags {
            self.add_known(&format!("{name}_{lag}"), quantity, *lag);
        }
    }

    fn add_calendar(&mut self) {
        let clocks: Vec<_> = self.rows.iter().map(|row| utc_clock(row.time)).collect();
        for cycle in CYCLES {
            let sines = Arc::new(cycle.wave(&clocks, f64::sin));
            let cosines = Arc::new(cycle.wave(&clocks, f64::cos));
            self.add(&format!("{}_sin", cycle.name), Content::Plain(sines));
            self.add(&format!("{}_cos", cycle.name), Content::Plain(cosines));
        }
    }

    fn add_labels(&mut self, horizons: &[usize]) {
        for horizon in horizons {
            let prices = self.price_after(*horizon);
            self.add(&format!("target_price_{horizon}"), Content::Label(prices));
        }
    }

    fn add_known(&mut self, name: &str, quantity: Quantity, lag: usize) {
        let values = self.known(name, quantity, lag);
        self.add(name, Content::Plain(Arc::new(values)));
    }

    fn add(&mut self, name: &str, content: Content) {
        self.columns.push(Column {
            name: name.into(),
            content,
        });
    }

    /// A quantity some hours before each row, as known for that row. What only became known later
    /// is reported under `name`.
    fn known(&mut self, name: &str, quantity: Quantity, lag: usize) -> Float64Array {
        let latest = |row: &Row| (self.inputs).quantity(quantity, Cell::Latest(row.position - lag));
        let value = |(index, row)| match self.has_cutoff {
            true => (self.inputs).quantity(quantity, Cell::Known(requests::position(index, lag))),
            false => latest(row),
        };
        let values: Float64Array = self.rows.iter().enumerate().map(value).collect();
        let mut hidden = 0;
        for (index, row) in self.rows.iter().enumerate() {
            if values.is_null(index) && latest(row).is_some() {
                hidden += 1;
            }
        }
        self.report.hide(name, hidden);
        values
    }

    /// The latest price of the hour that lies some hours after each row.
    fn price_after(&self, hours: usize) -> ArrayRef {
        let price = |row: &Row| {
            self.inputs
                .value(Input::Price, Cell::Latest(row.position + hours))
        };
        Arc::new(self.rows.iter().map(price).collect::<Float64Array>())
    }
}
