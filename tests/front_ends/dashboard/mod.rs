//! The dashboard. The tests in `in_browser` drive Chromium, and the others send what its script would.

mod in_browser;
mod qr_login;
mod screenshots;
mod secrets;
mod sign_in;
mod states;
