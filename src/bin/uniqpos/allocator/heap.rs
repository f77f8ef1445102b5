//! The system's heap, which holds the small regions.
//!
//! One live region keeps all the freed ones below it resident. A worker that frees its many chunks
//! of spill and then maps the tables of a merge would hold both, so the heap is trimmed in between.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// Less than this is not worth its page faults when it is needed again.
const MOST_IDLE_BYTES: usize = 16 << 20;

thread_local! {
    /// What this thread has freed, and has not asked for again.
    static IDLE_BYTES: Cell<usize> = const { Cell::new(0) };
}

pub struct Heap;

fn note(freed: usize, taken: usize) {
    IDLE_BYTES.set((IDLE_BYTES.get() + freed).saturating_sub(taken));
}

/// Returns the free pages of the heap to the system, if this thread has left many.
pub fn give_back_if_idle() {
    if IDLE_BYTES.get() > MOST_IDLE_BYTES {
        IDLE_BYTES.set(0);
        // SAFETY: the call takes a plain integer, and touches no live region.
        #[cfg(target_env = "gnu")]
        unsafe {
            libc::malloc_trim(0);
        }
    }
}

// SAFETY: every call goes to `System` unchanged, and returns what that returned.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(0, layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, region: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(layout.size(), size);
        // SAFETY: as above.
        unsafe { System.realloc(region, layout, size) }
    }

    unsafe fn dealloc(&self, region: *mut u8, layout: Layout) {
        note(layout.size(), 0);
        // SAFETY: as above.
        unsafe { System.dealloc(region, layout) }
    }
}
