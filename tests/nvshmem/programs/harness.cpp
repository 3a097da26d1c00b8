#include "harness.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

namespace checks {
namespace {

std::vector<std::string> contexts;

}  // namespace

Context::Context(std::string description) { contexts.push_back(std::move(description)); }

Context::~Context() { contexts.pop_back(); }

void fail(const std::string& message) {
  std::string report = text("FAILED on PE ", me(), " of ", pes(), ": ", message, "\n");
  for (const std::string& context : contexts) report += text("  in ", context, "\n");
  std::fputs(report.c_str(), stderr);
  std::_Exit(3);  // unlike Sundog's own status for an error; the launcher ends the other PEs
}

void run_cases(const Cases& cases, int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    const auto found = cases.find(argv[i]);
    if (found == cases.end()) fail(text("there is no case called ", argv[i]));
    const Context context(text("case ", argv[i]));
    found->second();
    std::printf("passed %s\n", argv[i]);
    std::fflush(stdout);  // so that the case after the last one passed is the one that hung
  }
}

}  // namespace checks
