//! The system's allocator, asking for huge pages under large tables. Deduplication probes them
//! at random, and with small pages much of its time goes to address translation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;

static ENABLED: AtomicBool = AtomicBool::new(false);

/// The binary's global allocator.
pub struct Allocator;

/// Turns huge pages on, or off altogether: they round every table up by as much as 2 MiB.
pub fn use_huge_pages(wanted: bool) {
    ENABLED.store(wanted, Relaxed);
    #[cfg(target_os = "linux")]
    if !wanted {
        // SAFETY: the call takes plain integers.
        unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0) };
    }
}

#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn advise(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        crate::process::exit_out_of_memory();
        return block;
    }
    #[cfg(target_os = "linux")]
    if size >= HUGE_PAGE && ENABLED.load(Relaxed) {
        let into_page = block.addr() % 4096;
        // SAFETY: the advice changes no contents, and a refusal is harmless.
        unsafe {
            libc::madvise(
                block.wrapping_sub(into_page).cast(),
                size + into_page,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    block
}

// SAFETY: every call goes to the system's allocator unchanged, and returns what that returned.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        advise(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advise(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        advise(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
