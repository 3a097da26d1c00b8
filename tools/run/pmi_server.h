#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/blocks.h"
#include "base/descriptor.h"
#include "process/supervisor.h"

namespace sundog::tools {

// Serves PMI-1, the text protocol through which Sundog's and MPICH's processes find each other:
// a table of keys and values, a barrier, and abort. It never blocks.
//
// One extension saves Sundog a barrier: a `get` of a key that begins with "sundog" waits until the
// key has been put, or PE 0 has exited. Every other PE must get each such key that PE 0 puts, so
// one that exits without doing so ends the job, which would otherwise wait for it.
class PmiServer {
 public:
  PmiServer(const Blocks& blocks, std::string job_name, std::function<void(Verdict)> end_job);

  // Opens the connection of `pe`, and returns the PE's end.
  Descriptor connect(int pe);

  // Readable when serve() has work.
  int fd() const { return epoll_.get(); }
  void serve();

  void note_exit(int pe);

 private:
  struct Client {
    Descriptor socket;
    std::string unread;
    int start_ups = 0;  // how many of Sundog's keys it has put or asked for
  };

  void receive(int pe);
  void handle(int pe, std::string_view request);
  void reply(int pe, std::string line);
  void reject(int pe, std::string_view offence);
  void disconnect(int pe);
  void put(int pe, const std::string& key, std::string_view value);
  void get(int pe, const std::string& key);
  void abort(int pe, std::string_view code);
  void check_barrier();
  void check_start_up();

  std::string job_name_;
  std::function<void(Verdict)> end_job_;
  Descriptor epoll_;
  std::vector<Client> clients_;
  std::map<std::string, std::string> values_;
  std::map<std::string, std::vector<int>> awaited_;  // who waits for each absent key
  std::vector<int> in_barrier_;
  std::vector<int> exited_;
};

}  // namespace sundog::tools
