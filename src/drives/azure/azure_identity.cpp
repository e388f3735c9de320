#include "drives/azure/azure_identity.h"

#include <azure/identity/default_azure_credential.hpp>

#include "core/error.h"

namespace tablepub {

std::function<std::string()> azure_identity() {
  return [credential = std::make_shared<Azure::Identity::DefaultAzureCredential>()] {
    Azure::Core::Credentials::TokenRequestContext wanted;
    wanted.Scopes = {"https://storage.azure.com/.default"};
    try {
      return credential->GetToken(wanted, Azure::Core::Context()).Token;
    } catch (const std::exception&) {
      fail("no Azure credentials were found. Run `az login`, or set AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN.");
    }
  };
}

}  // namespace tablepub
