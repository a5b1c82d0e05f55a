mod cron;
mod model;
mod tools;

fn main() {}
