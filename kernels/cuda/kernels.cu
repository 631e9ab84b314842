// The kernels that smsched runs. After a change here, run ../rebuild.sh.

typedef unsigned int u32;
typedef unsigned long long u64;

// The same layout as `Arguments` in ../src/arguments.rs, which documents each field.
struct Arguments {
    u64 *tallies;
    ulonglong2 *blocks;
    u64 *tickets;
    const u64 *table;
    const uint4 *buffer;
    u64 salt;
    u64 time;
    u64 time_spread;
    u32 turns;
    u32 trips;
    u32 tally_replays;
    u32 block_replays;
    u32 shard_mask;
    u32 table_length;
    u32 buffer_mask;
    u32 first_vector;
    u32 vectors;
    u32 rounds;
    u32 first_short;
    u32 skipped_rounds;
    u32 flags;
    u32 never;
    u32 written;
    u32 hit_share;
    u32 round_spread;
    u32 turn_spread;
    u32 tiles;
    u32 cached_mask;
    u64 *tile_counter;
};

enum Body { WAIT, FMA, READ, MIXED, WAIT_IN_TURNS };
enum Flag { TRIGGERS = 1, DEPENDS = 2, IN_GRAPH = 4 };
const u32 SHARD_WORDS = 16;
// `Mix::GAP_PERIOD` in ../src/mix.rs.
const u32 GAP_PERIOD = 1 << 16;

// Names that the host replaces with numbers in the PTX. The driver's compiler then drops the code
// that they rule out, so one entry gives every body at every register count.
#define CONSTANT(function, name)                    \
    __device__ __forceinline__ u32 function() {     \
        u32 value;                                  \
        asm("mov.u32 %0, " name ";" : "=r"(value)); \
        return value;                               \
    }
CONSTANT(body, "SMSCHED_BODY")
CONSTANT(registers, "SMSCHED_REGISTERS")
CONSTANT(ballast_registers, "SMSCHED_BALLAST")
// The fields of `Mix` in ../src/mix.rs.
CONSTANT(chains, "SMSCHED_CHAINS")
CONSTANT(fmas, "SMSCHED_FMAS")
CONSTANT(specials, "SMSCHED_SPECIALS")
CONSTANT(doubles, "SMSCHED_DOUBLES")
CONSTANT(products, "SMSCHED_PRODUCTS")
CONSTANT(cached_loads, "SMSCHED_CACHED_LOADS")
CONSTANT(gap_cycles, "SMSCHED_GAP_CYCLES")

__device__ __forceinline__ u64 now() {
    u64 nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

// Two rounds of multiplying and folding: enough for neighbouring keys to give unrelated draws.
__device__ __forceinline__ u32 scramble(u64 key) {
    const u64 odd = 0xd6e8feb86659fd93ull;
    key = (key ^ (key >> 32)) * odd;
    key = (key ^ (key >> 32)) * odd;
    return key >> 32;
}

// A limit on registers is only a cap. This never runs, but holds enough values at once to reach it.
__device__ __forceinline__ void ballast(u64 *memory) {
    const u32 count = ballast_registers();
    uint4 held[64];
#pragma unroll
    for (u32 i = 0; i < 64; i++)
        asm volatile("{ .reg .pred p; setp.gt.u32 p, %5, %6; @p ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4]; }"
                     : "=r"(held[i].x), "=r"(held[i].y), "=r"(held[i].z), "=r"(held[i].w)
                     : "l"(memory), "r"(count), "r"(4 * i));
#pragma unroll
    for (u32 i = 0; i < 64; i++)
        asm volatile("{ .reg .pred p; setp.gt.u32 p, %5, %6; @p st.volatile.global.v4.u32 [%4], {%0, %1, %2, %3}; }"
                     :
                     : "r"(held[i].x), "r"(held[i].y), "r"(held[i].z), "r"(held[i].w),
                       "l"(memory), "r"(count), "r"(4 * i));
}

// A look at the timer takes over a nanosecond, so their count is a timeout should the timer stall.
// They are counted by the 16, since each instruction here takes issue slots from the neighbours.
__device__ __forceinline__ void spin(u64 from, u64 time) {
    const u64 until = from + time;
#if __CUDA_ARCH__ >= 700
    // An SM holds so many small blocks that their spinning would keep new warps from starting.
    // A nap can last twice as long as asked, and always ends.
    if (blockDim.x < 128) {
#pragma unroll 1
        for (u64 naps = time / 256, at = now(); naps != 0 && at + 2000 < until; naps--, at = now())
            __nanosleep(min((until - at) / 4, 100000ull));
    }
#endif
#pragma unroll 1
    for (u64 turns = time / 16 + 256; turns != 0; turns--) {
#pragma unroll
        for (u32 look = 0; look < 16; look++)
            if (now() >= until) return;
    }
}

// The same, counting only the time for which its process has the GPU. Another's turn shows as a leap
// of the timer, which is longer than any nap.
__device__ __forceinline__ void spin_in_turns(u64 from, u64 time) {
    const u64 shortest_leap = 100000;
    u64 until = from + time, last = from;
#pragma unroll 1
    for (u64 looks = time + 4096; looks != 0 && last < until; looks--) {
#if __CUDA_ARCH__ >= 700
        if (blockDim.x < 128 && last + 2000 < until) __nanosleep(min((until - last) / 4, 2000ull));
#endif
        const u64 at = now();
        if (at - last > shortest_leap) until += at - last;
        last = at;
    }
}

// Blocks share a launch's counters in shards, since atomics on one address are slower than dispatch.
__device__ __forceinline__ u32 shard(const Arguments &a) { return blockIdx.x & a.shard_mask; }

// The lane is 0. Adding it stops the compiler from merging a warp's atomics, which would stall.
__device__ __forceinline__ u64 take_ticket(const Arguments &a) {
    u32 lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return atomicAdd(a.tickets + shard(a) * SHARD_WORDS + lane, 1);
}

// Replays of a graph never overlap, so the count of blocks so far tells which replay this is.
__device__ __forceinline__ u64 replay_of(const Arguments &a, u64 ticket) {
    if (!a.tickets) return 0;
    return ticket / ((gridDim.x - shard(a) + a.shard_mask) >> __popc(a.shard_mask));
}

__device__ __forceinline__ u64 drawn_time(const Arguments &a, u64 ticket) {
    if (a.time_spread == 0 && a.table_length == 0) return a.time;
    const u32 draw = scramble(a.salt + replay_of(a, ticket) * gridDim.x + blockIdx.x);
    if (a.table_length != 0) return a.table[__umulhi(draw, a.table_length)];
    return a.time + __umul64hi((u64)draw << 32, a.time_spread);
}

// Four independent chains, so that two warps fill a scheduler's issue slots.
__device__ __forceinline__ float multiply_add(float seed, u32 turns) {
    float a = seed, b = seed + 1, c = seed + 2, d = seed + 3;
#pragma unroll 16
    for (u32 i = 0; i < turns; i++) {
        a = fmaf(a, a, -1.5f);
        b = fmaf(b, b, -1.5f);
        c = fmaf(c, c, -1.5f);
        d = fmaf(d, d, -1.5f);
    }
    return a + b + c + d;
}

// Each step takes the result of the one that was `chains` before it, and so stalls until that is there.
template <typename T> struct Chains {
    T first, second, third, fourth;
    __device__ __forceinline__ void push(T next) {
        first = chains() == 1 ? next : second;
        second = chains() == 2 ? next : third;
        third = chains() == 3 ? next : fourth;
        fourth = next;
    }
};

// A product on the tensor cores, added to two words of half-precision numbers.
__device__ __forceinline__ uint2 matrix_step(uint2 sum, u32 factor) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %2, %2, %2}, {%2, %2}, {%0, %1};"
                 : "+r"(sum.x), "+r"(sum.y)
                 : "r"(factor));
#endif
    return sum;
}

// All of a kernel's warps on an SM pause in the same cycles, so only another kernel can use those.
__device__ __forceinline__ void wait_out_gap() {
    while (u32(clock()) % GAP_PERIOD < gap_cycles()) {
#if __CUDA_ARCH__ >= 700
        __nanosleep(100);
#endif
    }
}

// Passes of the mix, each with its instructions spread evenly. The buffer holds only zeros.
__device__ __forceinline__ u32 use_pipes(const Arguments &a, u32 seed, u32 passes) {
    const float f = __uint_as_float(seed);
    Chains<float> fma = {f, f + 1, f + 2, f + 3}, special = fma;
    Chains<double> wide = {__hiloint2double(seed, 0), __hiloint2double(seed, 1), __hiloint2double(seed, 2), __hiloint2double(seed, 3)};
    Chains<uint2> matrix = {{seed, 0}, {seed, 1}, {seed, 2}, {seed, 3}};
    Chains<u64> offset = {0, 256, 512, 768};
    const char *line = (const char *)a.buffer + threadIdx.x % 32 * 8;
#pragma unroll 1
    for (; passes != 0; passes--) {
        if (gap_cycles()) wait_out_gap();
#pragma unroll
        for (u32 slot = 0; slot < 64; slot++) {
            const u32 rank = __brev(slot) >> 26;
            if (rank < fmas()) fma.push(fmaf(fma.first, fma.first, -1.5f));
            if (rank < 32 && rank < doubles()) wide.push(::fma(wide.first, wide.first, -1.5));
            if (rank < 16 && rank < specials()) {
                float next;
                asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(next) : "f"(special.first));
                special.push(next);
            }
            if (rank < 16 && rank < products()) matrix.push(matrix_step(matrix.first, a.never));
            if (rank < 16 && rank < cached_loads()) offset.push(__ldca((const u64 *)(line + offset.first)));
        }
    }
    u32 result = 0;
    if (fmas()) result += __float_as_uint(fma.first + fma.second + fma.third + fma.fourth);
    if (specials()) result += __float_as_uint(special.first + special.second + special.third + special.fourth);
    if (doubles()) result += __double2hiint(wide.first) ^ __double2hiint(wide.second) ^ __double2hiint(wide.third) ^ __double2hiint(wide.fourth);
    if (products()) result += matrix.first.x ^ matrix.second.x ^ matrix.third.x ^ matrix.fourth.x;
    if (cached_loads()) result += offset.first ^ offset.second ^ offset.third ^ offset.fourth;
    return result;
}

// Where this block's range starts. A graph's arguments never change, so there the time moves it.
__device__ __forceinline__ u32 range_start(const Arguments &a) {
    const u32 moved = a.flags & IN_GRAPH ? scramble(now() >> 13) << 8 : 0;
    return a.first_vector + moved + blockIdx.x * (a.vectors + a.written) * a.trips * (a.rounds + a.round_spread);
}

__device__ __forceinline__ uint4 load(const Arguments &a, u32 vector) {
    return __ldcg(a.buffer + (vector & a.buffer_mask));
}

__device__ __forceinline__ u32 fold(uint4 v) { return v.x ^ v.y ^ v.z ^ v.w; }

__device__ __forceinline__ u32 read_range(const Arguments &a) {
    const u32 start = range_start(a);
    u32 sum = 0;
#pragma unroll 2
    for (u32 i = threadIdx.x; i < a.vectors; i += blockDim.x) sum += fold(load(a, start + i));
    return sum;
}

// One round trip's loads, DEPTH at a time. Threads past the range read its end, so that all warps wait.
template <u32 DEPTH> __device__ __forceinline__ u32 read_trip(const Arguments &a, u32 start) {
    u32 sum = 0;
#pragma unroll 1
    for (u32 done = 0; done < a.vectors; done += DEPTH * blockDim.x) {
        uint4 loaded[DEPTH];
#pragma unroll
        for (u32 i = 0; i < DEPTH; i++) {
            const u32 row = done + i * blockDim.x;
            loaded[i] = make_uint4(0, 0, 0, 0);
            if (row < a.vectors) loaded[i] = load(a, start + min(row + threadIdx.x, a.vectors - 1));
        }
#pragma unroll
        for (u32 i = 0; i < DEPTH; i++) sum += fold(loaded[i]);
    }
    return sum;
}

// Round trips of at most one load a thread, in as few instructions as can be.
__device__ __forceinline__ u32 read_narrow(const Arguments &a, u32 start) {
    u32 sum = 0, vector = start + min(threadIdx.x, a.vectors - 1);
#pragma unroll 1
    for (u32 trip = a.trips; trip != 0; trip--, vector += a.vectors) sum += fold(load(a, vector));
    return sum;
}

__device__ __forceinline__ u32 read_deep(const Arguments &a, u32 start) {
    if (registers() >= 96) return read_trip<16>(a, start);
    if (registers() >= 56) return read_trip<8>(a, start);
    return registers() >= 32 ? read_trip<4>(a, start) : read_trip<2>(a, start);
}

__device__ __forceinline__ u32 read_wide(const Arguments &a, u32 start) {
    u32 sum = 0;
#pragma unroll 1
    for (u32 trip = a.trips; trip != 0; trip--, start += a.vectors) sum += read_deep(a, start);
    return sum;
}

// In vectors: a prime number of cache lines.
const u32 HIT_LEAD = 1279 * 8;

// Round trips that also write, and of which some hit in the L2 cache: those where `phase` overflows.
__device__ __forceinline__ u32 read_and_write(const Arguments &a, u32 &start, u32 &phase) {
    u32 sum = 0;
#pragma unroll 1
    for (u32 trip = a.trips; trip != 0; trip--, start += a.vectors + a.written) {
        phase += a.hit_share;
        const bool hits = phase < a.hit_share;
        // SMs that read the same lines at the same time get them twice as fast, so each block has a lead.
        const u32 from = hits ? start + blockIdx.x * HIT_LEAD & a.cached_mask : start;
        sum += a.vectors <= blockDim.x ? fold(load(a, from + min(threadIdx.x, a.vectors - 1))) : read_deep(a, from);
#pragma unroll 1
        for (u32 i = threadIdx.x; i < (hits ? 0 : a.written); i += blockDim.x)
            __stcg((uint4 *)a.buffer + (start + a.vectors + i & a.buffer_mask), make_uint4(sum & a.never, 0, 0, 0));
    }
    return sum;
}

// A launch takes a ticket for each tile and one more for each block, so the count needs no reset.
__device__ __forceinline__ bool takes_tile(const Arguments &a) {
    return __syncthreads_or(threadIdx.x == 0 && atomicAdd(a.tile_counter, 1) % (a.tiles + gridDim.x) < a.tiles);
}

__device__ __forceinline__ u32 work_in_mix(const Arguments &a) {
    u32 start = range_start(a), phase = scramble(a.salt + start + blockIdx.x), result = threadIdx.x, turns_due = 8;
    const u32 turns = a.turns - a.turn_spread + __umulhi(phase, 2 * a.turn_spread + 1);
    const u32 rounds = a.rounds - a.round_spread + __umulhi(phase, 2 * a.round_spread + 1);
    if (a.tiles != 0 && !takes_tile(a)) return 0;
    do {
#pragma unroll 1
        for (u32 round = blockIdx.x < a.first_short ? 0 : a.skipped_rounds; round < rounds; round++) {
            result += read_and_write(a, start, phase);
            turns_due += turns;
            if (turns_due >= 16) result = use_pipes(a, result, turns_due / 16);
            turns_due %= 16;
        }
        start += (gridDim.x - 1) * (a.vectors + a.written) * a.trips * a.rounds;
    } while (a.tiles != 0 && takes_tile(a));
    return result;
}

__device__ __forceinline__ u32 read_and_compute(const Arguments &a) {
    u32 start = range_start(a), result = 0;
    const u32 first = blockIdx.x < a.first_short ? 0 : a.skipped_rounds;
#pragma unroll 1
    for (u32 round = first; round < a.rounds; round++, start += a.vectors * a.trips) {
        result += a.vectors <= blockDim.x ? read_narrow(a, start) : read_wide(a, start);
        result = __float_as_uint(multiply_add(__uint_as_float(result), a.turns));
    }
    return result;
}

__device__ __forceinline__ void raise_to(u64 *word, u64 value) {
    asm volatile("red.global.max.u64 [%0], %1;" : : "l"(word), "l"(value));
}

// Stores and atomics whose results nobody waits for.
__device__ __forceinline__ void record(const Arguments &a, u64 ticket, u64 start, u64 end) {
    const u64 replay = replay_of(a, ticket);
    if (replay < a.block_replays) {
        u32 sm;
        asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
        a.blocks[replay * gridDim.x + blockIdx.x] = make_ulonglong2(start, (end - start) << 16 | sm);
    } else if (replay < a.tally_replays) {
        u64 *tally = a.tallies + (replay * (a.shard_mask + 1) + shard(a)) * SHARD_WORDS;
        // Blocks are handed out in order, so a late one is never the first to start.
        if (blockIdx.x < 1024) raise_to(tally, ~start);
        raise_to(tally + 1, end);
        atomicAdd(tally + 2, end - start);
    }
}

extern "C" __global__ void __maxnreg__(255) block(const Arguments a) {
    if (a.never) return ballast(a.tallies);
    const bool leads = threadIdx.x == 0;
    u64 start = 0, ticket = 0;
    if (leads) {
        start = now();
        if (a.tickets) ticket = take_ticket(a);
    }
    u64 begin = start;
#if __CUDA_ARCH__ >= 900
    if (a.flags & TRIGGERS) asm volatile("griddepcontrol.launch_dependents;");
    if (a.flags & DEPENDS) {
        asm volatile("griddepcontrol.wait;" ::: "memory");
        begin = now();
    }
#endif
    u32 result = 0;
    if (body() == WAIT && leads) spin(begin, drawn_time(a, ticket));
    if (body() == WAIT_IN_TURNS && leads) spin_in_turns(begin, drawn_time(a, ticket));
    if (body() == FMA) result = __float_as_uint(multiply_add(threadIdx.x, a.turns));
    if (body() == READ) result = read_range(a);
    if (body() == MIXED) result = chains() ? work_in_mix(a) : read_and_compute(a);
    // The result reaches the barrier, so that the work is done before it and cannot be dropped.
    __syncthreads_and(result == 0);
    if (body() == MIXED && a.time != 0) {
        if (leads) spin(now(), a.time);
        __syncthreads();
    }
    if (leads) record(a, ticket, start, now());
}

// Answers each of the host's questions with the GPU's time, through mapped host memory.
extern "C" __global__ void answer_with_time(const volatile u64 *asked, volatile u64 *answers, u32 count) {
    for (u32 question = 0; question < count; question++) {
        for (u32 turns = 1 << 20; *asked <= question; turns--)
            if (turns == 0) return;
        answers[question] = now();
        __threadfence_system();
    }
}
