//! What a home holds: its formats, backups, moves, erasing, and the import from the Python release.

mod backups;
mod databases;
mod erasing;
mod postgres;
mod python_import;
mod scheduled_backups;
mod stored_homes;
