/* What Cython cannot say: run-time choice of vector width, atomics, and processor hints. */
#ifndef RTREE_INTRINSICS_H
#define RTREE_INTRINSICS_H
#include <stdint.h>

/* A function marked RTREE_WIDE is compiled once per vector width, and the loader picks one. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 && \
    !defined(RTREE_NO_CLONES)
#define RTREE_WIDE \
    __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), flatten))
#else
#define RTREE_WIDE
#endif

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

#ifdef _MSC_VER
#include <windows.h>
#define rtree_load(p) InterlockedOr64((p), 0)
#define rtree_add(p, n) InterlockedExchangeAdd64((p), (n))
#define rtree_swap_if(p, old, new) (InterlockedCompareExchange64((p), (new), (old)) == (old))
#define rtree_prefetch(p) ((void)0)
#define rtree_prefetch_far(p) ((void)0)
#define rtree_add_pair(p, a, b) ((p)[0] += (a), (p)[1] += (b))
#define rtree_pause() YieldProcessor()
#define rtree_yield() SwitchToThread()
#define rtree_nap() Sleep(1)
#else
#include <sched.h>
#include <unistd.h>
#define rtree_load(p) __atomic_load_n((p), __ATOMIC_ACQUIRE)
#define rtree_add(p, n) __atomic_fetch_add((p), (n), __ATOMIC_ACQ_REL)
#define rtree_swap_if(p, old, new) __sync_bool_compare_and_swap((p), (old), (new))
/* Without the asm, GCC deletes the calls of a function that only prefetches. */
#define rtree_prefetch(p) ({ __builtin_prefetch(p); __asm__ volatile(""); })
#define rtree_prefetch_far(p) ({ __builtin_prefetch((p), 0, 2); __asm__ volatile(""); })
typedef int64_t rtree_pair __attribute__((vector_size(16), may_alias));
#define rtree_add_pair(p, a, b) (*(rtree_pair *)(p) += (rtree_pair){(a), (b)})
#define rtree_yield() sched_yield()
#define rtree_nap() usleep(50)
#ifdef __x86_64__
#define rtree_pause() __builtin_ia32_pause()
#else
#define rtree_pause() ((void)0)
#endif
#endif

#endif
