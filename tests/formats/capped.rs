//! An allocator that refuses a huge request, which aborts the tests. A lazy system would grant it,
//! and hide that bad input can ask for gigabytes.

use std::alloc::{GlobalAlloc, Layout, System};

/// Enough for a table of 64 bytes for each id below the highest bound.
const CAP: usize = 256 << 20;

struct Capped;

#[global_allocator]
static ALLOCATOR: Capped = Capped;

// SAFETY: each request goes to the system's allocator as it is, or fails with a null pointer.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > CAP { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}
