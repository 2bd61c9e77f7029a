//! The lines that are added to a file, through rotation and restarts.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use xsieve_broker::{Checkpoint, Fetched, Poll, Source};

use xsieve_formats::{Format, Markup, Origin, Reading, is_gzip, text};

/// A file is known by its start, whatever it is called now.
const HEAD_BYTES: u64 = 1024;
/// Read at once. A longer line is cut into several.
const BLOCK_BYTES: u64 = 1 << 20;
const PAUSE: Duration = Duration::from_millis(250);

pub struct Tail {
    log: Log,
    has_more: AtomicBool,
}

#[derive(Clone)]
struct Log {
    path: PathBuf,
    from_start: bool,
    reading: Reading,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Position {
    path: PathBuf,
    inode: u64,
    /// Of the first bytes that were read.
    head: Vec<u8>,
    offset: u64,
}

#[derive(Default)]
struct Block {
    position: Position,
    bytes: Vec<u8>,
    /// The file's first line, which tells its format and is a table's header.
    first_line: Vec<u8>,
    has_more: bool,
    trouble: Option<String>,
}

fn inode(about: &Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::ino(about);
    #[cfg(not(unix))]
    0
}

fn read_at(file: &mut File, offset: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(most).read_to_end(&mut bytes).map(|_| bytes)
}

impl Log {
    fn position_in(&self, file: &mut File, offset: u64) -> io::Result<Position> {
        let head = Sha256::digest(read_at(file, 0, offset.min(HEAD_BYTES))?)[..12].to_vec();
        Ok(Position {
            path: self.path.clone(),
            inode: inode(&file.metadata()?),
            head,
            offset,
        })
    }

    /// Whether this is the file that was being read, or a copy of it.
    fn holds(&self, file: &mut File, position: &Position) -> io::Result<bool> {
        Ok(file.metadata()?.len() >= position.offset
            && self.position_in(file, position.offset)?.head == position.head)
    }

    /// Such as `app.log.1` and `app.log-20260105`, oldest first.
    fn rotated(&self) -> io::Result<Vec<File>> {
        let (folder, name) = (
            self.path.parent().filter(|own| *own != ""),
            self.path.file_name().unwrap_or_default(),
        );
        let is_rotated = |other: &str| {
            let rest = other
                .strip_prefix(&*name.to_string_lossy())
                .unwrap_or_default();
            rest.len() > 1
                && rest
                    .chars()
                    .all(|c| c.is_ascii_digit() || ".-_".contains(c))
                || rest == ".old"
        };
        let mut files = Vec::new();
        for entry in std::fs::read_dir(folder.unwrap_or(Path::new(".")))? {
            let entry = entry?;
            if is_rotated(&entry.file_name().to_string_lossy()) {
                let mut file = File::open(entry.path())?;
                // Of two that were written at once, the higher number is the older.
                let order = (
                    file.metadata()?.modified()?,
                    std::cmp::Reverse(entry.file_name()),
                );
                files.extend((!is_gzip(&read_at(&mut file, 0, 2)?)).then_some((order, file)));
            }
        }
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files.into_iter().map(|own| own.1).collect())
    }

    fn next_block(&self, known: Option<Position>) -> io::Result<Block> {
        let live = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        let missing = live
            .is_none()
            .then(|| format!("there is no file {}", self.path.display()));
        let Some(position) = known.filter(|known| known.path == self.path) else {
            // A file that comes later is new from its first line.
            let Some(mut live) = live else {
                return Ok(Block {
                    position: Position {
                        path: self.path.clone(),
                        ..Position::default()
                    },
                    trouble: missing,
                    ..Block::default()
                });
            };
            let size = if self.from_start {
                0
            } else {
                live.metadata()?.len()
            };
            let last = read_at(
                &mut live,
                size.saturating_sub(BLOCK_BYTES),
                size.min(BLOCK_BYTES),
            )?;
            let unfinished = last.iter().rev().take_while(|&&byte| byte != b'\n').count() as u64;
            return self.read(&mut live, size - unfinished, false);
        };
        let mut files = Vec::from_iter(live);
        if let Some(live) = files.first_mut()
            && inode(&live.metadata()?) == position.inode
            && self.holds(live, &position)?
        {
            return self.read(live, position.offset, false);
        }
        files.splice(..0, self.rotated()?);
        let mut found = None;
        for (at, file) in files.iter_mut().enumerate() {
            let is_same = inode(&file.metadata()?) == position.inode;
            if (is_same || position.offset > 0 && found.is_none()) && self.holds(file, &position)? {
                found = Some(at);
            }
        }
        let Some(at) = found else {
            let Some(live) = files.last_mut().filter(|_| missing.is_none()) else {
                return Ok(Block {
                    position,
                    trouble: missing,
                    ..Block::default()
                });
            };
            let lost = "the file was replaced or cut, and no copy of it is left; lines written just before that may be lost";
            return Ok(Block {
                trouble: (position.offset > 0).then(|| lost.into()),
                ..self.read(live, 0, false)?
            });
        };
        // Its writer has moved on only once a later file has something in it.
        let (own, later) = files.split_at_mut(at + 1);
        let next = later
            .iter_mut()
            .find(|file| file.metadata().is_ok_and(|about| about.len() > 0));
        match (
            self.read(&mut own[at], position.offset, next.is_some())?,
            next,
        ) {
            (block, Some(next)) if block.bytes.is_empty() => Ok(Block {
                has_more: true,
                ..self.read(next, 0, false)?
            }),
            (block, next) => Ok(Block {
                has_more: next.is_some(),
                ..block
            }),
        }
    }

    /// Whole lines, unless the file is finished.
    fn read(&self, file: &mut File, offset: u64, is_finished: bool) -> io::Result<Block> {
        let mut bytes = read_at(file, offset, BLOCK_BYTES)?;
        let has_more = bytes.len() as u64 == BLOCK_BYTES;
        if !is_finished || has_more {
            bytes.truncate(
                memchr::memrchr(b'\n', &bytes)
                    .map_or(if has_more { bytes.len() } else { 0 }, |last| last + 1),
            );
        }
        let head = if bytes.is_empty() {
            Vec::new()
        } else {
            read_at(file, 0, 64 << 10)?
        };
        if text::is_marked_as_utf16(&head) {
            return Err(io::Error::other(
                "it is UTF-16, which cannot be read a line at a time",
            ));
        }
        let first_line = head
            .split_inclusive(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default()
            .to_vec();
        Ok(Block {
            position: self.position_in(file, offset + bytes.len() as u64)?,
            bytes,
            first_line,
            has_more,
            trouble: None,
        })
    }

    /// A line that cannot be read must not hold up the rest. It is published as text, with the
    /// reason.
    fn convert(&self, block: &mut Block, poll: &Poll) -> Vec<u8> {
        let guessed = self
            .reading
            .format_of(&block.first_line, Origin::of_file(&self.path))
            .unwrap_or(Format::Lines);
        let is_log =
            guessed == Format::Xml && xsieve_filter::Document::parse(&block.first_line).is_err();
        let format = self
            .reading
            .format
            .unwrap_or(if is_log { Format::Lines } else { guessed });
        let header = if matches!(format, Format::Csv | Format::Tsv) {
            &block.first_line[..]
        } else {
            &[]
        };
        let (reading, reader) = (
            Reading {
                format: Some(format),
                ..self.reading.clone()
            },
            poll.broker.settings().limits.reader(),
        );
        let reader = reader.replace_illegal_characters(poll.view.replace_illegal_characters);
        let convert = |lines: &[u8]| {
            let xml = reading
                .convert([header, lines].concat(), Origin::default(), poll.limit())
                .map_err(|error| error.to_string())?
                .xml;
            let fault = reader.documents(&xml).find_map(Result::err);
            fault.map_or(Ok(xml), |error| Err(error.to_string()))
        };
        convert(&block.bytes).unwrap_or_else(|_| {
            let lines = block
                .bytes
                .split_inclusive(|&byte| byte == b'\n')
                .filter(|line| !line.trim_ascii().is_empty());
            let mut one_by_one = |line: &[u8]| {
                convert(line).unwrap_or_else(|cause| {
                    let mut xml = Markup::default();
                    xml.open("log")
                        .open("line")
                        .attribute("error", &cause)
                        .text(text::lossy(line).trim_end());
                    block.trouble = Some(format!(
                        "a line could not be read, and was published as text: {cause}"
                    ));
                    xml.finish().into()
                })
            };
            lines.flat_map(&mut one_by_one).collect()
        })
    }
}

impl Tail {
    pub fn new(path: PathBuf, from_start: bool, reading: Reading) -> Self {
        Self {
            log: Log {
                path,
                from_start,
                reading,
            },
            has_more: AtomicBool::new(false),
        }
    }
}

#[async_trait]
impl Source for Tail {
    async fn fetch(&self, poll: &Poll) -> Result<Vec<Fetched>, String> {
        let (log, own) = (self.log.clone(), poll.clone());
        let (block, xml) = crate::off_thread(move || {
            let mut block = log
                .next_block(own.checkpoint())
                .map_err(|error| format!("cannot read {}: {error}", log.path.display()))?;
            let xml = (!block.bytes.trim_ascii().is_empty()).then(|| log.convert(&mut block, &own));
            Ok((block, xml))
        })
        .await?;
        self.has_more.store(block.has_more, Ordering::Relaxed);
        let checkpoint = Checkpoint::of(&block.position);
        let news = xml.map_or_else(
            || Fetched::Passed(checkpoint.clone()),
            |xml| poll.data(xml, Some(checkpoint.clone())),
        );
        Ok([news]
            .into_iter()
            .chain(block.trouble.map(Fetched::Failed))
            .collect())
    }

    async fn follow(&self, _: &Poll) -> Result<bool, String> {
        if !self.has_more.load(Ordering::Relaxed) {
            tokio::time::sleep(PAUSE).await;
        }
        Ok(true)
    }
}
