//! A macro that runs one test function on every wire format of models.

/// Makes a test on each wire format of models from each named function. The function takes a world on Telegram that has
/// a home chat and is not started.
#[macro_export]
macro_rules! on_every_wire {
    ($($promise:ident)*) => {
        $crate::on_every_wire!(chat_completions, ChatCompletions: $($promise)*);
        $crate::on_every_wire!(messages, Messages: $($promise)*);
        $crate::on_every_wire!(responses, Responses: $($promise)*);
    };
    ($module:ident, $wire:ident: $($promise:ident)*) => {
        mod $module {
            use hermes_telegram_fake::Telegram;
            use $crate::{World, model::Wire};
            $(
                #[tokio::test]
                async fn $promise() {
                    let mut world = World::with_home_chat(Telegram::default()).await;
                    world.use_wire(Wire::$wire);
                    super::$promise(world).await;
                }
            )*
        }
    };
}
