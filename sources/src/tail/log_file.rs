//! Finding where reading left off, in a log that may have been rotated since.
//!
//! A file is known by its inode and a digest of its start, whatever it is called now. Say that 500
//! bytes of `app.log` were read, and it has since become `app.log.1`. The position is found there,
//! that file is read to its end, and only then does reading go on in the new `app.log`.

use std::cmp::Reverse;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use xsieve_broker::Error;
use xsieve_formats::{is_gzip, text};

/// A file is known by this much of its start.
const HEAD_BYTES: u64 = 1024;
const HEAD_DIGEST_BYTES: usize = 12;
/// This much is read at once. A longer line is cut into several.
const BLOCK_BYTES: u64 = 1 << 20;
const LONGEST_FIRST_LINE: u64 = 64 << 10;

#[derive(Clone)]
pub(super) struct LogFile {
    pub path: PathBuf,
    pub from_start: bool,
}

/// It is stored as the source's checkpoint.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct ReadPosition {
    path: PathBuf,
    inode: u64,
    /// A digest of the first bytes that were read.
    head: Vec<u8>,
    offset: u64,
}

#[derive(Default)]
pub(super) struct Block {
    /// Reading goes on here, after the block.
    pub position: ReadPosition,
    pub bytes: Vec<u8>,
    /// The file's first line, which tells its format and is a table's header.
    pub first_line: Vec<u8>,
    pub has_more: bool,
    pub trouble: Option<Error>,
}

#[derive(Clone, Copy, PartialEq)]
enum FileState {
    /// Its last line may be only half written.
    Growing,
    Finished,
}

impl LogFile {
    pub fn next_block(&self, known: Option<ReadPosition>) -> io::Result<Block> {
        let mut live = match File::open(&self.path) {
            Ok(file) => Some(file),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let Some(position) = known.filter(|known| known.path == self.path) else {
            return self.first_block(live);
        };

        if let Some(live) = &mut live
            && inode(&live.metadata()?) == position.inode
            && holds(live, &position)?
        {
            return self.read(live, position.offset, FileState::Growing);
        }
        self.block_after_rotation(live, position)
    }

    fn first_block(&self, live: Option<File>) -> io::Result<Block> {
        let Some(mut live) = live else {
            // A file that comes later is new from its first line.
            let start = ReadPosition {
                path: self.path.clone(),
                ..ReadPosition::default()
            };
            return Ok(self.missing(start));
        };
        let offset = if self.from_start {
            0
        } else {
            end_of_whole_lines(&mut live)?
        };
        self.read(&mut live, offset, FileState::Growing)
    }

    fn block_after_rotation(
        &self,
        live: Option<File>,
        position: ReadPosition,
    ) -> io::Result<Block> {
        let has_live_file = live.is_some();
        let mut files = self.rotated_files()?;
        files.extend(live);

        if let Some(index) = index_of_holder(&mut files, &position)? {
            let (earlier, later) = files.split_at_mut(index + 1);
            return self.read_on(&mut earlier[index], position.offset, later);
        }

        match files.last_mut() {
            Some(live) if has_live_file => {
                let mut block = self.read(live, 0, FileState::Growing)?;
                if position.offset > 0 {
                    let loss = "the file was replaced or cut, and no copy of it is left; lines \
                        written just before that may be lost";
                    block.trouble = Some(Error::unavailable(loss));
                }
                Ok(block)
            }
            _ => Ok(self.missing(position)),
        }
    }

    /// Reads the rest of a file, or the start of the next once nothing is left.
    fn read_on(&self, file: &mut File, offset: u64, later_files: &mut [File]) -> io::Result<Block> {
        // Its writer has moved on only once a later file has something in it.
        let next = later_files
            .iter_mut()
            .find(|file| file.metadata().is_ok_and(|metadata| metadata.len() > 0));
        let Some(next) = next else {
            let mut block = self.read(file, offset, FileState::Growing)?;
            block.has_more = false;
            return Ok(block);
        };

        let mut block = self.read(file, offset, FileState::Finished)?;
        if block.bytes.is_empty() {
            block = self.read(next, 0, FileState::Growing)?;
        }
        block.has_more = true;
        Ok(block)
    }

    fn missing(&self, position: ReadPosition) -> Block {
        Block {
            position,
            trouble: Some(Error::not_found(format!("file {}", self.path.display()))),
            ..Block::default()
        }
    }

    /// Opens files such as `app.log.1` and `app.log-20260105`, and gives the oldest first.
    fn rotated_files(&self) -> io::Result<Vec<File>> {
        let folder = match self.path.parent() {
            Some(folder) if folder != "" => folder,
            _ => Path::new("."),
        };
        let live_name = self.path.file_name().unwrap_or_default().to_string_lossy();

        let mut files = Vec::new();
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            if !is_rotated_name(&entry.file_name().to_string_lossy(), &live_name) {
                continue;
            }
            let mut file = File::open(entry.path())?;
            if is_gzip(&read_at(&mut file, 0, 2)?) {
                continue;
            }
            // Of two that were written at once, the higher number is the older.
            let modified_at = file.metadata()?.modified()?;
            let order = (modified_at, Reverse(entry.file_name()));
            files.push((order, file));
        }

        files.sort_by(|(a, _), (b, _)| a.cmp(b));
        Ok(files.into_iter().map(|(_, file)| file).collect())
    }

    /// Reads only whole lines, unless the file is finished.
    fn read(&self, file: &mut File, offset: u64, state: FileState) -> io::Result<Block> {
        let mut bytes = read_at(file, offset, BLOCK_BYTES)?;
        let has_more = bytes.len() as u64 == BLOCK_BYTES;
        if state == FileState::Growing || has_more {
            match memchr::memrchr(b'\n', &bytes) {
                Some(last) => bytes.truncate(last + 1),
                // The line is longer than a block, so it is cut here.
                None if has_more => {}
                None => bytes.clear(),
            }
        }

        let first_line = if bytes.is_empty() {
            Vec::new()
        } else {
            first_line_of(file)?
        };
        let end = offset + bytes.len() as u64;
        let position = ReadPosition {
            path: self.path.clone(),
            inode: inode(&file.metadata()?),
            head: head_digest(file, end)?,
            offset: end,
        };
        Ok(Block {
            position,
            bytes,
            first_line,
            has_more,
            trouble: None,
        })
    }
}

fn inode(metadata: &Metadata) -> u64 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    0
}

fn read_at(file: &mut File, offset: u64, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn head_digest(file: &mut File, bytes_read: u64) -> io::Result<Vec<u8>> {
    let head = read_at(file, 0, bytes_read.min(HEAD_BYTES))?;
    Ok(Sha256::digest(head)[..HEAD_DIGEST_BYTES].to_vec())
}

/// Whether this is the file that was being read, or a copy of it.
fn holds(file: &mut File, position: &ReadPosition) -> io::Result<bool> {
    if file.metadata()?.len() < position.offset {
        return Ok(false);
    }
    Ok(head_digest(file, position.offset)? == position.head)
}

/// The file itself wins over a copy. While nothing has been read, any file would pass for a copy.
fn index_of_holder(files: &mut [File], position: &ReadPosition) -> io::Result<Option<usize>> {
    let mut found = None;
    for (index, file) in files.iter_mut().enumerate() {
        let is_same_file = inode(&file.metadata()?) == position.inode;
        let may_be_a_copy = position.offset > 0 && found.is_none();
        if (is_same_file || may_be_a_copy) && holds(file, position)? {
            found = Some(index);
        }
    }
    Ok(found)
}

fn is_rotated_name(name: &str, live_name: &str) -> bool {
    let Some(suffix) = name.strip_prefix(live_name) else {
        return false;
    };
    let suits_a_number = |c: char| c.is_ascii_digit() || ".-_".contains(c);
    suffix == ".old" || (suffix.len() > 1 && suffix.chars().all(suits_a_number))
}

fn end_of_whole_lines(file: &mut File) -> io::Result<u64> {
    let size = file.metadata()?.len();
    let length = size.min(BLOCK_BYTES);
    let last_block = read_at(file, size - length, length)?;
    let unfinished_line = last_block.iter().rev().take_while(|&&byte| byte != b'\n');
    Ok(size - unfinished_line.count() as u64)
}

fn first_line_of(file: &mut File) -> io::Result<Vec<u8>> {
    let mut head = read_at(file, 0, LONGEST_FIRST_LINE)?;
    if text::is_marked_as_utf16(&head) {
        return Err(io::Error::other(
            "it is UTF-16, which cannot be read a line at a time",
        ));
    }
    if let Some(end) = memchr::memchr(b'\n', &head) {
        head.truncate(end + 1);
    }
    Ok(head)
}
