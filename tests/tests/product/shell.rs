//! Running the command in a directory of its own.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use vintagedb_tests::files::{contents, scratch};

pub struct Shell(TempDir);

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn new() -> Self {
        Self(scratch())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    /// The words of the line are the arguments; `~` stands for a space inside one.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vintagedb-under-test"));
        command
            .current_dir(self.0.path())
            .args(line.split_whitespace().map(|word| word.replace('~', " ")));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        Ran {
            status: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    /// Standard output, of a line that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.status, 0, "{line}: {}", ran.err);
        ran.out
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Vec<serde_json::Value> {
        serde_json::from_str(&self.ok(&format!("{line} --format json"))).unwrap()
    }

    /// Asserts that a line ends with this status, says these things, and changes no byte of any
    /// file.
    #[track_caller]
    pub fn refused(&self, line: &str, status: i32, says: &[&str]) {
        let before = contents(self.0.path());
        let ran = self.run(line);
        assert_eq!(ran.status, status, "{line}: {}", ran.err);
        says.iter().for_each(|words| {
            assert!(
                ran.err.contains(words),
                "{line}: {words:?} is not in: {}",
                ran.err
            )
        });
        assert!(contents(self.0.path()) == before, "{line} changed a file");
    }
}
