//! Whether a page that looks like part of a trap has shown anything new.
//!
//! The job's filter remembers *marks*, which are names made from the page's fingerprint. They are stored, so their texts
//! must not change.

use seine_model::job::JobOptions;
use seine_model::message::LinkGroup;

use super::url_parts::UrlParts;
use super::{calendar, session};
use crate::ignored_parameters;

/// A path that is deeper repeats itself within this many folders too.
const MAX_ANCESTORS: usize = 16;

/// The default is for a page without a fingerprint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Novelty {
    pub(super) content: Content,
    /// It links into folders below its own, and has text.
    pub(super) has_subfolders_and_text: bool,
    /// A page in a folder above it has the same text.
    pub(super) has_ancestors_text: bool,
    /// A page in a folder above it has the same relative links into subfolders.
    pub(super) has_ancestors_subfolders: bool,
}

/// What a page has that no earlier one of its shape had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Content {
    /// Nothing, or there was no earlier page to compare with.
    #[default]
    Seen,
    /// Numbers, or a few words.
    NewDetails,
    NewText,
}

/// What to ask the job's filter about one page.
pub struct Marks {
    shape: String,
    details: String,
    phrases: Vec<String>,
    has_subfolders_and_text: bool,
    /// Its text and its subfolders, under its own folder.
    for_descendants: Vec<String>,
    ancestors_texts: Vec<String>,
    ancestors_subfolders: Vec<String>,
}

impl Novelty {
    /// As if the group's page were the same as one above it, where it has subfolders.
    pub fn of_a_copy(group: &LinkGroup) -> Self {
        let has_subfolders = group.fingerprint.as_ref().is_some_and(|fingerprint| fingerprint.subfolders.is_some());
        Self { has_ancestors_text: has_subfolders, has_ancestors_subfolders: has_subfolders, ..Self::default() }
    }
}

impl Marks {
    /// `None` if the group's page has no fingerprint.
    pub fn of(group: &LinkGroup, options: &JobOptions) -> Option<Self> {
        let fingerprint = group.fingerprint.as_deref()?;
        let url = ignored_parameters::key(group.lineage.source_url.as_deref()?, &options.ignore_params);
        let UrlParts { origin, path, .. } = UrlParts::of(&url);
        let shape = session::shape(&url).or_else(|| calendar::shape(&url)).unwrap_or_else(|| origin.to_owned());
        let mut marks = Self {
            shape: format!("shape {shape}"),
            details: format!("details {shape} {}", fingerprint.details),
            phrases: Vec::new(),
            has_subfolders_and_text: fingerprint.subfolders.is_some() && fingerprint.text.is_some(),
            for_descendants: Vec::new(),
            ancestors_texts: Vec::new(),
            ancestors_subfolders: Vec::new(),
        };
        for (number, hash) in fingerprint.phrases.iter().enumerate() {
            marks.phrases.push(format!("phrase {shape} {number} {hash}"));
        }

        let Some(subfolders) = fingerprint.subfolders else { return Some(marks) };
        for (levels_up, (slash, _)) in path.rmatch_indices('/').take(1 + MAX_ANCESTORS).enumerate() {
            let folder = &url[..=origin.len() + slash];
            let of_subfolders = format!("subfolders {folder} {subfolders}");
            let of_text = fingerprint.text.map(|text| format!("text {folder} {text}"));
            if levels_up == 0 {
                marks.for_descendants.push(of_subfolders);
                marks.for_descendants.extend(of_text);
            } else {
                marks.ancestors_subfolders.push(of_subfolders);
                marks.ancestors_texts.extend(of_text);
            }
        }
        Some(marks)
    }

    /// The marks that this page leaves.
    pub fn own(&self) -> impl Iterator<Item = &String> {
        [&self.shape, &self.details].into_iter().chain(&self.phrases).chain(&self.for_descendants)
    }

    /// The marks that are only looked for.
    pub fn of_ancestors(&self) -> impl Iterator<Item = &String> {
        self.ancestors_texts.iter().chain(&self.ancestors_subfolders)
    }

    /// `is_known` says whether another page had left a mark before this one did.
    pub fn novelty(&self, is_known: impl Fn(&String) -> bool) -> Novelty {
        let content = if !is_known(&self.shape) || is_known(&self.details) {
            Content::Seen
        } else if self.phrases.iter().all(&is_known) {
            Content::NewDetails
        } else {
            Content::NewText
        };
        Novelty {
            content,
            has_subfolders_and_text: self.has_subfolders_and_text,
            has_ancestors_text: self.ancestors_texts.iter().any(&is_known),
            has_ancestors_subfolders: self.ancestors_subfolders.iter().any(&is_known),
        }
    }
}
