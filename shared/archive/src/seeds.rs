//! A job's seeds: one file of those that it started with, and one for each later addition.

use anyhow::Result;
use bytes::Bytes;
use seine_model::job::JobId;
use seine_model::url::Seed;

use crate::{Archive, boxed, paths};

/// A file of seeds that were added to a job.
pub struct AddedSeeds {
    path: String,
}

impl Archive {
    #[boxed]
    pub async fn add_seeds(&self, job: &JobId, seeds: &[Seed]) -> Result<AddedSeeds> {
        let path = paths::added_seeds(job, &paths::new_stem());
        self.put_seeds(&path, seeds).await?;
        Ok(AddedSeeds { path })
    }

    /// Empties the file of seeds that the job did not take after all.
    pub async fn withdraw_seeds(&self, added: AddedSeeds) -> Result<()> {
        self.put_seeds(&added.path, &[]).await
    }

    pub(crate) async fn put_seeds(&self, path: &str, seeds: &[Seed]) -> Result<()> {
        self.store.put(path, encode(seeds)).await
    }

    /// The seeds that the job started with.
    #[boxed]
    pub async fn first_seeds(&self, job: &JobId) -> Result<Vec<Seed>> {
        self.read_seeds(vec![paths::in_job(job, paths::SEEDS)]).await
    }

    /// The seeds that the job started with, and then those that were added.
    #[boxed]
    pub async fn seeds(&self, job: &JobId) -> Result<Vec<Seed>> {
        let mut files = vec![paths::in_job(job, paths::SEEDS)];
        files.extend(self.store.files_in(&paths::in_job(job, paths::ADDED_SEEDS)).await?);
        self.read_seeds(files).await
    }

    async fn read_seeds(&self, files: Vec<String>) -> Result<Vec<Seed>> {
        let mut seeds = Vec::new();
        for path in files {
            if let Some(file) = self.store.get(&path).await? {
                decode_into(&mut seeds, &file);
            }
        }
        Ok(seeds)
    }
}

fn encode(seeds: &[Seed]) -> Bytes {
    seeds.iter().map(|seed| format!("{seed}\n")).collect::<String>().into()
}

fn decode_into(seeds: &mut Vec<Seed>, file: &[u8]) {
    seeds.extend(String::from_utf8_lossy(file).lines().filter_map(Seed::from_stored));
}
