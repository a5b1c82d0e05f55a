pub mod fakes;
pub mod service;
