// The overlay's part of --diff, --apply and --discard. Call these through held::as_owner.
#pragma once

#include <string>

#include "launcher/policy/policy.h"
#include "launcher/project/held/patch.h"
#include "launcher/project/held/selection.h"
#include "launcher/project/overlay/layer.h"
#include "launcher/project/overlay/ledger.h"

namespace agentpen::overlay {

void show_changes(const Policy& policy, const Layer& layer, held::Selection& selection,
                  const std::string& git, held::Patch& patch);
// Returns false if a change had to be left out, other than for the guard.
bool apply_changes(const Policy& policy, const Layer& layer, held::Selection& selection);
void discard_changes(const Layer& layer, held::Selection& selection);

}  // namespace agentpen::overlay
