//! Makes a test of each promise on each platform that it applies to.

use std::{process::ExitCode, sync::Arc};

use futures_util::future::LocalBoxFuture;
use hermes_test_world::{
    World,
    service::{Fake, Feature},
};
use libtest_mimic::{Arguments, Trial};
use tokio::runtime::Builder;

/// A test that types into a terminal blocks its thread, so the fakes need another.
const IN_TERMINAL: [&str; 2] = ["chinese", "setup"];

/// The tests of one file.
pub(crate) struct Suite {
    pub module: &'static str,
    pub promises: &'static [Promise],
    /// Tests that make a world of their own.
    pub alone: &'static [NamedTest],
}

pub(crate) struct Promise {
    pub name: &'static str,
    pub needs: &'static [Feature],
    pub not_with: &'static [Feature],
    /// It takes a world that is not started.
    pub test: fn(World) -> Test,
}

type Test = LocalBoxFuture<'static, ()>;
type NamedTest = (&'static str, fn() -> Test);

/// Lists a file's tests, each with the features that it needs. One that is left out is dead code, which clippy refuses.
macro_rules! promises {
    ($($promise:ident($($feature:ident),* $(; not $excluded:ident)?))* $(; alone: $($alone:ident)*)?) => {
        pub(crate) const SUITE: $crate::runner::Suite = $crate::runner::Suite {
            module: module_path!(),
            promises: &[$($crate::runner::Promise {
                name: stringify!($promise),
                needs: &[$(hermes_test_world::service::Feature::$feature),*],
                not_with: &[$(hermes_test_world::service::Feature::$excluded)?],
                test: |world| Box::pin($promise(world)),
            }),*],
            alone: &[$($((stringify!($alone), || Box::pin($alone()))),*)?],
        };
    };
}
pub(crate) use promises;

pub(crate) fn run(fakes: fn() -> Vec<Arc<dyn Fake>>, suites: &[Suite]) -> ExitCode {
    let mut trials = Vec::new();
    for suite in suites {
        let file = suite.module.rsplit("::").next().unwrap();
        for &Promise { name, needs, not_with, test } in suite.promises {
            let applies =
                |fake: &Arc<dyn Fake>| needs.iter().all(|it| fake.has(*it)) && !not_with.iter().any(|it| fake.has(*it));
            // Each test gets fakes of its own.
            for fake in fakes().into_iter().filter(applies) {
                let name = format!("{}::{file}::{name}", fake.name());
                trials
                    .push(trial(name, file, move || Box::pin(async move { test(World::on_each([fake]).await).await })));
            }
        }
        trials.extend(suite.alone.iter().map(|&(name, test)| trial(format!("{file}::{name}"), file, test)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: String, file: &'static str, test: impl FnOnce() -> Test + Send + 'static) -> Trial {
    Trial::test(name, move || {
        let is_blocking = IN_TERMINAL.contains(&file);
        let mut runtime = if is_blocking { Builder::new_multi_thread() } else { Builder::new_current_thread() };
        runtime.enable_all().build().unwrap().block_on(test());
        Ok(())
    })
}
