#include "bootstrap/tls.h"

#include <array>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "bootstrap/openssl.h"

namespace sundog::bootstrap {
namespace {

const OpenSsl& lib() { return OpenSsl::get(); }

void require_openssl(bool has_worked) {
  if (has_worked) return;
  fail(Cause::kSystem, "OpenSSL cannot set up TLS 1.3; see that its default provider is installed");
}

}  // namespace

// What OpenSSL's callbacks see of a connection, as its BIO's data.
struct TlsBuffers {
  std::array<unsigned char, 32> key{};
  std::string_view input;
  std::string output;

  static TlsBuffers& of(BIO* bio) { return *static_cast<TlsBuffers*>(lib().BIO_get_data(bio)); }
};

namespace {

unsigned give_key(SSL* ssl, unsigned char* key, unsigned room) {
  const auto& own = TlsBuffers::of(lib().SSL_get_rbio(ssl)).key;
  if (room < own.size()) return 0;
  std::memcpy(key, own.data(), own.size());
  return own.size();
}

BIO_METHOD* make_bio_method() {
  BIO_METHOD* method = lib().BIO_meth_new(BIO_TYPE_SOURCE_SINK, "sundog");
  require_openssl(method != nullptr);
  lib().BIO_meth_set_read(method, [](BIO* bio, char* to, int room) {
    std::string_view& input = TlsBuffers::of(bio).input;
    const std::size_t bytes = input.copy(to, room);
    input.remove_prefix(bytes);
    lib().BIO_set_flags(bio, BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY);
    return bytes != 0 ? static_cast<int>(bytes) : -1;
  });
  lib().BIO_meth_set_write(method, [](BIO* bio, const char* from, int bytes) {
    TlsBuffers::of(bio).output.append(from, bytes);
    return bytes;
  });
  lib().BIO_meth_set_ctrl(method, [](BIO* /*bio*/, int command, long /*number*/, void* /*data*/) {
    return command == BIO_CTRL_FLUSH ? 1L : 0L;
  });
  return method;
}

// Never freed, since a job may finalize in an exit handler. A library context of our own also
// outlives the clean-up of a program that uses OpenSSL itself.
struct Shared {
  Shared() {
    require_openssl(lib().OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1);
    library = lib().OSSL_LIB_CTX_new();
    context = lib().SSL_CTX_new_ex(library, nullptr, lib().TLS_method());
    require_openssl(
        context != nullptr &&
        lib().SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_3_VERSION, nullptr) == 1 &&
        lib().SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") == 1);
    // Left to itself it may take a curve whose handshake is ten times as slow.
    std::string group = "X25519";
    require_openssl(lib().SSL_CTX_ctrl(context, SSL_CTRL_SET_GROUPS_LIST, 0, group.data()) == 1);
    // A server then says nothing after the handshake, and no session can be resumed.
    lib().SSL_CTX_set_num_tickets(context, 0);
    lib().SSL_CTX_set_psk_client_callback(
        context, [](SSL* ssl, const char* /*hint*/, char* identity, unsigned /*length*/,
                    unsigned char* key, unsigned room) {
          std::memcpy(identity, "sundog", sizeof "sundog");
          return give_key(ssl, key, room);
        });
    lib().SSL_CTX_set_psk_server_callback(
        context, [](SSL* ssl, const char* /*identity*/, unsigned char* key, unsigned room) {
          return give_key(ssl, key, room);
        });
    bio_method = make_bio_method();
  }

  OSSL_LIB_CTX* library;
  SSL_CTX* context;
  BIO_METHOD* bio_method;
};

}  // namespace

struct Tls::State : TlsBuffers {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (ssl != nullptr) lib().SSL_free(ssl);
  }

  SSL* ssl = nullptr;
  bool is_server = false;
  std::size_t sent = 0;  // of the output
};

Tls::Tls(Role role, std::string_view key) : state_(std::make_unique<State>()) {
  static const Shared shared;
  require_openssl(lib().EVP_Q_digest(shared.library, "SHA256", nullptr, key.data(), key.size(),
                                     state_->key.data(), nullptr) == 1);
  SSL* const ssl = state_->ssl = lib().SSL_new(shared.context);
  BIO* const bio = ssl != nullptr ? lib().BIO_new(shared.bio_method) : nullptr;
  require_openssl(bio != nullptr);
  lib().BIO_set_data(bio, static_cast<TlsBuffers*>(state_.get()));
  lib().BIO_set_init(bio, 1);
  lib().SSL_set_bio(ssl, bio, bio);
  state_->is_server = role == Role::kServer;
  // No certificate is trusted, so a server cannot offer one in place of the key.
  if (!state_->is_server) lib().SSL_set_verify(ssl, SSL_VERIFY_PEER, nullptr);
  (state_->is_server ? lib().SSL_set_accept_state : lib().SSL_set_connect_state)(ssl);
  lib().SSL_do_handshake(ssl);  // for a client's first message
}

Tls::Tls(Tls&& other) noexcept = default;
Tls& Tls::operator=(Tls&& other) noexcept = default;
Tls::~Tls() = default;

bool Tls::has_seen_key() const { return lib().SSL_session_reused(state_->ssl) == 1; }

bool Tls::is_established() const {
  return lib().SSL_is_init_finished(state_->ssl) == 1 && has_seen_key();
}

// OpenSSL keeps its errors for each thread, where ours and the program's must not mix.
std::optional<std::size_t> Tls::decrypt(std::string_view& input, std::span<char> plain) {
  lib().ERR_clear_error();
  state_->input = input;
  std::size_t filled = 0;
  std::size_t bytes = 0;
  while (filled < plain.size() &&
         lib().SSL_read_ex(state_->ssl, &plain[filled], plain.size() - filled, &bytes) == 1) {
    filled += bytes;
  }
  input = std::exchange(state_->input, {});
  if (filled == plain.size() || lib().SSL_get_error(state_->ssl, 0) == SSL_ERROR_WANT_READ) {
    return filled;
  }
  lib().ERR_clear_error();
  return std::nullopt;
}

void Tls::encrypt(std::string_view plain) {
  std::size_t bytes = 0;
  if (!plain.empty()) lib().SSL_write_ex(state_->ssl, plain.data(), plain.size(), &bytes);
}

std::string_view Tls::output() const {
  if (state_->is_server && !has_seen_key()) return {};
  return std::string_view(state_->output).substr(state_->sent);
}

void Tls::remove_output(std::size_t bytes) {
  state_->sent += bytes;
  if (state_->sent < state_->output.size()) return;
  state_->output.clear();
  state_->sent = 0;
}

}  // namespace sundog::bootstrap
