#pragma once

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/error.h"
#include "bootstrap/listener.h"
#include "support/jobs.h"

namespace sundog::bootstrap {

// For waits that are meant to end early. Only a failing test sits it out.
constexpr std::chrono::seconds kAmple(60);

// Matches a function that throws an Error with this cause, and with `text` in its message.
inline auto FailsWith(Cause cause, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::cause, cause),
                     testing::Property(&Error::what, testing::HasSubstr(text))));
}

// A forked copy of the test that runs `body`. Its status is 0 if that returns true.
class Child {
 public:
  explicit Child(const std::function<bool()>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { kill(); }

  pid_t pid() const { return pid_; }
  bool succeeds();
  void kill();

 private:
  pid_t pid_;
};

using test::eventually;

// The entries of a folder of /proc/self: "fd" counts descriptors, and "task" threads.
int count_own(const std::string& folder);

void limit_open_files(rlim_t soft, rlim_t hard);

// For a child of a test that runs as root.
void become_nobody();

// A connection to `address` on which `bytes` have been sent, whatever they are.
Descriptor connect_raw(const Address& address, std::string_view bytes = {});

// `words`, in an environment cleared of any launcher that the tests themselves run under.
test::Command unlaunched(std::vector<std::string> words);

}  // namespace sundog::bootstrap
