#include <set>

#include "tests/world/terminal.h"
#include "tests/world/world.h"

namespace agentpen::test {
namespace {

constexpr const char* kConfigFile = "~/.config/agentpen/config.toml";

class CommandLine : public World {};
class Config : public World {};
class Manual : public World {};

TEST_F(CommandLine, TheCommandGetsItsArgumentsUntouched) {
  const Result result = run({"--quiet", "printf", "<%s>", "--help", "--d", "", "a b", "--", "-C"});
  EXPECT_EQ(result.out, "<--help><--d><><a b><--><-C>");
  EXPECT_EQ(result.err, "");
}

TEST_F(CommandLine, WrongUsageExits125AndRunsNothing) {
  for (const Strings& flags : std::vector<Strings>{{"--dry"},
                                                   {"--net", "closed"},
                                                   {"--profile", "nobody"},
                                                   {"--agent", "nobody"},
                                                   {"--project", "absent"},
                                                   {"--project", "~"},
                                                   {"--mount", "absent"},
                                                   {"--allow", "127.0.0.1"},
                                                   {"--allow", "@nothing"},
                                                   {"--timeout", "soon"},
                                                   {"--list"},
                                                   {"--\x1b[2J"}}) {
    const Result result = in_pen("touch ran", flags);
    EXPECT_EQ(result.status, 125) << flags.back() << result;
    EXPECT_EQ(result.out, "");
    EXPECT_TRUE(result.err.starts_with("agentpen: ")) << result;
    EXPECT_TRUE(lacks(result.err, "\x1b"));
  }
  EXPECT_EQ(run({}).status, 125);
  EXPECT_FALSE(exists("ran"));
  EXPECT_TRUE(ok(in_pen("touch ran")));
  EXPECT_TRUE(exists("ran"));
}

TEST_F(CommandLine, BothSpellingsOfAnOptionGrantTheSame) {
  write("~/data/in", "data\n");
  make_directory("~/out");
  make_directory("~/src/other");
  const std::string script = "cat ~/data/in; touch ~/data/no; echo $A $B >>~/out/file; pwd";
  const How how{.env = {"B=host"}};
  for (const char* flags : {"--mount=~/data --mount-rw ~/out --env A=1 --env B --project ../other",
                            "--ro ~/data --rw ~/out --setenv A=1 --setenv B --context-dir ../other",
                            "-mount ~/data -mount-rw ~/out -env A=1 -env B -C ../other"}) {
    EXPECT_EQ(in_pen(script, split(flags, ' '), how).out, "data\n/home/alice/src/other\n") << flags;
  }
  EXPECT_EQ(in_pen(script, {}, how).out, project + "\n");
  EXPECT_EQ(read("~/out/file"), "1 host\n1 host\n1 host\n");
  EXPECT_FALSE(exists("~/data/no"));
}

TEST_F(CommandLine, AProxysPasswordIsNeverPrinted) {
  for (const char* url : {"http://u:hunter2@proxy.example:3128", "gopher://u:hunter2@proxy.example",
                          "http://u:hunter2@proxy.example:port", "http://u:hunter2"}) {
    const Result result =
        run({"--upstream-proxy", url, "--allow", "a.example", "--dry-run", "true"});
    EXPECT_NE(result.out + result.err, "");
    EXPECT_TRUE(lacks(result.out + result.err, "hunter2"));
  }
}

TEST_F(Config, GrantsApplyAndDryRunNamesTheirLines) {
  write("~/data/in", "data\n");
  write(kConfigFile, "ro = ['~/absent']\nmount = '~/data'\nallow = ['a.example']\n");
  const std::string script = "cat ~/data/in && curl -sS https://a.example/";
  const Result result = in_pen(script);
  EXPECT_EQ(result.out, "data\nhello from a.example\n") << result;
  EXPECT_EQ(result.err, "");
  EXPECT_TRUE(failed(in_pen(script, {"--no-config"})));
  EXPECT_TRUE(has(must("agentpen --dry-run true | grep /data"), "config.toml:2"));
  EXPECT_TRUE(has(must("agentpen --dry-run true | grep a.example"), "config.toml:3"));
}

TEST_F(Config, AnUntidyFileGivesTheSamePlanAsACleanOne) {
  const std::string rules = "agentpen --dry-run true | grep a.example";
  write(kConfigFile, "allow = [\"a.example\"]\n");
  const std::string clean = must(rules);
  for (const char* text : {"\xef\xbb\xbf"
                           "allow = [\"a.example\"]\r\n",
                           "allow = ' A.Example. '", "allow = ['https://a.example/']"}) {
    write(kConfigFile, text);
    EXPECT_EQ(must(rules), clean) << text;
  }
}

TEST_F(Config, AMistakeStopsTheLaunchAtItsLineAndAnUnknownKeyWarns) {
  for (const char* line :
       {"alow = ['a.example']", "allow = a.example", "allow = ['*.com']", "deny = ['a b']",
        "presets.x = '10.0.0.1'\nallow = '@x'", "agent.sh.allow = ['localhost']"}) {
    write(kConfigFile, std::string("\n") + line);
    const Result result = in_pen("touch ran");
    EXPECT_EQ(result.status, 125) << line;
    EXPECT_TRUE(has(result.err, "~/.config/agentpen/config.toml:2"));
  }
  EXPECT_FALSE(exists("ran"));
  write(kConfigFile, "colour = 'blue'");
  EXPECT_TRUE(has(in_pen("touch ran").err, "config.toml:1: unknown key colour"));
  EXPECT_TRUE(exists("ran"));
  EXPECT_TRUE(has(in_pen("true", {"--quiet"}).err, "unknown key colour"));
}

TEST_F(Config, WhatIsNoSmallRegularFileIsRefusedWithoutWaiting) {
  must("mkfifo fifo; truncate -s 1T huge; touch locked; chmod 0 locked");
  for (const auto& [file, cause] : {std::pair{"fifo", "not a regular file"},
                                    {"/dev/zero", "not a regular file"},
                                    {"huge", "larger than 1 MiB"},
                                    {"locked", "cannot be read"}}) {
    const Result result = run({"--config", file, "true"});
    EXPECT_EQ(result.status, 125);
    EXPECT_TRUE(has(result.err, cause));
  }
}

TEST_F(Config, OneThatIsOutOfReachIsNotTakenForAbsent) {
  write(kConfigFile, "read-only = true");
  must("chmod 0 ~/.config/agentpen");
  EXPECT_TRUE(has(in_pen("touch ran").err, "closed to you"));
  must("cd ~/.config; chmod 700 agentpen; rm -r agentpen; ln -s moved agentpen");
  EXPECT_TRUE(has(in_pen("touch ran").err, "dangling"));
  EXPECT_FALSE(exists("ran"));
  must("mkdir -m 700 ~/.config/moved");
  EXPECT_TRUE(ok(in_pen("touch ran")));
}

TEST_F(Config, AProjectsTableHidesTheSamePathWhereverThePenStarts) {
  write("deploy/keys/prod", "made-up key");
  const std::string script = "cat ~/src/shop/deploy/keys/prod";
  const How below{.directory = project + "/deploy"};
  EXPECT_TRUE(ok(in_pen(script, {}, below)));
  for (const char* roots : {"", "context_roots = '~/src'"}) {
    write(kConfigFile, strf("{}\n[projects.'~/src/shop']\nhide = 'deploy/keys'", roots));
    EXPECT_EQ(in_pen(script).status, 1) << roots;
    EXPECT_EQ(in_pen(script, {}, below).status, 1) << roots;
  }
}

TEST_F(Config, AProjectCannotSupplyItsOwnPolicy) {
  write("~/data/in", "data\n");
  write("policy.toml", "ro = '~/data'");
  must("mkdir -p ~/.config/agentpen; ln -s $PWD/policy.toml ~/.config/agentpen/config.toml");
  const Result result = in_pen("cat ~/data/in");
  EXPECT_EQ(result.status, 125);
  EXPECT_TRUE(has(result.err, "--config"));
  EXPECT_EQ(in_pen("cat ~/data/in", {"--config", "policy.toml"}).out, "data\n");
}

TEST_F(Config, AContextRootIsTheProjectAndTheDirectoryStays) {
  make_directory("~/src/sibling");
  const std::string script = "pwd; touch ../sibling/made";
  EXPECT_TRUE(failed(in_pen(script)));
  write(kConfigFile, "context_roots = ['~/src']");
  EXPECT_TRUE(failed(in_pen(script, {"-C", "."})));
  EXPECT_EQ(in_pen(script).out, project + "\n");
  EXPECT_TRUE(exists("~/src/sibling/made"));
}

TEST_F(Config, AgentLockersFileWorksUnchanged) {
  write("~/bin/codex", "#!/bin/sh\necho \"$@\"\n", 0755);
  write(
      kConfigFile,
      "allow_parent_git = false\ncontext_roots = [\"~/elsewhere\"]\n"
      "[claude]\nargs = [\"--verbose\"]\n[codex]\nargs = [\"--search\"]\n[opencode]\nargs = []\n");
  const Result result = run({"--no-allow-parent-git", "codex", "mine"},
                            {.env = {"PATH=" + home + "/bin:/usr/bin:/bin"}});
  EXPECT_TRUE(has(result.out, "--search mine\n")) << result;
  EXPECT_TRUE(lacks(result.err, "config.toml"));
}

TEST_F(Config, AgentSandboxsFileWorksUnchanged) {
  write("~/.aws/config", "region\n");
  write(kConfigFile,
        "whitelist = true\nhardened = true\nunshare-net = true\nro = [\"~/.aws\"]\n"
        "[profile.look]\nblacklist = true\nrw = [\"/var/run/absent.sock\"]\n"
        "command = [\"cat\", \"/home/alice/.aws/config\"]\n");
  const Result result = run({"--profile", "look"});
  EXPECT_EQ(result.out, "region\n") << result;
  EXPECT_TRUE(lacks(result.err, "config.toml"));
}

TEST_F(Config, ParanoidHoldsWritesAndKeepsALog) {
  const Result result = in_pen("echo new >file", {"--profile", "paranoid"});
  EXPECT_TRUE(ok(result));
  EXPECT_FALSE(exists("file"));
  EXPECT_TRUE(ok(sh("grep -rq '\"launch\"' ~/.local/state/agentpen --include='*.jsonl'")));
  EXPECT_TRUE(ok(run({"--apply"})));
  EXPECT_EQ(read("file"), "new\n");
}

// The text between each line that starts with `opening` and the next that starts with `closing`.
Strings blocks_of(const std::string& text, std::string_view opening, std::string_view closing) {
  Strings blocks;
  bool inside = false;
  for (const std::string& line : split(text, '\n')) {
    if (inside && trim(line).starts_with(closing)) {
      inside = false;
    } else if (inside) {
      blocks.back() += line + '\n';
    } else if (trim(line).starts_with(opening)) {
      inside = true;
      blocks.emplace_back();
    }
  }
  return blocks;
}

std::set<std::string> long_options_in(const std::string& command) {
  const Strings found = split(trim(World::must(command + " | grep -oE -- '--[a-z][a-z-]+'")), '\n');
  return {found.begin(), found.end()};
}

TEST_F(Manual, EveryConfigExampleLoadsWithoutAWarning) {
  const std::string source = kSource;
  Strings examples = blocks_of(read(source + "/man/agentpen.toml.5"), ".Bd -literal", ".Ed");
  ASSERT_GE(examples.size(), 6U);
  const std::string pages = must("cat README.md docs/*.md", {.directory = source});
  for (std::string& example : blocks_of(pages, "```toml", "```")) examples.push_back(example);
  for (const std::string& example : examples) {
    write(kConfigFile, example);
    // A project's table is judged in full only where it applies.
    for (const std::string& directory : {project, home + "/src/monorepo"}) {
      make_directory(directory);
      const Result result = run({"--memory", "none", "--cpus", "none", "--dry-run", "true"},
                                {.directory = directory});
      EXPECT_TRUE(ok(result)) << example;
      EXPECT_TRUE(lacks(result.err, "unknown key")) << example;
    }
  }
}

TEST_F(Manual, TheJsonReportsKeepTheirMembersAndTypes) {
  write("~/shape.py", R"(import json, sys
def shape(value):
    if isinstance(value, dict):
        return "{" + " ".join(f"{key}:{shape(each)}" for key, each in value.items()) + "}"
    return f"[{shape(value[0]) if value else ''}]" if isinstance(value, list) else type(value).__name__
report = json.load(sys.stdin)
print(report.pop("version"), shape(report), end="")
)");
  EXPECT_EQ(
      must("agentpen --check --json | python3 ~/shape.py"),
      "1 {profile:str ok:bool layers:[{name:str ok:bool required:bool detail:str remedy:str}] "
      "advice:[str]}");
  const std::string plan = must("agentpen --dry-run --json true | python3 ~/shape.py");
  for (const char* part :
       {"1 {command:[str] program:str project:str working_directory:str profile:str agent:NoneType",
        "layers:{seccomp:bool landlock:bool guard:bool overlay:bool ptrace:bool nested:bool",
        "nested:bool read_only:bool blacklist:bool", "layer_origins:{seccomp:str",
        "mounts:[{kind:str target:str writable:bool origin:str",
        "environment:[{name:str forwarded:bool origin:str",
        "network:[{kind:str value:str origin:str",
        "limits:[{name:str value:str in_force:bool detail:str", "notes:[", "warnings:["}) {
    EXPECT_TRUE(has(plan, part));
  }
}

TEST_F(Manual, HelpAndTheRenderedPageListTheSameOptions) {
  const auto in_help =
      long_options_in(R"(agentpen --help | sed -E 's/--\[no-\]([a-z-]+)/--\1 --no-\1/')");
  EXPECT_GT(in_help.size(), 50U);
  EXPECT_EQ(in_help, long_options_in(strf("mandoc -Tascii {}/man/agentpen.1 | sed 's/.\\x08//g' | "
                                          "sed -n '/^OPTIONS/,/^AGENTS/p' | grep '^     -'",
                                          kSource)));
  EXPECT_EQ(run({"-h"}).out, run({"--help"}).out);
  EXPECT_TRUE(run({"--version"}).out.starts_with("agentpen 0."));
}

TEST_F(Manual, ThePagesAreValidMdoc) {
  EXPECT_TRUE(ok(sh(strf("mandoc -Tlint -Wwarning {}/man/*.[157]", kSource))));
}

TEST_F(Manual, AnUndeclaredEntryFailsTheBuild) {
  write("page.1", ".Sh OPTIONS\n.It Fl -new Ar value\nDo it.\n");
  const Result result = sh(strf("python3 -B {}/man/generate.py header page.1 out.h", kSource));
  EXPECT_TRUE(failed(result));
  EXPECT_TRUE(has(result.err, "page.1:2: the entry has no"));
}

struct Shell {
  std::string name;
  Strings argv;
  std::string setup;
  bool completes_commands = true;  // hands over to the command's own completion
};

void PrintTo(const Shell& shell, std::ostream* out) { *out << shell.name; }

class Completion : public World, public testing::WithParamInterface<Shell> {};

TEST_P(Completion, FinishesOptionsValuesAndTheCommand) {
  write(kConfigFile, "[profile.offline]\n[agent.mytool]\n[presets]\nwork = []\n");
  write("notes.txt", "");
  write("two words.txt", "");
  make_directory("nothing-else");
  write("~/bin/zebra-tool", "#!/bin/sh\n", 0755);
  Pty terminal(GetParam().argv, {.env = {strf("B={}/man", kBuild)}});
  terminal.send(GetParam().setup + "; printf '<%s>' set up\r");
  terminal.expect("<set><up>");
  std::vector<std::pair<std::string, std::string>> cases = {
      {"--dry-r", "<--dry-run>"},
      {"--no-gu", "<--no-guard>"},
      {"--net op", "<open>"},
      {"--net=op", "<--net=open>"},
      {"--profile off", "<offline>"},
      {"--agent myt", "<mytool>"},
      {"--allow @wo", "<@work>"},
      {"--env XDG_RUNTIME_D", "<XDG_RUNTIME_DIR>"},
      {"--ro tw", "<two words.txt>"},
      {"-C not", "<nothing-else"},
      {"--apply notes", "<notes.txt>"},
      {"--allow a.example:22 --env A=b --overl", "<--overlay>"},
      {"--timeout 5 -q zebra-t", "<zebra-tool>"},
      {"-- zebra-t", "<zebra-tool>"},
      {"zebra-tool --dry-r", "<--dry-r>"}};
  if (GetParam().completes_commands) cases.emplace_back("--net none zebra-tool str", "<stripes>");
  for (const auto& [typed, completed] : cases) {
    // Tab, then Ctrl-A and Ctrl-E to turn the line into one that prints its words.
    terminal.send("agentpen " + typed + "\t\x01printf '<%s>' \x05 end\r");
    EXPECT_TRUE(has(terminal.expect("<end>"), completed)) << typed;
  }
}

INSTANTIATE_TEST_SUITE_P(
    In, Completion,
    testing::Values(
        Shell{"bash", {"bash", "--norc"}, "PATH=~/bin:$PATH; . $B/agentpen", false},
        Shell{"bash_completion",
              {"bash", "--norc"},
              "PATH=~/bin:$PATH; . /usr/share/bash-completion/bash_completion; . $B/agentpen; "
              "complete -W stripes zebra-tool"},
        Shell{"zsh",
              {"zsh", "-f"},
              "PATH=~/bin:$PATH; fpath=($B $fpath); bindkey -e; autoload compinit; compinit -uD; "
              "compdef 'compadd stripes' zebra-tool"},
        Shell{"fish",
              {"fish", "--no-config"},
              "set -p PATH ~/bin; source $B/agentpen.fish; set fish_autosuggestion_enabled 0; "
              "complete -c zebra-tool -a stripes"}),
    [](const auto& shell) { return shell.param.name; });

}  // namespace
}  // namespace agentpen::test
