//! The parser stage, as a program.

fn main() -> std::process::ExitCode {
    seine_pdf::become_reader_if_asked();
    seine::run_stage(seine_parser::run)
}
