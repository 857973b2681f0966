//! The fetcher stage, as a program.

fn main() -> std::process::ExitCode {
    seine::run_stage(seine_fetcher::run)
}
