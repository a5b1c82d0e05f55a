//! A further profile in a world's home, with a model and platforms of its own.

use std::{collections::BTreeMap, path::PathBuf};

use crate::{
    model::{Model, Wire},
    platform::Platform,
    service::Fake,
    world::World,
};

/// When it is dropped, the test fails if the agent made a request that a real service would refuse.
pub struct Profile {
    pub name: String,
    pub home: PathBuf,
    pub model: Model,
    pub platforms: Vec<Platform>,
    /// What its `.env` holds.
    env: BTreeMap<String, String>,
}

impl World {
    /// A profile with a model and no bot. The gateway serves it if `config.yaml` has [`MULTIPLEX`].
    pub async fn profile(&self, name: &str) -> Profile {
        let model = Model::start().await;
        let env = model.env(Wire::ChatCompletions).into_iter().collect();
        let home = self.home().join("profiles").join(name);
        let profile = Profile { name: name.into(), home, model, platforms: Vec::new(), env };
        profile.save();
        profile
    }

    /// Like [`profile`](Self::profile), with a bot whose allowlist holds `owner` and `member`.
    pub async fn profile_on(&self, name: &str, fake: impl Fake + 'static) -> Profile {
        let mut profile = self.profile(name).await;
        profile.add(fake).await;
        profile
    }
}

/// The line of `config.yaml` that has one gateway serve all profiles.
pub const MULTIPLEX: &str = "multiplex_profiles: true\n";

impl Profile {
    pub async fn add(&mut self, fake: impl Fake + 'static) -> Platform {
        let platform = Platform::start(fake).await;
        self.env.extend(platform.fake.env(&platform.origin).into_iter().map(|(name, value)| (name.into(), value)));
        self.allow_on(&platform);
        self.platforms.push(platform.clone());
        platform
    }

    /// Puts `owner` and `member` on its allowlist, as for a bot that it is lent.
    pub fn allow_on(&mut self, platform: &Platform) {
        let people = ["owner", "member"].map(|name| platform.fake.user_id(name));
        self.set(&platform.variable("ALLOWED_USERS"), people.join(","));
    }

    /// Its first bot.
    pub fn platform(&self) -> &Platform {
        &self.platforms[0]
    }

    /// Sets a variable in its `.env`.
    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.into(), value.to_string());
        self.save();
    }

    /// Writes a file in its home, whole at once, since a gateway may be reading it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let (path, partial) = (self.home.join(name), self.home.join(".partial"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&partial, content).unwrap();
        std::fs::rename(partial, path).unwrap();
    }

    /// Waits until each of its bots has a connection.
    pub async fn connected(&self) {
        for platform in &self.platforms {
            platform.service.until("a connection", |state| (state.connections_opened > 0).then_some(())).await;
        }
    }

    fn save(&self) {
        self.write(".env", self.env.iter().map(|(name, value)| format!("{name}={value}\n")).collect::<String>());
    }
}

impl Drop for Profile {
    fn drop(&mut self) {
        let of_platforms = self.platforms.iter().flat_map(|it| it.service.read(|state| state.violations.clone()));
        let violations: Vec<_> = self.model.violations().into_iter().chain(of_platforms).collect();
        assert!(std::thread::panicking() || violations.is_empty(), "the real service would refuse: {violations:#?}");
    }
}
