#include "run/pmi_server.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>

namespace sundog::tools {
namespace {

constexpr std::size_t kLongestRequest = 4096;

// The value in "... name=value ...", or nothing.
std::string field(std::string_view request, std::string_view name) {
  const std::string prefix = fmt::format("{}=", name);
  for (const std::string& word : split(request, ' ')) {
    if (word.starts_with(prefix)) return word.substr(prefix.size());
  }
  return "";
}

bool is_sundogs(std::string_view key) { return key.starts_with("sundog"); }

bool contains(const std::vector<int>& pes, int pe) {
  return std::ranges::find(pes, pe) != pes.end();
}

// Runs of nodes, each as its first node, its length and the PEs on each of them.
std::string process_mapping(const Blocks& blocks) {
  const int larger = blocks.larger_ones();
  const std::string first = larger > 0 ? fmt::format("(0,{},{}),", larger, blocks.size_of(0)) : "";
  return fmt::format("(vector,{}({},{},{}))", first, larger, blocks.nodes - larger,
                     blocks.size_of(larger));
}

}  // namespace

PmiServer::PmiServer(const Blocks& blocks, std::string job_name,
                     std::function<void(Verdict)> end_job)
    : job_name_(std::move(job_name)),
      end_job_(std::move(end_job)),
      epoll_(check_errno(epoll_create1(EPOLL_CLOEXEC), "create an epoll instance")),
      clients_(blocks.pes) {
  values_["PMI_process_mapping"] = process_mapping(blocks);
}

Descriptor PmiServer::connect(int pe) {
  std::array<int, 2> ends{};
  check_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()),
              "create a socket pair");
  clients_[pe].socket = Descriptor(ends[0]);
  Descriptor far_end(ends[1]);
  epoll_event event{EPOLLIN, {.u32 = static_cast<std::uint32_t>(pe)}};
  check_errno(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, ends[0], &event), "watch a socket");
  return far_end;
}

void PmiServer::serve() {
  std::array<epoll_event, 64> events{};
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    receive(static_cast<int>(event.data.u32));
  }
}

void PmiServer::note_exit(int pe) {
  receive(pe);  // its last words may be a put or an abort
  exited_.push_back(pe);
  check_barrier();
  check_start_up();
  if (pe != 0) return;
  for (const auto& [key, waiters] : std::exchange(awaited_, {})) {
    for (const int waiter : waiters) get(waiter, key);
  }
}

void PmiServer::receive(int pe) {
  Client& client = clients_[pe];
  if (!client.socket) return;
  std::array<char, kLongestRequest> buffer{};
  const ssize_t size = recv(client.socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) return;
  if (size <= 0) return disconnect(pe);

  Words requests = split(client.unread.append(buffer.data(), size), '\n');
  client.unread = std::move(requests.back());
  requests.pop_back();
  for (const std::string& request : requests) handle(pe, request);
  if (client.unread.size() > kLongestRequest) reject(pe, "sent a PMI request with no end");
}

void PmiServer::handle(int pe, std::string_view request) {
  const std::string command = field(request, "cmd");
  const std::string key = field(request, "key");
  if (is_sundogs(key)) {
    clients_[pe].start_ups++;
    check_start_up();
  }
  if (command == "init") {
    const int code = field(request, "pmi_version") == "1" ? 0 : -1;
    reply(pe, fmt::format("cmd=response_to_init pmi_version=1 pmi_subversion=1 rc={}", code));
  } else if (command == "get_maxes") {
    reply(pe, "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024");
  } else if (command == "get_appnum") {
    reply(pe, "cmd=appnum appnum=0");
  } else if (command == "get_universe_size") {
    reply(pe, fmt::format("cmd=universe_size size={}", clients_.size()));
  } else if (command == "get_my_kvsname") {
    reply(pe, fmt::format("cmd=my_kvsname kvsname={}", job_name_));
  } else if (command == "put") {
    put(pe, key, field(request, "value"));
  } else if (command == "get") {
    get(pe, key);
  } else if (command == "barrier_in") {
    in_barrier_.push_back(pe);
    check_barrier();
  } else if (command == "finalize") {
    reply(pe, "cmd=finalize_ack");
  } else if (command == "abort") {
    abort(pe, field(request, "exitcode"));
  } else {
    reject(pe, fmt::format("sent the PMI request {}, which `sundog run` does not serve; start the "
                           "program with its MPI's own launcher, under `sundog exec`",
                           quote(request.substr(0, 60))));
  }
}

void PmiServer::reply(int pe, std::string line) {
  line += '\n';
  const ssize_t sent =
      send(clients_[pe].socket.get(), line.data(), line.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  // Any other error means that the PE has gone, and its exit tells the story.
  if (sent < 0 ? errno == EAGAIN : sent < std::ssize(line)) {
    reject(pe, "sends PMI requests without reading the replies");
  }
}

void PmiServer::reject(int pe, std::string_view offence) {
  end_job_({1, fmt::format("PE {} {}", pe, offence)});
  disconnect(pe);
}

void PmiServer::disconnect(int pe) {
  // Closing is not enough while a PE that has yet to exec holds a copy.
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, clients_[pe].socket.get(), nullptr);
  clients_[pe].socket = {};
}

void PmiServer::put(int pe, const std::string& key, std::string_view value) {
  values_[key] = value;
  reply(pe, "cmd=put_result rc=0 msg=success");
  if (const auto waiters = awaited_.extract(key)) {
    for (const int waiter : waiters.mapped()) get(waiter, key);
  }
}

void PmiServer::get(int pe, const std::string& key) {
  if (const auto found = values_.find(key); found != values_.end()) {
    reply(pe, fmt::format("cmd=get_result rc=0 msg=success value={}", found->second));
  } else if (!is_sundogs(key)) {
    reply(pe, "cmd=get_result rc=-1 msg=key_not_found value=unknown");
  } else if (contains(exited_, 0)) {
    reply(pe, "cmd=get_result rc=-1 msg=rank_0_has_exited value=unknown");
  } else {
    awaited_[key].push_back(pe);
  }
}

void PmiServer::abort(int pe, std::string_view code) {
  int number = 1;
  std::from_chars(code.data(), code.data() + code.size(), number);
  if (number == 0) return end_job_({});
  // An exit status has eight bits, and a failure must not wrap round to success.
  end_job_(
      {std::max(number & 0xff, 1), fmt::format("PE {} aborted the job with code {}", pe, number)});
}

void PmiServer::check_barrier() {
  if (in_barrier_.size() == clients_.size()) {
    for (const int pe : std::exchange(in_barrier_, {})) reply(pe, "cmd=barrier_out");
  }
  if (in_barrier_.empty()) return;
  for (const int pe : exited_) {
    if (contains(in_barrier_, pe)) continue;
    return end_job_({1, fmt::format("PE {} exited while PE {} waits for it in a PMI barrier; every "
                                    "PE must start up and shut down MPI",
                                    pe, in_barrier_[0])});
  }
}

void PmiServer::check_start_up() {
  for (const int pe : exited_) {
    if (clients_[pe].start_ups >= clients_[0].start_ups) continue;
    return end_job_({1, fmt::format("PE {} exited while the others wait for it to start up; every "
                                    "PE must call nvshmem_init or shmem_init",
                                    pe)});
  }
}

}  // namespace sundog::tools
