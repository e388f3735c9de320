#include "drives/web/web_drive.h"

#include "core/text.h"
#include "drives/local/file.h"
#include "drives/remote/http.h"

namespace tablepub {
namespace {

// Many servers make their answer anew for each request, so the file is fetched once, to a temporary file.
class WebDrive : public Drive {
 public:
  WebDrive(const std::string& location, Context& context)
      : address_(location.substr(0, location.find('#'))), link_(address_.substr(0, address_.find('?')), {}, context) {
    if (address_.ends_with(kHiddenQuery))
      fail("the query of {} may hold a secret, so it was not kept. Run the command again, or use a saved connection.",
           without_options(address_));
    address_ = without_options(address_) + address_.substr(std::min(address_.size(), address_.find('?')));
  }

  std::optional<Entry> stat(const std::string& path) const override {
    if (!copy_) link_.retry("read " + path, [&] { download("read " + path); });
    return Entry{.path = path, .size = size_, .modified = modified_, .identity = address_};
  }

  InputFile input(const Entry& file) const override { return temporary_input(file.path, size_, copy_); }
  std::vector<Entry> list(const std::string& /*folder*/) const override { return {}; }
  std::vector<Entry> glob(const std::string& /*pattern*/) const override { return {}; }
  void remove(const std::string& path) const override { refuse(path); }
  std::unique_ptr<Workspace> claim(const Claim& claim, Context& /*context*/) const override { refuse(claim.path); }
  Traits traits() const override { return {.is_read_only = true}; }

 private:
  [[noreturn]] static void refuse(const std::string& path) { wrong_usage("{} can only be read.", path); }

  void download(const std::string& what) const {
    const auto copy = std::make_shared<File>(File::temporary(link_.context.temp_dir()));
    size_ = 0;
    Transfer transfer(link_);
    transfer.start(replace_all(address_, " ", "%20"), "http,https");
    transfer.set(CURLOPT_FOLLOWLOCATION, 1L);
    transfer.set(CURLOPT_MAXREDIRS, 10L);
    transfer.set(CURLOPT_REDIR_PROTOCOLS_STR, scheme_of(address_) == "https" ? "https" : "http,https");
    if (!link_.url.user.empty()) transfer.set(CURLOPT_USERNAME, link_.url.user);
    if (link_.url.password) transfer.set(CURLOPT_PASSWORD, *link_.url.password);
    transfer.on_data = [&](std::string_view bytes) {
      copy->write(bytes);
      size_ += std::ssize(bytes);
    };
    if (const CURLcode code = transfer.run(); code != CURLE_OK) link_.refuse(what, transfer.why(code));
    const HttpResponse answer{transfer.status(), headers_of(transfer)};
    const std::string why = fmt::format("the server answered with status {}", answer.status);
    if (answer.may_pass()) throw Hiccup{why};
    if (answer.status != 200) link_.refuse(what, why);
    // A login page or a file's viewer would pass for XML or a table of one column.
    std::string start(200, '\0');
    start.resize(copy->read_at(0, start));
    if (answer.header("content-type").starts_with("text/html") &&
        (ascii_lower(start).contains("<html") || ascii_lower(start).contains("<!doctype html")))
      link_.refuse(what, "it is a web page. Use the link that downloads the file itself");
    modified_ = time_of(answer.header("last-modified"));
    copy_ = copy;
  }

  std::string address_;
  mutable Link link_;
  mutable std::shared_ptr<File> copy_;
  mutable int64_t size_ = 0;
  mutable Instant modified_;
};

}  // namespace

std::shared_ptr<Drive> open_web(const std::string& location, Context& context) {
  return std::make_shared<WebDrive>(location, context);
}

}  // namespace tablepub
