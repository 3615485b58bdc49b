/* What Cython cannot say: atomics, short waits, and processor hints. */
#ifndef RTREE_INTRINSICS_H
#define RTREE_INTRINSICS_H
#include <stdint.h>

/* For loops that chase pointers, where emulated gathers would only slow things down. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__)
#define RTREE_FLAT __attribute__((flatten, optimize("no-tree-vectorize", "unroll-loops", "fp-contract=off")))
#else
#define RTREE_FLAT
#endif

/* Under AddressSanitizer, spare room is fenced off, so that it cannot hide an overrun. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define RTREE_FENCED 1
#define rtree_fence(p, n) ASAN_POISON_MEMORY_REGION(p, n)
#define rtree_unfence(p, n) ASAN_UNPOISON_MEMORY_REGION(p, n)
#else
#define RTREE_FENCED 0
#define rtree_fence(p, n) ((void)0)
#define rtree_unfence(p, n) ((void)0)
#endif

#define RTREE_NAP_MICROSECONDS 50

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#define NOGDI
#include <windows.h>
#undef near /* Relics of 16-bit pointers, which would erase a struct's fields of these names. */
#undef far
#define rtree_yield() SwitchToThread()
/* Sleep(1) lasts until the clock's next tick, up to 15 ms; a high-resolution timer does not. */
static inline void rtree_nap(void) {
    const DWORD high_resolution = 2;
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, high_resolution, TIMER_ALL_ACCESS);
    LARGE_INTEGER due;
    due.QuadPart = -10 * RTREE_NAP_MICROSECONDS; /* From now, in units of 100 ns. */
    if (timer && SetWaitableTimer(timer, &due, 0, NULL, NULL, FALSE))
        WaitForSingleObject(timer, INFINITE);
    else
        SwitchToThread();
    if (timer) CloseHandle(timer);
}
#else
#include <sched.h>
#include <unistd.h>
#define rtree_yield() sched_yield()
#define rtree_nap() usleep(RTREE_NAP_MICROSECONDS)
#endif

#ifdef _MSC_VER
#include <intrin.h>
#define rtree_load(p) ReadAcquire64(p)
#define rtree_add(p, n) InterlockedExchangeAdd64((p), (n))
#define rtree_swap_if(p, old, new) (InterlockedCompareExchange64((p), (new), (old)) == (old))
#define rtree_prefetch(p) PreFetchCacheLine(PF_TEMPORAL_LEVEL_1, (const char *)(p))
#define rtree_prefetch_far(p) PreFetchCacheLine(PF_TEMPORAL_LEVEL_2, (const char *)(p))
#ifdef _M_X64
#define rtree_add_pair(p, a, b) \
    (*(__m128i *)(p) = _mm_add_epi64(*(__m128i *)(p), _mm_set_epi64x((b), (a))))
#else
#define rtree_add_pair(p, a, b) ((p)[0] += (a), (p)[1] += (b))
#endif
#define rtree_pause() YieldProcessor()
#else
#define rtree_load(p) __atomic_load_n((p), __ATOMIC_ACQUIRE)
#define rtree_add(p, n) __atomic_fetch_add((p), (n), __ATOMIC_ACQ_REL)
#define rtree_swap_if(p, old, new) __sync_bool_compare_and_swap((p), (old), (new))
/* Without the asm, GCC deletes the calls of a function that only prefetches. */
#define rtree_prefetch(p) ({ __builtin_prefetch(p); __asm__ volatile(""); })
#define rtree_prefetch_far(p) ({ __builtin_prefetch((p), 0, 2); __asm__ volatile(""); })
typedef int64_t rtree_pair __attribute__((vector_size(16), may_alias));
#define rtree_add_pair(p, a, b) (*(rtree_pair *)(p) += (rtree_pair){(a), (b)})
#if defined(__x86_64__)
#define rtree_pause() __builtin_ia32_pause()
#elif defined(__aarch64__)
#define rtree_pause() __asm__ volatile("isb") /* Most ARM cores take "yield" as no wait at all. */
#else
#define rtree_pause() ((void)0)
#endif
#endif

#endif
