#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    interlog_store::embedded::fuzz::cursor(bytes);
});
