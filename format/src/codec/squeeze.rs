//! Bytes, under zstd where that makes them smaller.

use std::borrow::Cow;
use std::cell::RefCell;

use zstd::zstd_safe::{self, CCtx, DCtx};

use crate::wire::{Cursor, put_sized, put_varint};
use crate::{Result, ensure};

const LEVEL: i32 = 1;
/// Below this, zstd's own header eats the gain.
const SMALLEST_BYTES: usize = 96;

thread_local! {
    static COMPRESSOR: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// Appends the plain length and then the stored bytes, which are plain where they have that same
/// length.
pub(crate) fn encode(plain: &[u8], out: &mut Vec<u8>) {
    put_varint(out, plain.len() as u64);
    if plain.len() >= SMALLEST_BYTES {
        let mut packed = Vec::with_capacity(zstd_safe::compress_bound(plain.len()));
        let done =
            COMPRESSOR.with_borrow_mut(|context| context.compress(&mut packed, plain, LEVEL));
        if done.is_ok() && packed.len() < plain.len() {
            return put_sized(out, &packed);
        }
    }
    put_sized(out, plain);
}

pub(crate) fn decode<'a>(cursor: &mut Cursor<'a>, limit: usize) -> Result<Cow<'a, [u8]>> {
    let len = cursor.count(limit)?;
    let stored = cursor.sized()?;
    if stored.len() == len {
        return Ok(Cow::Borrowed(stored));
    }
    let mut plain = Vec::with_capacity(len);
    let done = DECOMPRESSOR.with_borrow_mut(|context| context.decompress(&mut plain, stored));
    ensure(done == Ok(len), "compressed bytes do not decode")?;
    Ok(Cow::Owned(plain))
}
