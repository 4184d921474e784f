//! Talking to the person at the terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressStyle};
use vintagedb::{Error, Warning, WarningKind};
pub use vintagedb_tables::io_error;

/// The text with its control characters spelled out, so that data cannot steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|letter| if letter.is_control() { letter.escape_default().to_string() } else { letter.into() })
        .collect::<String>()
        .into()
}

/// Writes a line to standard error.
pub fn tell(label: &str, message: impl Display) {
    let lines: Vec<String> = message.to_string().split("\n  ").map(|line| printable(line).into()).collect();
    let _ = writeln!(io::stderr(), "{label}: {}", lines.join("\n  "));
}

pub fn warn(message: impl Display) {
    tell("warning", message);
}

/// Passes on a warning of the engine's, with advice in the command line's terms.
pub fn warn_of(warning: &Warning) {
    let advice = match warning.kind() {
        WarningKind::DateAlone => "set the time with --as-of-time \"08:30 America/New_York\"",
        WarningKind::OldAsOf => {
            "give --reconstructed if it is assumed, or --reconstructed=false if it is the real release time"
        }
        WarningKind::LaterTimes => "leave it out with --columns",
        WarningKind::AsOfVariable => "to keep rows from being read too early, import the file and pivot it",
        _ => return warn(warning),
    };
    warn(format_args!("{}; {advice}", warning.message()));
}

/// Writes the result of a command that returns no table. A closed pipe is no error.
pub fn say(message: impl Display) {
    let _ = writeln!(io::stdout(), "{}", printable(&message.to_string()));
}

/// The result of writing to standard output, where a closed pipe is no error.
pub fn unless_closed(written: io::Result<()>) -> Result<(), Error> {
    match written.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(io_error("standard output".as_ref(), error)),
        _ => Ok(()),
    }
}

/// "1 vintage", "2 vintages".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Runs `call` under a progress bar, which shows only on a terminal.
pub fn with_progress<T>(unit: &'static str, call: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} {msg}, {eta} left");
    let bar =
        ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())).with_message(unit);
    let shown = bar.clone();
    let watcher = move |progress| {
        if let Some((done, total)) = progress {
            shown.update(|state| state.set_len(total));
            shown.set_position(done);
        }
        true
    };
    let result = vintagedb::internals::watched(watcher, call);
    bar.finish_and_clear();
    result
}

/// The error with the command line's words put for the engine's.
pub fn reworded(error: Error, words: &[(&str, &str)]) -> Error {
    Error::new(
        error.kind(),
        words.iter().fold(error.message().to_owned(), |message, (engine, own)| message.replace(engine, own)),
    )
}
