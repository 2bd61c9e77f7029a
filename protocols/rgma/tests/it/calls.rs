//! Calling the servlets.

use xsieve_broker::Caller;
use xsieve_rgma::Call;

use crate::grid::Grid;

pub const OK: &str = "<r><v>OK</v><e/></r>";
pub const TRUE: &str = "<r><v>true</v><e/></r>";
pub const FALSE: &str = "<r><v>false</v><e/></r>";

/// A request is written `Servlet/operation&name=value&…`, without the word Servlet or any escapes.
fn read_call(request: &str) -> Call {
    let mut parts = request.split('&');
    let (servlet, operation) = parts.next().unwrap().split_once('/').unwrap();
    let suffix = if servlet == "RGMAService" {
        ""
    } else {
        "Servlet"
    };

    let mut parameters = Vec::new();
    for pair in parts {
        let (name, value) = pair.split_once('=').unwrap();
        parameters.push((name.into(), value.into()));
    }
    Call {
        servlet: format!("{servlet}{suffix}"),
        operation: operation.into(),
        parameters,
    }
}

impl Grid {
    /// Gives the reply without its cursor, which differs from run to run.
    pub async fn call(&self, request: &str) -> String {
        self.call_as(&self.admin, request).await
    }

    pub async fn call_as(&self, caller: &Caller, request: &str) -> String {
        let call = read_call(request);
        let reply = self.rgma.serve_call(caller, &call).await;
        let Some((before, rest)) = reply.split_once(" cursor=\"") else {
            return reply;
        };
        let (_cursor, after) = rest.split_once('"').unwrap();
        format!("{before}{after}")
    }

    /// Gives the reply's cells, or the whole reply if it is a fault.
    pub async fn cells(&self, request: &str) -> String {
        let reply = self.call(request).await;
        if !reply.starts_with("<r") {
            return reply;
        }
        let cells: Vec<&str> = reply
            .split("<v>")
            .skip(1)
            .map(|rest| rest.split('<').next().unwrap())
            .collect();
        cells.join(" ")
    }
}
