//! The commands that change a store's files in place, and none of its answers.

use std::path::PathBuf;

use vintagedb::{Result, Store, VacuumOptions};

use super::access::Writer;
use crate::console::{counted, say, with_progress};

/// Free the space of what was dropped or reverted, and repack small commits, beside readers and
/// writers
///
/// Commit numbers and pins stay. The store ends up in the newest format. Make a backup afterwards,
/// since an older one cannot repair it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb vacuum s.vdb --dry-run
  vintagedb vacuum s.vdb")]
pub struct Vacuum {
    #[command(flatten)]
    store: Writer,
    /// Only say what it would free, and how much room it needs
    #[arg(long)]
    dry_run: bool,
    /// Also leave out the cells that panels have replaced or cut since the newest pin
    #[arg(long)]
    discard_replaced_cells: bool,
}

impl Vacuum {
    pub fn run(self) -> Result<()> {
        let options = VacuumOptions::new()
            .discard_replaced_cells(self.discard_replaced_cells)
            .dry_run(self.dry_run);
        let vacuum = |store: &Store| with_progress("commits", || store.vacuum(&options));
        let done = match self.dry_run {
            true => self.store.reader().with(vacuum)?,
            false => self.store.with(vacuum)?,
        };
        let vintages = counted(done.vintages_discarded, "vintage");
        let changes = counted(done.panel_changes_discarded, "panel change");
        let freed = counted(done.bytes_freed, "byte");
        if self.dry_run {
            let needed = counted(done.bytes_needed, "byte");
            say(format_args!(
                "would discard {vintages} and {changes}, and free about {freed}, or more by \
                 repacking; it needs {needed} of room"
            ));
        } else {
            say(format_args!(
                "discarded {vintages} and {changes}, and freed {freed}"
            ));
        }
        Ok(())
    }
}

/// Mend damaged bytes from a backup that has them. The commits made since that backup stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb repair s.vdb --from /mnt/backup/s.vdb")]
pub struct Repair {
    /// The store's directory
    store: PathBuf,
    /// A backup of it that was made since its last vacuum
    #[arg(long, value_name = "BACKUP")]
    from: PathBuf,
}

impl Repair {
    pub fn run(self) -> Result<()> {
        let done = Store::repair(&self.store, &self.from)?;
        say(format_args!(
            "mended {} with {}; the store is sound, at commit {}",
            counted(done.places_mended, "place"),
            counted(done.bytes_copied, "byte"),
            done.commits
        ));
        Ok(())
    }
}
