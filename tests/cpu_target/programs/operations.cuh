// The operations on which the CPU target must agree with a GPU. A tolerance is the error that
// CUDA's manual allows the GPU, and one more for the CPU's own rounding. With any, a zero's sign is
// free.
#pragma once

#include <cooperative_groups/scan.h>
#include <cuda_fp8.h>

#include "results.cuh"

// clang-format off
#define EXACT(...) record(#__VA_ARGS__, __VA_ARGS__);
#define WITHIN(ulps, ...) record(#__VA_ARGS__, __VA_ARGS__, ulps);
#define ROUGHLY(margin, ...) record(#__VA_ARGS__, __VA_ARGS__, 16, margin);
#define ROUNDINGS(name, ...) EXACT(name##_rn(__VA_ARGS__)) EXACT(name##_rz(__VA_ARGS__)) EXACT(name##_ru(__VA_ARGS__)) EXACT(name##_rd(__VA_ARGS__))

__device__ __noinline__ void on_integers(Recorder& record, const Operands& in) {
  const unsigned a = in.u[0], b = in.u[1], c = in.u[2];
  const int i = a, j = b, k = c;
  const unsigned long long m = in.l[0], n = in.l[1];
  EXACT(__popc(a)) EXACT(__popcll(m)) EXACT(__ffs(i)) EXACT(__ffsll(m)) EXACT(__clz(i)) EXACT(__clzll(m))
  EXACT(__brev(a)) EXACT(__brevll(m)) EXACT(__fns(a, b % 32, j % 9)) EXACT(__byte_perm(a, b, c & 0x7777))
  EXACT(__funnelshift_l(a, b, c)) EXACT(__funnelshift_lc(a, b, c)) EXACT(__funnelshift_r(a, b, c)) EXACT(__funnelshift_rc(a, b, c))
  EXACT(__mulhi(i, j)) EXACT(__umulhi(a, b)) EXACT(__mul64hi(m, n)) EXACT(__umul64hi(m, n)) EXACT(__mul24(i, j)) EXACT(__umul24(a, b))
  EXACT(__hadd(i, j)) EXACT(__rhadd(i, j)) EXACT(__uhadd(a, b)) EXACT(__urhadd(a, b)) EXACT(__sad(i, j, c)) EXACT(__usad(a, b, c))
  EXACT(min(i, b)) EXACT(max(i, j)) EXACT(llmin(m, n)) EXACT(ullmax(m, n)) EXACT(i * j + k) EXACT(i >> b % 32)
  EXACT(__dp4a(i, j, k)) EXACT(__dp4a(a, b, c)) EXACT(__dp2a_lo(i, j, k)) EXACT(__dp2a_lo(a, b, c)) EXACT(__dp2a_hi(i, j, k)) EXACT(__dp2a_hi(a, b, c))

#define OF_ONE(name) EXACT(name##2(a)) EXACT(name##4(a))
#define OF_TWO(name) EXACT(name##2(a, b)) EXACT(name##4(a, b))
#define SIGNS(name) OF_TWO(name##s) OF_TWO(name##u)
  OF_ONE(__vabs) OF_ONE(__vabsss) OF_ONE(__vneg) OF_ONE(__vnegss)
  OF_TWO(__vadd) OF_TWO(__vsub) OF_TWO(__vaddss) OF_TWO(__vaddus) OF_TWO(__vsubss) OF_TWO(__vsubus) OF_TWO(__vhaddu)
  OF_TWO(__vcmpeq) OF_TWO(__vcmpne) OF_TWO(__vseteq) OF_TWO(__vsetne)
  SIGNS(__vavg) SIGNS(__vabsdiff) SIGNS(__vsad) SIGNS(__vmin) SIGNS(__vmax)
  SIGNS(__vcmplt) SIGNS(__vcmple) SIGNS(__vcmpgt) SIGNS(__vcmpge) SIGNS(__vsetlt) SIGNS(__vsetle) SIGNS(__vsetgt) SIGNS(__vsetge)

  bool high = false, low = false;
#define OF_THREE(name) EXACT(name##_s32(i, j, k)) EXACT(name##_s32_relu(i, j, k)) EXACT(name##_u32(a, b, c)) \
  EXACT(name##_s16x2(a, b, c)) EXACT(name##_s16x2_relu(a, b, c)) EXACT(name##_u16x2(a, b, c))
#define PICKS(pick) OF_THREE(__vi##pick##3) OF_THREE(__viadd##pick) EXACT(__vi##pick##_s32_relu(i, j)) EXACT(__vi##pick##_s16x2_relu(a, b)) \
  EXACT(__vib##pick##_s32(i, j, &low)) EXACT(low) EXACT(__vib##pick##_u32(a, b, &low)) EXACT(low) \
  EXACT(__vib##pick##_s16x2(a, b, &high, &low)) EXACT(2 * high + low) EXACT(__vib##pick##_u16x2(a, b, &high, &low)) EXACT(2 * high + low)
  PICKS(min) PICKS(max)
}

__device__ __noinline__ void with_roundings(Recorder& record, const Operands& in) {
  const float f = in.f[0], g = in.f[1], h = in.f[2];
  const double x = in.d[0], y = in.d[1], z = in.d[2];
  ROUNDINGS(__fadd, f, g) ROUNDINGS(__fsub, f, g) ROUNDINGS(__fmul, f, g) ROUNDINGS(__fdiv, f, g)
  ROUNDINGS(__frcp, f) ROUNDINGS(__fsqrt, f) ROUNDINGS(__fmaf, f, g, h) ROUNDINGS(__fmaf_ieee, f, g, h) EXACT(__frsqrt_rn(f))
  ROUNDINGS(__dadd, x, y) ROUNDINGS(__dsub, x, y) ROUNDINGS(__dmul, x, y) ROUNDINGS(__ddiv, x, y)
  ROUNDINGS(__drcp, x) ROUNDINGS(__dsqrt, x) ROUNDINGS(__fma, x, y, z) ROUNDINGS(__double2float, x)
  ROUNDINGS(__float2int, f) ROUNDINGS(__float2uint, f) ROUNDINGS(__float2ll, f) ROUNDINGS(__float2ull, f)
  ROUNDINGS(__double2int, x) ROUNDINGS(__double2uint, x) ROUNDINGS(__double2ll, x) ROUNDINGS(__double2ull, x)
  ROUNDINGS(__int2float, in.u[0]) ROUNDINGS(__uint2float, in.u[0]) ROUNDINGS(__ll2float, in.l[0]) ROUNDINGS(__ull2float, in.l[0])
  ROUNDINGS(__ll2double, in.l[0]) ROUNDINGS(__ull2double, in.l[0]) EXACT(__int2double_rn(in.u[0])) EXACT(__uint2double_rn(in.u[0]))
  EXACT(__saturatef(f)) EXACT(__hiloint2double(in.u[0], in.u[1])) EXACT(__double2hiint(x)) EXACT(__double2loint(x))
  EXACT(f / g) EXACT(x / y) EXACT(float(x))
  EXACT(__nv_fp8_e4m3(f).__x) EXACT(__nv_fp8_e5m2(f).__x) EXACT(float(__nv_fp8_e4m3(x))) EXACT(int(__nv_fp8_e5m2(f)))
  EXACT(__half(__nv_cvt_fp8_to_halfraw(in.u[0], __NV_E4M3))) EXACT(__half(__nv_cvt_fp8_to_halfraw(in.u[0], __NV_E5M2)))
}

__device__ __noinline__ void on_reals(Recorder& record, const Operands& in) {
  const float f = in.f[0], g = in.f[1], h = in.f[2], v = in.near;
  const double x = in.d[0], y = in.d[1], z = in.d[2];
#define UNARY(ulps, name) WITHIN(ulps, name##f(f)) WITHIN(ulps, name(x))
#define BINARY(ulps, name) WITHIN(ulps, name##f(f, g)) WITHIN(ulps, name(x, y))
  UNARY(0, sqrt) UNARY(0, ceil) UNARY(0, floor) UNARY(0, trunc) UNARY(0, rint) UNARY(0, round) UNARY(0, logb)
  BINARY(0, fmod) BINARY(1, remainder) BINARY(0, fdim) BINARY(0, nextafter) BINARY(1, fmin) BINARY(1, fmax)
  UNARY(3, exp) UNARY(3, exp2) UNARY(4, exp10) UNARY(3, expm1) UNARY(3, log) UNARY(3, log2) UNARY(4, log10) UNARY(3, log1p)
  UNARY(3, sin) UNARY(3, cos) UNARY(5, tan) UNARY(3, asin) UNARY(3, acos) UNARY(3, atan) UNARY(5, sinh) UNARY(4, cosh) UNARY(4, tanh)
  UNARY(5, asinh) UNARY(6, acosh) UNARY(5, atanh) UNARY(4, cbrt) UNARY(3, erf) UNARY(8, erfc) BINARY(5, pow) BINARY(4, hypot) BINARY(4, atan2)
  UNARY(3, rsqrt) UNARY(2, rcbrt) UNARY(3, sinpi) UNARY(3, cospi) UNARY(6, erfinv) UNARY(7, erfcinv) UNARY(5, erfcx)
  UNARY(6, normcdf) UNARY(9, normcdfinv) UNARY(7, cyl_bessel_i0) UNARY(7, cyl_bessel_i1) BINARY(3, rhypot)
  WITHIN(4, norm3df(f, g, h)) WITHIN(4, norm3d(x, y, z)) WITHIN(3, rnorm4df(f, g, h, v)) WITHIN(3, rnorm4d(x, y, z, v))
  WITHIN(6, erfinvf(v / 3)) WITHIN(7, erfcinv(v / 3.0 + 1)) WITHIN(9, normcdfinv(v / 6.0 + 0.5)) WITHIN(3, rsqrt(f))
  ROUGHLY(1e-37F, __fdividef(v, g)) ROUGHLY(0, __expf(v)) ROUGHLY(0, __exp10f(v)) ROUGHLY(1e-6F, __logf(v)) ROUGHLY(1e-6F, __log2f(v))
  ROUGHLY(1e-6F, __sinf(v)) ROUGHLY(1e-6F, __cosf(v)) ROUGHLY(1e-4F, __tanhf(v)) ROUGHLY(0, __powf(fabsf(v) + 1, v))
}

#define CONVERSIONS(type) \
  ROUNDINGS(__float2##type, in.f[0]) EXACT(__double2##type(in.d[0])) EXACT(__##type##2float(a)) EXACT(__##type##2char_rz(a)) EXACT(__##type##2uchar_rz(a)) \
  ROUNDINGS(__short2##type, in.u[0]) ROUNDINGS(__ushort2##type, in.u[0]) ROUNDINGS(__int2##type, in.u[0]) ROUNDINGS(__uint2##type, in.u[0]) \
  ROUNDINGS(__ll2##type, in.l[0]) ROUNDINGS(__ull2##type, in.l[0]) ROUNDINGS(__##type##2short, a) ROUNDINGS(__##type##2ushort, a) \
  ROUNDINGS(__##type##2int, a) ROUNDINGS(__##type##2uint, a) ROUNDINGS(__##type##2ll, a) ROUNDINGS(__##type##2ull, a) \
  EXACT(__floats2##type##2_rn(in.f[0], in.f[1])) EXACT(__lows2##type##2(p, q)) EXACT(__high2##type##2(p)) EXACT(int(a)) EXACT((unsigned short)a) EXACT(bool(a))
#define TEST(name) EXACT(__h##name(a, b)) EXACT(__h##name##2(p, q)) EXACT(__h##name##2_mask(p, q)) EXACT(__hb##name##2(p, q))
#define COMPARISON(name, symbol) TEST(name) TEST(name##u) EXACT(a symbol b) EXACT(p symbol q)
#define ARITHMETIC(name, symbol) EXACT(__h##name##_rn(a, b)) EXACT(__h##name##_sat(a, b)) EXACT(__h##name##2_rn(p, q)) EXACT(__h##name##2_sat(p, q)) EXACT(a symbol b)
#define ON_16_BITS(type, T, T2) \
  __device__ __noinline__ void on_##type(Recorder& record, const Operands& in) { \
    const auto part = [&](int i) { return __ushort_as_##type(in.h[i]); }; \
    const T a = part(0), b = part(1), c = part(2); \
    const T2 p(a, part(3)), q(b, part(4)), r(c, part(5)); \
    CONVERSIONS(type) \
    COMPARISON(eq, ==) COMPARISON(ne, !=) COMPARISON(lt, <) COMPARISON(le, <=) COMPARISON(gt, >) COMPARISON(ge, >=) \
    ARITHMETIC(add, +) ARITHMETIC(sub, -) ARITHMETIC(mul, *) WITHIN(1, a / b) WITHIN(1, __h2div(p, q)) \
    EXACT(-a) EXACT(__habs2(p)) EXACT(__hisnan(a)) EXACT(__hisnan2(p)) EXACT(__hisinf(a)) EXACT(__lowhigh2highlow(p)) \
    EXACT(__hmin(a, b)) EXACT(__hmax2(p, q)) EXACT(__hmin2_nan(p, q)) EXACT(__hmax_nan(a, b)) \
    EXACT(__hfma(a, b, c)) EXACT(__hfma2(p, q, r)) EXACT(__hfma_sat(a, b, c)) EXACT(__hfma_relu(a, b, c)) EXACT(__hcmadd(p, q, r)) \
    EXACT(hceil(a)) EXACT(hfloor(a)) EXACT(hrint(a)) EXACT(h2trunc(p)) WITHIN(1, hsqrt(a)) WITHIN(1, hrsqrt(a)) WITHIN(1, h2rcp(p)) \
    WITHIN(1, hsin(a)) WITHIN(1, hcos(a)) WITHIN(1, hexp(a)) WITHIN(1, hexp2(a)) WITHIN(1, hexp10(a)) \
    WITHIN(1, hlog(a)) WITHIN(1, hlog2(a)) WITHIN(1, hlog10(a)) WITHIN(1, htanh(a)) \
  }
ON_16_BITS(half, __half, __half2)
#if __CUDA_ARCH__ >= 800
ON_16_BITS(bfloat16, __nv_bfloat16, __nv_bfloat162)
#endif

// Lane 0's operands choose the widths and the distances, and each lane's own its group.
__device__ __noinline__ void in_warps(Recorder& record, const Operands& in) {
  constexpr unsigned kAll = ~0U;
  const unsigned a = in.u[0];
  const unsigned choice = __shfl_sync(kAll, in.u[1] ^ in.h[0], 0);
  const int width = 1 << choice % 6;
  const unsigned distance = choice / 8 % 32;
  EXACT(__shfl_sync(kAll, a, in.u[2] % 64, width)) EXACT(__shfl_sync(kAll, in.d[0], distance, width))
  EXACT(__shfl_up_sync(kAll, in.l[0], distance, width)) EXACT(__shfl_up_sync(kAll, a, in.u[2] % 32))
  EXACT(__shfl_down_sync(kAll, in.f[0], distance, width)) EXACT(__shfl_down_sync(kAll, a, in.u[2] % 32))
  EXACT(__shfl_xor_sync(kAll, a, distance, width)) EXACT(__shfl_xor_sync(kAll, __ushort_as_half(in.h[0]), distance))

  const unsigned group = __match_any_sync(kAll, in.u[1] % (choice % 7 + 1));
  int are_alike = 0;
  EXACT(group) EXACT(__ballot_sync(group, a & 1)) EXACT(__any_sync(group, a % 5 == 0)) EXACT(__all_sync(group, a % 5))
  EXACT(__uni_sync(group, a % 5 == 0)) EXACT(__match_any_sync(group, in.l[0] % 3)) EXACT(__match_all_sync(group, a % 9 == 0, &are_alike)) EXACT(are_alike)
  EXACT(__shfl_sync(group, a, __ffs(group) - 1))
  __syncwarp();
  EXACT(__syncthreads_count(a & 1)) EXACT(__syncthreads_and(a != 1)) EXACT(__syncthreads_or(a == 1))

  namespace cg = cooperative_groups;
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  EXACT(tile.ballot(a & 1)) EXACT(tile.shfl_down(a, 3)) EXACT(tile.match_any(a % 2)) EXACT(tile.meta_group_rank())
  EXACT(cg::inclusive_scan(tile, a)) EXACT(cg::exclusive_scan(tile, a)) EXACT(cg::labeled_partition(tile, int(a % 3)).thread_rank())
}

// Older GPUs lack these, so they come last.
__device__ __noinline__ void from_sm_80(Recorder& record, const Operands& in) {
#if __CUDA_ARCH__ >= 800
  on_bfloat16(record, in);
  const unsigned a = in.u[0];
  const unsigned group = __match_any_sync(~0U, in.u[1] % 3);
  EXACT(__reduce_add_sync(group, a)) EXACT(__reduce_min_sync(group, int(a))) EXACT(__reduce_max_sync(group, a))
  EXACT(__reduce_and_sync(group, a)) EXACT(__reduce_or_sync(group, a)) EXACT(__reduce_xor_sync(group, a))
#endif
}

struct Cells {
  unsigned u;
  int i;
  unsigned long long l;
  long long s;
  double d;
  float f;
  __half2 p;
  unsigned short h;
};

// Each thread first makes a random series on cells of its own. Then its block's threads meet on one.
__device__ __noinline__ void with_atomics(Recorder& record, const Operands& in, Cells* all) {
  Cells& own = all[threadIdx.x] = {in.u[0], int(in.u[1]), in.l[0], (long long)in.l[1], in.d[0], in.near, __floats2half2_rn(in.near, 1), in.h[0]};
  for (int step = 0; step < 8; step++) {
    const unsigned value = in.u[step % 3] >> in.h[step % 6] % 32;
    unsigned old = 0;
    switch (((in.l[1] * 0x9e3779b97f4a7c15 + threadIdx.x) >> 5 * step) % 11) {
      case 0: old = atomicAdd(&own.u, value); break;
      case 1: old = atomicSub(&own.u, value); break;
      case 2: old = atomicInc(&own.u, value); break;
      case 3: old = atomicDec(&own.u, value); break;
      case 4: old = atomicMin(&own.u, value); break;
      case 5: old = atomicMax(&own.u, value); break;
      case 6: old = atomicAnd(&own.u, value); break;
      case 7: old = atomicOr_block(&own.u, value); break;
      case 8: old = atomicXor_system(&own.u, value); break;
      case 9: old = atomicExch(&own.u, value); break;
      default: old = atomicCAS(&own.u, value % 2 == 0 ? own.u : value, value);
    }
    EXACT(old)
  }
  atomicMin(&own.i, int(in.u[2])), atomicMax(&own.s, (long long)in.l[0]), atomicAdd(&own.l, in.l[1]), atomicAdd(&own.d, in.d[1]);
  atomicAdd(&own.f, in.near / 7), atomicAdd(&own.p, __floats2half2_rn(1, in.near)), atomicCAS(&own.h, in.h[in.u[0] % 2], in.h[2]);
  EXACT(own.u) EXACT(own.i) EXACT(own.l) EXACT(own.s) EXACT(own.d) EXACT(own.f) EXACT(own.p) EXACT(own.h)
  __syncthreads();
  atomicAdd(&all->u, in.u[0]), atomicMax(&all->i, int(in.u[1])), atomicXor(&all->l, in.l[0]);
  __syncthreads();
  EXACT(all->u) EXACT(all->i) EXACT(all->l)
}
// clang-format on
