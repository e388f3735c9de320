#pragma once

#include "drives/drive.h"

namespace tablepub {

std::shared_ptr<const Drive> local_drive();

}  // namespace tablepub
