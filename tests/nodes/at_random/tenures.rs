//! Compares when each node wrote to a platform with when it held that bot's lease.

use std::time::{Duration, SystemTime};

use hermes_test_world::{
    World,
    nodes::{Node, connect},
};

use super::traffic::Agents;
use crate::faults::crashes::audit::Counts;

/// A request is seen only once it has passed the relay, which on a busy machine can be after a handover.
const RELAY_TIME: Duration = Duration::from_millis(500);

/// Has the database note who takes each lease from now on, and when.
pub(super) async fn record(world: &World) {
    let sql = "LOCK TABLE hermes.leases;
        CREATE TABLE public.tenures AS SELECT leases.name AS lease, nodes.name AS node, clock_timestamp() AS since
            FROM hermes.leases JOIN hermes.nodes ON nodes.id = leases.node;
        CREATE FUNCTION public.note_tenure() RETURNS TRIGGER LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO public.tenures SELECT NEW.name, name, clock_timestamp() FROM hermes.nodes WHERE id = NEW.node;
            RETURN NULL;
        END $$;
        CREATE TRIGGER note_tenure AFTER INSERT ON hermes.leases FOR EACH ROW EXECUTE FUNCTION public.note_tenure()";
    connect(world).await.unwrap().batch_execute(sql).await.unwrap();
}

/// Gives a sentence for each time that a node wrote to a platform while another had the bot.
pub(super) async fn audit(agents: &Agents, nodes: &[Node], counts: &mut Counts) -> Vec<String> {
    let (client, mut broken) = (connect(&agents.world).await.unwrap(), Vec::new());
    // Now and then a freeze comes between the fence's check and the socket's write, and that request leaves on waking.
    // Only one in a round is put down to that, since without the fence each freeze before a send gives one.
    let mut has_excused_one = false;
    for (lease, platform) in agents.leases.iter().zip(&agents.platforms) {
        let sql = "SELECT node, since FROM public.tenures WHERE lease = $1 ORDER BY since";
        let rows = client.query(sql, &[lease]).await.unwrap();
        let mut tenures: Vec<(String, SystemTime)> = rows.iter().map(|row| (row.get(0), row.get(1))).collect();
        tenures.dedup_by(|later, earlier| later.0 == earlier.0);
        *counts.entry("moves of a bot").or_default() += tenures.len() as u64 - 1;
        let holder_at = |time| tenures.iter().rfind(|(_, since)| *since <= time).map(|(node, _)| node);
        for node in nodes {
            let mut times = node.network().requests_to(platform);
            *counts.entry("writes to platforms").or_default() += times.len() as u64;
            let had_it = |time: SystemTime| {
                let took_it =
                    |(name, since): &(String, _)| *name == node.name && (time - RELAY_TIME..=time).contains(since);
                holder_at(time - RELAY_TIME).is_none_or(|holder| *holder == node.name) || tenures.iter().any(took_it)
            };
            times.retain(|time| !had_it(*time));
            let is_at_waking =
                |time: &SystemTime| node.wakings().iter().any(|at| (*at..*at + RELAY_TIME).contains(time));
            if !has_excused_one && let Some(index) = times.iter().position(is_at_waking) {
                times.remove(index);
                has_excused_one = true;
            }
            broken.extend(times.into_iter().map(|time| {
                let (holder, time) = (holder_at(time).unwrap(), jiff::Timestamp::try_from(time).unwrap());
                format!(
                    "at {time:.3} the node {} wrote to the platform of {lease}, which {holder} had taken",
                    node.name
                )
            }));
        }
    }
    counts.insert("requests that a freeze delayed past a move", has_excused_one.into());
    broken
}
