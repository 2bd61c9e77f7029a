//! Writing the requests of WS-Notification, and reading what comes back.
//!
//! In a request, the prefix `n` is WS-BaseNotification, `br` is WS-BrokeredNotification and `a` is
//! WS-Addressing.

use xsieve_filter::{Document, Node, XPath};

use super::Server;

pub const BASE_NOTIFICATION: &str = "http://docs.oasis-open.org/wsn/b-2";
pub const SIMPLE_DIALECT: &str = "http://docs.oasis-open.org/wsn/t-1/TopicExpression/Simple";
const BROKERED_NOTIFICATION: &str = "http://docs.oasis-open.org/wsn/br-2";
const ADDRESSING: &str = "http://www.w3.org/2005/08/addressing";
const XPATH_DIALECT: &str = "http://www.w3.org/TR/1999/REC-xpath-19991116";

#[derive(Clone, Copy)]
pub struct SoapVersion {
    pub namespace: &'static str,
    media_type: &'static str,
}

pub const SOAP_11: SoapVersion = SoapVersion {
    namespace: "http://schemas.xmlsoap.org/soap/envelope/",
    media_type: "text/xml",
};
pub const SOAP_12: SoapVersion = SoapVersion {
    namespace: "http://www.w3.org/2003/05/soap-envelope",
    media_type: "application/soap+xml",
};

impl SoapVersion {
    pub fn envelope(self, content: &str) -> String {
        let namespace = self.namespace;
        format!(
            "<s:Envelope xmlns:s='{namespace}' xmlns:n='{BASE_NOTIFICATION}' \
             xmlns:br='{BROKERED_NOTIFICATION}' xmlns:a='{ADDRESSING}'>\
             <s:Body>{content}</s:Body></s:Envelope>"
        )
    }
}

pub fn notify(topic: &str, payload: &str) -> String {
    format!(
        "<n:Notify><n:NotificationMessage>\
         <n:Topic Dialect='{SIMPLE_DIALECT}'>{topic}</n:Topic>\
         <n:Message>{payload}</n:Message>\
         </n:NotificationMessage></n:Notify>"
    )
}

pub fn subscribe(consumer: &str, filters: &str) -> String {
    format!(
        "<n:Subscribe>\
         <n:ConsumerReference><a:Address>{consumer}</a:Address></n:ConsumerReference>\
         <n:Filter>{filters}</n:Filter>\
         </n:Subscribe>"
    )
}

pub fn topic_filter(topic: &str) -> String {
    format!("<n:TopicExpression Dialect='{SIMPLE_DIALECT}'>{topic}</n:TopicExpression>")
}

pub fn content_filter(xpath: &str) -> String {
    format!("<n:MessageContent Dialect='{XPATH_DIALECT}'>{xpath}</n:MessageContent>")
}

pub fn renew(termination_time: &str) -> String {
    format!("<n:Renew><n:TerminationTime>{termination_time}</n:TerminationTime></n:Renew>")
}

/// Returns the string value of an expression, in which a name matches in any namespace.
pub fn select(xml: &str, xpath: &str) -> String {
    let document = Document::parse(xml).unwrap();
    let xpath = XPath::new(xpath).unwrap();
    xpath.on(&document).string(Node::ROOT).unwrap()
}

pub struct SoapReply {
    pub status: u16,
    pub xml: String,
}

impl SoapReply {
    pub fn select(&self, xpath: &str) -> String {
        select(&self.xml, xpath)
    }

    /// Returns the address of the subscription or the pull point that was made.
    pub fn address(&self) -> String {
        self.select("//Address")
    }

    /// Returns the name of the standard's fault, or an empty string if there is none.
    pub fn fault(&self) -> String {
        self.select("local-name((//Fault/detail | //Fault/Detail)/*)")
    }
}

pub struct SoapClient<'a> {
    pub server: &'a Server,
    pub token: &'a str,
    pub version: SoapVersion,
}

impl<'a> SoapClient<'a> {
    pub fn new(server: &'a Server, token: &'a str) -> Self {
        Self {
            server,
            token,
            version: SOAP_11,
        }
    }

    pub fn broker_address(&self) -> String {
        format!("{}/wsn/broker", self.server.url)
    }

    pub async fn call(&self, address: &str, content: &str) -> SoapReply {
        let request = self
            .server
            .http
            .post(address)
            .bearer_auth(self.token)
            .header("content-type", self.version.media_type)
            .body(self.version.envelope(content));

        let response = request.send().await.unwrap();
        SoapReply {
            status: response.status().as_u16(),
            xml: response.text().await.unwrap(),
        }
    }

    /// Calls an operation that must succeed.
    pub async fn ok(&self, address: &str, content: &str) -> SoapReply {
        let reply = self.call(address, content).await;
        assert!(reply.status < 300, "{content}: {}", reply.xml);
        reply
    }

    /// Calls an operation of the broker itself, which must succeed.
    pub async fn ask_broker(&self, content: &str) -> SoapReply {
        self.ok(&self.broker_address(), content).await
    }
}
