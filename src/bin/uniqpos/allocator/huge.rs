//! Maps large regions at the start of a huge page. Deduplication probes its tables at random and
//! makes new ones for each shard, so with small pages much of its time goes to the kernel.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::heap::{Heap, give_back_if_idle};

const HUGE_PAGE: usize = 2 << 20;
/// A multiple of the size of a small page on every system.
const GRAIN: usize = 64 << 10;

static ENABLED: AtomicBool = AtomicBool::new(false);

pub struct HugePages;

pub fn enable(wanted: bool) {
    ENABLED.store(wanted, Relaxed);
    if !wanted {
        // SAFETY: the call takes plain integers.
        unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0) };
    }
    // Where there is room to round tables up, there is room to keep the few smaller ones for reuse.
    #[cfg(target_env = "gnu")]
    if wanted {
        // SAFETY: these calls take plain integers.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, HUGE_PAGE as i32);
            libc::mallopt(libc::M_TRIM_THRESHOLD, 4 * HUGE_PAGE as i32);
        }
    }
}

/// The length of a region's own mapping, if it is to have one.
fn mapped_len(layout: Layout) -> Option<usize> {
    let is_mapped = layout.size() >= HUGE_PAGE && layout.align() <= HUGE_PAGE;
    is_mapped.then(|| layout.size().next_multiple_of(GRAIN))
}

/// `len` bytes of zeros, or null.
fn map(len: usize) -> *mut u8 {
    give_back_if_idle();
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new, and only its own two ends are cut off.
    unsafe {
        let roomy = libc::mmap(null_mut(), len + HUGE_PAGE, access, kind, -1, 0);
        if roomy == libc::MAP_FAILED {
            return null_mut();
        }
        let head = roomy.addr().next_multiple_of(HUGE_PAGE) - roomy.addr();
        let region = roomy.byte_add(head);
        if head > 0 {
            libc::munmap(roomy, head);
        }
        libc::munmap(region.byte_add(len), HUGE_PAGE - head);
        if ENABLED.load(Relaxed) {
            libc::madvise(region, len, libc::MADV_HUGEPAGE);
        }
        region.cast()
    }
}

/// Resizes a mapping without copying it, or returns null and leaves it as it is.
///
/// # Safety
///
/// `region` is a mapping of `len` bytes from [`map`].
unsafe fn remap(region: *mut u8, len: usize, new_len: usize) -> *mut u8 {
    // SAFETY: the target is a mapping of our own that nothing uses yet.
    unsafe {
        let moved = if new_len <= len {
            libc::mremap(region.cast(), len, new_len, 0)
        } else {
            let target = map(new_len);
            if target.is_null() {
                return target;
            }
            let to_target = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
            libc::mremap(region.cast(), len, new_len, to_target, target)
        };
        if moved == libc::MAP_FAILED { null_mut() } else { moved.cast() }
    }
}

// SAFETY: a region's layout alone says whether it is the heap's or a mapping, so each is
// resized and freed by what made it.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match mapped_len(layout) {
            Some(len) => map(len),
            // SAFETY: the caller's promises are passed on.
            None => unsafe { Heap.alloc(layout) },
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if let Some(len) = mapped_len(layout) {
            return map(len);
        }
        // SAFETY: the zeros are written within the new region.
        unsafe {
            // A fresh page that is read before it is written faults twice, and stops every core.
            let region = std::hint::black_box(Heap.alloc(layout));
            if !region.is_null() {
                region.write_bytes(0, layout.size());
            }
            region
        }
    }

    unsafe fn realloc(&self, region: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises a live region of `layout`, and a valid `size`.
        unsafe {
            let new_layout = Layout::from_size_align_unchecked(size, layout.align());
            match (mapped_len(layout), mapped_len(new_layout)) {
                (None, None) => Heap.realloc(region, layout, size),
                (Some(len), Some(new_len)) => remap(region, len, new_len),
                _ => {
                    let copy = self.alloc(new_layout);
                    if !copy.is_null() {
                        copy.copy_from_nonoverlapping(region, layout.size().min(size));
                        self.dealloc(region, layout);
                    }
                    copy
                }
            }
        }
    }

    unsafe fn dealloc(&self, region: *mut u8, layout: Layout) {
        // SAFETY: the caller promises a live region of `layout`.
        unsafe {
            match mapped_len(layout) {
                Some(len) => _ = libc::munmap(region.cast(), len),
                None => Heap.dealloc(region, layout),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_keeps_its_contents_as_it_grows_and_shrinks() {
        let mut table: Vec<u32> = Vec::new();
        for number in 0..3_000_000 {
            table.push(number);
        }
        for len in [3_000_000, 1_000_001, 1000] {
            table.truncate(len as usize);
            table.shrink_to_fit();
            assert!(table.iter().copied().eq(0..len));
            let is_large = size_of_val(&table[..]) >= HUGE_PAGE;
            assert!(!is_large || table.as_ptr().addr().is_multiple_of(HUGE_PAGE));
        }
    }
}
