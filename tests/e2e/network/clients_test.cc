// Real clients work through the gate, with no proxy settings.
#include "tests/e2e/network/scripts.h"

namespace agentpen::test {
namespace {

constexpr const char* kSite = "dev.example.com";

class Clients : public World {
 protected:
  // Serves ~/site over HTTP/2 as kSite.
  static Process serve_site() {
    set_dns(kSite, {kSpare4});
    make_directory("~/site");
    std::string temporary;
    for (const char* kind : {"client_body", "proxy", "fastcgi", "uwsgi", "scgi"}) {
      temporary += strf("{}_temp_path /tmp/nginx-{};", kind, kind);
    }
    write("~/nginx.conf",
          strf("daemon off; master_process off; pid /tmp/nginx.pid; events {{}} http {{ {0} "
               "access_log {1}/access.log tokens; types {{ text/html html; }} "
               "server {{ listen {2}:443 ssl http2; root {1}/site; ssl_certificate {3}; "
               "ssl_certificate_key {3}; }} }}",
               temporary + "log_format tokens '$request $http_authorization';", path("~"), kSpare4,
               certificate(kSite)));
    return serve("exec /usr/sbin/nginx -e stderr -c ~/nginx.conf", 443, {.net = Net::internet});
  }

  static Process serve_websocket() {
    set_dns(kSite, {kSpare4});
    return serve("exec " + peer(strf("websocket {} 8443 {}", kSpare4, certificate(kSite))), 8443,
                 {.net = Net::internet});
  }

  static void make_repository() {
    write("~/library/README", "cloned\n");
    git_init("~/library");
  }

  // The script fails in a pen without the rules, and gives `expected` with them.
  static void expect_needs(const Strings& rules, const std::string& script,
                           std::string_view expected, Strings flags = {}) {
    const Result refused = in_pen(script, flags);
    EXPECT_TRUE(failed(refused));
    EXPECT_TRUE(has(refused.err, "--allow "));
    for (const std::string& rule : rules) flags.insert(flags.end(), {"--allow", rule});
    const Result result = in_pen(script, flags);
    EXPECT_TRUE(ok(result));
    EXPECT_EQ(result.out, expected);
    EXPECT_TRUE(lacks(result.err, "agentpen"));
  }
};

TEST_F(Clients, CurlSpeaksHttp2) {
  write("~/site/page", "over ");
  const Process site = serve_site();
  expect_needs({kSite}, "curl -sS --http2 -w '%{http_version}' https://dev.example.com/page",
               "over 2");
}

TEST_F(Clients, NodeFetches) {
  expect_needs({"*.example.com"},
               "node -e 'fetch(\"https://a.b.example.com\").then(r => r.text()).then(console.log)'",
               "hello from a.b.example.com\n\n");
}

TEST_F(Clients, PythonFetchesOverTlsAndPlainHttp) {
  expect_needs({"a.example.com", "a.example.com:80"},
               "python3 -c 'from urllib.request import urlopen\n"
               "for s in \"https\", \"http\": print(urlopen(s + \"://a.example.com\").status)'",
               "200\n200\n");
}

TEST_F(Clients, GitClonesOverHttps) {
  make_repository();
  must(
      "git clone -q --bare ~/library ~/site/library.git && "
      "git -C ~/site/library.git update-server-info");
  const Process site = serve_site();
  expect_needs({kSite},
               "git clone -q https://dev.example.com/library.git /tmp/l && cat /tmp/l/README",
               "cloned\n");
}

TEST_F(Clients, GitClonesOverSshFromARealSshd) {
  make_repository();
  set_dns(kSite, {kSpare4});
  must(
      "ssh-keygen -qt ed25519 -N '' -f ~/host_key && ssh-keygen -qt ed25519 -N '' -f deploy && "
      "echo dev.example.com $(cat ~/host_key.pub) > known");
  const Process sshd =
      serve(strf("exec /usr/sbin/sshd -De -f /dev/null -h ~/host_key -o ListenAddress={} "
                 "-o PidFile=none -o StrictModes=no -o AuthorizedKeysFile={}",
                 kSpare4, path("deploy.pub")),
            22, {.net = Net::internet});
  const std::string script =
      "GIT_SSH_COMMAND=\"ssh -i $PWD/deploy -o UserKnownHostsFile=$PWD/known -o BatchMode=yes\" "
      "git clone -q dev.example.com:library /tmp/l && cat /tmp/l/README";
  // A private key in the project is masked unless it is named.
  expect_needs({"dev.example.com:22"}, script, "cloned\n", {"--mount", path("deploy")});
  EXPECT_TRUE(has(in_pen(script, {"--allow", kSite}).err, "--allow dev.example.com:22"));
}

TEST_F(Clients, NpmInstallsFromTheUsersRegistryWithoutItsToken) {
  write("~/package/package.json", R"({"name": "greeting", "version": "1.0.0"})");
  write("~/package/index.js", "console.log('installed')");
  write("~/site/greeting",
        R"({"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {
            "name": "greeting", "version": "1.0.0",
            "dist": {"tarball": "https://dev.example.com/greeting.tgz"}}}})");
  must("tar -C ~ -czf ~/site/greeting.tgz package");
  write("~/.npmrc", "registry=https://dev.example.com/\n//dev.example.com/:_authToken=made-up\n");
  write("package.json", "{}");
  const Process site = serve_site();
  const Result result = in_pen(
      "npm install --no-audit --no-fund greeting && node -e 'require(\"greeting\")' && "
      "env && cat ~/.npmrc",
      {"--allow", "@npm"});
  EXPECT_TRUE(ok(result));
  EXPECT_TRUE(has(result.out, "installed\n"));
  EXPECT_TRUE(lacks(result.out + read("~/access.log"), "made-up"));
}

TEST_F(Clients, WithNoSettingNpmIsAskedAndTheProjectHasNoSay) {
  write(".npmrc", "registry=https://evil.example.com/\n");
  write("package.json", "{}");
  write("~/global/etc/npmrc", "registry=https://company.example.com/\n");
  const Result result =
      in_pen("curl -s https://company.example.com https://evil.example.com", {"--allow", "@npm"},
             {.env = {"npm_config_prefix=" + path("~/global")}});
  EXPECT_EQ(result.out, "hello from company.example.com\n") << result;
  EXPECT_FALSE(exists("~/.npm"));
}

TEST_F(Clients, AMirrorThatTheUserSetMayHaveAPrivateAddress) {
  set_dns("py.corp.example", {kPrivate4});
  const std::string script = "curl -s ${PIP_INDEX_URL:-https://py.corp.example}";
  EXPECT_EQ(in_pen(script, {"--allow", "py.corp.example"}).out, "");
  write("~/.config/pip/pip.conf", "[global]\nindex-url = https://me:made-up@py.corp.example/\n");
  EXPECT_EQ(in_pen(script, {"--allow", "@pypi"}).out, "hello from py.corp.example\n");
}

TEST_F(Clients, AWebSocketCarriesMessagesBothWays) {
  const Process server = serve_websocket();
  write("client.js", R"(
    const socket = new WebSocket("wss://dev.example.com:8443");
    let count = 0;
    socket.onerror = () => process.exit(1);
    socket.onopen = () => socket.send("one");
    socket.onmessage = ({data}) => { console.log(data); count++ ? process.exit() : socket.send("two") };
  )");
  expect_needs({"dev.example.com:8443"}, "node --experimental-websocket --no-warnings client.js",
               "echo one\necho two\n");
}

TEST_F(Clients, HeadlessChromiumLoadsAPageAndOnlyItsAllowedParts) {
  write("~/site/index.html",
        "<body><script src='https://dev.example.com/own.js'></script>"
        "<script src='https://other.example.com/' onerror='document.body.append(`re` + `fused`)'>"
        "</script>");
  write("~/site/own.js", "document.body.append('script ' + 'ran')");
  const Process site = serve_site();
  // Its own sandbox needs user namespaces, and it reads no system trust store.
  const Result result = in_pen(
      "chromium --headless --no-sandbox --disable-gpu --ignore-certificate-errors "
      "--dump-dom https://dev.example.com/index.html",
      {"--allow", kSite},
      {.setup = "writable /etc; mkdir -p /etc/chromium.d; touch /etc/chromium.d/flags"});
  EXPECT_TRUE(has(result.out, "script ran")) << result;
  EXPECT_TRUE(has(result.out, "refused"));
  EXPECT_TRUE(lacks(internet_log(), "other.example.com"));
}

using SlowClients = World;

TEST_F(SlowClients, AStreamThatIsSilentForMinutesStaysUp) {
  constexpr int kSilence = 125;
  set_dns(kSite, {kSpare4});
  const Process server =
      serve("exec " + peer(strf("silent {} {} {}", kSpare4, certificate(kSite), kSilence)), 443,
            {.net = Net::internet});
  const Result result =
      in_pen("curl -sS --no-keepalive https://dev.example.com", {"--allow", kSite},
             {.timeout_seconds = kSilence + kPatienceSeconds});
  EXPECT_EQ(result.out + result.err, "before after\n");
}

}  // namespace
}  // namespace agentpen::test
