//! What the heading of a column says about its cells.

/// Headings of a column of seeds, best first within each list.
const URL_HEADINGS: &[&str] = &["url", "urls", "seed", "seeds", "address", "website"];
const LINK_HEADINGS: &[&str] = &["page url", "uri", "uris", "link", "links", "href", "loc", "page", "pages"];
const HOST_HEADINGS: &[&str] = &["domain", "host", "site", "domains", "hosts", "sites", "hostname", "websites"];

/// What the file is a list of. It decides between columns such as `domain` and `link`.
#[derive(Clone, Copy)]
pub enum Listed {
    Pages,
    Hosts,
}

/// The columns whose headings speak of seeds, best first. `URL` is better than `Image URL`, which only has the word.
pub fn seed_columns(headings: &[String], listed: Listed) -> Vec<usize> {
    let names = match listed {
        Listed::Pages => [URL_HEADINGS, LINK_HEADINGS, HOST_HEADINGS].concat(),
        Listed::Hosts => [URL_HEADINGS, HOST_HEADINGS, LINK_HEADINGS].concat(),
    };
    let mut ranked = Vec::new();
    for (column, heading) in headings.iter().enumerate() {
        let words = words(heading);
        let whole = words.join(" ");
        if let Some(rank) = names.iter().position(|name| *name == whole) {
            ranked.push((rank, column));
        } else if let Some(rank) = names.iter().position(|name| words.iter().any(|word| word == name)) {
            ranked.push((names.len() + rank, column));
        }
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, column)| column).collect()
}

/// Whether the whole cell is one of the usual headings of a column of seeds.
pub fn is_usual(cell: &str) -> bool {
    is_usual_name(&words(cell).join(" "))
}

/// Whether a line such as `URL` or `Start URL` is the heading of a plain list.
pub fn heads_a_list(line: &str) -> bool {
    match words(line).as_slice() {
        [last] | [_, last] => is_usual_name(last) && !line.contains(['.', '/']),
        _ => false,
    }
}

pub fn priority_column(headings: &[String]) -> Option<usize> {
    headings.iter().position(|heading| words(heading) == ["priority"])
}

fn is_usual_name(name: &str) -> bool {
    [URL_HEADINGS, LINK_HEADINGS, HOST_HEADINGS].iter().any(|names| names.contains(&name))
}

/// `Page URL`, `page_url` and `pageUrl` have the same words.
fn words(heading: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in heading.chars() {
        if !character.is_alphanumeric() || (follows_lower_case && character.is_uppercase()) {
            spaced.push(' ');
        }
        if character.is_alphanumeric() {
            spaced.extend(character.to_lowercase());
        }
        follows_lower_case = character.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
