#include "proxy/broker/link.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <cerrno>

#include "launcher/base/error.h"
#include "proxy/address.h"

namespace agentpen::proxy {
namespace {

// A binary built on one distribution runs on others, so OpenSSL's built-in path will not do.
constexpr std::array kSystemBundles = {
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Arch, NixOS
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
    "/etc/ssl/ca-bundle.pem",                             // SUSE
    "/etc/ssl/cert.pem",
};

std::string openssl_problem() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_GET_LIB(code) == ERR_LIB_SYS) return errno_text(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "an unknown TLS error";
}

}  // namespace

Trust::Trust(const Strings& ca_files) : context_(nullptr, SSL_CTX_free) {
  // A configuration file could name modules to load, which are not built for this copy of OpenSSL.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr);
  context_.reset(SSL_CTX_new(TLS_client_method()));
  if (!context_ || SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION) != 1) {
    throw Error("cannot set up TLS for the broker: " + openssl_problem());
  }
  SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_options(context_.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context_.get(), SSL_MODE_RELEASE_BUFFERS);
  for (const std::string& file : ca_files) {
    if (SSL_CTX_load_verify_locations(context_.get(), file.c_str(), nullptr) != 1) {
      throw Error(
          strf("the broker cannot load certificates from {}: {}", escape(file), openssl_problem()),
          "Correct or unset the variable that names this file.");
    }
  }
}

SSL* Trust::new_session(const std::string& host) {
  // Parsing the system's bundle takes far longer than a launch, so it waits for the first request.
  for (const char* bundle : kSystemBundles) {
    if (has_system_store_) break;
    has_system_store_ = SSL_CTX_load_verify_locations(context_.get(), bundle, nullptr) == 1;
  }
  ERR_clear_error();
  std::unique_ptr<SSL, void (*)(SSL*)> session(SSL_new(context_.get()), SSL_free);
  if (!session) return nullptr;
  SSL* ssl = session.get();
  SSL_set_connect_state(ssl);
  SSL_set_bio(ssl, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool named = Address::parse(host)
                         ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host.c_str()) == 1
                         : SSL_set1_host(ssl, host.c_str()) == 1 &&
                               SSL_set_tlsext_host_name(ssl, host.c_str()) == 1;
  return named && SSL_get_rbio(ssl) != nullptr && SSL_get_wbio(ssl) != nullptr ? session.release()
                                                                               : nullptr;
}

Link::Link(Loop& loop, Fd fd)
    : loop_(loop), socket_(loop, std::move(fd)), session_(nullptr, SSL_free) {}

Task<std::string> Link::start_tls(Trust& trust, std::string host) {
  session_.reset(trust.new_session(host));
  if (!session_) co_return openssl_problem();
  for (;;) {
    const int state = SSL_get_error(session_.get(), SSL_do_handshake(session_.get()));
    if (state != SSL_ERROR_NONE && state != SSL_ERROR_WANT_READ) break;
    int result = co_await send_records();
    if (result < 0) co_return errno_text(-result);
    if (state == SSL_ERROR_NONE) co_return std::string();
    result = co_await receive_records();
    if (result <= 0) co_return errno_text(result == 0 ? ECONNRESET : -result);
  }
  std::string problem = openssl_problem();
  if (const long verified = SSL_get_verify_result(session_.get()); verified != X509_V_OK) {
    problem = strf("its certificate is not trusted: {}", X509_verify_cert_error_string(verified));
  }
  co_return problem;
}

// Only the sending coroutine calls this. A reply that receiving calls for, such as a key update,
// waits in the buffer for the next send.
Task<int> Link::send_records() {
  BIO* output = SSL_get_wbio(session_.get());
  std::string records(BIO_ctrl_pending(output), '\0');
  BIO_read(output, records.data(), static_cast<int>(records.size()));
  co_return co_await socket_.send(records);
}

Task<int> Link::receive_records() {
  std::string records;
  const int size = co_await socket_.receive(records);
  if (size > 0 && BIO_write(SSL_get_rbio(session_.get()), records.data(), size) != size)
    co_return -ENOMEM;
  co_return size;
}

Task<int> Link::send(std::string_view bytes) {
  if (!session_ || bytes.empty()) co_return co_await socket_.send(bytes);
  if (SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())) <= 0) {
    ERR_clear_error();
    co_return -EPROTO;
  }
  co_return co_await send_records();
}

int Link::decrypt(std::string& bytes) {
  const Buffer buffer(loop_);
  int total = 0;
  int size = 0;
  while ((size = SSL_read(session_.get(), buffer.data(), Buffer::kSize)) > 0) {
    bytes.append(buffer.data(), size);
    total += size;
  }
  const int state = SSL_get_error(session_.get(), size);
  ERR_clear_error();
  if (total > 0 || state == SSL_ERROR_ZERO_RETURN) return total;
  return state == SSL_ERROR_WANT_READ ? -EAGAIN : -EPROTO;
}

Task<int> Link::receive(std::string& bytes) {
  if (!session_) co_return co_await socket_.receive(bytes);
  int result = decrypt(bytes);
  while (result == -EAGAIN) {
    result = co_await receive_records();
    if (result > 0) result = decrypt(bytes);
  }
  co_return result;
}

bool Link::is_quiet() const {
  char byte = 0;
  return recv(socket_.fd(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN &&
         (!session_ || SSL_get_shutdown(session_.get()) == 0);
}

}  // namespace agentpen::proxy
