//! `xsieve site-key`.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Error, Result};
use xsieve_federation::SigningKey;

/// Makes the file if there is none, and prints its public key.
pub fn run(file: &Path) -> Result<()> {
    if !file.exists() {
        let mut options = std::fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let seed = SigningKey::new_seed().map_err(Error::msg)?;
        let written = options
            .write(true)
            .create_new(true)
            .open(file)
            .and_then(|mut file| writeln!(file, "{seed}"));
        written.with_context(|| format!("cannot write {}", file.display()))?;
        remark!(
            "Made {}, for signing_key. Importers need its public key:",
            file.display()
        );
    }
    let key = SigningKey::new(&crate::text_file::read(file)?).ok();
    say!(
        "{}",
        key.with_context(|| format!("{} exists, and holds no signing key", file.display()))?
            .public_key()
    );
    Ok(())
}
