// sums = k(U, V) @ factors, where k(u, v) = link(scale * metric(u, v) + shift), as in _tiles.py.
//
// A block takes TILE rows of U past all of V. Each of its SIDE x SIDE threads keeps EACH x EACH
// kernel values in registers, while the rows pass through shared memory STRETCH features at a time.
// Every sum has a fixed order, so results repeat.
//
// The caller defines METRIC, LINK, DEGREE, FEATURES and IS_FLOAT32.

enum { DOT, SQUARED_DISTANCE, MANHATTAN };
enum { POWER, EXP2, TANH };

#if IS_FLOAT32
typedef float real;
#else
typedef double real;
#endif

constexpr int SIDE = 16, EACH = IS_FLOAT32 ? 8 : 4, TILE = SIDE * EACH;
constexpr int STRETCHES = (FEATURES + 15) / 16, STRETCH = (FEATURES + STRETCHES - 1) / STRETCHES;
constexpr int PACK = 16 / sizeof(real);  // neighbours that one instruction reads

// Which row of the tile is a thread's i-th. Threads side by side read packs side by side.
__device__ inline int line(int thread, int i) {
    return (i / PACK * SIDE + thread) * PACK + i % PACK;
}

// Transpose a stretch of TILE rows into a panel. Whatever lies past the matrix is zero.
__device__ inline void load(
    real (*panel)[TILE + PACK], const real* matrix, long long rows, long long first, int feature
) {
    for (int at = threadIdx.y * SIDE + threadIdx.x; at < TILE * STRETCH; at += SIDE * SIDE) {
        const int row = at / STRETCH, k = at % STRETCH;
        const bool is_inside = first + row < rows && feature + k < FEATURES;
        panel[k][row] = is_inside ? matrix[(first + row) * FEATURES + feature + k] : real(0);
    }
}

__device__ inline real add_term(real u, real v, real partial) {
    if (METRIC == DOT) return fma(u, v, partial);
    if (METRIC == SQUARED_DISTANCE) return fma(u - v, u - v, partial);
    return partial + fabs(u - v);
}

__device__ inline real link(real x) {
    if (LINK == EXP2) return exp2(x);
    if (LINK == TANH) return tanh(x * real(0.6931471805599453));
    real power = x;
    for (int k = 1; k < DEGREE; k++) power *= x;
    return power;
}

extern "C" __global__ void __launch_bounds__(SIDE * SIDE) tile_sums(
    const real* __restrict__ U, long long rows, const real* __restrict__ V, long long cols,
    const real* __restrict__ factors, real scale, real shift, double* __restrict__ sums
) {
    __shared__ __align__(16) real left[STRETCH][TILE + PACK], right[STRETCH][TILE + PACK];
    const long long top = (long long)blockIdx.x * TILE;
    double totals[EACH] = {};

    for (long long start = 0; start < cols; start += TILE) {
        real metrics[EACH][EACH] = {};
        for (int feature = 0; feature < FEATURES; feature += STRETCH) {
            __syncthreads();
            if (STRETCHES > 1 || start == 0) load(left, U, rows, top, feature);
            load(right, V, cols, start, feature);
            __syncthreads();

            real partial[EACH][EACH] = {};  // short sums keep the rounding error small
            #pragma unroll
            for (int k = 0; k < STRETCH; k++) {
                #pragma unroll
                for (int i = 0; i < EACH; i++) {
                    #pragma unroll
                    for (int j = 0; j < EACH; j++) {
                        const real u = left[k][line(threadIdx.y, i)];
                        partial[i][j] = add_term(u, right[k][line(threadIdx.x, j)], partial[i][j]);
                    }
                }
            }
            #pragma unroll
            for (int i = 0; i < EACH; i++) {
                #pragma unroll
                for (int j = 0; j < EACH; j++) {
                    metrics[i][j] = STRETCHES > 1 ? metrics[i][j] + partial[i][j] : partial[i][j];
                }
            }
        }

        real weighted[EACH] = {};
        #pragma unroll
        for (int j = 0; j < EACH; j++) {
            const long long col = start + line(threadIdx.x, j);
            if (col < cols) {
                #pragma unroll
                for (int i = 0; i < EACH; i++) {
                    const real value = link(fma(metrics[i][j], scale, shift));
                    weighted[i] = fma(value, factors[col], weighted[i]);
                }
            }
        }
        #pragma unroll
        for (int i = 0; i < EACH; i++) totals[i] += weighted[i];
    }

    #pragma unroll
    for (int i = 0; i < EACH; i++) {
        for (int gap = SIDE / 2; gap > 0; gap /= 2) {
            totals[i] += __shfl_xor_sync(0xffffffff, totals[i], gap);
        }
        const long long row = top + line(threadIdx.y, i);
        if (threadIdx.x == 0 && row < rows) sums[row] = totals[i];
    }
}
