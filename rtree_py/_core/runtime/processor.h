/* The widest vectors, in bits, that the processor and the system support; 0 if too old. */
#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)
#ifdef _MSC_VER
#include <intrin.h>
#define rtree_cpuid(leaf, r) __cpuidex((int *)(r), leaf, 0)
#define rtree_saved_registers(low) ((low) = (uint32_t)_xgetbv(0))
#else
#include <cpuid.h>
#define rtree_cpuid(leaf, r) __cpuid_count(leaf, 0, (r)[0], (r)[1], (r)[2], (r)[3])
#define rtree_saved_registers(low) __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx")
#endif
#define RTREE_HAS(word, bits) (((word) & (bits)) == (bits))

static int rtree_widest_vectors(void) {
    uint32_t leaves[4], basic[4], extended[4], saved;
    rtree_cpuid(0, leaves);
    rtree_cpuid(1, basic);
    if (!RTREE_HAS(basic[2], 1u << 20 | 1u << 23)) return 0; /* SSE4.2, POPCNT */
    /* FMA, a system that saves vector registers, AVX */
    if (leaves[0] < 7 || !RTREE_HAS(basic[2], 1u << 12 | 1u << 27 | 1u << 28)) return 128;
    rtree_cpuid(7, extended);
    rtree_saved_registers(saved);
    /* The 256-bit registers are saved; BMI1, AVX2, BMI2 */
    if (!RTREE_HAS(saved, 0x06) || !RTREE_HAS(extended[1], 1u << 3 | 1u << 5 | 1u << 8)) return 128;
    /* The 512-bit and mask registers are saved; AVX-512 F, DQ, CD, BW, VL */
    if (!RTREE_HAS(saved, 0xE0)) return 256;
    return RTREE_HAS(extended[1], 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31) ? 512 : 256;
}
#else
#define rtree_widest_vectors() 128
#endif
