//! Finding where a list of slots lies: in which squares, and where in a chunk.

use std::collections::BTreeMap;

use vintagedb_format::log::Stretches;

/// Ties a stored row or column to one in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Link {
    /// A slot, or a place in a chunk.
    pub stored: u32,
    /// The row or column of the cells that are being read or written.
    pub position: u32,
}

/// The slots by the square that they lie in, rising, each with its position in the list.
pub(crate) fn by_square(slots: &[u32], side: u32) -> BTreeMap<u32, Vec<Link>> {
    let link = |(slot, position): (&u32, u32)| Link {
        stored: *slot,
        position,
    };
    let mut links: Vec<Link> = slots.iter().zip(0..).map(link).collect();
    links.sort_unstable();
    let squares = grouped(&links, side);
    squares
        .map(|links| (links[0].stored / side, links.to_vec()))
        .collect()
}

/// Rising links, cut where they pass from one square or tile of this side to the next.
pub(super) fn grouped(links: &[Link], side: u32) -> impl Iterator<Item = &[Link]> {
    let mut rest = links;
    std::iter::from_fn(move || {
        let group = rest.first()?.stored / side;
        let count = rest.partition_point(|link| link.stored / side == group);
        rest.split_off(..count)
    })
}

/// Those of the wanted slots that a chunk has, by their places in it.
pub(super) fn in_chunk(wanted: &[Link], chunk_slots: &Stretches) -> Vec<Link> {
    let mut found = Vec::new();
    let mut places_before = 0;
    for (first, count) in chunk_slots.pairs() {
        let from = wanted.partition_point(|link| link.stored < *first);
        let inside = wanted[from..]
            .iter()
            .take_while(|link| link.stored - first < *count);
        let placed = |link: &Link| Link {
            stored: places_before + link.stored - first,
            position: link.position,
        };
        found.extend(inside.map(placed));
        places_before += count;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(stored: u32, position: u32) -> Link {
        Link { stored, position }
    }

    #[test]
    fn slots_are_sorted_into_squares_and_remember_their_positions() {
        let squares = by_square(&[9, 3, 0], 4);
        assert_eq!(squares.len(), 2);
        assert_eq!(squares[&0], [link(0, 2), link(3, 1)]);
        assert_eq!(squares[&2], [link(9, 0)]);
    }

    #[test]
    fn a_place_in_a_chunk_counts_only_the_slots_that_it_has() {
        let chunk_slots = [1, 2, 6, 7].into_iter().collect();
        let wanted = [link(2, 0), link(3, 1), link(7, 2)];
        assert_eq!(in_chunk(&wanted, &chunk_slots), [link(1, 0), link(3, 2)]);
    }
}
