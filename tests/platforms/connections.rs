//! A connection that is cut, dead or refused is made again, and a wrong secret is named.

use hermes_test_world::World;

use crate::{greeting::greet, runner::promises};

promises! {
    a_cut_connection_is_made_again(Connection)
    a_dead_connection_is_noticed(Connection)
    a_platform_that_refuses_connections_is_tried_until_it_is_back(Connection)
    a_wrong_secret_names_its_variable()
}

async fn a_cut_connection_is_made_again(mut world: World) {
    world.start().await;
    greet(&world).await;
    world.service().until("a connection", |state| state.open_connections.first().copied()).await;
    world.service().cut();
    world.ask("Q1").await;
    assert_eq!(world.answers("owner").iter().filter(|number| **number == 1).count(), 1);
}

async fn a_dead_connection_is_noticed(mut world: World) {
    world.start().await;
    greet(&world).await;
    // A poll can end at the very moment that it is silenced.
    for number in 1.. {
        world.service().until("a connection", |state| state.open_connections.first().copied()).await;
        world.service().go_silent();
        world.ask(format!("Q{number}").as_str()).await;
        if world.log().contains("not connected") {
            break;
        }
        assert!(number < 5, "no silent connection was given up");
    }
}

async fn a_platform_that_refuses_connections_is_tried_until_it_is_back(mut world: World) {
    world.service().change(|state| state.refuse_connections = true);
    world.launch();
    world.service().until("three tries", |state| (state.connections_refused >= 3).then_some(())).await;
    world.service().change(|state| state.refuse_connections = false);
    world.logs(": connected").await;
    world.ask("Q1").await;
}

async fn a_wrong_secret_names_its_variable(mut world: World) {
    let variable = world.fake().secret_variable();
    let wrong = format!("{}x", world.env[variable]);
    world.set(variable, &wrong);
    world.launch();
    assert!(world.logs("stopped").await.contains(variable));
    assert!(!world.log().contains(&wrong));
}
