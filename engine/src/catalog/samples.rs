//! Reading a sample as a view would that has the recipe for it.

use xsieve_formats::{Converted, Dialect, Format, FormatError, Origin, ReadOptions};

use super::Recipe;
use crate::Limits;

impl Recipe {
    /// Some tools' output can be read, or read rightly, only with their recipe's settings. `given`
    /// comes before those.
    pub fn read_sample(
        bytes: &[u8],
        given: &ReadOptions,
        origin: Origin,
        limits: &Limits,
    ) -> Result<Converted, FormatError> {
        let convert = |reading: &ReadOptions| reading.convert(bytes.into(), origin, limits.input());
        let first_document = |converted: &Converted| {
            let reader = limits.publication_reader(false);
            reader.documents(&converted.xml).next()?.ok()
        };

        let plain = convert(given);
        let plain_document = match &plain {
            Ok(converted) if converted.format == Format::Xml => return plain,
            Ok(converted) => first_document(converted),
            Err(error) if error.is_too_large() => return plain,
            Err(_) => None,
        };

        let is_metrics = matches!(&plain, Ok(plain) if plain.format == Format::Prometheus);
        for recipe in Self::all() {
            let reading = given.clone().or(recipe.view.reading());
            // Grouped metrics have another shape, so the plain document says nothing of them.
            let regroups = is_metrics && reading.dialect == Some(Dialect::Grouped);
            let may_be_its_own =
                regroups || plain_document.as_ref().is_none_or(|doc| recipe.is_for(doc));
            if reading != *given
                && may_be_its_own
                && let Ok(converted) = convert(&reading)
                && first_document(&converted).is_some_and(|doc| recipe.is_for(&doc))
            {
                return Ok(converted);
            }
        }
        plain
    }
}
