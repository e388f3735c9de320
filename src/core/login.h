#pragma once

#include <optional>
#include <string>

#include "core/context.h"
#include "core/url.h"

namespace tablepub {

// A server's URL, with the password that it gives or points to in `password` and nowhere else.
Url read_login(const std::string& location, Context& context);

// Asks on the terminal, if there is one, and only once in a job. Returns whether `login` now has a password.
bool ask_for_password(Url& login, const std::string& location, Context& context);

inline constexpr const char* kPasswordHint =
    " To give a password, add ?password_env=VARIABLE or ?password_file=FILE to the URL.";

}  // namespace tablepub
