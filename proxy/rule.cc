#include "proxy/rule.h"

#include <algorithm>
#include <array>

#include "launcher/base/error.h"
#include "launcher/base/text.h"
#include "proxy/url.h"
#include "proxy/wire/name.h"

namespace agentpen::proxy {
namespace {

// Domains under which anyone can get a name, and so receive whatever a pen sends.
constexpr std::array kSharedSuffixes = std::to_array<std::string_view>({
    "amazonaws.com",
    "appspot.com",
    "azureedge.net",
    "azurewebsites.net",
    "blogspot.com",
    "cloudfront.net",
    "core.windows.net",
    "cloudfunctions.net",
    "deno.dev",
    "duckdns.org",
    "firebaseapp.com",
    "fly.dev",
    "github.dev",
    "github.io",
    "gitlab.io",
    "googleapis.com",
    "herokuapp.com",
    "hf.space",
    "netlify.app",
    "ngrok-free.app",
    "ngrok.app",
    "ngrok.io",
    "nip.io",
    "onrender.com",
    "pages.dev",
    "r2.dev",
    "readthedocs.io",
    "replit.app",
    "run.app",
    "sslip.io",
    "supabase.co",
    "trycloudflare.com",
    "vercel.app",
    "web.app",
    "workers.dev",
    "s3.amazonaws.com",
    "blob.core.windows.net",
    "storage.googleapis.com",
});

// "com", and the likes of "co.uk" and "com.au".
bool is_registry_suffix(std::string_view host) {
  constexpr std::array kKinds = std::to_array<std::string_view>(
      {"ac", "co", "com", "edu", "go", "gov", "ne", "net", "or", "org"});
  const std::size_t dot = host.find('.');
  if (dot == host.npos) return true;
  return host.size() - dot == 3 &&
         std::find(kKinds.begin(), kKinds.end(), host.substr(0, dot)) != kKinds.end();
}

[[noreturn]] void refuse_rule(std::string_view text, std::string_view why, std::string remedy) {
  // A pasted URL may hold a password.
  const std::size_t at = text.rfind('@');
  const std::string shown =
      at == text.npos || at == 0 ? escape(text) : "..." + escape(text.substr(at));
  throw Error(strf("the rule '{}' {}", shown, why), std::move(remedy));
}

[[noreturn]] void refuse_address(std::string_view text) {
  refuse_rule(text, "is an IP address, and rules are names",
              "Use the host's name (--allow-private NAME if its address is private), or "
              "--host-port PORT for a server on this machine.");
}

std::uint16_t port_of(const Url& url, std::string_view text) {
  if (url.port != 0) return url.port;
  if (url.scheme.empty() || url.scheme == "https" || url.scheme == "wss") return 0;
  if (url.scheme == "http" || url.scheme == "ws") return kHttpPort;
  if (url.scheme == "ssh") return 22;
  refuse_rule(text, "does not say which port to open", "Write it as HOST:PORT.");
}

}  // namespace

Rule parse_deny_rule(std::string_view text) {
  const std::string forms = "Write example.com, *.example.com or example.com:8443.";
  text = trim(text);
  if (text.empty()) throw Error("a rule is empty", forms);
  if (std::count(text.begin(), text.end(), ':') > 1 && text.find_first_of("/@") == text.npos &&
      text.find_first_not_of("0123456789abcdefABCDEF:.[]") >= text.find('%')) {
    refuse_address(text);
  }
  const auto url = parse_url(text);
  if (!url) refuse_rule(text, "needs a name, and after any colon a port from 1 to 65535", forms);

  std::string_view host = url->host;
  const bool wildcard = host.starts_with("*.");
  if (wildcard) host.remove_prefix(2);
  const std::string_view bare = host.substr(0, host.size() - (host.ends_with('.') ? 1 : 0));
  if (ends_in_number(bare) || (host.find(':') != host.npos && text.find('[') != text.npos)) {
    refuse_address(text);
  }
  if (host == "*") {
    refuse_rule(text, "covers every name", "Use --audit to learn what is needed, or --net open.");
  }
  const auto name = canonical_name(host);
  if (!name || (url->scheme.empty() && text.find('@') != text.npos)) {
    const bool ascii =
        std::all_of(host.begin(), host.end(), [](unsigned char c) { return c < 0x80; });
    refuse_rule(text, "is not a host name",
                ascii ? forms : "Write an international name in its xn-- form.");
  }
  if (is_loopback_name(*name)) {
    refuse_rule(text, "names this machine's loopback",
                strf("Use --host-port {} to reach a server on this machine.",
                     url->port != 0 ? std::to_string(url->port) : "PORT"));
  }
  if (!url->path.empty() && url->path != "/" && url->scheme.empty()) {
    refuse_rule(text, "has a path, and the gate sees only names", strf("Write {}.", url->host));
  }
  return Rule{*name, wildcard, port_of(*url, text)};
}

Rule parse_rule(std::string_view text) {
  Rule rule = parse_deny_rule(text);
  if (rule.wildcard && is_registry_suffix(rule.host)) {
    refuse_rule(trim(text), "covers names that anyone can register",
                strf("Name a domain, as in *.example.{}.", rule.host));
  }
  return rule;
}

std::string to_string(const Rule& rule) {
  return (rule.wildcard ? "*." : "") +
         (rule.port == 0 ? rule.host : authority(rule.host, rule.port));
}

Rule rule_for(std::string_view name, std::uint16_t port) {
  return Rule{std::string(name), false, port == kTlsPort ? std::uint16_t{0} : port};
}

std::optional<std::string> shared_suffix_warning(const Rule& rule) {
  const auto covered = [&](std::string_view suffix) { return is_in_domain(suffix, rule.host); };
  if (!rule.wildcard || std::none_of(kSharedSuffixes.begin(), kSharedSuffixes.end(), covered)) {
    return std::nullopt;
  }
  return strf("anyone can get a name under {}, so {} lets the pen send data to anyone", rule.host,
              to_string(rule));
}

}  // namespace agentpen::proxy
