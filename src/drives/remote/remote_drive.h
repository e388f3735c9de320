#pragma once

#include "drives/remote/store.h"

namespace tablepub {

std::shared_ptr<Drive> make_remote_drive(std::shared_ptr<Store> store);

}  // namespace tablepub
