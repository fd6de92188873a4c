// Finding the command, and showing what it needs and no more.
#include "tests/unit/tools/fixture.h"

namespace agentpen::tools {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(Tools, FindsTheCommandAsAShellWould) {
  file("~/a/bin/tool");
  host.directory(at("~/b/bin/tool"));
  program("~/c/bin/tool");
  program("/usr/bin/tool");
  program("run");
  program("scripts/local");
  set("PATH", "/absent:~/a/bin:~/b/bin:~/c/bin:/usr/bin:scripts");
  for (const auto& [command, path] :
       {std::pair{"tool", "~/c/bin/tool"}, {"./run", "run"}, {"local", "scripts/local"}}) {
    plan(command);
    EXPECT_EQ(policy->program, at(path));
    EXPECT_EQ(policy->command, Strings{command});
  }
  EXPECT_EQ(status_of("run"), kExitNotFound);
  set("PATH", "/usr/bin:");
  EXPECT_EQ(status_of("run"), 0);
}

TEST_F(Tools, TellsNotFoundFromNotExecutable) {
  files("notes /usr/bin/data");
  link("dangling", "gone");
  for (const char* command : {"absent", "./absent", "./dangling", ""}) {
    EXPECT_EQ(status_of(command), kExitNotFound) << command;
  }
  for (const char* command : {"./notes", "data", "/usr/bin", "./"}) {
    EXPECT_EQ(status_of(command), kExitNotExecutable) << command;
  }
}

TEST_F(Tools, PassesOverWhateverWouldStartAgentpenAgain) {
  program("~/.local/bin/agentpen");
  program("~/.local/share/agentpen/shims/tool", "#!/bin/sh\n# agentpen shim, format 1\n");
  link("~/.local/bin/tool", "agentpen");
  program("~/bin/tool", "#!/bin/sh\nexec ~/.local/bin/agentpen --allow x tool \"$@\"\n");
  program("/usr/bin/tool", "#!/bin/sh\n# try: agentpen tool\n");
  set("PATH", "~/.local/share/agentpen/shims/:~/.local/bin:~/bin:/usr/bin");
  for (const std::string& command :
       {std::string("tool"), at("~/.local/share/agentpen/shims/tool")}) {
    plan(command);
    EXPECT_EQ(policy->program, "/usr/bin/tool");
  }
  EXPECT_THAT(policy->variable("PATH").value(), Not(HasSubstr("shims")));
  expect_unseen("~/.local/share/agentpen/shims/tool");
}

TEST_F(Tools, ShowsAnNpmPackageUnderNvmWithItsNode) {
  const std::string prefix = "~/.nvm/versions/node/v22.1.0";
  program(prefix + "/bin/node");
  program(prefix + "/lib/node_modules/@a/tool/bin/tool.js", kNodeScript);
  link(prefix + "/bin/tool", "../lib/node_modules/@a/tool/bin/tool.js");
  files(prefix + "/etc/npmrc ~/.npmrc ~/.nvm/.git/config");
  set("PATH", prefix + "/bin:/usr/bin");
  plan("tool");
  expect_seen(prefix + "/bin/tool " + prefix + "/bin/node");
  expect_unseen(prefix + "/etc/npmrc ~/.npmrc ~/.nvm/.git/config");
}

TEST_F(Tools, ShowsALocalNpmInstallButNotItsProject) {
  program("~/src/other/node_modules/@a/tool/tool.js", kNodeScript);
  link("~/src/other/node_modules/.bin/tool", "../@a/tool/tool.js");
  files("~/src/other/node_modules/@a/tool-linux/bin ~/src/other/.git/HEAD ~/src/other/.env");
  plan(at("~/src/other/node_modules/.bin/tool"));
  expect_seen("~/src/other/node_modules/.bin/tool ~/src/other/node_modules/@a/tool-linux/bin");
  expect_unseen("~/src/other/.env");
}

TEST_F(Tools, ShowsAnInterpreterThatIsNotOnPath) {
  program("~/bin/tool", "#! /home/alice/lang/bin/lang -w\n");
  program("~/lang/bin/lang");
  files("~/lang/lib/std ~/lang/token");
  plan(at("~/bin/tool"));
  expect_seen("~/bin/tool ~/lang/bin/lang ~/lang/lib/std");
  expect_unseen("~/lang/token");
}

TEST_F(Tools, ShowsWhatTheUsersWrapperStartsButNotWhatAProjectsDoes) {
  const std::string wrapper = "#!/usr/bin/sh\nexec \"$HOME/app/bin/tool\" --key ~/app/key \"$@\"\n";
  program("~/bin/tool", wrapper);
  program("tool", wrapper);
  program("~/app/bin/tool");
  program("~/app/key", "secret");
  file("~/app/lib/data");
  plan(at("~/bin/tool"));
  expect_seen("~/app/bin/tool ~/app/lib/data");
  expect_unseen("~/app/key");
  plan("./tool");
  expect_unseen("~/app/bin/tool ~/app/lib/data");
}

TEST_F(Tools, FollowsTheLinksInUsrLocalBin) {
  program("~/.nvm/versions/node/v22/bin/node");
  link("/usr/local/bin/node", "~/.nvm/versions/node/v22/bin/node");
  set("PATH", "/usr/local/bin:/usr/bin");
  plan();
  expect_seen("/usr/local/bin/node");
}

TEST_F(Tools, MiseShimsGetTheirProgramAndVersionsButNotItsVariables) {
  program("~/apps/mise");
  link("~/.local/share/mise/shims/tool", "~/apps/mise");
  program("~/.local/share/mise/installs/tool/1/bin/tool");
  file("~/.config/mise/config.toml", "[env]\nKEY = 's'\n[tools]\ntool = '1'\n[settings]\nt = 's'");
  set("PATH", "~/.local/share/mise/shims:/usr/bin");
  plan();
  expect_seen("~/.local/share/mise/shims/tool ~/.local/share/mise/installs/tool/1/bin/tool");
  EXPECT_EQ(generated("~/.config/mise/config.toml"), "[tools]\ntool = '1'\n");
}

TEST_F(Tools, AsdfShimsGetTheirInstallsAndVersions) {
  program("~/.asdf/shims/tool", "#!/usr/bin/env sh\nexec asdf exec tool\n");
  const char* needed = "~/.asdf/installs/tool/1/bin/tool ~/.asdf/plugins/tool/x ~/.tool-versions";
  files(needed);
  set("PATH", "~/.asdf/shims:/usr/bin");
  plan("tool");
  expect_seen(needed);
}

TEST_F(Tools, ShowsHomebrewWithoutItsDatabases) {
  const std::string brew = "/home/linuxbrew/.linuxbrew";
  program(brew + "/Cellar/tool/1/bin/tool");
  link(brew + "/bin/tool", "../Cellar/tool/1/bin/tool");
  files(brew + "/lib/ld.so " + brew + "/var/postgres/data " + brew + "/etc/npmrc");
  set("PATH", brew + "/bin");
  plan("tool");
  expect_seen(brew + "/bin/tool " + brew + "/lib/ld.so");
  expect_unseen(brew + "/var/postgres/data " + brew + "/etc/npmrc");
}

TEST_F(Tools, ShowsPipxAndUvToolsWithTheirPythonAndNoReceipts) {
  program("~/.pyenv/versions/3.12/bin/python");
  program("~/.local/share/uv/python/cpython-3.13/bin/python");
  for (const auto& [venv, python] :
       {std::pair{"~/.local/share/pipx/venvs/one", "~/.pyenv/versions/3.12/bin/python"},
        {"~/.local/share/uv/tools/two", "~/.local/share/uv/python/cpython-3.13/bin/python"}}) {
    const std::string name(path_name(venv));
    program(strf("{}/bin/{}", venv, name), strf("#!{}/bin/python\n", at(venv)));
    link(strf("{}/bin/python", venv), python);
    files(strf("{0}/pyvenv.cfg {0}/lib/site {0}/pipx_metadata.json {0}/uv-receipt.toml", venv));
    link("~/.local/bin/" + name, strf("{}/bin/{}", venv, name));
  }
  files("~/.local/share/diary ~/.local/share/uv/credentials/x");
  set("PATH", "~/.local/bin:/usr/bin");
  plan();
  expect_seen(
      "~/.local/bin/one ~/.local/share/pipx/venvs/one/bin/python ~/.local/bin/two "
      "~/.local/share/uv/tools/two/bin/python ~/.local/share/uv/tools/two/lib/site");
  expect_unseen(
      "~/.local/share/diary ~/.local/share/uv/credentials/x "
      "~/.local/share/pipx/venvs/one/pipx_metadata.json "
      "~/.local/share/uv/tools/two/uv-receipt.toml");
}

TEST_F(Tools, ShowsAVendorsReleaseButNotTheStateAroundIt) {
  program("~/.tool/packages/releases/1.2-x86/bin/tool");
  link("~/.tool/packages/current", "~/.tool/packages/releases/1.2-x86");
  link("~/.local/bin/tool", "~/.tool/packages/current/bin/tool");
  files("~/.tool/packages/releases/1.2-x86/resources/rg ~/.tool/auth.json");
  program("~/.local/share/solo/versions/2.0");
  link("~/.local/bin/solo", "~/.local/share/solo/versions/2.0");
  set("PATH", "~/.local/bin");
  plan("tool");
  expect_seen("~/.local/bin/tool ~/.tool/packages/releases/1.2-x86/resources/rg ~/.local/bin/solo");
  expect_unseen("~/.tool/auth.json");
}

TEST_F(Tools, ADownloadedBinaryBringsOnlyItsHelpers) {
  for (const char* name : {"tool", "tool-host", "other"}) program(path_join("~/Downloads", name));
  files("~/Downloads/tool-invoice.pdf ~/Downloads/lib/book");
  plan(at("~/Downloads/tool"));
  expect_seen("~/Downloads/tool ~/Downloads/tool-host");
  expect_unseen("~/Downloads/other ~/Downloads/tool-invoice.pdf ~/Downloads/lib/book");
}

TEST_F(Tools, FollowsNixProfiles) {
  program("/nix/store/a-tool/bin/tool");
  link("/nix/store/b-profile/bin/tool", "/nix/store/a-tool/bin/tool");
  link("~/.local/state/nix/profiles/profile-1", "/nix/store/b-profile");
  link("~/.nix-profile", "~/.local/state/nix/profiles/profile-1");
  link("/run/current-system", "/nix/store/c-system");
  program("/nix/store/c-system/sw/bin/ls");
  set("PATH", "/run/wrappers/bin:~/.nix-profile/bin:/run/current-system/sw/bin");
  set("__NIXOS_SET_ENVIRONMENT_DONE", "1");
  plan("tool");
  expect_seen("~/.nix-profile/bin/tool /run/current-system/sw/bin/ls");
  EXPECT_EQ(policy->variable("__NIXOS_SET_ENVIRONMENT_DONE"), "1");
}

TEST_F(Tools, WorksWhereHomeIsASymlink) {
  host.user.home = "/people/alice";
  link("/people", "home");
  program("~/.pyenv/shims/python");
  files("~/.pyenv/versions/3.12/lib/os.py ~/notes");
  set("PATH", "~/.pyenv/shims:~");
  plan("python");
  expect_seen("/people/alice/.pyenv/shims/python /people/alice/.pyenv/versions/3.12/lib/os.py");
  expect_unseen("~/notes");
}

TEST_F(Tools, CargoKeepsItsTokenOutAndCachesInThePensHome) {
  for (const std::string root : {"~/.cargo", "/opt/cargo"}) {
    program(root + "/bin/cargo");
    files(root + "/credentials.toml ~/.rustup/toolchains/stable/bin/rustc ~/.rustup/settings.toml");
    set("PATH", root + "/bin");
    set("CARGO_HOME", root);
    plan("cargo");
    expect_seen(root + "/bin/cargo ~/.rustup/toolchains/stable/bin/rustc ~/.rustup/settings.toml");
    expect_unseen(root + "/credentials.toml");
    EXPECT_EQ(policy->variable("CARGO_HOME"), std::nullopt);
    EXPECT_EQ(policy->mount_over(at("~/.cargo/registry"))->kind, Mount::Kind::tmpfs);
  }
}

TEST_F(Tools, ShowsGoAndAJdkByTheirLayouts) {
  const char* needed = "~/sdk/go/src/fmt ~/sdk/go/pkg/tool/compile ~/jdk/conf/x ~/jdk/lib/modules";
  files(needed);
  for (const char* name : {"~/sdk/go/bin/go", "~/go/bin/gopls", "~/jdk/bin/java"}) program(name);
  files("~/go/src/private/main.go ~/go/pkg/mod/private");
  set("PATH", "~/sdk/go/bin:~/go/bin");
  set("JAVA_HOME", "~/jdk");
  plan();
  expect_seen(needed);
  expect_seen("~/go/bin/gopls ~/jdk/bin/java");
  expect_unseen("~/go/src/private/main.go ~/go/pkg/mod/private");
}

TEST_F(Tools, APathEntryNeverExposesASharedDirectoryOrAnotherProject) {
  const char* others =
      "~/notes ~/lib/notes ~/.local/share/diary ~/src/list ~/src/other/.git/HEAD "
      "~/src/other/.env ~/src/other/lib/source.rb ~/src/plain/plan.txt /mnt/c/tools/bin/x";
  files(others);
  host.file(at("~/src/plain/key"), "secret", 0700);
  const char* programs = "~/bin/a ~/.local/bin/b ~/src/other/c ~/src/other/bin/d ~/src/plain/e";
  for (const std::string& name : split(programs, ' ')) program(name);
  set("PATH",
      "/:~:~/bin:~/.local/bin:~/.local/share:~/src:~/src/other:~/src/other/bin:~/src/plain:..:"
      "/mnt/c/tools/bin");
  plan();
  expect_seen(programs);
  expect_unseen(others);
  expect_unseen("~/src/plain/key");
}

TEST_F(Tools, TheProjectsLinksAndScriptsShowNothingOutside) {
  program("~/private/bin/tool");
  files("~/private/lib/data ~/private/pyvenv.cfg");
  link("linked", "~/private/bin/tool");
  link("bin", "~/private/bin");
  link("tools/bin/x", "~/private/bin/tool");
  link("tools/lib", "~/private/lib");
  link("venv", "~/private");
  link(".venv/bin/python", "~/private/bin/tool");
  file(".venv/pyvenv.cfg", "home = /home/alice/private/bin\n");
  program("script", "#!/home/alice/private/bin/tool\n");
  program("by-env", "#!/usr/bin/env -S A=b tool\n");
  link("~/bin/into-project", at("linked"));
  set("PATH", at("bin") + ':' + at("tools/bin") + ':' + at(".venv/bin") + ":~/bin:/usr/bin");
  set("JAVA_HOME", at("venv"));
  set("LOCPATH", at("venv"));
  for (const char* command : {"./script", "./by-env"}) {
    plan(command);
    expect_unseen("~/private/bin/tool ~/private/lib/data");
  }
  for (const char* command : {"./linked", "tool", "into-project"}) {
    EXPECT_EQ(status_of(command), kExitNotFound) << command;
  }
}

TEST_F(Tools, AnotherProjectsLinksShowNothingOutsideIt) {
  program("~/private/bin/tool");
  file("~/private/lib/data");
  file("~/src/other/.git/HEAD");
  host.directory(host.user.project_state(at("~/src/penned")));
  for (const std::string other : {"~/src/other", "~/src/penned"}) {
    files(other + "/.venv/pyvenv.cfg " + other + "/.venv/share/x");
    link(other + "/.venv/bin/python", "~/private/bin/tool");
    link(other + "/.venv/lib", "~/private/lib");
    link(other + "/bin", "~/private/bin");
    set("PATH", other + "/.venv/bin:" + other + "/bin");
    plan();
    expect_seen(other + "/.venv/share/x");
    expect_unseen("~/private/bin/tool ~/private/lib/data");
  }
}

TEST_F(Tools, AProjectsVenvGetsItsKnownPythonWithoutBeingActivated) {
  program("~/.pyenv/versions/3.12/bin/python");
  file("~/.pyenv/versions/3.12/lib/os.py");
  plan();
  expect_unseen("~/.pyenv/versions/3.12/lib/os.py");

  file(".venv/pyvenv.cfg");
  link(".venv/bin/python", "~/.pyenv/versions/3.12/bin/python");
  plan(".venv/bin/python");
  expect_seen(".venv/bin/python ~/.pyenv/versions/3.12/lib/os.py");

  program(".venv/bin/python");
  file(".venv/pyvenv.cfg", "home = /home/alice/.pyenv/versions/3.12/bin\n");
  plan();
  expect_seen("~/.pyenv/versions/3.12/lib/os.py");
}

}  // namespace
}  // namespace agentpen::tools
