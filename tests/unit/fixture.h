// A made-up host for the planning tests, and a scratch directory for those that need real files.
#pragma once

#include <map>
#include <string>

#include "launcher/policy/facts.h"
#include "launcher/policy/request.h"

namespace agentpen::test {

// Starts with alice, her home /home/alice, and a request to run in /home/alice/src/shop. Adding an
// entry adds the directories above it.
class FixtureHost : public Facts {
 public:
  FixtureHost();

  FixtureHost& directory(const std::string& path);
  FixtureHost& file(const std::string& path, std::string content = {}, mode_t mode = 0644);
  FixtureHost& program(const std::string& path, std::string content = "\177ELF");
  FixtureHost& symlink(const std::string& path, std::string target);
  FixtureHost& socket(const std::string& path);

  std::optional<FileFacts> examine(const std::string& path) const override;
  std::optional<std::string> read(const std::string& path, std::size_t limit) const override;
  std::vector<DirEntry> list(const std::string& path) const override;

  User user;
  Request request;

 private:
  struct Entry {
    FileFacts facts;
    std::string content;
  };
  FixtureHost& put(const std::string& path, FileType type, mode_t mode, std::string content);

  std::map<std::string, Entry> entries_;
  ino_t last_inode_ = 0;
};

// A fresh directory, removed with everything in it at the end of the scope.
class ScratchDir : public Dir {
 public:
  ScratchDir();
  ~ScratchDir();
};

}  // namespace agentpen::test
