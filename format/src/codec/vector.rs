//! Runs the codec's inner loops with the widest vector instructions that the processor has.
//!
//! The loops are plain Rust, compiled once for each instruction set. They have to be marked
//! `#[inline(always)]`, as has all that they call, or they are compiled for the portable set alone.

use std::sync::LazyLock;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Portable,
    Avx2,
    Avx512,
}

#[cfg(test)]
thread_local! {
    static CEILING: std::cell::Cell<Level> = const { std::cell::Cell::new(Level::Avx512) };
}

macro_rules! compiled_for {
    ($has:ident, $run:ident, $($feature:tt),*) => {
        fn $has() -> bool {
            #[cfg(target_arch = "x86_64")]
            return $(is_x86_feature_detected!($feature))&&*;
            #[cfg(not(target_arch = "x86_64"))]
            false
        }

        $(#[cfg_attr(target_arch = "x86_64", target_feature(enable = $feature))])*
        #[allow(unsafe_code)]
        unsafe fn $run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
    };
}

compiled_for!(
    has_avx2, run_avx2, "avx2", "bmi1", "bmi2", "lzcnt", "popcnt"
);
compiled_for!(
    has_avx512, run_avx512, "avx512bw", "avx512cd", "avx512dq", "avx512vl", "bmi1", "bmi2",
    "lzcnt", "popcnt"
);

static LEVEL: LazyLock<Level> = LazyLock::new(|| match (has_avx512(), has_avx2()) {
    (true, true) => Level::Avx512,
    (_, true) => Level::Avx2,
    _ => Level::Portable,
});

#[inline(always)]
#[allow(unsafe_code)]
pub(super) fn run<T>(work: impl FnOnce() -> T) -> T {
    let level = *LEVEL;
    #[cfg(test)]
    let level = level.min(CEILING.get());
    match level {
        // SAFETY: the processor has every feature of this level.
        Level::Avx512 => unsafe { run_avx512(work) },
        // SAFETY: as above.
        Level::Avx2 => unsafe { run_avx2(work) },
        Level::Portable => work(),
    }
}

#[cfg(test)]
mod tests {
    use super::{CEILING, Level};
    use crate::{Column, ColumnType};

    #[test]
    fn every_instruction_set_writes_and_reads_the_same_bytes() {
        let mut random = fastrand::Rng::with_seed(3);
        for case in 0..2000 {
            let mut walk = random.i64(-9999..9999);
            let shift = random.u32(0..64);
            let word = |_| {
                walk += random.i64(-50..=50);
                match case % 5 {
                    _ if random.u8(..) < 3 => {
                        [f64::NAN.to_bits(), 1 << 63, u64::MAX][random.usize(..3)]
                    }
                    0 => (walk as f64 / 100.0).to_bits(),
                    1 => f64::from(walk as f32 / 7.0).to_bits(),
                    2 => random.f64().to_bits(),
                    3 => walk as u64,
                    _ => random.u64(..) >> shift,
                }
            };
            let ty = if case % 5 < 3 {
                ColumnType::FLOAT64
            } else {
                ColumnType::INT64
            };
            let column = Column::new(ty, (0..case % 701).map(word).collect::<Vec<_>>());
            let blocks = [Level::Portable, Level::Avx2, Level::Avx512].map(|level| {
                CEILING.set(level);
                let mut block = Vec::new();
                column.encode(&mut block).unwrap();
                assert_eq!(
                    Column::decode(&block, &column.ty, column.rows())
                        .unwrap()
                        .words,
                    column.words
                );
                block
            });
            assert!(
                blocks[0] == blocks[1] && blocks[1] == blocks[2],
                "case {case}"
            );
        }
    }
}
