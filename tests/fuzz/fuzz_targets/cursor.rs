#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = interlog_store::embedded::fuzz::cursor(bytes));
