//! Probes of the services behind the agent's tools: web search, speech in both directions, and the chats' skills.

use std::slice;

use anyhow::{Result, anyhow};
use hermes_adapter::{Finding, Status};
use hermes_base::NoticeError;
use hermes_config::Config;
use hermes_media::speech_settings::{SpeechSection, SpeechSetup};
use hermes_types::Role;

use crate::cli::{
    doctor::{findings::failure, probes::Probes},
    shared::language::{LANGUAGE, explain, say},
};

const SPEECH: &str = "doctor-correct-speech";
const SKILLS: &str = "doctor-list-skills";

pub(crate) fn add<'a>(probes: &mut Probes<'a>, config: &'a Config) {
    probes.add_optional("search", "doctor-check-search", search(config));
    probes.add_optional("speech", SPEECH, async { speech(config) });
    probes.add_optional("skills", SKILLS, async { Ok(bound_skills(config)) });
}

/// Names each skill that is bound to a chat, and does not exist.
fn bound_skills(config: &Config) -> Vec<Finding> {
    let bound = config.chats.iter().flat_map(|(chat, own)| own.skills.iter().flatten().map(move |name| (chat, name)));
    let missing =
        bound.filter(|(_, name)| hermes_skills::ensure_known(config, Role::Owner, slice::from_ref(name)).is_err());
    missing
        .map(|(chat, name)| Finding::warning(say!("doctor-no-skill", chat = chat, name = name), say!(SKILLS)))
        .collect()
}

async fn search(config: &Config) -> Result<Vec<Finding>> {
    let service = hermes_tools::try_web_search(config).await.map_err(|error| {
        let path = config.home.dotenv().display().to_string();
        anyhow!(say!("doctor-search-failed", cause = explain(&error), path = path))
    })?;
    Ok(vec![Finding::ok(say!("doctor-answers", name = service))])
}

/// Speech that is switched off gives no finding.
fn speech(config: &Config) -> Result<Vec<Finding>> {
    let warning =
        |problem: NoticeError| Finding { status: Status::Warning, ..failure(problem.text(*LANGUAGE), &say!(SPEECH)) };
    let mut findings = Vec::new();
    for name in ["stt", "tts"] {
        let section = SpeechSection::new(config, name)?;
        match section.choose()? {
            SpeechSetup::Off => {}
            SpeechSetup::Unavailable(cause) => findings.push(warning(cause)),
            SpeechSetup::Ready(service) => {
                findings.push(
                    section.warning(&service).map_or(Finding::ok(say!("doctor-speech-ready", name = name)), warning),
                );
            }
        }
    }
    Ok(findings)
}
