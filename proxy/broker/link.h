// The broker's connection to its upstream: verified TLS from OpenSSL, carried by the loop.
#pragma once

#include <memory>
#include <string>

#include "launcher/base/text.h"
#include "proxy/io/socket.h"

struct ssl_ctx_st;
struct ssl_st;

namespace agentpen::proxy {

// The certificate authorities to trust. Making one is what loads OpenSSL.
class Trust {
 public:
  // The system's store, and `ca_files`. Throws if one of those holds no certificate.
  explicit Trust(const Strings& ca_files);

  // A client session that accepts only a certificate for `host`. Null on failure.
  ssl_st* new_session(const std::string& host);

 private:
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
  bool has_system_store_ = false;
};

// One coroutine may receive while another sends. Results are as Socket's.
class Link {
 public:
  Link(Loop& loop, Fd fd);

  Socket& socket() { return socket_; }
  // Gives what went wrong, or an empty string. Without this call the link is plain TCP.
  Task<std::string> start_tls(Trust& trust, std::string host);
  Task<int> send(std::string_view bytes);
  Task<int> receive(std::string& bytes);
  // Whether the upstream has neither closed it nor said anything unasked.
  bool is_quiet() const;

 private:
  Task<int> send_records();
  Task<int> receive_records();
  int decrypt(std::string& bytes);

  Loop& loop_;
  Socket socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> session_;
};

}  // namespace agentpen::proxy
