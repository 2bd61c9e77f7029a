//! The limits on one input. Each error names the broker's setting.

use crate::FormatError;

#[derive(Clone, Copy, Debug)]
pub struct InputLimits {
    /// This bounds the input, and what it unpacks to.
    pub bytes: usize,
    /// XML that is larger than `bytes` may be at most this many times as large as its input.
    pub xml_growth: usize,
    pub documents: usize,
    /// Each element of the XML is one: a cell or a value, and a row or an object too.
    pub cells: usize,
    /// This bounds the cells of a row, the pairs of a log's line, and the labels of a metric.
    pub columns: usize,
}

impl Default for InputLimits {
    fn default() -> Self {
        Self {
            bytes: 64 << 20,
            xml_growth: 8,
            documents: 1_000_000,
            cells: 16_000_000,
            columns: 100_000,
        }
    }
}

impl InputLimits {
    /// These are for the command line, where only the size can be set.
    pub fn of_size(bytes: usize) -> Self {
        Self {
            bytes,
            documents: usize::MAX,
            cells: usize::MAX,
            ..Self::default()
        }
    }

    /// How much XML an input of this size may become.
    pub fn xml_bytes(&self, input_bytes: usize) -> usize {
        input_bytes.saturating_mul(self.xml_growth).max(self.bytes)
    }

    pub fn check_input(&self, input_bytes: usize) -> Result<(), FormatError> {
        if input_bytes > self.bytes {
            return Err(FormatError::too_large("the data", self.bytes));
        }
        Ok(())
    }

    pub fn check_xml(&self, xml_bytes: usize, input_bytes: usize) -> Result<(), FormatError> {
        if xml_bytes <= self.xml_bytes(input_bytes) {
            return Ok(());
        }
        Err(FormatError::over_limit(format!(
            "as XML, the data is larger than {} bytes and than {} times what was sent \
             (limits.xml_growth)",
            self.bytes, self.xml_growth
        )))
    }

    pub fn check_documents(&self, count: usize) -> Result<(), FormatError> {
        if count <= self.documents {
            return Ok(());
        }
        Err(FormatError::over_limit(format!(
            "the data has more than {} documents (limits.documents)",
            self.documents
        )))
    }

    pub(crate) fn check_cells(&self, count: usize) -> Result<(), FormatError> {
        if count <= self.cells {
            return Ok(());
        }
        Err(FormatError::over_limit(format!(
            "the data has more than {} cells and values (limits.cells)",
            self.cells
        )))
    }
}
