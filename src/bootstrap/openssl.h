// OpenSSL's library, opened at run time. If it were linked, `sundog exec` would preload the
// system's into programs that bring a newer one.
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace sundog::bootstrap {

class OpenSsl {
  // First, as the members below are initialised from these.
  static void* load();
  void* find(const char* name) const;

  void* handle_ = load();

 public:
  // Never unloaded. Throws if it is missing.
  static const OpenSsl& get();

#define SUNDOG_OPENSSL_CALL(name) \
  decltype(::name)* name = reinterpret_cast<decltype(::name)*>(find(#name))
  SUNDOG_OPENSSL_CALL(BIO_get_data);
  SUNDOG_OPENSSL_CALL(BIO_meth_new);
  SUNDOG_OPENSSL_CALL(BIO_meth_set_ctrl);
  SUNDOG_OPENSSL_CALL(BIO_meth_set_read);
  SUNDOG_OPENSSL_CALL(BIO_meth_set_write);
  SUNDOG_OPENSSL_CALL(BIO_new);
  SUNDOG_OPENSSL_CALL(BIO_set_data);
  SUNDOG_OPENSSL_CALL(BIO_set_flags);
  SUNDOG_OPENSSL_CALL(BIO_set_init);
  SUNDOG_OPENSSL_CALL(ERR_clear_error);
  SUNDOG_OPENSSL_CALL(EVP_Q_digest);
  SUNDOG_OPENSSL_CALL(OPENSSL_init_ssl);
  SUNDOG_OPENSSL_CALL(OSSL_LIB_CTX_new);
  SUNDOG_OPENSSL_CALL(SSL_CTX_ctrl);
  SUNDOG_OPENSSL_CALL(SSL_CTX_new_ex);
  SUNDOG_OPENSSL_CALL(SSL_CTX_set_ciphersuites);
  SUNDOG_OPENSSL_CALL(SSL_CTX_set_num_tickets);
  SUNDOG_OPENSSL_CALL(SSL_CTX_set_psk_client_callback);
  SUNDOG_OPENSSL_CALL(SSL_CTX_set_psk_server_callback);
  SUNDOG_OPENSSL_CALL(SSL_do_handshake);
  SUNDOG_OPENSSL_CALL(SSL_free);
  SUNDOG_OPENSSL_CALL(SSL_get_error);
  SUNDOG_OPENSSL_CALL(SSL_get_rbio);
  SUNDOG_OPENSSL_CALL(SSL_is_init_finished);
  SUNDOG_OPENSSL_CALL(SSL_new);
  SUNDOG_OPENSSL_CALL(SSL_read_ex);
  SUNDOG_OPENSSL_CALL(SSL_session_reused);
  SUNDOG_OPENSSL_CALL(SSL_set_accept_state);
  SUNDOG_OPENSSL_CALL(SSL_set_bio);
  SUNDOG_OPENSSL_CALL(SSL_set_connect_state);
  SUNDOG_OPENSSL_CALL(SSL_set_verify);
  SUNDOG_OPENSSL_CALL(SSL_write_ex);
  SUNDOG_OPENSSL_CALL(TLS_method);
#undef SUNDOG_OPENSSL_CALL
};

}  // namespace sundog::bootstrap
