//! Making, listing and revoking the links of boards.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xsieve_engine::catalog::{Catalog, Owner};
use xsieve_engine::{Error, Result, Span, Time, TokenId, UserId, check_line, require};
use xsieve_store::Batch;
use xsieve_store::tables::tokens::{self, BoardData, Token, TokenPurpose};

use crate::base::caller::Caller;
use crate::base::catalog_cache::CatalogCache;
use crate::base::minting::mint;
use crate::base::node::Node;
use crate::base::page::{Page, Paging};

#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BoardSpec {
    /// The board's title.
    pub name: String,
    /// Show only this team's alerts, and not all that you see.
    pub team: Option<String>,
    #[serde(default, deserialize_with = "Span::or_never")]
    pub expire_after: Option<Span>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct BoardInfo {
    pub id: TokenId,
    pub name: String,
    pub team: Option<String>,
    pub created_by: String,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    /// Shown only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

pub struct BoardLinks {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<CatalogCache>,
}

impl BoardLinks {
    pub async fn create(&self, caller: &Caller, spec: BoardSpec) -> Result<BoardInfo> {
        require(!spec.name.trim().is_empty(), "a board needs a name")?;
        check_line("name", Some(&spec.name), 200)?;
        let catalog = self.catalog.current().await?;
        let team = match catalog.acting_as(caller.id(), spec.team.as_deref())? {
            Owner::Team(team) => Some(team),
            Owner::User(_) => None,
        };

        let now = self.node.now();
        let data = BoardData {
            name: spec.name,
            team,
            created_at: now,
        };
        let expires_at = spec.expire_after.map(|span| now + span);
        let token = Token::new(TokenId(self.node.next_id()), caller.id(), expires_at, &data);
        let mut info = describe(&catalog, &token, data);

        let minted = mint(TokenPurpose::Board, token);
        let mut batch = Batch::from(minted.insert);
        let id = info.id.to_string();
        batch.push(
            self.node
                .audit_entry(Some(caller), "board.create", &id, &info.name),
        );
        self.node.store.write(batch).await?;

        let public_url = &self.node.settings.public_url;
        info.url = Some(format!("{public_url}/board/{}", minted.secret));
        Ok(info)
    }

    pub async fn list(&self, caller: &Caller, paging: &Paging) -> Result<Page<BoardInfo>> {
        let catalog = self.catalog.current().await?;
        let mut found = Vec::new();
        for (token, data) in self.managed_by(&catalog, caller).await? {
            if paging.finds(&data.name) {
                found.push(describe(&catalog, &token, data));
            }
        }
        paging.of(found, |board| board.id)
    }

    /// Any member can revoke a team's board.
    pub async fn revoke(&self, caller: &Caller, id: TokenId) -> Result {
        let catalog = self.catalog.current().await?;
        let boards = self.managed_by(&catalog, caller).await?;
        let Some((token, data)) = boards.iter().find(|(token, _)| token.id == id) else {
            return Err(Error::not_found("such board; it may have been revoked"));
        };

        let mut batch = Batch::from(tokens::revoke(token.owner, id));
        let id = id.to_string();
        batch.push(
            self.node
                .audit_entry(Some(caller), "board.revoke", &id, &data.name),
        );
        self.node.store.write(batch).await
    }

    /// The caller's own boards and their teams', oldest first.
    async fn managed_by(
        &self,
        catalog: &Catalog,
        caller: &Caller,
    ) -> Result<Vec<(Token, BoardData)>> {
        let owners = catalog.owners_for(caller.id());
        let makers: BTreeSet<UserId> = owners
            .iter()
            .flat_map(|&owner| catalog.users_of(owner))
            .collect();
        let makers = Vec::from_iter(makers);

        let mut boards = Vec::new();
        for token in tokens::boards_made_by(&self.node.store, &makers, self.node.now()).await? {
            let data: BoardData = token.data()?;
            let owner = data.team.map_or(Owner::User(token.owner), Owner::Team);
            if owners.contains(&owner) {
                boards.push((token, data));
            }
        }
        Ok(boards)
    }
}

fn describe(catalog: &Catalog, token: &Token, data: BoardData) -> BoardInfo {
    let name_of = |owner| catalog.name_of(owner).to_owned();
    BoardInfo {
        id: token.id,
        name: data.name,
        team: data.team.map(Owner::Team).map(name_of),
        created_by: name_of(Owner::User(token.owner)),
        created_at: data.created_at,
        expires_at: token.expires_at,
        url: None,
    }
}
