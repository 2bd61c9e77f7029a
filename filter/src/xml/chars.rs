//! The character classes of XML 1.0, fifth edition.

#[inline]
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches([' ', '\t', '\n', '\r'])
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '\t', '\n', '\r'])
        .filter(|word| !word.is_empty())
}

pub(crate) fn is_legal(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

pub(crate) fn is_name_start(c: char) -> bool {
    matches!(
        c,
        'a'..='z'
            | 'A'..='Z'
            | '_'
            | '\u{C0}'..='\u{D6}'
            | '\u{D8}'..='\u{F6}'
            | '\u{F8}'..='\u{2FF}'
            | '\u{370}'..='\u{37D}'
            | '\u{37F}'..='\u{1FFF}'
            | '\u{200C}'..='\u{200D}'
            | '\u{2070}'..='\u{218F}'
            | '\u{2C00}'..='\u{2FEF}'
            | '\u{3001}'..='\u{D7FF}'
            | '\u{F900}'..='\u{FDCF}'
            | '\u{FDF0}'..='\u{FFFD}'
            | '\u{10000}'..='\u{EFFFF}'
    )
}

pub(crate) fn is_name_char(c: char) -> bool {
    is_name_start(c)
        || matches!(c, '0'..='9' | '-' | '.' | '\u{B7}')
        || matches!(c, '\u{300}'..='\u{36F}' | '\u{203F}'..='\u{2040}')
}

const ASCII_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        table[byte] =
            matches!(byte as u8, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'.');
        byte += 1;
    }
    table
};

/// The length of the name without a colon that starts at `at`; 0 if none does.
#[inline]
pub(crate) fn name_len(text: &str, at: usize) -> usize {
    let bytes = &text.as_bytes()[at..];
    let len = ascii_name_len(bytes);
    if bytes.get(len).is_some_and(|byte| !byte.is_ascii()) {
        return unicode_name_len(&text[at..]);
    }
    len
}

/// As [`name_len`], but it stops at the first byte that is not ASCII.
#[inline(always)]
pub(crate) fn ascii_name_len(bytes: &[u8]) -> usize {
    let len = bytes
        .iter()
        .position(|&byte| !ASCII_NAME[usize::from(byte)])
        .unwrap_or(bytes.len());
    // Digits, `-` and `.` sort below the letters and `_`.
    if len > 0 && bytes[0] < b'A' { 0 } else { len }
}

#[cold]
fn unicode_name_len(text: &str) -> usize {
    if text.starts_with(is_name_start) {
        text.find(|c| !is_name_char(c)).unwrap_or(text.len())
    } else {
        0
    }
}

/// The first character that XML forbids, and where it is.
pub(crate) fn find_illegal(text: &str) -> Option<(usize, char)> {
    // Without an early exit this loop is vectorised. 0xEF starts U+FFFE and U+FFFF.
    let mut suspect = 0_u8;
    for byte in text.bytes() {
        let is_control = (byte < 0x20) & (byte != b'\t') & (byte != b'\n') & (byte != b'\r');
        suspect |= u8::from(is_control | (byte == 0xEF));
    }
    if suspect == 0 {
        return None;
    }
    text.char_indices().find(|&(_, c)| !is_legal(c))
}

/// The start of `text`, quoted for a message.
pub(crate) fn excerpt(text: &str) -> String {
    let head: String = text.chars().take(24).collect();
    let ellipsis = if head.len() < text.len() { "…" } else { "" };
    format!("\"{}{ellipsis}\"", head.escape_debug())
}
