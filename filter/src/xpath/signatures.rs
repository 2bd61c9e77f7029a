//! The functions that exist, with their arguments and results.

use super::ast::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Last,
    Position,
    Count,
    Id,
    LocalName,
    NamespaceUri,
    Name,
    String,
    Concat,
    StartsWith,
    Contains,
    SubstringBefore,
    SubstringAfter,
    Substring,
    StringLength,
    NormalizeSpace,
    Translate,
    Boolean,
    Not,
    True,
    False,
    Lang,
    Number,
    Sum,
    Floor,
    Ceiling,
    Round,
    Matches,
    LowerCase,
    UpperCase,
    EndsWith,
    LeadingNumber,
    Now,
    Epoch,
    Bytes,
    Seconds,
    Abs,
    Min,
    Max,
    Avg,
    FormatNumber,
    FormatBytes,
    FormatSeconds,
    If,
    Current,
}

pub(crate) struct Signature {
    pub function: Function,
    pub name: &'static str,
    /// Where this is 0 and `most` is 1, the argument defaults to the context node.
    pub least: usize,
    pub most: usize,
    pub returns: Type,
}

const fn takes(
    function: Function,
    name: &'static str,
    least: usize,
    most: usize,
    returns: Type,
) -> Signature {
    Signature {
        function,
        name,
        least,
        most,
        returns,
    }
}

/// The signatures are in the order of [`Function`], which indexes them.
pub(crate) static SIGNATURES: [Signature; 45] = [
    takes(Function::Last, "last", 0, 0, Type::Number),
    takes(Function::Position, "position", 0, 0, Type::Number),
    takes(Function::Count, "count", 1, 1, Type::Number),
    takes(Function::Id, "id", 1, 1, Type::Nodes),
    takes(Function::LocalName, "local-name", 0, 1, Type::Text),
    takes(Function::NamespaceUri, "namespace-uri", 0, 1, Type::Text),
    takes(Function::Name, "name", 0, 1, Type::Text),
    takes(Function::String, "string", 0, 1, Type::Text),
    takes(Function::Concat, "concat", 2, usize::MAX, Type::Text),
    takes(Function::StartsWith, "starts-with", 2, 2, Type::Boolean),
    takes(Function::Contains, "contains", 2, 2, Type::Boolean),
    takes(
        Function::SubstringBefore,
        "substring-before",
        2,
        2,
        Type::Text,
    ),
    takes(
        Function::SubstringAfter,
        "substring-after",
        2,
        2,
        Type::Text,
    ),
    takes(Function::Substring, "substring", 2, 3, Type::Text),
    takes(Function::StringLength, "string-length", 0, 1, Type::Number),
    takes(
        Function::NormalizeSpace,
        "normalize-space",
        0,
        1,
        Type::Text,
    ),
    takes(Function::Translate, "translate", 3, 3, Type::Text),
    takes(Function::Boolean, "boolean", 1, 1, Type::Boolean),
    takes(Function::Not, "not", 1, 1, Type::Boolean),
    takes(Function::True, "true", 0, 0, Type::Boolean),
    takes(Function::False, "false", 0, 0, Type::Boolean),
    takes(Function::Lang, "lang", 1, 1, Type::Boolean),
    takes(Function::Number, "number", 0, 1, Type::Number),
    takes(Function::Sum, "sum", 1, 1, Type::Number),
    takes(Function::Floor, "floor", 1, 1, Type::Number),
    takes(Function::Ceiling, "ceiling", 1, 1, Type::Number),
    takes(Function::Round, "round", 1, 1, Type::Number),
    takes(Function::Matches, "matches", 2, 2, Type::Boolean),
    takes(Function::LowerCase, "lower-case", 1, 1, Type::Text),
    takes(Function::UpperCase, "upper-case", 1, 1, Type::Text),
    takes(Function::EndsWith, "ends-with", 2, 2, Type::Boolean),
    takes(
        Function::LeadingNumber,
        "leading-number",
        0,
        1,
        Type::Number,
    ),
    takes(Function::Now, "now", 0, 0, Type::Number),
    takes(Function::Epoch, "epoch", 0, 1, Type::Number),
    takes(Function::Bytes, "bytes", 0, 1, Type::Number),
    takes(Function::Seconds, "seconds", 0, 1, Type::Number),
    takes(Function::Abs, "abs", 1, 1, Type::Number),
    takes(Function::Min, "min", 1, usize::MAX, Type::Number),
    takes(Function::Max, "max", 1, usize::MAX, Type::Number),
    takes(Function::Avg, "avg", 1, usize::MAX, Type::Number),
    takes(Function::FormatNumber, "format-number", 2, 2, Type::Text),
    takes(Function::FormatBytes, "format-bytes", 1, 1, Type::Text),
    takes(Function::FormatSeconds, "format-seconds", 1, 1, Type::Text),
    takes(Function::If, "if", 3, 3, Type::Text),
    takes(Function::Current, "current", 0, 0, Type::Nodes),
];

impl Function {
    #[inline]
    pub fn signature(self) -> &'static Signature {
        &SIGNATURES[self as usize]
    }

    /// Whether it makes one number of many values.
    pub fn is_aggregate(self) -> bool {
        matches!(
            self,
            Self::Count | Self::Sum | Self::Min | Self::Max | Self::Avg
        )
    }

    pub fn needs_nodes(self) -> bool {
        matches!(
            self,
            Self::Count | Self::Sum | Self::LocalName | Self::NamespaceUri | Self::Name
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_function_finds_its_own_signature() {
        for signature in &super::SIGNATURES {
            assert_eq!(signature.function.signature().name, signature.name);
        }
    }
}
