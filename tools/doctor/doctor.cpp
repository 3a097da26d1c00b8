#include "doctor/doctor.h"

#include "base/error.h"
#include "base/settings.h"
#include "common/json.h"
#include "common/text_file.h"
#include "doctor/checks.h"
#include "doctor/plan.h"
#include "doctor/rules.h"
#include "doctor/text.h"

namespace sundog::tools {
namespace doctor {
namespace {

struct Check {
  const char* id;
  Finding (*of_machine)(Machine&);
  Finding (*of_plan)(const Setup&) = nullptr;
};

constexpr Check kChecks[] = {
    {"gpus", check_gpus, [](const Setup& s) { return judge_named_gpus(s.gpus()); }},
    {"driver", check_driver, [](const Setup& s) { return judge_driver(s.driver); }},
    {"toolkit", check_toolkit, [](const Setup& s) { return judge_toolkit(s.cuda); }},
    {"driver-toolkit", check_driver_toolkit,
     [](const Setup& s) { return judge_driver_toolkit(s.driver, s.cuda); }},
    {"toolkit-compiler", check_compiler,
     [](const Setup& s) { return judge_compiler(s.cuda, s.gcc); }},
    {"toolkit-arch", check_architectures,
     [](const Setup& s) { return judge_architectures(s.cuda, s.architectures); }},
    {"nccl", check_nccl},
    {"driver-nccl", check_driver_nccl,
     [](const Setup& s) { return judge_driver_nccl(s.driver, s.nccl); }},
    {"nvshmem", check_nvshmem},
    {"pytorch", check_pytorch,
     [](const Setup& s) { return judge_pytorch(s.driver, s.pytorch_cuda); }},
    {"mpi", check_mpi},
    {"slurm", check_slurm},
    {"paths", check_paths},
    {"settings", check_settings},
    {"mps", check_mps},
    {"p2p", check_peer_access},
    {"ucx", check_ucx},
    {"rdma", check_rdma},
    {"limits", check_limits},
    {"job", check_job},
};

std::vector<Check> choose_checks(const Words& only, bool is_plan) {
  Words ids;
  std::vector<Check> chosen;
  for (const Check& check : kChecks) {
    if (is_plan && check.of_plan == nullptr) continue;
    ids.emplace_back(check.id);
    if (only.empty() || std::ranges::count(only, check.id) > 0) chosen.push_back(check);
  }
  for (const std::string& id : only) {
    if (std::ranges::count(ids, id) > 0) continue;
    fail(Cause::kArgument, "--only {} names no check{}; choose from {}", printable(quote(id)),
         is_plan ? " of a planned set-up" : "", joined(ids, ", "));
  }
  return chosen;
}

// One check's trouble must not cost the others. Sundog's errors read "cause; remedy".
Finding examine(const Check& check, Machine& machine) {
  try {
    return check.of_machine(machine);
  } catch (const std::exception& error) {
    const std::string message = error.what();
    const std::size_t cut = message.rfind("; ");
    if (cut == std::string::npos) return Finding().fail(message, "mend that, and try again");
    return Finding().fail(message.substr(0, cut), message.substr(cut + 2));
  }
}

const char* name_of(Status status) {
  return std::array{"skip", "ok", "warn", "fail"}[static_cast<int>(status)];
}

void print(const Check& check, const Finding& finding) {
  std::string head = fmt::format("{:<5} {}", name_of(finding.status), check.id);
  const auto line = [&](std::string_view text) {
    fmt::print("{:<23} {}\n", std::exchange(head, ""), printable(text));
  };
  for (const std::string& fact : finding.found) line(fact);
  for (const std::string& remedy : finding.fix) line("fix: " + remedy);
  std::fflush(stdout);  // the next check may take a while
}

int report(const DoctorOptions& options) {
  Machine machine(parse_seconds("--timeout", options.timeout));
  const std::optional<Setup> plan = planned_setup(options);
  Json checks = Json::array();
  std::map<Status, int> counts;
  for (const Check& check : choose_checks(options.only, plan.has_value())) {
    const Finding finding = plan ? check.of_plan(*plan) : examine(check, machine);
    counts[finding.status]++;
    if (!options.json) print(check, finding);
    checks.push(Json::object({{"id", check.id},
                              {"status", name_of(finding.status)},
                              {"found", joined(finding.found, "\n")},
                              {"fix", joined(finding.fix, "\n")}}));
  }
  if (options.json) {
    fmt::print("{}", Json::object({{"checks", checks}}).text());
  } else {
    fmt::print("\n{} ok, {} warned, {} failed, {} skipped\n", counts[Status::kOk],
               counts[Status::kWarn], counts[Status::kFail], counts[Status::kSkip]);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_errno("write the report");
  return counts[Status::kFail] > 0 ? 1 : 0;
}

}  // namespace
}  // namespace doctor

int run_doctor(const DoctorOptions& options) { return doctor::report(options); }

}  // namespace sundog::tools
