//! Matches XML documents against any number of XPath 1.0 subscriptions at once, exactly.
//!
//! ```
//! use xsieve_filter::{Document, Filter, Scratch};
//!
//! let mut filter = Filter::new();
//! let busy = filter.add("//host[load > 4]")?;
//! filter.add("//host[@state = 'down']")?;
//!
//! let doc = Document::parse("<site><host state='up'><load>7.2</load></host></site>")?;
//! let mut scratch = Scratch::new();
//! assert_eq!(filter.matches(&doc, &mut scratch).subscriptions(), [busy]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Filter`] is the compiled value that threads share, and each thread owns a [`Scratch`].
//! [`Reader`] reads inputs that hold many documents, [`Records`] splits a document, and [`XPath`]
//! evaluates one expression plainly.
//!
//! # Differences from XPath 1.0
//!
//! - A name without a prefix matches that local name in any namespace, unless
//!   [`Options::strict_namespaces`] is set.
//! - A number may have an exponent, as in `2.9135E-02`.
//! - There are more functions: `matches`, `lower-case`, `upper-case`, `ends-with`,
//!   `leading-number`, `bytes`, `seconds`, `now`, `epoch`, `abs`, `min`, `max`, `avg` and
//!   `format-number`.
//! - As in XSLT, `current()` is the node at which an [`XPath`] is evaluated. A [`Filter`] refuses it.
//! - Functions of time, such as `rate(@errors, '5m')`, can be allowed: see [`Trend`].

#![deny(missing_docs)]

mod allowance;
mod automaton;
mod cow;
mod explain;
mod filter;
mod footprint;
mod id;
mod index;
mod matches;
mod matching;
mod name;
mod number;
mod records;
mod times;
mod units;
mod xml;
mod xpath;

pub use allowance::Allowance;
pub use filter::{Filter, SubscriptionId};
pub use footprint::Footprint;
pub use matches::Matches;
pub use matching::Scratch;
pub use records::Records;
pub use xml::{Document, DocumentBuilder, Documents, Node, Reader, XmlError};
pub use xpath::{
    Evaluation, Options, OverBudget, Threshold, Trend, TrendFunction, XPath, XPathError,
};
