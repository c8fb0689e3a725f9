//! What every store must do. A store's tests implement [`Harness`] and call [`contract!`].

pub mod access;
pub mod channels;
pub mod extracts;
pub mod feed;
pub mod lists;
pub mod policies;
pub mod sample;
pub mod sessions;

use crate::Token;
use crate::backend::{Backend, Operations};

/// The storage of one test, empty at first.
pub trait Harness: Default {
    type Store: Backend;

    async fn open(&self) -> Self::Store;

    /// As an operator would, beside the running store.
    async fn add_token(&self, token: Token);

    async fn reopen(&self, store: Self::Store) -> Self::Store {
        store.close().await.unwrap();
        self.open().await
    }
}

/// Makes a test of each part of the contract, for a [`Harness`].
macro_rules! contract {
    ($harness:ty $(, #[$attribute:meta])?) => {
        $crate::contract::contract! { $harness, [$(#[$attribute])?]:
            sessions::events_come_back_as_they_went_in
            sessions::a_stale_write_conflicts_and_spares_its_group
            sessions::a_tombstone_hides_its_session_before_any_purge
            sessions::prepared_writes_are_joined_and_checked
            sessions::of_racing_writes_one_is_stored
            sessions::reads_keep_to_their_range_and_budget
            sessions::an_erased_session_is_gone_for_good
            sessions::erasure_spares_a_session_that_moved_on
            sessions::a_read_that_races_an_erasure_is_whole_or_refused
            sessions::a_closed_store_takes_no_writes
            lists::sessions_are_listed_in_pages
            lists::children_follow_their_parent
            lists::waiting_parts_are_listed_oldest_first
            lists::a_prefix_finds_its_parts_among_thousands
            lists::answers_are_listed_newest_first
            lists::gathering_gives_whole_events_within_its_budget
            lists::each_session_has_its_earliest_deadline
            lists::an_erased_session_leaves_every_list
            extracts::an_extract_is_kept_until_a_purge_reaches_its_session
            feed::the_feed_resumes_from_any_position
            feed::the_head_is_never_inside_a_commit
            feed::erasure_leaves_a_tombstone_and_moves_no_position
            feed::checkpoints_are_kept_until_forgotten
            access::a_new_token_shows_at_once
            access::a_change_of_tokens_is_recorded_and_a_refusal_is_not
            access::the_latest_import_marks_a_session
            channels::one_notifier_holds_a_channel_and_the_next_gets_its_state
            policies::versions_follow_on_and_are_all_kept
        }
    };
    ($harness:ty, $attributes:tt: $($module:ident::$test:ident)+) => {
        $($crate::contract::contract! { @one $harness, $attributes, $module::$test })+
    };
    (@one $harness:ty, [$(#[$attribute:meta])?], $module:ident::$test:ident) => {
        #[tokio::test]
        $(#[$attribute])?
        async fn $test() {
            $crate::contract::$module::$test(<$harness>::default()).await;
        }
    };
}

pub(crate) use contract;
