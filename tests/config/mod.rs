//! How settings are read, changed and reloaded.

mod command;
mod loading;
mod postgres;
mod proxies;
mod python_settings;
mod reload;
