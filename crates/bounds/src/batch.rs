//! Under load, takes each stage of a call for many calls in a row.
//!
//! One call's way through Weir and the kernel is more code than a core's caches hold. Calls that go through a stage
//! together find it cached.

use crate::{Bounds, Limit};

/// With no more requests under way than this, waiting for the others costs more than it saves.
const FEW_REQUESTS: usize = 4;
/// A larger message had better go on while its own bytes are cached.
const SMALL: usize = 16 << 10;

/// Whether a request waits for others at the end of each stage.
#[derive(Clone, Copy)]
pub struct Batch {
    has_others: bool,
}

impl Batch {
    pub fn under(bounds: &Bounds) -> Self {
        Self { has_others: bounds[Limit::Requests].used() > FEW_REQUESTS }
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
        assert_eq!(stages(FEW_REQUESTS + 1, SMALL).await, [1, 1, 2, 2]);
        assert_eq!(stages(FEW_REQUESTS, SMALL).await, [1, 2, 1, 2]);
        assert_eq!(stages(FEW_REQUESTS + 1, SMALL + 1).await, [1, 2, 1, 2]);
    }
}
