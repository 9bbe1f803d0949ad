//! Copying a store that a server may be writing to.

use std::{io, path::Path};

use rusqlite::OpenFlags;

use super::{file, redo, sql};
use crate::{Error, Result, error::check_format};

/// Writes the store at `source`, as it is at one moment, to the new file `target`, which appears whole or not at all.
pub(crate) fn back_up(source: &Path, target: &Path) -> Result<()> {
    if target.exists() {
        return Err(Error::Occupied);
    }
    let source = &source.canonicalize()?;
    let reader = file::open_reader(source)?;
    check_format(sql::format_version(&reader)?.ok_or(Error::Foreign)?)?;
    // First, because a commit leaves the log only after it has reached the database.
    let log = redo::Contents::read(source)?;

    let target = std::path::absolute(target)?;
    let directory = target.parent().unwrap_or(&target);
    // Like a store, a temporary file is private to its owner.
    let copy = tempfile::NamedTempFile::with_prefix_in(".stepwell-backup-", directory)?;
    let name = copy.path().to_str().ok_or_else(|| io::Error::other("the path is not Unicode"))?;
    reader.execute("VACUUM INTO ?1", [name])?;
    let mut writer = file::connect(copy.path(), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    let (unfolded, _) = log.since(sql::first_unfolded(&writer)?)?;
    sql::commit(&mut writer, unfolded.changes(), Some(redo::UNUSED))?;
    drop(writer);
    copy.as_file().sync_all()?;
    copy.persist_noclobber(&target).map_err(io::Error::from)?;
    Ok(file::sync_folder_of(&target)?)
}
