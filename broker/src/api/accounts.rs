//! How people get in: registration, passwords, sessions and OpenID Connect.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use super::invitations::{Invitation, used_up};
use super::tokens::Minted;
use super::{Caller, TokenInfo, audit_entry, fits_a_name};
use crate::catalog::{Entity, User};
use crate::ids::digest;
use crate::require;
use crate::store::{Batch, Statement, sql};
use crate::{Broker, Error, ErrorKind, Result, Role, Span, TokenId, UserId};

const SESSION: Span = Span::days(30);
const RESET: Span = Span::hours(1);

/// Each hash takes 19 MiB, so a crowd of logins must queue.
static HASHING: Semaphore = Semaphore::const_new(4);

/// On what grounds someone gets an account.
#[derive(Clone)]
pub enum Admission {
    /// The secret of an invitation's link.
    Invited(String),
    /// The caller has checked that the site lets them in.
    Open,
}

pub struct NewAccount {
    pub name: String,
    pub password: String,
    pub timezone: Option<String>,
}

async fn hashing<T: Send + 'static>(
    work: impl FnOnce(Argon2<'_>) -> T + Send + 'static,
) -> Result<T> {
    let _turn = HASHING.acquire().await;
    Ok(crate::off_thread(move || work(Argon2::default())).await?)
}

async fn hash(password: String) -> Result<String> {
    require(
        (10..=1000).contains(&password.chars().count()),
        "a password needs at least 10 characters",
    )?;
    hashing(move |argon| {
        argon
            .hash_password(password.as_bytes())
            .map(|hash| hash.to_string())
    })
    .await?
    .map_err(Error::internal)
}

/// Takes as long without a hash, so that timing does not show who has an account.
async fn verify(password: String, hash: Option<String>) -> Result<bool> {
    hashing(move |argon| match hash.as_deref().map(PasswordHash::new) {
        Some(Ok(hash)) => argon.verify_password(password.as_bytes(), &hash).is_ok(),
        _ => std::hint::black_box(argon.hash_password(password.as_bytes())).is_ok_and(|_| false),
    })
    .await
}

fn use_up(secret: &str) -> Statement {
    sql!("DELETE FROM tokens WHERE hash = ?", digest(secret))
}

impl Broker {
    /// Makes an account, and returns a session for it. `client` is where the request came from.
    pub async fn register(
        &self,
        admission: Admission,
        account: NewAccount,
        client: &str,
    ) -> Result<String> {
        if matches!(admission, Admission::Open) {
            self.throttle(
                &format!("register {client}"),
                20,
                Span::hours(1),
                "too many registrations; try again later",
            )
            .await?;
        }
        let mut user = User {
            name: account.name.trim().into(),
            ..User::default()
        };
        if let Some(zone) = account
            .timezone
            .map(crate::reports::timing::Zone)
            .filter(|zone| zone.check().is_ok())
        {
            user.profile.timezone = zone;
        }
        self.admit(admission, user, Some(account.password)).await
    }

    async fn admit(
        &self,
        admission: Admission,
        mut user: User,
        password: Option<String>,
    ) -> Result<String> {
        let first;
        (user.role, first) = match &admission {
            Admission::Invited(secret) => self.read_invitation(secret).await?,
            Admission::Open => (Role::Subscriber, false),
        };
        require(
            user.role == Role::Admin || !user.name.eq_ignore_ascii_case("admin"),
            "the name admin is kept for an administrator",
        )?;
        if let Some(password) = password {
            user.password_hash = Some(hash(password).await?);
        }
        let made = self.change(move |edit| {
            // Nobody may give themselves a name that already stands among a view's readers or
            // writers.
            let mut listed = edit.views.values().flat_map(|view| {
                view.spec()
                    .readers
                    .iter()
                    .flatten()
                    .chain(&view.spec().writers)
            });
            if user.role != Role::Admin
                && listed.any(|name| name.to_lowercase() == user.name.to_lowercase())
            {
                return Err(Error::conflict(format!(
                    "the name {:?} is taken",
                    user.name
                )));
            }
            if first && edit.users.values().any(|user| user.role == Role::Admin) {
                return Err(used_up());
            }
            if let Admission::Invited(secret) = &admission {
                edit.batch.guard(use_up(secret));
            }
            edit.batch.push(audit_entry(
                edit.now,
                Some(&user.name),
                "user.join",
                &user.name,
                user.role.name(),
            ));
            edit.add_user(user.clone())
        });
        self.start_session(
            made.await
                .map_err(|error| {
                    if error.is(ErrorKind::Outdated) {
                        used_up()
                    } else {
                        error
                    }
                })?
                .id,
        )
        .await
    }

    async fn start_session(&self, user: UserId) -> Result<String> {
        let now = self.now();
        let Minted { secret, insert } = self.mint(
            TokenId(self.ids.next(now)),
            user,
            "session",
            Some(now + SESSION),
            &(),
        );
        self.store.write(insert).await.map(|()| secret)
    }

    /// For HTTP Basic. A token says by itself whose it is, and is far quicker to check than a
    /// password.
    pub async fn authenticate_login(
        &self,
        name: &str,
        password: &str,
        client: &str,
    ) -> Result<super::Credential> {
        match self.authenticate(password).await {
            Err(error) if error.is(ErrorKind::Unauthenticated) => {
                let caller = self.check_login(name, password.into(), client).await?;
                self.count_request(caller).map(Into::into)
            }
            other => other,
        }
    }

    async fn check_login(&self, name: &str, password: String, client: &str) -> Result<Caller> {
        let (name, refusal) = (
            name.trim().to_lowercase(),
            "too many attempts to sign in; try again in a few minutes",
        );
        // Guessing from one place locks only that place out; the wider limits stop guessing from
        // many, or at many.
        let limits = [
            (format!("login {name} {client}"), 10),
            (format!("login {name}"), 100),
            (format!("login from {client}"), 300),
        ];
        for (key, limit) in &limits {
            self.throttle(key, *limit, Span::minutes(10), refusal)
                .await?;
        }
        let user = self.catalog().await?.user_named(&name).cloned();
        let token_user = self
            .authenticate(&password)
            .await
            .and_then(Caller::try_from)
            .ok()
            .map(|caller| caller.id());
        let is_right = verify(
            password,
            user.as_ref().and_then(|user| user.password_hash.clone()),
        )
        .await?;
        let user = user.filter(|user| is_right || token_user == Some(user.id));
        let user = user.ok_or(Error::unauthenticated("the name or the password is wrong"))?;
        // Only failures count, as a client with HTTP Basic comes here with every request.
        let mut batch = Batch::from(sql!(
            "DELETE FROM throttles WHERE key = ?",
            digest(&limits[0].0)
        ));
        for key in limits[1..].iter().map(|limit| digest(&limit.0)) {
            batch.push(sql!(
                "DELETE FROM throttles WHERE key = ? AND until = (SELECT max(until) FROM throttles WHERE key = ?)",
                &key,
                &key
            ));
        }
        self.store.write(batch).await.map(|()| Caller(user))
    }

    /// Takes a password, or one of the user's API tokens. Returns a session.
    pub async fn log_in(&self, name: &str, password: String, client: &str) -> Result<String> {
        let token = self.find_token("api", &password).await?;
        let user = self.check_login(name, password, client).await?.0;
        let Some(token) = token else {
            return self.start_session(user.id).await;
        };
        // Such a session lasts no longer than its token.
        let TokenInfo { id, expires_at, .. } = token.json(1)?;
        let Minted { secret, insert } = self.mint(
            id,
            user.id,
            "session",
            expires_at.into_iter().chain([self.now() + SESSION]).min(),
            &(),
        );
        self.store.write(insert).await.map(|()| secret)
    }

    /// A session for someone whom an OpenID Connect provider vouches for, if they have an account
    /// or may get one.
    pub async fn log_in_as(
        &self,
        identity: (String, String),
        name: &str,
        admission: Option<Admission>,
    ) -> Result<String> {
        let catalog = self.catalog().await?;
        if let Some(user) = catalog
            .users
            .values()
            .find(|user| user.identity.as_ref() == Some(&identity))
        {
            return self.start_session(user.id).await;
        }
        let admission = admission.ok_or_else(|| {
            Error::forbidden("you have no account here; ask an administrator for an invitation")
        })?;
        // The provider's name for them never leads to someone else's account.
        let base: String = name.chars().filter(|&c| fits_a_name(c)).take(24).collect();
        let base = Some(base.trim_start_matches(|c: char| !c.is_alphanumeric()))
            .filter(|base| !base.is_empty())
            .unwrap_or("user");
        let mut names = (1..).map(|number| {
            if number == 1 {
                base.into()
            } else {
                format!("{base}-{number}")
            }
        });
        let name = names
            .find(|name: &String| {
                catalog.named(name).is_none() && !name.eq_ignore_ascii_case("admin")
            })
            .unwrap_or_default();
        self.admit(
            admission,
            User {
                name,
                identity: Some(identity),
                ..User::default()
            },
            None,
        )
        .await
    }

    pub async fn session(&self, secret: &str) -> Result<Option<Caller>> {
        let Some(row) = self.find_token("session", secret).await? else {
            return Ok(None);
        };
        let user = self
            .catalog()
            .await?
            .users
            .get(&UserId(row.number(0)?))
            .cloned();
        user.map(|user| self.count_request(Caller(user)))
            .transpose()
    }

    pub async fn log_out(&self, secret: &str) -> Result {
        self.store.write(use_up(secret)).await
    }

    /// Ends all the user's sessions, and returns a new one.
    pub async fn change_password(
        &self,
        caller: &Caller,
        current: String,
        new: String,
    ) -> Result<String> {
        self.throttle(
            &format!("password {}", caller.id()),
            10,
            Span::minutes(10),
            "too many attempts; try again in a few minutes",
        )
        .await?;
        let is_right = caller.0.password_hash.is_none()
            || verify(current, caller.0.password_hash.clone()).await?;
        require(is_right, "the current password is wrong")?;
        self.set_password(caller.id(), new).await
    }

    async fn set_password(&self, id: UserId, password: String) -> Result<String> {
        let password_hash = Some(hash(password).await?);
        self.change(move |edit| {
            edit.batch.push(sql!(
                "DELETE FROM tokens WHERE owner = ? AND purpose IN ('session', 'reset')",
                id
            ));
            let user = edit.user(id)?;
            edit.batch.push(audit_entry(
                edit.now,
                Some(&user.name),
                "user.password",
                &user.name,
                "",
            ));
            edit.put(Entity::User(User {
                password_hash: password_hash.clone(),
                ..user
            }))
        })
        .await?;
        self.start_session(id).await
    }

    /// A link with which a user chooses a new password, for whoever has the store in their hands
    /// and so needs no login.
    pub async fn reset_link_for(&self, name: &str) -> Result<Invitation> {
        let user = self.catalog().await?.user_named(name).map(|user| user.id);
        let user = user.ok_or_else(|| Error::not_found(format!("user {name:?}")))?;
        self.issue_reset_link(
            user,
            None,
            RESET,
            Some(self.audit(None, "user.reset", name, "")),
        )
        .await
    }

    /// Mails a link to the user's first confirmed address. Whether there is such a user does not
    /// show.
    pub async fn request_reset(&self, name: &str, client: &str) -> Result {
        let refusal = "too many requests for a new password; try again later";
        self.throttle(&format!("reset from {client}"), 30, Span::hours(1), refusal)
            .await?;
        self.throttle(
            &format!("reset {}", name.trim().to_lowercase()),
            3,
            Span::hours(1),
            refusal,
        )
        .await?;
        let catalog = self.catalog().await?;
        let Some(user) = catalog
            .user_named(name.trim())
            .filter(|user| user.identity.is_none())
        else {
            return Ok(());
        };
        let addresses = catalog
            .channels_of(user.id)
            .filter(|channel| channel.spec.kind == "email");
        let confirmed = addresses.filter(|channel| channel.confirmed);
        // Unsubscribing stops reports, and must not lock anyone out.
        let preferred = confirmed.min_by_key(|channel| channel.spec.disabled);
        let Some(channel) = preferred else {
            return Ok(());
        };
        let mut batch = Batch::default();
        self.enqueue_letter(channel, "reset", &mut batch);
        self.store.write(batch).await?;
        self.wake_outbox.notify_one();
        Ok(())
    }

    /// It is made for each attempt, so that the outbox stores no secret and the link has its full
    /// hour.
    pub(crate) async fn link_for_reset_letter(&self, user: UserId) -> Result<String> {
        Ok(self.issue_reset_link(user, None, RESET, None).await?.url)
    }

    pub async fn reset_password(&self, secret: &str, password: String) -> Result<String> {
        self.set_password(self.read_reset(secret).await?.id(), password)
            .await
    }
}
