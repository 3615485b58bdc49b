/* A few operations on the build's widest vector of doubles, for loops that compilers would
   otherwise turn into branches. vectors.pxd says what each does. */
#ifndef RTREE_VECTORS_H
#define RTREE_VECTORS_H
#include <stdint.h>

/* Four lanes' masks, by their four bits. Loading a mask is quicker than computing it. */
#define RTREE_FOUR(c, d) {0, 0, c, d}, {-1, 0, c, d}, {0, -1, c, d}, {-1, -1, c, d}
#ifdef _MSC_VER
__declspec(align(64))
#else
__attribute__((aligned(64), unused))
#endif
static const int64_t rtree_masks[16][4] = {
    RTREE_FOUR(0, 0), RTREE_FOUR(-1, 0), RTREE_FOUR(0, -1), RTREE_FOUR(-1, -1)};
#define RTREE_MASK(word, first) (rtree_masks[(word) >> ((first) & ~3) & 15] + ((first) & 3))

#if defined(__AVX512F__)
#define RTREE_LANES 8
#define RTREE_X86(name) _mm512_##name
#include <immintrin.h>
typedef __m512d rtree_doubles;
#define rtree_magnitude _mm512_abs_pd
#define rtree_if_set(word, first, v) _mm512_maskz_mov_pd((__mmask8)((word) >> (first)), v)
#define rtree_if_less(a, b, yes, no) _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), no, yes)
#define rtree_if_at_most(a, b, yes, no) _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LE_OQ), no, yes)

#elif defined(__AVX2__)
#define RTREE_LANES 4
#define RTREE_X86(name) _mm256_##name
#include <immintrin.h>
typedef __m256d rtree_doubles;
#define rtree_magnitude(v) _mm256_andnot_pd(_mm256_set1_pd(-0.0), v)
#define rtree_if_set(word, first, v) _mm256_and_pd(_mm256_loadu_pd((const double *)RTREE_MASK(word, first)), v)
#define rtree_if_less(a, b, yes, no) _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_LT_OQ))
#define rtree_if_at_most(a, b, yes, no) _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_LE_OQ))

#elif defined(__SSE4_2__) || (defined(_MSC_VER) && defined(_M_X64))
#define RTREE_LANES 2
#define RTREE_X86(name) _mm_##name
#include <immintrin.h>
typedef __m128d rtree_doubles;
#define rtree_magnitude(v) _mm_andnot_pd(_mm_set1_pd(-0.0), v)
#define rtree_if_set(word, first, v) _mm_and_pd(_mm_loadu_pd((const double *)RTREE_MASK(word, first)), v)
#define rtree_if_less(a, b, yes, no) _mm_blendv_pd(no, yes, _mm_cmplt_pd(a, b))
#define rtree_if_at_most(a, b, yes, no) _mm_blendv_pd(no, yes, _mm_cmple_pd(a, b))

#elif defined(__aarch64__) || defined(_M_ARM64)
#define RTREE_LANES 2
#include <arm_neon.h>
typedef float64x2_t rtree_doubles;
#define rtree_doubles_at vld1q_f64
#define rtree_put vst1q_f64
#define rtree_repeat vdupq_n_f64
#define rtree_plus vaddq_f64
#define rtree_minus vsubq_f64
#define rtree_times vmulq_f64
#define rtree_over vdivq_f64
#define rtree_larger vmaxnmq_f64
#define rtree_magnitude vabsq_f64
#define rtree_if_set(word, first, v) \
    vreinterpretq_f64_s64(vandq_s64(vld1q_s64(RTREE_MASK(word, first)), vreinterpretq_s64_f64(v)))
#define rtree_if_less(a, b, yes, no) vbslq_f64(vcltq_f64(a, b), yes, no)
#define rtree_if_at_most(a, b, yes, no) vbslq_f64(vcleq_f64(a, b), yes, no)

#else
#define RTREE_LANES 1
typedef double rtree_doubles;
#define rtree_doubles_at(p) (*(p))
#define rtree_put(p, v) (*(p) = (v))
#define rtree_repeat(x) (x)
#define rtree_plus(a, b) ((a) + (b))
#define rtree_minus(a, b) ((a) - (b))
#define rtree_times(a, b) ((a) * (b))
#define rtree_over(a, b) ((a) / (b))
#define rtree_larger(a, b) ((a) > (b) ? (a) : (b))
#define rtree_magnitude(v) ((v) < 0 ? -(v) : (v))
#define rtree_if_set(word, first, v) ((word) >> (first) & 1 ? (v) : 0.0)
#define rtree_if_less(a, b, yes, no) ((a) < (b) ? (yes) : (no))
#define rtree_if_at_most(a, b, yes, no) ((a) <= (b) ? (yes) : (no))
#endif

#ifdef RTREE_X86
#define rtree_doubles_at RTREE_X86(loadu_pd)
#define rtree_put RTREE_X86(storeu_pd)
#define rtree_repeat RTREE_X86(set1_pd)
#define rtree_plus RTREE_X86(add_pd)
#define rtree_minus RTREE_X86(sub_pd)
#define rtree_times RTREE_X86(mul_pd)
#define rtree_over RTREE_X86(div_pd)
#define rtree_larger RTREE_X86(max_pd)
#endif

#endif
