#include "sources/find_files.h"

#include <arrow/io/file.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <unordered_set>

#include "core/error.h"
#include "core/text.h"
#include "drives/drive.h"
#include "drives/local/file.h"
#include "formats/hive_layout.h"

namespace tablepub {
namespace {

InputFile spool(const File& pipe, const std::string& name, Context& context) {
  const auto copy = std::make_shared<File>(File::temporary(context.temp_dir()));
  std::string block(1 << 20, '\0');
  int64_t size = 0;
  while (true) {
    // A silent pipe must not keep the job from being cancelled.
    context.check_stop();
    if (pollfd ready{pipe.descriptor(), POLLIN, 0}; ::poll(&ready, 1, 100) <= 0) continue;
    const ssize_t got = ::read(pipe.descriptor(), block.data(), block.size());
    if (got == 0) break;
    if (got < 0 && errno != EINTR && errno != EAGAIN) fail_errno("read", name);
    copy->write(std::string_view(block).substr(0, std::max<ssize_t>(got, 0)));
    size += std::max<ssize_t>(got, 0);
  }
  // Ctrl-C also ends the pipe's writer, and what it wrote so far is not the input.
  context.check_stop();
  return {name, size, [copy, name] {
            return unwrap(arrow::io::ReadableFile::Open(fmt::format("/proc/self/fd/{}", copy->descriptor())), name);
          }};
}

class Finder {
 public:
  explicit Finder(Context& context) : context_(context) {}

  std::vector<FoundFile> find() && {
    for (const std::string& source : context_.job().sources) add_source(source);
    if (!too_new_.empty()) {
      if (found_.empty()) fail("every input file is newer than --min-age: {}.", list_some(too_new_));
      context_.note(fmt::format("skipped as newer than --min-age: {}.", list_some(too_new_)));
    }
    return std::move(found_);
  }

 private:
  void add_source(const std::string& source) {
    if (source == "-") {
      found_.push_back({spool(File::duplicate(STDIN_FILENO, "standard input"), "standard input", context_), true});
      return;
    }
    const auto [drive, path] = locate(source);
    if (path.empty()) wrong_usage("a source's name is empty.");
    if (const auto entry = drive.stat(path)) {
      if (!add(drive, *entry))
        fail("the folder {} has no data files. To read others, name them with a glob such as '{}'.", path,
             (fs::path(path) / "*").string());
      return;
    }
    if (path.find_first_of("*?[{") == std::string::npos) {
      const fs::path folder = fs::path(path).parent_path();
      fail("{} does not exist.{}", path, did_you_mean(path, drive.glob(folder / "*")));
    }
    auto matches = drive.glob(path);
    std::ranges::sort(matches);
    const size_t fixed = path.rfind('/', path.find_first_of("*?[{")) + 1;
    bool any = false;
    for (const std::string& match : matches) {
      // A bare * does not mean markers such as _SUCCESS.
      const bool marker = path.ends_with('*') && !path.substr(fixed).starts_with('_') &&
                          hive::is_hidden(match.substr(match.rfind('/') + 1)) && !match.substr(fixed).contains('.');
      if (const auto entry = marker ? std::nullopt : drive.stat(match)) any |= add(drive, *entry);
    }
    if (!any) fail("no file matches {}.", path);
  }

  bool add(const Drive& drive, const Entry& entry) {
    if (entry.kind == Entry::Kind::kFolder)
      return add_folder(drive, entry.path.ends_with('/') ? entry.path : entry.path + '/');
    const auto min_age = context_.job().read.min_age;
    if (entry.kind == Entry::Kind::kStream) {
      found_.push_back({spool(File(entry.path, O_RDONLY | O_NONBLOCK), entry.path, context_), true});
    } else if (min_age.count() > 0 && entry.modified > std::chrono::system_clock::now() - min_age) {
      too_new_.push_back(entry.path);
    } else if (seen_.insert(entry.identity + fs::path(entry.path).filename().string()).second) {
      found_.push_back({{entry.path, entry.size, [&drive, path = entry.path] { return drive.open(path); }}});
    } else {
      context_.note(fmt::format("{} is named more than once, and is read once.", entry.path));
    }
    return true;
  }

  bool add_folder(const Drive& drive, const std::string& folder) {
    const std::string& archive = context_.job().read.archive_to;
    const std::string archived = archive.empty() ? "" : (fs::weakly_canonical(fs::absolute(archive)) / "").string();
    std::vector<std::string> others;
    bool any = false;
    const auto entries = drive.list(folder);
    const bool has_plain_data = std::ranges::any_of(entries, [&](const Entry& entry) {
      return hive::is_data_file(entry.path.substr(folder.size())) && !hive::could_be_metadata(entry.path);
    });
    for (const Entry& entry : entries) {
      const std::string relative = entry.path.substr(folder.size());
      if (relative.starts_with('_') && !relative.contains('/') && hive::is_data_file(relative.substr(1)))
        others.push_back(entry.path);
      if (hive::is_hidden(relative) ||
          (!archive.empty() && fs::weakly_canonical(fs::absolute(entry.path)).string().starts_with(archived)))
        continue;
      if (hive::is_data_file(relative) && (!has_plain_data || !hive::could_be_metadata(relative))) {
        any |= add(drive, entry);
      } else {
        others.push_back(entry.path);
      }
    }
    if (!others.empty())
      context_.note(fmt::format("passed over what is hidden or does not look like data: {}.", list_some(others)));
    return any;
  }

  Context& context_;
  std::vector<FoundFile> found_;
  std::unordered_set<std::string> seen_;
  std::vector<std::string> too_new_;
};

}  // namespace

std::vector<FoundFile> find_files(Context& context) { return Finder(context).find(); }

}  // namespace tablepub
