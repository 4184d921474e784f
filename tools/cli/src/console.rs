//! Talking to the person at the terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{ProgressBar, ProgressStyle};
use vintagedb::{Result, Store, Warning, WarningKind};
pub use vintagedb_tables::{counted, io_error};

/// The text with its control characters spelled out, so that data cannot steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let mut escaped = String::new();
    for letter in text.chars() {
        if letter.is_control() {
            escaped.extend(letter.escape_default());
        } else {
            escaped.push(letter);
        }
    }
    escaped.into()
}

/// Writes a line to standard error. The message may go on in indented lines.
pub fn tell(label: &str, message: impl Display) {
    const INDENTED: &str = "\n  ";
    let message = message.to_string();
    let lines: Vec<_> = message.split(INDENTED).map(printable).collect();
    let _ = writeln!(io::stderr(), "{label}: {}", lines.join(INDENTED));
}

/// Passes on what the store has mended by itself since this was last called.
pub fn tell_notices(store: &Store) {
    for notice in store.take_notices() {
        tell("notice", notice);
    }
}

pub fn warn(message: impl Display) {
    tell("warning", message);
}

/// Passes on a warning of the engine's, with advice in the command line's terms.
pub fn warn_of(warning: &Warning) {
    let advice = match warning.kind() {
        WarningKind::AsOfDateAlone => "set the time with --as-of-time \"08:30 America/New_York\"",
        WarningKind::OldAsOf => {
            "give --reconstructed if it is assumed, or --reconstructed=false if it is the real \
             release time"
        }
        WarningKind::LaterTimes => "leave it out with --columns",
        WarningKind::AsOfVariable => {
            "to keep rows from being read too early, import the file and pivot it"
        }
        WarningKind::ColumnNulled => {
            "to keep such values, revert this commit and import with --patch"
        }
        WarningKind::LateRows => "give --backfill if they were published on time",
        WarningKind::HistoryUnderOneAsOf => {
            "to date each row by itself, revert this commit and import with a rule such as --known \
             \"16:30 America/New_York the same day\""
        }
        _ => return warn(warning),
    };
    warn(format_args!("{}; {advice}", warning.message()));
}

/// Writes the result of a command that returns no table. A closed pipe is no error.
pub fn say(message: impl Display) {
    let _ = writeln!(io::stdout(), "{}", printable(&message.to_string()));
}

/// The result of writing to standard output, where a closed pipe is no error.
pub fn unless_closed(written: io::Result<()>) -> Result<()> {
    match written.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(io_error("standard output".as_ref(), error))
        }
        _ => Ok(()),
    }
}

/// Runs `call` under a progress bar, which shows only on a terminal.
pub fn with_progress<T>(unit: &'static str, call: impl FnOnce() -> T) -> T {
    const TEMPLATE: &str = "{wide_bar} {human_pos}/{human_len} {msg}, {eta} left";
    let style =
        ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_message(unit);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_control_characters_are_spelled_out() {
        assert_eq!(printable("é\u{1b}[2J\n"), "é\\u{1b}[2J\\n");
    }

    #[test]
    fn only_one_is_singular() {
        assert_eq!(
            [0, 1, 2].map(|count| counted(count, "row")),
            ["0 rows", "1 row", "2 rows"]
        );
    }
}
