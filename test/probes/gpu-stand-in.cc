// Gives a CPU build of TensorFlow real GPU allocators, over host memory, in the place where a GPU build keeps them. It is
// compiled against TensorFlow's own headers, so the layouts are the real ones.
#include "tensorflow/core/common_runtime/gpu/gpu_bfc_allocator.h"
#include "tensorflow/core/common_runtime/gpu/gpu_process_state.h"
#include "tensorflow/core/common_runtime/pool_allocator.h"

using namespace tensorflow;

namespace {
struct OpenState : GPUProcessState {
  using GPUProcessState::gpu_allocators_;
};

auto& allocators() { return GPUProcessState::singleton()->*(&OpenState::gpu_allocators_); }
}  // namespace

extern "C" void stand_in_add_gpu(size_t limit, bool grows) {
  GPUBFCAllocator::Options options;
  options.allow_growth = grows;
  std::unique_ptr<SubAllocator> memory(new BasicCPUAllocator(port::kNUMANoAffinity, {}, {}));
  allocators().emplace_back();
  allocators().back().allocator.reset(new GPUBFCAllocator(std::move(memory), limit, "GPU_bfc", options));
}

extern "C" void* stand_in_allocate(int gpu, size_t bytes) { return allocators()[gpu].allocator->AllocateRaw(64, bytes); }

extern "C" void stand_in_free(int gpu, void* block) { allocators()[gpu].allocator->DeallocateRaw(block); }
