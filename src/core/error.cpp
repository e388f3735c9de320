#include "core/error.h"

#include <arrow/util/io_util.h>

#include <cerrno>
#include <system_error>
#include <vector>

#include "core/text.h"

namespace tablepub {

std::string Place::describe() const {
  std::vector<std::string> parts;
  if (!file.empty()) parts.push_back(file);
  if (line > 0) parts.push_back(fmt::format("line {}", line));
  if (row > 0) parts.push_back(fmt::format("row {}", row));
  if (!column.empty()) parts.push_back("column " + in_quotes(column));
  if (value) parts.push_back("value " + in_quotes(*value));
  return join(parts);
}

Error::Error(Place place, const std::string& why)
    : std::runtime_error(place.describe() + ": " + why + (place.detail.empty() ? "" : "\n" + place.detail)),
      place_(std::move(place)) {}

Error Error::as_partial(const std::string& state) const {
  const std::string message = what();
  const std::string detail = place_.detail.empty() ? "" : '\n' + place_.detail;
  Error partial(Kind::kPartial,
                fmt::format("{}\nNote that {}{}", message.substr(0, message.size() - detail.size()), state, detail));
  partial.place_ = place_;
  return partial;
}

void fail_errno(std::string_view verb, std::string_view path) {
  fail("cannot {} {}: {}", verb, path, std::generic_category().message(errno));
}

void check(const arrow::Status& status, std::string_view subject) {
  if (status.ok()) return;
  const int number = arrow::internal::ErrnoFromStatus(status);
  const std::string why = number != 0 ? std::generic_category().message(number) : status.message();
  fail("{}{}{}", subject, subject.empty() ? "" : ": ", why);
}

}  // namespace tablepub
