// One PE of `sundog bench`. It measures Sundog as a program sees it, through NVSHMEM and NCCL.
#include <nvshmem.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include "base/log.h"
#include "base/settings.h"
#include "bench/pe/operation.h"
#include "bench/pe/results.h"
#include "common/svg.h"
#include "process/program.h"

namespace sundog::bench {
namespace {

constexpr double kSecondsForAPoint = 0.05;
constexpr int kMostIterations = 1'000'000;

// Every PE gets the same time, and so chooses the same number of calls.
Point measure(const Session& session, Operation& operation, std::size_t count,
              std::optional<int> fixed) {
  const auto seconds_for = [&](int calls) {
    session.meet();
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; call++) operation.start(count);
    session.processor.finish();
    return session.greatest(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  };
  seconds_for(1);  // loads kernels, and touches pages
  int calls = fixed.value_or(1);
  double seconds = seconds_for(calls);
  while (!fixed && seconds < kSecondsForAPoint / 2 && calls < kMostIterations) {
    calls = std::min(static_cast<int>(calls * std::min(kSecondsForAPoint / seconds, 30.0)),
                     kMostIterations);
    seconds = seconds_for(calls);
  }
  const double wrong = session.total(static_cast<double>(operation.count_wrong(count)));
  return {0, calls, seconds / calls * 1e6, 1, static_cast<std::size_t>(wrong)};
}

// NVSHMEM reads the algorithm as it starts, and NCCL for each communicator.
void start_nvshmem(Algorithm algorithm) {
  setenv("SUNDOG_ALGORITHM", name_of(algorithm), 1);
  nvshmem_init();
}

class Run {
 public:
  // NVSHMEM must have started, with the request's first algorithm.
  explicit Run(const Request& request)
      : request_(request),
        speaks_(nvshmem_my_pe() == 0),
        processor_(nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE)),
        plan_(request, processor_.is_gpu()) {}

  // Finalizes NVSHMEM.
  int perform() {
    if (speaks_ && !request_.svg.empty()) tools::require_writable(request_.svg);
    for (std::size_t next = 0; next < plan_.series.size();) {
      const Algorithm algorithm = plan_.series[next].algorithm;
      if (next > 0) start_nvshmem(algorithm);
      Session session(processor_, plan_.sizes.back());
      if (next == 0) survey(session);
      fill_source(session);
      while (next < plan_.series.size() && plan_.series[next].algorithm == algorithm) {
        sweep(session, plan_.series[next++]);
      }
      session.close();
      nvshmem_finalize();
    }
    return speaks_ ? conclude() : 0;
  }

 private:
  void survey(const Session& session) {
    const bool leads_node = nvshmem_team_my_pe(NVSHMEMX_TEAM_NODE) == 0;
    results_ = {session.pes,
                static_cast<int>(session.total(leads_node ? 1 : 0)),
                processor_.is_gpu(),
                processor_.name(),
                {}};
    if (results_.nodes > 1 && plan_.series.back().algorithm != Algorithm::kAuto) {
      throw Refusal("algorithms can be compared only within a node; leave out --algorithms");
    }
    show(fmt::format("# {}{}\n", results_.title(),
                     processor_.is_gpu() ? "" : ", so with no host-GPU copies"));
  }

  void sweep(const Session& session, const Series& series) {
    Curve& curve = results_.curves.emplace_back(Curve{series, {}});
    show(heading_of(curve, results_.curves.size(), plan_.series.size()));
    Operation operation(session, series);
    const bool has_size = series.test != Test::kBarrier;
    const std::size_t unit = parts_of(series.test, session.pes) * sizeof(float);
    for (const std::size_t size : plan_.sizes) {
      // Rounding down to whole parts may give nothing, or the last size again.
      const std::size_t bytes = has_size ? size / unit * unit : 0;
      if (curve.points.empty() ? has_size && bytes == 0 : bytes == curve.points.back().bytes)
        continue;
      Point point = measure(session, operation, bytes / unit, plan_.iterations);
      point.bytes = bytes;
      point.bus_factor = bus_factor(series.test, session.pes);
      curve.points.push_back(point);
      show(row_of(point));
    }
    if (curve.points.empty())
      show(fmt::format("# not measured: it needs {} bytes or more\n", unit));
  }

  int conclude() const {
    show(summary_of(results_));
    if (request_.json) std::fputs(json_of(results_).c_str(), stdout);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_errno("write the results");
    if (!request_.svg.empty()) tools::save_picture(request_.svg, plot_of(results_));
    if (results_.wrong() == 0) return 0;
    say(fmt::format("{} values arrived wrong; do not trust this machine or this build",
                    results_.wrong()));
    return 1;
  }

  // Beside JSON, the table is only a sign of progress.
  void show(const std::string& text) const {
    if (!speaks_) return;
    std::FILE* stream = request_.json ? stderr : stdout;
    std::fputs(text.c_str(), stream);
    std::fflush(stream);
  }

  const Request& request_;
  const bool speaks_;
  const Processor processor_;
  const Plan plan_;
  Results results_;
};

int run_pe(const Request& request) {
  // Either would change what runs, and leave the figures with the wrong names.
  const bool ignores_setting = environment("SUNDOG_ALGORITHM") || environment("NCCL_ALGO");
  unsetenv("NCCL_ALGO");
  if (Settings::from_environment().heap == HeapKind::kHost) setenv("CUDA_VISIBLE_DEVICES", "", 1);
  unsetenv("NVSHMEM_HEAP_KIND");

  start_nvshmem(Plan(request, /*on_gpu=*/true).series.front().algorithm);
  if (ignores_setting && nvshmem_my_pe() == 0)
    say("SUNDOG_ALGORITHM and NCCL_ALGO are ignored here; use --algorithms");
  return Run(request).perform();
}

}  // namespace
}  // namespace sundog::bench

int main(int argc, char** argv) {
  using namespace sundog;
  return tools::report_errors([&] {
    return bench::run_pe(bench::Request::from_words({argv + 1, argv + argc}));
  });
}
