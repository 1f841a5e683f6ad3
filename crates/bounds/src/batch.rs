//! Under load, takes each stage of a call for many calls in a row.
//!
//! One call's way through Weir and the kernel is more code than a core's caches hold. Calls that go through a stage
//! together find it cached.

use std::cell::Cell;

use crate::{Bounds, Limit};

/// With no more requests under way than this on average, waiting for the others costs more than it saves.
const FEW_REQUESTS: usize = 8;
/// A larger message had better go on while its own bytes are cached.
const SMALL: usize = 16 << 10;

/// The average is over about so many looks. Batches come in waves, and the first of a wave sees few others.
const LOOKS: usize = 64;

thread_local! {
    /// The moving average of requests under way, times [`LOOKS`].
    static LOAD: Cell<usize> = const { Cell::new(0) };
}

/// Whether a request waits for others at the end of each stage.
#[derive(Clone, Copy)]
pub struct Batch {
    has_others: bool,
}

impl Batch {
    pub fn under(bounds: &Bounds) -> Self {
        LOAD.set(LOAD.get() - LOAD.get() / LOOKS + bounds[Limit::Requests].used());
        Self { has_others: LOAD.get() / LOOKS > FEW_REQUESTS }
    }

    /// Lets the requests that can run now have their turn. It waits for nothing that is yet to arrive.
    pub async fn end_stage(self, message_size: usize) {
        if self.has_others && message_size <= SMALL {
            tokio::task::yield_now().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    /// The order in which two requests go through two stages.
    async fn stages(under_way: usize, size: usize) -> Vec<u8> {
        let (bounds, order) = (Bounds::default(), Mutex::new(Vec::new()));
        let _requests = bounds[Limit::Requests].take(under_way).unwrap();
        for _ in 0..10 * LOOKS {
            Batch::under(&bounds);
        }
        let request = async || {
            order.lock().unwrap().push(1);
            Batch::under(&bounds).end_stage(size).await;
            order.lock().unwrap().push(2);
        };
        tokio::join!(request(), request());
        order.into_inner().unwrap()
    }

    #[tokio::test]
    async fn only_small_messages_under_load_wait_for_each_other() {
        assert_eq!(stages(2 * FEW_REQUESTS, SMALL).await, [1, 1, 2, 2]);
        assert_eq!(stages(FEW_REQUESTS / 2, SMALL).await, [1, 2, 1, 2]);
        assert_eq!(stages(2 * FEW_REQUESTS, SMALL + 1).await, [1, 2, 1, 2]);
    }
}
