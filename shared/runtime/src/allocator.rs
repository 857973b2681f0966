//! The memory allocator. It is named here so that every binary has it.

use mimalloc::sys::mi_option_purge_delay;

/// mimalloc waits four times this long before it gives free memory back. A busy stage has used its buffers again by then,
/// whereas with the default of a second each stage keeps the memory of its largest batches.
const PURGE_DELAY_MS: std::ffi::c_long = 25;

/// A page means hundreds of small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub(crate) fn give_free_memory_back_soon() {
    mimalloc::option_set(mi_option_purge_delay, PURGE_DELAY_MS);
}
