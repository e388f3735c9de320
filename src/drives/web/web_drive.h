#pragma once

#include "drives/drive.h"

namespace tablepub {

// One file behind an http or https URL.
std::shared_ptr<Drive> open_web(const std::string& location, Context& context);

}  // namespace tablepub
