//! `vintagedb completions`.

use std::io::Write;

use clap::CommandFactory;
use clap_complete::Shell;
use vintagedb::Result;

use crate::console::unless_closed;

/// Print the script with which a shell completes commands and flags
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb completions bash > ~/.local/share/bash-completion/completions/vintagedb
  vintagedb completions zsh > ~/.zfunc/_vintagedb
  vintagedb completions fish > ~/.config/fish/completions/vintagedb.fish")]
pub struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // The generator panics where a write fails, as on a closed pipe.
        let mut script = Vec::new();
        let mut command = super::Cli::command();
        clap_complete::generate(self.shell, &mut command, "vintagedb", &mut script);
        unless_closed(std::io::stdout().write_all(&script))
    }
}
