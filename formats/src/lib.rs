//! Internal to xsieve: the input formats, each of which becomes XML by one rule.
//!
//! [`ReadOptions::convert`] is the way in. It unpacks the bytes, works out their format, turns them
//! into text, and gives the text to that format's module, which writes XML with [`Markup`].

mod alerts;
mod check;
mod conversion;
mod dialect;
mod error;
mod format;
mod guess;
mod gzip;
pub mod inspect;
mod json;
mod labels;
pub mod ldif;
mod limits;
mod log;
mod markup;
mod mode;
mod origin;
mod output;
mod pages;
mod prometheus;
mod read_options;
mod syslog;
mod table;
pub mod text;
mod tree;
mod yaml;

pub use check::check_to_xml;
pub use conversion::{Conversion, Converted, ConvertedDocuments};
pub use dialect::Dialect;
pub use error::FormatError;
pub use format::Format;
pub use guess::starts_with_tag;
pub use gzip::{is_gzip, unpack};
pub use labels::with_labels;
pub use limits::InputLimits;
pub use markup::{Markup, indented, is_name};
pub use mode::Mode;
pub use origin::Origin;
pub use pages::next_page;
pub use read_options::ReadOptions;
pub use table::{Columns, Decimal, Quote};
pub use yaml::yaml_to_json;
