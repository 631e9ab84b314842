//! Puts the bulk work into processes of its own, which take turns or are MPS clients.

use smsched_sim::{Client, Scenario, Sharing};

use super::Draws;

pub(super) fn separate(scenario: &mut Scenario, sharing: Sharing, draws: &mut Draws) {
    scenario.host.sharing = sharing;
    let (is_one, last) = (draws.chance(0.5), scenario.tasks.len() - 1);
    let name = |task: usize| format!("batch{}", if is_one { 0 } else { task });
    for (index, task) in scenario.tasks.iter_mut().enumerate() {
        task.process = Some(if index == last {
            "server".into()
        } else {
            name(index)
        });
    }
    let clients = if is_one { 1 } else { last };
    let is_below_normal = draws.chance(0.4);
    let share = (clients == 1 && draws.chance(0.6)).then(|| draws.pick(&[50.0, 75.0, 80.0, 90.0]));
    if sharing == Sharing::Mps && (is_below_normal || share.is_some()) {
        scenario.clients.extend((0..clients).map(|index| {
            let mut client = Client::new(name(index));
            (client.is_below_normal, client.sm_share) = (is_below_normal, share);
            client
        }));
    }
}
