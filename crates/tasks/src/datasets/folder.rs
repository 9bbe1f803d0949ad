//! A bucket that is a local folder. A key is a path within it.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use stepwell_engine::Upload;
use stepwell_interpreter::Failure;
use tempfile::TempPath;
use tokio::io::{AsyncWriteExt, BufWriter};

use super::{Bucket, Listed, Stop, WRITER_FAILED};

/// Starts the name of a file that is still being written.
const UNFINISHED: &str = ".stepwell-upload-";

#[derive(Clone)]
pub(super) struct Folder(pub(super) PathBuf);

impl Folder {
    /// Where `key` is or would be, unless that is outside the folder: by its own spelling, or through a link.
    fn locate(&self, key: &str) -> io::Result<PathBuf> {
        let root = self.0.canonicalize();
        let root = root.map_err(|error| io::Error::other(format!("the folder {}: {error}", self.0.display())))?;
        let path = root.join(key);
        let existing = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok());
        let is_plain = key.split('/').all(|step| !matches!(step, "" | "." | ".."));
        if is_plain && existing.is_some_and(|existing| existing.canonicalize().is_ok_and(|it| it.starts_with(&root))) {
            Ok(path)
        } else {
            Err(io::Error::other("the key is not a path inside the bucket's folder"))
        }
    }

    pub(super) async fn create(&self, key: &str) -> Result<Box<dyn Upload>, Failure> {
        let (folder, owned_key) = (self.clone(), key.to_owned());
        let begin = move || {
            fs::create_dir_all(&folder.0)?;
            let path = folder.locate(&owned_key)?;
            let directory = path.parent().unwrap_or(&path);
            fs::create_dir_all(directory)?;
            let (file, temporary) = tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(directory)?.into_parts();
            Ok(NewFile { file: BufWriter::with_capacity(1 << 20, file.into()), temporary, path })
        };
        let begun = tokio::task::spawn_blocking(begin).await.unwrap_or_else(|error| Err(io::Error::other(error)));
        Ok(Box::new(begun.map_err(|error| unwritable(Path::new(key), &error))?))
    }

    /// Lists `directory`, whose keys all start with `parent`.
    fn walk(
        &self,
        directory: &Path,
        parent: &str,
        prefix: &str,
        visit: &mut dyn FnMut(Listed) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let unreadable = |error: io::Error| Stop::Failed(format!("Cannot list {}: {error}", directory.display()));
        let mut entries = Vec::new();
        for entry in fs::read_dir(directory).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let (name, kind) = (entry.file_name(), entry.file_type().map_err(unreadable)?);
            let name = name.to_str().ok_or_else(|| unreadable(io::Error::other(format!("{name:?} is not UTF-8"))))?;
            let key = format!("{parent}{name}{}", if kind.is_dir() { "/" } else { "" });
            let is_wanted = key.starts_with(prefix) || (kind.is_dir() && prefix.starts_with(&key));
            if is_wanted && !name.starts_with(UNFINISHED) && (!kind.is_symlink() || self.locate(&key).is_ok()) {
                entries.push((key, entry.path()));
            }
        }
        entries.sort_unstable();
        for (key, path) in entries {
            if key.ends_with('/') {
                self.walk(&path, &key, prefix, visit)?;
            } else if let Some(file) = Some(fs::metadata(path).map_err(unreadable)?).filter(fs::Metadata::is_file) {
                let last_modified = jiff::Timestamp::try_from(file.modified().map_err(unreadable)?).unwrap_or_default();
                // It changes when the file does, as an ETag must, and costs no reading.
                let etag = format!("\"{:x}-{:x}\"", last_modified.as_nanosecond(), file.len()).into();
                visit(Listed {
                    key: key.into(),
                    etag,
                    last_modified,
                    size: file.len(),
                    storage_class: "STANDARD".into(),
                })?;
            }
        }
        Ok(())
    }
}

impl Bucket for Folder {
    fn open(&self, key: &str) -> Result<Box<dyn Read>, Stop> {
        let path = self.locate(key)?;
        let file =
            File::open(&path).map_err(|error| Stop::BadFile(format!("cannot open {}: {error}", path.display())))?;
        Ok(Box::new(file))
    }

    fn list(&self, prefix: &str, visit: &mut dyn FnMut(Listed) -> Result<(), Stop>) -> Result<(), Stop> {
        self.walk(&self.0, "", prefix, visit)
    }
}

struct NewFile {
    file: BufWriter<tokio::fs::File>,
    /// Deletes the file when it is dropped.
    temporary: TempPath,
    path: PathBuf,
}

#[async_trait]
impl Upload for NewFile {
    async fn append(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.file.write_all(bytes).await.map_err(|error| unwritable(&self.path, &error))
    }

    async fn finish(self: Box<Self>) -> Result<(), Failure> {
        let Self { mut file, temporary, path } = *self;
        let finish = async {
            file.flush().await?;
            file.get_ref().sync_all().await?;
            temporary.persist(&path)?;
            tokio::fs::File::open(path.parent().unwrap_or(&path)).await?.sync_all().await
        };
        finish.await.map_err(|error| unwritable(&path, &error))
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Failure {
    Failure::new(WRITER_FAILED, format!("Cannot write {}: {error}", path.display()))
}
