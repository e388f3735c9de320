#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tablepub {

std::string sha256_hex(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view text);
// Nothing unless `pem` is a private RSA key.
std::optional<std::string> rsa_sha256(std::string_view pem, std::string_view text);
std::string base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace tablepub
