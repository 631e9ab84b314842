//! How a user makes each of the host's changes, and what that takes for granted.

use smsched_sim::{Direction, Step, Task};

use super::{Setting, has_driver_kernels, pieces, remove_variation_of_copies, same_releases};
use crate::problem::Problem;
use crate::steps::streams_called;
use crate::wording::identifier;

impl Setting {
    pub(super) fn in_cuda(self, problem: &Problem) -> String {
        match self {
            Self::Spin => "// Before any other CUDA call:\ncudaSetDeviceFlags(cudaDeviceScheduleSpin);".into(),
            Self::Queues(count) => format!("// Before any other CUDA call:\nsetenv(\"CUDA_DEVICE_MAX_CONNECTIONS\", \"{count}\", 1);"),
            Self::NonBlocking => String::new(),
            Self::StreamSync => "// In place of each cudaDeviceSynchronize of the urgent job, for each stream that it uses:\ncudaStreamSynchronize(stream);".into(),
            Self::FewerSyncs => "// At the urgent job's end, in place of all its waits:\ncudaStreamSynchronize(stream);".into(),
            Self::Pinned => "// Once, for each buffer on the host that is copied:\ncudaHostRegister(buffer, bytes, cudaHostRegisterDefault);".to_owned()
                + if_downloading(problem, "\n// Follow each cudaMemcpyAsync into such a buffer with a cudaStreamSynchronize: it no longer waits by itself."),
            Self::Graph => "// Once, to capture each run of urgent launches and copies with no wait between them. The\n\
                // default stream cannot be captured, so `submit` makes those calls on a new stream:\n\
                cudaStream_t capturing; cudaGraph_t graph; cudaGraphExec_t executable;\n\
                cudaStreamCreateWithFlags(&capturing, cudaStreamNonBlocking);\n\
                cudaStreamBeginCapture(capturing, cudaStreamCaptureModeThreadLocal);\n\
                submit(capturing);\n\
                cudaStreamEndCapture(capturing, &graph);\n\
                cudaGraphInstantiate(&executable, graph, 0);\n\
                // In each job, in their place:\n\
                cudaGraphLaunch(executable, stream);".into(),
            Self::GraphPriority => "// In place of each urgent graph's instantiation. With cudaGraphInstantiateFlagUseNodePriority,\n\
                // its copies and memsets have priority 0:\n\
                cudaGraphInstantiate(&executable, graph, 0);".into(),
            Self::OneThread => one_thread(problem, "//"),
            Self::CopyPieces(bytes) => format!(
                "// In place of each {}, with its arguments:\n\
                 for (size_t done = 0; done < bytes; done += {bytes}) {{\n    \
                 const size_t piece = bytes - done < {bytes} ? bytes - done : {bytes};\n    \
                 cudaMemcpyAsync((char *)to + done, (const char *)from + done, piece, cudaMemcpyDefault, stream);\n    \
                 cudaStreamSynchronize(stream);\n}}",
                split_copies(problem)
            ),
        }
    }

    pub(super) fn in_pytorch(self, problem: &Problem) -> Option<String> {
        Some(match self {
            Self::Spin | Self::NonBlocking => return None,
            Self::Queues(count) => format!("# Before any use of CUDA:\nos.environ[\"CUDA_DEVICE_MAX_CONNECTIONS\"] = \"{count}\""),
            Self::StreamSync if has_several_streams(problem) => "# In place of each torch.cuda.synchronize() of the urgent job, for each stream that it uses:\nstream.synchronize()".into(),
            Self::StreamSync => "# In place of each torch.cuda.synchronize() of the urgent job:\ntorch.cuda.current_stream().synchronize()".into(),
            Self::FewerSyncs => "# At the urgent job's end, in place of all its waits, .item() and .cpu() among them:\ntorch.cuda.current_stream().synchronize()".into(),
            Self::Pinned => "# Once, for each tensor on the host that is copied. Then write into it, and copy with\n# `non_blocking=True`:\non_host = on_host.pin_memory()".to_owned()
                + if_downloading(problem, "\n# A copy into such a tensor keeps `non_blocking=False`, so that the host waits for it."),
            Self::Graph | Self::GraphPriority => graph_in_pytorch(self.bypasses_replay(problem)),
            Self::OneThread => one_thread(problem, "#"),
            Self::CopyPieces(bytes) => format!(
                "# In place of each {}, `target.copy_(source, non_blocking=True)`:\n\
                 count = {bytes} // source.element_size()\n\
                 for into, piece in zip(target.view(-1).split(count), source.view(-1).split(count)):\n    \
                 into.copy_(piece)",
                split_copies(problem)
            ),
        })
    }

    /// Whether a PyTorch graph is launched through the driver, so that all its nodes have its stream's priority.
    fn bypasses_replay(self, problem: &Problem) -> bool {
        let mut urgent = problem.tasks(problem.scenario, true);
        matches!(self, Self::Graph | Self::GraphPriority)
            && problem.is_pytorch()
            && urgent.any(|task| has_driver_kernels(problem, &task.steps))
    }

    pub(super) fn assumptions(self, problem: &Problem) -> Vec<String> {
        let own = match self {
            Self::NonBlocking => return Vec::new(),
            Self::Spin => "Each waiting thread has a core to keep busy.",
            Self::Queues(_) => {
                "Streams are created in the scenario's order, which decides who shares a queue."
            }
            Self::StreamSync => "The urgent job needs no result of another thread's work.",
            Self::FewerSyncs => {
                "The host needs no result before the job's end, and its buffers are pinned. A kernel can make a decision instead."
            }
            Self::Pinned => {
                "The host leaves a buffer alone until its copy has ended, which a pageable copy did not ask."
            }
            Self::Graph => {
                "Every job makes the same calls with the same addresses and sizes, and the host does nothing between them that it needs."
            }
            Self::GraphPriority => {
                "Every node of such a graph may have the priority of the stream that it goes to."
            }
            Self::OneThread => "The tasks' host work may run one after another.",
            Self::CopyPieces(_) => {
                "Both buffers are contiguous and of one type, and the bulk thread may wait for its stream at each such copy."
            }
        };
        let bypass = "PyTorch is 2.8 or later, and the job draws no random numbers: only `replay()` advances their generator.";
        let bypass = self.bypasses_replay(problem).then_some(bypass);
        let varies = |task: &Task| remove_variation_of_copies(problem, &mut task.steps.clone());
        let steady = "The sampled `host` step after a pageable copy is that copy's variation, and goes with it.";
        let steady =
            (self == Self::Pinned && problem.scenario.tasks.iter().any(varies)).then_some(steady);
        let all = [Some(own), bypass, steady];
        all.into_iter().flatten().map(Into::into).collect()
    }
}

/// Which copies go in pieces, as a noun.
fn split_copies(problem: &Problem) -> String {
    let has = |direction| pieces::in_the_way(problem).any(|it| it.direction == direction);
    let way = match (has(Direction::ToDevice), has(Direction::ToHost)) {
        (true, false) => "from",
        (false, true) => "to",
        _ => "from or to",
    };
    format!("bulk copy {way} pinned memory")
}

/// The text, where a call returns only with its result because its buffer is pageable.
fn if_downloading(problem: &Problem, text: &'static str) -> &'static str {
    let downloads = problem.scenario.steps().any(|it| matches!(it.step, Step::Copy(copy) if copy.pageable && copy.direction == Direction::ToHost));
    if downloads { text } else { "" }
}

fn has_several_streams(problem: &Problem) -> bool {
    let mut urgent = problem.tasks(problem.scenario, true);
    urgent.any(|task| streams_called(&task.steps).len() > 1)
}

fn graph_in_pytorch(bypasses_replay: bool) -> String {
    let (keep, instantiate, launch) = match bypasses_replay {
        true => (
            "keep_graph=True",
            "# With PyTorch's own `replay()`, its copies and memsets would have priority 0:\n\
             from cuda.bindings import driver as cu\n\
             status, executable = cu.cuGraphInstantiate(graph.raw_cuda_graph(), 0)\n\
             assert status == cu.CUresult.CUDA_SUCCESS, status\n",
            "[status] = cu.cuGraphLaunch(executable, stream.cuda_stream)\n\
             assert status == cu.CUresult.CUDA_SUCCESS, status",
        ),
        false => ("", "", "graph.replay()"),
    };
    format!(
        "# Once, to capture `result = job(inputs)`, after a few jobs. `stream` is the one in which they run from\n\
         # now on: the nodes keep its priority and context. The default stream cannot be captured:\n\
         graph, fixed_inputs = torch.cuda.CUDAGraph({keep}), inputs.clone()\n\
         with torch.cuda.graph(graph, stream=stream, capture_error_mode=\"thread_local\"):\n    \
         fixed_result = job(fixed_inputs)\n\
         {instantiate}\
         # In each job, in its place:\n\
         fixed_inputs.copy_(inputs)\n\
         {launch}\n\
         result = fixed_result"
    )
}

fn one_thread(problem: &Problem, comment: &str) -> String {
    let line = |group: Vec<usize>| {
        let names = Vec::from_iter(
            group
                .iter()
                .map(|&it| identifier(&problem.scenario.tasks[it].name)),
        );
        format!(
            "{comment} Make the calls of {} from one thread, in that order.",
            names.join(", ")
        )
    };
    Vec::from_iter(same_releases(problem).into_iter().map(line)).join("\n")
}
