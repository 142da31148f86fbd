// Lets the host's C++ compiler build a simple CUDA kernel, and runs its threads one after another.
// For Ascend it reads the grid from the values after the arguments, as a real kernel would.
#pragma once

#include <stdint.h>
#include <ucontext.h>

#include "launch.h"

#define __global__
#define __device__
#define __shared__ static

#ifndef CORE
#define CORE VECTOR_CORE
#endif
#ifndef SYNCS_ACROSS_CORES
#define SYNCS_ACROSS_CORES 0
#endif

extern "C" float tanhf(float);

template <class T>
static T min(T a, T b) {
  return a < b ? a : b;
}

template <class T>
static T max(T a, T b) {
  return a < b ? b : a;
}

struct Triple {
  unsigned x, y, z;
};

static Triple threadIdx, blockIdx, blockDim, gridDim;

namespace vgpu {

constexpr unsigned kMaxWaiting = BARRIERS ? 1024 : 1;
#ifdef NO_GRID
constexpr size_t kGridValues = 0;
#else
constexpr size_t kGridValues = ASCEND ? 7 : 0;
#endif

alignas(16) static char shared[256 << 10];
static const VirtualKernel *kernel;
static const VirtualLaunch *launch;
static void (*body)();
static bool trapped;
static ucontext_t scheduler, *running;

static Triple coordinates(uint64_t index, Triple in) {
  return {unsigned(index % in.x), unsigned(index / in.x % in.y), unsigned(index / in.x / in.y)};
}

static uint64_t volume(Triple of) { return uint64_t(of.x) * of.y * of.z; }

template <class T>
static T argument(size_t index) {
  T value;
  __builtin_memcpy(&value, launch->arguments + kernel->parameters[index].offset, sizeof value);
  return value;
}

// Each thread has a stack, and they take turns from barrier to barrier.
static void run_with_barriers() {
  static ucontext_t threads[kMaxWaiting];
  static char stacks[kMaxWaiting][16 << 10];
  static unsigned finished;
  unsigned count = unsigned(volume(blockDim));
  for (unsigned i = 0; i < count; i++) {
    getcontext(&threads[i]);
    threads[i].uc_stack = {stacks[i], 0, sizeof stacks[i]};
    threads[i].uc_link = &scheduler;
    makecontext(&threads[i], +[] { body(), finished++; }, 0);
  }
  for (finished = 0; finished == 0;) {
    for (unsigned i = 0; i < count; i++) {
      threadIdx = coordinates(i, blockDim);
      swapcontext(&scheduler, running = &threads[i]);
    }
  }
}

static void run_block(uint64_t index) {
  blockIdx = coordinates(index, gridDim);
  if (BARRIERS) return run_with_barriers();
  for (uint64_t i = 0; i < volume(blockDim); i++) {
    threadIdx = coordinates(i, blockDim);
    body();
  }
}

// A last group may be short, so without barriers each item is run as a block of its own.
static void run_ascend_block(unsigned index) {
  auto triple = [](size_t first) {
    auto value = [=](size_t i) {
      return unsigned(argument<uint64_t>(kernel->count - kGridValues + first + i));
    };
    return Triple{value(0), value(1), value(2)};
  };
  Triple size = triple(0), group = triple(3);
  Triple groups = {(size.x - 1) / group.x + 1, (size.y - 1) / group.y + 1,
                   (size.z - 1) / group.z + 1};
  trapped |= index >= volume(groups);
  gridDim = BARRIERS ? groups : size;
  blockDim = BARRIERS ? group : Triple{1, 1, 1};
  if (BARRIERS) return run_block(index);
  Triple first = coordinates(index, groups);
  for (uint64_t i = 0; i < volume(group); i++) {
    Triple item = coordinates(i, group);
    blockIdx = {first.x * group.x + item.x, first.y * group.y + item.y, first.z * group.z + item.z};
    if (blockIdx.x < size.x && blockIdx.y < size.y && blockIdx.z < size.z) body();
  }
}

static int run(const VirtualKernel *which, const VirtualLaunch *how) {
  kernel = which;
  launch = how;
  trapped = false;
  Triple blocks = gridDim = {how->blocks[0], how->blocks[1], how->blocks[2]};
  blockDim = ASCEND ? Triple{1, 1, 1} : Triple{how->threads[0], how->threads[1], how->threads[2]};
  for (uint64_t i = 0; i < volume(blocks); i++)
    kGridValues ? run_ascend_block(unsigned(i)) : run_block(i);
  return trapped;
}

template <size_t... I>
struct Indices {};

template <class T>
constexpr bool kIsPointer = false;
template <class T>
constexpr bool kIsPointer<T *> = true;

template <class... P, size_t... I>
static void call(void (*function)(P...), Indices<I...>) {
  function(argument<P>(I)...);
}

template <auto Function, class... P>
static VirtualKernel describe(const char *name, void (*)(P...)) {
  body = [] { call(Function, Indices<__integer_pack(sizeof...(P))...>{}); };
  VirtualKernel described = {name, 0, {}, run, nullptr, CORE, SYNCS_ACROSS_CORES};
  size_t end = 0;
  auto add = [&](size_t bytes, bool is_pointer) {
    end = (end + bytes - 1) / bytes * bytes;
    described.parameters[described.count++] = {end, bytes, is_pointer};
    end += bytes;
  };
  (add(sizeof(P), kIsPointer<P>), ...);
  for (size_t i = 0; i != kGridValues; i++) add(sizeof(uint64_t), false);
  return described;
}

template <auto Function>
static VirtualKernel describe(const char *name) {
  return describe<Function>(name, Function);
}

}  // namespace vgpu

static inline void __syncthreads() { swapcontext(vgpu::running, &vgpu::scheduler); }
static inline void __trap() { vgpu::trapped = true; }
static inline void vgpu_write_padding(void *buffer, size_t bytes) {
  vgpu::launch->write_padding(buffer, bytes);
}
