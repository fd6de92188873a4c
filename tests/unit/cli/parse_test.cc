#include <gmock/gmock.h>

#include <random>

#include "launcher/base/error.h"
#include "launcher/cli/cli.h"
#include "launcher/cli/quantity.h"
#include "man/options.h"
#include "tests/unit/fixture.h"

namespace agentpen::cli {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kConfig = "/home/alice/.config/agentpen/config.toml";

Strings values(const GivenStrings& list) {
  Strings result;
  for (const auto& given : list) result.push_back(given.value);
  return result;
}

class Parsing : public testing::Test {
 protected:
  Parsing() { enter("/home/alice/src/shop"); }

  void enter(const std::string& directory) {
    host.directory(directory);
    host.user.current_directory = directory;
  }
  void config(const std::string& text) { host.file(kConfig, text); }
  Parsed parsed(const Strings& words) const { return parse(words, host.user, host); }
  // `line` is split at spaces.
  Request request(std::string_view line = "true") const { return parsed(split(line, ' ')).request; }
  std::string refusal(std::string_view line = "true") const {
    try {
      request(line);
    } catch (const Error& error) {
      return describe(error);
    }
    return "accepted";
  }

  test::FixtureHost host;
};
using CommandLine = Parsing;
using ConfigFile = Parsing;
using Profiles = Parsing;
using Projects = Parsing;

TEST_F(CommandLine, OptionsEndAtTheCommand) {
  const Request got = request("--allow a.example codex --dry-run --d -h -- --allow x");
  EXPECT_EQ(got.action, Action::run);
  EXPECT_EQ(got.command, split("codex --dry-run --d -h -- --allow x", ' '));
  EXPECT_EQ(values(got.allow), Strings{"a.example"});
  EXPECT_EQ(request("-- --help").command, Strings{"--help"});
  EXPECT_EQ(request("diff a b").command, split("diff a b", ' '));
  EXPECT_EQ(parsed({"echo", "", " "}).request.command, (Strings{"echo", "", " "}));
}

TEST_F(CommandLine, AValueMayLookLikeAnOptionsName) {
  EXPECT_EQ(request("--agent agent --env env true").agent, "agent");
  EXPECT_EQ(request("--env=A=--b=c true").variables.at(0).value.value, "--b=c");
  EXPECT_EQ(request("--upstream-proxy= true").upstream_proxy, "");
  EXPECT_EQ(request("--upstream-proxy none true").upstream_proxy, "");
}

TEST_F(CommandLine, OtherToolsSpellingsWork) {
  host.directory("/srv/a");
  for (const char* line : {"-C /srv/a", "-C/srv/a", "-C=/srv/a", "--context-dir /srv/a",
                           "--project=/srv/a", "-project /srv/a", "-project=/srv/a"}) {
    EXPECT_EQ(request(std::string(line) + " true").project, "/srv/a") << line;
  }
  const Request got = request("--ro /a --rw /b --setenv A=1 --no-net --hardened -v true");
  EXPECT_EQ(values(got.read_only_paths), Strings{"/a"});
  EXPECT_EQ(values(got.writable_paths), Strings{"/b"});
  EXPECT_EQ(got.variables.at(0).value.kind, VariableChange::Kind::set);
  EXPECT_EQ(got.net, Net::none);
  EXPECT_EQ(got.verbosity, Verbosity::verbose);
}

TEST_F(CommandLine, TheLastOfTwoOppositesWins) {
  EXPECT_FALSE(request("--guard --no-guard true").guard);
  EXPECT_TRUE(request("--no-guard --guard true").guard);
  EXPECT_EQ(request("--share-net --unshare-net true").net, Net::none);
  EXPECT_EQ(request("--unshare-net --net gated true").net, Net::gated);
  EXPECT_EQ(request("--blacklist --whitelist true").view, View::whitelist);
  EXPECT_EQ(request("--verbose --quiet true").verbosity, Verbosity::quiet);
  EXPECT_EQ(request("--dry-run --no-dry-run true").action, Action::run);
  EXPECT_EQ(request("--allow-parent-git --no-allow-parent-git true").allow_parent_git, false);
}

TEST_F(CommandLine, PathsBecomeAbsolute) {
  const Request got = request("--mount=~/data --mount ../lib/ --mount ~x --log run.log true");
  EXPECT_EQ(values(got.read_only_paths),
            (Strings{"/home/alice/data", "/home/alice/src/lib", "/home/alice/src/shop/~x"}));
  EXPECT_EQ(got.read_only_paths[0].origin.kind, Origin::Kind::command_line);
  EXPECT_EQ(got.log_file, "/home/alice/src/shop/run.log");
}

TEST_F(CommandLine, WrongUsageNamesTheCauseAndTheFix) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "no command"},
      {"--dry true", "unknown option --dry"},
      {"--alow x true", "Did you mean --allow?"},
      {"--dry_run true", "Did you mean --dry-run?"},
      {"-x true", "unknown option -x"},
      {"--allow", "Write --allow RULE."},
      {"--allow --verbose true", "--allow needs a value"},
      {"--overlay=yes true", "'--overlay' does not take any arguments"},
      {"--overlay= true", "--overlay takes no value"},
      {"--net closed true", "gated, none or open"},
      {"--host-port 65536 true", "from 1 to 65535"},
      {"--publish 1:2:3 true", "HOSTPORT:PORT"},
      {"--memory 4 true", "512M or 4G"},
      {"--timeout 0 true", "none for no limit"},
      {"--cpus 0 true", "0.01"},
      {"--pids 1.5 true", "whole number"},
      {"--env =x true", "NAME=VALUE"},
      {"--unsetenv A=1 true", "one name"},
      {"--mount= true", "empty"},
      {"--profile paranoia true", "Did you mean paranoid?"},
      {"--project nowhere true", "/home/alice/src/shop/nowhere does not exist"},
      {"--config nowhere true", "does not exist"},
      {"--dry-run --apply", "cannot be combined"},
      {"--list codex", "takes no command"},
      {"--json codex", "--json is for"},
      {"--discard a -C /srv", "Put options first"},
  };
  for (const auto& [line, message] : cases) EXPECT_THAT(refusal(line), HasSubstr(message)) << line;
}

TEST_F(CommandLine, NoErrorEchoesASecret) {
  for (const char* line : {"--upstream-prox=http://u:hunter2@p true", "--upstream=u:hunter2@p true",
                           "--env =hunter2 true", "--unsetenv A=hunter2 true",
                           "--diff a --upstream-proxy=http://u:hunter2@p"}) {
    EXPECT_THAT(refusal(line), testing::AllOf(Not("accepted"), Not(HasSubstr("hunter2"))));
  }
  for (const char* text : {"upstream-proxy = \"http://u:hunter2@p", "upstream-proxy = u:hunter2@p",
                           "upstream-proxy = [\"http://u:hunter2@p\"]"}) {
    config(text);
    EXPECT_THAT(refusal(), testing::AllOf(Not("accepted"), Not(HasSubstr("hunter2"))));
  }
}

TEST_F(CommandLine, ActionsTakeTheirOperands) {
  host.symlink("/shop", "/home/alice/src/shop").symlink("/home/alice/src/shop/out", "/etc");
  EXPECT_EQ(request("--apply -- -a /shop/out/b").operands,
            (Strings{"/home/alice/src/shop/-a", "/home/alice/src/shop/out/b"}));
  EXPECT_EQ(request("--grant a.example --grant b.example c.example").operands,
            (Strings{"a.example", "b.example", "c.example"}));
  const auto port = request("--publish 8080:3000 true").published_ports.at(0).value;
  EXPECT_EQ(port.host, 8080);
  EXPECT_EQ(port.pen, 3000);
}

TEST_F(CommandLine, HelpNeedsNoWorkingConfig) {
  config("= broken");
  EXPECT_EQ(parsed({"-h"}).answer, help_text());
  EXPECT_EQ(parsed({"--version"}).answer, version_text());
  EXPECT_EQ(parsed({"--complete=profile"}).answer, "paranoid\nuntrusted\n");
  EXPECT_EQ(refusal("--no-config true"), "accepted");
}

TEST(Quantities, AreReadAsPeopleWriteThem) {
  EXPECT_EQ(parse_milliseconds("90"), 90'000U);
  EXPECT_EQ(parse_milliseconds("1.5h"), 5'400'000U);
  EXPECT_EQ(parse_milliseconds("1h 30min"), 5'400'000U);
  EXPECT_EQ(parse_milliseconds("250ms"), 250U);
  EXPECT_EQ(parse_bytes("512m"), 512U << 20U);
  EXPECT_EQ(parse_bytes("1.5 GiB"), 1536U << 20U);
  EXPECT_EQ(parse_thousandths("0.25"), 250U);
  for (const char* text : {"", ".", "-1", "1e3", "1,5", "1.2.3", "inf", "nan", "0x10", "1h30", "G",
                           "5 parsecs", "99999999999999999999"}) {
    EXPECT_FALSE(parse_milliseconds(text) || parse_bytes(text) || parse_thousandths(text)) << text;
  }
}

TEST(Quantities, ReadBackWhatIsShown) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 1000; ++round) {
    const std::uint64_t value = (random() % 1'000'000 + 1) << (random() % 20);
    EXPECT_EQ(parse_milliseconds(show_milliseconds(value)), value);
    EXPECT_EQ(parse_bytes(show_bytes(value)), value);
    EXPECT_EQ(parse_thousandths(show_thousandths(value)), value);
  }
}

TEST_F(ConfigFile, EveryOptionIsAKeyWithDashesOrUnderscores) {
  for (const Spelling& spelling : kSpellings) {
    std::string key(spelling.name);
    std::string value = "\"/home/alice/src\"";
    if (spelling.kind == ValueKind::flag) value = "true";
    if (spelling.kind == ValueKind::number) value = spelling.value_name == "SIZE" ? "'8M'" : "80";
    if (spelling.kind == ValueKind::choice) value = "'none'";
    if (spelling.kind == ValueKind::profile) value = "'paranoid'";
    if (key == "version" || key == "no-env-filter") continue;  // each has a test of its own
    for (const char joint : {'-', '_'}) {
      std::ranges::replace(key, '-', joint);
      config(strf("{} = {}", key, value));
      if (spelling.config_key) {
        EXPECT_EQ(parsed({"true"}).warnings, Strings{}) << key;
      } else {
        EXPECT_THAT(refusal(), HasSubstr("only for the command line")) << key;
      }
    }
  }
}

TEST_F(ConfigFile, CommandLineBeatsProfileBeatsProjectBeatsTopLevel) {
  config(R"(profile = "p"
timeout = 1
pids = 11
cpus = 1
max-upload = 1
allow = ["top"]
[profile.p]
timeout = 3
pids = 13
allow = ["profile"]
[projects."~/src/shop"]
timeout = 2
pids = 12
cpus = 2
allow = [
  "project",
]
[projects."~/src"]
cpus = 9
[projects."~/src/sho"]
allow = ["neighbour"]
)");
  host.directory("/home/alice/src/sho");
  const Request got = request("--timeout 4 --allow typed true");
  EXPECT_EQ(got.timeout_ms->value, 4000U);
  EXPECT_EQ(got.pids->value, 13U);
  EXPECT_EQ(got.millicpus->value, 2000U);
  EXPECT_EQ(got.upload_bytes->value, 1U);
  EXPECT_EQ(values(got.allow), (Strings{"top", "project", "profile", "typed"}));
  EXPECT_EQ(got.allow[1].origin.text, "~/.config/agentpen/config.toml:16");
  EXPECT_EQ(got.allow[1].origin.kind, Origin::Kind::config);
  EXPECT_FALSE(request("--pids none true").pids);
}

TEST_F(ConfigFile, FalseNeverWidensAPen) {
  config("unshare-net = false\nwhitelist = false\nno-guard = false\n");
  EXPECT_EQ(request().net, Net::gated);
  EXPECT_EQ(request().view, View::whitelist);
  EXPECT_TRUE(request().guard);
  config("net = 'none'\nshare-net = false\n");
  EXPECT_EQ(request().net, Net::none);
}

TEST_F(ConfigFile, FilesAsPeopleSaveThemMeanTheSame) {
  for (const char* text : {"ro = ['~/a']\n", "\xef\xbb\xbfro = ['~/a']\r\n", "ro = '~/a'",
                           "# é\r\n\r\n\tmount = [\r\n ' ~/a/ ',\r\n]", "ro = '../../a'",
                           R"(env = ["A=\"é", '''B='é'''', 'C=\', "D=é"] # é'"
ro = "~/a")",
                           "\xef\xbb\xbfprofile = 'p'\r\n[profile.p]\r\nro = '~/a'\r\n"}) {
    config(text);
    EXPECT_EQ(values(request().read_only_paths), Strings{"/home/alice/a"}) << text;
  }
}

TEST_F(ConfigFile, AMistakeStopsTheLaunchWithItsLineAndFix) {
  const std::pair<const char*, const char*> cases[] = {
      {"allow = example.com", "Lines look like"},
      {"allow = “example.com”", "curly quotes"},
      {"ro = \"C:\\data\"", "single quotes"},
      {"# caf\xe9 au lait", "UTF-8"},
      {"pasta = true\rguard = true\r", "LF or CRLF"},
      {"café = 1", "non-ASCII"},
      {"[=", "Lines look like"},
      {"overlay = 'true'", "overlay = true, without quotes"},
      {"allow = [1]", "a list of strings, not a number"},
      {"net = ['none']", "one value, not a list"},
      {"timeout = 12:00:00", "not a date"},
      {"alow = []", "Did you mean allow?"},
      {"Allow = []", "Did you mean allow?"},
      {"readOnly = true", "Did you mean read-only?"},
      {"context_root = []", "Did you mean context-roots?"},
      {"codex.unshare-net = true", "Move it above"},
      {"[claud]", "Did you mean claude?"},
      {"codex.arg = []", "Did you mean args?"},
      {"[project.'/srv']", "[projects."},
      {"[projects.'src']", "relative"},
      {"projects.'/srv'.project = '/a'", "another project"},
      {"profile.unused.memory = 'lots'", "512M or 4G"},
      {"profile.p.context_roots = []", "top level"},
      {"profile = 'nobody'", "untrusted, paranoid"},
      {"command = 'claude --resume'", "a string of its own"},
      {"hide = '$HOME/notes'", "$HOME is not expanded"},
      {"hide = \"/a\\u0000b\"", "NUL"},
      {"hide = '/run/user/$UID'", "$UID is not expanded"},
      {"hide = '~bob/notes'", "~bob is not expanded"},
      {"hide = 'keys/*.pem'", "*.pem is not expanded"},
      {"[projects.'~/Downloads/*']", "* is not expanded"},
      {"presets.deny = ['a.example']", "Move it above"},
      {"env.net = 'none'", "Move it above"},
      {"extra_config = ['~/strict.toml']", "keys of this file"},
      {"log = 'run.log'", "relative"},
      {"version = 2\nallow = 3", "Update agentpen"},
  };
  for (const auto& [text, fix] : cases) {
    config(std::string("# first\n") + text);
    EXPECT_THAT(refusal(), testing::AllOf(HasSubstr("config.toml:2: "), HasSubstr(fix))) << text;
  }
  config("profile = 'p'\n[profile.p]\nallow = []\nallow = []\n");
  EXPECT_THAT(refusal(), HasSubstr("config.toml:4: "));
}

TEST_F(ConfigFile, NonAsciiAfterABackslashNeverReachesTheParser) {
  for (const auto& [gap, line] : {std::pair{"", 1}, {" \t", 1}, {"\n", 2}, {" \r\n\n  ", 3}}) {
    config(strf(R"(env = """A=\{}é""")", gap));
    EXPECT_THAT(refusal(), HasSubstr(strf(":{}: invalid TOML: a non-ASCII", line)));
  }
  for (const char* text :
       {R"(env = """A=\\é""")", R"(env = '''A=\é''')", "env = \"\"\"A=\\\n \\\\\\u00e9\"\"\""}) {
    config(text);
    EXPECT_EQ(request().variables.at(0).value.value, "\\é") << text;
  }
}

TEST_F(ConfigFile, NoEnvFilterIsAcceptedAndSaysThatItDoesNothing) {
  const auto says = [](const char* origin) {
    return testing::ElementsAre(testing::AllOf(HasSubstr(origin), HasSubstr("--env NAME")));
  };
  EXPECT_THAT(parsed({"--no-env-filter", "true"}).warnings, says("--no-env-filter"));
  config("no-env-filter = false\nextra-config = []\n[profile.p]\nno_env_filter = true\n");
  EXPECT_EQ(parsed({"true"}).warnings, Strings{});
  EXPECT_THAT(parsed({"--profile", "p", "true"}).warnings, says("config.toml:4"));
}

TEST_F(ConfigFile, AnUnknownKeyIsOnlyAWarning) {
  config("colour = 'blue'\nallow = 'a'\n[othertool]\nargs = []\n[codex]\ntemperature = 1\n");
  const Parsed got = parsed({"true"});
  EXPECT_EQ(values(got.request.allow), Strings{"a"});
  EXPECT_THAT(got.warnings,
              testing::ElementsAre(HasSubstr(":1: unknown key colour"),
                                   HasSubstr("[agent.othertool]"), HasSubstr(":6: unknown key")));
}

TEST_F(ConfigFile, WhatIsNoSmallRegularFileIsRefused) {
  config(std::string(1U << 20U, '\n'));
  EXPECT_EQ(refusal(), "accepted");
  config(std::string((1U << 20U) + 1, '\n'));
  EXPECT_THAT(refusal(), HasSubstr("larger than 1 MiB"));
  config(
      std::string("\xff\xfe"
                  "a\0",
                  4));
  EXPECT_THAT(refusal(), HasSubstr("UTF-16"));
  EXPECT_THAT(refusal("--config /home true"), HasSubstr("not a regular file"));
  host.symlink(kConfig, "gone");
  EXPECT_THAT(refusal(), HasSubstr("dangling"));
}

TEST_F(ConfigFile, DeepNestingIsRefusedWithoutACrash) {
  std::string dotted;
  for (int part = 0; part < 100'000; ++part) dotted += "'a,'.";
  for (const std::string& text : {dotted + "a = 1", "a = " + std::string(100'000, '[')}) {
    config(text);
    EXPECT_THAT(refusal(), HasSubstr("config.toml:1: "));
  }
}

TEST_F(ConfigFile, DamagedFilesGiveARequestOrAnError) {
  const std::string sample =
      "profile = 'p'\nenv = { A = 1 }\nallow = ['@w']\n[profile.p]\ncpus = 0.5\n[presets]\n"
      "w = ['@w', \"b\"]\n[codex]\nargs = ['-x']\n[projects.\"~/src\"]\npublish = [80]\n";
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string text = sample;
    text.replace(random() % text.size(), random() % 4, sample, random() % text.size(),
                 random() % 6);
    config(text);
    const std::string outcome = refusal();
    accepted += outcome == "accepted" ? 1 : 0;
    EXPECT_THAT(outcome, testing::AnyOf("accepted", HasSubstr("config.toml:"))) << text;
  }
  EXPECT_GT(accepted, 100);
}

TEST_F(ConfigFile, VariablesKeepTheFilesOrder) {
  config("unsetenv = 'A'\nenv = { A = ' x ', B = 2 }\n");
  const auto changes = request().variables;
  ASSERT_EQ(changes.size(), 3U);
  EXPECT_EQ(changes[0].value.kind, VariableChange::Kind::unset);
  EXPECT_EQ(changes[1].value.value, " x ");
  EXPECT_EQ(changes[2].value.value, "2");
}

TEST_F(ConfigFile, OwnPresetsExpandAndCanExtendBuiltInOnes) {
  config("[presets]\nwork = ['a', '@npm']\nnpm = ['@npm', 'b']\n[agent.t]\nallow = '@npm'\n");
  const Request got = request("--allow @Work --deny @work --allow @pypi true");
  EXPECT_EQ(values(got.allow), (Strings{"a", "@npm", "b", "@pypi"}));
  EXPECT_EQ(values(got.deny), (Strings{"a", "@npm", "b"}));
  EXPECT_EQ(got.allow[0].origin.text, "@work at ~/.config/agentpen/config.toml:2");
  EXPECT_EQ(got.agent_settings.back().values, (Strings{"@npm", "b"}));
  EXPECT_EQ(request("--grant @npm").operands, (Strings{"@npm", "b"}));
}

TEST_F(ConfigFile, ABuiltInAgentsTableHasTwoSpellings) {
  for (const char* table : {"[codex]", "[agent.codex]", "[agents.codex]"}) {
    config(std::string(table) + "\nargs = ['--search', 'two words']\n");
    const AgentSetting got = request().agent_settings.back();
    EXPECT_EQ(got.agent, "codex");
    EXPECT_EQ(got.key, "args");
    EXPECT_EQ(got.values, (Strings{"--search", "two words"}));
  }
}

TEST_F(Profiles, ACommandIsUsedWhenNoneIsGiven) {
  config("command = 'codex'\n[profile.p]\ncommand = ['claude', '-c']\n");
  EXPECT_EQ(request("").command, Strings{"codex"});
  EXPECT_EQ(request("--profile p").command, (Strings{"claude", "-c"}));
  EXPECT_EQ(request("--profile p sh").command, Strings{"sh"});
}

TEST_F(Profiles, ParanoidHoldsBrokersLogsAndLimits) {
  host.file("/proc/meminfo", "MemTotal:       16777216 kB\nMemFree: 1 kB\n");
  host.file("/sys/devices/system/cpu/online", "0-6,9\n");
  const Request got = request("--profile paranoid true");
  EXPECT_TRUE(got.overlay && got.broker->value && got.always_log);
  EXPECT_EQ(got.memory_bytes->value, 12ULL << 30U);
  EXPECT_EQ(got.millicpus->value, 6000U);
  for (const auto& limit :
       {got.timeout_ms, got.memory_bytes, got.millicpus, got.pids, got.upload_bytes}) {
    EXPECT_FALSE(limit.value().required);
  }
  EXPECT_FALSE(request("--profile paranoid --no-broker true").broker->value);
}

TEST_F(Profiles, ParanoidUndoesEverydayRelaxationsAndKeepsOwnLimits) {
  config(
      "share-net = true\nblacklist = true\nguard = false\nseccomp = false\naudit = true\n"
      "allow-nested = true\nallow-ptrace = true\noverlay = false\npids = 99\n");
  const Request got = request("--profile paranoid true");
  EXPECT_EQ(got.net, Net::gated);
  EXPECT_EQ(got.view, View::whitelist);
  EXPECT_TRUE(got.guard && got.seccomp && got.overlay);
  EXPECT_FALSE(got.audit || got.allow_nested || got.allow_ptrace);
  EXPECT_EQ(got.pids->value, 99U);
  EXPECT_TRUE(got.pids->required);
}

TEST_F(Profiles, OneCanBuildOnAnotherButNotOnItself) {
  config(
      "[profile.paranoid]\npids = 5\ncpus = 5\n[profile.mine]\nprofile = 'paranoid'\npids = 7\n"
      "[profile.a]\nprofile = 'b'\n[profile.b]\nprofile = 'a'\n"
      "[projects.'~/src']\nprofile = 'mine'\n");
  const Request got = request();
  EXPECT_EQ(got.profile, "mine");
  EXPECT_TRUE(got.overlay);
  EXPECT_EQ(got.pids->value, 7U);
  EXPECT_EQ(got.millicpus->value, 5000U);
  EXPECT_FALSE(request("--profile untrusted true").overlay);
  EXPECT_THAT(refusal("--profile a true"), HasSubstr("builds on itself"));
}

TEST_F(Projects, TheDeepestContextRootWinsByWholeComponents) {
  config("context_roots = ['~/dev/x', '~/link', '~/absent']\n");
  host.symlink("/home/alice/link", "dev");
  enter("/home/alice/dev/x/src");
  EXPECT_EQ(request().project, "/home/alice/dev/x");
  EXPECT_EQ(request().working_directory, "/home/alice/dev/x/src");
  EXPECT_EQ(request("-C . true").project, "/home/alice/dev/x/src");
  enter("/home/alice/dev/xy");
  EXPECT_EQ(request().project, "/home/alice/dev");
  enter("/home/alice/development");
  EXPECT_EQ(request().project, "/home/alice/development");
  EXPECT_EQ(request("-C ~/link true").working_directory, "/home/alice/dev");
}

TEST_F(Projects, ATableBelowAContextRootStillApplies) {
  config("context_roots = '~/src'\n[projects.'~/src/shop']\nprofile = 'paranoid'\n");
  EXPECT_EQ(request().profile, "paranoid");
  enter("/home/alice/src/other");
  EXPECT_EQ(request().profile, "untrusted");
}

TEST_F(Projects, ASymlinkThatLeadsUpWidensNothing) {
  config("context_roots = '~/src/shop/web'\n[projects.'~/src/shop/web']\nallow = 'a'\n");
  host.symlink("/home/alice/src/shop/web", "..");
  EXPECT_EQ(request().project, "/home/alice/src/shop");
  EXPECT_TRUE(request().allow.empty());
}

TEST_F(Projects, PolicyIsReadFromTheProjectOnlyWhenNamed) {
  host.file("/home/alice/src/shop/agentpen.toml", "share-net = true\nproject = '/srv'\n");
  host.directory("/srv");
  EXPECT_EQ(request().net, Net::gated);
  host.symlink(kConfig, "/home/alice/src/shop/agentpen.toml");
  EXPECT_THAT(refusal(), HasSubstr("must not set its own policy"));
  EXPECT_EQ(request("--no-config true").net, Net::gated);
  EXPECT_EQ(request("--config agentpen.toml true").net, Net::open);
  enter("/home/alice");
  EXPECT_EQ(refusal("--check"), "accepted");
}

}  // namespace
}  // namespace agentpen::cli
