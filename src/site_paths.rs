//! Finding site files and their tests, and reading them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xsieve_broker::{SecretReference, SiteFile, TomlFile};

pub const CONFIGURATION: &str = "xsieve.toml";
const TEST_SUFFIX: &str = ".test.toml";

pub fn site_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    for path in paths {
        ensure!(
            !path.ends_with(CONFIGURATION),
            "{} is the broker's configuration, and no site file; give its folder instead",
            path.display()
        );
    }
    let is_site_file = |name: &str| {
        name.ends_with(".toml") && !name.ends_with(TEST_SUFFIX) && name != CONFIGURATION
    };
    find(paths, &is_site_file, "site file (*.toml)")
}

pub fn test_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    find(
        paths,
        &|name| name.ends_with(TEST_SUFFIX),
        "test (*.test.toml)",
    )
}

/// A file that is given by itself may have any name. One that is found twice counts once.
fn find(paths: &[PathBuf], is_wanted: &dyn Fn(&str) -> bool, what: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
            continue;
        }
        let count = found.len();
        search(path, is_wanted, &mut found)
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(found.len() > count, "{} has no {what}", path.display());
    }
    let mut seen = std::collections::HashSet::new();
    found.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    Ok(found)
}

/// It skips what is hidden, and follows no link to a folder, which could lead in a circle.
fn search(
    folder: &Path,
    is_wanted: &dyn Fn(&str) -> bool,
    found: &mut Vec<PathBuf>,
) -> std::io::Result<()> {
    let mut entries = std::fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') {
            continue;
        }
        if entry.file_type()?.is_dir() {
            search(&entry.path(), is_wanted, found)?;
        } else if is_wanted(&name) {
            found.push(entry.path());
        }
    }
    Ok(())
}

/// `look_up` gives a secret's value, if it has one.
pub fn read(
    path: &Path,
    look_up: impl Fn(&SecretReference) -> Result<Option<String>>,
) -> Result<SiteFile> {
    let mut file = SiteFile {
        name: path.display().to_string(),
        text: crate::text_file::read(path)?,
        ..SiteFile::default()
    };
    for reference in SecretReference::all_in(&TomlFile::parse(&file.name, &file.text)?) {
        if let Some(secret) = look_up(&reference).with_context(|| file.name.clone())? {
            file.secrets.insert(reference.key(), secret);
        }
    }
    Ok(file)
}

/// A file's own paths start here.
pub fn folder_of(file: &Path) -> &Path {
    let parent = file
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}
