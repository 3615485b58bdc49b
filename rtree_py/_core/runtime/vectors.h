/* A few operations on the build's widest vector of doubles, for loops that compilers would
   otherwise turn into branches. vectors.pxd says what each does. */
#ifndef RTREE_VECTORS_H
#define RTREE_VECTORS_H
#include <stdint.h>

#if defined(__AVX512F__)
#define RTREE_LANES 8
#define RTREE_X86(name) _mm512_##name
#include <immintrin.h>
typedef __m512d rtree_doubles;
typedef __m512i rtree_words;
#define rtree_magnitude _mm512_abs_pd
#define rtree_words_at(p) _mm512_loadu_si512(p)
#define rtree_if_bit(w, bit, v) \
    _mm512_maskz_mov_pd(_mm512_test_epi64_mask(w, _mm512_set1_epi64(1LL << (bit))), v)
#define rtree_if_less(a, b, yes, no) _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), no, yes)
#define rtree_if_at_most(a, b, yes, no) _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LE_OQ), no, yes)

#elif defined(__AVX2__)
#define RTREE_LANES 4
#define RTREE_X86(name) _mm256_##name
#include <immintrin.h>
typedef __m256d rtree_doubles;
typedef __m256i rtree_words;
#define rtree_magnitude(v) _mm256_andnot_pd(_mm256_set1_pd(-0.0), v)
#define rtree_words_at(p) _mm256_loadu_si256((const __m256i *)(p))
/* A blend goes by the sign, so the bit is shifted there. */
#define rtree_if_bit(w, bit, v) \
    _mm256_blendv_pd(_mm256_setzero_pd(), v, _mm256_castsi256_pd(_mm256_slli_epi64(w, 63 - (bit))))
#define rtree_if_less(a, b, yes, no) _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_LT_OQ))
#define rtree_if_at_most(a, b, yes, no) _mm256_blendv_pd(no, yes, _mm256_cmp_pd(a, b, _CMP_LE_OQ))

#elif defined(__SSE4_2__) || (defined(_MSC_VER) && defined(_M_X64))
#define RTREE_LANES 2
#define RTREE_X86(name) _mm_##name
#include <immintrin.h>
typedef __m128d rtree_doubles;
typedef __m128i rtree_words;
#define rtree_magnitude(v) _mm_andnot_pd(_mm_set1_pd(-0.0), v)
#define rtree_words_at(p) _mm_loadu_si128((const __m128i *)(p))
#define rtree_if_bit(w, bit, v) \
    _mm_blendv_pd(_mm_setzero_pd(), v, _mm_castsi128_pd(_mm_slli_epi64(w, 63 - (bit))))
#define rtree_if_less(a, b, yes, no) _mm_blendv_pd(no, yes, _mm_cmplt_pd(a, b))
#define rtree_if_at_most(a, b, yes, no) _mm_blendv_pd(no, yes, _mm_cmple_pd(a, b))

#elif defined(__aarch64__) || defined(_M_ARM64)
#define RTREE_LANES 2
#include <arm_neon.h>
typedef float64x2_t rtree_doubles;
typedef uint64x2_t rtree_words;
#define rtree_doubles_at vld1q_f64
#define rtree_put vst1q_f64
#define rtree_repeat vdupq_n_f64
#define rtree_plus vaddq_f64
#define rtree_minus vsubq_f64
#define rtree_times vmulq_f64
#define rtree_over vdivq_f64
#define rtree_larger vmaxnmq_f64
#define rtree_magnitude vabsq_f64
#define rtree_words_at vld1q_u64
#define rtree_next_byte(w) vshrq_n_u64(w, 8)
#define rtree_if_bit(w, bit, v) \
    vreinterpretq_f64_u64(vandq_u64(vtstq_u64(w, vdupq_n_u64(1ULL << (bit))), vreinterpretq_u64_f64(v)))
#define rtree_if_less(a, b, yes, no) vbslq_f64(vcltq_f64(a, b), yes, no)
#define rtree_if_at_most(a, b, yes, no) vbslq_f64(vcleq_f64(a, b), yes, no)

#else
#define RTREE_LANES 1
typedef double rtree_doubles;
typedef uint64_t rtree_words;
#define rtree_doubles_at(p) (*(p))
#define rtree_put(p, v) (*(p) = (v))
#define rtree_repeat(x) (x)
#define rtree_plus(a, b) ((a) + (b))
#define rtree_minus(a, b) ((a) - (b))
#define rtree_times(a, b) ((a) * (b))
#define rtree_over(a, b) ((a) / (b))
#define rtree_larger(a, b) ((a) > (b) ? (a) : (b))
#define rtree_magnitude(v) ((v) < 0 ? -(v) : (v))
#define rtree_words_at(p) (*(p))
#define rtree_next_byte(w) ((w) >> 8)
#define rtree_if_bit(w, bit, v) ((w) >> (bit) & 1 ? (v) : 0.0)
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
#define rtree_next_byte(w) RTREE_X86(srli_epi64)(w, 8)
#endif

#endif
