#pragma once

#include <memory>
#include <string>

namespace tablepub {

struct AwsKeys {
  std::string id;  // Empty if there are none.
  std::string secret;
  std::string token;
};

// What AWS's own tools would use, by their SDK: profiles, single sign-on, roles, containers and instances.
class AwsProfile {
 public:
  // Empty for the default one.
  explicit AwsProfile(std::string name);
  AwsProfile(const AwsProfile&) = delete;
  AwsProfile& operator=(const AwsProfile&) = delete;
  ~AwsProfile();

  // From its section of ~/.aws/config; empty if it is not there.
  std::string setting(const std::string& key) const;
  // They are renewed before they expire.
  AwsKeys keys();

 private:
  struct Provider;

  std::string name_;
  bool is_named_;
  std::unique_ptr<Provider> provider_;
};

}  // namespace tablepub
