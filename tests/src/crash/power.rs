//! What a disk may hold after losing power.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::disk::{Node, Operation};

/// Far smaller than a real sector, so that small frames tear too.
const SECTOR_BYTES: usize = 16;

#[derive(Default)]
struct Image {
    files: HashMap<Node, Vec<u8>>,
    entries: BTreeMap<(Node, PathBuf), Node>,
}

impl Image {
    /// Writes the sectors that `lands` picks. The file may grow over the others, which then hold
    /// zeros or junk.
    fn write(
        &mut self,
        node: Node,
        offset: usize,
        bytes: &[u8],
        junk: u8,
        mut lands: impl FnMut() -> bool,
    ) {
        let file = self.files.entry(node).or_default();
        for (sector, start) in bytes
            .chunks(SECTOR_BYTES)
            .zip((offset..).step_by(SECTOR_BYTES))
            .filter(|_| lands())
        {
            file.resize(file.len().max(start + sector.len()), junk);
            file[start..start + sector.len()].copy_from_slice(sector);
        }
    }

    fn lay_out(&self, directories: &[Node], node: Node, path: &Path) {
        if !directories.contains(&node) {
            return std::fs::write(path, self.files.get(&node).cloned().unwrap_or_default())
                .unwrap();
        }
        std::fs::create_dir_all(path).unwrap();
        for ((_, name), child) in self
            .entries
            .iter()
            .filter(|((parent, _), _)| *parent == node)
        {
            self.lay_out(directories, *child, &path.join(name));
        }
    }
}

/// Writes under `root` one state that these operations may leave. What was synced is there. Of the
/// rest, each operation is dropped, torn or kept by itself, so later ones may land without earlier
/// ones.
pub fn cut(operations: &[Operation], directories: &[Node], random: &mut Rng, root: &Path) {
    let last_sync: HashMap<Node, usize> = operations
        .iter()
        .enumerate()
        .filter_map(|(at, operation)| {
            if let Operation::Sync(node) = operation {
                Some((*node, at))
            } else {
                None
            }
        })
        .collect();
    let (mut image, junk, kept_in_eight) = (
        Image::default(),
        [0, 0xa5][random.usize(0..2)],
        [0, 4, 4, 7, 8][random.usize(0..5)],
    );
    for (at, operation) in operations.iter().enumerate() {
        let is_synced = |node: &Node| last_sync.get(node).is_some_and(|sync| *sync > at);
        let is_kept = random.u8(0..8) < kept_in_eight;
        match operation {
            Operation::Link { to, from }
                if is_kept
                    || to
                        .as_ref()
                        .map(|to| to.0)
                        .or(from.as_ref().map(|from| from.0))
                        .iter()
                        .any(is_synced) =>
            {
                image
                    .entries
                    .retain(|entry, _| Some(entry) != from.as_ref());
                image.entries.extend(
                    to.iter()
                        .map(|(parent, name, node)| ((*parent, name.clone()), *node)),
                );
            }
            Operation::Exchange(names) if is_kept || is_synced(&names[0].0) => {
                let entries = names.iter().cloned();
                image
                    .entries
                    .extend(entries.map(|(parent, name, node)| ((parent, name), node)));
            }
            Operation::Truncate(node, len) if is_kept || is_synced(node) => image
                .files
                .entry(*node)
                .or_default()
                .resize(*len as usize, 0),
            Operation::Write(node, offset, bytes) if is_kept || is_synced(node) => {
                let is_whole = is_synced(node) || random.u8(0..3) > 0;
                image.write(*node, *offset as usize, bytes, junk, || {
                    is_whole || random.u8(0..4) > 0
                });
            }
            _ => {}
        }
    }
    image.lay_out(directories, 0, root);
}

/// What may be left of an index's files, as if none had been synced: each may be missing, short, or
/// end in zeros.
pub fn cut_index(files: &mut BTreeMap<PathBuf, Vec<u8>>, random: &mut Rng) {
    let hit_in_sixteen = [1, 2, 8][random.usize(0..3)];
    files.retain(|_, bytes| {
        let kept = random.usize(..=bytes.len());
        match (random.u8(0..16) < hit_in_sixteen, random.u8(0..3)) {
            (false, _) => {}
            (true, 0) => return false,
            (true, 1) => bytes.truncate(kept),
            (true, _) => bytes[kept..].fill(0),
        }
        true
    });
}
