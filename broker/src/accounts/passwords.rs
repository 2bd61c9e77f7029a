//! Hashing and checking passwords.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;
use xsieve_engine::{Error, Result, require_setting};
use xsieve_store::off_thread;

/// Each hash takes 19 MiB, so a crowd of logins must queue.
pub(super) const HASHES_AT_ONCE: usize = 4;
static HASHING: Semaphore = Semaphore::const_new(HASHES_AT_ONCE);

pub(super) async fn hash(password: String) -> Result<String> {
    let length = password.chars().count();
    require_setting(
        "password",
        (10..=1000).contains(&length),
        "a password needs at least 10 characters",
    )?;

    let _permit = HASHING.acquire().await;
    let hashed = off_thread(move || Argon2::default().hash_password(password.as_bytes())).await?;
    Ok(hashed.map_err(Error::internal_from)?.to_string())
}

/// It takes as long without a hash, so that timing does not show who has an account.
pub(super) async fn verify(password: String, hash: Option<String>) -> Result<bool> {
    let check = move || {
        let argon = Argon2::default();
        if let Some(Ok(hash)) = hash.as_deref().map(PasswordHash::new) {
            return argon.verify_password(password.as_bytes(), &hash).is_ok();
        }
        let _ = std::hint::black_box(argon.hash_password(password.as_bytes()));
        false
    };
    let _permit = HASHING.acquire().await;
    off_thread(check).await
}
