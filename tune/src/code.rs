//! Pieces of C++ that several remedies print. Each section opens with a comment that says where it
//! goes. `args`, `dynamic_bytes` and `stream` stand for what the launch has now.

use smsched_sim::{Kernel, Scenario, Step, walk};

/// `256`, or `dim3(16, 16)`.
pub(crate) fn sides(sides: [u32; 3]) -> String {
    match sides {
        [x, 1, 1] => x.to_string(),
        [x, y, 1] => format!("dim3({x}, {y})"),
        [x, y, z] => format!("dim3({x}, {y}, {z})"),
    }
}

/// A launch that keeps the kernel's blocks, its clusters and its being cooperative.
pub(crate) struct Launch<'a> {
    kernel: &'a Kernel,
    /// With none, the kernel's own.
    grid: Option<String>,
    pub(crate) more_bytes: u32,
    /// What comes before `args`.
    pub(crate) first_argument: &'a str,
    pub(crate) is_dependent: bool,
    /// Whether the program has it as a dependent launch in some places, which must stay the only ones.
    is_mixed: bool,
    pub(crate) is_regridded: bool,
}

impl<'a> Launch<'a> {
    /// That of a kernel of `untuned`, with the shared memory and the attributes that it has in `tuned`.
    pub(crate) fn new(untuned: &'a Scenario, tuned: &Scenario, index: usize) -> Self {
        let (kernel, changed) = (&untuned.kernels[index], &tuned.kernels[index]);
        let is_regridded = changed.grid != kernel.grid;
        let has = |scenario: &Scenario, dependent: bool| {
            let steps = scenario
                .tasks
                .iter()
                .flat_map(|it| walk::written(&it.steps));
            let mut launches = steps.filter(|it| it.step.launch().is_some_and(|it| it.0 == index));
            launches.any(|it| matches!(it.step, Step::DependentLaunch { .. }) == dependent)
        };
        // A link that the plan made comes with a sync at the kernel's top, so any launch can be one.
        let is_mixed = has(untuned, true) && has(tuned, true) && has(tuned, false);
        Self {
            kernel,
            grid: None,
            more_bytes: changed.shared_memory.saturating_sub(kernel.shared_memory),
            first_argument: "",
            is_dependent: has(tuned, true) && !is_mixed,
            is_mixed,
            is_regridded,
        }
    }

    /// The same in a row of so many clusters.
    pub(crate) fn in_row(mut self, clusters: &str) -> Self {
        self.grid = Some(row_of(self.kernel, clusters));
        self
    }

    /// The section for the launches in the old grid, or `which` of them. Where the grid changes,
    /// that change prints it.
    pub(crate) fn unless_regridded(self, symbol: &str, which: &str) -> String {
        match self.is_regridded {
            true => String::new(),
            false => format!(
                "\n// In place of each launch of {symbol}{which}:\n{}",
                self.of(symbol)
            ),
        }
    }

    pub(crate) fn of(self, symbol: &str) -> String {
        let kernel = self.kernel;
        let [own_grid, block, [x, y, z]] = kernel.dimensions();
        let (grid, block) = (self.grid.unwrap_or(sides(own_grid)), sides(block));
        let more = Some(self.more_bytes)
            .filter(|it| *it > 0)
            .map(|it| format!(" + {it}"));
        let shape = format!(
            "{grid}, {block}, dynamic_bytes{}, stream",
            more.unwrap_or_default()
        );
        let attributes = [
            (
                kernel.cluster > 1,
                "ClusterDimension",
                format!("clusterDim = {{{x}, {y}, {z}}}"),
            ),
            (kernel.cooperative, "Cooperative", "cooperative = 1".into()),
            (
                self.is_dependent,
                "ProgrammaticStreamSerialization",
                "programmaticStreamSerializationAllowed = 1".into(),
            ),
        ];
        let set = |(at, (_, id, value)): (usize, (bool, &str, String))| {
            format!("    with[{at}].id = cudaLaunchAttribute{id};\n    with[{at}].val.{value};\n")
        };
        let lines = Vec::from_iter(
            attributes
                .into_iter()
                .filter(|it| it.0)
                .enumerate()
                .map(set),
        );
        let first = self.first_argument;
        let launch = match lines.len() {
            0 => format!("{symbol}<<<{shape}>>>({first}args);"),
            count => format!(
                "{{\n    cudaLaunchAttribute with[{count}];\n{}    cudaLaunchConfig_t config = {{{shape}, with, {count}}};\n    \
                 cudaLaunchKernelEx(&config, {symbol}, {first}args);\n}}",
                lines.concat()
            ),
        };
        match self.is_mixed && !self.is_dependent {
            true => {
                launch + "  // Keep programmatic stream serialization where a launch has it now."
            }
            false => launch,
        }
    }
}

/// A grid of `clusters` of the kernel's clusters in a row. Without clusters, each block is one.
fn row_of(kernel: &Kernel, clusters: &str) -> String {
    match kernel.dimensions()[2] {
        [1, 1, 1] => clusters.into(),
        [x, y, z] => format!("dim3({x} * {clusters}, {y}, {z})"),
    }
}

/// The place in such a row of the cluster that runs.
pub(crate) fn place(kernel: &Kernel) -> String {
    match kernel.dimensions()[2] {
        [1, ..] => "::blockIdx.x".into(),
        [x, ..] => format!("::blockIdx.x / {x}"),
    }
}

/// Locals that hide `gridDim` and `blockIdx`, and are what those were for the cluster numbered `at`.
pub(crate) fn old_indices(kernel: &Kernel) -> String {
    let [grid, _, cluster] = kernel.dimensions();
    // A flat cluster in a grid whose rows it does not divide was only counted, and never launched so.
    let counts: [u32; 3] = std::array::from_fn(|axis| grid[axis].div_ceil(cluster[axis]));
    let index = |axis: usize| {
        let before: u32 = counts[..axis].iter().product();
        let of_cluster = match (counts[axis], before) {
            (1, _) => "0".into(),
            (count, 1) => format!("at % {count}"),
            (count, _) => format!("at / {before} % {count}"),
        };
        match (cluster[axis], ["x", "y", "z"][axis]) {
            (1, _) => of_cluster,
            (size, name) => format!("{of_cluster} * {size} + ::blockIdx.{name} % {size}"),
        }
    };
    let ([x, y, z], indices) = (grid, [0, 1, 2].map(index).join(", "));
    format!("const dim3 gridDim({x}, {y}, {z}), blockIdx({indices});")
}

/// The same for Triton: `pid_0` and so on, for the program numbered `at`.
pub(crate) fn old_program_ids(kernel: &Kernel) -> String {
    match kernel.dimensions()[0] {
        [_, 1, 1] => "pid_0 = at".into(),
        [x, y, _] => format!(
            "pid_0, pid_1, pid_2 = at % {x}, at // {x} % {y}, at // {}",
            x * y
        ),
    }
}

pub(crate) fn indented(code: &str) -> String {
    Vec::from_iter(code.lines().map(|line| format!("    {line}"))).join("\n")
}

#[cfg(test)]
mod tests {
    use smsched_sim::{Time, Work};

    use super::*;

    #[test]
    fn a_row_of_clusters_covers_the_old_grid() {
        let mut kernel = Kernel::new("k", 1, 1, Work::FmaPerThread(1));
        kernel.set_dimensions([[8, 6, 5], [16, 16, 1], [2, 3, 1]]);
        assert_eq!(row_of(&kernel, "7"), "dim3(2 * 7, 3, 1)");
        assert_eq!(
            old_indices(&kernel),
            "const dim3 gridDim(8, 6, 5), blockIdx(at % 4 * 2 + ::blockIdx.x % 2, at / 4 % 2 * 3 + ::blockIdx.y % 3, at / 8 % 5);"
        );
        let mut scenario = Scenario::new("h100-sxm", Time::ZERO);
        let index = scenario.add_kernel(kernel);
        let launch = Launch::new(&scenario, &scenario, index).of("k");
        assert!(
            launch.contains("clusterDim = {2, 3, 1}")
                && launch.contains("dim3(8, 6, 5), dim3(16, 16)")
        );
    }
}
