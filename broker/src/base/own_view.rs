//! The built-in view in which the broker publishes its own state.

use xsieve_engine::ViewSpec;

pub(crate) const OWN_VIEW: &str = "xsieve";

pub(crate) fn own_view_spec() -> ViewSpec {
    ViewSpec {
        description: Some("The broker's own sources, scopes and channels".into()),
        split: Some("/xsieve/*".into()),
        key: Some("concat(name(), ' ', @name)".into()),
        readers: Some(Vec::new()),
        ..ViewSpec::default()
    }
}
