#include "bootstrap/session.h"

#include <array>

namespace sundog::bootstrap {

Transfer Session::send_all(std::string_view& bytes, Deadline deadline) {
  if (!tls) return bootstrap::send_all(socket.get(), bytes, deadline);
  // Only a client sends first, and a server says nothing before it has a request.
  for (std::string nothing; !tls->is_established();) {
    const Transfer outcome = receive_and_decrypt(nothing, deadline);
    if (outcome != Transfer::kDone) return outcome;
  }
  tls->encrypt(std::exchange(bytes, {}));
  return flush(deadline);
}

Transfer Session::receive_some(std::string& bytes, Deadline deadline, Descriptor* enclosed) {
  if (!tls) return bootstrap::receive_some(socket.get(), bytes, deadline, enclosed);
  Transfer outcome = Transfer::kDone;
  for (const std::size_t before = bytes.size();
       outcome == Transfer::kDone && bytes.size() == before;) {
    outcome = receive_and_decrypt(bytes, deadline);
  }
  return outcome;
}

Transfer Session::flush(Deadline deadline) {
  std::string_view unsent = tls->output();
  const std::size_t all = unsent.size();
  const Transfer outcome = bootstrap::send_all(socket.get(), unsent, deadline);
  tls->remove_output(all - unsent.size());
  return outcome;
}

// It leaves nothing whole inside OpenSSL, so a poll of the socket tells whether there is more.
Transfer Session::receive_and_decrypt(std::string& bytes, Deadline deadline) {
  std::string received;
  Transfer outcome = tls->is_established() ? Transfer::kDone : flush(deadline);
  if (outcome == Transfer::kDone)
    outcome = bootstrap::receive_some(socket.get(), received, deadline);
  std::array<char, 8192> plain;
  std::string_view input = received;
  for (bool has_more = outcome == Transfer::kDone; has_more;) {
    const std::optional<std::size_t> filled = tls->decrypt(input, plain);
    is_foreign |= !filled;
    if (is_foreign) return Transfer::kHungUp;
    bytes.append(plain.data(), *filled);
    has_more = filled == plain.size();
  }
  return outcome;
}

}  // namespace sundog::bootstrap
