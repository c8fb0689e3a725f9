//! Exporters' named places in the feed. They cannot be derived, so they have a file of their own.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::folder::{Folder, JsonFile};
use crate::error::StoreResult;

const FILE: &str = "checkpoints.json";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Checkpoints {
    pub checkpoints: BTreeMap<String, u64>,
}

impl JsonFile for Checkpoints {}

impl Checkpoints {
    pub fn load(data: &Folder) -> StoreResult<Self> {
        data.read_dispensable(FILE, "forgets the place of every exporter")
    }

    pub fn save(&self, data: &Folder) -> StoreResult<()> {
        data.write_json(FILE, self)
    }

    pub fn set(&mut self, data: &Folder, name: String, position: Option<u64>) -> StoreResult<()> {
        let mut changed = self.clone();
        let before = match position {
            Some(position) => changed.checkpoints.insert(name, position),
            None => changed.checkpoints.remove(&name),
        };
        if before != position {
            changed.save(data)?;
            *self = changed;
        }
        Ok(())
    }
}
