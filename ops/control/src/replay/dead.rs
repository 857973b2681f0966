//! Another try for a job's dead letters.

use std::collections::HashSet;

use seine_model::job::JobStatus;
use seine_model::topology::{LINKS, SEEDS};

use super::{Replay, Replayed};
use crate::{Control, Result, words};

const MAX_SHOWN: usize = 10;

impl Replay {
    pub(super) async fn dead(&self, mut job: JobStatus) -> Result<Replayed> {
        let Control { bus, frontier, .. } = &self.control;
        let id = &job.id;
        let letters = bus.dead_letters(id).await?;
        if letters.is_empty() {
            return Ok(self.replayed(id, true, vec![format!("Job {id} has no dead letters.")]));
        }
        let admits_links = self.pause_and_drain(id).await?;
        let mut requeued = HashSet::new();
        let mut links_are_missed = false;
        for letter in &letters {
            // An ended job would drop these unread, and `replay links` finds them again in the archive.
            if !admits_links && [LINKS.name, SEEDS.name].contains(&letter.stream) {
                links_are_missed = true;
            } else if requeued.insert(letter.original()) {
                bus.requeue(id, letter).await?;
            }
            frontier.count_dead_letter(id, &letter.name, false).await?;
            bus.discard(letter).await?;
            self.progress.advance();
        }
        self.control.drain(id).await?;

        let left = bus.dead_letters(id).await?;
        if job.state.has_ended() {
            let archive = self.control.archive().await?;
            job.counts.dead = left.len() as u64;
            archive.save_status(&job).await?;
            if left.is_empty() {
                archive.clear_offloaded_bodies(id).await?;
            }
        }
        let retried = words::count(letters.len() as u64, "dead letter");
        let mut summary = vec![format!("Retried {retried} of job {id}; {} left.", left.len())];
        for letter in left.iter().take(MAX_SHOWN) {
            summary.push(format!("  {}: {}", letter.name, letter.cause));
        }
        if links_are_missed || job.state.has_ended() {
            summary.push("An ended job admits no links. `seine replay links` crawls any that it missed.".to_owned());
        }
        Ok(self.replayed(id, left.is_empty() && !links_are_missed, summary))
    }
}
