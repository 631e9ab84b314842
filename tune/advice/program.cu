// An urgent chain beside bulk work, with checked results. `prove.py` pastes advice between the marks.
// Macros choose the situation: RAISED, LEGACY, DEVICE_SYNC, PAGEABLE, ALONE and LOADER.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <vector>

#include <cooperative_groups.h>
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

using Clock = std::chrono::steady_clock;
constexpr unsigned ITEMS = 8, BULK = 96 * 64 * 256 * ITEMS, STATE = 16 * 256, FRAMES = 150;
constexpr unsigned part = 0, parts = 1;
constexpr size_t dynamic_bytes = 0, bytes = PAGEABLE ? 8 << 20 : LOADER ? 1 << 20 : STATE * sizeof(unsigned);

__device__ unsigned churn(unsigned value, int rounds) {
    for (int round = 0; round < rounds; ++round) value = __sinf(value & 1023) * 500 + 500 + value * 3u % 4093;
    return value;
}

__global__ void shade(unsigned *out) {
    //@ top shade
    //@ end
    //@ body shade
    unsigned thread = ((blockIdx.y * gridDim.x + blockIdx.x) * 16 + threadIdx.y) * 16 + threadIdx.x;
    for (unsigned item = part; item < ITEMS; item += parts)
        out[item * (BULK / ITEMS) + thread] = churn(thread + item, 150);
    //@ end
}

// Each block reads a word of the other block of its cluster.
__global__ void __cluster_dims__(2, 1, 1) blend(unsigned *out) {
    //@ top blend
    //@ end
    //@ body blend
    __shared__ unsigned own;
    auto cluster = cooperative_groups::this_cluster();
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    own = block;
    cluster.sync();
    unsigned other = *cluster.map_shared_rank(&own, cluster.block_rank() ^ 1);
    cluster.sync();
    for (unsigned item = part; item < ITEMS; item += parts)
        out[item * (BULK / ITEMS) + block * 256 + threadIdx.x] = churn(other + threadIdx.x + item, 150);
    //@ end
}

__global__ void advance(unsigned *state) {
    //@ top advance
    //@ end
    unsigned &value = state[blockIdx.x * blockDim.x + threadIdx.x];
    value = churn(value + 1, ALONE ? 1 : 40);
}

unsigned long checksum(const unsigned *on_device, size_t count) {
    std::vector<unsigned> values(count);
    cudaMemcpy(values.data(), on_device, count * sizeof(unsigned), cudaMemcpyDeviceToHost);
    unsigned long sum = 0;
    for (unsigned value : values) sum = sum * 31 + value;
    return sum;
}

int main() {
    //@ before
    //@ end
    cudaStream_t urgent = 0, background = 0, urgent_urgent = 0;
    if (!ALONE) cudaStreamCreateWithPriority(&urgent, cudaStreamDefault, RAISED ? -5 : 0);
    if (!LEGACY) cudaStreamCreate(&background);
    //@ streams
    //@ end
    if (urgent_urgent) urgent = urgent_urgent;
    unsigned *shaded, *blended, *state, *buffer = (unsigned *)calloc(bytes, 1);
    for (unsigned **array : {&shaded, &blended, &state}) {
        cudaMalloc(array, BULK * sizeof(unsigned));
        cudaMemset(*array, 0, BULK * sizeof(unsigned));
    }
    if (!PAGEABLE) cudaMallocHost(&buffer, bytes), std::fill_n(buffer, bytes / sizeof(unsigned), 0);
    unsigned *batch = nullptr;
    if (LOADER) cudaMallocHost(&batch, BULK * sizeof(unsigned)), std::iota(batch, batch + BULK, 0);
    auto load = [](void *to, const void *from, size_t bytes, cudaStream_t stream) {
        //@ copy
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream);
        //@ end
    };
    //@ pin
    //@ end
    //@ setup
    //@ end
    cudaDeviceSynchronize();

    auto submit_bulk = [&](cudaStream_t stream) {
        unsigned *args = shaded;
#if LEGACY
        return shade<<<dim3(8, 8), dim3(16, 16), 0, stream>>>(args);
#endif
        //@ launch shade
        shade<<<dim3(96, 64), dim3(16, 16), dynamic_bytes, stream>>>(args);
        //@ end
        args = blended;
        //@ launch blend
        blend<<<dim3(16, 16, 24), 256, dynamic_bytes, stream>>>(args);
        //@ end
    };
    cudaGraphExec_t bulk_graph;
    if (!LEGACY) {
        cudaGraph_t captured;
        cudaStreamBeginCapture(background, cudaStreamCaptureModeThreadLocal);
        submit_bulk(background);
        cudaStreamEndCapture(background, &captured);
        cudaGraphInstantiate(&bulk_graph, captured, 0);
    }
    auto submit = [&](cudaStream_t stream) {
        unsigned *args = state;
        cudaMemcpyAsync(state, buffer, bytes, cudaMemcpyHostToDevice, stream);
        for (int step = 0; step < (ALONE && !PAGEABLE ? 60 : 6); ++step) {
            //@ launch advance
            advance<<<16, 256, dynamic_bytes, stream>>>(args);
            //@ end
        }
    };
    cudaStream_t stream = urgent;
    //@ capture
    //@ end

    std::atomic<bool> done{ALONE};
    std::thread bulk([&] {
        while (!done) {
            nvtxRangePushA("bulk");
            for (int round = 0; round < (LEGACY ? 16 : 2); ++round)
                if (LOADER) load(shaded, batch, (BULK - 5) * sizeof(unsigned), background);
                else if (LEGACY) submit_bulk(background);
                else cudaGraphLaunch(bulk_graph, background);
            cudaStreamSynchronize(background);
            nvtxRangePop();
        }
    });
    std::vector<long> latencies;
    auto start = Clock::now();
    for (unsigned frame = 1; frame <= FRAMES + 5; ++frame) {
        auto release = start + std::chrono::microseconds(frame * (ALONE ? 2000 : 8000) + rand() % 500);
        while (Clock::now() < release) {}
        auto begin = Clock::now();
        nvtxRangePushA(frame > 5 ? "frame" : "warm-up");
        //@ job
        submit(stream);
        //@ end
        //@ wait
        DEVICE_SYNC ? cudaDeviceSynchronize() : cudaStreamSynchronize(stream);
        //@ end
        nvtxRangePop();
        if (frame > 5) latencies.push_back((Clock::now() - begin).count());
    }
    done = true;
    bulk.join();
    cudaDeviceSynchronize();
    std::sort(latencies.begin(), latencies.end());
    unsigned long sum = checksum(shaded, BULK) + 3 * checksum(blended, BULK) + 5 * checksum(state, STATE);
    std::printf("%lu %ld %ld\n", sum, latencies[FRAMES / 2], latencies[FRAMES * 99 / 100 - 1]);
    return cudaGetLastError() != cudaSuccess;
}
