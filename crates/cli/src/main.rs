//! The `interlog` binary.

fn main() -> std::process::ExitCode {
    interlog::main()
}
