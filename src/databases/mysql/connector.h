#pragma once

#include <mysql.h>

#include <memory>
#include <string>

#include "core/context.h"

namespace tablepub::mysql {

// Logs in as the mysql client would, with its option files and ssl-mode.
std::unique_ptr<MYSQL, void (*)(MYSQL*)> connect(const std::string& location, Context& context);

}  // namespace tablepub::mysql
