#include "proxy/broker/link.h"

#include <array>
#include <cerrno>

#include "launcher/base/error.h"
#include "proxy/address.h"
#include "proxy/broker/openssl.h"

namespace agentpen::proxy {
namespace {

// Where distributions keep the system's authorities.
constexpr std::array kSystemBundles = {
    "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Arch, NixOS
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora
    "/etc/ssl/ca-bundle.pem",                             // SUSE
    "/etc/ssl/cert.pem",
};

std::string openssl_problem() {
  const unsigned long code = openssl().ERR_get_error();
  openssl().ERR_clear_error();
  if (ERR_GET_LIB(code) == ERR_LIB_SYS) return errno_text(ERR_GET_REASON(code));
  const char* reason = openssl().ERR_reason_error_string(code);
  return reason != nullptr ? reason : "an unknown TLS error";
}

}  // namespace

Trust::Trust(const Strings& ca_files) : context_(nullptr, openssl().SSL_CTX_free) {
  openssl().OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
  context_.reset(openssl().SSL_CTX_new(openssl().TLS_client_method()));
  if (!context_ || openssl().SSL_CTX_set_min_proto_version(context_.get(), TLS1_2_VERSION) != 1) {
    throw Error("cannot set up TLS for the broker: " + openssl_problem());
  }
  openssl().SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  openssl().SSL_CTX_set_options(context_.get(), SSL_OP_NO_RENEGOTIATION);
  openssl().SSL_CTX_set_mode(context_.get(), SSL_MODE_RELEASE_BUFFERS);
  for (const std::string& file : ca_files) {
    if (openssl().SSL_CTX_load_verify_locations(context_.get(), file.c_str(), nullptr) != 1) {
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
    has_system_store_ =
        openssl().SSL_CTX_load_verify_locations(context_.get(), bundle, nullptr) == 1;
  }
  openssl().ERR_clear_error();
  std::unique_ptr<SSL, void (*)(SSL*)> session(openssl().SSL_new(context_.get()),
                                               openssl().SSL_free);
  if (!session) return nullptr;
  SSL* ssl = session.get();
  openssl().SSL_set_connect_state(ssl);
  openssl().SSL_set_bio(ssl, openssl().BIO_new(openssl().BIO_s_mem()),
                        openssl().BIO_new(openssl().BIO_s_mem()));
  openssl().SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool named = Address::parse(host)
                         ? openssl().X509_VERIFY_PARAM_set1_ip_asc(openssl().SSL_get0_param(ssl),
                                                                   host.c_str()) == 1
                         : openssl().SSL_set1_host(ssl, host.c_str()) == 1 &&
                               openssl().SSL_set_tlsext_host_name(ssl, host.c_str()) == 1;
  return named && openssl().SSL_get_rbio(ssl) != nullptr && openssl().SSL_get_wbio(ssl) != nullptr
             ? session.release()
             : nullptr;
}

Link::Link(Loop& loop, Fd fd)
    : loop_(loop),
      socket_(loop, std::move(fd)),
      session_(nullptr, [](SSL* ssl) { openssl().SSL_free(ssl); }) {}

Task<std::string> Link::start_tls(Trust& trust, std::string host) {
  session_.reset(trust.new_session(host));
  if (!session_) co_return openssl_problem();
  for (;;) {
    const int state =
        openssl().SSL_get_error(session_.get(), openssl().SSL_do_handshake(session_.get()));
    if (state != SSL_ERROR_NONE && state != SSL_ERROR_WANT_READ) break;
    int result = co_await send_records();
    if (result < 0) co_return errno_text(-result);
    if (state == SSL_ERROR_NONE) co_return std::string();
    result = co_await receive_records();
    if (result <= 0) co_return errno_text(result == 0 ? ECONNRESET : -result);
  }
  std::string problem = openssl_problem();
  if (const long verified = openssl().SSL_get_verify_result(session_.get());
      verified != X509_V_OK) {
    problem = strf("its certificate is not trusted: {}",
                   openssl().X509_verify_cert_error_string(verified));
  }
  co_return problem;
}

// Only the sending coroutine calls this. A reply that receiving calls for, such as a key update,
// waits in the buffer for the next send.
Task<int> Link::send_records() {
  BIO* output = openssl().SSL_get_wbio(session_.get());
  std::string records(openssl().BIO_ctrl_pending(output), '\0');
  openssl().BIO_read(output, records.data(), static_cast<int>(records.size()));
  co_return co_await socket_.send(records);
}

Task<int> Link::receive_records() {
  std::string records;
  const int size = co_await socket_.receive(records);
  if (size > 0 &&
      openssl().BIO_write(openssl().SSL_get_rbio(session_.get()), records.data(), size) != size)
    co_return -ENOMEM;
  co_return size;
}

Task<int> Link::send(std::string_view bytes) {
  if (!session_ || bytes.empty()) co_return co_await socket_.send(bytes);
  if (openssl().SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size())) <= 0) {
    openssl().ERR_clear_error();
    co_return -EPROTO;
  }
  co_return co_await send_records();
}

int Link::decrypt(std::string& bytes) {
  const Buffer buffer(loop_);
  int total = 0;
  int size = 0;
  while ((size = openssl().SSL_read(session_.get(), buffer.data(), Buffer::kSize)) > 0) {
    bytes.append(buffer.data(), size);
    total += size;
  }
  const int state = openssl().SSL_get_error(session_.get(), size);
  openssl().ERR_clear_error();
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
         (!session_ || openssl().SSL_get_shutdown(session_.get()) == 0);
}

}  // namespace agentpen::proxy
