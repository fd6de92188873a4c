// Rules, the allowlist, addresses and proxy settings.
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "launcher/base/error.h"
#include "proxy/address.h"
#include "proxy/allowlist.h"
#include "proxy/bounds.h"
#include "proxy/gate.h"
#include "proxy/name_table.h"

namespace agentpen::proxy {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::Not;

std::string complaint(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return describe(error);
  }
  return "accepted";
}

void expect_bad_rules(const Strings& rules, const std::string& advice) {
  for (const std::string& text : rules) {
    EXPECT_THAT(complaint([&] { parse_rule(text); }), HasSubstr(advice)) << escape(text);
  }
}

TEST(Rules, WhatPeopleTypeOrPasteIsNormalised) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {" API.Example.COM. ", "api.example.com"},
      {"https://example.com/", "example.com"},
      {"HTTPS://me:secret@example.com:8443/a/b?c=http://d", "example.com:8443"},
      {"http://example.com", "example.com:80"},
      {"ssh://git@example.com/a.git", "example.com:22"},
      {"*.example.co.uk:22", "*.example.co.uk:22"},
      {"example.com:443", "example.com:443"},
      {"db", "db"},
      {"cafe:80", "cafe:80"},
      {"1password.com", "1password.com"},
      {"_a.xn--bcher-kva.example", "_a.xn--bcher-kva.example"},
  };
  for (const auto& [text, normal] : cases) EXPECT_EQ(to_string(parse_rule(text)), normal);
}

TEST(Rules, AddressesInAnySpellingAreRefused) {
  expect_bad_rules(
      {"127.0.0.1", "127.1", "2130706433", "0x7f000001", "0X7F.0.0.1", "0177.0.0.1", "192.0.2.1.",
       "192.0.2.1:443", "::1", "::", "[::1]", "[2001:db8::1]:443", "::ffff:127.0.0.1",
       "fe80::1%eth0", "https://[::1]/", "http://10.0.0.1/", "*.0.1"},
      "IP address");
}

TEST(Rules, LoopbackNamesPointToHostPort) {
  expect_bad_rules({"localhost", "LOCALHOST.", "a.localhost", "*.localhost", "ip6-localhost"},
                   "--host-port PORT");
  expect_bad_rules({"http://localhost:3000/"}, "--host-port 3000");
}

TEST(Rules, OddBytesAndShapesAreRefused) {
  expect_bad_rules(
      {"a b.com", "a\0.example.com"s, "a\n.com", "a..com", ".a.com", "a.com..", "a.*.com", "*a.com",
       "a.com,b.com", "a%2e.com", "me@a.com", std::string(64, 'a') + ".com"},
      "not a host name");
  expect_bad_rules({"a.com:0", "a.com:65536", "a.com:", "a.com:-1", "a.com:x", ":443"}, "65535");
  expect_bad_rules({"b\xc3\xbc"
                    "cher.example"},
                   "xn--");
  expect_bad_rules({"", "  "}, "empty");
  expect_bad_rules({"github.com/me"}, "path");
  expect_bad_rules({"postgres://db.example.com"}, "HOST:PORT");
  EXPECT_THAT(complaint([] { parse_rule("https://me:secret@10.0.0.1/"); }),
              Not(HasSubstr("secret")));
}

TEST(Rules, WildcardsOverOtherPeoplesNamesAreRefusedOrWarnedOf) {
  expect_bad_rules({"*.com", "*.co.uk", "*.com.au:22"}, "anyone can register");
  expect_bad_rules({"*"}, "--audit");
  EXPECT_EQ(to_string(parse_deny_rule("*.com")), "*.com");
  for (const char* text : {"*.github.io", "*.amazonaws.com", "*.windows.net"}) {
    EXPECT_TRUE(shared_suffix_warning(parse_rule(text))) << text;
  }
  for (const char* text : {"me.github.io", "*.me.github.io", "*.example.com", "*.hub.io"}) {
    EXPECT_FALSE(shared_suffix_warning(parse_rule(text))) << text;
  }
}

TEST(Allowlist, ARuleOpensItsOwnPortOnItsOwnNameAndNoOther) {
  Allowlist list;
  EXPECT_EQ(list.judge("a.com", 443).verdict, Verdict::not_listed);
  list.allow(parse_rule("a.com"));
  list.allow(parse_rule("b.com:22"), true);
  EXPECT_TRUE(list.judge("a.com", 443).passes());
  EXPECT_FALSE(list.judge("a.com", 443).may_be_private);
  EXPECT_TRUE(list.judge("b.com", 22).may_be_private);
  EXPECT_TRUE(list.judge("b.com", 0).passes());
  EXPECT_FALSE(list.judge("a.com", 22).passes());
  EXPECT_FALSE(list.judge("b.com", 443).passes());
  for (const char* name : {"x.a.com", "xa.com", "a.com.x", "com"}) {
    EXPECT_FALSE(list.judge(name, 443).passes()) << name;
  }
}

TEST(Allowlist, AnAuditPassesAllButWhatIsDeniedOrLocal) {
  Allowlist list(true);
  list.deny(parse_deny_rule("*.bad.com"));
  EXPECT_EQ(list.judge("any.com", 22).verdict, Verdict::audited);
  EXPECT_FALSE(list.judge("any.com", 22).may_be_private);
  EXPECT_EQ(list.judge("x.bad.com", 22).verdict, Verdict::denied);
  EXPECT_EQ(list.judge("x.localhost", 443).verdict, Verdict::forbidden_address);
}

TEST(Allowlist, AgreesWithAPlainSearchOfRandomRules) {
  std::mt19937 random(1);
  const auto any_name = [&] {
    std::string name = "com";
    for (auto labels = 1 + random() % 3; labels > 0; --labels) {
      name.insert(0, std::array{"a.", "b.", "ab."}[random() % 3]);
    }
    return name;
  };
  const auto any_port = [&] { return std::array<std::uint16_t, 3>{0, 443, 22}[random() % 3]; };
  for (int round = 0; round < 200; ++round) {
    Allowlist list;
    std::vector<Rule> rules;
    for (int i = 0; i < 8; ++i) {
      rules.push_back({any_name(), random() % 2 == 0, any_port()});
      i < 2 ? list.deny(rules.back()) : list.allow(rules.back());
    }
    for (int i = 0; i < 30; ++i) {
      const std::string name = any_name();
      const std::uint16_t port = any_port();
      Verdict expected = Verdict::not_listed;
      for (int r = 7; r >= 0; --r) {
        const Rule& rule = rules[r];
        if (rule.wildcard ? !name.ends_with("." + rule.host) : name != rule.host) continue;
        if (r >= 2 && (port == 0 || port == (rule.port != 0 ? rule.port : 443)))
          expected = Verdict::allowed;
        if (r < 2 && (rule.port == 0 || rule.port == port)) expected = Verdict::denied;
      }
      ASSERT_EQ(list.judge(name, port).verdict, expected) << round << " " << name << ":" << port;
    }
  }
}

void expect_scope(Scope scope, const Strings& addresses) {
  const std::vector<Address> own = {*Address::parse("192.0.2.2"), *Address::parse("10.1.1.1"),
                                    *Address::parse("2001:db8::2")};
  for (const std::string& text : addresses) {
    EXPECT_EQ(classify(Address::parse(text).value(), own), scope) << text;
  }
}

TEST(Addresses, LocalAndReservedOnesAreForbidden) {
  expect_scope(Scope::forbidden, {"0.0.0.0",
                                  "0.1.2.3",
                                  "127.0.0.1",
                                  "127.255.255.254",
                                  "169.254.169.254",
                                  "224.0.0.1",
                                  "239.255.255.255",
                                  "240.0.0.1",
                                  "255.255.255.255",
                                  "192.0.0.192",
                                  "100.100.100.200",
                                  "168.63.129.16",
                                  "::",
                                  "::1",
                                  "fe80::1",
                                  "febf::1",
                                  "ff02::1",
                                  "fd00:ec2::254",
                                  "192.0.2.2",
                                  "10.1.1.1",
                                  "2001:db8::2"});
}

TEST(Addresses, PrivateRangesEndWhereTheyShould) {
  expect_scope(Scope::private_range,
               {"10.0.0.0", "10.255.255.255", "172.16.0.0", "172.31.255.255", "192.168.0.1",
                "100.64.0.0", "100.127.255.255", "fc00::1", "fdff::1", "fec0::1"});
  expect_scope(Scope::internet, {"9.255.255.255", "11.0.0.0", "172.15.255.255", "172.32.0.0",
                                 "100.63.255.255", "100.128.0.0", "223.255.255.255", "192.0.2.1",
                                 "198.18.0.1", "203.0.113.1", "2001:db8::1", "3fff::1"});
}

TEST(Addresses, Ipv6IsNoBetterThanTheIpv4InIt) {
  expect_scope(
      Scope::forbidden,
      {"::ffff:127.0.0.1", "::127.0.0.1", "::ffff:0:127.0.0.1", "64:ff9b::169.254.169.254",
       "64:ff9b:1::127.0.0.1", "2002:7f00:1::", "2001:0:1:2::80ff:fffe", "::ffff:192.0.2.2",
       "64:ff9b::192.0.2.2", "2001:db8::5efe:127.0.0.1", "2001:db8::200:5efe:127.0.0.1"});
  expect_scope(Scope::private_range, {"::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "2002:c0a8:1::"});
  expect_scope(Scope::internet, {"::ffff:192.0.2.1", "64:ff9b::192.0.2.1", "2002:c000:201::"});
}

TEST(NameTable, AFloodOfNamesIsBoundedAndTakesNoAddressFromAnother) {
  NameTable table;
  const std::uint32_t first = table.address_of("first.com", false);
  std::set<std::uint32_t> given;
  for (std::size_t i = 0; i < 2 * kMaxNames; ++i)
    given.insert(table.address_of(strf("n{}.com", i), false));
  EXPECT_EQ(given.size(), kMaxNames);
  EXPECT_FALSE(given.contains(first) || given.contains(kDnsAddress));
  EXPECT_EQ(*given.rbegin() >> 16U, kGateNetwork >> 16U);
  EXPECT_EQ(table.name_at(first), "first.com");
  EXPECT_EQ(table.address_of("first.com", false), first);
  EXPECT_EQ(table.name_at(table.address_of("late.com", false)), "");
  EXPECT_EQ(table.name_at(table.address_of("listed.com", true)), "listed.com");
}

TEST(UpstreamProxy, ThePasswordGoesInTheRequestAndNowhereElse) {
  const UpstreamProxy proxy = parse_upstream_proxy("http://me:p%40ss@Proxy.corp:3128/", "");
  EXPECT_EQ(to_string(proxy), "http://proxy.corp:3128");
  EXPECT_EQ(proxy.connect_request("a.com", 22),
            "CONNECT a.com:22 HTTP/1.1\r\nHost: a.com:22\r\n"
            "Proxy-Authorization: Basic bWU6cEBzcw==\r\n\r\n");
  EXPECT_EQ(to_string(parse_upstream_proxy("[::1]:8080", "")), "http://[::1]:8080");
  for (const char* url :
       {"socks5://me:secret@p:1", "http://me:secret@p:x", "http://secret:1/2@p"}) {
    const std::string message = complaint([&] { parse_upstream_proxy(url, ""); });
    EXPECT_THAT(message, HasSubstr("--upstream-proxy"));
    EXPECT_THAT(message, Not(HasSubstr("secret")));
  }
}

TEST(UpstreamProxy, NoProxyMatchesWholeLabelsAndPorts) {
  const UpstreamProxy proxy =
      parse_upstream_proxy("p:1", "A.com, .b.com,*.c.com d.com:22,,10.0.0.0/8");
  for (const char* name : {"a.com", "x.a.com", "b.com", "x.c.com"})
    EXPECT_TRUE(proxy.bypasses(name, 443)) << name;
  for (const char* name : {"xa.com", "d.com", "com"})
    EXPECT_FALSE(proxy.bypasses(name, 443)) << name;
  EXPECT_TRUE(proxy.bypasses("d.com", 22));
  EXPECT_TRUE(parse_upstream_proxy("p:1", "*").bypasses("any.com", 1));
}

}  // namespace
}  // namespace agentpen::proxy
