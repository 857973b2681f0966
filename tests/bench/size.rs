//! With the argument `tiny`, a benchmark runs in seconds and in a debug build. That only shows that it still works, so
//! its results are checked but its bounds on time and memory are not.

pub fn is_tiny() -> bool {
    std::env::args().any(|argument| argument == "tiny")
}

pub fn full_or_tiny<T>(full: T, tiny: T) -> T {
    if is_tiny() { tiny } else { full }
}

/// The benchmark's arguments, without `tiny`.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "tiny").collect()
}

#[track_caller]
pub fn check_bound(holds: bool, complaint: &str) {
    assert!(holds || is_tiny(), "{complaint}");
}
