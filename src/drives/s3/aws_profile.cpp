#include "drives/s3/aws_profile.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/auth/SSOCredentialsProvider.h>
#include <aws/core/config/ConfigAndCredentialsCacheManager.h>
#include <aws/identity-management/auth/STSProfileCredentialsProvider.h>

#include <mutex>

#include "core/error.h"
#include "core/text.h"

namespace tablepub {

using Credentials = Aws::Auth::AWSCredentialsProvider;

struct AwsProfile::Provider {
  std::once_flag chosen;
  std::shared_ptr<Credentials> source;
};

AwsProfile::AwsProfile(std::string name)
    : name_(std::move(name)), is_named_(!name_.empty()), provider_(std::make_unique<Provider>()) {
  // It is never shut down, since a job cannot know that it is the last in its process.
  static std::once_flag started;
  std::call_once(started, [] { Aws::InitAPI({}); });
  if (!is_named_) name_ = Aws::Auth::GetConfigProfileName();
  // The SDK would go on to other credentials, and so maybe to another account.
  if (name_ != "default" && !Aws::Config::HasCachedConfigProfile(name_) &&
      !Aws::Config::HasCachedCredentialsProfile(name_))
    fail("there is no AWS profile {}.", in_quotes(name_));
}

AwsProfile::~AwsProfile() = default;

std::string AwsProfile::setting(const std::string& key) const { return Aws::Config::GetCachedConfigValue(name_, key); }

AwsKeys AwsProfile::keys() {
  std::call_once(provider_->chosen, [&] {
    using namespace Aws::Auth;
    std::shared_ptr<Credentials>& source = provider_->source;
    // The default chain assumes no roles, and knows only the profile of the environment.
    if (!setting("role_arn").empty() && setting("web_identity_token_file").empty()) {
      source = std::make_shared<STSProfileCredentialsProvider>(name_);
    } else if (!is_named_) {
      source = std::make_shared<DefaultAWSCredentialsProviderChain>();
    } else if (!setting("credential_process").empty()) {
      source = std::make_shared<ProcessCredentialsProvider>(name_);
    } else if (!setting("sso_account_id").empty()) {
      source = std::make_shared<SSOCredentialsProvider>(name_);
    } else {
      source = std::make_shared<ProfileConfigFileAWSCredentialsProvider>(name_.c_str());
    }
    // Each search without a result takes seconds.
    if (source->GetAWSCredentials().IsEmpty()) source = std::make_shared<AnonymousAWSCredentialsProvider>();
  });
  const Aws::Auth::AWSCredentials found = provider_->source->GetAWSCredentials();
  return {found.GetAWSAccessKeyId(), found.GetAWSSecretKey(), found.GetSessionToken()};
}

}  // namespace tablepub
