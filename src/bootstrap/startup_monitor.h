#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "bootstrap/session.h"

namespace sundog::bootstrap {

// A PE's connection to the rendezvous, which stays open until the PEs can watch each other. If one
// closes before its PE has finished, the server tells all the others, so none waits for a dead PE.
class StartupMonitor {
 public:
  StartupMonitor() = default;
  // `unread` is what has arrived since the server's reply.
  explicit StartupMonitor(Session connection, std::string unread = {}, const char* noun = "PE");
  StartupMonitor(StartupMonitor&&) = default;
  StartupMonitor& operator=(StartupMonitor&&) = default;
  ~StartupMonitor() { give_up("look for a message from it"); }

  // Names a PE of the server's process. If the server hangs up, that PE has died.
  void set_server_rank(int rank) { server_rank_ = rank; }

  // Throws if another PE has died or given up, or does so within `patience`.
  void check(std::chrono::milliseconds patience = {});

  // Either closes the connection, and after that neither does anything.
  void finish() noexcept;
  void give_up(std::string_view reason) noexcept;

 private:
  void close_with(std::string_view notice) noexcept;

  Session connection_;
  std::string unread_;
  const char* noun_ = "PE";
  std::optional<int> server_rank_;
};

}  // namespace sundog::bootstrap
