#pragma once

#include <functional>
#include <string>

namespace tablepub {

// Gives tokens for Azure Storage as Microsoft's DefaultAzureCredential finds them: from the environment, a workload or
// managed identity, or `az login`. They are renewed before they expire.
std::function<std::string()> azure_identity();

}  // namespace tablepub
