//! What is the same on WhatsApp whether it is reached by the Cloud API or as a linked device.

pub mod markup;
pub mod reactions;
