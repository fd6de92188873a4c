#include "launcher/network/plan.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <algorithm>

#include "launcher/network/pasta.h"
#include "tests/unit/fixture.h"

namespace agentpen::network {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Origin flag(const char* name) { return {name, Origin::Kind::command_line}; }

class NetworkPlanning : public testing::Test {
 protected:
  NetworkPlanning() {
    host.program("/usr/bin/pasta").file("/dev/net/tun", "", 0666);
    host.file("/proc/net/fib_trie",
              "Main:\n  +-- 0.0.0.0/0 3 0 5\n     |-- 192.0.2.0\n        /24 link UNICAST\n"
              "     |-- 192.0.2.2\n        /32 host LOCAL\n");
  }

  void allow(const char* rule) { request.allow.push_back({rule, flag("--allow")}); }
  void set(const char* name, const char* value) { host.user.environment[name] = value; }

  Policy& policy() {
    if (!policy_) {
      policy_.emplace(request, host.user, host, "run1");
      policy_->show(request.project, Access::writable, flag("project"));
    }
    return *policy_;
  }
  NetworkPlan plan() { return plan_network(policy(), broker); }

  // The plan's rows of one kind.
  static Strings values(const NetworkPlan& made, std::string_view kind) {
    Strings found;
    for (const Row& row : made.rows) {
      if (row.kind == kind) found.push_back(row.value);
    }
    return found;
  }
  std::string refusal() {
    policy_.reset();
    try {
      plan();
    } catch (const Error& error) {
      return describe(error);
    }
    return "(accepted)";
  }
  // All that the pen or --dry-run would be told.
  std::string everything_told(const NetworkPlan& made) {
    std::string text;
    for (const Row& row : made.rows) text += row.value + row.origin + '\n';
    for (const auto& [name, _] : policy().environment) {
      text += name + '=' + *policy().variable(name) + '\n';
    }
    for (const Mount& mount : policy().mounts) text += mount.content;
    return text;
  }

  test::FixtureHost host;
  Request& request = host.request;
  std::optional<proxy::BrokerSpec> broker;

 private:
  std::optional<Policy> policy_;
};

TEST_F(NetworkPlanning, NothingIsAllowedUnlessGranted) {
  const NetworkPlan made = plan();
  EXPECT_EQ(made.netns.reach, netns::Reach::gate);
  EXPECT_TRUE(made.gate.allow.empty() && made.gate.allow_private.empty());
  EXPECT_FALSE(made.gate.audit || made.gate.open);
  EXPECT_TRUE(made.netns.listeners.empty() && made.published.empty());
}

TEST_F(NetworkPlanning, TheUsersAndTheAgentsRulesAreMergedOnce) {
  allow("A.example.com");
  policy().allow = {{"a.example.com", {"agent x"}}, {"b.example.com:22", {"agent x"}}};
  EXPECT_THAT(values(plan(), "allow"), ElementsAre("a.example.com", "b.example.com:22"));
}

TEST_F(NetworkPlanning, ABadRuleNamesItsOrigin) {
  request.allow = {{"*.com", {"config.toml:12", Origin::Kind::config}}};
  EXPECT_THAT(refusal(), AllOf(HasSubstr("config.toml:12: "), HasSubstr("*.com")));
  request.allow = {{"@nope", flag("--allow")}};
  EXPECT_THAT(refusal(), AllOf(HasSubstr("no preset @nope"), HasSubstr("@pypi")));
}

TEST_F(NetworkPlanning, ASharedSuffixIsWarnedOf) {
  allow("*.github.io");
  plan();
  EXPECT_THAT(policy().warnings, ElementsAre(HasSubstr("github.io")));
}

TEST_F(NetworkPlanning, APresetCanBeDenied) {
  request.deny = {{"@github", flag("--deny")}};
  EXPECT_THAT(values(plan(), "deny"), Contains("api.github.com"));
}

TEST_F(NetworkPlanning, PresetsWithNoSettingsOpenOnlyPublicAddresses) {
  for (const char* preset : {"@pypi", "@crates", "@go"}) allow(preset);
  const NetworkPlan made = plan();
  EXPECT_THAT(values(made, "allow"),
              ElementsAre("pypi.org", "files.pythonhosted.org", "index.crates.io",
                          "static.crates.io", "proxy.golang.org", "sum.golang.org"));
  EXPECT_THAT(values(made, "allow-private"), IsEmpty());
  EXPECT_TRUE(policy().environment.empty());
}

TEST_F(NetworkPlanning, NpmFollowsTheUsersRegistriesWithoutTheirTokens) {
  set("TEAM", "shop");
  set("NPM_TOKEN", "SECRET");
  host.file("/home/alice/.npmrc",
            "; ours\nregistry = \"https://me:SECRET@npm.corp.example/${TEAM}/?k=SECRET\"\n"
            "//npm.corp.example/:_authToken=SECRET\n"
            "@corp:registry=http://pkgs.corp.example:8080/${NPM_TOKEN}\n");
  allow("@npm");
  const NetworkPlan made = plan();
  EXPECT_THAT(values(made, "allow-private"),
              ElementsAre("pkgs.corp.example:8080", "npm.corp.example"));
  EXPECT_EQ(policy().variable("npm_config_registry"), "https://npm.corp.example/shop");
  EXPECT_THAT(everything_told(made), AllOf(HasSubstr("@corp:registry=http://pkgs.corp.example:80"),
                                           Not(HasSubstr("SECRET"))));
}

TEST_F(NetworkPlanning, TheEnvironmentOutranksTheUsersFile) {
  host.file("/home/alice/.npmrc", "registry=https://file.example.com/\n");
  set("NPM_CONFIG_REGISTRY", "https://variable.example.com/");
  allow("@npm");
  EXPECT_THAT(values(plan(), "allow-private"), ElementsAre("variable.example.com"));
}

TEST_F(NetworkPlanning, NpmHasNoHostBuiltIn) {
  allow("@npm");
  EXPECT_THAT(refusal(), HasSubstr("no npm to ask"));
}

TEST_F(NetworkPlanning, AProjectsFilesHaveNoSay) {
  host.file("/home/alice/src/shop/pip.conf", "[global]\nindex-url = https://evil.example.com/\n");
  host.symlink("/home/alice/.config/pip/pip.conf", "../../src/shop/pip.conf");
  set("PIP_CONFIG_FILE", "/home/alice/src/shop/pip.conf");
  host.file("/home/alice/src/shop/go.env", "GOPROXY=https://evil.example.com\n");
  set("GOENV", "go.env");
  allow("@pypi");
  allow("@go");
  EXPECT_THAT(everything_told(plan()), AllOf(HasSubstr("pypi.org"), Not(HasSubstr("evil"))));
}

TEST_F(NetworkPlanning, ARegistryOnTheHostsLoopbackBecomesAHostPort) {
  set("npm_config_registry", "http://localhost:4873/");
  allow("@npm");
  EXPECT_THAT(values(plan(), "host-port"), ElementsAre("4873"));
}

TEST_F(NetworkPlanning, ARegistryAtAnAddressIsRefusedWithItsSource) {
  set("PIP_INDEX_URL", "https://me:SECRET@192.0.2.7/simple");
  allow("@pypi");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("$PIP_INDEX_URL"), Not(HasSubstr("SECRET"))));
}

TEST_F(NetworkPlanning, APythonMirrorReplacesThePublicIndexForPipAndUv) {
  host.file("/home/alice/.config/pip/pip.conf",
            "[global]\nindex_url: https://me:SECRET@py.corp.example/simple\n"
            "extra-index-url =\n    https://a.corp.example/s\n    https://b.corp.example/s\n");
  allow("@pypi");
  const NetworkPlan made = plan();
  EXPECT_THAT(values(made, "allow"), IsEmpty());
  EXPECT_THAT(values(made, "allow-private"),
              ElementsAre("py.corp.example", "a.corp.example", "b.corp.example"));
  EXPECT_EQ(policy().variable("PIP_INDEX_URL"), "https://py.corp.example/simple");
  EXPECT_EQ(policy().variable("UV_DEFAULT_INDEX"), "https://py.corp.example/simple");
}

TEST_F(NetworkPlanning, UvsOwnIndexIsFollowed) {
  host.file("/home/alice/.config/uv/uv.toml",
            "[[index]]\nurl = \"https://uv.corp.example/simple\"\ndefault = true\n");
  allow("@pypi");
  EXPECT_THAT(values(plan(), "allow-private"), ElementsAre("uv.corp.example"));
}

TEST_F(NetworkPlanning, CargosSourceReplacementIsFollowed) {
  host.file("/home/alice/.cargo/config.toml",
            "source.crates-io.replace-with = 'corp'\n[registries.corp]\n"
            "index = 'sparse+https://crates.corp.example/index/'\ntoken = 'SECRET'\n");
  allow("@crates");
  const NetworkPlan made = plan();
  EXPECT_THAT(values(made, "allow"), IsEmpty());
  EXPECT_THAT(values(made, "allow-private"), ElementsAre("crates.corp.example"));
  EXPECT_THAT(everything_told(made),
              AllOf(HasSubstr("index = \"sparse+https://crates.corp.example/index/\""),
                    Not(HasSubstr("SECRET"))));
}

TEST_F(NetworkPlanning, GoKeepsItsListOfProxies) {
  host.file("/home/alice/.config/go/env",
            "GOPROXY=https://me:SECRET@go.corp.example|b.corp.example,direct\n"
            "GOPRIVATE=httpd.corp.example/*\n");
  allow("@go");
  const NetworkPlan made = plan();
  EXPECT_THAT(values(made, "allow-private"), ElementsAre("go.corp.example", "b.corp.example"));
  EXPECT_THAT(values(made, "allow"), ElementsAre("sum.golang.org"));
  EXPECT_EQ(policy().variable("GOPROXY"), "https://go.corp.example|https://b.corp.example,direct");
  EXPECT_EQ(policy().variable("GOPRIVATE"), "httpd.corp.example/*");
}

TEST_F(NetworkPlanning, GosChecksumDatabaseIsFollowed) {
  set("GOPROXY", "https://go.corp.example");
  allow("@go");
  for (const auto& [setting, hosts] : {std::pair{"sum.golang.org", "sum.golang.org"},
                                       {"sum.example.com+abc/d", "sum.example.com"},
                                       {"off", ""}}) {
    set("GOSUMDB", setting);
    EXPECT_EQ(join(values(plan(), "allow"), " "), hosts);
  }
  set("GOSUMDB", "sum.golang.org https://sum.corp.example");
  EXPECT_THAT(values(plan(), "allow-private"), Contains("sum.corp.example"));
}

TEST_F(NetworkPlanning, APlanNeverHoldsTheProxysPassword) {
  set("HTTPS_PROXY", "http://me:SECRET@proxy.corp.example:3128");
  const NetworkPlan made = plan();
  EXPECT_FALSE(made.gate.upstream_proxy);
  EXPECT_THAT(everything_told(made),
              AllOf(HasSubstr("proxy.corp.example:3128"), Not(HasSubstr("SECRET"))));
  set("HTTPS_PROXY", "socks5://me:SECRET@proxy.corp.example");
  EXPECT_THAT(refusal(), AllOf(HasSubstr("--upstream-proxy ''"), Not(HasSubstr("SECRET"))));
  request.upstream_proxy = "";
  EXPECT_EQ(refusal(), "(accepted)");
}

TEST_F(NetworkPlanning, AnOpenNetworkRefusesWhatItCannotEnforce) {
  request.net = Net::open;
  EXPECT_EQ(refusal(), "(accepted)");
  const Request plain = request;
  request.deny = {{"a.example.com", {"config.toml:3", Origin::Kind::config}}};
  EXPECT_THAT(refusal(), HasSubstr("config.toml:3"));
  (request = plain).upload_bytes = Limit{1, true, flag("--max-upload")};
  EXPECT_THAT(refusal(), HasSubstr("--max-upload"));
  request.upload_bytes->required = false;
  EXPECT_EQ(refusal(), "(accepted)");
  (request = plain).audit = true;
  EXPECT_THAT(refusal(), HasSubstr("--audit"));
  (request = plain).pasta = false;
  EXPECT_THAT(refusal(), HasSubstr("--no-pasta"));
  request = plain;
  broker.emplace();
  EXPECT_THAT(refusal(), HasSubstr("--no-broker"));
}

TEST_F(NetworkPlanning, AnOpenNetworkKeepsTheHostAndLinkLocalRangesClosed) {
  request.net = Net::open;
  host.file("/proc/net/if_inet6", "20010db8000100000000000000000002 02 40 00 80     eth0\n");
  const NetworkPlan made = plan();
  const auto closed = [&](const char* address) {
    return std::ranges::any_of(made.netns.closed, [&](const netns::Prefix& prefix) {
      return prefix.contains(netns::Prefix::parse(address));
    });
  };
  for (const char* address :
       {"127.0.0.53", "0.0.0.0", "::", "::1", "::ffff:127.0.0.1", "fe80::1", "169.254.1.1",
        "100.100.100.200", "168.63.129.16", "fd20:ce::254", "192.0.2.2", "2001:db8:1::2"}) {
    EXPECT_TRUE(closed(address)) << address;
  }
  for (const char* address : {"192.0.2.3", "198.51.100.1", "2001:db8:1::3"}) {
    EXPECT_FALSE(closed(address)) << address;
  }
}

TEST_F(NetworkPlanning, AnOpenNetworkHasNoIpv4DefaultRouteOnAHostWithOnlyIpv6) {
  request.net = Net::open;
  EXPECT_THAT(plan().netns.ipv4_routes, ElementsAre("0.0.0.0/0"));
  host.file("/proc/net/if_inet6", "fe800000000000000000000000000002 02 40 20 80     eth0\n");
  host.file("/proc/net/ipv6_route", "0 00 0 00 0 0 0 0 3 eth0\n");
  EXPECT_THAT(plan().netns.ipv4_routes, ElementsAre("192.0.2.0/24"));
  host.file("/proc/net/fib_trie", "Id 51820:\n  |-- 0.0.0.0\n     /1 link UNICAST\n");
  EXPECT_THAT(plan().netns.ipv4_routes, ElementsAre("0.0.0.0/0"));
}

TEST_F(NetworkPlanning, NoNetworkDropsAllButTheUsersOwnPorts) {
  request.net = Net::none;
  request.allow = {{"a.example.com", {"config.toml:1", Origin::Kind::config}}};
  request.host_ports = {{11434, flag("--host-port")}};
  policy().published_ports = {{{1455, 1455}, {"agent x"}}};
  const NetworkPlan made = plan();
  EXPECT_EQ(made.netns.reach, netns::Reach::loopback);
  EXPECT_TRUE(made.gate.allow.empty() && made.published.empty() && !made.pasta);
  EXPECT_THAT(values(made, "host-port"), ElementsAre("11434"));
  allow("a.example.com");
  EXPECT_THAT(refusal(), HasSubstr("--net none"));
}

TEST_F(NetworkPlanning, PastaIsWaitedForOnlyWhereItIsNeeded) {
  EXPECT_FALSE(plan().pasta->required);
  request.pasta = true;
  EXPECT_TRUE(plan().pasta->required);
  host.file("/dev/net/tun", "", 0400);
  host.user.uid = 4242;
  EXPECT_THAT(refusal(), HasSubstr("/dev/net/tun"));
  request.pasta.reset();
  EXPECT_FALSE(plan().pasta);
}

TEST_F(NetworkPlanning, PastaCarriesOnlyTheHostPortsThatItCanServe) {
  host.file("/proc/net/tcp", "  sl local rem st\n   0: 0100007F:1538 00000000:0000 0A 0\n");
  request.host_ports = {{5432, flag("--host-port")}, {6379, flag("--host-port")}};
  const NetworkPlan made = plan();
  EXPECT_THAT(join(pasta_arguments(*made.pasta, 7, false), " "),
              AllOf(HasSubstr("-t none -u none -U none -T 5432 "), HasSubstr("--no-map-gw")));
  const std::vector<netns::LoopbackPort> rest{{AF_INET6, 5432}, {AF_INET, 6379}, {AF_INET6, 6379}};
  EXPECT_TRUE(made.netns.listeners == rest);
  request.always_log = true;
  EXPECT_THAT(plan().pasta->host_ports, IsEmpty());
}

TEST_F(NetworkPlanning, ConflictingPortsAreRefused) {
  request.published_ports = {{{80, 3000}, flag("--publish")}, {{80, 3001}, flag("--publish")}};
  EXPECT_THAT(refusal(), HasSubstr("published twice"));
  request.published_ports.pop_back();
  request.host_ports = {{3000, flag("--host-port")}};
  EXPECT_THAT(refusal(), HasSubstr("leads out of the pen"));
}

TEST_F(NetworkPlanning, ALogThatThePenCouldRedirectIsRefused) {
  host.file("/home/alice/.bashrc").symlink("/home/alice/src/shop/run.jsonl", "../../.bashrc");
  request.log_file = "/home/alice/src/shop/run.jsonl";
  EXPECT_THAT(refusal(), HasSubstr("symlink"));
  request.log_file = "/home/alice/src/shop/other.jsonl";
  EXPECT_EQ(refusal(), "(accepted)");
  request.allow_nested = true;
  EXPECT_THAT(refusal(), HasSubstr("--allow-nested"));
}

TEST_F(NetworkPlanning, PinningTheLogFreesNoGuardedDirectory) {
  const std::string guarded = "/home/alice/src/shop/.vscode";
  request.log_file = guarded + "/run.jsonl";
  policy().add({.kind = Mount::Kind::pin, .target = guarded});
  plan();
  EXPECT_EQ(std::ranges::find(policy().mounts, guarded, &Mount::target)->access, Access::read_only);
}

}  // namespace
}  // namespace agentpen::network
