//! A file, or each file that a glob finds, read whole at each poll.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use xsieve_broker::{Fetched, Poll, Publishable, Source};

use crate::Input;
use xsieve_formats::Origin;

pub struct File {
    /// Where `path` starts.
    pub folder: PathBuf,
    pub path: PathBuf,
    /// A glob's files are one publication, instead of a scope each.
    pub together: bool,
    pub input: Input,
}

fn is_glob(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '['])
}

impl File {
    async fn read(&self, path: &Path, poll: &Poll) -> Result<Publishable, String> {
        let read =
            async { crate::read_bounded(tokio::fs::File::open(path).await?, poll.limit()).await };
        let bytes = read
            .await
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        self.input.read(bytes, Origin::of_file(path), poll).await
    }

    /// In the order of their names, each with the part of its path that the glob leaves open.
    async fn find(&self) -> Result<Vec<(PathBuf, String)>, String> {
        let fixed = self.folder.join(
            self.path
                .ancestors()
                .find(|part| !is_glob(part))
                .unwrap_or(Path::new("")),
        );
        let pattern =
            Path::new(&glob::Pattern::escape(&self.folder.to_string_lossy())).join(&self.path);
        crate::off_thread(move || {
            // An editor's or a downloader's unfinished file starts with a dot.
            let options = glob::MatchOptions {
                require_literal_leading_dot: true,
                ..glob::MatchOptions::new()
            };
            let found = glob::glob_with(&pattern.to_string_lossy(), options)
                .map_err(|error| format!("path: {}", error.msg))?;
            let paths = found
                .collect::<Result<Vec<_>, _>>()
                .map_err(|error| error.to_string())?;
            let fixed = fixed.strip_prefix(".").unwrap_or(&fixed);
            let named = |path: PathBuf| {
                (
                    path.clone(),
                    path.strip_prefix(fixed)
                        .unwrap_or(&path)
                        .to_string_lossy()
                        .into_owned(),
                )
            };
            Ok(paths
                .into_iter()
                .filter(|path| path.is_file())
                .map(named)
                .collect())
        })
        .await
    }
}

#[async_trait]
impl Source for File {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let literal = self.folder.join(&self.path);
        if !is_glob(&self.path) || tokio::fs::try_exists(&literal).await.unwrap_or(false) {
            return Ok(vec![Fetched::Data(self.read(&literal, poll).await?)]);
        }
        let (files, mut fetched) = (self.find().await?, Vec::new());
        if files.is_empty() {
            return match self.input.may_be_empty {
                true if self.together => self.input.fetched(Vec::new(), poll).await,
                true => Ok(Vec::new()),
                false => Err(format!("no file matches {}", literal.display())),
            };
        }
        for (path, name) in files {
            match (self.read(&path, poll).await, fetched.first_mut()) {
                (Err(cause), _) if self.together => return Err(format!("{name}: {cause}")),
                (Err(cause), _) => fetched.push(Fetched::Failed(format!("{name}: {cause}"))),
                (Ok(more), Some(Fetched::Data(all))) if self.together => {
                    all.xml.extend(
                        b"\n"
                            .iter()
                            .chain(more.xml.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&more.xml)),
                    );
                    all.is_quiet &= more.is_quiet;
                    if all.xml.len() > poll.limit() {
                        break;
                    }
                }
                (Ok(first), _) if self.together => fetched.push(Fetched::Data(first)),
                (Ok(own), _) => {
                    let scope = if own.scope.is_empty() {
                        name
                    } else {
                        format!("{}/{name}", own.scope)
                    };
                    fetched.push(Fetched::Data(Publishable { scope, ..own }));
                }
            }
        }
        Ok(fetched)
    }
}
