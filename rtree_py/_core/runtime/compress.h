/* The AVX-512 steps of a stable partition, which no compiler finds by itself. */
#ifndef RTREE_COMPRESS_H
#define RTREE_COMPRESS_H
#include <stdint.h>

#include "intrinsics.h"

#ifdef __AVX512BW__
#include <immintrin.h>
#define rtree_can_compress() 1

/* Turn 1,024 bytes into bits. */
static inline void rtree_pack_flags(const uint8_t *flags, uint64_t *bits) {
    for (int i = 0; i < 16; i++)
        bits[i] = _mm512_test_epi8_mask(_mm512_loadu_si512(flags + 64 * i), _mm512_set1_epi8(1));
}

/* Deal entries to `left`, or to `right` if their low words are flagged. `bits`, if given, packs
   `flags`; `ahead`, unless 0, is how early to fetch a flag. A compress that zeroes its target
   would wait for the target's last value on AMD. */
static inline void rtree_deal(const uint64_t *entries, int64_t n, const uint8_t *flags,
                              const uint64_t *bits, uint64_t *left, uint64_t *right, int64_t ahead) {
    __m512i low = _mm512_setzero_si512(), high = low;
    if (bits) low = _mm512_loadu_si512(bits), high = _mm512_loadu_si512(bits + 8);
    for (int64_t i = 0; i < n; i += 8) {
        uint64_t live = n - i < 8 ? n - i : 8, moved;
        unsigned flagged = 0;
        __m512i some = _mm512_loadu_si512(entries + i);
        if (ahead && i + ahead + 8 <= n)
            for (int j = 0; j < 8; j++) rtree_prefetch(flags + (uint32_t)entries[i + ahead + j]);
        if (bits) {
            __m512i words = _mm512_permutex2var_epi64(low, _mm512_srli_epi64(some, 6), high);
            flagged = _mm512_test_epi64_mask(_mm512_rorv_epi64(words, some), _mm512_set1_epi64(1));
        } else if (live == 8)
            for (int j = 7; j >= 0; j--) flagged = 2 * flagged + flags[(uint32_t)entries[i + j]];
        else
            for (int j = live; j--;) flagged = 2 * flagged + flags[(uint32_t)entries[i + j]];
        moved = _mm_popcnt_u32(_bzhi_u32(flagged, live));
        _mm512_mask_storeu_epi64(
            left, _bzhi_u32(255, live - moved), _mm512_mask_compress_epi64(some, ~flagged, some));
        _mm512_mask_storeu_epi64(
            right, _bzhi_u32(255, moved), _mm512_mask_compress_epi64(some, flagged, some));
        left += live - moved, right += moved;
    }
}
#else
#define rtree_can_compress() 0
#define rtree_pack_flags(flags, bits) ((void)(bits))
#define rtree_deal(entries, n, flags, bits, left, right, ahead) ((void)0)
#endif

#endif
