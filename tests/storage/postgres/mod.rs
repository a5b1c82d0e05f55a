//! Moving to and from PostgreSQL, and what differs there for backups and profiles.

mod backups;
mod moves;
mod profiles;
