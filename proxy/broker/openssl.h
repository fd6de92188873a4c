// The system's OpenSSL, loaded only by a run that has a broker. Linked in, its relocations would
// cost every launch, and the distribution's fixes would not reach a static copy.
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace agentpen::proxy {

// Throws if the library or the function is missing.
void* find_openssl_function(const char* name);

// Each member has its function's name, so OpenSSL's macros work on this too.
struct OpenSsl {
// NOLINTBEGIN(bugprone-macro-parentheses)
#define AGENTPEN_LOAD(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find_openssl_function(#name))
  AGENTPEN_LOAD(BIO_ctrl_pending);
  AGENTPEN_LOAD(BIO_new);
  AGENTPEN_LOAD(BIO_read);
  AGENTPEN_LOAD(BIO_s_mem);
  AGENTPEN_LOAD(BIO_write);
  AGENTPEN_LOAD(ERR_clear_error);
  AGENTPEN_LOAD(ERR_get_error);
  AGENTPEN_LOAD(ERR_reason_error_string);
  AGENTPEN_LOAD(OPENSSL_init_ssl);
  AGENTPEN_LOAD(SSL_CTX_ctrl);
  AGENTPEN_LOAD(SSL_CTX_free);
  AGENTPEN_LOAD(SSL_CTX_load_verify_locations);
  AGENTPEN_LOAD(SSL_CTX_new);
  AGENTPEN_LOAD(SSL_CTX_set_options);
  AGENTPEN_LOAD(SSL_CTX_set_verify);
  AGENTPEN_LOAD(SSL_ctrl);
  AGENTPEN_LOAD(SSL_do_handshake);
  AGENTPEN_LOAD(SSL_free);
  AGENTPEN_LOAD(SSL_get0_param);
  AGENTPEN_LOAD(SSL_get_error);
  AGENTPEN_LOAD(SSL_get_rbio);
  AGENTPEN_LOAD(SSL_get_shutdown);
  AGENTPEN_LOAD(SSL_get_verify_result);
  AGENTPEN_LOAD(SSL_get_wbio);
  AGENTPEN_LOAD(SSL_new);
  AGENTPEN_LOAD(SSL_read);
  AGENTPEN_LOAD(SSL_set1_host);
  AGENTPEN_LOAD(SSL_set_bio);
  AGENTPEN_LOAD(SSL_set_connect_state);
  AGENTPEN_LOAD(SSL_set_hostflags);
  AGENTPEN_LOAD(SSL_write);
  AGENTPEN_LOAD(TLS_client_method);
  AGENTPEN_LOAD(X509_VERIFY_PARAM_set1_ip_asc);
  AGENTPEN_LOAD(X509_verify_cert_error_string);
#undef AGENTPEN_LOAD
  // NOLINTEND(bugprone-macro-parentheses)
};

// The first call loads the library, or throws. It must come before the supervisor confines itself.
const OpenSsl& openssl();

}  // namespace agentpen::proxy
