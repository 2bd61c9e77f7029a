//! Users, and the links that invite them or set their passwords.

use axum::Router;
use serde::Serialize;
use serde_json::Value;
use xsieve_broker::{
    Caller, Error, Invitation, InvitationInfo, NewUser, Page, Paging, TokenId, UserChange, UserId,
    UserInfo,
};

use crate::endpoint::{get, post};
use crate::extract::{Path, Query};
use crate::pages::form::Form;
use crate::pages::paging::{paged, unpaged};
use crate::pages::request::{PageResponse, SignedIn};
use crate::site::{App, Registration};

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/admin/users", get(list_users))
        .route("/admin/users", post(add_user))
        .route("/admin/users/{id}", post(change_user))
        .route(
            "/admin/invitations/{id}/withdraw",
            post(withdraw_invitation),
        )
}

#[derive(Serialize)]
struct UsersPage {
    users: Page<UserInfo>,
    invitations: Page<InvitationInfo>,
    /// This is a `NewLink`.
    link: Option<Value>,
    registration: Registration,
}

/// A link that was just made, and is shown this once.
#[derive(Serialize)]
struct NewLink {
    /// The user whose password it sets. An invitation has none.
    user: Option<String>,
    link: Invitation,
}

async fn list_users(SignedIn(request, me): SignedIn, Query(paging): Query<Paging>) -> PageResponse {
    let page = UsersPage {
        users: request.broker.users.list(&me, &paged(paging)).await?,
        invitations: request.broker.invitations.list(&me, &unpaged()).await?,
        link: request.just_made(),
        registration: request.app.registration,
    };
    request.show("users", &page)
}

async fn add_user(SignedIn(request, me): SignedIn, form: Form) -> PageResponse {
    let link = create_or_invite(&request.app, &me, &form).await?;
    request.hand_over("/admin/users", &link)
}

/// With a name, this makes the user; without one, an invitation.
async fn create_or_invite(app: &App, me: &Caller, form: &Form) -> Result<NewLink, Error> {
    let broker = &app.broker;
    if !form.has("name") && app.registration != Registration::Closed {
        let link = broker.invitations.invite(me, form.parse("role")?).await?;
        return Ok(NewLink { user: None, link });
    }

    let new_user = NewUser {
        token: Some(false),
        ..form.read(&["name", "role"])?
    };
    let user = broker.users.create(me, new_user).await?;
    let link = broker.invitations.reset_link(me, user.id).await?;
    Ok(NewLink {
        user: Some(user.name),
        link,
    })
}

async fn change_user(
    SignedIn(request, me): SignedIn,
    Path(id): Path<UserId>,
    form: Form,
) -> PageResponse {
    let broker = &request.broker;
    match form.text("do") {
        "reset" => {
            let link = NewLink {
                user: Some(broker.users.get(&me, id).await?.name),
                link: broker.invitations.reset_link(&me, id).await?,
            };
            request.hand_over("/admin/users", &link)
        }
        "delete" => {
            let deleted = broker.users.delete(&me, id).await;
            request.report("/admin/users", deleted, "The user is deleted.")
        }
        action => {
            let (change, success) = change_in(&form, action)?;
            let saved = broker.users.change(&me, id, change).await;
            request.report("/admin/users", saved, success)
        }
    }
}

/// Gives what a button asks for, and the words for when it is done.
fn change_in(form: &Form, action: &str) -> Result<(UserChange, &'static str), Error> {
    let mut change = UserChange::default();
    let success = match action {
        "rename" => {
            change.name = Some(form.text("name").trim().into());
            "The user is renamed."
        }
        "unlink" => {
            change.linked = Some(false);
            "The account is unlinked."
        }
        "verify" => {
            change.verified = Some(true);
            "The name is verified."
        }
        "disable" => {
            change.disabled = Some(true);
            "The user is disabled."
        }
        "enable" => {
            change.disabled = Some(false);
            "The user is enabled."
        }
        _ => {
            change.role = Some(form.parse("role")?);
            "The role is saved."
        }
    };
    Ok((change, success))
}

async fn withdraw_invitation(
    SignedIn(request, me): SignedIn,
    Path(id): Path<TokenId>,
    _: Form,
) -> PageResponse {
    let withdrawn = request.broker.invitations.withdraw(&me, id).await;
    request.report("/admin/users", withdrawn, "The link is withdrawn.")
}
