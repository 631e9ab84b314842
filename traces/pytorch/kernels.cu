// Kernels as users write them, which can be launched in chunks: `first` is a chunk's first block.
// All have 256 threads. `in` and `out` hold WORDS floats each, and `rounds` sets a block's work.
// With -DSTAMPS, each warp records where and when it ran.

typedef unsigned int u32;
typedef unsigned long long u64;

const u32 WORDS = 1 << 28, VECTORS = WORDS / 4;

struct Stamp {
    u64 start;
    u32 time;
    unsigned short sm, slot;
};

__device__ __forceinline__ u64 now() {
    u64 nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds)::"memory");
    return nanoseconds;
}

__device__ __forceinline__ u32 mixed(u32 x) {
    x = (x ^ (x >> 16)) * 0x45d9f3bu;
    x = (x ^ (x >> 16)) * 0x45d9f3bu;
    return x ^ (x >> 16);
}

__device__ __forceinline__ void stamp(Stamp *stamps, u32 block, u64 start) {
    if (threadIdx.x % 32 != 0) return;
    u32 sm, slot;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    asm volatile("mov.u32 %0, %%warpid;" : "=r"(slot));
    const Stamp made = {start, u32(now() - start), (unsigned short)sm, (unsigned short)slot};
    stamps[block * (blockDim.x / 32) + threadIdx.x / 32] = made;
}

#ifdef STAMPS
#define STAMPED(work) const u64 start = now(); work; stamp(stamps, first + blockIdx.x, start)
#else
#define STAMPED(work) work
#endif

#define PARAMETERS const float *__restrict__ in, float *__restrict__ out, u32 block, u32 rounds
#define KERNEL(name, blocks_per_sm)                                                         \
    __device__ __forceinline__ void name##_block(PARAMETERS);                               \
    extern "C" __global__ void __launch_bounds__(256, blocks_per_sm)                        \
        name(const float *in, float *out, u32 first, u32 rounds, Stamp *stamps) {           \
        STAMPED(name##_block(in, out, first + blockIdx.x, rounds));                         \
    }                                                                                       \
    __device__ __forceinline__ void name##_block(PARAMETERS)

#define OWN ((block * 256 + threadIdx.x) % WORDS)
#define VECTOR(round) (((block * rounds + (round)) * 256 + threadIdx.x) % VECTORS)

// ---- Studied, and fitted to ----

KERNEL(triad, 8) {
#pragma unroll 1
    for (u32 round = 0; round < rounds; round++) {
        const u32 at = VECTOR(round);
        const float4 a = ((const float4 *)in)[at], b = ((const float4 *)in)[at ^ VECTORS / 2];
        ((float4 *)out)[at] = make_float4(a.x + 3 * b.x, a.y + 3 * b.y, a.z + 3 * b.z, a.w + 3 * b.w);
    }
}

// A seven-point stencil that marches through planes of 2,048 by 1,024.
KERNEL(heat, 8) {
    const u32 row = 2048, plane = row * 1024, tile = block % 8192;
    u32 at = (tile / 64 * 8 + threadIdx.x / 32) * row + tile % 64 * 32 + threadIdx.x % 32;
    float below = 0, here = in[at];
    for (u32 round = 0; round < rounds; round++, at = (at + plane) % WORDS) {
        const float above = in[(at + plane) % WORDS];
        const float around = in[(at - 1) % WORDS] + in[(at + 1) % WORDS] + in[(at - row) % WORDS] + in[(at + row) % WORDS];
        out[at] = 0.4f * here + 0.1f * (around + below + above);
        below = here, here = above;
    }
}

KERNEL(lookup, 8) {
    float sum = 0;
#pragma unroll 2
    for (u32 round = 0; round < rounds; round++) sum += in[mixed(OWN * rounds + round) % (WORDS / 8)];
    out[OWN] = sum;
}

KERNEL(horner, 8) {
    const float x = in[OWN] * 0.1f, y = x + 0.01f;
    float p = 0, q = 0;
#pragma unroll 4
    for (u32 round = 0; round < rounds; round++) {
        p = ((p * x + 0.3f) * x + 0.2f) * x + 0.1f;
        q = ((q * y + 0.3f) * y + 0.2f) * y + 0.1f;
    }
    out[OWN] = p + q;
}

KERNEL(waves, 8) {
    float a = in[OWN], b = a + 1;
    for (u32 round = 0; round < rounds; round++) {
        a = __sinf(a) + __cosf(b);
        b = __sinf(b) - __cosf(a);
    }
    out[OWN] = a + b;
}

KERNEL(orbit, 8) {
    double x = in[OWN], v = 0;
    for (u32 round = 0; round < rounds; round++) {
        v -= 0.01 * x * (1 + 0.1 * x * x);
        x += 0.01 * v;
    }
    out[OWN] = x;
}

// Products of half-precision fragments, which come from a table that fits in the L2 cache.
KERNEL(tiles, 4) {
    float sums[8][4] = {};
#pragma unroll 1
    for (u32 round = 0; round < rounds; round++) {
        const uint4 a = ((const uint4 *)in)[VECTOR(round) % (1 << 19)];
#pragma unroll
        for (u32 i = 0; i < 16; i++)
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%4,%6}, {%0,%1,%2,%3};"
                         : "+f"(sums[i % 8][0]), "+f"(sums[i % 8][1]), "+f"(sums[i % 8][2]), "+f"(sums[i % 8][3])
                         : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w));
    }
    float sum = 0;
#pragma unroll
    for (u32 i = 0; i < 32; i++) sum += sums[i / 4][i % 4];
    out[OWN] = sum;
}

// Blocks take from a quarter of the mean to seven quarters of it.
KERNEL(walks, 8) {
    const u32 steps = rounds / 4 + u32(u64(mixed(block)) * (rounds * 3 / 2) >> 32);
    u32 state = OWN;
    float position = in[OWN];
    for (u32 step = 0; step < steps; step++) {
        state = state * 1664525 + 1013904223;
        position = fmaxf(position * 0.99f + __uint_as_float(0x3f800000 | state >> 9) - 1.5f, -4);
    }
    out[OWN] = position;
}

// ---- Probes of one thing each ----

template <u32 CHAINS> __device__ __forceinline__ void chains(PARAMETERS) {
    float values[CHAINS], sum = 0;
    for (u32 i = 0; i < CHAINS; i++) values[i] = threadIdx.x + i;
#pragma unroll 16
    for (u32 round = 0; round < rounds; round++)
        for (u32 i = 0; i < CHAINS; i++) values[i] = fmaf(values[i], values[i], -1.5f);
    for (u32 i = 0; i < CHAINS; i++) sum += values[i];
    out[OWN] = sum;
}
KERNEL(chain1, 8) { chains<1>(in, out, block, rounds); }
KERNEL(chain4, 8) { chains<4>(in, out, block, rounds); }

KERNEL(barriers, 8) {
    float a = threadIdx.x, b = a + 1;
    for (u32 round = 0; round < rounds; round++) {
#pragma unroll
        for (u32 i = 0; i < 16; i++) a = fmaf(a, a, -1.5f), b = fmaf(b, b, -1.5f);
        __syncthreads();
    }
    out[OWN] = a + b;
}

// DEPTH loads of 16 bytes in flight for each thread, from the first SPAN vectors.
template <u32 DEPTH, u32 SPAN, bool WRITES> __device__ __forceinline__ void stream(PARAMETERS) {
    float sum = 0;
#pragma unroll 1
    for (u32 round = 0; round < rounds; round += DEPTH) {
        float4 loaded[DEPTH];
#pragma unroll
        for (u32 i = 0; i < DEPTH; i++) loaded[i] = __ldcg((const float4 *)in + VECTOR(round + i) % SPAN);
#pragma unroll
        for (u32 i = 0; i < DEPTH; i++) {
            sum += loaded[i].x + loaded[i].y + loaded[i].z + loaded[i].w;
            if (WRITES) ((float4 *)out)[VECTOR(round + i) % SPAN] = loaded[i];
        }
    }
    out[OWN] = sum;
}
KERNEL(read1, 8) { stream<1, VECTORS, false>(in, out, block, rounds); }
KERNEL(read4, 8) { stream<4, VECTORS, false>(in, out, block, rounds); }
KERNEL(cached1, 8) { stream<1, 1 << 19, false>(in, out, block, rounds); }
KERNEL(cached4, 8) { stream<4, 1 << 19, false>(in, out, block, rounds); }
KERNEL(copy1, 8) { stream<1, VECTORS, true>(in, out, block, rounds); }
KERNEL(copy4, 8) { stream<4, VECTORS, true>(in, out, block, rounds); }

KERNEL(fill, 8) {
    for (u32 round = 0; round < rounds; round++) ((float4 *)out)[VECTOR(round)] = make_float4(round, 1, 2, block);
}

// One load after another, a cache line a warp, from the first SPAN words.
template <u32 SPAN> __device__ __forceinline__ void chase(PARAMETERS) {
    u32 key = mixed(OWN / 32) + (SPAN == WORDS ? u32(now() >> 10) : 0);
#pragma unroll 1
    for (u32 round = 0; round < rounds; round++)
        key = mixed(key + 1) + (__ldcg(in + key % (SPAN / 32) * 32 + threadIdx.x % 32) == 1e30f);
    out[OWN] = key;
}
KERNEL(chase_memory, 8) { chase<WORDS>(in, out, block, rounds); }
KERNEL(chase_cache, 8) { chase<64>(in, out, block, rounds); }

// ---- Fitted to, but not studied block by block ----

KERNEL(bodies, 6) {
    __shared__ float4 others[256];
    const float4 own = ((const float4 *)in)[OWN % VECTORS];
    float x = 0, y = 0, z = 0;
    for (u32 round = 0; round < rounds; round++) {
        others[threadIdx.x] = ((const float4 *)in)[round * 256 + threadIdx.x];
        __syncthreads();
#pragma unroll 4
        for (u32 i = 0; i < 256; i++) {
            const float dx = others[i].x - own.x, dy = others[i].y - own.y, dz = others[i].z - own.z;
            const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            const float pull = others[i].w * inverse * inverse * inverse;
            x += dx * pull, y += dy * pull, z += dz * pull;
        }
        __syncthreads();
    }
    ((float4 *)out)[OWN % VECTORS] = make_float4(x, y, z, 0);
}

KERNEL(options, 8) {
    for (u32 round = 0; round < rounds; round++) {
        const u32 at = ((block * rounds + round) * 256 + threadIdx.x) % WORDS;
        const float price = 20 + fabsf(in[at]), years = 0.5f + fabsf(in[at ^ WORDS / 2]);
        const float spread = 0.3f * sqrtf(years), d = (logf(price / 21) + 0.065f * years) / spread;
        out[at] = price * normcdff(d) - 21 * expf(-0.02f * years) * normcdff(d - spread);
    }
}

// A sparse product, a row to a warp at a time. Some blocks' rows are three times as long.
KERNEL(sparse, 8) {
    const u32 length = mixed(block) % 4 == 0 ? 12 : 4;
    for (u32 round = 0; round < rounds; round++) {
        const u32 row = (block * rounds + round) * 8 + threadIdx.x / 32;
        float sum = 0;
        for (u32 i = 0; i < length; i++) {
            const float value = in[((row * 12 + i) * 32 + threadIdx.x % 32) % WORDS];
            sum += value * in[(row * 4 + mixed(__float_as_uint(value)) % 4096) % WORDS];
        }
        for (u32 half = 16; half > 0; half /= 2) sum += __shfl_down_sync(~0u, sum, half);
        if (threadIdx.x % 32 == 0) out[row % WORDS] = sum;
    }
}

// A 7 by 7 filter over tiles of 16 by 16, through shared memory.
KERNEL(sharpen, 8) {
    __shared__ float tile[22][23];
    const u32 x = threadIdx.x % 16, y = threadIdx.x / 16, width = 16384;
    for (u32 round = 0; round < rounds; round++) {
        const u32 number = block * rounds + round, corner = number / 1024 * 16 * width + number % 1024 * 16;
        for (u32 i = threadIdx.x; i < 22 * 22; i += 256) tile[i / 22][i % 22] = in[(corner + i / 22 * width + i % 22) % WORDS];
        __syncthreads();
        float sum = 0;
#pragma unroll
        for (u32 i = 0; i < 49; i++) sum += tile[y + i / 7][x + i % 7] * (i == 24 ? 2.0f : -0.001f * i);
        out[(corner + y * width + x) % WORDS] = sum;
        __syncthreads();
    }
}

KERNEL(digest, 8) {
    u32 a = __float_as_uint(in[OWN]), b = OWN, c = ~a, d = 0x9e3779b9;
    for (u32 round = 0; round < rounds; round++) {
        a += b, d = __funnelshift_l(d ^ a, d ^ a, 13);
        c += d, b = __funnelshift_l(b ^ c, b ^ c, 9);
    }
    out[OWN] = __uint_as_float(a ^ b ^ c ^ d);
}

// Escape times in double precision. Neighbouring blocks hold far-apart tiles of the picture.
KERNEL(fractal, 8) {
    const u32 tile = block * 4099 % 16384;
    const double real = -1.4 + (tile % 128 * 16 + threadIdx.x % 16) * (1.8 / 2048);
    const double imaginary = -0.7 + (tile / 128 * 16 + threadIdx.x / 16) * (1.4 / 2048);
    double x = 0, y = 0;
    u32 steps = 0;
    for (; steps < rounds && x * x + y * y < 4; steps++) {
        const double next = x * x - y * y + real;
        y = 2 * x * y + imaginary, x = next;
    }
    out[OWN] = steps;
}

// Tiles of 32 by 32 of a square matrix, through shared memory.
KERNEL(transpose, 8) {
    __shared__ float tile[32][33];
    const u32 x = threadIdx.x % 32, y = threadIdx.x / 32, side = 16384;
    for (u32 round = 0; round < rounds; round++) {
        const u32 number = (block * rounds + round) % (512 * 512), row = number / 512 * 32, column = number % 512 * 32;
        for (u32 i = y; i < 32; i += 8) tile[i][x] = in[(row + i) * side + column + x];
        __syncthreads();
        for (u32 i = y; i < 32; i += 8) out[(column + i) * side + row + x] = tile[x][i];
        __syncthreads();
    }
}

// A histogram for each block, by atomic additions in shared memory.
KERNEL(counts, 8) {
    __shared__ u32 bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (u32 round = 0; round < rounds; round++) {
        const float4 v = ((const float4 *)in)[VECTOR(round)];
        const float values[] = {v.x, v.y, v.z, v.w};
        for (const float value : values) atomicAdd(bins + (int(value * 24 + 128) & 255), 1);
    }
    __syncthreads();
    out[OWN] = bins[threadIdx.x];
}

// A lattice Boltzmann step with nine directions, on planes of 4,096 by 4,096.
KERNEL(lattice, 6) {
    const u32 row = 4096, plane = row * row;
    for (u32 round = 0; round < rounds; round++) {
        const u32 cell = ((block * rounds + round) * 256 + threadIdx.x) % plane;
        float f[9], mass = 9, u = 0, v = 0;
#pragma unroll
        for (int i = 0; i < 9; i++) {
            f[i] = in[i * plane + (cell - (i % 3 - 1) - (i / 3 - 1) * row) % plane];
            mass += f[i] * f[i], u += (i % 3 - 1) * f[i], v += (i / 3 - 1) * f[i];
        }
        u /= mass, v /= mass;
#pragma unroll
        for (int i = 0; i < 9; i++) {
            const float along = 3 * ((i % 3 - 1) * u + (i / 3 - 1) * v);
            out[i * plane + cell] = 0.4f * f[i] + mass / 15 * (1 + along + along * along / 2 - 1.5f * (u * u + v * v));
        }
    }
}

// Rays march through a field of spheres until they hit one, in tiles of 16 by 16 pixels.
KERNEL(rays, 8) {
    const float dx = (block % 128 * 16 + threadIdx.x % 16) / 1024.0f - 1, dy = (block / 128 * 16 + threadIdx.x / 16) / 768.0f - 1;
    float light = 0;
    for (u32 sample = 0; sample < rounds; sample++) {
        float depth = sample * 0.01f, gap = 1;
        for (u32 step = 0; step < 96 && gap > 0.002f; step++) {
            const float x = dx * depth + 0.5f, y = dy * depth + 0.5f, z = depth + 0.5f;
            const float a = x - rintf(x), b = y - rintf(y), c = z - rintf(z);
            gap = sqrtf(a * a + b * b + c * c) - 0.2f;
            depth += 0.6f * gap;
        }
        light += 1 / (1 + depth);
    }
    out[OWN] = light;
}

// Local alignment scores: each warp sweeps a band of 32 letters along a sequence.
KERNEL(align, 8) {
    const u32 letter = __float_as_uint(in[OWN]) % 4;
    int score = 0, diagonal = 0, best = 0;
    for (u32 round = 0; round < rounds; round++) {
        const u32 letters = __float_as_uint(in[(OWN / 32 * rounds + round) % WORDS]);
#pragma unroll
        for (u32 i = 0; i < 16; i++) {
            const int above = __shfl_up_sync(~0u, score, 1);
            score = max(max(diagonal + ((letters >> 2 * i) % 4 == letter ? 2 : -1), 0), max(above, score) - 2);
            diagonal = above, best = max(best, score);
        }
    }
    out[OWN] = best;
}

// Back-projection of a sinogram that fits in the L2 cache, onto tiles of 16 by 16.
KERNEL(tomogram, 8) {
    const float x = block % 128 * 16 + threadIdx.x % 16 - 1024.0f, y = block / 128 * 16 + threadIdx.x / 16 - 1024.0f;
    float sum = 0, c = 1, s = 0;
    for (u32 angle = 0; angle < rounds; angle++) {
        const float place = x * c + y * s + 2048, turned = c * 0.99999f - s * 0.00436f;
        const float *bin = in + angle * 4096 + u32(place) % 4095;
        sum += bin[0] + (bin[1] - bin[0]) * (place - floorf(place));
        s = s * 0.99999f + c * 0.00436f, c = turned;
    }
    out[OWN] = sum;
}

// An integral of a damped wave, in double precision.
KERNEL(quadrature, 6) {
    const double rate = 1 + fabs(double(in[OWN]));
    double sum = 0;
    for (u32 round = 0; round < rounds; round++) sum += exp(-0.01 * rate * round) * cos(0.1 * rate * round);
    out[OWN] = sum;
}

// ---- Set aside: nothing is fitted to these ----

// A wave equation's step with a stencil of nine points along each of two axes.
KERNEL(seismic, 8) {
    const u32 row = 16384;
    for (u32 round = 0; round < rounds; round++) {
        const u32 at = ((block / 64 * rounds + round) * row + block % 64 * 256 + threadIdx.x) % WORDS;
        float sum = -5.7f * in[at];
#pragma unroll
        for (u32 i = 1; i <= 4; i++)
            sum += (in[(at - i) % WORDS] + in[(at + i) % WORDS] + in[(at - i * row) % WORDS] + in[(at + i * row) % WORDS]) / (i * i);
        out[at] = in[at] + 0.1f * sum;
    }
}

// Four floats at a time become bytes, with a scale for each warp.
KERNEL(quantize, 8) {
    for (u32 round = 0; round < rounds; round++) {
        const float4 v = ((const float4 *)in)[VECTOR(round)];
        float most = fmaxf(fmaxf(fabsf(v.x), fabsf(v.y)), fmaxf(fabsf(v.z), fabsf(v.w)));
        for (u32 half = 16; half > 0; half /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, half));
        const float scale = 127 / most;
        ((char4 *)out)[VECTOR(round)] = make_char4(v.x * scale, v.y * scale, v.z * scale, v.w * scale);
    }
}

// Descents through a tree of four million nodes, whose upper levels stay in the caches.
KERNEL(forest, 8) {
    u32 votes = 0;
    for (u32 round = 0; round < rounds; round++) {
        u32 node = 1;
        const u32 sample = mixed(OWN / 4 * rounds + round);
        for (u32 level = 0; level < 22; level++) node = 2 * node + ((in[node] > 0) ^ (sample >> level & 1));
        votes += node % 2;
    }
    out[OWN] = votes;
}

// Each point's nearest of 256 centres in eight dimensions, which lie in shared memory.
KERNEL(centres, 6) {
    __shared__ float4 means[256][2];
    for (u32 i = 0; i < 2; i++) means[threadIdx.x][i] = ((const float4 *)in)[2 * threadIdx.x + i];
    __syncthreads();
    for (u32 round = 0; round < rounds; round++) {
        const float4 a = ((const float4 *)in)[VECTOR(round)], b = ((const float4 *)in)[VECTOR(round) ^ VECTORS / 2];
        float best = -1e30f;
        u32 nearest = 0;
#pragma unroll 4
        for (u32 i = 0; i < 256; i++) {
            const float4 p = means[i][0], q = means[i][1];
            const float score = a.x * p.x + a.y * p.y + a.z * p.z + a.w * p.w + b.x * q.x + b.y * q.y + b.z * q.z + b.w * q.w;
            if (score > best) best = score, nearest = i;
        }
        out[VECTOR(round)] = nearest;
    }
}

// Bitonic sorts of 512 keys in shared memory.
KERNEL(merge, 8) {
    __shared__ float keys[512];
    for (u32 round = 0; round < rounds; round++) {
        const u32 start = (block * rounds + round) * 512 % WORDS;
        for (u32 i = threadIdx.x; i < 512; i += 256) keys[i] = in[start + i];
        for (u32 size = 2; size <= 512; size *= 2)
            for (u32 stride = size / 2; stride > 0; stride /= 2) {
                __syncthreads();
                const u32 at = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
                const float a = keys[at], b = keys[at + stride];
                if ((a > b) == ((at & size) == 0)) keys[at] = b, keys[at + stride] = a;
            }
        __syncthreads();
        for (u32 i = threadIdx.x; i < 512; i += 256) out[start + i] = keys[i];
    }
}

// Paths of a share's price, with normal draws from pairs of uniform ones.
KERNEL(prices, 8) {
    u32 state = mixed(OWN);
    float price = 1, sum = 0;
    for (u32 round = 0; round < rounds; round++) {
        const u32 other = mixed(state += 0x9e3779b9);
        const float radius = sqrtf(-2 * __logf((other >> 8) / 16777216.0f + 1e-7f));
        price *= __expf(0.01f * radius * __cosf(mixed(other) * 1.463e-9f));
        sum += price;
    }
    out[OWN] = sum;
}

// Kepler's equation by Newton's method, in double precision.
KERNEL(kepler, 6) {
    double sum = 0;
    for (u32 round = 0; round < rounds; round++) {
        const double mean = in[(OWN * rounds + round) % WORDS];
        double angle = mean, sine, cosine;
        for (u32 step = 0; step < 5; step++) {
            sincos(angle, &sine, &cosine);
            angle -= (angle - 0.6 * sine - mean) / (1 - 0.6 * cosine);
        }
        sum += angle;
    }
    out[OWN] = sum;
}
