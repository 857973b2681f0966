//! Finding Chromium, and saying what to mend when it does not start.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::RendererSettings;

/// Debian's program. The one on its PATH is a script that stays in between.
const DEBIAN_PATH: &str = "/usr/lib/chromium/chromium-headless-shell";
const NAMES: [&str; 2] = ["chromium-headless-shell", "chrome-headless-shell"];
const HOW_TO_INSTALL: &str = "Install Chromium's headless shell, as with `apt install chromium-headless-shell` or \
    `ops/install --browser` in Seine's source, or name yours in the setting renderer.browser";

pub fn find(settings: &RendererSettings) -> Result<PathBuf> {
    let on_path = |name: &PathBuf| {
        let folders = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&folders).map(|folder| folder.join(name)).find(|file| file.is_file())
    };
    let found = if let Some(named) = &settings.browser {
        let found = if named.is_file() { Some(named.clone()) } else { on_path(named) };
        found.with_context(|| format!("there is no browser at {}. {HOW_TO_INSTALL}", named.display()))?
    } else {
        ensure!(
            cfg!(target_os = "linux"),
            "rendering and audits work only on Linux: use the image of docker-compose.yml"
        );
        let mut candidates = [DEBIAN_PATH].iter().chain(&NAMES).map(PathBuf::from);
        candidates
            .find_map(|name| on_path(&name))
            .with_context(|| format!("no browser is installed. {HOW_TO_INSTALL}"))?
    };
    Ok(std::path::absolute(found)?)
}

/// `output` is what the browser has written before it ended.
pub fn explain_failed_start(program: &std::path::Path, output: &str, has_sandbox: bool) -> String {
    let lines = || output.lines().filter(|line| !line.trim().is_empty());
    let cause = lines().find(|line| line.contains("FATAL")).or(lines().next_back()).unwrap_or("it has said nothing");
    let cause = &cause[..cause.floor_char_boundary(300)];
    let is_about_sandbox = ["sandbox", "namespace", "zygote"].iter().any(|word| cause.to_lowercase().contains(word));
    if has_sandbox && is_about_sandbox {
        return format!(
            "Chromium cannot use its sandbox here ({cause}). It needs user namespaces, which Docker allows with the \
             profile ops/docker/renderer-seccomp.json. To run sites' scripts without the sandbox, set renderer.sandbox \
             to false, as with SEINE_RENDERER__SANDBOX=false"
        );
    }
    format!("the browser {} does not start: {cause}. Any user must be able to run it", program.display())
}
