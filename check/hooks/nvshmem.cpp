// The host's side of NVSHMEM's table. The library keeps the calls that are not in it.
#include "nvshmem.h"

#include "base/cuda_observer.h"
#include "check/hooks/next.h"
#include "check/jobs.h"
#include "shmem/host_caller.h"
#include "sundog/check/watched.h"
#include "sundog/nvshmem/verbs.h"

namespace sundog::check {
namespace {

class StreamCaller : public shmem::HostCaller {
 public:
  StreamCaller(const char* call, const void* return_address, Stream stream = {})
      : HostCaller(shmem::Face::kNvshmem, nvshmem_job(), call, return_address, stream),
        origin_{call, return_address, nvshmem_job()},
        stream_(stream) {}

 protected:
  const Origin& origin() const { return origin_; }

  // Without a GPU the host stands in for the null stream, and no other can be used.
  bool is_queued() const {
    return stream_ && origin_.job != nullptr && origin_.job->world().gpu() != nullptr;
  }
  bool is_usable() const { return !stream_ || *stream_ == nullptr || is_queued(); }

  void in_turn(const CudaObserver::Work& work) const {
    is_queued() ? require_success(sundog_cpu_cuda_queue(*stream_, work)) : work();
  }

  void catch_up() const {
    if (is_queued()) require_success(sundog_cpu_cuda_await(*stream_));
  }

 private:
  void require_success(int error) const {
    if (error == 0) return;
    end_with(Error(Cause::kGpu,
                   fmt::format("the stream cannot be used (CUDA error {}); pass a live one, and "
                               "look above for a kernel that has failed",
                               error)));
  }

  Origin origin_;
  Stream stream_;
};

}  // namespace
}  // namespace sundog::check

using CheckedVerbs = sundog::nvshmem::Verbs<sundog::check::Watched<sundog::check::StreamCaller>>;

#define SUNDOG_THREAD_CALL(result, symbol, parameters, arguments, ...)             \
  result symbol parameters {                                                       \
    return static_cast<result>(                                                    \
        CheckedVerbs(#symbol, __builtin_return_address(0)).__VA_ARGS__ arguments); \
  }
#define SUNDOG_STREAM_CALL(result, symbol, parameters, arguments, ...)                     \
  result symbol parameters {                                                               \
    return static_cast<result>(                                                            \
        CheckedVerbs(#symbol, __builtin_return_address(0), stream).__VA_ARGS__ arguments); \
  }
#define SUNDOG_GROUP_CALL SUNDOG_OMIT
#include "sundog/nvshmem/calls.inc"

void sundog_nvshmem_add_unit(int abi, const char* version, sundog_nvshmem_uploader upload) {
  sundog::check::add_unit();
  SUNDOG_NEXT(sundog_nvshmem_add_unit)(abi, version, upload);
}
