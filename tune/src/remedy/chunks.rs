//! `chunks`: the same blocks in smaller launches.
//!
//! A stream runs one launch at a time. So launches that together are less than a wave leave slots
//! free for good, and larger ones let work of equal priority in between them.

use smsched_sim::{Kernel, Scenario, Step, Work};

use super::{Change, Changes, Edit, nudge};
use crate::problem::{Bulk, Problem};
use crate::wording::fresh;
use crate::{Adjustment, code, room, steps, work};

/// Whole waves in a launch, and launches for one grid, to try beside the sizes that leave room.
const WAVES: [u32; 3] = [1, 2, 4];
const PARTS: [u32; 2] = [2, 4];
/// A launch that ends in a part of a wave leaves room for a while, so good sizes lie scattered.
/// These many are tried in each doubling, from half of a stream's part of a wave to four times it.
const SCAN_STEPS: i32 = 8;
/// Sizes that differ by this share must meet the goal too: where blocks hold stated times, so that
/// the edge is a known number of slots, and where they slow each other.
const NEAR_WITH_STATED_TIMES: f64 = 0.02;
const NEAR: f64 = 0.1;
/// With this many launches, a short remainder costs little.
const MANY_LAUNCHES: u32 = 8;
/// The sizes that are tried up to a wave, and for each block an SM below two.
const PARTS_OF_A_WAVE: u32 = 8;
const PARTS_OF_A_ROW: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Chunks {
    kernel: usize,
    pub(crate) size: u32,
}

pub(super) fn seeds(problem: &Problem) -> Result<Vec<Changes>, String> {
    let kernels = problem.divisible()?;
    let kernel = |bulk: &Bulk| problem.kernel(bulk.kernel);
    let each = |size: &dyn Fn(&Bulk) -> u32| kernels.iter().map(size).collect::<Vec<_>>();
    let mut sizes = Vec::new();
    for grids in room::grids(problem, &kernels) {
        let even = |(bulk, size): (&Bulk, &u32)| {
            in_equal_parts(kernel(bulk), kernel(bulk).grid.div_ceil(*size))
        };
        let clear =
            |(bulk, size): (&Bulk, &u32)| by(kernel(bulk), *size, 1.0 / (1.0 + near(kernel(bulk))));
        sizes.push(kernels.iter().zip(&grids).map(clear).collect());
        sizes.push(kernels.iter().zip(&grids).map(even).collect());
        sizes.push(grids);
    }
    if kernels.iter().any(|bulk| !has_stated_times(kernel(bulk))) {
        let parts = PARTS_OF_A_WAVE * problem.bulk_lanes;
        for part in 1..PARTS_OF_A_WAVE {
            sizes.push(each(&|bulk| {
                room::whole_clusters(kernel(bulk), bulk.capacity() * part / parts)
            }));
        }
    }
    for waves in WAVES {
        sizes.push(each(&|bulk| {
            room::whole_clusters(kernel(bulk), bulk.capacity() * waves)
        }));
    }
    sizes.extend(PARTS.map(|parts| each(&|bulk| in_equal_parts(kernel(bulk), parts))));
    for step in -SCAN_STEPS..=2 * SCAN_STEPS {
        let part = (f64::from(step) / f64::from(SCAN_STEPS)).exp2() / f64::from(problem.bulk_lanes);
        let size = |bulk: &Bulk| {
            room::whole_clusters(kernel(bulk), (f64::from(bulk.capacity()) * part) as u32)
        };
        sizes.push(each(&|bulk| {
            in_equal_parts(kernel(bulk), kernel(bulk).grid.div_ceil(size(bulk)))
        }));
        if step % 2 == 1 {
            sizes.push(each(&size));
        }
    }
    let plan = |sizes: Vec<u32>| {
        (kernels.iter().zip(sizes))
            .map(|(bulk, size)| {
                (
                    bulk,
                    size / step(problem, bulk.kernel, size) * step(problem, bulk.kernel, size),
                )
            })
            .filter(|(bulk, size)| *size < kernel(bulk).grid)
            .map(|(bulk, size)| Change::Chunks(Chunks::new(bulk.kernel, size)))
            .collect()
    };
    Ok(sizes.into_iter().map(plan).collect())
}

/// The plan with all its chunks a little larger, and a little smaller; none for one without chunks.
pub(crate) fn near_chunk_sizes(problem: &Problem, plan: &[Change]) -> Vec<Changes> {
    let moved = |sign: f64| -> Changes {
        let moved = |change: &Change| match *change {
            Change::Chunks(Chunks {
                kernel: index,
                size,
            }) => {
                let kernel = problem.kernel(index);
                Change::Chunks(Chunks::new(
                    index,
                    by(kernel, size, 1.0 + sign * near(kernel)),
                ))
            }
            other => other,
        };
        plan.iter().map(moved).collect()
    };
    [1.0, -1.0]
        .map(moved)
        .into_iter()
        .filter(|it| it != plan)
        .collect()
}

fn has_stated_times(kernel: &Kernel) -> bool {
    matches!(kernel.work, Work::BlockTime(_))
}

fn near(kernel: &Kernel) -> f64 {
    if has_stated_times(kernel) {
        NEAR_WITH_STATED_TIMES
    } else {
        NEAR
    }
}

fn by(kernel: &Kernel, size: u32, factor: f64) -> u32 {
    room::whole_clusters(kernel, (f64::from(size) * factor) as u32)
}

/// What sizes about as large as `size` are multiples of. Blocks that slow each other go in rows of
/// one for each SM, since a launch lasts as long as its fullest SM takes.
fn step(problem: &Problem, index: usize, size: u32) -> u32 {
    let kernel = problem.kernel(index);
    let row = problem
        .bulk
        .iter()
        .find(|it| it.kernel == index)
        .map_or(1, |it| it.sms);
    let step = if size < 2 * row {
        row / PARTS_OF_A_ROW
    } else {
        row
    };
    let goes_in_rows = !has_stated_times(kernel) && kernel.grid / size.max(1) >= MANY_LAUNCHES;
    match goes_in_rows && problem.bulk_lanes == 1 && (1..=size).contains(&step) {
        true if step.is_multiple_of(kernel.cluster) => step,
        _ => 1,
    }
}

/// The smallest size that needs no more launches. A short remainder takes as long as a full chunk.
fn in_equal_parts(kernel: &Kernel, launches: u32) -> u32 {
    (kernel.grid.div_ceil(launches)).next_multiple_of(kernel.cluster)
}

impl Chunks {
    pub(crate) fn new(kernel: usize, size: u32) -> Self {
        Self { kernel, size }
    }
}

impl Edit for Chunks {
    fn apply(&self, problem: &Problem, scenario: &mut Scenario) {
        let kernel = &mut scenario.kernels[self.kernel];
        if self.size >= kernel.grid {
            return;
        }
        work::pin(kernel, problem.device);
        let (count, left) = (kernel.grid / self.size, kernel.grid % self.size);
        kernel.grid = self.size;
        let mut remainder = kernel.clone();
        let remainder = (left > 0).then(|| {
            let names = scenario.kernels.iter().map(|it| &it.name);
            remainder.name = fresh(&format!("{}_remainder", remainder.name), names);
            remainder.grid = left;
            scenario.add_kernel(remainder)
        });
        let in_chunks = |kernel, stream| {
            (kernel == self.kernel).then(|| {
                let launch = |kernel| Step::Launch { kernel, stream };
                let (count, steps) = (count.into(), vec![launch(kernel)]);
                let chunks = Step::Repeat { count, steps };
                [chunks].into_iter().chain(remainder.map(launch)).collect()
            })
        };
        for task in problem.tasks_mut(scenario, false) {
            steps::replace_launches(&mut task.steps, &in_chunks);
        }
    }

    fn adjustment(&self, problem: &Problem) -> Adjustment {
        let kernel = problem.kernel(self.kernel).name.clone();
        let size = self.size;
        Adjustment::Chunks { kernel, size }
    }

    fn summary(&self, problem: &Problem) -> String {
        let name = problem.name(self.kernel);
        format!("{name} in launches of {} blocks", self.size)
    }

    fn code(&self, problem: &Problem, tuned: &Scenario) -> String {
        let (kernel, name) = (
            problem.kernel(self.kernel),
            problem.changed_symbol(self.kernel),
        );
        let [all, size] = [kernel.grid, self.size].map(|it| it / kernel.cluster);
        let mut launch = code::Launch::new(problem.scenario, tuned, self.kernel)
            .in_row(&format!("min({size}u, {all} - first)"));
        launch.first_argument = "first, ";
        format!(
            "// At the top of {name}, which gets a first parameter `unsigned first`:\n\
             const unsigned at = first + {};\n{}\n\
             // In place of each launch of {name}:\n\
             for (unsigned first = 0; first < {all}; first += {size})\n{}",
            code::place(kernel),
            code::old_indices(kernel),
            code::indented(&launch.of(&name)),
        )
    }

    fn python(&self, problem: &Problem) -> Option<String> {
        let (kernel, name, size) = (
            problem.kernel(self.kernel),
            problem.changed_symbol(self.kernel),
            self.size,
        );
        let (all, ids) = (kernel.grid, code::old_program_ids(kernel));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let may_be_triton = kernel.symbol.iter().all(|it| it.chars().all(is_plain));
        (may_be_triton && kernel.cluster == 1).then(|| format!(
            "# At the top of {name}, which gets a first parameter `first` that Triton does not specialize\n\
             # (`do_not_specialize=[\"first\"]`). Use pid_0 for tl.program_id(0), and so on:\n\
             at = first + tl.program_id(0)\n{ids}\n\
             # In place of each launch of {name}:\n\
             for first in range(0, {all}, {size}):\n    \
             {name}[(min({size}, {all} - first),)](first, *args, **options)"
        ))
    }

    fn assumes(&self, problem: &Problem) -> Vec<String> {
        problem.regridding(self.kernel)
    }

    fn kernel(&self) -> Option<usize> {
        Some(self.kernel)
    }

    fn nudged(&self, problem: &Problem, factor: f64) -> Option<Change> {
        let kernel = problem.kernel(self.kernel);
        let size = match step(problem, self.kernel, self.size - u32::from(factor < 1.0)) {
            1 => in_equal_parts(
                kernel,
                nudge(kernel.grid.div_ceil(self.size), 1.0 / factor, 1)?,
            ),
            step => nudge(self.size, factor, step)?,
        };
        (size < kernel.grid).then_some(Change::Chunks(Self { size, ..*self }))
    }
}
