//! The commands of `hermes` that belong to no other subject.

mod chat;
mod chinese;
mod doctor;
mod first_run;
mod gateway;
mod general;
mod platform_names;
mod profiles;
mod qr_login;
mod setup;
mod system_service;
