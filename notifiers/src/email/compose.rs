//! Writing a report or an account email as a MIME message.

use std::error::Error;
use std::sync::Arc;

use lettre::Address;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MessageBuilder, MultiPart, SinglePart};
use xsieve_templates::Templates;

use crate::text::one_line;
use crate::wording::Wording;
use crate::{AccountEmail, Message, Report};

type Composed = Result<lettre::Message, Box<dyn Error>>;

pub(super) struct Composer {
    pub from: Mailbox,
    pub templates: Arc<Templates>,
}

impl Composer {
    pub fn compose(&self, to: &str, message: &Message) -> Composed {
        let recipient: Address = to.parse()?;
        let builder = lettre::Message::builder()
            .from(self.from.clone())
            .to(recipient.into())
            .raw_header(header("Auto-Submitted", "auto-generated"));

        match message {
            Message::AccountEmail(email) => self.account_email(builder, email),
            Message::Report(report) => self.report(builder, report),
        }
    }

    fn account_email(&self, builder: MessageBuilder, email: &AccountEmail) -> Composed {
        let subject = self
            .templates
            .render("messages/letter-subject.txt", email)?;
        let text = self.templates.render("messages/letter.txt", email)?;
        let mail = builder
            .message_id(Some(self.message_id(&email.id)))
            .subject(one_line(&subject))
            .singlepart(SinglePart::plain(text))?;
        Ok(mail)
    }

    fn report(&self, mut builder: MessageBuilder, report: &Report) -> Composed {
        let wording = Wording::new(report);

        // Mail programs then show the reports of one subscription as a thread.
        if let Some(subscription) = wording.leading_subscription() {
            let thread = self.message_id(subscription);
            builder = builder.in_reply_to(thread.clone()).references(thread);
        }
        if let Some(url) = &report.unsubscribe_url {
            let link = header("List-Unsubscribe", &format!("<{url}>"));
            let one_click = header("List-Unsubscribe-Post", "List-Unsubscribe=One-Click");
            builder = builder.raw_header(link).raw_header(one_click);
        }

        let text = wording.plain_text(&self.templates)?;
        let html = wording.html(&self.templates)?;
        let mail = builder
            .message_id(Some(self.message_id(&report.id)))
            .date(report.created_at.try_into()?)
            .subject(wording.subject(&self.templates)?)
            .multipart(MultiPart::alternative_plain_html(text, html))?;
        Ok(mail)
    }

    fn message_id(&self, id: &str) -> String {
        format!("<{id}@{}>", self.from.email.domain())
    }
}

fn header(name: &'static str, value: &str) -> HeaderValue {
    HeaderValue::new(HeaderName::new_from_ascii_str(name), value.into())
}
