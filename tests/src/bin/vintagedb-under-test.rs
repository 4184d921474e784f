//! The command, built inside this package so that cargo tells the tests where it is.

fn main() -> std::process::ExitCode {
    vintagedb_cli::run(std::env::args_os()).into()
}
