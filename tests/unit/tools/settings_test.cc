// The user's settings that carry into a pen.
#include "tests/unit/tools/fixture.h"

namespace agentpen::tools {
namespace {

TEST_F(Tools, LoginProfilesRestoreThePensPathUnlessTheUserGrantsTheirOwn) {
  host.request.variables = {{{VariableChange::Kind::set, "PATH", "/a b:/usr/bin"}, {"--env"}}};
  file("~/.zprofile");
  host.request.read_only_paths = {{at("~/.zprofile"), {"--mount", Origin::Kind::command_line}}};
  plan();
  EXPECT_EQ(generated("~/.profile"), "export PATH='/a b:/usr/bin'\n");
  expect_seen("~/.zprofile");
}

TEST_F(Tools, CarriesCertificatesInButNeverAKey) {
  const std::string certificate = "-----BEGIN CERTIFICATE-----\nAA\n-----END CERTIFICATE-----\n";
  file("~/ca/root.pem", certificate);
  file("~/ca/both.pem",
       "-----BEGIN PRIVATE KEY-----\nK\n-----END PRIVATE KEY-----\n" + certificate);
  file("~/ca/hashed.pem", certificate);
  link("~/ca/5ed36f99.0", "hashed.pem");
  file("~/ca/root.key");
  file("~/planted.pem", certificate);
  link("ca.pem", "~/planted.pem");
  set("NODE_EXTRA_CA_CERTS", "~/ca/root.pem");
  set("SSL_CERT_FILE", "~/ca/both.pem");
  set("SSL_CERT_DIR", "/absent:~/ca");
  set("CURL_CA_BUNDLE", at("ca.pem"));
  plan();
  EXPECT_EQ(policy->variable("NODE_EXTRA_CA_CERTS"), at("~/ca/root.pem"));
  expect_seen("~/ca/root.pem ~/ca/5ed36f99.0");
  expect_unseen("~/ca/both.pem ~/ca/root.key ~/planted.pem");
  EXPECT_EQ(generated("~/ca/both.pem"), certificate);
}

TEST_F(Tools, CarriesTerminalLocaleAndTimeZoneFilesIn) {
  const char* needed = "~/.terminfo/x/xterm-a ~/term/x/xterm-a ~/locales/de/LC_TIME ~/zone";
  files(needed);
  file("~/term/notes");
  set("TERM", "xterm-a");
  set("TERMINFO", "~/term");
  set("LOCPATH", "~/locales:~");
  set("TZ", ":~/zone");
  plan();
  expect_seen(needed);
  expect_unseen("~/term/notes");
  EXPECT_EQ(policy->variable("TERMINFO"), at("~/term"));
}

TEST_F(Tools, GitKeepsIdentityAndHarmlessSettingsOnly) {
  files("~/.gitconfig ~/ignored ~/.config/git/attributes ~/.config/git/credentials");
  const std::string config = git_config_from(
      {"global ~/.gitconfig user.name=A \"B\"\\\n[x]", "global ~/.gitconfig color.diff.meta=blue",
       "global ~/.gitconfig pull.rebase", "global ~/.gitconfig core.excludesfile=~/ignored",
       "global ~/.gitconfig alias.st=status", "global ~/.gitconfig alias.up=!TOKEN=t push",
       "global ~/.gitconfig credential.helper=store", "global ~/.gitconfig commit.gpgsign=true",
       "global ~/.gitconfig user.signingkey=k", "global ~/.gitconfig http.extraheader=t",
       "global ~/.gitconfig url.https://t@h/.insteadof=h:", "global ~/.gitconfig safe.directory=/o",
       "local .git/config user.email=repository"});
  EXPECT_EQ(config, R"([user]
	name = "A \"B\"\\\n[x]"
[color "diff"]
	meta = blue
[pull]
	rebase = true
[core]
	excludesfile = ~/ignored
[alias]
	st = status
)");
  expect_seen("~/ignored ~/.config/git/attributes");
  expect_unseen("~/.gitconfig ~/.config/git/credentials");
}

TEST_F(Tools, AGitConfigThatAPenCanWriteNamesNoFileToShow) {
  files("gitconfig .git/config ~/diary");
  link("~/.gitconfig", at("gitconfig"));
  const std::string config = git_config_from({"global ~/.gitconfig user.name=A",
                                              "global ~/.gitconfig core.excludesfile=~/diary",
                                              "local .git/config commit.template=~/diary"});
  EXPECT_EQ(config, "[user]\n\tname = A\n");
  expect_unseen("~/diary");
}

}  // namespace
}  // namespace agentpen::tools
