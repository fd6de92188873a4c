#include "tests/world/world.h"

namespace agentpen::test {
namespace {

// A script that runs a pen with the program at $1, and prints kConfined.
constexpr const char* kTryPen = R"sh(
  try_pen() {
    "$1" --allow good.example.com sh -c '
      curl -sS https://good.example.com
      curl -s https://bad.example.com || echo refused
      cat ~/.ssh/id 2>/dev/null || echo hidden'
  }
)sh";
constexpr const char* kConfined = "hello from good.example.com\nrefused\nhidden\n";

class Install : public World {
 protected:
  Install() { write("~/.ssh/id", "made-up key\n"); }

  static std::string pen_from(const std::string& program, const How& how = {}) {
    return must(kTryPen + ("try_pen " + program), how);
  }

  static void unpack_tarball() {
    must(strf("mkdir -p ~/.local && tar -xzf {}/dist/*.tar.gz -C ~/.local", kBuild));
  }

  static void expect_manuals_and_completions(const std::string& prefix) {
    for (const char* name :
         {"man/man1/agentpen.1", "man/man5/agentpen.toml.5", "man/man7/agentpen-security.7",
          "bash-completion/completions/agentpen", "zsh/site-functions/_agentpen",
          "fish/vendor_completions.d/agentpen.fish", "doc/agentpen/network.md"}) {
      EXPECT_TRUE(exists(prefix + "/share/" + name)) << name;
    }
  }

  // A dpkg whose every change stays in the command's own mount namespace.
  static std::string with_dpkg(const std::string& script) {
    return R"sh(
      writable /usr bin $(dpkg -c /opt/world/build/dist/*.deb | sed -n 's|^d.* \./usr/||p')
      writable /etc
      mkdir -p /tmp/dpkg/{info,updates}
      cp /var/lib/dpkg/status /tmp/dpkg
      echo 1 > /tmp/dpkg/info/format
      dpkg() { command dpkg --admindir /tmp/dpkg --log /dev/null --force-not-root "$@" >&2; }
    )sh" + script;
  }
};

TEST_F(Install, TheTarballRunsAPenFromLocal) {
  unpack_tarball();
  EXPECT_EQ(pen_from("~/.local/bin/agentpen"), kConfined);
  expect_manuals_and_completions("~/.local");
  EXPECT_EQ(must("find ~/.local -perm /6000"), "");
}

TEST_F(Install, UninstallingRemovesEverythingOfOursAndNothingElse) {
  write("~/.local/bin/other", "");
  write("~/bin/codex", "#!/bin/sh\n", 0755);
  const How how{.env = {"PATH=/home/alice/.local/bin:/home/alice/bin:/usr/bin:/bin"}};
  const std::string before = must("find ~ | sort");
  unpack_tarball();
  must("agentpen --install-shims", how);
  must("~/.local/share/agentpen/uninstall", how);
  EXPECT_EQ(must("find ~ | sort"), before);
}

TEST_F(Install, TheUsersDataGoesOnlyWhenPurged) {
  write("~/.config/agentpen/config.toml", "");
  unpack_tarball();
  must("~/.local/bin/agentpen --overlay touch held");
  EXPECT_TRUE(has(must("~/.local/share/agentpen/uninstall"), "Kept your data in"));
  EXPECT_TRUE(has(run({"--diff"}).out, "held"));

  unpack_tarball();
  must(strf("{}/install.sh --uninstall --purge", kSource));
  EXPECT_EQ(must("find ~ -path '*agentpen*'"), "");
}

TEST_F(Install, ANewerManifestIsRefused) {
  unpack_tarball();
  must("sed -i 1s/1/2/ ~/.local/share/agentpen/manifest");
  const Result result = sh("~/.local/share/agentpen/uninstall");
  EXPECT_TRUE(failed(result));
  EXPECT_TRUE(has(result.err, "newer"));
  EXPECT_TRUE(exists("~/.local/bin/agentpen"));
}

TEST_F(Install, TheDebRunsAPen) {
  const How how{.setup = with_dpkg("dpkg --install /opt/world/build/dist/*.deb; rm -r /tmp/dpkg")};
  EXPECT_EQ(pen_from("/usr/bin/agentpen", how), kConfined);
}

TEST_F(Install, TheDebPlacesItsAppArmorProfileAndRemovesEverything) {
  const How how{.setup = with_dpkg(R"sh(
    mkdir -p /etc/apparmor.d/abi && touch /etc/apparmor.d/abi/4.0
    # A test must not load a profile into the machine's kernel.
    mkdir /tmp/bin && ln -s /bin/false /tmp/bin/aa-enabled && PATH=/tmp/bin:$PATH
    dpkg --install /opt/world/build/dist/*.deb
    grep -q userns, /etc/apparmor.d/agentpen
    dpkg --remove agentpen
  )sh")};
  EXPECT_EQ(
      must("find /etc /usr/bin /usr/share -maxdepth 3 -name '*agentpen*' 2>/dev/null || :", how),
      "");
}

TEST_F(Install, ACloneInstallsRunsAPenAndUninstalls) {
  make_directory("~/upstream");
  must(strf(
      "cd {} && cp -R install.sh LICENSE meson.build meson_options.txt launcher man netns docs "
      "packaging proxy seccomp ~/upstream",
      kSource));
  git_init("~/upstream");
  must("git clone -q file://$HOME/upstream ~/clone");
  // tests/run leaves the objects of the same sources in this cache.
  const Result installed =
      sh("./install.sh --prefix '~/my tools'",
         {.env = {strf("CCACHE_DIR={}/ccache", kBuild), "CCACHE_BASEDIR=/home/alice/clone",
                  "CCACHE_READONLY=1", "CCACHE_NOSTATS=1", "CCACHE_TEMPDIR=/tmp",
                  "CCACHE_IGNOREOPTIONS=-Werror"},
          .directory = "~/clone",
          .timeout_seconds = 7200});
  ASSERT_TRUE(ok(installed));
  EXPECT_EQ(installed.err, "");
  EXPECT_EQ(pen_from("~/'my tools'/bin/agentpen"), kConfined);
  expect_manuals_and_completions("~/my tools");

  must("~/clone/install.sh --prefix ~/'my tools' --uninstall");
  EXPECT_EQ(must("ls -A ~/'my tools'"), "");
}

TEST_F(Install, BadArgumentsAreExplained) {
  const std::string script = strf("{}/install.sh ", kSource);
  for (const auto& [arguments, message] : {std::pair{"--prefix", "needs a directory"},
                                           {"--prefx /x", "unknown argument --prefx"},
                                           {"--prefix /usr/x", "cannot write to /usr/x"},
                                           {"--purge", "goes with --uninstall"},
                                           {"--uninstall", "not installed"}}) {
    const Result result = sh(script + arguments);
    EXPECT_TRUE(failed(result));
    EXPECT_TRUE(has(result.err, message));
  }
}

TEST_F(Install, MissingPackagesAreAnnouncedBeforeAptRuns) {
  write("~/bin/dpkg-query", "#!/bin/sh\ncase $* in *liburing*) exit 1; esac\necho installed", 0755);
  write("~/bin/apt-get", "#!/bin/sh\necho apt-get \"$@\"", 0755);
  write("~/bin/sudo", "#!/bin/sh\nexec \"$@\"", 0755);
  const std::string said = must(strf("PATH=~/bin:$PATH {}/packaging/need build 2>&1", kSource));
  EXPECT_TRUE(said.starts_with("Installing missing packages with apt-get: liburing-dev\n")) << said;
  EXPECT_TRUE(said.ends_with("--no-remove liburing-dev\n")) << said;
}

TEST_F(Install, MissingPackagesAreNamedForDnfAndPacman) {
  must("mkdir ~/bin && for p in awk dirname echo sort tr xargs; do ln -s /usr/bin/$p ~/bin; done");
  const std::string need = strf("PATH=~/bin {}/packaging/need build", kSource);
  const char* query = "#!/bin/sh\ncase $* in *liburing*) exit 1; esac";
  write("~/bin/pacman", query, 0755);
  EXPECT_TRUE(has(sh(need).err, "sudo pacman -S liburing\n"));
  write("~/bin/rpm", query, 0755);
  write("~/bin/dnf", "", 0755);
  EXPECT_TRUE(has(sh(need).err, "sudo dnf install liburing-devel\n"));
}

}  // namespace
}  // namespace agentpen::test
