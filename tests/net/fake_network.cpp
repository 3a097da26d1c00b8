#include "fake_network.h"

#include "base/threads.h"

namespace sundog::test {

void Fabric::hold_messages() {
  const std::lock_guard lock(mutex_);
  is_holding_ = true;
}

void Fabric::release() {
  const std::lock_guard lock(mutex_);
  is_holding_ = false;
  for (const auto& [route, waiting] : messages_) {
    endpoints_[std::get<1>(route)].traffic.finished += waiting.size();
    deliver(route);
  }
}

void Fabric::lose(int pe, Network::Loss loss) {
  const std::lock_guard lock(mutex_);
  lost_.emplace(pe, loss);
}

std::uint64_t Fabric::messages_sent() const {
  const std::lock_guard lock(mutex_);
  std::uint64_t sent = 0;
  for (const auto& [pe, endpoint] : endpoints_) sent += endpoint.traffic.sent;
  return sent;
}

// The mutex is held.
void Fabric::deliver(const Route& route) {
  std::deque<std::string>& messages = messages_[route];
  std::deque<std::weak_ptr<Receive>>& receives = receives_[route];
  for (; !is_holding_ && !messages.empty() && !receives.empty(); receives.pop_front()) {
    const std::shared_ptr<Receive> receive = receives.front().lock();
    if (receive == nullptr) continue;  // it was cancelled
    messages.front().copy(static_cast<char*>(receive->dest), receive->room);
    receive->bytes_sent = messages.front().size();
    messages.pop_front();
  }
}

// A send is done at once, as its bytes are copied.
class FakeNetwork::Transfer final : public Request {
 public:
  Transfer(Fabric& fabric, int pe, std::shared_ptr<Fabric::Receive> state)
      : fabric_(fabric), pe_(pe), state_(std::move(state)) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() override {
    const std::lock_guard lock(fabric_.mutex_);
    state_.reset();
  }

  int pe() const override { return pe_; }
  bool is_done() const override {
    const std::lock_guard lock(fabric_.mutex_);
    return state_->bytes_sent.has_value();
  }
  std::size_t bytes_sent() const override { return state_->bytes_sent.value_or(0); }

 private:
  Fabric& fabric_;
  int pe_;
  std::shared_ptr<Fabric::Receive> state_;
};

void FakeNetwork::introduce(std::vector<std::string> /*addresses*/, Listener& listener) {
  listener_ = &listener;
  progress_ = std::jthread([this](const std::stop_token& stop) {
    const OwnThread mark("network");
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(2)))
      poll();
  });
}

std::unique_ptr<Network::Request> FakeNetwork::send(int pe, std::uint64_t tag, const void* source,
                                                    std::size_t bytes, Where /*where*/) {
  const std::lock_guard lock(fabric_.mutex_);
  fabric_.endpoints_[pe_].watched.insert(pe);
  fabric_.endpoints_[pe_].traffic.sent++;
  if (!fabric_.lost_.contains(pe) && !fabric_.lost_.contains(pe_)) {
    if (!fabric_.is_holding_) fabric_.endpoints_[pe].traffic.finished++;
    fabric_.messages_[{pe_, pe, tag}].emplace_back(static_cast<const char*>(source), bytes);
    fabric_.deliver({pe_, pe, tag});
  }
  return std::make_unique<Transfer>(
      fabric_, pe, std::make_shared<Fabric::Receive>(Fabric::Receive{nullptr, 0, bytes}));
}

std::unique_ptr<Network::Request> FakeNetwork::receive(int pe, std::uint64_t tag, void* dest,
                                                       std::size_t bytes, Where /*where*/) {
  const std::lock_guard lock(fabric_.mutex_);
  fabric_.endpoints_[pe_].watched.insert(pe);
  auto state = std::make_shared<Fabric::Receive>(Fabric::Receive{dest, bytes});
  fabric_.receives_[{pe, pe_, tag}].push_back(state);
  fabric_.deliver({pe, pe_, tag});
  return std::make_unique<Transfer>(fabric_, pe, std::move(state));
}

void FakeNetwork::notify(int pe, std::string_view notice) noexcept {
  const std::lock_guard lock(fabric_.mutex_);
  if (fabric_.lost_.contains(pe) || fabric_.lost_.contains(pe_)) return;
  fabric_.endpoints_[pe].notices.emplace_back(pe_, notice);
}

void FakeNetwork::watch(int pe) {
  const std::lock_guard lock(fabric_.mutex_);
  fabric_.endpoints_[pe_].watched.insert(pe);
}

Network::Traffic FakeNetwork::traffic() {
  const std::lock_guard lock(fabric_.mutex_);
  return fabric_.endpoints_[pe_].traffic;
}

void FakeNetwork::poll() noexcept {
  const std::unique_lock polling(poll_mutex_, std::try_to_lock);
  if (!polling) return;
  std::unique_lock lock(fabric_.mutex_);
  Fabric::Endpoint& own = fabric_.endpoints_[pe_];
  const auto notices = std::exchange(own.notices, {});
  std::map<int, Loss> losses;
  for (const auto& [pe, loss] : fabric_.lost_) {
    if (own.watched.contains(pe) && own.reported.insert(pe).second) losses.emplace(pe, loss);
  }
  lock.unlock();
  for (const auto& [pe, notice] : notices) listener_->on_notice(pe, notice);
  for (const auto& [pe, loss] : losses) listener_->on_loss(pe, loss, "no route to host");
}

}  // namespace sundog::test
