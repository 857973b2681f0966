//! The scheduler stage, as a program.

fn main() -> std::process::ExitCode {
    seine::run_stage(seine_scheduler::run)
}
