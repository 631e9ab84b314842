//! Printed fixes keep the program's meaning, and the search finds the cheap ones.

use serde_json::Value;
use smsched_sim::{Scenario, Step, walk};

use crate::support::{Sandbox, assert_has, example_with};

const OFTEN: &str = "--period 4ms --jitter 500us --deadline 600us --duration 400ms";

/// Whether or not the goal is met.
fn tuning(flags: &str) -> Value {
    let done = Sandbox::with(&["cli/tests/cases"]).run(&format!("tune {flags} --json"));
    serde_json::from_slice(&done.get_output().stdout).unwrap()
}

/// The best option's code, and what it assumes.
fn advice(flags: &str) -> String {
    let best = &tuning(flags)["options"][0];
    format!("{}\n{}", best["code"].as_str().unwrap(), best["assumes"])
}

#[test]
fn chunks_keep_the_kernels_name_shapes_and_clusters() {
    let code = advice(&format!(
        "--urgent tracker.json --background image-filter.json {OFTEN} --only chunks"
    ));
    for part in [
        "sobel_kernel<<<",
        "gridDim(80, 45, 1)",
        "dim3(16, 16)",
        "independent",
    ] {
        assert_has(&code, part);
    }
    assert_has(
        &advice("paired-blocks.toml --only chunks"),
        "cudaLaunchAttributeClusterDimension",
    );
}

#[test]
fn a_cooperative_kernel_is_neither_split_nor_confined() {
    let flags = format!("--urgent tracker.json --background grid-sync-full.json {OFTEN}");
    let found = tuning(&format!("{flags} --only chunks,partition,shorter-blocks"));
    assert_eq!(found["options"][0]["remedy"], "none");
    assert_has(&found["unavailable"].to_string(), "is cooperative");
}

#[test]
fn a_cooperative_grid_shrinks_to_its_partition_or_its_share() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        "device = 'h100-sxm'\nduration = '300ms'\nstream = { low = {}, high.priority = 'high' }\n\
         kernel.u = { grid = 8, block = 1024, shared_memory = '200KiB', block_time = '20us' }\n\
         kernel.solver = { grid = 1056, block = 256, block_time = '5ms', cooperative = true }\n\
         task.bulk.steps = [{ launch = 'solver', stream = 'low' }]\n\
         task.fast = { period = '2ms', deadline = '200us', steps = [{ launch = 'u', stream = 'high' }] }",
    );
    let best = &sandbox.json("tune s.toml --only partition,grid-cap")["options"][0];
    assert_eq!(best["remedy"], "partition+grid-cap");
    assert_has(best["change"].as_str().unwrap(), "a grid of 992 blocks");
    let found = sandbox.json("tune s.toml --only sharing,grid-cap");
    assert!(
        found["options"][0]["background_throughput"]
            .as_f64()
            .unwrap()
            > 0.8
    );
    // Plain MPS keeps more, but misses.
    assert!(
        !found["notes"]
            .to_string()
            .contains("of a miss. But it changes")
    );
}

#[test]
fn priority_keeps_a_streams_kind_and_has_a_graph_captured_again() {
    assert_has(
        &advice("plain-streams.toml --only priority"),
        "(&work, cudaStreamDefault, -5)",
    );
    assert_has(&advice("model-replay.toml --only priority"), "captured");
}

#[test]
fn a_graph_is_not_captured_on_the_default_stream() {
    assert_has(
        &advice("many-launches.toml --only host"),
        "cudaStreamCreate",
    );
}

#[test]
fn a_dependent_launch_names_the_compilers_flag() {
    assert_has(&advice("chain.toml --only dependent-launch"), "sm_90");
}

#[test]
fn eager_launches_go_into_a_graph_in_the_language_asked_for() {
    let flags = "--urgent eager.json --period 2ms --deadline 200us --only host";
    assert_has(&advice(flags), "torch.cuda.graph(");
    assert_has(
        &advice(&format!("{flags} --framework cuda")),
        "cudaGraphLaunch(",
    );
}

#[test]
fn one_partition_serves_two_deadlines() {
    assert_eq!(tuning("robot.toml --only partition")["feasible"], true);
}

#[test]
fn a_non_blocking_stream_comes_before_reserved_sms() {
    let best =
        &tuning("default-stream-between-urgent-kernels.toml --only host,partition")["options"][0];
    assert_has(best["change"].as_str().unwrap(), "non-blocking");
    assert_eq!(best["remedy"], "host");
}

#[test]
fn one_tasks_streams_get_different_priorities() {
    let best = &tuning("only-the-tail-overlaps.toml --only priority")["options"][0];
    assert!(best["p99_ns"].as_u64().unwrap() < 3_400_000, "{best}");
}

#[test]
fn a_shorter_run_does_not_flatter_a_remedy_under_overload() {
    let found = tuning("overloaded.toml --only host");
    let p99 = |it: &Value| it["p99_ns"].as_f64().unwrap();
    for option in found["options"].as_array().unwrap() {
        assert!(p99(option) > 0.5 * p99(&found["untuned"]), "{option}");
    }
}

#[test]
fn the_four_ways_to_share_stand_side_by_side() {
    let found = tuning("--example two-processes --only sharing --duration 1s");
    let p99 = |change: &str| {
        let mut options = found["options"].as_array().unwrap().iter();
        options.find(|it| it["change"] == change).unwrap()["p99_ns"]
            .as_f64()
            .unwrap()
            / 1e6
    };
    // Each of three waits costs a turn of 2 ms, or a bulk block of 0.4 ms, or nothing.
    assert!((6.0..8.0).contains(&(found["untuned"]["p99_ns"].as_f64().unwrap() / 1e6)));
    assert!(
        ["MPS", "one process"]
            .into_iter()
            .all(|it| (1.0..1.5).contains(&p99(it)))
    );
    assert_eq!(found["feasible"], true);
    assert_has(
        found["options"][0]["code"].as_str().unwrap(),
        "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=",
    );
    assert_has(&found["notes"].to_string(), "priority does not");
}

#[test]
fn a_way_to_share_names_the_bulk_work_that_must_leave_an_urgent_process() {
    let sandbox = Sandbox::new();
    let asks = |more: &str| {
        sandbox.write("s.toml", example_with("two-processes", &[]) + more);
        let done = sandbox.run("tune s.toml --only sharing --duration 1s --json");
        let found: Value = serde_json::from_slice(&done.get_output().stdout).unwrap();
        let mut options = found["options"].as_array().unwrap().iter();
        options.find(|it| it["change"] == "MPS").unwrap()["asks"].to_string()
    };
    assert!(!asks("").contains("program of its own"));
    let log = "[stream.log]\n[kernel.log]\ngrid = 4\nblock = 32\nblock_time = '1ms'\n\
               [task.log]\nprocess = 'server'\nsteps = [{ launch = 'log', stream = 'log' }]";
    assert_has(&asks(log), "`log` must leave its urgent process");
}

#[test]
fn a_capped_grid_says_what_the_last_turn_of_its_loop_can_cost() {
    let said = advice("--example overrun --only grid-cap --duration 600ms");
    assert_has(&said, "some get 21 turns");
    assert_has(&said, "up to 4% of its throughput");
}

#[test]
fn a_function_with_other_launches_is_changed_in_a_copy() {
    let sandbox = Sandbox::new();
    let code = |symbol: &str| {
        let named = format!("[kernel.urgent]\nsymbol = '{symbol}'");
        sandbox.write(
            "s.toml",
            example_with("overrun", &[("[kernel.urgent]", &named)]),
        );
        let found = sandbox.json("tune s.toml --only chunks --duration 600ms");
        found["options"][0]["code"].as_str().unwrap().to_owned()
    };
    assert_has(&code("other"), "bulk<<<");
    for copied in ["bulk", "bulk<float>"].map(code) {
        assert_has(&copied, "copy it as bulk_tuned");
        assert!(copied.contains("bulk_tuned<<<") && !copied.contains("bulk<<<"));
    }
}

#[test]
fn launches_of_one_function_that_differ_only_in_time_get_a_copy_each() {
    let sandbox = Sandbox::new();
    let step = "symbol = 'step', grid = 10560, block = 256, compute = 0.9, memory = 0.1";
    sandbox.write("s.toml", format!(
        "device = 'h100-sxm'\nduration = '200ms'\nstream = {{ low = {{}}, high = {{ priority = 'high' }} }}\n\
         kernel.u = {{ grid = 8, block = 128, block_time = '20us' }}\n\
         kernel.a = {{ {step}, time_alone = '2ms' }}\nkernel.b = {{ {step}, time_alone = '6ms' }}\n\
         task.bulk.steps = [{{ launch = 'a', stream = 'low' }}, {{ launch = 'b', stream = 'low' }}]\n\
         task.fast = {{ period = '2ms', jitter = '1ms', deadline = '200us', steps = [{{ launch = 'u', stream = 'high' }}] }}"
    ));
    let found = sandbox.json("tune s.toml --only chunks");
    let code = found["options"][0]["code"].as_str().unwrap();
    for part in ["a_tuned<<<", "b_tuned<<<", "in launches of about 6000 us"] {
        assert_has(code, part);
    }
}

#[test]
fn every_change_to_the_host_is_named_and_each_stream_is_waited_for() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", 
        "device = 'h100-sxm'\nduration = '600ms'\nhost.sync = 'blocking'\n\
         stream = { legacy = { kind = 'default' }, first = { kind = 'blocking' }, second = {} }\n\
         kernel.u = { grid = 8, block = 128, block_time = '2us' }\n\
         kernel.big = { grid = 10560, block = 256, block_time = '30us' }\n\
         task.bulk.steps = [{ launch = 'big', stream = 'legacy', repeat = 3 }]\n\
         [task.fast]\nperiod = '5ms'\ndeadline = '400us'\nsteps = [\
         { copy = '2MiB', direction = 'to_device', stream = 'first', pageable = true },\
         { launch = 'u', stream = 'first', repeat = 10 }, { record = 'e', stream = 'first' },\
         { wait = 'e', stream = 'second' }, { launch = 'u', stream = 'second', repeat = 10 },\
         { copy = '1MiB', direction = 'to_host', stream = 'second', pageable = true, blocking = true },\
         { sync_device = true }]",
    );
    let found =
        sandbox.json("tune s.toml --only host,priority,dependent-launch --framework pytorch");
    let best = &found["options"][0];
    for part in [
        "pin_memory",
        "keeps `non_blocking=False`",
        "CUDAGraph",
        "that it uses:\nstream.synchronize()",
    ] {
        assert_has(best["code"].as_str().unwrap(), part);
    }
    assert!(!best.to_string().contains("more kernels"), "{best}");
}

/// The example as `s.toml`, with this symbol for its bulk kernel.
fn overrun_with_symbol(symbol: &str) -> Sandbox {
    let (sandbox, named) = (
        Sandbox::new(),
        format!("[kernel.bulk]\nsymbol = '{symbol}'"),
    );
    sandbox.write(
        "s.toml",
        example_with("overrun", &[("[kernel.bulk]", &named)]),
    );
    sandbox
}

#[test]
fn a_kernel_from_torch_compile_gets_no_advice_in_cuda() {
    let sandbox = overrun_with_symbol("triton_poi_fused_add_0");
    let text = sandbox
        .text("tune s.toml --only chunks,shorter-blocks --duration 600ms --framework pytorch");
    assert_has(&text, "shorter-blocks: it needs CUDA C++");
    assert_has(&text, "tl.program_id");
}

/// A periodic task with these steps, beside bulk work in the stream `low`.
fn tuned(streams: &str, steps: &str, only: &str) -> (Value, String) {
    let sandbox = Sandbox::new();
    let text = format!(
        "device = 'h100-sxm'\nduration = '300ms'\n{streams}\n\
         kernel.u = {{ grid = 8, block = 128, block_time = '20us' }}\n\
         kernel.lib = {{ grid = 8, block = 128, block_time = '10us', changeable = false }}\n\
         kernel.big = {{ grid = 5280, block = 256, block_time = '100us' }}\n\
         task.bulk.steps = [{{ launch = 'big', stream = 'low', repeat = 2 }}]\n\
         task.fast = {{ period = '2ms', jitter = '500us', deadline = '450us', steps = [{steps}] }}"
    );
    sandbox.write("s.toml", text);
    let best = sandbox.json(&format!("tune s.toml --only {only} --out out"))["options"][0].take();
    (best, sandbox.read("out/tuned.toml"))
}

#[test]
fn a_stream_keeps_its_green_context_when_it_gets_a_priority() {
    let streams = "partition.rt.sms = 64\nstream = { low.partition = 'rt', high.partition = 'rt' }";
    let (best, _) = tuned(streams, "{ launch = 'u', stream = 'high' }", "priority");
    let code = best["code"].as_str().unwrap();
    assert_has(code, "cuGreenCtxStreamCreate(&high, rt_context, ");
    let step = "{ launch = 'u', stream = 'high' }";
    let (best, _) = tuned(streams, step, "priority --framework pytorch");
    let code = best["code"].as_str().unwrap();
    assert_has(
        code,
        "import driver as cu\nhigh = torch.cuda.ExternalStream(",
    );
}

#[test]
fn a_blocking_copy_follows_the_urgent_work_out_of_the_default_stream() {
    let steps = "{ copy = 64, direction = 'to_device', stream = 'low', blocking = true }, \
                 { launch = 'u', stream = 'low' }";
    let (best, _) = tuned("stream.low.kind = 'default'", steps, "priority");
    assert_has(&best["assumes"].to_string(), "cudaMemcpyAsync");
}

#[test]
fn a_loop_behind_a_librarys_kernel_is_linked_from_its_second_round() {
    let steps =
        "{ launch = 'lib', stream = 'high' }, { launch = 'u', stream = 'high', repeat = 6 }";
    let streams = "stream = { low = {}, high.priority = 'high' }";
    let (_, scenario) = tuned(streams, steps, "dependent-launch");
    let steps = &Scenario::parse(&scenario).unwrap().tasks[1].steps;
    let linked = walk::written(steps).filter(|it| matches!(it.step, Step::DependentLaunch { .. }));
    assert_eq!(linked.map(|it| it.times).sum::<u64>(), 5);
}

#[test]
fn a_stream_with_only_a_memset_of_the_urgent_work_is_urgent() {
    let streams = "stream = { low = {}, side = {}, high.priority = 'high' }";
    let steps = "{ memset = '1MiB', stream = 'side' }, { record = 'e', stream = 'side' }, \
                 { wait = 'e', stream = 'high' }, { launch = 'u', stream = 'high' }";
    let code = |only: &str| tuned(streams, steps, only).0["code"].to_string();
    assert_has(&code("priority"), "(&side, cudaStreamNonBlocking, -5)");
    assert_has(&code("partition"), "(&side, green[0], ");
}

#[test]
fn a_stream_that_leaves_its_partition_is_created_again() {
    let streams = "partition.rt.sms = 8\nstream = { low = {}, high = { partition = 'rt', priority = 'high' } }\n\
                   kernel.wide = { grid = 1056, block = 256, block_time = '200us' }";
    let (best, _) = tuned(streams, "{ launch = 'wide', stream = 'high' }", "partition");
    assert_has(best["change"].as_str().unwrap(), "confined");
    assert_has(
        best["code"].as_str().unwrap(),
        "cudaStreamCreateWithPriority(&high, ",
    );
}

#[test]
fn a_third_process_does_not_rule_out_priority_within_one() {
    let streams = "stream = { low = {}, high = {} }\n\
                   task.log = { process = 'log', period = '10ms', steps = [{ host = '1ms' }] }";
    let (best, _) = tuned(streams, "{ launch = 'u', stream = 'high' }", "priority");
    assert_eq!(best["remedy"], "priority");
}

#[test]
fn a_template_that_cannot_stand_in_code_is_named_and_gets_no_triton() {
    let sandbox = overrun_with_symbol("each<[lambda(int)]>");
    let found = sandbox.json("tune s.toml --only chunks --duration 600ms --framework pytorch");
    let code = found["options"][0]["code"].as_str().unwrap();
    assert_has(code, "// bulk stands for each<[lambda(int)]>.\n");
    assert!(!code.contains("tl.program_id"), "{code}");
}

#[test]
fn a_triton_kernel_may_have_a_long_name_that_starts_with_an_underscore() {
    let name = "_triton_poi_fused_add_mul_native_layer_norm_12";
    let sandbox = overrun_with_symbol(name);
    let found = sandbox.json("tune s.toml --only chunks --duration 600ms --framework pytorch");
    assert_has(
        found["options"][0]["code"].as_str().unwrap(),
        &format!("{name}[(min("),
    );
}

/// A traced job of these steps beside a kernel of many short blocks, as a PyTorch program.
fn traced_beside_bulk(steps: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        format!(
            "device = 'h100-sxm'\nduration = '600ms'\nhost.framework = 'pytorch'\n\
             stream = {{ low = {{}}, high.priority = 'high' }}\n\
             kernel.u = {{ grid = 8, block = 256, time_alone = '10us', compute = 0.01, memory = 0.01 }}\n\
             kernel.bulk = {{ grid = 105600, block = 256, block_time = '30us' }}\n\
             task.bulk.steps = [{{ launch = 'bulk', stream = 'low' }}]\n\
             task.fast = {{ period = '6ms', jitter = '2ms', deadline = '600us', steps = [{steps}] }}"
        ),
    );
    sandbox
}

#[test]
fn a_graph_whose_copies_lack_priority_is_named_and_launched_without_node_priority() {
    let sandbox = traced_beside_bulk(
        "{ stream = 'high', node_priority = true, graph = [{ launch = 'u', stream = 'high' }, \
         { copy = 64, direction = 'on_device', stream = 'high' }] }",
    );
    assert_has(
        &sandbox.json("predict s.toml")["warnings"].to_string(),
        "priority 0",
    );
    let found = sandbox.json("tune s.toml --only host");
    assert!(found["untuned"]["p99_ns"].as_u64().unwrap() > 2_000_000);
    let best = &found["options"][0];
    assert_eq!(best["change"], "urgent graphs without node priority");
    assert_has(best["code"].as_str().unwrap(), "cuGraphLaunch(executable");
    assert_has(&best["assumes"].to_string(), "random numbers");
}

#[test]
fn pinned_memory_removes_a_traced_copys_variation_too() {
    let sandbox = traced_beside_bulk(
        "{ copy = '1MiB', direction = 'to_device', stream = 'high', pageable = true }, \
         { host = { samples = ['0us', '2ms'] } }, { launch = 'u', stream = 'high' }",
    );
    let best = &sandbox.json("tune s.toml --only host")["options"][0];
    assert_eq!(best["change"], "pinned memory");
    assert!(!best["code"].as_str().unwrap().contains("cuGraphLaunch"));
    assert_has(&best["assumes"].to_string(), "that copy's variation");
}

#[test]
fn an_urgent_stream_stops_blocking_though_the_bulk_work_relies_on_the_default_stream() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.toml",
        "device = 'h100-sxm'\nduration = '400ms'\n\
         stream = { legacy.kind = 'default', low.kind = 'blocking', own.kind = 'blocking' }\n\
         kernel.u = { grid = 8, block = 128, block_time = '50us' }\n\
         kernel.long = { grid = 4, block = 256, block_time = '2ms' }\n\
         task.bulk.steps = [{ launch = 'long', stream = 'legacy' }, { launch = 'u', stream = 'low' }]\n\
         task.fast = { period = '3ms', deadline = '1ms', steps = [{ launch = 'u', stream = 'own' }] }",
    );
    sandbox.text("tune s.toml --only host --out out");
    assert_eq!(
        sandbox
            .read("out/tuned.toml")
            .matches("\"blocking\"")
            .count(),
        1
    );
    assert_has(
        &sandbox.text("tune s.toml --only sharing"),
        "order nothing between processes",
    );
}
