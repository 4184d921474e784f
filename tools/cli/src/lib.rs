//! The `vintagedb` command, as a library so that other packages can carry it.

#[macro_use]
extern crate vintagedb;

mod commands;
mod console;
mod output;
mod remedies;
mod serve;

use std::ffi::OsString;

use clap::Parser;
use vintagedb::ErrorKind;

/// Runs the command line, the program's name first, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let command = match commands::Cli::try_parse_from(arguments) {
        Ok(command) => command,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    let error = match command.run() {
        Ok(status) => return status,
        Err(error) => error,
    };
    let advice = remedies::at_the_shell(vintagedb::internals::remedies(&error));
    console::tell("error", format_args!("{error}{advice}"));
    exit_status(error.kind())
}

fn exit_status(kind: ErrorKind) -> u8 {
    match kind {
        ErrorKind::InvalidInput => 2,
        ErrorKind::NotFound => 3,
        ErrorKind::Busy => 4,
        ErrorKind::Corrupt => 5,
        _ => 1,
    }
}
