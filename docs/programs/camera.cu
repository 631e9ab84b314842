// A camera loop with a deadline of 1 ms, beside a simulation that keeps the GPU full.
// Build with: nvcc -O2 -arch=native camera.cu -o camera
#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

#include <nvtx3/nvToolsExt.h>

constexpr int PIXELS = 512 * 256, PARTICLES = 16384 * 256;

__global__ void blur(const float *in, float *out) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    out[at] = (in[max(at - 1, 0)] + in[at] + in[min(at + 1, PIXELS - 1)]) / 3;
}

__global__ void simulate(float *particles) {
    float &x = particles[blockIdx.x * blockDim.x + threadIdx.x];
    float position = x;
    for (int step = 0; step < 16000; ++step) position = position * 0.999f + 0.25f;
    x = position;
}

int main() {
    cudaStream_t camera, simulation;
    cudaStreamCreateWithFlags(&camera, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&simulation, cudaStreamNonBlocking);
    float *picture, *a, *b, *particles;
    cudaMallocHost(&picture, PIXELS * sizeof(float));
    cudaMalloc(&a, PIXELS * sizeof(float));
    cudaMalloc(&b, PIXELS * sizeof(float));
    cudaMalloc(&particles, PARTICLES * sizeof(float));
    blur<<<1, 256>>>(a, b);
    simulate<<<1, 256>>>(particles);
    cudaDeviceSynchronize();

    std::atomic<bool> done{false};
    std::thread bulk([&] {
        while (!done) {
            nvtxRangePushA("bulk");
            for (int round = 0; round < 4; ++round)
                simulate<<<PARTICLES / 256, 256, 0, simulation>>>(particles);
            cudaStreamSynchronize(simulation);
            nvtxRangePop();
        }
    });
    auto release = std::chrono::steady_clock::now();
    for (int frame = 0; frame < 200; ++frame) {
        release += std::chrono::milliseconds(10);
        while (std::chrono::steady_clock::now() < release) {}
        nvtxRangePushA("frame");
        cudaMemcpyAsync(a, picture, PIXELS * sizeof(float), cudaMemcpyDefault, camera);
        blur<<<PIXELS / 256, 256, 0, camera>>>(a, b);
        blur<<<PIXELS / 256, 256, 0, camera>>>(b, a);
        cudaMemcpyAsync(picture, a, PIXELS * sizeof(float), cudaMemcpyDefault, camera);
        cudaStreamSynchronize(camera);
        nvtxRangePop();
    }
    done = true;
    bulk.join();
    std::printf("200 frames: %s\n", cudaGetErrorString(cudaGetLastError()));
}
