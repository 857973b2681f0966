//! Putting a script's text together from the prelude, the libraries that it uses, and its own file.

const PRELUDE: &str = include_str!("../../lua/prelude.lua");

macro_rules! libraries {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../lua/lib/", $name, ".lua")))),+]
    };
}

/// Each library's name and text.
const LIBRARIES: &[(&str, &str)] = libraries![
    "adaptive_delay",
    "admission",
    "allowance",
    "backlog",
    "bloom",
    "bulk",
    "cookies",
    "domains",
    "entries",
    "events",
    "findings",
    "host_signals",
    "isolation",
    "jobs",
    "large_robots",
    "leases",
    "missed",
    "origins",
    "page_blocks",
    "pick",
    "queues",
    "records",
    "refill_check",
    "release",
    "retries",
    "robots",
    "robots_results",
    "rollbacks",
    "seen_marks",
    "shapes",
    "silent_hosts",
    "stalled",
    "timers",
    "trap_limits",
    "turns",
];

pub(super) fn assemble(script: &'static str) -> String {
    let mut source = PRELUDE.to_owned();
    add_libraries(script, &mut source, &mut Vec::new());
    source.push_str(&format!("return reply((function()\n{script}end)())\n"));
    source
}

/// Appends each library that `file` uses, once, and after those that it uses in turn.
fn add_libraries(file: &'static str, source: &mut String, added: &mut Vec<&'static str>) {
    let used = file.lines().filter_map(|line| line.strip_prefix("-- Uses: "));
    for name in used.flat_map(|names| names.split(", ")) {
        if added.contains(&name) {
            continue;
        }
        added.push(name);
        match LIBRARIES.iter().find(|(known, _)| *known == name) {
            Some((_, library)) => {
                add_libraries(library, source, added);
                source.push_str(&format!("local {name} = {{}}\ndo\n{library}end\n"));
            }
            None => source.push_str(&format!("error('the library {name} is not listed in source.rs')\n")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_library_is_listed() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/lua/lib")).unwrap();
        let mut found: Vec<String> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        found.sort();
        let listed: Vec<String> = LIBRARIES.iter().map(|(name, _)| format!("{name}.lua")).collect();
        assert_eq!(found, listed);
    }

    #[test]
    fn a_script_gets_only_the_libraries_that_it_needs() {
        let source = assemble("-- Uses: stalled, isolation\n");
        let declared = |name: &str| source.find(&format!("local {name} = {{}}\ndo\n"));
        assert!(declared("isolation").unwrap() < declared("stalled").unwrap());
        assert_eq!(source.matches("local isolation = {}").count(), 1);
        assert_eq!(declared("bloom"), None);
    }
}
