//! The system's allocator, with a message when memory runs out. On Linux, large tables get huge pages.

#[cfg(target_os = "linux")]
mod heap;
#[cfg(target_os = "linux")]
mod huge;

use std::alloc::{GlobalAlloc, Layout};

#[cfg(not(target_os = "linux"))]
use std::alloc::System as Pages;

#[cfg(target_os = "linux")]
use self::huge::HugePages as Pages;

/// The binary's global allocator.
pub struct Allocator;

/// Turns huge pages on, or off altogether: they round every table up by as much as 2 MiB.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn use_huge_pages(wanted: bool) {
    #[cfg(target_os = "linux")]
    huge::enable(wanted);
}

fn or_exit(region: *mut u8) -> *mut u8 {
    if region.is_null() {
        crate::process::exit_out_of_memory();
    }
    region
}

// SAFETY: every call goes to `Pages` unchanged, and returns what that returned.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        or_exit(unsafe { Pages.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { Pages.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, region: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { Pages.realloc(region, layout, size) })
    }

    unsafe fn dealloc(&self, region: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { Pages.dealloc(region, layout) }
    }
}
