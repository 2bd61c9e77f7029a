//! Making the secrets of tokens, sessions and one-time links.

use xsieve_engine::ids::secret;
use xsieve_engine::{Span, Time, TokenId, UserId};
use xsieve_store::Statement;
use xsieve_store::tables::tokens::{self, Token, TokenPurpose};

use super::node::Node;

/// A link to reset a password lasts this long, unless an administrator made it.
pub(crate) const RESET_LIFETIME: Span = Span::hours(1);
const SIGN_IN_LIFETIME: Span = Span::hours(1);

/// A token that is not yet stored.
pub(crate) struct Minted {
    pub secret: String,
    pub insert: Statement,
}

pub(crate) fn mint(purpose: TokenPurpose, token: Token) -> Minted {
    let secret = format!("xs_{}", secret());
    let insert = tokens::insert(purpose, &secret, token);
    Minted { secret, insert }
}

/// A one-time link that is not yet stored.
pub(crate) struct MintedLink {
    pub id: TokenId,
    pub url: String,
    pub expires_at: Time,
    pub insert: Statement,
}

/// `maker` is the administrator who asked for it, if one did.
pub(crate) fn mint_reset_link(
    node: &Node,
    user: UserId,
    maker: Option<UserId>,
    lifetime: Span,
) -> MintedLink {
    mint_link(node, TokenPurpose::Reset, "reset", user, maker, lifetime)
}

pub(crate) fn mint_sign_in_link(node: &Node, user: UserId) -> MintedLink {
    mint_link(
        node,
        TokenPurpose::SignIn,
        "sign-in",
        user,
        None,
        SIGN_IN_LIFETIME,
    )
}

fn mint_link(
    node: &Node,
    purpose: TokenPurpose,
    page: &str,
    user: UserId,
    maker: Option<UserId>,
    lifetime: Span,
) -> MintedLink {
    let id = TokenId(node.next_id());
    let expires_at = node.now() + lifetime;
    let token = Token::new(id, user, Some(expires_at), &maker);
    let minted = mint(purpose, token);
    let url = format!("{}/{page}/{}", node.settings.public_url, minted.secret);
    MintedLink {
        id,
        url,
        expires_at,
        insert: minted.insert,
    }
}
