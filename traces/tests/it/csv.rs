use smsched_sim::{Time, Work};
use smsched_traces::{Counters, Import, Workload};

use crate::support::{Kineto, assert_mentions, assert_refused, file, finish, gzip, inspect, read};

pub const NSYS: &str = "Processing [a.sqlite] with [cuda_gpu_trace.py]...
Start (us),Duration (us),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,StcSMem (MB),DymSMem (MB),Bytes (MB),SrcMemKd,DstMemKd,Device,Ctx,Strm,Name
1000.250,12.125,1,None,None,None,None,None,None,None,None,None,1.049,Pageable,Device,Tesla T4 (0),1,7,[CUDA memcpy Host-to-Device]
1100.500,1.312,2,64,2,1,128,1,1,16,0.001,0.004,None,None,None,Tesla T4 (0),1,7,\"void scale<(int)2>(float *)\"
1200.000,2.000,3,,,,,,,,,,0.001,Device,,Tesla T4 (0),1,7,[CUDA memset]
";

pub const NVPROF: &str = r#"==12== NVPROF is profiling process 12, command: ./main
==12== Profiling result:
"Start","Duration","Grid X","Grid Y","Grid Z","Block X","Block Y","Block Z","Registers Per Thread","Static SMem","Dynamic SMem","Size","Device","Context","Stream","Name"
ms,us,,,,,,,,KB,B,MB,,,,
5.000000,266.655000,,,,,,,,,,1.562500,"GeForce GTX 1080 Ti (0)","1","13","[CUDA memcpy HtoD]"
5.300000,57.791000,1600,1,1,256,1,1,8,1.500000,16,,"GeForce GTX 1080 Ti (0)","1","13","add(float*) [230]"
5.310000,3.000000,,,,,,,,,,"GeForce GTX 1080 Ti (0)","[Unified Memory GPU page faults]"
5.400000,57.000000,1600,1,1,256,1,1,8,1.500000,16,,"GeForce GTX 1080 Ti (0)","1","14","add(float*) [231]"
"#;

pub const NCU_DETAILS: &str = r#"==PROF== Connected to process 1
"ID","Kernel Name","Grid Size","Section Name","Metric Name","Metric Unit","Metric Value","Rule Name"
"0","scale<2>(float*)","(64, 2, 1)","GPU Speed Of Light Throughput","Elapsed Cycles","cycle","12,319,469",
"0","scale<2>(float*)","(64, 2, 1)","GPU Speed Of Light Throughput","DRAM Throughput","%","61.80"
"0","scale<2>(float*)","(64, 2, 1)","SpeedOfLight","","","","SOLBottleneck","OPT","Memory, mostly"
"0","scale<2>(float*)","(64, 2, 1)","GPU Speed Of Light Throughput","Compute (SM) Throughput","%","1.30"
"#;

const NCU_RAW: &str = r#""ID","Kernel Name","Grid Size","sm__throughput.avg.pct_of_peak_sustained_elapsed","gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"
"","","","%","%"
"0","scale<2>(float*)","(64, 2, 1)","1.30","61.80"
"1","scale<2>(float*)","(4096, 1, 1)","20.00","90.00"
"#;

#[test]
fn nsight_systems_counts_in_thousands_and_warns_of_rounded_sizes() {
    let found = inspect(NSYS);
    assert_eq!((found.kernels, found.copies, found.memsets), (1, 1, 1));
    assert_eq!(
        (found.kernel_time, found.max_shared_memory),
        (Time::from_nanos(1_312), 5_000)
    );
    assert_eq!(found.gpus[0].profile.as_deref(), Some("t4"));
    assert_mentions(&found.warnings, "csv:mem=B");
}

#[test]
fn nvprof_counts_in_binary_and_its_launch_numbers_are_no_part_of_a_name() {
    let found = inspect(NVPROF);
    assert_eq!(
        (found.kernels, found.copies, found.max_shared_memory),
        (2, 1, 1_552)
    );
    assert_eq!(
        (found.top_kernels[0].launches, found.kernel_time),
        (2, Time::from_nanos(114_791))
    );
    assert_mentions(&found.warnings, "page faults");
}

#[test]
fn a_file_as_people_save_it_gives_the_same_result() {
    let summary = |content: &[u8]| {
        let found = inspect(content);
        (
            found.kernels,
            found.copies,
            found.kernel_time,
            found.end,
            found.max_shared_memory,
        )
    };
    for clean in [NSYS, NVPROF] {
        let utf16 = format!("\u{feff}{}", clean.replace(',', "\t"));
        let micro = clean.replace("(us)", "(µs)").replace(",us,", ",µs,");
        let variants: [Vec<u8>; 10] = [
            gzip(clean),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
            clean.replace('\n', "\r").into(),
            clean.replace(',', ";").replace('.', ",").into(),
            clean.replace(',', " , ").replace('\n', "\n\n,,,\n").into(),
            clean.to_uppercase().into(),
            micro.replace('µ', "μ").into(),
            micro.chars().map(|letter| letter as u8).collect(),
            micro.into(),
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ];
        for (index, variant) in variants.iter().enumerate() {
            assert_eq!(
                summary(variant),
                summary(clean.as_bytes()),
                "variant {index}"
            );
        }
    }
}

#[test]
fn a_doubtful_cell_is_refused_with_its_line() {
    assert_refused(
        NSYS.replace("1100.500", "1.1E+03"),
        "line 4: `1.1E+03` under `start` has lost digits",
    );
    for end in ["\n", "\r\n", "\r"] {
        assert_refused(
            NSYS.replace("1.312", "fast").replace('\n', end),
            "line 4: `fast` under `duration` is not a number",
        );
    }
    assert_refused(
        NSYS.replace("Start (us)", "Start"),
        "`start` has no known unit",
    );
    assert_refused(&NSYS[..NSYS.len() - 30], "cut short");
    assert_refused(
        "Time (%),Total Time (ns),Name\n1,2,k\n",
        "--report cuda_gpu_trace",
    );
    assert_refused(
        NSYS.replace(",64,", ",4.096,"),
        "`grdx` is not a whole number",
    );
    assert_refused(NCU_DETAILS, "--ncu");
}

#[test]
fn both_pages_of_nsight_compute_give_a_kernel_its_measured_demand() {
    let trace = read(NSYS).unwrap();
    for page in [NCU_DETAILS, NCU_RAW] {
        let mut import = Import::new(Workload::new(&trace, "trace"));
        import
            .counters
            .push(Counters::read(file(page).path(), &|_| {}).unwrap());
        let Work::Profiled(work) = finish(&import).scenario.kernels[0].work else {
            panic!("an imported kernel is a profiled one");
        };
        assert_eq!(
            (work.compute, work.memory, work.inferred),
            (0.013, 0.618, false)
        );
    }
    let without = file(NCU_DETAILS.replace("DRAM", "L2"));
    assert_mentions(
        &[Counters::read(without.path(), &|_| {}).unwrap_err()],
        "--section SpeedOfLight",
    );
}

#[test]
fn counters_go_by_the_whole_name_first_and_a_far_duration_is_doubted() {
    let page = "ID,Kernel Name,Grid Size,sm__throughput.avg.pct_of_peak_sustained_elapsed,\
                gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed,gpu__time_duration.sum\n\
                ,,,%,%,us\n\
                0,void step<float>(float *),\"(10560, 1, 1)\",10,90,1000\n\
                1,void step<double>(double *),\"(10560, 1, 1)\",90,5,1100\n";
    let imported = |micros: u64| {
        let mut trace = Kineto::default();
        trace.launch(0, "void step<double>(double*)", 7, 10_560, (10, micros));
        let trace = read(trace.text()).unwrap();
        let mut import = Import::new(Workload::new(&trace, "trace"));
        import.counters = vec![Counters::read(file(page).path(), &|_| {}).unwrap()];
        finish(&import)
    };
    let near = imported(1000);
    assert!(near.toml.contains("compute = 0.9"), "{}", near.toml);
    assert!(!near.toml.contains("quite another time"));
    assert_mentions(&imported(100).warnings, "quite another time");
}
