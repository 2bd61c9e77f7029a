//! `xsieve site-key`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use xsieve_federation::SigningKey;

/// Makes the file if there is none, and prints its public key.
pub fn run(file: &Path) -> Result<()> {
    if !file.exists() {
        make(file)?;
        remark!(
            "Made {}, for signing_key. Importers need its public key:",
            file.display()
        );
    }

    let seed = crate::text_file::read(file)?;
    let Ok(key) = SigningKey::new(&seed) else {
        bail!("{} exists, and holds no signing key", file.display());
    };
    say!("{}", key.public_key());
    Ok(())
}

/// The key is a secret, so only its owner may read the file.
fn make(path: &Path) -> Result<()> {
    let seed = SigningKey::new_seed()?;

    let mut options = std::fs::File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);

    let unwritable = || format!("cannot write {}", path.display());
    let mut file = options.open(path).with_context(unwritable)?;
    writeln!(file, "{seed}").with_context(unwritable)
}
