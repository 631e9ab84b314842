//! Whether each task's `after` names a way for frames to reach it.

use crate::wording::{quoted, suggestion};
use crate::{Error, Scenario, Task, Time};

pub(super) fn check(scenario: &Scenario, index: usize, task: &Task) -> Result<(), Error> {
    if task.after.is_empty() {
        return Ok(());
    }
    let own_release = [
        ("period", task.period.is_some()),
        ("offset", task.offset > Time::ZERO),
        ("jitter", task.jitter > Time::ZERO),
    ];
    if let Some((key, _)) = own_release.into_iter().find(|it| it.1) {
        let cause = format!(
            "`{key}` cannot stand beside `after`: the tasks before this one release its jobs"
        );
        return Err(Error::new(cause)
            .help(format!("give `{key}` to the pipeline's first task"))
            .under(key));
    }
    let error = match task
        .after
        .iter()
        .find(|it| scenario.task_named(it).is_none())
    {
        Some(unknown) => {
            let names = Vec::from_iter(scenario.tasks.iter().map(|it| &*it.name));
            Error::new(format!("unknown task {}", quoted(unknown)))
                .help(suggestion(unknown, &names))
        }
        None if scenario.upstream(task).contains(&index) => Error::new(format!(
            "task {} comes after itself, in a circle, so none of its jobs is ever released",
            quoted(&task.name)
        ))
        .help("give one task of the circle a `period` in place of its `after`"),
        None => return Ok(()),
    };
    Err(error.under("after"))
}
