#pragma once

#include "drives/drive.h"

namespace tablepub {

const Drive& local_drive();

}  // namespace tablepub
