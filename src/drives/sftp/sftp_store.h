#pragma once

#include "drives/remote/store.h"

namespace tablepub {

std::unique_ptr<Store> open_sftp(const std::string& location, Context& context);

}  // namespace tablepub
