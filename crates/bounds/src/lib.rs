//! Limits, and the budgets and leases that enforce them. Internal to Weir.

mod batch;
mod budget;
mod buffer;
mod gate;
mod handles;
mod limit;
mod rate;
mod rates;
mod refusal;
mod seal;
mod set;
mod shares;
pub mod signature;

pub use batch::Batch;
pub use budget::{Budget, Lease, Reading};
pub use buffer::Buffer;
pub use gate::{Gate, Permit};
pub use handles::{Handle, Handles, HandlesBuilder, Reservation, UnknownHandle, Usage};
pub use limit::{Limit, Limits, Reach, Spec, Unit, library};
pub use rate::Rate;
pub use rates::{Rates, Spent};
pub use refusal::Refusal;
pub use seal::{Seal, random_id};
pub use set::Bounds;
pub use shares::{Share, Shares};
