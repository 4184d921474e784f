//! The `vintagedb` command.

fn main() -> std::process::ExitCode {
    vintagedb_cli::run(std::env::args_os()).into()
}
