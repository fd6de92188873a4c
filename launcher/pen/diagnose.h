// Why a system refuses user namespaces, and what its user can do.
#pragma once

#include <string>

#include "launcher/policy/facts.h"

namespace agentpen::pen {

// `code` is the errno of the clone, or of the first use of the namespace.
std::string namespace_remedy(int code, const User& user);

}  // namespace agentpen::pen
