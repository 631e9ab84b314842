// One of each thing that `smsched capture` records. With an argument, it then crashes.
#include <cstdio>
#include <cstdlib>
#include <unistd.h>

#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

template <int N> __global__ void plain(float *out) { out[threadIdx.x] = N; }
__global__ void __cluster_dims__(2, 1, 1) clustered(float *out) { out[0] = 1; }
__global__ void cooperative(float *out) { out[0] = 2; }
__global__ void carved(float *out) { out[0] = 3; }
__global__ void in_graph(float *out) { out[0] = 4; }
__global__ void confined(float *out) { out[0] = 5; }

int main(int count, char **) {
    cudaStream_t low, high;
    cudaStreamCreate(&low);
    cudaStreamCreateWithPriority(&high, cudaStreamNonBlocking, -3);
    cudaEvent_t ready;
    cudaEventCreateWithFlags(&ready, cudaEventDisableTiming);
    float *out, *pageable = (float *)calloc(1 << 20, 1);
    cudaMalloc(&out, 1 << 20);
    cudaFuncSetAttribute(carved, cudaFuncAttributePreferredSharedMemoryCarveout, 50);

    cudaGraph_t graph;
    cudaGraphExec_t replay;
    cudaStreamBeginCapture(high, cudaStreamCaptureModeGlobal);
    in_graph<<<3, 32, 0, high>>>(out);
    in_graph<<<3, 32, 0, high>>>(out);
    cudaStreamEndCapture(high, &graph);
    cudaGraphInstantiate(&replay, graph, 0);

    CUdevResource all, some;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUstream reserved;
    unsigned groups = 1;
    cuDeviceGetDevResource(0, &all, CU_DEV_RESOURCE_TYPE_SM);
    cuDevSmResourceSplitByCount(&some, &groups, &all, nullptr, 0, 16);
    cuDevResourceGenerateDesc(&description, &some, 1);
    cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    cuGreenCtxStreamCreate(&reserved, green, CU_STREAM_NON_BLOCKING, 0);

    for (int frame = 0; frame < 3; ++frame) {
        nvtxRangePushA("frame");
        cudaMemcpyAsync(out, pageable, 1 << 20, cudaMemcpyHostToDevice, low);
        cudaMemsetAsync(out, 0, 4096, low);
        plain<7><<<dim3(4, 3, 2), dim3(16, 8), 2048, low>>>(out);
        cudaEventRecord(ready, low);
        cudaStreamWaitEvent(high, ready);
        clustered<<<8, 64, 0, high>>>(out);
        void *arguments[] = {&out};
        cudaLaunchCooperativeKernel(cooperative, 16, 128, arguments, 0, high);
        carved<<<1, 32, 0, high>>>(out);
        cudaGraphLaunch(replay, high);
        cudaStreamSynchronize(high);
        confined<<<16, 32, 0, reserved>>>(out);
        cudaStreamSynchronize(reserved);
        nvtxRangePop();
    }
    std::printf("%s\n", cudaGetErrorString(cudaDeviceSynchronize()));
    std::fflush(stdout);
    if (count > 1) sleep(1), abort();
}
