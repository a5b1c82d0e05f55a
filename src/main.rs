mod cron;
mod language;
mod model;
mod tools;

fn main() {}
