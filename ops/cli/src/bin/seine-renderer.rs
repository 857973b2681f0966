//! The renderer stage, as a program.

fn main() -> std::process::ExitCode {
    seine_renderer::become_browser_if_asked();
    seine::run_stage(seine_renderer::run)
}
