//! A bound on each guest's streams, since all guests share an account. One with no stream takes no memory.

use std::collections::HashMap;
use std::sync::Arc;

use interlog_core::Principal;
use interlog_core::access::Credential;
use interlog_core::model::Result;
use parking_lot::Mutex;

use super::{Account, Limit};

const EACH: usize = 32;

/// By person.
#[derive(Default)]
pub(super) struct Seats(Mutex<HashMap<String, usize>>);

pub(super) struct Seat(Arc<Seats>, String);

impl Seats {
    /// Only a guest needs one.
    pub fn take(self: &Arc<Self>, caller: &Principal, account: &Account) -> Result<Option<Seat>> {
        let Credential::Guest(person) = &caller.credential else { return Ok(None) };
        let mut seats = self.0.lock();
        let taken = seats.entry(person.clone()).or_default();
        if *taken == EACH {
            return Err(account.refuse(
                Limit::Streams,
                format!("a guest may have {EACH} open streams and waits; close one"),
            ));
        }
        *taken += 1;
        Ok(Some(Seat(self.clone(), person.clone())))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut seats = self.0.0.lock();
        match seats.get_mut(&self.1) {
            Some(taken @ 2..) => *taken -= 1,
            _ => drop(seats.remove(&self.1)),
        }
    }
}
