#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "common/shell.h"

namespace sundog::tools::doctor {

enum class Status { kSkip, kOk, kWarn, kFail };

// What one check has to say, a line at a time. Its status is that of its worst line.
struct Finding {
  Status status = Status::kSkip;
  Words found;
  Words fix;

  Finding& note(std::string fact) { return add(Status::kSkip, std::move(fact), ""); }
  Finding& ok(std::string fact) { return add(Status::kOk, std::move(fact), ""); }
  Finding& warn(std::string fact, std::string remedy) {
    return add(Status::kWarn, std::move(fact), std::move(remedy));
  }
  Finding& fail(std::string fact, std::string remedy) {
    return add(Status::kFail, std::move(fact), std::move(remedy));
  }

  Finding& add(Status level, std::string fact, std::string remedy) {
    status = std::max(status, level);
    found.push_back(std::move(fact));
    if (!remedy.empty() && std::ranges::count(fix, remedy) == 0) fix.push_back(std::move(remedy));
    return *this;
  }

  Finding& add(const Finding& other) {
    status = std::max(status, other.status);
    append(found, other.found);
    append(fix, other.fix);
    return *this;
  }
};

inline Finding skipped(std::string reason) { return Finding().note(std::move(reason)); }

}  // namespace sundog::tools::doctor
