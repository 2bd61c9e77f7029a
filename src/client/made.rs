//! The answer to making something: one line, any secret, and the next step.

use anyhow::Result;
use serde_json::Value;

use super::connection::Connection;
use super::output::{self, cell, items_of};

/// Words the answer from the broker's reply.
pub type Wording = fn(&Value) -> Answer;

pub struct Answer {
    line: String,
    /// It has a line of its own, from which it is easy to copy.
    secret: Option<String>,
    next: String,
}

/// With `--json`, it prints the reply as it is.
pub async fn print(connection: &Connection, reply: &Value, wording: Wording) -> Result<()> {
    if connection.json {
        return connection.print_fields(reply).await;
    }
    let answer = wording(&connection.in_local_time(reply.clone()).await);
    say!("{}", answer.line);
    if let Some(secret) = answer.secret {
        say!("{secret}");
    }
    output::warnings(reply);
    if reply["warning"].is_string() {
        remark!("warning: {}", cell(&reply["warning"]));
    }
    say!("Next: {}", answer.next);
    Ok(())
}

impl Answer {
    fn new(line: String, next: impl Into<String>) -> Self {
        Self {
            line,
            secret: None,
            next: next.into(),
        }
    }

    fn with_secret(mut self, label: &str, secret: &Value) -> Self {
        if secret.is_string() {
            self.secret = Some(format!("{label}: {}", cell(secret)));
        }
        self
    }
}

/// Writes a name so that a shell takes it as one word, and expands nothing in it.
fn argument(name: &Value) -> String {
    let name = cell(name);
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-.@+/:".contains(letter);
    if name.chars().all(is_plain) {
        return name;
    }
    format!("'{}'", name.replace('\'', r"'\''"))
}

fn validity(made: &Value) -> String {
    match made["expires_at"].as_str() {
        Some(time) => format!(", which works until {time}"),
        None => String::new(),
    }
}

pub fn view(view: &Value) -> Answer {
    let line = format!("The view {} is ready.", cell(&view["name"]));
    let name = argument(&view["name"]);
    let next = format!("give it data with `xsieve publish {name} FILE`");
    Answer::new(line, next)
}

pub fn subscription(subscription: &Value) -> Answer {
    let name = cell(&subscription["name"]);
    let id = cell(&subscription["id"]);
    let state = match subscription["open"].as_u64().unwrap_or(0) {
        _ if subscription["pattern"].is_object() => "it waits for its events".into(),
        0 => "no alert is open".into(),
        1 => "1 alert is open".into(),
        open => format!("{open} alerts are open"),
    };
    let line = format!("Subscribed to \"{name}\" ({id}); {state}.");

    let is_for_owners = subscription["for_owners"].is_object();
    let next = if is_for_owners {
        format!("see whom it reaches with `xsieve subscriptions show {id}`")
    } else if items_of(&subscription["channels"]).is_empty() {
        format!("choose whom it tells with `xsieve subscriptions set {id} channels=CHANNEL`")
    } else if subscription["pattern"].is_object() {
        "list its detections with `xsieve alerts --state occurred`".into()
    } else {
        "list what is open with `xsieve alerts`".into()
    };
    Answer::new(line, next)
}

pub fn channel(channel: &Value) -> Answer {
    let id = cell(&channel["id"]);
    let line = format!("Added the channel {} ({id}).", cell(&channel["label"]));
    let next = if channel["verified"] == true {
        format!("try it with `xsieve channels test {id}`")
    } else {
        "open the link that is being sent there; the address gets no report until then".into()
    };
    Answer::new(line, next)
        .with_secret("Its link, for a feed reader", &channel["url"])
        .with_secret("The secret that signs its calls", &channel["secret"])
}

pub fn silence(silence: &Value) -> Answer {
    let id = cell(&silence["id"]);
    let mut period = silence;
    let mut holds = "It holds";
    if silence["schedule"].is_string() && silence["window"].is_object() {
        period = &silence["window"];
        holds = "Its first window is";
    }
    let start = cell(&period["starts_at"]);
    let end = cell(&period["ends_at"]);
    let line = format!("Made the silence {id}. {holds} from {start} until {end}.");
    let next = format!("to end it early, run `xsieve silences delete {id}`");
    Answer::new(line, next)
}

pub fn user(user: &Value) -> Answer {
    let role = cell(&user["role"]);
    let line = format!("Added the user {}, as {role}.", cell(&user["name"]));
    let name = argument(&user["name"]);
    let next = format!("get a link to choose a password with `xsieve users reset {name}`");
    Answer::new(line, next).with_secret("Their API token, shown only once", &user["token"])
}

pub fn invitation(invitation: &Value) -> Answer {
    let id = cell(&invitation["id"]);
    let line = format!("Made the invitation {id}{}.", validity(invitation));
    let next = "pass the link on; it makes one account";
    Answer::new(line, next).with_secret("Its link, shown only once", &invitation["url"])
}

pub fn password_link(link: &Value) -> Answer {
    let id = cell(&link["id"]);
    let line = format!("Made the password link {id}{}.", validity(link));
    let next = "pass the link on to its user, who chooses a password there";
    Answer::new(line, next).with_secret("The link, shown only once", &link["url"])
}

pub fn token(token: &Value) -> Answer {
    let name = cell(&token["name"]);
    let id = cell(&token["id"]);
    let line = format!("Made the token \"{name}\" ({id}){}.", validity(token));
    let next = "set XSIEVE_TOKEN to it, or send it as a bearer token";
    Answer::new(line, next).with_secret("The token, shown only once", &token["token"])
}

pub fn board(board: &Value) -> Answer {
    let name = cell(&board["name"]);
    let id = cell(&board["id"]);
    let line = format!("Made the board \"{name}\" ({id}){}.", validity(board));
    let next = "open the link on the display; it needs no sign-in";
    Answer::new(line, next).with_secret("Its link, shown only once", &board["url"])
}

pub fn team(team: &Value) -> Answer {
    let mut members = cell(&team["members"]);
    if members.is_empty() {
        members = "no members".into();
    }
    let line = format!("Made the team {}, with {members}.", cell(&team["name"]));
    let name = argument(&team["name"]);
    let next = format!("subscribe it with `xsieve subscribe VIEW XPATH team={name}`");
    Answer::new(line, next)
}

pub fn rotation(rotation: &Value) -> Answer {
    let team = cell(&rotation["team"]);
    let user = cell(&rotation["on_call"]);
    let until = cell(&rotation["shifts"][0]["ends_at"]);
    let line = format!("The team {team} has a rotation; {user} is on call until {until}.");
    let team = argument(&rotation["team"]);
    let next = format!("see its shifts and its calendar with `xsieve on-call show {team}`");
    Answer::new(line, next)
}

pub fn table(table: &Value) -> Answer {
    let line = format!("The table {} is ready.", cell(&table["name"]));
    Answer::new(line, "insert rows with `xsieve sql \"INSERT INTO …\"`")
}

pub fn producer(producer: &Value) -> Answer {
    let id = cell(&producer["id"]);
    let table = cell(&producer["table"]);
    let line = format!("Registered the producer {id}, for the table {table}.");
    let next = if producer["kind"] == "archiver" {
        format!("see how many rows it has copied with `xsieve producers show {id}`")
    } else {
        format!("insert rows with `xsieve sql --producer {id} \"INSERT INTO …\"`")
    };
    Answer::new(line, next)
}

pub fn trace(trace: &Value) -> Answer {
    let producer = cell(&trace["producer"]);
    let name = cell(&trace["name"]);
    let line = format!("The trace {name} has the producer {producer}.");
    let next = format!("have each process post its rows to /api/v1/producers/{producer}/rows");
    Answer::new(line, next)
}

pub fn publisher(publisher: &Value) -> Answer {
    let id = cell(&publisher["id"]);
    let state = cell(&publisher["state"]);
    let line = format!("Added the publisher {id}; its state is \"{state}\".");
    let next = format!("see how it fares with `xsieve publishers show {id}`");
    Answer::new(line, next).with_secret("Its inbox", &publisher["inbox"])
}
