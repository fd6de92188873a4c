// The host as it would be with the overlay's changes in the project.
#pragma once

#include <set>
#include <string>

#include "launcher/policy/facts.h"
#include "launcher/project/overlay/survey.h"

namespace agentpen::overlay {

class ChangedView : public Facts {
 public:
  // An apply may be partial, so what the pen removed cannot be counted on to go.
  enum class Removed : bool { gone, kept };

  ChangedView(const Facts& host, const Layer& layer, const Survey& survey, Removed removed);

  std::optional<FileFacts> examine(const std::string& path) const override;
  std::optional<std::string> read(const std::string& path, std::size_t limit) const override;
  std::vector<DirEntry> list(const std::string& path) const override;

 private:
  // These take paths that are free of symlinks.
  const Change* change_at(std::string_view path) const;
  std::optional<FileFacts> look_up(const std::string& path) const;

  const Facts& host_;
  const Survey& survey_;
  const std::string project_;
  const Dir upper_;
  Removed removed_;
  mutable std::set<std::string, std::less<>> directories_{"/"};  // known to be free of symlinks
};

}  // namespace agentpen::overlay
