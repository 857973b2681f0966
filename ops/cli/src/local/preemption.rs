//! The children of a folder share a few cores, and wake each other for every message.
//!
//! Under `SCHED_BATCH`, one that is woken waits until the one at work has had its turn. It then finds a larger batch,
//! and the other keeps its caches. On two cores that saves about 5% of a crawl's CPU.

/// For this process, and the program that it becomes. A policy that the user has chosen stays, and a refusal is harmless.
#[expect(unsafe_code, reason = "rustix lacks the call, and `thread-priority` also resets the niceness")]
pub fn use_batch_scheduling() {
    // SAFETY: `sched_param` holds only integers, and is only read during the call.
    unsafe {
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
            libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
        }
    }
}
