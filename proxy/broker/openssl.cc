#include "proxy/broker/openssl.h"

#include <dlfcn.h>

#include "launcher/base/error.h"
#include "launcher/base/text.h"

namespace agentpen::proxy {

void* find_openssl_function(const char* name) {
  // A look-up in libssl also searches libcrypto, which it depends on.
  static void* const library =
      dlopen(strf("libssl.so.{}", OPENSSL_SHLIB_VERSION).c_str(), RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    const char* problem = dlerror();
    throw Error(strf("the broker cannot load OpenSSL: {}", problem != nullptr ? problem : name),
                "Install OpenSSL's library (libssl3 on Debian and Ubuntu), or use --no-broker.");
  }
  return function;
}

const OpenSsl& openssl() {
  static const OpenSsl functions;
  return functions;
}

}  // namespace agentpen::proxy
