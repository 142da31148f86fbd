// A mock of CUDA's caching allocator, on the CPU. It fires callbacks as PyTorch's C++ does.

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/GPUTrace.h>
#include <sys/mman.h>

#include <cstring>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

namespace {

enum Kind { DEVICE, PINNED, PAGEABLE, KINDS };

constexpr size_t ARENA_BYTES = size_t{16} << 30;
constexpr size_t GRAIN = 512;

using Pool = std::tuple<int, int, uintptr_t, size_t>;  // a kind, a graph's pool, a stream, a size

struct State {
  std::mutex lock;
  char *arenas = static_cast<char *>(mmap(nullptr, KINDS *ARENA_BYTES, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  size_t used[KINDS] = {};
  std::map<void *, Pool> live;
  std::map<Pool, std::vector<void *>> cached;
};

// It outlives every tensor, also those that die as the process ends.
State &state = *new State;
thread_local int kind = DEVICE;
thread_local int graph_pool = 0;
thread_local uintptr_t stream = 0;

void release(void *memory) {
  Pool pool;
  {
    std::lock_guard guard(state.lock);
    auto entry = state.live.extract(memory);
    if (entry.empty()) {  // oneDNN frees null pointers
      return;
    }
    pool = entry.mapped();
  }
  const auto *trace = c10::impl::GPUTrace::get_trace();
  if (trace != nullptr && std::get<0>(pool) == DEVICE) {
    (*trace)->trace_gpu_memory_deallocation(c10::kCUDA, reinterpret_cast<uintptr_t>(memory));
  }
  // Work here is done at once, so even a recorded stream's use is over, and the block is reused.
  std::lock_guard guard(state.lock);
  state.cached[pool].push_back(memory);
}

struct Caching final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    if (bytes == 0) {
      return {nullptr, c10::kCPU};
    }
    size_t size = (bytes + GRAIN - 1) / GRAIN * GRAIN;
    Pool pool{kind, graph_pool, kind == DEVICE ? stream : 0, size};
    void *memory;
    {
      std::lock_guard guard(state.lock);
      auto &blocks = state.cached[pool];
      if (blocks.empty()) {
        TORCH_CHECK(size <= ARENA_BYTES - state.used[kind], "the mock is out of memory");
        blocks.push_back(state.arenas + kind * ARENA_BYTES + state.used[kind]);
        state.used[kind] += size;
      }
      memory = blocks.back();
      blocks.pop_back();
      state.live[memory] = pool;
    }
    const auto *trace = c10::impl::GPUTrace::get_trace();
    if (trace != nullptr && kind == DEVICE) {
      (*trace)->trace_gpu_memory_allocation(c10::kCUDA, reinterpret_cast<uintptr_t>(memory));
    }
    return {memory, memory, release, c10::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void *to, const void *from, size_t bytes) const override {
    std::memcpy(to, from, bytes);
  }
};

}  // namespace

extern "C" {

// Returns where the arenas start: the device's, the pinned one and the pageable one.
void *install() {
  c10::SetCPUAllocator(new Caching, 255);
  return state.arenas;
}

size_t arena_bytes() { return ARENA_BYTES; }

void set_kind(int next) { kind = next; }

void set_graph_pool(int next) { graph_pool = next; }

void set_stream(uintptr_t next) { stream = next; }

void fire(const char *callback, uintptr_t first, uintptr_t second) {
  const auto *trace = c10::impl::GPUTrace::get_trace();
  if (trace == nullptr) {
    return;
  }
  std::string_view name = callback;
  if (name == "event_creation") {
    (*trace)->trace_gpu_event_creation(c10::kCUDA, first);
  } else if (name == "event_deletion") {
    (*trace)->trace_gpu_event_deletion(c10::kCUDA, first);
  } else if (name == "event_record") {
    (*trace)->trace_gpu_event_record(c10::kCUDA, first, second);
  } else if (name == "event_wait") {
    (*trace)->trace_gpu_event_wait(c10::kCUDA, first, second);
  } else if (name == "event_synchronization") {
    (*trace)->trace_gpu_event_synchronization(c10::kCUDA, first);
  } else if (name == "stream_creation") {
    (*trace)->trace_gpu_stream_creation(c10::kCUDA, first);
  } else if (name == "stream_synchronization") {
    (*trace)->trace_gpu_stream_synchronization(c10::kCUDA, first);
  } else if (name == "device_synchronization") {
    (*trace)->trace_gpu_device_synchronization(c10::kCUDA);
  } else {
    std::abort();
  }
}
}
