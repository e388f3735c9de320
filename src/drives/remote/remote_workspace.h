#pragma once

#include "drives/remote/store.h"

namespace tablepub {

std::unique_ptr<Workspace> make_remote_workspace(std::shared_ptr<Store> store, const Claim& claim);

}  // namespace tablepub
