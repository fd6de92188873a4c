#include "launcher/project/held/scratch_git.h"

#include "launcher/base/error.h"
#include "launcher/base/process.h"

namespace agentpen::held {
namespace {

constexpr std::string_view kScratchName = "scratch.git";
constexpr std::size_t kMostOutput = std::size_t{1} << 30U;

Dir make_repository(const Dir& parent, bool sha256) {
  parent.remove(kScratchName);
  Dir directory = parent.make_subdirs(kScratchName);
  directory.make_subdirs("objects");
  directory.make_subdirs("refs");
  directory.write_atomic("HEAD", "ref: refs/heads/none\n", 0600, Dir::Sync::no);
  // Nothing here outlives the command, so it is neither compressed nor flushed.
  const std::string config = strf(
      "[core]\nrepositoryformatversion = 1\nbare = true\ncompression = 0\nfsync = none\n"
      "commitGraph = false\n[fastimport]\nunpackLimit = 0\n{}",
      sha256 ? "[extensions]\nobjectformat = sha256\n" : "");
  directory.write_atomic("config", config, 0600, Dir::Sync::no);
  return directory;
}

}  // namespace

ScratchGit::ScratchGit(std::string program, const Dir& parent, bool sha256)
    : program_(std::move(program)), parent_(parent), directory_(make_repository(parent, sha256)) {}

ScratchGit::~ScratchGit() {
  try {
    parent_.remove(kScratchName);
  } catch (const Error& error) {
    say(error.what());
  }
}

std::string ScratchGit::run(const Strings& arguments, std::string_view input) const {
  Command command{.argv = {program_},
                  .environment = {"GIT_DIR=.", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
                                  "GIT_CONFIG_GLOBAL=/dev/null", "LC_ALL=C"},
                  .directory = directory_.fd()};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  Captured result = capture(std::move(command), input, kMostOutput);
  if (result.status != 0) {
    throw Error(strf("git {} failed: {}", arguments.front(), escape(trim(result.errors))));
  }
  return std::move(result.output);
}

}  // namespace agentpen::held
