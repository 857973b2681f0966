#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| seine_fuzz::copy(data));
