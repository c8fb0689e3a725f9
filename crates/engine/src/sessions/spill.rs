//! The states of sessions that are in use and do not fit in memory. Reading one back costs the same however long its
//! session is, where a replay would not.
//!
//! They are written round a nameless temporary file, the newest over the oldest. Any may be lost: the log has it all.

use std::fs::File;
use std::hash::BuildHasher;
use std::io;
use std::os::unix::fs::FileExt;

use foldhash::HashMap;
use foldhash::quality::RandomState;

pub(super) struct Spill {
    file: Option<File>,
    capacity: u64,
    /// How many bytes have ever been written or passed over.
    head: u64,
    /// By the hash of the session's name. Whoever reads a state checks whose it is.
    slots: HashMap<u64, Slot>,
    names: RandomState,
    has_warned: bool,
}

struct Slot {
    start: u64,
    length: u32,
    checksum: u32,
}

impl Spill {
    pub fn new(capacity: u64) -> Self {
        let (slots, names) = Default::default();
        Self { file: None, capacity, head: 0, slots, names, has_warned: false }
    }

    pub fn put(&mut self, session: &str, state: &[u8]) {
        if let Err(error) = self.write(self.names.hash_one(session), state)
            && !std::mem::replace(&mut self.has_warned, true)
        {
            tracing::warn!(%error, "cannot use the temporary folder, so sessions past --cache-bytes are slow to load");
        }
    }

    pub fn take(&mut self, session: &str) -> Option<Vec<u8>> {
        let slot = self.slots.remove(&self.names.hash_one(session))?;
        let mut state = vec![0; slot.length as usize];
        self.file
            .as_ref()
            .filter(|_| self.head - slot.start <= self.capacity)?
            .read_exact_at(&mut state, slot.start % self.capacity)
            .ok()?;
        (crc32fast::hash(&state) == slot.checksum).then_some(state)
    }

    pub fn clear(&mut self) {
        self.slots.clear();
    }

    fn write(&mut self, name: u64, state: &[u8]) -> io::Result<()> {
        let Some(length) =
            u32::try_from(state.len()).ok().filter(|length| u64::from(*length) < self.capacity)
        else {
            return Ok(());
        };
        if self.head % self.capacity + u64::from(length) >= self.capacity {
            self.head = self.head.next_multiple_of(self.capacity);
            self.slots.retain(|_, slot| self.head - slot.start <= self.capacity);
        }
        let (start, file) = (self.head, self.file.take().map_or_else(tempfile::tempfile, Ok)?);
        self.head += u64::from(length);
        self.file.insert(file).write_all_at(state, start % self.capacity)?;
        self.slots.insert(name, Slot { start, length, checksum: crc32fast::hash(state) });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_comes_back_once_unless_newer_ones_have_taken_its_place() {
        let mut spill = Spill::new(100);
        for number in 0..25 {
            spill.put(&number.to_string(), &[number; 30]);
        }
        let kept: Vec<_> =
            (0..25).filter_map(|number| Some((number, spill.take(&number.to_string())?))).collect();
        assert_eq!(kept, [22, 23, 24].map(|number| (number, vec![number; 30])));
        assert_eq!(spill.take("24"), None);
        assert!(spill.file.unwrap().metadata().unwrap().len() <= 100);
    }
}
