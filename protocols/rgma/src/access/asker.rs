//! Who is asking, and what they may do.

use xsieve_broker::{Caller, Directory, Error, Principal, Result, Role, UserId};

use crate::model::{Grantees, Producer, ReadAccess, ReadRule, ReadableCells, StoredTable, any_of};
use crate::sql::{for_user, needs_subject};

#[derive(Clone)]
pub(crate) struct Asker {
    /// With no caller, the broker itself asks, and may do everything.
    caller: Option<Caller>,
    /// These are the caller and the caller's teams.
    principals: Vec<Principal>,
    /// These are of the caller's certificates.
    subjects: Vec<String>,
    directory: Directory,
}

impl Asker {
    pub fn new(caller: Option<&Caller>, subjects: Vec<String>, directory: Directory) -> Self {
        let principals = match caller {
            Some(caller) => directory.principals_of(caller.id()),
            None => Vec::new(),
        };
        Self {
            caller: caller.cloned(),
            principals,
            subjects,
            directory,
        }
    }

    pub fn name(&self) -> &str {
        self.caller.as_ref().map_or("xsieve", Caller::name)
    }

    fn has_role(&self, role: Role) -> bool {
        self.caller
            .as_ref()
            .is_none_or(|caller| caller.role() >= role)
    }

    pub fn is_admin(&self) -> bool {
        self.has_role(Role::Admin)
    }

    /// Says whether the asker may change what this user owns.
    pub fn controls(&self, owner: Option<UserId>) -> bool {
        self.is_admin() || self.caller.as_ref().map(Caller::id) == owner
    }

    /// `None` stands for everyone.
    fn is_among(&self, listed: Option<&[Principal]>) -> bool {
        let Some(listed) = listed else {
            return true;
        };
        listed
            .iter()
            .any(|principal| self.principals.contains(principal))
    }

    /// A list in the configuration can only hold names. Administrators count as being on it.
    pub fn is_named_in(&self, names: Option<&[String]>) -> bool {
        let Some(names) = names else {
            return true;
        };
        let mut listed = names
            .iter()
            .filter_map(|name| self.directory.named(name).ok());
        self.is_admin() || listed.any(|principal| self.principals.contains(&principal))
    }

    /// A right of everyone to change something is a right of every publisher.
    fn is_among_writers(&self, listed: &Grantees) -> bool {
        match listed {
            Some(listed) => self.is_among(Some(listed)),
            None => self.has_role(Role::Publisher),
        }
    }

    pub fn manages(&self, table: &StoredTable) -> bool {
        let mut managers = table.access.glite.managers.iter();
        self.controls(table.owner) || managers.any(|listed| self.is_among_writers(listed))
    }

    pub fn inspects(&self, table: &StoredTable) -> bool {
        let mut inspectors = table.access.glite.inspectors.iter();
        inspectors.any(|listed| self.is_among(listed.as_deref()))
    }

    fn may_publish_any_row(&self, table: &StoredTable) -> bool {
        self.controls(table.owner) || self.is_among_writers(&table.access.writers)
    }

    pub fn may_publish(&self, table: &StoredTable) -> bool {
        if table.view_of.is_some() {
            return false;
        }
        let mut row_writers = table.access.glite.row_writers.iter();
        self.may_publish_any_row(table) || row_writers.any(|rule| self.is_among_writers(&rule.to))
    }

    /// Says in SQL which rows the asker may publish. `None` stands for all.
    pub fn publishable_rows(&self, table: &StoredTable) -> Result<Option<String>> {
        if self.may_publish_any_row(table) {
            return Ok(None);
        }
        let mut alternatives = Vec::new();
        for rule in &table.access.glite.row_writers {
            if self.is_among_writers(&rule.to) {
                alternatives.extend(self.own_forms_of(&rule.condition)?);
            }
        }
        Ok(Some(any_of(&alternatives).unwrap_or("0".into())))
    }

    /// A condition on a certificate's subject holds once for each of the asker's, and so never for
    /// someone who has none.
    fn own_forms_of(&self, condition: &str) -> Result<Vec<String>> {
        if !needs_subject(condition)? {
            return Ok(vec![for_user(condition, self.name(), "")?]);
        }
        let subjects = self.subjects.iter();
        subjects
            .map(|subject| for_user(condition, self.name(), subject))
            .collect()
    }

    pub fn require_publishing(&self, table: &StoredTable) -> Result {
        if let Some(base) = &table.view_of {
            let cause = format!("{} is a view; publish to {}", table.name(), base.name);
            return Err(Error::invalid(cause));
        }
        if !self.may_publish(table) {
            return Err(Error::forbidden(format!(
                "you are not among the writers of the table {}",
                table.name()
            )));
        }
        Ok(())
    }

    pub fn require_archiving(&self, table: &StoredTable) -> Result {
        self.require_publishing(table)?;
        if !self.may_publish_any_row(table) {
            return Err(Error::forbidden(format!(
                "only someone who can publish any row of {} can archive it",
                table.name()
            )));
        }
        if !self.access_to_table(table)?.is_everything() {
            return Err(Error::forbidden(format!(
                "only someone who can read all of {} can archive it",
                table.name()
            )));
        }
        Ok(())
    }

    pub fn access_to_table(&self, table: &StoredTable) -> Result<ReadAccess> {
        self.access(table.owner, table.access.readers.as_deref())
    }

    pub fn access_to_producer(&self, producer: &Producer) -> Result<ReadAccess> {
        self.access(producer.owner, producer.readers.as_deref())
    }

    fn access(&self, owner: Option<UserId>, rules: Option<&[ReadRule]>) -> Result<ReadAccess> {
        let Some(rules) = rules else {
            return Ok(ReadAccess::everything());
        };
        if self.controls(owner) {
            return Ok(ReadAccess::everything());
        }

        let mut readable = Vec::new();
        for rule in rules {
            if !self.is_among(rule.to.as_deref()) {
                continue;
            }
            let conditions = match &rule.condition {
                Some(condition) => self
                    .own_forms_of(condition)?
                    .into_iter()
                    .map(Some)
                    .collect(),
                None => vec![None],
            };
            for condition in conditions {
                readable.push(ReadableCells {
                    condition,
                    columns: rule.columns.clone(),
                });
            }
        }
        Ok(ReadAccess(readable))
    }

    /// Writers need not be readers, but they know that the table exists.
    pub fn knows(&self, table: &StoredTable) -> bool {
        self.may_publish(table)
            || self.manages(table)
            || self.inspects(table)
            || self
                .access_to_table(table)
                .is_ok_and(|access| !access.is_nothing())
    }

    /// To someone who does not see a producer, neither it nor its rows exist.
    pub fn sees(&self, producer: &Producer) -> bool {
        self.controls(producer.owner) || self.is_among(producer.visible_to.as_deref())
    }

    /// `field` is the one that has the names, for an error to point at.
    pub fn principals_named(
        &self,
        field: &str,
        names: Option<&[String]>,
    ) -> Result<Option<Vec<Principal>>> {
        let Some(names) = names else {
            return Ok(None);
        };
        let principals = names.iter().map(|name| self.directory.named(name));
        let principals: Result<Vec<Principal>> = principals.collect();
        principals
            .map(Some)
            .map_err(|error| error.with_field(field))
    }

    /// Users and teams that have been deleted are left out.
    pub fn names_of(&self, principals: Option<&[Principal]>) -> Option<Vec<String>> {
        let names = principals?
            .iter()
            .filter_map(|&principal| self.directory.name_of(principal));
        Some(names.map(String::from).collect())
    }

    pub fn name_of_user(&self, user: Option<UserId>) -> Option<String> {
        self.directory.name_of(user?.into()).map(String::from)
    }
}
