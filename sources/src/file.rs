//! A file, or each file that a glob finds, read whole at each poll.

use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use xsieve_broker::{Error, Fetched, Poll, Publishable, Result, Source};
use xsieve_formats::Origin;

use crate::input::append;
use crate::{Input, off_thread, read_bounded};

pub struct File {
    /// Where `path` starts.
    pub folder: PathBuf,
    pub path: PathBuf,
    /// A glob's files are one publication, instead of a scope each.
    pub together: bool,
    pub input: Input,
}

struct FoundFile {
    path: PathBuf,
    /// The part of the path that the glob leaves open.
    name: String,
}

#[async_trait]
impl Source for File {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>> {
        let literal = self.folder.join(&self.path);
        if !is_glob(&self.path) || tokio::fs::try_exists(&literal).await.unwrap_or(false) {
            let data = self.read(&literal, poll).await?;
            return Ok(vec![Fetched::Data(data)]);
        }

        let files = self.find().await?;
        if files.is_empty() && !self.input.may_be_empty {
            return Err(Error::unavailable(format!(
                "no file matches {}",
                literal.display()
            )));
        }
        if self.together {
            self.read_together(&files, poll).await
        } else {
            Ok(self.read_apart(files, poll).await)
        }
    }
}

impl File {
    async fn read(&self, path: &Path, poll: &Poll) -> Result<Publishable> {
        let bytes = read_file(path, poll.limit())
            .await
            .map_err(|error| Error::failed(format!("cannot read {}", path.display()), error))?;
        self.input.read(bytes, Origin::of_file(path), poll).await
    }

    async fn read_found(&self, file: &FoundFile, poll: &Poll) -> Result<Publishable> {
        let data = self.read(&file.path, poll).await;
        data.map_err(|cause| cause.with_context(&file.name))
    }

    /// One faulty file fails the poll, as its records would otherwise seem gone.
    async fn read_together(&self, files: &[FoundFile], poll: &Poll) -> Result<Vec<Fetched>> {
        let Some((first, others)) = files.split_first() else {
            return self.input.fetched(Vec::new(), poll).await;
        };

        let mut all = self.read_found(first, poll).await?;
        for file in others {
            let more = self.read_found(file, poll).await?;
            append(&mut all, more, poll)?;
        }
        Ok(vec![Fetched::Data(all)])
    }

    /// Each file is a scope, so a faulty one holds up no other.
    async fn read_apart(&self, files: Vec<FoundFile>, poll: &Poll) -> Vec<Fetched> {
        let mut fetched = Vec::new();
        for file in files {
            match self.read_found(&file, poll).await {
                Ok(mut data) => {
                    data.scope = if data.scope.is_empty() {
                        file.name
                    } else {
                        format!("{}/{}", data.scope, file.name)
                    };
                    fetched.push(Fetched::Data(data));
                }
                Err(cause) => fetched.push(Fetched::Failed(cause)),
            }
        }
        fetched
    }

    /// Gives the glob's files in the order of their names.
    async fn find(&self) -> Result<Vec<FoundFile>> {
        let before_glob = self.path.ancestors().find(|part| !is_glob(part));
        let fixed_part = self.folder.join(before_glob.unwrap_or(Path::new("")));

        let escaped_folder = glob::Pattern::escape(&self.folder.to_string_lossy());
        let pattern = Path::new(&escaped_folder).join(&self.path);
        off_thread(move || expand(&pattern, &fixed_part)).await
    }
}

fn is_glob(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '['])
}

async fn read_file(path: &Path, limit: usize) -> io::Result<Vec<u8>> {
    let file = tokio::fs::File::open(path).await?;
    read_bounded(file, limit).await
}

fn expand(pattern: &Path, fixed_part: &Path) -> Result<Vec<FoundFile>> {
    // An editor's or a downloader's unfinished file starts with a dot.
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };
    let paths = glob::glob_with(&pattern.to_string_lossy(), options)
        .map_err(|error| Error::invalid_field("path", error.msg).with_source(error))?;
    // The paths that the glob gives have no leading `./`.
    let fixed_part = fixed_part.strip_prefix(".").unwrap_or(fixed_part);

    let mut files = Vec::new();
    for path in paths {
        let path = path.map_err(Error::unavailable_from)?;
        if path.is_file() {
            let open_part = path.strip_prefix(fixed_part).unwrap_or(&path);
            let name = open_part.to_string_lossy().into_owned();
            files.push(FoundFile { path, name });
        }
    }
    Ok(files)
}
