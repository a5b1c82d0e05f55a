//! The business account, its ids, and what a test can change about it.

use hermes_test_world::service::PEOPLE;

pub(crate) const PHONE_NUMBER_ID: &str = "106540352242922";
pub(crate) const APP_ID: &str = "670843887433847";
pub(crate) const WABA_ID: &str = "102290129340398";
pub(crate) const ACCESS_TOKEN: &str = "EAAJBsystemusertoken";
pub const APP_SECRET: &str = "00112233445566778899aabbccddeeff";
pub const VERIFY_TOKEN: &str = "made-up-verify-token";

#[derive(Default)]
pub struct Account {
    /// People have taken usernames, so their messages come without their numbers.
    pub hides_numbers: bool,
    /// The app has no webhook, and the account is subscribed to no app.
    pub lacks_subscriptions: bool,
    /// Messages are refused as too late, until a person writes again.
    pub is_window_closed: bool,
    /// The type and the bytes of each uploaded file, whose id is its index.
    pub(crate) uploads: Vec<(String, Vec<u8>)>,
}

pub(crate) fn number_of(person: &str) -> String {
    format!("1555020000{}", PEOPLE.iter().position(|name| *name == person).unwrap_or(9))
}

pub fn scoped_id_of(person: &str) -> String {
    format!("US.13491208{}", number_of(person).chars().rev().collect::<String>())
}

pub(crate) fn incoming_id(number: u64) -> String {
    format!("wamid.in{number}")
}

pub(crate) fn outgoing_id(number: usize) -> String {
    format!("wamid.out{number}")
}
