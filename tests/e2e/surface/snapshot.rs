//! Reading, writing and comparing the snapshots in `tests/surface`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

pub type Lines = BTreeSet<String>;
/// The lines of each part, by the name of its file without `.txt`.
pub type Parts = BTreeMap<&'static str, Lines>;

/// Stands between something that a request holds and the list of what it must have.
///
/// This is the one kind of line where an addition breaks a client, so the list may only shrink.
pub const REQUIRES_AT_MOST: &str = " requires at most:";

/// Released values that stood for a wrong result, and so are no longer written. They are still read.
const CORRECTED: [&str; 1] = [
    // A bare 403 was taken for a bot wall, and blocked its domain for every job.
    "seine.outcomes.<job> .attempts[].answer.response.wall = unknown",
];

/// The starts of released Redis records that are no longer written. Stored ones are migrated, which `fixtures` tests.
const MIGRATED: [&str; 1] = [
    // A reservation for each lease made one slot see every visit.
    "seine:{jobs}:budget:<job> ",
];

fn may_go(line: &str) -> bool {
    CORRECTED.contains(&line) || MIGRATED.iter().any(|start| line.starts_with(start))
}

pub fn root() -> PathBuf {
    super::in_project("tests/surface")
}

/// The lines of a part in each release that has it, by the release's version.
pub fn released(part: &str) -> BTreeMap<String, Lines> {
    let mut releases = BTreeMap::new();
    for folder in fs::read_dir(root()).unwrap() {
        let folder = folder.unwrap();
        let file = folder.path().join(format!("{part}.txt"));
        if file.exists() {
            let lines = fs::read_to_string(file).unwrap().lines().map(str::to_owned).collect();
            releases.insert(folder.file_name().into_string().unwrap(), lines);
        }
    }
    releases
}

/// Fails with every released line that `parts` lacks.
pub fn check(parts: &Parts) {
    let mut losses = Vec::new();
    for (part, current) in parts {
        let releases = released(part);
        assert!(!releases.is_empty(), "no release has {part}.txt");
        for (version, lines) in releases {
            assert!(!lines.is_empty(), "{version}/{part}.txt is empty, and so guards nothing");
            for line in missing(&lines, current).into_iter().filter(|line| !may_go(line)) {
                losses.push(format!("{version}/{part}.txt: {line}"));
            }
        }
    }
    assert!(losses.is_empty(), "these were released, and no longer hold:\n{}", losses.join("\n"));
}

pub fn assert_same(first: &Parts, second: &Parts) {
    let mut unsteady = Vec::new();
    for (part, lines) in first {
        for line in lines.symmetric_difference(&second[part]) {
            unsteady.push(format!("{part}: {line}"));
        }
    }
    assert!(unsteady.is_empty(), "these were gathered in only one of two runs:\n{}", unsteady.join("\n"));
}

pub fn write(folder: &Path, parts: &Parts) {
    for (part, lines) in parts {
        assert!(!lines.is_empty(), "nothing was gathered for {part}");
    }
    fs::create_dir_all(folder).unwrap();
    for (part, lines) in parts {
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        fs::write(folder.join(format!("{part}.txt")), text).unwrap();
    }
}

fn missing<'a>(released: &'a Lines, current: &Lines) -> Vec<&'a str> {
    released.iter().filter(|line| !still_holds(line, current)).map(String::as_str).collect()
}

fn still_holds(released: &str, current: &Lines) -> bool {
    let Some((subject, allowed)) = released.split_once(REQUIRES_AT_MOST) else {
        return current.contains(released);
    };
    let allowed: Vec<&str> = allowed.split_whitespace().collect();
    let start = format!("{subject}{REQUIRES_AT_MOST}");
    let mut lists = current.iter().filter_map(|line| line.strip_prefix(&start));
    lists.any(|required| required.split_whitespace().all(|name| allowed.contains(&name)))
}

mod tests {
    use super::*;

    fn lines(lines: &[&str]) -> Lines {
        lines.iter().map(|&line| line.to_owned()).collect()
    }

    #[test]
    fn an_addition_passes_and_a_removal_is_named() {
        let released = lines(&["seine crawl --delay", "seine crawl --scope"]);
        let grown = lines(&["seine crawl --delay", "seine crawl --render", "seine crawl --scope"]);
        let renamed = lines(&["seine crawl --delay-ms", "seine crawl --scope"]);
        assert!(missing(&released, &grown).is_empty());
        assert_eq!(missing(&released, &renamed), ["seine crawl --delay"]);
    }

    #[test]
    fn a_request_may_require_less_but_not_more() {
        let released = lines(&["schema Urls requires at most: urls"]);
        assert!(missing(&released, &released).is_empty());
        assert!(missing(&released, &lines(&["schema Urls requires at most:"])).is_empty());
        assert_eq!(missing(&released, &lines(&["schema Urls requires at most: owner urls"])).len(), 1);
        assert_eq!(missing(&released, &lines(&["schema Other requires at most:"])).len(), 1);
    }

    #[test]
    #[should_panic(expected = "0.1.0/flags.txt: seine crawl --delay takes a value")]
    fn the_gate_fails_when_a_released_flag_is_gone() {
        let mut flags: Lines = released("flags").into_values().flatten().collect();
        flags.remove("seine crawl --delay takes a value");
        check(&Parts::from([("flags", flags)]));
    }
}
