//! A kind of channel that answers as the real one does, and keeps what it should send.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use xsieve_engine::Result;
use xsieve_notifiers::{
    Capabilities, Channel, ConfiguredAddress, Destination, Layout, Message, Outcome, Report,
};

use crate::base::channel_kinds::Carrier;

const STAND_IN_PREFIX: &str = "secret://";

// These pass the checks that every format makes, so that those of the other settings are reached.
const PLAUSIBLE_ADDRESS: &str = "https://receiver.invalid/";
const PLAUSIBLE_TOKEN: &str = "token";

/// A simulation takes this for any secret, whatever form the real one must have.
pub fn stand_in_for_secret(reference: &str) -> String {
    format!("{STAND_IN_PREFIX}{reference}")
}

fn is_stand_in(text: &str) -> bool {
    text.starts_with(STAND_IN_PREFIX)
}

#[derive(Default)]
pub(super) struct Recording(Mutex<Vec<Report>>);

impl Recording {
    pub fn take(&self) -> Vec<Report> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub(super) struct Recorder {
    real: Carrier,
    recording: Arc<Recording>,
}

impl Recorder {
    pub fn new(real: Carrier, recording: Arc<Recording>) -> Self {
        Self { real, recording }
    }
}

/// Every method but `send` and `run` must ask the real channel.
#[async_trait]
impl Channel for Recorder {
    fn capabilities(&self) -> Capabilities {
        self.real.capabilities()
    }

    fn layout(&self, format: &str) -> Layout {
        self.real.layout(format)
    }

    fn usual_items(&self, format: &str) -> u32 {
        self.real.usual_items(format)
    }

    fn carries_events(&self, format: &str) -> bool {
        self.real.carries_events(format)
    }

    fn hears_acknowledgements(&self, format: &str) -> bool {
        self.real.hears_acknowledgements(format)
    }

    fn keeps_incidents(&self, format: &str) -> bool {
        self.real.keeps_incidents(format)
    }

    fn reaches_people(&self, format: &str) -> bool {
        self.real.reaches_people(format)
    }

    fn usual_address(&self, format: &str) -> Option<&'static str> {
        self.real.usual_address(format)
    }

    fn label(&self, address: &str) -> Option<String> {
        self.real.label(address)
    }

    fn configured_addresses(&self) -> Option<&[ConfiguredAddress]> {
        self.real.configured_addresses()
    }

    fn check(&self, address: &str) -> Result<String> {
        if is_stand_in(address) {
            return Ok(address.into());
        }
        self.real.check(address)
    }

    fn check_settings(&self, to: &Destination) -> Result {
        let mut to = to.clone();
        let mut unknown_fields = Vec::new();
        if is_stand_in(&to.address) {
            to.address = PLAUSIBLE_ADDRESS.into();
            unknown_fields.push(Some("address"));
        }
        if to.token.as_deref().is_some_and(is_stand_in) {
            to.token = Some(PLAUSIBLE_TOKEN.into());
            unknown_fields.push(Some("token"));
        }
        match self.real.check_settings(&to) {
            Err(error) if unknown_fields.contains(&error.field()) => Ok(()),
            outcome => outcome,
        }
    }

    async fn send(&self, _: &Destination, message: &Message) -> Outcome {
        if let Message::Report(report) = message {
            let mut reports = self
                .recording
                .0
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            reports.push(report.clone());
        }
        Outcome::Delivered("recorded".into())
    }
}
