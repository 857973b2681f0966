//! The politeness stage, as a program.

fn main() -> std::process::ExitCode {
    seine::run_stage(seine_politeness::run)
}
