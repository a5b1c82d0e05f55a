//! Tells a fault of the database's file, such as a full disk, from a fault of one statement.

use std::path::Path;

use rusqlite::ErrorCode;

use crate::errors::Unavailable;

pub(crate) fn fault_of_file(database: &Path, error: &rusqlite::Error) -> Option<Unavailable> {
    let path = database.display();
    let name = database.file_name()?.display();
    Some(Unavailable(match error.sqlite_error_code()? {
        ErrorCode::DiskFull => format!("the disk that holds {path} is full; free some room there"),
        ErrorCode::SystemIoFailure => format!(
            "the system failed to read or write {path}; check its disk for room, quotas, \
                 limits on file size and faults"
        ),
        ErrorCode::ReadOnly | ErrorCode::PermissionDenied | ErrorCode::CannotOpen => {
            format!("{path} cannot be written; let this user write to it, to its -wal and -shm files and its folder")
        }
        ErrorCode::DatabaseBusy => format!("another program keeps {path} locked; end that program's transaction"),
        ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase => format!(
            "{path} is damaged; stop the gateway, move {name} and its -wal and -shm files aside, \
                 and restore a backup with `hermes import`"
        ),
        _ => return None,
    }))
}
