//! Saves the pictures and files of a submission, as those of a chat are.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use hermes_base::notice_error;
use hermes_media::{decoder::UnsupportedFormat, folder};
use hermes_types::{Caller, Downloaded, TurnOptions};

use crate::{
    agent_settings::AgentSettings,
    inbox::download::{MAX_FILES, add_file, add_picture},
    runtime::Runtime,
    submit::submission::{GivenFile, Picture, Refusal, Submitter},
};

pub(crate) struct Attachments<'a> {
    runtime: &'a Runtime,
    agent: &'a AgentSettings,
    by: &'a Submitter,
    options: &'a TurnOptions,
    /// How many more are saved.
    room: usize,
    /// The folder of each one that has been saved.
    folders: Vec<PathBuf>,
}

impl<'a> Attachments<'a> {
    pub(crate) fn new(
        runtime: &'a Runtime,
        agent: &'a AgentSettings,
        by: &'a Submitter,
        options: &'a TurnOptions,
    ) -> Self {
        Self { runtime, agent, by, options, room: MAX_FILES, folders: Vec::new() }
    }

    /// For the message itself, which is refused if one of them cannot be used.
    pub(crate) async fn save(&mut self, pictures: Vec<Picture>) -> Result<Downloaded> {
        ensure!(pictures.len() <= self.room, Refusal::Invalid(format!("a message can have {MAX_FILES} pictures")));
        let mut saved = Downloaded::default();
        for (number, picture) in (1..).zip(pictures) {
            let caller = self.caller().await?;
            let outcome = self.save_one(picture, &caller, &mut saved).await;
            outcome.map_err(|error| Refusal::Invalid(format!("picture {number} cannot be used: {error:#}")))?;
        }
        Ok(saved)
    }

    /// The message is refused if one of them cannot be read.
    pub(crate) async fn save_files(&mut self, files: Vec<GivenFile>, saved: &mut Downloaded) -> Result<()> {
        ensure!(files.len() <= self.room, Refusal::UnusableFile(notice_error!("file-too-many", count = MAX_FILES)));
        for GivenFile { name, bytes } in files {
            let caller = self.caller().await?;
            let path = folder::save(self.agent.shells.files(&caller).join(folder::RECEIVED), &name, bytes).await?;
            self.folders.extend(path.parent().map(Into::into));
            add_file(self.agent, &caller, path, saved).await.map_err(Refusal::UnusableFile)?;
        }
        Ok(())
    }

    /// For a message of the history. The model is told of a picture that is left out.
    pub(crate) async fn save_earlier(&mut self, pictures: Vec<Picture>) -> Downloaded {
        let mut saved = Downloaded::default();
        for picture in pictures {
            let is_saved = self.room > 0
                && match self.caller().await {
                    Ok(caller) => self.save_one(picture, &caller, &mut saved).await.is_ok(),
                    Err(_) => false,
                };
            if !is_saved {
                saved.lines.push("[A picture, which you cannot see]".into());
            }
        }
        saved
    }

    /// For a submission that was refused.
    pub(crate) async fn delete(self) {
        for folder in self.folders {
            let _ = tokio::fs::remove_dir_all(folder).await;
        }
    }

    async fn save_one(&mut self, picture: Picture, caller: &Caller, saved: &mut Downloaded) -> Result<()> {
        self.room -= 1;
        let bytes = match picture {
            Picture::Bytes(bytes) => bytes,
            Picture::Url(url) => self.agent.toolbox.download(&url, caller).await?,
        };
        let path = folder::save(self.agent.shells.files(caller).join(folder::RECEIVED), "picture", bytes).await?;
        self.folders.extend(path.parent().map(Into::into));
        match add_picture(&self.agent.media, path, saved).await {
            Err(error) if error.is::<UnsupportedFormat>() => bail!("it is no PNG, JPEG, GIF or WebP"),
            outcome => outcome,
        }
    }

    async fn caller(&self) -> Result<Caller> {
        self.runtime.caller_of(self.by, self.options.clone()).await
    }
}
