//! Crashes, failing disks, jumping clocks, floods, oversized input and long use.

mod clock_jumps;
pub(crate) mod crashes;
mod damaged_rows;
mod disks;
mod floods;
mod limits;
mod soak;
