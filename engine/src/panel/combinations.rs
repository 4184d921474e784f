//! Arrays that have a cell for each combination of labels, the last axis running fastest.

use crate::{Result, machine};

/// Joins one item of each list, for each combination of them.
pub(super) fn combine<T: Copy>(
    lists: &[Vec<T>],
    start: T,
    join: impl Fn(T, T) -> T,
) -> Result<Vec<T>> {
    let mut all = machine::room(count(lists.iter().map(Vec::len)))?;
    if lists.iter().any(Vec::is_empty) {
        return Ok(all);
    }
    all.push(start);
    for list in lists {
        let earlier = all.split_off(0);
        for joined in earlier {
            all.extend(list.iter().map(|item| join(joined, *item)));
        }
    }
    Ok(all)
}

/// How many combinations axes of these lengths have. More than a `usize` holds count as its most.
pub(super) fn count(lengths: impl IntoIterator<Item = usize>) -> usize {
    lengths.into_iter().fold(1, usize::saturating_mul)
}

/// How far apart the cells of neighbouring labels lie, along each axis.
pub(super) fn strides(lengths: &[usize]) -> Vec<usize> {
    (1..=lengths.len())
        .map(|next| count(lengths[next..].iter().copied()))
        .collect()
}

/// For each combination on the axes `over`, the cell that holds there in an array on the axes `own`.
/// Those are among `over`, and the array repeats along the others.
pub(super) fn cells_over<A: Copy + PartialEq>(
    own: &[A],
    over: &[A],
    length: impl Fn(A) -> usize,
) -> Result<Vec<usize>> {
    let strides = strides(&Vec::from_iter(own.iter().copied().map(&length)));
    let offsets = |axis: &A| {
        let stride = own
            .iter()
            .position(|it| it == axis)
            .map_or(0, |at| strides[at]);
        (0..length(*axis))
            .map(|position| position * stride)
            .collect()
    };
    combine(
        &Vec::from_iter(over.iter().map(offsets)),
        0,
        |sum, offset| sum + offset,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_repeats_along_the_axes_that_it_lacks() {
        let cells = |own: &[usize]| cells_over(own, &[2, 3], |axis| axis).unwrap();
        assert_eq!(cells(&[2, 3]), [0, 1, 2, 3, 4, 5]);
        assert_eq!(cells(&[3, 2]), [0, 2, 4, 1, 3, 5]);
        assert_eq!(cells(&[2]), [0, 0, 0, 1, 1, 1]);
        assert_eq!(cells(&[]), [0; 6]);
    }

    #[test]
    fn more_combinations_than_memory_holds_are_an_error() {
        assert!(cells_over(&[], &[1 << 16; 5], |axis| axis).is_err());
    }
}
