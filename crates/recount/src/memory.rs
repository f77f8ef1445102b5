//! Holds a slice to the memory cap. One that would pass it fails, and is cut into pieces.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use base::error::{Error, Result};
use base::message::Remedy;

pub struct Memory {
    pub cap: usize,
    left: AtomicUsize,
}

/// Some bytes, which are given back when it is dropped.
pub struct Lease<'a> {
    memory: &'a Memory,
    bytes: usize,
}

impl Memory {
    pub fn new(bytes: usize) -> Memory {
        Memory { cap: bytes, left: bytes.into() }
    }

    pub fn lease(&self, bytes: usize) -> Result<Lease<'_>> {
        let mut lease = Lease { memory: self, bytes: 0 };
        lease.grow_to(bytes)?;
        Ok(lease)
    }
}

impl Lease<'_> {
    #[inline]
    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.bytes {
            let take = |left: usize| left.checked_sub(bytes - self.bytes);
            self.memory.left.fetch_update(Relaxed, Relaxed, take).map_err(|_| {
                Error::input("the recount does not fit the memory cap").with(Remedy::MoreMemory)
            })?;
            self.bytes = bytes;
        }
        Ok(())
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.memory.left.fetch_add(self.bytes, Relaxed);
    }
}
