#include "status/status.h"

#include <array>
#include <fstream>

#include "base/error.h"
#include "base/log.h"
#include "common/json.h"
#include "common/text_file.h"
#include "process/family.h"
#include "status/jobs.h"

namespace sundog::tools {
namespace {

std::string program_of(const StallReport& job) {
  std::string name;
  for (const PeStatus& status : job.statuses()) {
    if (status.has_left()) continue;
    if (std::getline(std::ifstream(fmt::format("/proc/{}/comm", status.process_id)), name)) break;
  }
  return name;
}

std::string job_in_words(const StallReport& job) {
  const std::size_t size = job.statuses().size();
  const std::string title =
      fmt::format("{}, {} {}{}, first process {}", printable(program_of(job)), size, job.noun(),
                  size == 1 ? "" : "s", job.statuses()[0].process_id);
  const std::string cause = job.cause();
  return fmt::format("{}: {}{}\n", title, cause,
                     job.waits(StallReport::Tense::kPresent, -1, SIZE_MAX));
}

Json unless_empty(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json job_as_json(const StallReport& job) {
  constexpr std::array kStates{"waiting", "running", "silent", "left", "elsewhere"};
  constexpr std::array kWaiters{"thread", "kernel", "stream"};
  Json pes = Json::array();
  for (int pe = 0; const PeStatus& status : job.statuses()) {
    Json waits = Json::array();
    for (const PublishedWait& wait : status.listed()) {
      if (job.state_of(pe) != StallReport::State::kWaiting) break;
      waits.push(
          Json::object({{"call", wait.call.view()},
                        {"in", kWaiters.at(static_cast<std::size_t>(wait.waiter))},
                        {"detail", wait.detail.view()},
                        {"for", wait.awaited >= 0 ? std::optional(wait.awaited) : std::nullopt},
                        {"seconds", std::chrono::duration<double>(wait.age).count()},
                        {"communicator", unless_empty(wait.communicator.view())},
                        {"members", unless_empty(wait.members.view())},
                        {"number", wait.number != 0 ? Json(wait.number) : Json()},
                        {"type", unless_empty(wait.type.view())},
                        {"count", wait.count != 0 ? Json(wait.count) : Json()},
                        {"site", unless_empty(wait.site.view())},
                        {"place", unless_empty(wait.place.view())},
                        {"condition", unless_empty(wait.condition.view())},
                        {"value", unless_empty(wait.value.view())},
                        {"kernel", unless_empty(wait.kernel.view())},
                        {"block", unless_empty(wait.block.view())}}));
    }
    pes.push(Json::object({{"pe", pe},
                           {"process", status.process_id},
                           {"state", kStates.at(static_cast<std::size_t>(job.state_of(pe)))},
                           {"waits", waits}}));
    pe++;
  }
  Json cycle = Json::array();
  for (const auto& [pe, wait] : job.find_cycle()) cycle.push(pe);
  return Json::object(
      {{"program", program_of(job)}, {"summary", job.cause()}, {"cycle", cycle}, {"pes", pes}});
}

}  // namespace

int status(const StatusOptions& options) {
  // A process with no parent in sight has 0 for one.
  const std::vector<StallReport> jobs = find_jobs(family_of(options.process.value_or(0)));
  if (options.process && jobs.empty()) {
    fail(Cause::kArgument,
         "no job of yours is running in or under process {}; give that of a PE or of its launcher, "
         "or none to list all",
         *options.process);
  }
  if (options.json) {
    Json list = Json::array();
    for (const StallReport& job : jobs) list.push(job_as_json(job));
    fmt::print("{}", Json::object({{"jobs", list}}).text());
    return 0;
  }
  if (jobs.empty()) fmt::print("You have no job running on this machine.\n");
  for (const StallReport& job : jobs) fmt::print("{}", job_in_words(job));
  return 0;
}

}  // namespace sundog::tools
