//! The whole-product tests, in one binary because each binary links RocksDB.

mod backtest;
mod batches;
mod bundles;
mod command;
mod costs;
mod crash;
mod damage;
mod extract;
mod formats;
mod import;
mod index;
mod large;
mod log;
mod no_leak;
mod panel;
mod panel_command;
mod panel_resample;
mod processes;
mod real_data;
mod series;
mod shapes;
mod shell;
mod snapshots;
mod types;
mod upkeep;
mod warnings;
