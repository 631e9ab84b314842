//! Each check passes a lawful run, and fails it once it is doctored. Times are in microseconds.

use smsched_sim::OperationKind::{DependentKernel, Graph, Kernel as Launch, Memset, Record, Wait};
use smsched_sim::{
    Block, Device, Distribution, Job, Kernel, Operation, OperationKind, Origin, Partition,
    PartitionSize, Priority, Run, Scenario, Step, Stream, StreamKind, Task, Time, Work,
};
use smsched_validation::{Rule, check_rules};

use crate::sample;

const LOW: usize = 0;
const HIGH: usize = 1;
const OTHER: usize = 2;

/// One job with three streams and one kernel, built call by call.
#[derive(Clone)]
struct Case {
    scenario: Scenario,
    device: Device,
    run: Run,
}

fn us(micros: u64) -> Time {
    Time::from_micros(micros)
}

impl Case {
    fn new(grid: u32) -> Self {
        let mut scenario = Scenario::new("h100-sxm", us(1000));
        let work = Work::BlockTime(Distribution::Fixed(us(100)));
        scenario.add_kernel(Kernel::new("k", grid, 32, work));
        for (name, priority) in [("low", 0), ("high", -1), ("other", 0)] {
            scenario.add_stream(Stream::new(name, Priority::Level(priority)));
        }
        scenario.events.push("event".into());
        scenario.add_task(Task::new("main", Vec::new()));
        let mut run = Run::new(Origin::Unknown);
        run.jobs.push(Job::new(0, us(0), us(0), us(1000)));
        let device = sample::h100();
        Self {
            scenario,
            device,
            run,
        }
    }

    fn call(mut self, kind: OperationKind, stream: usize) -> Self {
        let called = us(self.run.operations.len() as u64);
        self.run
            .operations
            .push(Operation::new(kind, 0, 0, stream, called));
        self
    }

    /// A launch whose blocks all run on SM 0 for 100 µs.
    fn launch_as(self, kind: OperationKind, stream: usize, start: u64) -> Self {
        let mut case = self.call(kind, stream);
        let (index, span) = (case.run.operations.len() - 1, (us(start), us(start + 100)));
        let grid = case.scenario.kernels[0].grid;
        case.run.operations[index].span = Some(span);
        case.run
            .blocks
            .extend((0..grid).map(|block| Block::new(index, block, 0, span.0, span.1)));
        case.run.blocks_run += u64::from(grid);
        case.scenario.tasks[0]
            .steps
            .push(Step::Launch { kernel: 0, stream });
        case
    }

    fn launch(self, stream: usize, start: u64) -> Self {
        self.launch_as(Launch(0), stream, start)
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// Makes the last operation a node of the first.
    fn node(self) -> Self {
        self.with(|case| case.run.operations.last_mut().unwrap().graph = Some(0))
    }

    #[track_caller]
    fn holds(&self) {
        assert_eq!(
            check_rules(&self.scenario, &self.device, &self.run, us(1)),
            []
        );
    }

    #[track_caller]
    fn breaks(&self, rule: Rule, words: &str) {
        let found = check_rules(&self.scenario, &self.device, &self.run, us(1));
        let named = found
            .iter()
            .any(|one| one.rule == rule && one.message.contains(words));
        assert!(named, "{found:?}");
    }
}

#[test]
fn one_block_too_many_breaks_each_limit_of_an_sm() {
    for (fits, block, registers, shared_memory, words) in [
        (32, 32, 32, 0, "33 blocks"),
        (2, 1024, 16, 0, "96 warps"),
        (2, 256, 128, 0, "registers at"),
        (3, 32, 32, 57 * 1024, "shared memory"),
        (20, 32, 96, 0, "sub-partitions"),
    ] {
        let with_blocks = |grid| {
            let mut case = Case::new(grid).launch(LOW, 10);
            let kernel = &mut case.scenario.kernels[0];
            (kernel.block, kernel.registers, kernel.shared_memory) =
                (block, registers, shared_memory);
            case
        };
        with_blocks(fits).holds();
        with_blocks(fits + 1).breaks(Rule::Limits, words);
    }
}

#[test]
fn too_many_kernels_or_sms_break_the_gpus_limits() {
    let case = Case::new(1)
        .launch(LOW, 10)
        .launch(OTHER, 10)
        .with(|case| case.run.blocks[1].sm = 1);
    case.holds();
    case.clone()
        .with(|case| case.device.gpu.resident_kernels = 1)
        .breaks(Rule::Limits, "2 kernels");
    case.with(|case| case.device.gpu.gpcs = vec![1])
        .breaks(Rule::Limits, "2 SMs");
}

#[test]
fn a_block_that_is_lost_repeated_or_out_of_place_is_found() {
    let case = Case::new(2).launch(LOW, 10).launch(LOW, 110);
    case.holds();
    type Change = fn(&mut Case);
    let doctored: [(Change, &str); 6] = [
        (|case| _ = case.run.blocks.pop(), "only 1 of 2"),
        (|case| _ = case.run.blocks.drain(..2), "only 0 of 2"),
        (|case| case.run.blocks[1].index = 0, "ran twice"),
        (|case| case.run.blocks[1].index = 2, "outside the grid"),
        (
            |case| case.run.blocks[1].end = us(120),
            "outside its launch",
        ),
        (|case| case.run.blocks_run += 1, "5 blocks ran"),
    ];
    for (change, words) in doctored {
        case.clone().with(change).breaks(Rule::BlocksOnce, words);
    }
    case.with(|case| (_, case.run.cut_short) = (case.run.blocks.pop(), true))
        .holds();
}

#[test]
fn work_lies_between_its_call_and_its_jobs_end() {
    Case::new(1)
        .launch(LOW, 950)
        .breaks(Rule::WithinJob, "after its job");
    let early = Case::new(1)
        .launch(LOW, 10)
        .with(|case| case.run.operations[0].called = us(30));
    early.breaks(Rule::WithinJob, "before its call");
}

#[test]
fn a_stream_keeps_its_order_within_the_clocks_tolerance() {
    let first = Case::new(1).launch(LOW, 10);
    first.clone().launch(LOW, 109).holds();
    first
        .launch(LOW, 108)
        .breaks(Rule::StreamOrder, "starts 2.00 µs before");
}

#[test]
fn calls_that_race_from_two_threads_may_run_in_either_order() {
    let case = Case::new(1).launch(LOW, 200).launch(LOW, 10).with(|case| {
        case.scenario.add_task(Task::new("second", Vec::new()));
        case.run.operations[1].task = 1;
    });
    case.breaks(Rule::StreamOrder, "task `second`");
    case.with(|case| case.run.operations[0].returned = us(2))
        .holds();
}

#[test]
fn a_dependent_launch_may_start_early_but_not_first() {
    let first = Case::new(1).launch(LOW, 50);
    first.clone().launch_as(DependentKernel(0), LOW, 60).holds();
    first
        .clone()
        .launch_as(DependentKernel(0), LOW, 20)
        .breaks(Rule::StreamOrder, "follows starts");
    let ends_first = first.launch_as(DependentKernel(0), LOW, 60);
    let ends_first = ends_first.with(|case| case.run.operations[1].span = Some((us(60), us(70))));
    ends_first.breaks(Rule::StreamOrder, "follows ends");
}

#[test]
fn a_wait_follows_the_last_record_before_it() {
    let recorded = Case::new(1)
        .launch(LOW, 10)
        .call(Record(0), LOW)
        .launch(LOW, 110)
        .call(Wait(0), OTHER);
    recorded.clone().launch(OTHER, 110).holds();
    recorded
        .launch(OTHER, 50)
        .breaks(Rule::StreamOrder, "`other`");
    let too_soon = Case::new(1)
        .launch(LOW, 10)
        .call(Wait(0), OTHER)
        .call(Record(0), LOW);
    too_soon.launch(OTHER, 50).holds();
}

#[test]
fn branches_of_a_graph_overlap_and_join_at_its_end() {
    let forked = Case::new(1).call(Graph, LOW).launch(OTHER, 50).node();
    let both = forked.clone().launch(LOW, 10).node();
    both.clone().launch(LOW, 150).holds();
    both.launch(LOW, 120)
        .breaks(Rule::StreamOrder, "starts 30.0 µs before");
    let joined = forked
        .call(Record(0), OTHER)
        .node()
        .call(Wait(0), LOW)
        .node();
    joined
        .launch(LOW, 10)
        .node()
        .breaks(Rule::StreamOrder, "`low`");
}

#[test]
fn the_default_stream_and_blocking_streams_wait_for_each_other() {
    for (first, second) in [(LOW, OTHER), (OTHER, LOW)] {
        let mut case = Case::new(1).launch(first, 10).launch(second, 50);
        case.scenario.streams[LOW].kind = StreamKind::Default;
        case.holds();
        case.scenario.streams[OTHER].kind = StreamKind::Blocking;
        case.breaks(Rule::StreamOrder, "starts");
    }
}

#[test]
fn no_block_passes_a_ready_urgent_kernel() {
    Case::new(1).launch(LOW, 10).launch(HIGH, 300).holds();
    let passed = Case::new(1).launch(LOW, 200).launch(HIGH, 300);
    passed.breaks(Rule::Priority, "starts at 200000 ns");
    passed
        .clone()
        .with(|case| case.run.blocks.clear())
        .breaks(Rule::Priority, "`high`");
    passed
        .with(|case| case.scenario.host.connections = 1)
        .holds();
}

#[test]
fn an_urgent_kernel_that_may_still_wait_can_be_passed() {
    Case::new(1)
        .launch(LOW, 200)
        .launch(HIGH, 110)
        .with(|case| case.run.operations[1].returned = us(100))
        .holds();
    Case::new(1)
        .launch(LOW, 100)
        .launch(HIGH, 10)
        .launch(HIGH, 300)
        .holds();
    Case::new(1)
        .launch(LOW, 200)
        .call(Memset, HIGH)
        .launch(HIGH, 300)
        .holds();
}

#[test]
fn an_urgent_kernel_may_wait_for_a_kernel_slot_that_a_memset_holds() {
    let two_slots = Case::new(1).with(|case| case.device.gpu.resident_kernels = 2);
    let passed = two_slots.launch(LOW, 200).launch(HIGH, 300);
    passed.breaks(Rule::Priority, "`high`");
    passed.call(Memset, OTHER).holds();
}

#[test]
fn partitions_share_no_sm_and_dispatch_apart() {
    let mut case = Case::new(9).launch(LOW, 200).launch(HIGH, 300);
    let sizes = [
        ("rest", PartitionSize::Rest),
        ("few", PartitionSize::Sms(8)),
    ];
    case.scenario.partitions = sizes.map(|(name, size)| Partition::new(name, size)).into();
    case.scenario.streams[LOW].partition = Some(0);
    case.scenario.streams[HIGH].partition = Some(1);
    case.breaks(Rule::Partitions, "SM 0 ran blocks of both");
    case.run.blocks[9..]
        .iter_mut()
        .for_each(|block| block.sm = 1 + block.index);
    case.breaks(Rule::Partitions, "used 9 SMs");
    case.with(|case| case.run.blocks[17].sm = 1).holds();
}

#[test]
fn processes_that_ran_side_by_side_or_past_their_share_break_a_rule() {
    let predict = |sharing: &str| {
        let scenario = Scenario::parse(&format!(
            "device = 'h100-sxm'\nduration = '1ms'\nstream = {{ a = {{}}, b = {{}} }}\n\
             kernel.k = {{ grid = 132, block = 256, block_time = '300us' }}\n\
             task.a = {{ process = 'a', steps = [{{ launch = 'k', stream = 'a' }}] }}\n\
             task.b = {{ process = 'b', steps = [{{ launch = 'k', stream = 'b' }}] }}\n{sharing}"
        ));
        let (scenario, mut options) = (scenario.unwrap(), smsched_sim::Options::default());
        options.detail = smsched_sim::Detail::BLOCKS;
        let run = smsched_sim::simulate(&scenario, &sample::h100(), &options);
        (scenario, run.unwrap().run)
    };
    let broken = |scenario: &Scenario, run: &Run| {
        let all = check_rules(scenario, &sample::h100(), run, Time::ZERO);
        Vec::from_iter(all.iter().map(|it| it.rule))
    };
    let (_, side_by_side) = predict("host.sharing = 'mps'");
    for (keys, rule) in [
        ("", Rule::Turns),
        (
            "host.sharing = 'mps'\nprocess.a.sm_share = 50",
            Rule::Shares,
        ),
    ] {
        let (scenario, own) = predict(keys);
        assert_eq!(broken(&scenario, &own), []);
        assert_eq!(broken(&scenario, &side_by_side), [rule]);
    }
}
