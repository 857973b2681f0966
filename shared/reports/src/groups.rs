//! Joins in bounded memory: what was pushed under one key comes back together.

use anyhow::Result;
use seine_archive::Sorter;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn each_group<T: Serialize + DeserializeOwned>(
    sorter: Sorter<T>,
    mut each: impl FnMut(String, Vec<T>) -> Result<()>,
) -> Result<()> {
    let mut group: Option<(String, Vec<T>)> = None;
    for entry in sorter.sorted()? {
        let (key, value) = entry?;
        if let Some((key, values)) = group.take_if(|(open, _)| *open != key) {
            each(key, values)?;
        }
        group.get_or_insert((key, Vec::new())).1.push(value);
    }
    group.map_or(Ok(()), |(key, values)| each(key, values))
}
